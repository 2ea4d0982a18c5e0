#include "cli/record_view.h"

#include "cli/messages.h"
#include "cli/view_loader.h"
#include "cli/viewer.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_BACKLOG (256 * MIB)

// Standard input is the line to the recorder. Returns only on failure.
static struct error *serve_recording(const struct arguments *arguments, const char *path)
{
    static struct server server;
    static const struct selection everything;
    shelf_init(&server.shelf, &everything);
    struct document *document =
        shelf_add(&server.shelf, strcmp(path, "-") == 0 ? "the recording" : path, path);
    TRY(viewer_start(&server, arguments));
    AUTO_FREE char *url = server_url(&server);
    print_note("showing the run at %s", url);
    viewer_invite(&server, arguments);
    send(STDIN_FILENO, url, strlen(url), MSG_NOSIGNAL);

    CLEANUP(input_file_close) struct input_file file;
    TRY(input_file_open("-", &file));
    TRY(error_wrap(view_load(&file, NULL, document), "the viewer cannot read the recording"));
    api_session_warm(document->session);
    for (;;)
        pause();
}

static _Noreturn void become_viewer(int line, const struct arguments *arguments, const char *path)
{
    // The browser must not become an orphan of wick's, which the ptrace recorder would take for the
    // command's.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // Outside the terminal's session, the Ctrl-C that ends the recording does not end the page.
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(line, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    _exit(finish(arguments->command, serve_recording(arguments, path)));
}

struct error *record_view_start(struct record_view *view, const struct arguments *arguments, const char *path)
{
    if (!arguments_has(arguments, OPTION_VIEW)) {
        for (enum option_id id = OPTION_LISTEN; id <= OPTION_SOURCE_MAP; id++)
            if (arguments_has(arguments, id))
                return error_new(ERROR_USAGE, "--%s needs --view", option_table[id].name);
        return NULL;
    }
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return error_os(errno, "starting the viewer");
    pid_t pid = fork();
    if (pid == 0)
        become_viewer(line[1], arguments, path);
    int failure = errno;
    close(line[1]);
    if (pid < 0) {
        close(line[0]);
        return error_os(failure, "starting the viewer");
    }
    *view = (struct record_view){.pid = pid, .line = line[0]};
    if (TEMP_FAILURE_RETRY(read(view->line, view->url, sizeof view->url - 1)) <= 0)
        return error_new(ERROR_OS, "the viewer did not start, so the command was not run");
    return NULL;
}

static void forget(struct record_view *view)
{
    close(view->line);
    buffer_free(&view->backlog);
    *view = (struct record_view){0};
}

void record_view_stop(struct record_view *view)
{
    if (!view->pid)
        return;
    kill(view->pid, SIGKILL);
    waitpid(view->pid, NULL, 0);
    forget(view);
}

bool record_view_is_running(struct record_view *view)
{
    if (view->pid && waitpid(view->pid, NULL, WNOHANG) != 0)
        forget(view);
    return view->pid;
}

static void give_up(struct record_view *view, const char *reason)
{
    print_note("the viewer has %s; the recording is not affected", reason);
    record_view_stop(view);
}

void record_view_add(struct record_view *view, const byte_buffer *bytes)
{
    if (view->pid)
        buffer_append(&view->backlog, bytes->items, bytes->count);
    record_view_flush(view);
}

void record_view_end(struct record_view *view)
{
    view->is_complete = true;
    record_view_flush(view);
}

int record_view_waiting_fd(const struct record_view *view)
{
    return view->backlog.count ? view->line : -1;
}

void record_view_flush(struct record_view *view)
{
    if (!view->pid)
        return;
    byte_buffer *backlog = &view->backlog;
    while (view->sent < backlog->count) {
        ssize_t taken = send(view->line, backlog->items + view->sent, backlog->count - view->sent,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
        if (taken < 0 && errno != EAGAIN)
            give_up(view, "ended");
        else if (taken < 0 && backlog->count > MAX_BACKLOG && !view->is_complete)
            give_up(view, "fallen too far behind, and was closed");
        if (taken < 0)
            return;
        view->sent += (size_t)taken;
    }
    view->sent = backlog->count = 0;
    if (view->is_complete)
        shutdown(view->line, SHUT_WR);
}

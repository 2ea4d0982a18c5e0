// wick view: loads each file on a thread of its own, and serves them until it is told to end.
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/selection_options.h"
#include "cli/symbols_option.h"
#include "cli/view_loader.h"
#include "cli/viewer.h"
#include "import/import.h"
#include "os/debuginfod.h"
#include "os/interrupts.h"

#include <errno.h>
#include <unistd.h>

// A smaller file is read before the address is printed, so that one that fails never opens a page.
#define SMALL_FILE_SIZE (256 * KIB)
#define FAREWELL (200 * MILLISECOND) // for a page to learn why the server ends

struct load {
    const struct arguments *arguments;
    struct input_file file;
    struct document *document;
    bool is_stream, is_reported;
    struct error *error;
    atomic_bool has_ended;
};

struct view {
    struct selection selection;
    struct server server;
    struct load *loads;
    size_t count, failures;
    int status;
};

static void load_now(struct load *load)
{
    load->error = input_file_failure(&load->file, view_load(&load->file, load->arguments, load->document));
    if (load->error)
        document_fail(load->document, load->error);
    input_file_close(&load->file);
    load->has_ended = true;
}

static void *run_loader(void *context)
{
    struct load *load = context;
    load_now(load);
    interrupts_wake();
    if (!load->error)
        api_session_warm(load->document->session);
    return NULL;
}

static struct error *open_files(struct view *view, const struct arguments *arguments)
{
    view->count = MAX(arguments->operand_count, 1);
    view->loads = NEW_ARRAY(struct load, view->count);
    bool has_standard_input = false;
    for (size_t i = 0; i < view->count; i++) {
        const char *path = arguments->operands[i];
        struct load *load = &view->loads[i];
        bool is_standard = path && strcmp(path, "-") == 0;
        if (is_standard && has_standard_input)
            return error_new(ERROR_USAGE, "standard input can be read only once");
        has_standard_input |= is_standard;
        TRY(input_file_open(path, &load->file));
        if (load->file.mapping.size)
            TRY(input_file_failure(&load->file, import_check(load->file.mapping)));
        load->arguments = arguments;
        load->is_stream = !load->file.is_regular;
        load->document = shelf_add(&view->server.shelf, input_file_name(path), path ? path : DEFAULT_PROFILE);
    }
    return NULL;
}

static struct error *start_loaders(struct view *view)
{
    for (struct load *load = view->loads; load < view->loads + view->count; load++) {
        pthread_t thread;
        if (!load->is_stream && load->file.mapping.size < SMALL_FILE_SIZE && !debuginfod_is_set()) {
            load_now(load);
            continue;
        }
        // Never detached: on Windows, detaching a thread as it ends can keep the next one from running.
        int code = pthread_create(&thread, NULL, run_loader, load);
        if (code)
            return error_os(code, "cannot start reading %s", load->document->name);
    }
    return NULL;
}

static void report_load(struct view *view, struct load *load)
{
    const struct document *document = load->document;
    const char *name = view->count > 1 ? document->name : "", *colon = *name ? ": " : "";
    const struct error *mismatch = load->error ? NULL : document->opening.problem;
    // As for a report. But a stream cannot be read again, and another file may well match.
    if (mismatch && view->count == 1 && !load->is_stream)
        load->error = error_copy(mismatch);
    if (load->error) {
        view->failures++;
        view->status = finish(NULL, load->error);
        return;
    }
    VECTOR_EACH (note, &document->profile->notes)
        print_note("%s%s%s", name, colon, profile_text(document->profile, *note));
    if (mismatch)
        print_note("%s%s%s, so the page opens without filters", name, colon, mismatch->message);
}

// Returns whether a stream is still being read.
static bool report_loads(struct view *view)
{
    bool is_streaming = false;
    for (struct load *load = view->loads; load < view->loads + view->count; load++) {
        bool has_ended = load->has_ended;
        if (has_ended && !load->is_reported)
            report_load(view, load);
        load->is_reported = has_ended;
        is_streaming |= load->is_stream && !has_ended;
    }
    return is_streaming;
}

static void serve_until_told(struct view *view)
{
    // Ctrl-C at a terminal also ends the recording at the pipe's other end, which is then worth looking at.
    bool may_spare = report_loads(view);
    while (view->failures < view->count) {
        enum interruption news = interrupts_await();
        if (news == INTERRUPTION_KEY && may_spare) {
            print_note("the page stays until another Ctrl-C");
            may_spare = false;
        } else if (news != INTERRUPTION_WAKE) {
            return;
        }
        may_spare &= report_loads(view);
    }
    nanosleep(&(struct timespec){.tv_nsec = FAREWELL}, NULL);
}

static struct error *view_files(struct view *view, const struct arguments *arguments)
{
    TRY(selection_from_arguments(arguments, &view->selection));
    TRY(symbols_check(arguments));
    shelf_init(&view->server.shelf, &view->selection);
    view->server.shelf.compares = arguments->command->id == COMMAND_DIFF;
    TRY(open_files(view, arguments));

    interrupts_hold();
    TRY(start_loaders(view));
    report_loads(view);
    if (view->failures)
        return NULL;

    TRY(viewer_start(&view->server, arguments));
    AUTO_FREE char *url = server_url(&view->server);
    if (puts(url) < 0 || fflush(stdout) != 0)
        return error_os(errno, "writing to standard output");
    viewer_invite(&view->server, arguments);
    if (isatty(STDERR_FILENO))
        print_note("serving until Ctrl-C");
    serve_until_told(view);
    return NULL;
}

int command_view(const struct arguments *arguments)
{
    // Static, since loaders and requests may still be running when wick ends.
    static struct view view;
    struct error *error = view_files(&view, arguments);
    return error ? finish(arguments->command, error) : view.status;
}

#include "os/child.h"

#include "base/memory.h"
#include "os/process_list.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS_BASE = 128, EXEC_FAILED = 127 };

static bool adopts_orphans;
static u32_vector own_children; // which whoever started them collects

// For a name that is nowhere, execvp reports the first folder of the PATH that it could not search.
static bool is_on_path(const char *name)
{
    if (strchr(name, '/') || !getenv("PATH"))
        return true;
    for (char *rest = getenv("PATH"), *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = text_format("%s/%s", *folder ? folder : ".", name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static _Noreturn void run_when_released(char *const *argv, bool output_to_errors, int gate)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
        if (output_to_errors)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(argv[0], argv);
        int failure = errno == EACCES && !is_on_path(argv[0]) ? ENOENT : errno;
        send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(EXEC_FAILED);
}

struct error *child_create(char *const *argv, const text_vector *settings, bool output_to_errors,
                           struct child *child)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return error_os(errno, "starting %s", argv[0]);
    pid_t pid = fork();
    int failure = errno;
    close(gate[pid == 0 ? 0 : 1]);
    for (size_t i = 0; pid == 0 && settings && i < settings->count; i++)
        putenv(text_copy(settings->items[i]));
    if (pid == 0)
        run_when_released(argv, output_to_errors, gate[1]);
    if (pid < 0) {
        close(gate[0]);
        return error_os(failure, "starting %s", argv[0]);
    }
    signal(SIGCHLD, SIG_DFL); // were it ignored, the kernel would throw the status away
    *child = (struct child){.pid = pid, .gate = gate[0]};
    return NULL;
}

// Returns false if it has not ended. A stop is only looked at, since collecting one of ptrace's would take it
// from the thread that waits for it.
static bool collect(pid_t pid, int options, siginfo_t *info, int64_t *cpu_time)
{
    struct rusage usage;
    *info = (siginfo_t){0};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, info, WEXITED | WNOWAIT | options)) != 0)
        return errno == ECHILD;
    bool has_ended =
        info->si_code == CLD_EXITED || info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
    if (has_ended && wait4(pid, NULL, WNOHANG, &usage) == pid)
        *cpu_time += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                     (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
    return has_ended;
}

static void reap(struct child *child, int options)
{
    siginfo_t info;
    if (child->has_ended)
        return;
    child->has_ended = collect(child->pid, options, &info, &child->cpu_time);
    child->is_stopped = info.si_code == CLD_STOPPED;
    if (!child->has_ended)
        return;
    child->signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
    child->status = child->signal ? SIGNAL_STATUS_BASE + child->signal : info.si_status;
}

void child_adopt_orphans(void)
{
    adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    process_list_thread_children((uint32_t)getpid(), &own_children);
}

static bool is_own(uint32_t pid)
{
    VECTOR_EACH (own, &own_children)
        if (*own == pid)
            return true;
    return false;
}

static void reap_orphans(struct child *child)
{
    u32_vector children = {0};
    process_list_thread_children((uint32_t)getpid(), &children);
    siginfo_t info;
    VECTOR_EACH (pid, &children)
        if ((pid_t)*pid != child->pid && !is_own(*pid))
            collect((pid_t)*pid, WNOHANG, &info, &child->cpu_time);
    VECTOR_FREE(&children);
}

int child_release(struct child *child)
{
    int failure = 0;
    send(child->gate, "", 1, MSG_NOSIGNAL);
    // A successful exec closes the other end.
    if (TEMP_FAILURE_RETRY(read(child->gate, &failure, sizeof failure)) == sizeof failure)
        reap(child, 0);
    close(child->gate);
    child->gate = -1;
    return failure;
}

void child_poll(struct child *child)
{
    if (adopts_orphans)
        reap_orphans(child);
    reap(child, WNOHANG | WSTOPPED);
}

void child_abandon(struct child *child)
{
    if (!child->pid || child->gate < 0)
        return;
    close(child->gate);
    child->gate = -1;
    reap(child, 0);
}

#include "os/tracee.h"

#include "os/clock.h"
#include "os/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALARM_REPEAT MILLISECOND // in case the first comes just before the wait
#define LONGEST_FORBIDDING SECOND
#define LONGEST_HOLD (500 * MILLISECOND)

enum { AT_A_CALL = SIGTRAP | 0x80 }; // in place of a signal

static atomic_bool is_forbidden, is_busy;
static timer_t alarm_timer, waking_timer;
static bool has_alarm, has_waking;

static struct error *explain_refusal(struct error *error)
{
    int64_t scope = machine_setting("yama/ptrace_scope", 0);
    if (scope > 2)
        return error_hint(error, "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot.");
    if (scope == 2)
        return error_hint(error, "kernel.yama.ptrace_scope is 2, which keeps ptrace for root.\n"
                                 "Run wick with sudo, or allow it: sudo sysctl kernel.yama.ptrace_scope=1");
    if (scope == 1)
        return error_hint(
            error, "kernel.yama.ptrace_scope is 1, so wick may look only into commands that it starts.\n"
                   "Run wick with sudo, or allow it: sudo sysctl kernel.yama.ptrace_scope=0");
    return error_hint(error, "The process has privileges, or a seccomp filter or security module guards it.\n"
                             "Run wick with sudo. With Docker or Podman: --cap-add SYS_PTRACE");
}

// Reading memory takes the same rights as attaching, and disturbs nothing.
static bool may_read(pid_t pid)
{
    char byte;
    return process_vm_readv(pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0) >= 0 ||
           errno == EFAULT || errno == ESRCH;
}

// Yama tells descendants from other processes, and to a child its parent is such another.
struct error *tracee_check_strangers(void)
{
    pid_t child = fork();
    if (!child)
        _exit(!may_read(getppid()));
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || !status)
        return NULL;
    return explain_refusal(error_new(ERROR_UNSUPPORTED, "wick may not look into your running processes"));
}

struct error *tracee_check(uint32_t pid)
{
    // The kernel answers a request with an address with EIO, before it attaches.
    if (ptrace(PTRACE_SEIZE, (pid_t)pid, 1L, 0L) != 0 && errno != EIO) {
        struct error *error = error_os(errno, "ptrace");
        return machine_has_seccomp_filter()
                   ? error_hint(error, "A seccomp filter, such as a container's, forbids ptrace.\n"
                                       "With Docker or Podman, allow it: --cap-add SYS_PTRACE")
                   : error_hint(error, "The system has no ptrace, or a security module forbids it.");
    }
    if (!may_read((pid_t)pid))
        return explain_refusal(error_os(errno, "ptrace: reading the memory of process %" PRIu32, pid));
    return NULL;
}

void tracee_mute_stops(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
}

// A SIGSTOP to wick would freeze any thread that it holds. A timer's SIGCONT undoes it.
static void set_waking(bool is_on)
{
    if (!has_waking && is_on)
        has_waking = timer_create(RECORDING_CLOCK,
                                  &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT},
                                  &waking_timer) == 0;
    struct timespec delay = {.tv_nsec = is_on ? LONGEST_HOLD : 0};
    if (has_waking)
        timer_settime(waking_timer, 0, &(struct itimerspec){delay, delay}, NULL);
}

int tracee_interrupt(uint32_t tid)
{
    if (!atomic_exchange(&is_busy, true))
        set_waking(true);
    if (atomic_load(&is_forbidden))
        return EAGAIN;
    if (ptrace(PTRACE_SEIZE, (pid_t)tid, 0L,
               (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD)) != 0)
        return errno;
    ptrace(PTRACE_INTERRUPT, (pid_t)tid, 0L, 0L);
    return 0;
}

static void do_nothing(int number)
{
    (void)number;
}

// No wait for a tracee takes a timeout, so a signal ends it. 0 turns the alarm off.
static void set_alarm(int64_t time)
{
    if (!has_alarm) {
        sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = do_nothing}, NULL);
        sigset_t own;
        sigemptyset(&own);
        sigaddset(&own, SIGRTMIN);
        pthread_sigmask(SIG_UNBLOCK, &own, NULL);
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
        event._sigev_un._tid = gettid();
        has_alarm = timer_create(RECORDING_CLOCK, &event, &alarm_timer) == 0;
    }
    struct itimerspec setting = {{0, ALARM_REPEAT}, {time / SECOND, time % SECOND}};
    if (has_alarm)
        timer_settime(alarm_timer, TIMER_ABSTIME, &setting, NULL);
}

// The report is looked at and left. Collecting it would make the kernel forget the thread's signal, should
// wick die before the release.
static bool peek(uint32_t tid, int options, siginfo_t *info)
{
    info->si_pid = 0;
    return waitid(tid ? P_PID : P_ALL, tid, info,
                  WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD | options) == 0 &&
           info->si_pid;
}

// With 0, of any thread.
static bool await_report(uint32_t tid, int64_t deadline, siginfo_t *info)
{
    bool has_report = peek(tid, WNOHANG, info);
    if (!has_report && clock_now() < deadline) {
        set_alarm(deadline);
        has_report = peek(tid, has_alarm ? 0 : WNOHANG, info);
        set_alarm(0);
    }
    return has_report;
}

static int signal_of(const siginfo_t *report)
{
    return report->si_status >> 8 || report->si_status == AT_A_CALL ? 0 : report->si_status;
}

bool tracee_await(int64_t deadline, uint32_t own_child, struct tracee_stop *out)
{
    siginfo_t info;
    if (!await_report(0, deadline, &info))
        return false;
    *out = (struct tracee_stop){.tid = (uint32_t)info.si_pid, .kind = TRACEE_GONE};
    if (info.si_code != CLD_TRAPPED) {
        if (out->tid != own_child) // this hands it on to its real parent
            waitid(P_PID, out->tid, &info, WEXITED | WNOHANG | __WALL | __WNOTHREAD);
        return true;
    }
    int event = info.si_status >> 8;
    out->kind = event == PTRACE_EVENT_EXEC   ? TRACEE_EXECED
                : event == PTRACE_EVENT_EXIT ? TRACEE_EXITING
                                             : TRACEE_STOPPED;
    out->signal = signal_of(&info);
    // The kernel takes no request for a thread that changed its id in exec until the report is collected.
    if (out->kind == TRACEE_EXECED)
        waitid(P_PID, out->tid, &info, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
    return registers_read(out->tid, &out->registers);
}

bool tracee_step(uint32_t tid, int64_t deadline, struct registers *registers)
{
    siginfo_t info;
    for (long signal = 0; ptrace(PTRACE_SYSCALL, (pid_t)tid, 0L, signal) == 0; signal = signal_of(&info)) {
        while (!await_report(tid, MIN(deadline, clock_now() + SECOND), &info))
            if (clock_now() >= deadline) {
                ptrace(PTRACE_INTERRUPT, (pid_t)tid, 0L, 0L);
                return false;
            }
        if (info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_EXIT)
            return false;
        if (info.si_status == AT_A_CALL)
            return registers_read(tid, registers);
    }
    return false;
}

bool tracee_release(const struct tracee_stop *stop)
{
    return ptrace(PTRACE_DETACH, (pid_t)stop->tid, 0L, (long)stop->signal) == 0;
}

void tracee_rest(bool is_last)
{
    if (atomic_load(&is_busy))
        set_waking(false);
    atomic_store(&is_busy, false);
    if (is_last && has_alarm) {
        timer_delete(alarm_timer);
        has_alarm = false;
    }
}

void tracee_forbid(bool is_on)
{
    atomic_store(&is_forbidden, is_on);
    int64_t deadline = clock_now() + LONGEST_FORBIDDING;
    while (is_on && atomic_load(&is_busy) && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
}

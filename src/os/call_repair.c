#include "os/call_repair.h"

#include "os/call_restart.h"
#include "os/exec_repair.h"
#include "os/old_calls.h"
#include "os/process.h"
#include "os/short_call.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

enum { NONE = -1 };

static bool is_among(long number, const long *calls)
{
    while (*calls != NONE && *calls != number)
        calls++;
    return *calls != NONE;
}

bool call_is_fragile(long number)
{
    static const long waits[] = {SYS_epoll_wait,      SYS_epoll_pwait,    SYS_epoll_pwait2,
                                 SYS_semop,           SYS_semtimedop,     SYS_io_getevents,
                                 SYS_rt_sigtimedwait, SYS_io_uring_enter, NONE};
    return is_among(number, waits);
}

bool call_has_timed_out(const struct tracee_stop *stop)
{
    static const long waits[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_poll, SYS_ppoll, SYS_select,
                                 SYS_pselect6,  SYS_restart_syscall, NONE};
    long number = stop->registers.call, result = stop->registers.result;
    return result == -ETIMEDOUT ||
           ((!result || result == -EAGAIN) && (is_among(number, waits) || call_is_fragile(number)));
}

// On x86-64, `int $0x80` numbers the calls otherwise.
static bool follows_syscall(uint32_t tid, uint64_t address)
{
    char code[SYSCALL_INSTRUCTION_SIZE];
    return process_read(tid, address - sizeof code, code, sizeof code) == sizeof code &&
           memcmp(code, SYSCALL_INSTRUCTION, sizeof code) == 0;
}

static enum repair finish_call(const struct tracee_stop *stop, const struct registers *now)
{
    const struct registers *own = &stop->registers;
    struct detour detour;
    enum rest rest = short_call_plan(stop->tid, now, own, &detour);
    if (rest == REST_NONE || !follows_syscall(stop->tid, own->pc) || handler_will_run(stop) ||
        handler_has_run(stop, now))
        return REPAIR_NOT_NEEDED;
    return rest == REST_PLANNED && detour_begin(stop->tid, now, own, &detour) ? REPAIR_CONTINUED
                                                                              : REPAIR_FAILED;
}

static bool may_need_repair(const struct registers *now)
{
    if (now->call < 0 || now->result >= 0)
        return short_call_is_known(now->call);
    return now->result == -EINTR ? now->call != SYS_close // which has closed all the same
                                 : now->result == -EPERM && now->call == SYS_ptrace;
}

static enum repair try_repair(struct tracee_stop *stop)
{
    bool is_suspect = may_need_repair(&stop->registers);
    if (is_suspect && !registers_find_first_argument(stop->tid, &stop->registers))
        return REPAIR_FAILED;
    struct registers now = stop->registers;
    enum detour_place place = detour_see_through(stop->tid, &stop->registers);
    if (place == DETOUR_BETWEEN_CALLS)
        stop->registers = (struct registers){0};
    if (place == DETOUR_AT_CUE) { // which the kernel must not take for a request to start the call again
        now.call = NONE;
        registers_write(stop->tid, &now);
    }
    if (!is_suspect || place == DETOUR_BETWEEN_CALLS || place == DETOUR_AT_CUE)
        return REPAIR_NOT_NEEDED;
    if (now.result >= 0)
        return finish_call(stop, &now);
    if (now.result == -EPERM && now.arguments[0] != PTRACE_TRACEME)
        return REPAIR_NOT_NEEDED;
    return call_restart(stop, &now, now.result == -EINTR ? RESTART_WITHOUT_HANDLER : RESTART_ALWAYS)
               ? REPAIR_RESTARTED
               : REPAIR_NOT_NEEDED;
}

// Only SIGKILL takes a thread out of its stop. It stops once more as it exits, and its call never returns.
static bool was_killed(uint32_t tid)
{
    siginfo_t cause;
    return ptrace(PTRACE_GETSIGINFO, (pid_t)tid, 0L, &cause) != 0 ? errno == ESRCH
                                                                  : cause.si_code >> 8 == PTRACE_EVENT_EXIT;
}

enum repair call_repair(struct tracee_stop *stop)
{
    if (stop->kind != TRACEE_STOPPED)
        return stop->kind == TRACEE_EXECED ? exec_repair(stop) : REPAIR_NOT_NEEDED;
    enum repair repair = try_repair(stop);
    return repair == REPAIR_FAILED && was_killed(stop->tid) ? REPAIR_NOT_NEEDED : repair;
}

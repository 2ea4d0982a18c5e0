#include "filter.h"

#include "base/compiler.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

// What the accumulator may hold at an instruction. Jumps go only forwards, so one pass finds them all.
enum { HOLDS_CALL = 1, HOLDS_ARCHITECTURE = 2, HOLDS_OTHER = 4, STATE_BITS = 4 };

struct reach {
    uint8_t states[BPF_MAXINSNS / 2];
    size_t count;
};

static void reach(struct reach *reached, size_t at, unsigned holds)
{
    if (at < reached->count)
        reached->states[at / 2] |= (uint8_t)(holds << at % 2 * STATE_BITS);
}

static bool is_taken(struct sock_filter step, uint32_t value)
{
    unsigned test = BPF_OP(step.code);
    return test == BPF_JEQ   ? value == step.k
           : test == BPF_JGT ? value > step.k
           : test == BPF_JGE ? value >= step.k
                             : (value & step.k) != 0;
}

static bool is_harmless(struct sock_filter verdict)
{
    uint32_t action = verdict.k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(verdict.code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO);
}

static unsigned holds_after(struct sock_filter step)
{
    bool is_load = step.code == (BPF_LD | BPF_W | BPF_ABS);
    return is_load && step.k == offsetof(struct seccomp_data, nr)     ? HOLDS_CALL
           : is_load && step.k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCHITECTURE
                                                                      : HOLDS_OTHER;
}

static void follow(struct reach *reached, size_t next, struct sock_filter step, unsigned holds, uint32_t call)
{
    if (BPF_CLASS(step.code) != BPF_JMP) {
        reach(reached, next, holds_after(step));
    } else if (BPF_OP(step.code) == BPF_JA) {
        reach(reached, next + step.k, holds);
    } else if (holds == HOLDS_OTHER || BPF_SRC(step.code) != BPF_K) {
        reach(reached, next + step.jt, holds);
        reach(reached, next + step.jf, holds);
    } else {
        reach(reached,
              next + (is_taken(step, holds == HOLDS_CALL ? call : OWN_ARCHITECTURE) ? step.jt : step.jf),
              holds);
    }
}

static bool may_kill_for(const struct sock_fprog *filter, uint32_t call)
{
    struct reach reached = {{HOLDS_OTHER}, MIN(filter->len, BPF_MAXINSNS)};
    for (size_t at = 0; at < reached.count; at++)
        for (unsigned holds = HOLDS_CALL; holds <= HOLDS_OTHER; holds *= 2) {
            struct sock_filter step = filter->filter[at];
            if (!(reached.states[at / 2] >> at % 2 * STATE_BITS & holds))
                continue;
            if (BPF_CLASS(step.code) != BPF_RET)
                follow(&reached, at + 1, step, holds, call);
            else if (!is_harmless(step))
                return true;
        }
    return false;
}

bool filter_may_kill(const struct sock_fprog *filter)
{
    static const uint16_t calls[] = {
        SYS_memfd_create, SYS_fcntl,     SYS_ftruncate,      SYS_fstat,    SYS_openat,
        SYS_read,         SYS_close,     SYS_mmap,           SYS_munmap,   SYS_madvise,
        SYS_getpid,       SYS_prlimit64, SYS_rt_sigprocmask, SYS_mprotect, SYS_mremap,
        SYS_munlock,      SYS_gettid,    SYS_prctl,          SYS_futex,    SYS_sched_yield,
        SYS_nanosleep,    SYS_socket,    SYS_connect,        SYS_sendmsg,  SYS_newfstatat,
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (may_kill_for(filter, calls[i]))
            return true;
    return false;
}

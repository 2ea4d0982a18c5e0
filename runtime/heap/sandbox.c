// Stands in for the calls that install a seccomp filter, and stops recording before one that might kill the
// program for this library's system calls.
#include "../ring.h"
#include "base/stack_layout.h"
#include "filter.h"
#include "pass_on.h"
#include "preload_list.h"
#include "watch.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LAST_ERROR = 4095 };

static void *next_syscall, *next_prctl;

// Runs early, since this library calls both from inside malloc, where dlsym is not safe.
__attribute__((constructor)) static void find_next(void)
{
    next_syscall = dlsym(RTLD_NEXT, "syscall");
    next_prctl = dlsym(RTLD_NEXT, "prctl");
}

// For the calls that come even earlier.
static long call_kernel(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result = number;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                     x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    long result = x0;
#endif
    if (result >= 0 || result < -LAST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

static int call_prctl(int option, long a, long b, long c, long d)
{
    return (int)call_kernel(SYS_prctl, option, a, b, c, d, 0);
}

// A null filter stands for the strict mode.
static void before_filter(const struct sock_fprog *filter)
{
    if (watch_decide() < WATCH_ALL || !(process_mode() & MODE_ASK) || (filter && !filter_may_kill(filter)) ||
        process_wiped.pid != getpid()) // a child of vfork must leave its parent alone
        return;
    ring_put((enum record_type)RECORD_SANDBOX, NULL, 0, NULL, 0);
    watch_mode = WATCH_NOTHING;
    process_leave();
    char *list = getenv("LD_PRELOAD");
    if (list) // the filter outlasts exec, and the library makes system calls as it is loaded
        preload_list_leave(list);
}

// Libraries ask what the kernel can do with calls that must fail: a null filter, or the strict mode with
// flags.
static void examine(long number, long first, long second, long third)
{
    const struct sock_fprog *filter = (const struct sock_fprog *)third; // NOLINT(performance-no-int-to-ptr)
    bool is_prctl = number == SYS_prctl;
    if (is_prctl && (int)first != PR_SET_SECCOMP)
        return;
    if (is_prctl ? (int)second == SECCOMP_MODE_STRICT : (int)first == SECCOMP_SET_MODE_STRICT && !(int)second)
        before_filter(NULL);
    else if ((is_prctl ? (int)second == SECCOMP_MODE_FILTER : (int)first == SECCOMP_SET_MODE_FILTER) &&
             filter && filter->filter)
        before_filter(filter);
}

// So they leave no frame in the stacks of waits.
PASS_ON(syscall);
PASS_ON(prctl);
void *before_syscall(long number, long a, long b, long c);
void *before_prctl(int option, long a, long b);

__attribute__((used)) void *before_syscall(long number, long a, long b, long c)
{
    if (UNLIKELY(number == SYS_seccomp || number == SYS_prctl))
        examine(number, a, b, c);
    return next_syscall ? next_syscall : (void *)call_kernel;
}

__attribute__((used)) void *before_prctl(int option, long a, long b)
{
    examine(SYS_prctl, option, a, b);
    return next_prctl ? next_prctl : (void *)call_prctl;
}

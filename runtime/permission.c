#include "permission.h"

#include "base/seccomp_status.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ANSWER_PATIENCE (5 * RECORDER_PATIENCE)
#define LONGEST_STEP (RECORDER_PATIENCE / 4)

static _Atomic uint64_t unanswered_heartbeat = UINT64_MAX;
static __thread int64_t asking_time __attribute__((tls_model("initial-exec")));

// The kernel's number for a thread's clock is made of its id, which libc has at hand.
uint32_t permission_thread_id(void)
{
    clockid_t clock = -1;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(uint32_t)clock >> 3;
}

uint32_t permission_count_filters(void)
{
    static char status[STATUS_TEXT_SIZE]; // it is read once, on a stack that may be small
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long size = syscall(SYS_read, fd, status, sizeof status - 1);
    syscall(SYS_close, fd);
    status[MAX(size, 0)] = '\0';
    return seccomp_filters_in(status);
}

// Not static and not inlined, so that samples that fall here say why. Returns false if no answer came.
__attribute__((noinline)) bool wick_wait_for_permission(struct shared_header *header, int64_t patience);

bool wick_wait_for_permission(struct shared_header *header, int64_t patience)
{
    uint32_t tid = permission_thread_id();
    _Atomic uint32_t *place = &header->askers[tid % COUNT_OF(header->askers)];
    bool has_asked = false;
    for (int64_t then = asking_time = process_nanoseconds(); header->mode && patience > 0;) {
        if (!has_asked)
            has_asked = !*place && atomic_compare_exchange_strong(place, &(uint32_t){0}, tid);
        else if (*place != tid)
            return true;
        // Being stopped together with the recorder does not count.
        int64_t now = process_nanoseconds();
        patience -= MIN(now - then, LONGEST_STEP);
        then = now;
    }
    return !header->mode;
}

static bool must_ask(void)
{
    return &permission_is_needed && process_mode() & MODE_ASK;
}

bool permission_ask(void)
{
    struct shared_header *header = process_wiped.header;
    if (header && must_ask() && header->heartbeat != unanswered_heartbeat &&
        !wick_wait_for_permission(header, ANSWER_PATIENCE))
        unanswered_heartbeat = header->heartbeat;
    return header && header->mode;
}

void permission_renew(void)
{
    if (must_ask() && process_nanoseconds() - asking_time > RECORDER_PATIENCE)
        wick_wait_for_permission(process_wiped.header, LONGEST_STEP);
}

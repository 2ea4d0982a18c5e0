#include "os/timer_keeper.h"

#include "os/clock.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

// Returns -1 if the thread has ended, or may not be watched.
static int open_idle_event(uint32_t tid)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, (pid_t)tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct kept_parent *find(struct timer_keeper *keeper, uint32_t tid)
{
    for (size_t i = 0; i < COUNT_OF(keeper->parents); i++)
        if (keeper->parents[i].tid == tid)
            return &keeper->parents[i];
    return NULL;
}

static void let_go(struct kept_parent *parent)
{
    if (parent && parent->tid) {
        close(parent->fd);
        parent->tid = 0;
    }
}

static void hold(struct timer_keeper *keeper, uint32_t tid)
{
    int fd = open_idle_event(tid);
    if (fd < 0)
        return;
    struct kept_parent *place = find(keeper, 0);
    if (!place)
        let_go(place = &keeper->parents[keeper->turn++ % COUNT_OF(keeper->parents)]);
    *place = (struct kept_parent){tid, fd, clock_now()};
}

void timer_keeper_note_birth(struct timer_keeper *keeper, uint32_t parent, uint32_t child, int64_t time)
{
    if (!parent || !child) // outside wick's PID namespace
        return;
    const struct kept_parent *known = find(keeper, parent);
    if (known && known->since < time)
        return;
    if (!known)
        hold(keeper, parent);
    int fd = open_idle_event(child);
    if (fd >= 0)
        close(fd);
}

void timer_keeper_note_end(struct timer_keeper *keeper, uint32_t tid)
{
    let_go(find(keeper, tid));
}

void timer_keeper_stop(struct timer_keeper *keeper)
{
    for (size_t i = 0; i < COUNT_OF(keeper->parents); i++)
        let_go(&keeper->parents[i]);
}

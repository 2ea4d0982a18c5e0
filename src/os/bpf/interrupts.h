// Tells whether a wake-up comes from the current thread or from something that has interrupted it. The
// kernel's own count of that is out of a program's reach, so the handlers' tracepoints are followed.
#pragma once

#include "os/bpf/copying.h"
#include "os/bpf/news.h"

// The loader chooses which. The name only keeps bpftool content.
#define AT_TRACEPOINTS SEC("raw_tp/several")

// The loader sets its size.
ARRAY(news_rings, struct news_ring, 1, BPF_F_MMAPABLE);

static __always_inline struct news_ring *own_news_ring(void)
{
    return find(&news_rings, bpf_get_smp_processor_id());
}

static __always_inline int handle(__u32 source, __u32 number)
{
    struct news_ring *ring = own_news_ring();
    if (ring) {
        ring->hard_source = source;
        ring->hard_number = number;
    }
    return 0;
}

// The argument is a line's number, or a timer.
AT_TRACEPOINTS
int enter_handler(const __u64 *arguments)
{
    return handle(arguments[0] >> 32 ? WAKE_BY_TIMER : WAKE_BY_DEVICE, (__u32)arguments[0]);
}

AT_TRACEPOINTS
int enter_vector(void *unused)
{
    return handle(WAKE_BY_OTHER_INTERRUPT, 0);
}

AT_TRACEPOINTS
int leave_handler(void *unused)
{
    return handle(0, 0);
}

// The kernel skips a program that is already running on the CPU, so softirqs cannot
// share one with the handlers that interrupt them.
static __always_inline int handle_softirq(__u32 number_plus_one)
{
    struct news_ring *ring = own_news_ring();
    if (ring) {
        ring->hard_source = 0; // a handler's exit is skipped if it interrupts that of a softirq's timer
        ring->softirq_plus_one = number_plus_one;
        ring->softirq_tid = (__u32)bpf_get_current_pid_tgid();
    }
    return 0;
}

AT_TRACEPOINTS
int enter_softirq(const __u64 *arguments)
{
    return handle_softirq((__u32)arguments[0] + 1);
}

AT_TRACEPOINTS
int leave_softirq(void *unused)
{
    return handle_softirq(0);
}

// Returns false, and leaves `news` alone, if the current thread is at its own work. `place` is any address on
// the stack that the kernel is running on.
static __always_inline bool name_interrupt(const struct news_ring *ring, __u64 place, struct news *news)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 bottom = (__u64)task->stack;
    if (ring->hard_source) {
        news->source = (__u8)ring->hard_source;
        news->interrupt = ring->hard_number;
    } else if (ring->softirq_plus_one && ring->softirq_tid == (__u32)task->pid) {
        news->interrupt = ring->softirq_plus_one - 1;
        bool is_timer = news->interrupt == TIMER_SOFTIRQ || news->interrupt == HRTIMER_SOFTIRQ;
        news->source = is_timer ? WAKE_BY_TIMER : WAKE_BY_SOFTIRQ;
    } else if (!task->pid || place < bottom || place > (__u64)bpf_task_pt_regs(task)) {
        news->source = WAKE_BY_OTHER_INTERRUPT;
    } else {
        return false;
    }
    return true;
}

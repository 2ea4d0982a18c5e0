// Runs in the kernel at each tick of a sampling event, and copies the live part of the thread's stack. The
// kernel then writes its own sample, with the registers and its call chain, to the event's ring.
#include "os/bpf/copying_python.h"

#include <linux/perf_event.h>

enum { DROP_SAMPLE = 0, KEEP_SAMPLE = 1 };

// Since Linux 6.3 the kernel has stamped its sample by now. Before, it does so afterwards.
static __always_inline __u64 stamp(struct bpf_perf_event_data_kern *event)
{
    struct perf_sample_data *data = BPF_CORE_READ(event, data);
    if (bpf_core_field_exists(data->sample_flags) && BPF_CORE_READ(data, sample_flags) & PERF_SAMPLE_TIME)
        return BPF_CORE_READ(data, time);
    return bpf_ktime_get_ns();
}

static __always_inline bool has_own_events(void *task)
{
    struct task_struct___one_set *newer = task;
    struct task_struct___two_sets *older = task;
    if (bpf_core_field_exists(older->perf_event_ctxp[1]))
        return BPF_CORE_READ(older, perf_event_ctxp[1]);
    return BPF_CORE_READ(newer, perf_event_ctxp);
}

SEC("perf_event")
int copy_at_tick(void *event)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 cpu = bpf_get_smp_processor_id();
    struct copy_ring *ring = find(&rings, cpu);
    struct thread *thread = find(&threads, (__u32)task->pid % THREAD_COUNT);
    if (ring && !ring->takes_everyone && !has_own_events(task))
        return DROP_SAMPLE;
    struct copy *copy = own_copy();
    if (!ring || !thread || !copy || !task->mm)
        return KEEP_SAMPLE;
    *copy = begin_copy(ring, cpu);
    struct copy_label *first = find_slot(&labels, copy, copy->head);
    if (!first || copy->limit - copy->head < 2 * NEAR_SLOTS) {
        ring->refused++;
        return KEEP_SAMPLE; // so that the reader knows whose was lost, and when
    }

    __s64 debt = thread->debt - (__s64)ring->allowance;
    thread->debt = debt > 0 ? debt : 0;
    // Wherever the tick fell, these are the registers with which the thread last left its own code.
    const struct user_registers *registers = (void *)bpf_task_pt_regs(task);
    first->start = first->end = 0;
    copy_stacks(copy, thread, registers->sp);
    first->time = stamp(event);
    first->sp = registers->sp;
    first->pc = registers->pc;
    end_copy(ring, copy, first);
    return KEEP_SAMPLE;
}

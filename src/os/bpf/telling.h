// Writes news into the current CPU's ring, with what can be seen of a task: its stacks, and why it waits.
#pragma once

#include "os/bpf/interrupts.h"

// The loader sets its size.
ARRAY(news, struct news, 1, BPF_F_MMAPABLE);

static __always_inline __u64 least(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

static __always_inline __u64 most(__u64 a, __u64 b)
{
    return a > b ? a : b;
}

// Returns NULL if the ring is full.
static __always_inline struct news *begin_news(struct news_ring *ring, __u64 now, struct task_ids ids,
                                               enum news_kind kind)
{
    if (ring->head - *(volatile __u64 *)&ring->tail >= NEWS_RING_ENTRIES) {
        ring->lost_time = now;
        ring->has_lost = true;
        return NULL;
    }
    struct news *entry =
        find(&news, bpf_get_smp_processor_id() * NEWS_RING_ENTRIES + (__u32)ring->head % NEWS_RING_ENTRIES);
    if (entry) {
        entry->time = now;
        entry->ids = ids;
        entry->kind = kind;
        entry->flags = 0;
        entry->follows_loss = (__u8)ring->has_lost;
        ring->has_lost = false;
    }
    return entry;
}

APART int end_news(struct news_ring *ring)
{
    if (!ring)
        return 0;
    store_in_order(&ring->head, ring->head + 1);
    if (ring->head - *(volatile __u64 *)&ring->tail == NEWS_RING_ENTRIES / 4)
        ring_bell();
    return 0;
}

// Begins a copy with the task's registers and kernel stack. Returns false if there is no room.
static __always_inline bool begin_scene(struct copy *copy, struct task_struct *task)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct copy_ring *ring = find(&rings, cpu);
    if (!ring)
        return false;
    *copy = begin_copy(ring, cpu);
    struct scene *scene = find_slot(&slots, copy, copy->next++);
    if (!scene || copy->limit - copy->head < copy->ring_slots / 4 + 2 * NEAR_SLOTS)
        return false;
    long size = bpf_get_task_stack(task, scene->kernel, sizeof scene->kernel, 0);
    scene->kernel_count = size > 0 ? (__u32)size / sizeof *scene->kernel : 0;
    bpf_probe_read_kernel(&scene->registers, sizeof scene->registers, (void *)bpf_task_pt_regs(task));
    scene->is_current = task->pid == bpf_get_current_task_btf()->pid;
    // The kernel's own workers, even those of a process, have no stack pointer there.
    scene->has_registers = scene->registers.sp && task->mm && !(task->flags & PF_KTHREAD);
    return true;
}

APART int end_scene(const struct copy *copy, struct news *entry)
{
    struct copy_ring *ring = find(&rings, bpf_get_smp_processor_id());
    struct copy_label *first = copy ? find_slot(&labels, copy, copy->head) : NULL;
    if (!ring || !first || !entry)
        return 0;
    first->start = first->end = first->sp = first->pc = 0;
    first->time = entry->time;
    end_copy(ring, copy, first);
    entry->copy = (__u32)copy->head;
    entry->flags |= NEWS_HAS_COPY;
    return 0;
}

APART int copy_own_stacks(struct copy *copy, __u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = find(&threads, (__u32)task->pid % THREAD_COUNT);
    __u64 sp = ((struct user_registers *)bpf_task_pt_regs(task))->sp;
    struct news_ring *ring = own_news_ring();
    if (!copy || !thread || !ring || !sp || !task->mm || task->flags & PF_KTHREAD)
        return 0;
    // A thread that waits has few ticks to repay its debt with, so here the CPU owes it.
    const __u64 times = 100 / COPY_BUDGET_PERCENT;
    __s64 own_debt = thread->debt;
    thread->debt = (__s64)((most(ring->far_paid_until, now) - now) / times);
    copy_stacks(copy, thread, sp);
    ring->far_paid_until = now + (__u64)thread->debt * times;
    thread->debt = own_debt;
    return 0;
}

APART int add_own_scene(struct news *entry)
{
    struct copy *copy = own_copy();
    if (!entry || !copy || !begin_scene(copy, bpf_get_current_task_btf()))
        return 0;
    copy_own_stacks(copy, entry->time);
    return end_scene(copy, entry);
}

static __always_inline __u32 mode_of(const struct task_struct *task, __u64 descriptor)
{
    const struct fdtable *table = task->files->fdt;
    struct file *file = NULL;
    if ((__u32)descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + (__u32)descriptor);
    return file ? BPF_CORE_READ(file, f_inode, i_mode) : (__u32)-1;
}

static __always_inline void describe(struct news *entry, struct task_struct *task, __u32 flags)
{
    const struct user_registers *registers = (void *)bpf_task_pt_regs(task);
    entry->flags = (__u8)flags;
    entry->wait.call = (__s32)registers->call;
    read_arguments(registers, entry->wait.arguments);
    entry->wait.mode = flags & NEWS_IS_PREEMPTED ? 0 : mode_of(task, entry->wait.arguments[0]);
    entry->wait.chance = CERTAIN;
}

static __always_inline __u32 flags_of(struct task_struct *task, bool is_preempted)
{
    __u32 state = task->__state;
    if (is_preempted || state == TASK_RUNNING)
        return NEWS_IS_PREEMPTED;
    return (BPF_CORE_READ_BITFIELD(task, in_iowait) ? NEWS_IS_IO_WAIT : 0) |
           (state & (TASK_STOPPED | TASK_TRACED) ? NEWS_IS_STOPPED : 0) |
           (task->flags & (PF_KTHREAD | PF_IO_WORKER) ? NEWS_IS_KERNEL_THREAD : 0) |
           (is_in_foreign_call(task) ? NEWS_IS_FOREIGN : 0);
}

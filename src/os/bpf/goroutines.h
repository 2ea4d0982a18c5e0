// Finds the two stacks of a thread of a Go program: its own, and that of the goroutine that it is running.
#pragma once

#include "base/goroutine.h"
#include "os/bpf/cpu.h"

struct go_stack {
    __u64 g; // the runtime's record of it, or 0
    __u64 low, high;
    __u64 saved_sp; // when the thread last left it
};

struct go_thread {
    struct go_stack own, current;
};

static __always_inline void read_go_stack(struct go_stack *stack, __u64 g, __u64 m)
{
    __u64 words[GO_SAVED_PLACE_AT / 8 + 1] = {0};
    if (g)
        bpf_probe_read_user(words, sizeof words, (void *)g);
    *stack = (struct go_stack){words[GO_THREAD_AT / 8] == m ? g : 0, words[GO_STACK_LOW_AT / 8],
                               words[GO_STACK_HIGH_AT / 8], words[GO_SAVED_PLACE_AT / 8]};
}

// `g` is any word. Returns whether it is one of a Go thread's records, which all point to each other.
static __always_inline bool read_go_thread(struct go_thread *go, __u64 g)
{
    __u64 m = g ? read_word(g + GO_THREAD_AT) : 0;
    if (!m)
        return false;
    read_go_stack(&go->own, read_word(m + GO_OWN_G_AT), m);
    if (!go->own.g)
        return false;
    read_go_stack(&go->current, read_word(m + GO_OLD_CURRENT_G_AT), m);
    if (!go->current.g)
        read_go_stack(&go->current, read_word(m + GO_CURRENT_G_AT), m);
    return true;
}

// Other programs pay for one comparison. C code has other uses for the register, and the record's place among
// the thread's variables is known only if C has none of its own.
static __always_inline bool find_go_thread(struct go_thread *go, struct task_struct *task)
{
#if defined(__TARGET_ARCH_x86)
#define FINDS_GO_THREADS true
    return task->sas_ss_size == GO_SIGNAL_STACK_SIZE &&
           (read_go_thread(go, read_word(task->thread.fsbase - sizeof(__u64))) ||
            read_go_thread(go, ((const struct user_registers *)bpf_task_pt_regs(task))->r14));
#else
#define FINDS_GO_THREADS false
    return false;
#endif
}

static __always_inline bool go_stack_holds(const struct go_stack *stack, __u64 sp)
{
    return stack->g && sp - stack->low < stack->high - stack->low;
}

// For a stack that the thread has left. To read the clock it leaves without saving its place, which is then
// missing or that of some earlier system call.
static __always_inline __u64 go_stack_lowest_use(const struct go_stack *stack)
{
    const __u64 margin = COPY_NEAR_SIZE / 4;
    __u64 from = go_stack_holds(stack, stack->saved_sp) ? stack->saved_sp - margin
                                                        : stack->high - COPY_NEAR_SIZE + margin;
    return (from > stack->low ? from : stack->low) + RED_ZONE;
}

// The few fields of the kernel's structures that the copier reads. The kernel fills in their offsets by name
// when it loads the program.
#pragma once

#include <linux/types.h>

#if !defined(__TARGET_ARCH_x86)
#error "the stack copier does not know this CPU"
#endif

enum { PF_FORKNOEXEC = 0x40 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
    unsigned long ip, sp;
};

struct mm_struct {
    unsigned long start_stack, stack_vm;
};

struct vm_area_struct {
    unsigned long vm_start;
};

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct {
    unsigned int flags;
    int pid, tgid;
    struct mm_struct *mm;
    unsigned long min_flt, maj_flt, sas_ss_sp, sas_ss_size;
    struct thread_struct thread;
};

struct perf_sample_data {
    __u64 sample_flags, time;
};

struct bpf_perf_event_data_kern {
    struct perf_sample_data *data;
};

#pragma clang attribute pop

// The kernel starts a signal's stack with the floating-point state, whose size depends on the CPU. Just below
// lie the other registers, and a pointer to that state.
enum {
    SIGNAL_STATE_ALIGNMENT = 64,
    LARGEST_SIGNAL_STATE = 16384,
    SIGNAL_POINTER_BELOW_STATE = 224,
    SIGNAL_SP_BELOW_STATE = 288,
    RED_ZONE = 128,
};

// Loads the programs of src/os/bpf into the kernel, and maps the memory that they share with wick.
#pragma once

#include "base/vector.h"

// Loading costs time for each program and for each of the kernel's structures that it reads, so a recording
// takes only what it needs.
enum bpf_suite {
    SUITE_COPIER,
    SUITE_TRACER,        // the copier, and the programs at the scheduler's tracepoints
    SUITE_CGROUP_TRACER, // the same, for the tasks of one cgroup
};

enum bpf_program_name {
    PROGRAM_COPY_AT_TICK,
    PROGRAM_NOTE_LEAVE_OR_WAKE,
    PROGRAM_NOTE_ARRIVAL,
    PROGRAM_ENTER_HANDLER,
    PROGRAM_ENTER_VECTOR,
    PROGRAM_LEAVE_HANDLER,
    PROGRAM_ENTER_SOFTIRQ,
    PROGRAM_LEAVE_SOFTIRQ,
    PROGRAM_COUNT
};

enum bpf_shared_name {
    SHARED_COPY_RINGS,
    SHARED_LABELS,
    SHARED_SLOTS,
    SHARED_BELL_HEARD,
    SHARED_BELL_RUNG,
    SHARED_SETTINGS,
    SHARED_MEMBERS,
    SHARED_NEWS_RINGS,
    SHARED_NEWS,
    SHARED_COUNT
};

// What the suite lacks is zero.
struct bpf_programs {
    size_t cpu_count;
    int programs[PROGRAM_COUNT], bell, pythons;
    struct bpf_shared {
        void *data;
        size_t size;
    } shared[SHARED_COUNT];
};

// `ring_slots` is the size of each CPU's ring of copies. Returns errno. Unload `*programs` in either case.
int bpf_programs_load(enum bpf_suite suite, size_t cpu_count, size_t ring_slots,
                      struct bpf_programs *programs);
void bpf_programs_unload(struct bpf_programs *programs);

// Returns errno.
int bpf_map_set(int map, const void *key, const void *value);

// Returns a descriptor that keeps it there, or minus errno. `tracepoint` is NULL if the program names its
// own.
int bpf_program_attach(int program, const char *tracepoint);
// Runs a tracepoint's program once, in the calling thread. Returns errno.
int bpf_program_run(int program, uint64_t argument);

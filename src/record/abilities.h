// What a recording could do on this machine, for this user. Each answer comes from trying.
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct recorder_trial {
    const char *name;
    struct error *refusal; // NULL if it works
};

struct abilities {
    VECTOR(struct recorder_trial) recorders; // the best first
    const char *chosen;                      // NULL if none works

    bool has_perf; // without which the next seven are zero
    int64_t highest_rate;
    bool samples_kernel, names_kernel;
    size_t cpu_count, buffer_size, wanted_buffer_size, stack_size;

    bool reads_children;          // their memory, for deep stacks
    struct error *attach_refusal; // why wick may not look into this user's other processes, or NULL
    bool has_libc_lines;
};

// Call it before starting a thread.
MUST_USE struct error *abilities_find(struct abilities *out);
void abilities_free(struct abilities *abilities);

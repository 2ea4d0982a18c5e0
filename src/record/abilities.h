// What a recording could do on this machine, for this user. Each answer comes from trying.
#pragma once

#include "base/error.h"

struct abilities {
    int64_t highest_rate;
    bool samples_kernel, names_kernel;
    size_t cpu_count, buffer_size, wanted_buffer_size, stack_size;
    bool reads_children; // their memory, for deep stacks
    bool has_libc_lines;
};

// Fails as a recording would, if nothing can be sampled. Call it before starting a thread.
MUST_USE struct error *abilities_find(struct abilities *out);

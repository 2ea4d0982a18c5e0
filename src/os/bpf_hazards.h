// Kernels that load wick's BPF programs, but can freeze while they run. No trial shows that safely, so this
// alone goes by the version.
#pragma once

#include "base/error.h"

struct kernel_release {
    uint32_t version; // as KERNEL_VERSION gives it
    bool is_real_time;
};

// The upstream release that the running kernel was built from. Debian and Ubuntu call all of a series x.y.0.
struct kernel_release kernel_release_running(void);

// NULL if that kernel is safe.
MUST_USE struct error *bpf_hazard(struct kernel_release release);

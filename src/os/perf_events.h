// Sampling a process and all its descendants through perf events, from its next exec on.
//
// Each CPU has two rings. One takes samples and context switches, and may overflow. The other takes what
// changes an address space, since a sample lost is a gap but a mapping lost is a wrong name.
//
// A sample holds: pid and tid, time, timer id, the kernel's call chain if `has_kernel`, user registers and
// user stack. Every other record ends with: pid and tid, time, timer id.
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "os/perf_ring.h"

struct perf_request {
    uint32_t pid;
    int64_t period;         // nanoseconds of CPU time
    size_t buffer_size;     // for each CPU's samples; 0 chooses
    uint64_t register_mask; // of the user registers to sample
};

struct perf_cpu {
    uint32_t number;
    struct perf_ring samples, changes;
    uint64_t first_timer; // the id of the process's own event; its descendants get others
};

struct perf_events {
    VECTOR(struct perf_cpu) cpus;
    bool has_kernel;    // whether samples are taken in the kernel too
    size_t stack_size;  // the most bytes of stack in a sample
    size_t buffer_size; // less than `wanted_buffer_size` where locked memory is scarce
    size_t wanted_buffer_size;
};

// A refusal's hint names the setting and the command that mends it. Close `*events` in either case.
MUST_USE struct error *perf_events_open(const struct perf_request *request, struct perf_events *events);
void perf_events_stop(struct perf_events *events);
void perf_events_close(struct perf_events *events);

// How long the watched threads have run on one CPU in all, sampled or not.
int64_t perf_cpu_time(const struct perf_cpu *cpu);

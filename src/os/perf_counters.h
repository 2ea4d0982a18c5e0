// The part of perf_events.h that samples counters: any event but the timer and tracepoints.
//
// Each has a ring of its own on each CPU, so that a flood of one costs no other its samples, and so that any
// kernel says whose samples were lost. A sample holds: pid and tid, time, event id, the id of the thread's
// own copy, the period if `tells_period`, the kernel's call chain if `has_kernel`, user registers and user
// stack.
#pragma once

#include "os/counter_events.h"

struct perf_events;
struct perf_cpu;

// An event that the kernel has agreed to sample.
struct sampled_counter {
    const struct counter_event *event;
    VECTOR(struct counter_part) parts; // with all of their attributes but the size of the stack
    uint64_t period;                   // or 0 if the kernel varies it, to take
    uint64_t frequency;                // this many samples a second
    unsigned precision;                // the lowest `precise_ip` of its parts
    bool is_hardware, tells_period, has_user, has_kernel;
};

// Tries each of the request's counters on wick's own thread, and lists it as sampled or as left out.
MUST_USE struct error *perf_counters_choose(struct perf_events *events, struct perf_event_attr common);
void perf_counters_free(struct perf_events *events);
// NULL if that kind of core lacks the event.
const struct counter_part *sampled_counter_part(const struct sampled_counter *counter, uint32_t cpu);
// How much of the stack its samples copy.
uint32_t sampled_counter_stack_size(const struct perf_events *events, const struct sampled_counter *counter);
// `code` is errno.
MUST_USE struct error *perf_counter_refusal(int code, const struct sampled_counter *counter);

struct sampled_counter_reading {
    uint64_t count;
    uint64_t running; // nanoseconds for which it had a counter
    uint64_t lost;    // samples, if the kernel `counts_losses`
};

// The sum over the watches of one CPU. `counter` is a place in the events' list. It interrupts that CPU.
struct sampled_counter_reading perf_cpu_read_counter(const struct perf_cpu *cpu, size_t counter);

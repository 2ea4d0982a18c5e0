// Turns the events that a user types into what perf_event_open takes. Nothing here opens one. Plain data once
// added. Only one thread may add events, since libpfm4 is loaded on first need.
//
//     cycles  L1-dcache-load-misses  page-faults    the kernel's generic events
//     r01c2                                         a raw code of the CPU
//     msr/tsc/  cpu/event=0x3c,inv/  tsc            a PMU of sysfs, or all instances of one (uncore_imc)
//     RETIRED_UOPS  INST_RETIRED:ANY_P              libpfm4's names
//     mem:0x404028/8:w                              a breakpoint
//     sched:sched_switch  syscalls:*                tracepoints
//     cycles:u  cycles:pp/100000  {cycles,r3c}:k    modifiers, a period, a group
#pragma once

#include "os/pmus.h"

#include <linux/perf_event.h>

enum { MOST_PRECISE = 3 }; // of the values of `precise_ip`

// One way to open an event. It has several on a machine with two kinds of core, or with several instances of
// a unit, and their counts add up.
struct counter_part {
    struct perf_event_attr attributes; // size, type, configs, breakpoint and modifiers; all else is zero
    const struct pmu *pmu;             // with its kind and its CPUs; NULL for an event that any CPU takes
};

enum counter_nature {
    COUNTER_PLAIN,
    COUNTER_CLOCK,       // nanoseconds; a count includes both modes, whatever is excluded
    COUNTER_KERNEL_ONLY, // happens in the kernel, so that it counts 0 if the kernel is excluded
};

struct counter_event {
    char *name;                        // as typed, with modifiers and without the period
    char *key;                         // its usual name, without modifiers: "cycles" for "cpu-cycles:u"
    char *unit;                        // of the count times `scale`: "ns", "MiB", "Joules" or ""
    double scale;                      // 1 for most
    VECTOR(struct counter_part) parts; // none if the machine lacks its PMU
    enum counter_nature nature;
    uint64_t period, frequency; // from /PERIOD or period=, and from freq=; 0 if not given
    uint32_t group;             // the same for the members of one {group}, which are neighbours; 0 for none
    bool has_mode;              // :u, :k or :h was given
    bool has_precision;         // :p was given
};

struct tracepoints;

// Zero is an empty list.
struct counter_events {
    VECTOR(struct counter_event) list;
    // Borrowed. If it is set, tracepoints become its choices rather than events of the list.
    struct tracepoints *tracepoints;
    struct pmus pmus;
    uint32_t group_count;
};

// Adds the events in `text`, which has commas between them. An unknown name's error suggests the nearest.
MUST_USE struct error *counter_events_add(struct counter_events *events, const char *text);
void counter_events_free(struct counter_events *events);

static inline bool counter_part_is_uncore(const struct counter_part *part)
{
    return part->pmu && part->pmu->kind == PMU_UNCORE;
}

// An uncore event counts for the whole machine: it follows no task, and cannot be sampled.
static inline bool counter_event_is_uncore(const struct counter_event *event)
{
    return event->parts.count && counter_part_is_uncore(event->parts.items);
}

// Whether the part is to be opened on that CPU.
static inline bool counter_part_takes_cpu(const struct counter_part *part, uint32_t cpu)
{
    return !part->pmu || !part->pmu->cpus.count || u32_vector_has(&part->pmu->cpus, cpu);
}

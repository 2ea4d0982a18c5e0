// Sampling through perf events: of threads with their descendants, of a cgroup, or of every task.
//
// Each CPU has two rings, which all its events share. One takes samples and context switches, and may
// overflow. The other takes what changes an address space, since a sample lost is a gap but a mapping lost is
// a wrong name. Tracepoints have a third ring (perf_traces.h), so that a flood of them costs no samples. So
// do the switches that are wanted for waits alone: those of a whole CPU, and those on a CPU that is not
// sampled. Counters have rings of their own too (perf_counters.h).
//
// A sample holds: pid and tid, time, watch id, timer id, the kernel's call chain if `has_kernel`, user
// registers and user stack. Every other record ends with: pid and tid, time, watch id, timer id.
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "os/perf_counters.h"
#include "os/perf_ring.h"
#include "os/stack_copier.h"
#include "os/tracepoints.h"
#include "os/wait_tracer.h"

enum perf_scope {
    PERF_FROM_EXEC, // threads, from their next exec on
    PERF_FROM_NOW,  // threads
    PERF_WIDE,      // whatever runs on a CPU, but for its idling
};

struct perf_request {
    enum perf_scope scope;
    const u32_vector *cpus; // borrowed: those to sample on, or none for all
    int64_t period;         // nanoseconds of CPU time
    size_t buffer_size;     // for each CPU's samples; 0 chooses
    uint64_t register_mask; // of the user registers to sample
    bool wants_every_switch;
    // Borrowed, or NULL. With one, the stacks are in its rings and not in the samples.
    struct stack_copier *copier;
    struct wait_tracer *tracer;            // borrowed, or NULL; it goes with the copier
    const struct tracepoints *tracepoints; // borrowed, or NULL
    const struct counter_events *counters; // borrowed, or NULL
    const u32_vector *pids;                // borrowed: the processes that were asked for
};

// The events that were opened for one thread on one CPU. Its descendants inherit them, with timers of their
// own.
struct perf_watch {
    int samples, changes, switches; // or -1
    int stand_in;                   // or -1; tells of switches while `samples` is turned off
    u32_vector traces;              // descriptors, in the order of the tracepoints' `opened`
    VECTOR(int) counters;           // descriptors or -1, in the order of the events' `counters`
    uint32_t tid;
    uint64_t id; // also that of the thread's own timer; later watches have higher ones
};

struct perf_cpu {
    uint32_t number;
    bool is_sampled; // the others are still watched for changes
    struct perf_ring samples, changes, traces, switches;
    VECTOR(struct perf_ring) counter_rings; // in the order of the events' `counters`; some may be zero
    VECTOR(struct perf_watch) watches;
    int timer; // of the whole CPU, if `timer_id` is not 0
    uint64_t timer_id;
};

struct perf_events {
    struct perf_request request;
    VECTOR(struct perf_cpu) cpus; // those that were online
    bool has_kernel;              // whether samples are taken in the kernel too
    bool has_build_ids;
    uint16_t longest_chain; // 0 leaves it to the kernel, which refuses more than its own limit
    int64_t clock_offset;   // add it to the time in a record
    bool keeps_timers;      // each thread its own; otherwise see timer_keeper.h
    size_t stack_size;      // the most bytes of stack in a sample
    size_t buffer_size;     // less than `wanted_buffer_size` where locked memory is scarce
    size_t wanted_buffer_size;
    size_t trace_buffer_size, trace_stack_size;
    bool counts_losses;               // of each tracepoint and counter
    const struct tracepoint *refused; // by the kernel, in the last watch
    VECTOR(struct sampled_counter) counters;
    VECTOR(char *) left_out; // a sentence for each counter that was asked for and is not among those
    const struct sampled_counter *refused_counter;
};

// Makes the rings. A refusal's hint, here and below, names the setting and the command that mends it. Close
// `*events` in either case.
MUST_USE struct error *perf_events_open(const struct perf_request *request, struct perf_events *events);
// Closes every watch, so that nothing of wick stays with the threads. The rings can still be read.
void perf_events_stop(struct perf_events *events);
void perf_events_close(struct perf_events *events);

// Sees to it that this many threads can be watched.
MUST_USE struct error *perf_events_reserve(const struct perf_events *events, size_t thread_count);
// A thread that has ended gives ESRCH.
MUST_USE struct error *perf_events_watch_thread(struct perf_events *events, uint32_t tid);
// For PERF_WIDE. `cgroup` is a folder, or NULL for every task.
MUST_USE struct error *perf_events_watch_all(struct perf_events *events, const char *cgroup);

// Whether the watched threads can be sampled by a timer of the whole CPU, in place of their own. Its samples
// go to the same ring, with `timer_id` as their watch, and may be of other threads.
static inline bool perf_events_can_share_timers(const struct perf_events *events)
{
    return events->request.copier && events->request.scope != PERF_WIDE;
}

static inline bool perf_cpu_samples_counter(const struct perf_cpu *cpu, size_t counter)
{
    return cpu->counter_rings.items[counter].control;
}

// Returns false if the kernel refuses.
bool perf_cpu_start_timer(const struct perf_events *events, struct perf_cpu *cpu);
void perf_cpu_stop_timer(const struct perf_cpu *cpu);
// These turn one event of every watch on or off, also for those who have inherited it.
void perf_cpu_use_own_timers(const struct perf_cpu *cpu, bool is_on);
void perf_cpu_use_stand_ins(const struct perf_cpu *cpu, bool is_on);

// Closes the watch with this id, also for those who have inherited it.
void perf_cpu_unwatch(struct perf_cpu *cpu, uint64_t id);
// How long the watched threads have run on one CPU in all, sampled or not.
int64_t perf_cpu_time(const struct perf_cpu *cpu);
// How many records of the tracepoint at that place of `opened` were lost there, if the kernel
// `counts_losses`.
uint64_t perf_cpu_lost(const struct perf_cpu *cpu, size_t tracepoint);
// The watch whose thread is running there at this moment, or NULL.
const struct perf_watch *perf_cpu_running(const struct perf_cpu *cpu);

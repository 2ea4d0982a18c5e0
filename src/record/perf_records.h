// What each of the kernel's records means. perf_reader.c merges the rings, and hands the records here in time
// order.
#pragma once

#include "os/timer_keeper.h"
#include "record/catcher.h"
#include "record/counter_reader.h"
#include "record/news_reader.h"
#include "record/perf_reader.h"
#include "record/rush.h"
#include "record/tick_ledger.h"
#include "record/trace_reader.h"
#include "record/wide_ledger.h"

enum { HEADER_SIZE = 8, TRAILER_SIZE = 32 };

// What has been read of one CPU.
struct cpu_state {
    bool has_runner; // the ledger has been told who runs there
    uint32_t last_tid, last_fork;
    uint64_t last_watch;
    struct rush rush;
};

struct source {
    int64_t time;           // of its first record
    struct perf_ring *ring; // NULL for the wait tracer's news
    struct perf_cpu *cpu;
    const struct sampled_counter *counter; // whose ring it is, or NULL
    int64_t clock_offset;
    bool was_full; // a ring that runs out of room says so only with its next record
};

struct perf_reader {
    struct perf_events *events;
    const struct unwind_cpu *cpu;
    struct ingest *ingest;
    struct attachment *attachment;
    int64_t start, traces_start;
    struct tick_ledger ledger;
    struct timer_keeper keeper;
    struct wide_ledger *wide;        // takes the ledger's place where whole CPUs are sampled
    struct trace_reader *traces;     // if there are tracepoints
    struct counter_reader *counters; // if any are sampled
    struct perf_switches *switches;  // if states are followed
    struct news_reader *news;        // if there is a wait tracer
    struct catcher *catcher;         // unless there is a copier
    struct cpu_state *states;        // in the order of the events' CPUs
    VECTOR(struct source) heap;      // the earliest first
    struct perf_activity activity;
    int64_t settle_time, audit_time;
    _Alignas(8) uint8_t scratch[PERF_MAX_RECORD_SIZE];
};

// What every record says of itself.
struct stamp {
    struct event_origin origin;
    uint64_t watch, timer;
};

static inline struct cpu_state *state_of(const struct perf_reader *reader, const struct perf_cpu *cpu)
{
    return &reader->states[cpu - reader->events->cpus.items];
}

void perf_records_read(struct perf_reader *reader, struct bytes record, const struct source *source);
// A thread that was running before the attach has had no switch to say so.
void perf_records_meet_runner(struct perf_reader *reader, const struct perf_cpu *cpu, struct stamp stamp,
                              bool was_running);

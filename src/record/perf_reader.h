// Reads the rings of perf events in time order, and hands what they say to ingest. One thread at a time may
// use a reader.
#pragma once

#include "ingest/ingest.h"
#include "os/perf_events.h"

struct perf_reader;

// Borrows all three.
MUST_USE struct perf_reader *perf_reader_create(struct perf_events *events, const struct unwind_cpu *cpu,
                                                int64_t period, struct ingest *ingest);
void perf_reader_destroy(struct perf_reader *reader); // accepts NULL

struct perf_activity {
    int64_t last_sample, last_birth; // times; a birth is that of a program or a mapping
};

// Reads everything up to `now`, which was read from the clock before this call.
struct perf_activity perf_reader_read(struct perf_reader *reader, int64_t now);
// After the events have been stopped and read for the last time.
void perf_reader_finish(struct perf_reader *reader, int64_t now);

uint64_t perf_register_mask(const struct unwind_cpu *cpu);

// Reads the Python frames that belong to a perf sample, if its thread has not run since. One thread at a time
// may use a standstill. It changes no ring, so another thread may be reading those.
#pragma once

#include "os/perf_events.h"
#include "os/python_reader.h"

// From a sample's time to the end of its interrupt. A thread that kept its CPU for longer has run on.
#define LONGEST_INTERRUPT (150 * MICROSECOND)

struct standstill {
    const struct perf_events *events;
    const struct unwind_cpu *cpu;
    struct python_reader *reader; // these two are made at the first reading
    uint8_t *scratch;
    byte_buffer reading;
};

// How samples and switches start.
struct record_head {
    uint32_t type;
    uint16_t misc, size;
    uint32_t pid, tid;
    int64_t time;
};

// That of the first record. Returns false if there is none, or if the kernel has written over it.
bool record_head_read(const struct perf_ring *ring, struct record_head *head);

void standstill_init(struct standstill *standstill, const struct perf_events *events,
                     const struct unwind_cpu *cpu);
void standstill_free(struct standstill *standstill);
// The sample is the first record of `ring`, a copy of the CPU's. The result may be empty, and lasts until the
// next call.
struct bytes standstill_read(struct standstill *standstill, const struct perf_cpu *cpu, struct perf_ring ring,
                             const struct python_layout *layout);

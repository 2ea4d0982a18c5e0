// Reads a Python thread's frames at the moment of each sample, without root and without a signal to it.
//
// Microseconds after a sample, the thread is in other functions. So each CPU gets a thread of wick's, which
// the sample's own interrupt wakes, and which takes that CPU before the program has run another instruction.
// The scheduler does not always agree, and then the sample has no reading. The recorder's thread calls these.
#pragma once

#include "os/bpf/python.h"
#include "os/perf_events.h"

struct catcher;

// Borrows `events`. It costs nothing while no process is followed.
MUST_USE struct catcher *catcher_create(const struct perf_events *events, const struct unwind_cpu *cpu);
void catcher_destroy(struct catcher *catcher); // accepts NULL

void catcher_follow(struct catcher *catcher, uint32_t pid, const struct python_layout *layout);
void catcher_forget(struct catcher *catcher, uint32_t pid);
// Call it often, since threads that are attached to bring new events.
void catcher_attend(struct catcher *catcher);
// The reading for a sample, or nothing. Ask while the sample is the first in its ring, with the time
// that its record has. It lasts until the next call.
struct bytes catcher_take(struct catcher *catcher, const struct perf_cpu *cpu, uint32_t pid, int64_t time);

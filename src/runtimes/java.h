// What the two threads that watch one Java process share.
#pragma once

#include "runtimes/hotspot_layout.h"
#include "runtimes/runtime.h"

struct java {
    // The recorder's thread fills the first two, and then sets `reading`.
    struct hotspot_layout layout;
    bool lacks_counters;
    _Atomic(enum hotspot_reading) reading;

    // From the follower.
    _Atomic uint64_t unloaded_classes;

    // The recorder's.
    struct java_visitor *visitor;
    int64_t next_try;
};

// Its allowance does not run out.
struct hotspot_memory java_memory(const uint32_t *pid);

// Once the layout is known. Asks for exact lines where wick may, and returns whether there will be any.
bool java_settle_flags(struct runtime_process *process);
// The row's `follow`, which puts pauses on the timeline.
void java_follow(struct runtime_process *process);

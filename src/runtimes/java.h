// What the two threads that watch one Java process share.
#pragma once

#include "runtimes/hotspot_layout.h"
#include "runtimes/runtime.h"

struct java {
    // The recorder's thread fills the layout, and then sets `reading`.
    struct hotspot_layout layout;
    _Atomic(enum hotspot_reading) reading;

    // From the follower.
    _Atomic uint64_t unloaded_classes;
    atomic_bool has_all_places;

    // The recorder's.
    struct java_visitor *visitor;
    int64_t next_try;
};

// Its allowance does not run out.
struct hotspot_memory java_memory(const uint32_t *pid);

// The row's `follow`: asks for exact lines where wick may, and puts pauses on the timeline.
void java_follow(struct runtime_process *process);

// The CPU makers' own event names, from libpfm4, which is loaded on first need. Without it there are none.
// For one thread.
#pragma once

#include "base/vector.h"

#include <linux/perf_event.h>

typedef VECTOR(struct perf_event_attr) vendor_encodings;

// Appends the type, the configs and the modes for each unit of this machine that has the event.
void vendor_events_encode(const char *name, vendor_encodings *encodings);

// The texts last only for the call.
struct vendor_event {
    const char *name, *description;
    bool is_uncore;
};

// Visits each event, and each of its unit masks as EVENT:MASK.
void vendor_events_visit(void (*visit)(void *context, const struct vendor_event *event), void *context);

// The kernel's tracepoints, found by name in tracefs. wick only reads that file system, and never mounts it.
// Plain data once loaded, which lasts as long as wick runs.
#pragma once

#include "base/error.h"
#include "os/tracepoint_fields.h"

struct tracepoint {
    char *name;      // "sched:sched_switch"
    uint32_t id;     // the kernel's, with which each of its records starts
    uint32_t period; // one occurrence in this many is recorded
    uint32_t choice; // the place of the last one that asked for it
    bool is_system_call;
    struct tracepoint_layout layout;

    // See call_carriers.h.
    bool is_carried;
    u32_vector carried;   // by the call's number: a tracepoint's place plus one, or 0
    uint32_t call_offset; // of that number in a carrier's record
    char *filter;         // for the kernel, or NULL
};

// What was asked for: SYSTEM:NAME, with wildcards.
struct tracepoint_choice {
    char *pattern;
    uint32_t period;
};

// Zero is none.
struct tracepoints {
    VECTOR(struct tracepoint_choice) choices;
    VECTOR(struct tracepoint) list;
    u32_vector opened; // the places of those that are not carried
};

// Adds the choices in `text`: EVENT[/PERIOD], or several with commas between them.
MUST_USE struct error *tracepoints_choose(struct tracepoints *tracepoints, const char *text);
// Fills the list. Each choice must match something.
MUST_USE struct error *tracepoints_load(struct tracepoints *tracepoints);
// The choices as they could be typed. The caller frees the text.
MUST_USE char *tracepoints_describe(const struct tracepoints *tracepoints);

// Visits the name of each tracepoint that matches, which lasts for the call. Without `must_match`, finding
// none is no error.
MUST_USE struct error *tracepoints_visit(const char *pattern, bool must_match,
                                         void (*visit)(void *context, const char *name), void *context);
// The kernel's number for SYSTEM:NAME.
MUST_USE struct error *tracepoint_id(const char *name, uint32_t *id);

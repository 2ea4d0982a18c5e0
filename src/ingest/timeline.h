// What a language runtime tells of itself, on its way into the profile: pauses and other stretches as zones,
// events with fields, plots, facts and notes. Rows go by the system's ids, as wick sees them, so they may
// come late, and after their process has ended. Times are those of clock_now(). Texts are untrusted and are
// copied. Any thread may post, until the recording is finished.
#pragma once

#include "ingest/ingest.h"
#include "profile/runtime_waits.h"

struct timeline;
struct assembler;
struct copier;

// It lasts as long as the ingest.
struct timeline *ingest_timeline(const struct ingest *ingest);

// In all of these, an `origin` may have a tid of 0, which means the process as a whole. Its CPU is ignored.
struct timeline_zone {
    const char *name; // one of few, since each is kept
    const char *text; // may be NULL
    // A thread's zones nest, come in time order and narrow a report to that thread. The others hold for the
    // whole process and may overlap; `key` and the name pair an end with its begin.
    bool is_of_thread;
    uint64_t key;
};

void timeline_begin(struct timeline *timeline, struct event_origin origin, const struct timeline_zone *zone);
// An end without a begin is dropped, and a begin without an end is shown as unfinished.
void timeline_end(struct timeline *timeline, struct event_origin origin, const struct timeline_zone *zone);
// Both at once. A process's zones must come roughly in the order of their ends.
void timeline_span(struct timeline *timeline, struct event_origin origin, int64_t end,
                   const struct timeline_zone *zone);

struct timeline_field {
    const char *name;
    enum field_kind kind;
};

// `values` are packed as activity.h says.
void timeline_event(struct timeline *timeline, struct event_origin origin, const char *name,
                    const struct timeline_field *fields, size_t field_count, struct bytes values);
// The runtime dropped so many events at about that time. They are counted under `name`.
void timeline_lose(struct timeline *timeline, struct event_origin origin, const char *name, uint32_t count);
void timeline_value(struct timeline *timeline, struct event_origin origin, const char *plot, enum unit unit,
                    double number);
// These two are as in builder.h.
void timeline_fact(struct timeline *timeline, const char *key, const char *value);
PRINTF(2, 3) void timeline_note(struct timeline *timeline, const char *format, ...);

// For the ingest and the recording; the last four on the assembler's thread.
MUST_USE struct timeline *timeline_create(void);
void timeline_destroy(struct timeline *timeline);
// Adds to the assembler's results what was posted before the previous call, since its threads have been
// announced by now. The last call adds everything.
void timeline_deliver(struct timeline *timeline, struct assembler *assembler, bool is_last);
// Says that nothing is posted for this row, whatever its pid.
void timeline_pass_over(struct timeline *timeline, process_id process);
// As assembler_move.
void timeline_move(struct timeline *timeline, struct copier *copier);

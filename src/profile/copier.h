// Makes a new profile from chosen parts of another. Each copier_ function returns the new profile's id for a
// row, and copies the row, with all that it refers to, the first time.
#pragma once

#include "profile/profile.h"

struct copier {
    const struct profile *from; // must not change meanwhile
    struct profile *to;         // the caller's
    // The new ids by the old, or 0.
    uint32_t *strings, *modules, *sites, *frames, *stacks, *processes, *threads, *waits, *event_types,
        *tracks;
    u32_vector zone_sites, zone_tracks;
    u32_vector origins; // of the heap, as far as heap_cut.c has needed them
    u32_vector path;
};

// `to` starts with the measures, facts and totals of `from`, but not its notes or sources.
MUST_USE struct copier copier_start(const struct profile *from);
void copier_free(struct copier *copier);

string_id copier_string(struct copier *copier, string_id id);
module_id copier_module(struct copier *copier, module_id id);
frame_id copier_frame(struct copier *copier, frame_id id);
stack_id copier_stack(struct copier *copier, stack_id innermost);
process_id copier_process(struct copier *copier, process_id id);
thread_id copier_thread(struct copier *copier, thread_id id);
event_type_id copier_event_type(struct copier *copier, event_type_id id);
// Puts rows that are in the old profile's terms into the new one's, where they lie.
void copier_move_activity(struct copier *copier, struct activity *activity);
// Adds to the new profile what happened from `start` to `end`, with `shift` taken off its times. Spans are
// cut to that stretch. A track with a value in it starts with the one that it had, and others are left out.
void copier_copy_activity(struct copier *copier, int64_t start, int64_t end, int64_t shift);
// The sample in the new profile's terms. It is not added.
struct sample copier_sample(struct copier *copier, struct sample sample);

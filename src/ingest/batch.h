// What ingest has made of a stretch of events, on its way to the builder. Ingest must keep up with the
// kernel, and so leaves the profile's tables, whose growth can take long, to another thread. Zero is an empty
// batch.
#pragma once

#include "ingest/batch_heap.h"
#include "ingest/jit.h"
#include "ingest/modules.h"
#include "ingest/zone_batch.h"

struct location {
    struct code_module *module; // NULL for the marker of the quality in `offset`
    uint64_t offset;
};

typedef VECTOR(struct location) location_vector;

// Processes and threads are numbered from 1. An entry that is not new renames one. The number of one that has
// ended is used again, in a later batch than any that refers to it.
struct batch_process {
    uint32_t number, pid;
    char *name, *files; // the batch's own; `files` may be NULL, which changes nothing
    bool is_new;
    bool is_stranger; // as in strangers.h; it may be the last trace of a recorded one, which woke its parent
};

struct batch_thread {
    uint32_t number, tid, process;
    char name[3 * PROCESS_NAME_SIZE]; // one that the program gave it may be longer than the system's
    bool is_new;
};

// Most of a stack is the same as in the thread's sample before, so only the change is passed on. Samples that
// wait to be joined come later than the rest, and so follow each other in a lane of their own. The lanes
// after those two are for `struct batch_stack`.
enum stack_lane {
    LANE_WALKED,
    LANE_JOINING,
    LANE_WAITING,
    LANE_WAKING,
    LANE_EVENT,
    LANE_CAPTURED,
    LANE_COUNT
};

struct stack_change {
    uint32_t popped; // frames to take off the lane's previous stack
    uint32_t pushed; // then how many locations to add
};

struct batch_sample {
    struct sample sample;       // without its stack; `thread` is a thread's number
    struct stack_change change; // its locations are the batch's next
    enum stack_lane lane;
    uint32_t innermost; // unless 0, only this many frames are the sample's, and hang from its quality's root
};

// A stack for any row but a sample, which refers to it by its position plus one, or by 0 for none. With no
// change, it is the lane's latest again, however many batches ago that was.
struct batch_stack {
    uint32_t thread; // a number
    enum stack_lane lane;
    struct stack_change change; // its locations are the next of `stack_locations`
    // Unless 0, the assembler remembers the stack under this number. In the lane LANE_COUNT, the stack is the
    // one that it last remembered there.
    uint32_t memo;
    int64_t time; // at which its generated code is looked up
};

// Here and below, times are those of the clock, threads and processes are numbers, and stacks are as above. A
// stack whose quality is of GRADE_NOT_SAMPLED is left out, and becomes that quality's marker.
struct batch_span {
    struct span span;     // without its wait
    struct wait wait;     // without its lock
    struct location lock; // without a module, its offset is an address of the thread's, or 0 for no lock
};

// Types are numbered from 1, in the order of the whole recording. A text is an offset in the batch's `texts`.
struct batch_event_type {
    uint32_t name, kind;
    uint32_t field_count; // its fields are the batch's next; their names are texts
};

struct batch_event {
    struct event event; // `type` is a type's number, and `fields` is where its packed values are in `texts`
    uint32_t size;      // of those, at most EVENT_MAX_FIELDS_SIZE
};

struct batch_value {
    int64_t time;
    double number;
    struct value_track track; // its name is a text
};

struct batch {
    VECTOR(struct batch_process) processes;
    VECTOR(struct batch_thread) threads;
    VECTOR(struct batch_sample) samples;
    location_vector locations;
    VECTOR(struct batch_stack) stacks;
    location_vector stack_locations;
    VECTOR(struct batch_span) spans;
    VECTOR(struct batch_event_type) event_types;
    VECTOR(struct event_field) event_fields;
    VECTOR(struct batch_event) events;
    VECTOR(struct batch_value) values;
    struct zone_batch zones;
    location_vector zone_locations;
    struct batch_heap heap;
    byte_buffer texts;
    struct jit_hub *jit;                     // or NULL
    VECTOR(struct jit_process *) ended_jits; // the batch's own references
    int64_t end_time;                        // its events are all older
    module_vector retired;                   // no later batch refers to these
    VECTOR(char *) notes;                    // for the user; the batch's own
    bool lost_changes;                       // the kernel dropped news of mappings and processes
};

static inline uint32_t batch_add_text(struct batch *batch, const char *text)
{
    uint32_t offset = (uint32_t)batch->texts.count;
    buffer_append(&batch->texts, text, strlen(text) + 1);
    return offset;
}

// Empties it and keeps its memory.
static inline void batch_clear(struct batch *batch)
{
    VECTOR_EACH (process, &batch->processes) {
        free(process->name);
        free(process->files);
    }
    VECTOR_EACH (note, &batch->notes)
        free(*note);
    VECTOR_EACH (process, &batch->ended_jits)
        jit_process_release(*process);
    batch->ended_jits.count = 0;
    batch->processes.count = batch->threads.count = batch->samples.count = 0;
    batch->locations.count = batch->retired.count = batch->notes.count = 0;
    batch->stacks.count = batch->stack_locations.count = batch->spans.count = batch->texts.count = 0;
    batch->event_types.count = batch->event_fields.count = batch->events.count = batch->values.count = 0;
    batch->zones.sites.count = batch->zones.stacks.count = batch->zone_locations.count = 0;
    zone_parcel_clear(&batch->zones.parcel);
    batch->heap.events.count = batch->heap.new_pools.count = 0;
    batch->lost_changes = false;
}

static inline void batch_free(struct batch *batch)
{
    batch_clear(batch);
    VECTOR_FREE(&batch->processes);
    VECTOR_FREE(&batch->threads);
    VECTOR_FREE(&batch->samples);
    VECTOR_FREE(&batch->locations);
    VECTOR_FREE(&batch->stacks);
    VECTOR_FREE(&batch->stack_locations);
    VECTOR_FREE(&batch->spans);
    VECTOR_FREE(&batch->event_types);
    VECTOR_FREE(&batch->event_fields);
    VECTOR_FREE(&batch->events);
    VECTOR_FREE(&batch->values);
    VECTOR_FREE(&batch->zones.sites);
    VECTOR_FREE(&batch->zones.stacks);
    zone_parcel_free(&batch->zones.parcel);
    VECTOR_FREE(&batch->zone_locations);
    VECTOR_FREE(&batch->heap.events);
    VECTOR_FREE(&batch->heap.new_pools);
    VECTOR_FREE(&batch->texts);
    VECTOR_FREE(&batch->ended_jits);
    VECTOR_FREE(&batch->retired);
    VECTOR_FREE(&batch->notes);
}

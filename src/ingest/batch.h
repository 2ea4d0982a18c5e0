// What ingest has made of a stretch of events, on its way to the builder. Ingest must keep up with the
// kernel, and so leaves the profile's tables, whose growth can take long, to another thread. Zero is an empty
// batch.
#pragma once

#include "ingest/modules.h"

struct location {
    struct code_module *module; // NULL for the marker of the quality in `offset`
    uint64_t offset;
};

typedef VECTOR(struct location) location_vector;

// Processes and threads are numbered from 1. An entry that is not new renames one. The number of one that has
// ended is used again, in a later batch than any that refers to it.
struct batch_process {
    uint32_t number, pid;
    char *name; // the batch's own
    bool is_new;
};

struct batch_thread {
    uint32_t number, tid, process;
    char name[PROCESS_NAME_SIZE];
    bool is_new;
};

// Most of a stack is the same as in the thread's sample before, so only the change is passed on. Samples that
// wait to be joined come later than the rest, and so follow each other in a lane of their own.
enum stack_lane { LANE_WALKED, LANE_JOINING, LANE_COUNT };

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

struct batch {
    VECTOR(struct batch_process) processes;
    VECTOR(struct batch_thread) threads;
    VECTOR(struct batch_sample) samples;
    location_vector locations;
    module_vector retired; // no later batch refers to these
    VECTOR(char *) notes;  // for the user; the batch's own
    bool lost_changes;     // the kernel dropped news of mappings and processes
};

// Empties it and keeps its memory.
static inline void batch_clear(struct batch *batch)
{
    VECTOR_EACH (process, &batch->processes)
        free(process->name);
    VECTOR_EACH (note, &batch->notes)
        free(*note);
    batch->processes.count = batch->threads.count = batch->samples.count = 0;
    batch->locations.count = batch->retired.count = batch->notes.count = 0;
    batch->lost_changes = false;
}

static inline void batch_free(struct batch *batch)
{
    batch_clear(batch);
    VECTOR_FREE(&batch->processes);
    VECTOR_FREE(&batch->threads);
    VECTOR_FREE(&batch->samples);
    VECTOR_FREE(&batch->locations);
    VECTOR_FREE(&batch->retired);
    VECTOR_FREE(&batch->notes);
}

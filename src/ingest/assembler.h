// Builds a profile's tables from batches. One thread at a time may use an assembler and its profile.
#pragma once

#include "ingest/batch.h"
#include "ingest/jit_naming.h"
#include "profile/copier.h"

// A frame that is new to the profile, or else word that its module has retired.
struct naming_task {
    struct code_module *module;
    uint64_t offset;
    bool is_retirement;
};

// Set the first three and leave the rest zero.
struct assembler {
    struct profile *profile;
    uint16_t measure;
    int64_t start; // the time that becomes the profile's 0

    // The results, for the caller to use and empty.
    VECTOR(struct sample) samples;
    struct activity activity; // an open span is followed by the one that replaces it
    struct zone_assembly zones;
    VECTOR(struct naming_task) naming;
    struct jit_naming jit;

    struct heap_keeper *heap;  // the recording's, or NULL
    struct timeline *timeline; // likewise

    u32_vector module_ids;              // by the module's own id
    u32_vector process_ids, thread_ids; // by number
    u32_vector memos;                   // stacks, by their number in a batch_stack
    u32_vector previous_stacks;         // by thread number and lane
    u32_vector event_type_ids;          // by number
    u32_vector stack_ids;               // by the reference in the latest batch
    VECTOR(struct unnamed_lock {
        uint64_t address;
        process_id process;
        frame_id frame;
    }) unnamed_locks;
    struct index unnamed_lock_index;
    VECTOR(bool) is_foreign; // by the profile's module
    u32_vector moved_frames;
    uint32_t unread_modules;
    int64_t stack_time; // of the stack in hand
};

void assembler_add(struct assembler *assembler, const struct batch *batch);
// The frame for a place in the code, which is queued for naming if it is new.
frame_id assembler_add_frame(struct assembler *assembler, struct location location);
// For assembler_add, once it has set `stack_ids`.
void assembler_add_activity(struct assembler *assembler, const struct batch *batch);
// Copies what later batches may refer to, and from then on uses the new profile's ids.
void assembler_move(struct assembler *assembler, struct copier *copier);
// For each module of the profile, or of `copier`'s new one unless that is NULL: whether it is from another
// root than wick's. The caller frees the array.
MUST_USE bool *assembler_foreign_modules(const struct assembler *assembler, const struct copier *copier);
void assembler_free(struct assembler *assembler);

// The profile's row for a module.
module_id code_module_row(struct profile *profile, const struct code_module *module);

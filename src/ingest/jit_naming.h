// Gives the frames of generated code their names, on the thread that builds the profile. A frame is named at
// once from what is known, and renamed if later news tells otherwise. Zero is ready for use.
#pragma once

#include "ingest/batch.h"
#include "symbol/jit_code.h"

struct jit_naming {
    bool keeps_routines; // for the caller to set
    // The results. Each routine's code and instructions are the naming's own.
    bool has_foreign;   // some process has another root than wick
    u32_vector renamed; // frames, for the caller to empty
    VECTOR(struct jit_routine) routines;

    struct jit_hub *hub;
    VECTOR(struct jit_process *) processes; // those that have frames
    VECTOR(struct held_promise {
        struct jit_promise *promise;
        struct jit_process *process;
        int64_t told_until; // when the news was last read
    }) promises;
    struct jit_reader reader;
    uint64_t next_offset;
    size_t routine_bytes;
    int64_t review_time;
    uint32_t renumberings, note_count;
};

// Takes in the news so far. Call it before the frames of `batch` are asked for.
void jit_naming_listen(struct jit_naming *naming, struct profile *profile, const struct batch *batch);
// Whether every source has told what happened up to `time`.
bool jit_naming_knows(const struct jit_naming *naming, int64_t time);
// The frame for a location of a jit_process, as it was at `time`.
frame_id jit_naming_frame(struct jit_naming *naming, struct profile *profile, struct location location,
                          int64_t time);
// Call it after the frames of `batch`. Now and then it renames frames, and lets go of ended processes.
void jit_naming_attend(struct jit_naming *naming, struct profile *profile, const struct batch *batch);
// Renames frames by all the news so far.
void jit_naming_review(struct jit_naming *naming, struct profile *profile);
void jit_naming_free(struct jit_naming *naming);

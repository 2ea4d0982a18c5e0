// Builds a profile's tables from batches. One thread at a time may use an assembler and its profile.
#pragma once

#include "ingest/batch.h"

// A frame that is new to the profile. Frame 0 instead says that the module has retired.
struct naming_task {
    struct code_module *module;
    frame_id frame;
    uint64_t offset;
};

// Set the first three and leave the rest zero.
struct assembler {
    struct profile *profile;
    uint16_t measure;
    int64_t start; // the time that becomes the profile's 0

    // The results, for the caller to use and empty.
    VECTOR(struct sample) samples;
    VECTOR(struct naming_task) naming;

    u32_vector module_ids;      // by the module's own id
    u32_vector previous_stacks; // by thread and lane
    u32_vector moved_frames;
    uint32_t unread_modules;
};

void assembler_add(struct assembler *assembler, const struct batch *batch);
void assembler_free(struct assembler *assembler);

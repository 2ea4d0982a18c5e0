// The zones of a batch, and their way into the profile.
#pragma once

#include "profile/zone_copier.h"
#include "profile/zone_nester.h"

struct zone_batch_stack {
    uint32_t first, count; // among the batch's `zone_locations`
    int64_t time;          // when it was first seen
};

// Sites and stacks are numbered from 1, in the order of the whole recording.
struct zone_batch {
    VECTOR(struct zone_site) sites; // their texts are the batch's
    VECTOR(struct zone_batch_stack) stacks;
    struct zone_parcel parcel;
};

// Zero is ready for use.
struct zone_assembly {
    u32_vector site_ids, stack_ids, track_ids; // by number
    zone_block_vector blocks;                  // the result, for the caller to take and empty
};

struct assembler;
struct batch;

// For assembler_add. It leaves NULL in place of the batch's blocks.
void assembler_add_zones(struct assembler *assembler, const struct batch *batch);
void zone_assembly_move(struct zone_assembly *assembly, struct copier *copier);
void zone_assembly_free(struct zone_assembly *assembly);

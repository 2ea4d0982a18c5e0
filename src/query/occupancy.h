// Which processes ran on a CPU in each bucket of the timeline. Few of all processes run in any one, so only
// those are kept. For one thread.
#pragma once

#include "profile/profile.h"

enum { MOST_OCCUPANTS = 4 }; // of a bucket

struct occupant {
    uint32_t track, bucket;
    process_id process;
    double weight;
};

// Zero is empty.
struct occupancy {
    VECTOR(struct occupant) occupants;
    struct index known;
};

void occupancy_add(struct occupancy *occupancy, struct occupant occupant);
// Keeps the heaviest of each bucket, and sorts them by track, process and bucket. Nothing may be added after.
void occupancy_finish(struct occupancy *occupancy);
void occupancy_free(struct occupancy *occupancy);

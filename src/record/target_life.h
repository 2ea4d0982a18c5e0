// Tells when nothing is left of a target that wick did not start: its processes have all ended, or its cgroup
// has been removed.
#pragma once

#include "record/target.h"

struct target_life {
    const struct record_target *target;
    VECTOR(int) handles; // for each process; -1 where the system gives none
    size_t ended;        // how many of the first ones have
};

// Borrows `target`.
void target_life_open(const struct record_target *target, struct target_life *life);
void target_life_close(struct target_life *life); // accepts zero

bool target_life_is_over(struct target_life *life);
// Readable when that is worth asking again. With -1, ask now and then.
int target_life_fd(const struct target_life *life);

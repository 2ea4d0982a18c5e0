// Turns the text of a stack, "a;b;c", into a stack of a profile. Reading folded stacks spends its time here.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct folded_stacks;

// Borrows `profile`, which has no stacks yet and gets none from elsewhere meanwhile.
MUST_USE struct folded_stacks *folded_stacks_create(struct profile *profile);
void folded_stacks_destroy(struct folded_stacks *stacks);
// Borrows `text` for as long as `stacks` lives. Fails past the limits of profile.h.
MUST_USE struct error *folded_stacks_add(struct folded_stacks *stacks, struct bytes text, stack_id *out);

// Reads folded stacks, "outermost;...;innermost WEIGHT" on each line, as docs/formats.md describes them.
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "profile/profile.h"

bool folded_recognise(struct bytes start);
// The caller owns `*out`, which is set only on success and does not borrow `file`. `progress` may be NULL.
MUST_USE struct error *folded_read(struct bytes file, struct progress *progress, struct profile **out);

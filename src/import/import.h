// Turns the bytes of a file into a profile. The format is known by content, never by name, and may be
// compressed. Any thread may call this.
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "profile/profile.h"

// The caller owns `*out`, which is set only on success, is finished, and does not borrow `file`.
// `progress` may be NULL.
MUST_USE struct error *import_profile(struct bytes file, struct progress *progress, struct profile **out);

// Given the start of a long stream, returns the error that import_profile is sure to give for all of it, or
// NULL. With this a reader need not take in gigabytes of something that is no profile.
MUST_USE struct error *import_check_start(struct bytes start);

// How much import_check_start needs: more than one line with the longest name.
#define IMPORT_START_SIZE (4 * MIB)
// The most that is taken from a pipe or unpacked from a compressed file, since all of it is held in memory.
#define IMPORT_MAX_STREAM_SIZE (2048 * MIB)

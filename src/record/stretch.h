// The flight recorder's two moves on a growing profile that holds its samples with their times: forgetting
// what is old, and cutting out a stretch to save.
#pragma once

#include "ingest/assembler.h"

// Builds the assembler's profile anew, in its place, without the samples before `time` and all that only they
// refer to. Every id changes.
void stretch_forget_before(struct assembler *assembler, int64_t time);

// A finished profile of the `length` that ends at `end`, which says what it holds. The caller owns it.
// `*is_foreign` is as the assembler's, for the new profile; the caller frees it.
MUST_USE struct profile *stretch_cut(const struct assembler *assembler, int64_t end, int64_t length,
                                     bool **is_foreign);

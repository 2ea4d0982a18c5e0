// What to see of a profile: a measure, filters on samples, and transforms of their stacks. Plain data, which
// the command line fills in. Zero selects everything. It owns its vectors and borrows its texts.
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum transform_kind {
    TRANSFORM_FOCUS,              // keeps the stacks that have a matching function
    TRANSFORM_IGNORE,             // drops them
    TRANSFORM_HIDE,               // removes matching frames; their self weight goes to the caller
    TRANSFORM_COLLAPSE_MODULE,    // of consecutive frames in one matching module, keeps the outermost
    TRANSFORM_COLLAPSE_RECURSION, // consecutive frames of one function become one
    TRANSFORM_NO_INLINE,          // removes inlined frames
};

struct transform {
    enum transform_kind kind;
    const char *pattern; // a POSIX extended regular expression, or NULL for the last two kinds
};

struct time_range {
    int64_t start, end; // nanoseconds; the end is not included, and is INT64_MAX if open
};

struct selection {
    const char *measure; // NULL means "cpu", or else the profile's first measure

    // A sample must match one entry of each list that has any.
    text_vector processes, threads; // ids or names
    u32_vector cpus;                // each below NO_CPU
    const char *time_text;          // as it was typed, or NULL for all the time
    struct time_range time;

    VECTOR(struct transform) transforms; // applied in order

    // For whoever shows a tree, with call_tree_invert: only they know how much of it they can use.
    bool invert;
};

// Refuses a pattern that is not a regular expression. TRANSFORM_NO_INLINE goes first, the others last.
MUST_USE struct error *selection_add_transform(struct selection *selection, enum transform_kind kind,
                                               const char *pattern);

// The option that asks for a transform, such as "--focus".
const char *transform_option(enum transform_kind kind);
// The filters and transforms as options, such as "--thread 7 --focus parse", or "". The caller frees it.
MUST_USE char *selection_describe(const struct selection *selection);

void selection_free(struct selection *selection);
#define AUTO_SELECTION CLEANUP(selection_free)

// The call tree of a whole profile, without weights, and the way from a sample to its node. This is where
// frames become chains of inlined calls and processes get their roots, once for all selections.
#pragma once

#include "query/census.h"
#include "query/query.h"

// Labels come in pairs that differ only in `inlined`, which is the id's lowest bit.
enum { LABEL_INLINED_BIT = 1, LABEL_HIDDEN = 2, LABEL_NO_STACK = 4 };

// A pass over the samples fetches what it will need this far ahead, since stacks come in no order.
enum { SAMPLES_AHEAD = 32 };

// The name of a process, thread or module that the profile does not give.
#define UNKNOWN_NAME "[unknown]"

struct shape {
    struct call_tree tree;
    VECTOR(struct call_label) labels;
    // One of these is set: the first while all samples are under one root, so that the stack is enough.
    node_id *node_of_stack, *node_of_sample;
};

MUST_USE struct shape shape_build(const struct profile *profile, const struct census *census,
                                  enum grain grain);
void shape_free(struct shape *shape);

static inline const char *name_or_unknown(const struct profile *profile, string_id name)
{
    return name ? profile_text(profile, name) : UNKNOWN_NAME;
}

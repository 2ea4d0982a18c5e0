// Transforms, each a map from one call tree to another.
#pragma once

#include "query/call_tree.h"
#include "query/selection.h"

// Replaces `*tree`. `matches` says by label what the transform's pattern matches. `landings` gets, for each
// old node that had self weight, the new node that has it now, or 0 if it was dropped.
void transform_apply(struct call_tree *tree, enum transform_kind kind, const bool *matches,
                     node_id *landings);

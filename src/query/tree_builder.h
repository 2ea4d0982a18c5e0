// How the files of the query layer make call trees.
#pragma once

#include "query/call_tree.h"

struct tree_builder {
    struct call_tree tree;
    struct index later_children; // a first child is found through its parent, so chains need no hashing
};

// A tree of a root alone, with the labels of `like` and room for about `size` nodes.
MUST_USE struct call_tree tree_start(const struct call_tree *like, size_t size);
// Adds a child that `parent` is known not to have.
node_id tree_append(struct call_tree *tree, node_id parent, label_id label);
// Sets every total from the self weights.
void tree_sum(struct call_tree *tree);

// Finds or adds a child.
node_id tree_builder_child(struct tree_builder *builder, node_id parent, label_id label);
// Ends the builder. The totals are not set.
MUST_USE struct call_tree tree_builder_finish(struct tree_builder *builder);

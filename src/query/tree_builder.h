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
// The part of `shape` that has weight, given each node's self weight. Sets `new_ids`, to 0 for the rest.
MUST_USE struct call_tree tree_weigh(const struct call_tree *shape, const double *self, node_id *new_ids);

// A node in depth-first order. The nodes below it are the next ones, up to place `end`.
struct visit {
    node_id id;
    uint32_t end;
};

// One visit for each node. On a large tree this is several times faster than following the links, since no
// step waits for the memory of the one before. The caller frees the result.
MUST_USE struct visit *tree_visits(const struct call_tree *tree);

// Finds or adds a child.
node_id tree_builder_child(struct tree_builder *builder, node_id parent, label_id label);
// Fetches the memory that a later tree_builder_child will need. Call the first NODES_AHEAD
// children early, and the second, which reads what the first fetched, half as early.
enum { NODES_AHEAD = 16 };

static inline void tree_builder_expect(const struct tree_builder *builder, node_id parent, label_id label)
{
    const struct index *index = &builder->later_children;
    __builtin_prefetch(&builder->tree.nodes.items[parent]);
    if (index->slots)
        __builtin_prefetch(&index->slots[hash_pair(parent, label) & index->mask]);
}

static inline void tree_builder_expect_soon(const struct tree_builder *builder, node_id parent)
{
    __builtin_prefetch(&builder->tree.nodes.items[builder->tree.nodes.items[parent].first_child]);
}

// Ends the builder. The totals are not set.
MUST_USE struct call_tree tree_builder_finish(struct tree_builder *builder);

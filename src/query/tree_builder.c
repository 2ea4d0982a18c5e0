#include "query/tree_builder.h"

struct call_tree tree_start(const struct call_tree *like, size_t size)
{
    struct call_tree tree = {.labels = like->labels, .label_count = like->label_count};
    VECTOR_RESERVE(&tree.nodes, size);
    VECTOR_PUSH(&tree.nodes, {0});
    return tree;
}

node_id tree_append(struct call_tree *tree, node_id parent, label_id label)
{
    node_id id = (node_id)tree->nodes.count;
    VECTOR_PUSH(&tree->nodes, {.parent = parent, .label = label});
    struct call_node *nodes = tree->nodes.items;
    node_id first = nodes[parent].first_child;
    if (first) {
        nodes[id].next_sibling = nodes[first].next_sibling;
        nodes[first].next_sibling = id;
    } else {
        nodes[parent].first_child = id;
    }
    return id;
}

void tree_sum(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    VECTOR_EACH (node, &tree->nodes)
        node->total = node->self;
    for (size_t id = tree->nodes.count - 1; id; id--)
        nodes[nodes[id].parent].total += nodes[id].total;
}

node_id tree_builder_child(struct tree_builder *builder, node_id parent, label_id label)
{
    const struct call_node *nodes = builder->tree.nodes.items;
    node_id first = nodes[parent].first_child;
    if (!first)
        return tree_append(&builder->tree, parent, label);
    if (nodes[first].label == label)
        return first;

    uint32_t hash = hash_pair(parent, label);
    INDEX_PROBE (slot, &builder->later_children, hash)
        if (nodes[slot->id].parent == parent && nodes[slot->id].label == label)
            return slot->id;
    node_id id = tree_append(&builder->tree, parent, label);
    index_add(&builder->later_children, hash, id);
    return id;
}

struct call_tree tree_builder_finish(struct tree_builder *builder)
{
    index_free(&builder->later_children);
    return builder->tree;
}

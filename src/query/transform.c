#include "query/transform.h"

#include "query/shape.h"
#include "query/tree_builder.h"

static struct call_tree keep_stacks(const struct call_tree *tree, const bool *matches, bool keep_matching,
                                    node_id *landings)
{
    size_t count = tree->nodes.count;
    AUTO_FREE bool *has_match = NEW_ARRAY(bool, count);
    AUTO_FREE double *self = NEW_ARRAY(double, count);
    for (node_id id = 1; id < count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        has_match[id] = has_match[node->parent] || matches[node->label];
        if (has_match[id] == keep_matching)
            self[id] = node->self;
    }
    struct call_tree kept = tree_weigh(tree, self, landings);
    for (node_id id = 1; id < count; id++)
        if (has_match[id] != keep_matching)
            landings[id] = 0;
    return kept;
}

static bool is_code(const struct call_label *label)
{
    return label->kind != CODE_MARKER && !label->is_process;
}

// The new node for a frame with `own` label, whose caller became the new node `above`.
static node_id rewrite_frame(struct tree_builder *builder, enum transform_kind kind, const bool *matches,
                             node_id above, label_id own)
{
    const struct call_node *caller = &builder->tree.nodes.items[above];
    const struct call_label *outer = &builder->tree.labels[caller->label],
                            *inner = &builder->tree.labels[own];
    // Markers always stay, or a cut stack would pass for a whole one.
    if (!is_code(inner))
        return tree_builder_child(builder, above, own);

    if ((kind == TRANSFORM_HIDE && matches[own]) || (kind == TRANSFORM_NO_INLINE && inner->inlined) ||
        (kind == TRANSFORM_COLLAPSE_MODULE && matches[own] && outer->module == inner->module))
        return above;
    if (kind == TRANSFORM_COLLAPSE_RECURSION && outer->function == inner->function) {
        // The outer call says whether it is inlined, and the inner one which line is running.
        label_id merged = (own & ~LABEL_INLINED_BIT) | (caller->label & LABEL_INLINED_BIT);
        return merged == caller->label ? above : tree_builder_child(builder, caller->parent, merged);
    }
    return tree_builder_child(builder, above, own);
}

static struct call_tree rewrite_stacks(const struct call_tree *tree, enum transform_kind kind,
                                       const bool *matches, node_id *landings)
{
    size_t count = tree->nodes.count;
    struct tree_builder builder = {.tree = tree_start(tree, count)};
    index_reserve(&builder.later_children, count / 2);
    AUTO_FREE node_id *new_ids = NEW_ARRAY(node_id, count);
    for (node_id id = 1; id < count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (id + NODES_AHEAD < count) {
            tree_builder_expect(&builder, new_ids[node[NODES_AHEAD].parent], node[NODES_AHEAD].label);
            tree_builder_expect_soon(&builder, new_ids[node[NODES_AHEAD / 2].parent]);
        }
        node_id landing = new_ids[id] =
            rewrite_frame(&builder, kind, matches, new_ids[node->parent], node->label);
        if (node->self > 0) {
            if (is_code(&tree->labels[node->label]) && !is_code(call_tree_label(&builder.tree, landing)))
                landing = tree_builder_child(&builder, landing, LABEL_HIDDEN);
            builder.tree.nodes.items[landing].self += node->self;
        }
        landings[id] = landing;
    }
    struct call_tree rewritten = tree_builder_finish(&builder);
    tree_sum(&rewritten);
    return rewritten;
}

// Collapsing recursion by line leaves the lines of the outer calls behind.
static void drop_weightless(struct call_tree *tree, node_id *landings, size_t landing_count)
{
    bool any = false;
    VECTOR_EACH (node, &tree->nodes)
        any |= node->total <= 0;
    if (!any)
        return;

    AUTO_FREE double *self = NEW_ARRAY(double, tree->nodes.count);
    AUTO_FREE node_id *new_ids = NEW_ARRAY(node_id, tree->nodes.count);
    for (node_id id = 0; id < tree->nodes.count; id++)
        self[id] = tree->nodes.items[id].self;
    AUTO_CALL_TREE struct call_tree old = *tree;
    *tree = tree_weigh(&old, self, new_ids);
    for (size_t i = 0; i < landing_count; i++)
        landings[i] = new_ids[landings[i]];
}

void transform_apply(struct call_tree *tree, enum transform_kind kind, const bool *matches, node_id *landings)
{
    AUTO_CALL_TREE struct call_tree old = *tree;
    if (kind == TRANSFORM_FOCUS || kind == TRANSFORM_IGNORE)
        *tree = keep_stacks(&old, matches, kind == TRANSFORM_FOCUS, landings);
    else
        *tree = rewrite_stacks(&old, kind, matches, landings);
    if (kind == TRANSFORM_COLLAPSE_RECURSION)
        drop_weightless(tree, landings, old.nodes.count);
}

#include "query/call_tree.h"

#include "query/tree_builder.h"

const char *call_label_suffix(const struct call_label *label)
{
    if (label->inlined)
        return "_[i]";
    return label->kind == CODE_KERNEL ? "_[k]" : label->kind == CODE_JIT ? "_[j]" : "";
}

int call_label_compare(const struct call_label *a, const struct call_label *b)
{
    int order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(call_label_suffix(a), call_label_suffix(b));
    if (!order)
        order = strcmp(a->module_name, b->module_name);
    return order ? order : ORDER(a, b);
}

struct sibling {
    double total; // 0 when ordering by name
    const struct call_label *label;
    node_id id;
};

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    int order = ORDER(b->total, a->total);
    return order ? order : call_label_compare(a->label, b->label);
}

void call_tree_sort(struct call_tree *tree, enum call_order order)
{
    struct call_node *nodes = tree->nodes.items;
    VECTOR(struct sibling) siblings = {0};
    VECTOR_EACH (parent, &tree->nodes) {
        if (!parent->first_child || !nodes[parent->first_child].next_sibling)
            continue;
        siblings.count = 0;
        for (node_id id = parent->first_child; id; id = nodes[id].next_sibling)
            VECTOR_PUSH(&siblings,
                        {order == CALL_ORDER_WEIGHT ? nodes[id].total : 0, call_tree_label(tree, id), id});
        VECTOR_SORT(&siblings, compare_siblings);

        node_id *link = &parent->first_child;
        VECTOR_EACH (sibling, &siblings) {
            *link = sibling->id;
            link = &nodes[sibling->id].next_sibling;
        }
        *link = 0;
    }
    VECTOR_FREE(&siblings);
}

void call_tree_prune(struct call_tree *tree, double min_weight)
{
    if (min_weight <= 0)
        return;
    AUTO_CALL_TREE struct call_tree old = *tree;
    AUTO_FREE node_id *new_ids = NEW_ARRAY(node_id, old.nodes.count);
    *tree = tree_start(&old, 1);
    tree->nodes.items[0].total = old.nodes.items[0].total;
    for (node_id id = 1; id < old.nodes.count; id++) {
        const struct call_node *node = &old.nodes.items[id];
        if (node->total < min_weight || (node->parent && !new_ids[node->parent]))
            continue;
        new_ids[id] = tree_append(tree, new_ids[node->parent], node->label);
        VECTOR_LAST(&tree->nodes).self = node->self;
        VECTOR_LAST(&tree->nodes).total = node->total;
    }
}

double call_tree_pruned_below(const struct call_tree *tree, node_id id)
{
    const struct call_node *nodes = tree->nodes.items;
    double rest = nodes[id].total - nodes[id].self;
    for (node_id child = nodes[id].first_child; child; child = nodes[child].next_sibling)
        rest -= nodes[child].total;
    return rest > nodes[id].total * 1e-11 ? rest : 0; // less is the rounding of sums
}

// For each label in use, the first that reads the same. Returns whether any two read the same.
static bool find_namesakes(const struct call_tree *tree, label_id *first_alike)
{
    struct index seen = {0};
    bool found = false;
    for (node_id id = 1; id < tree->nodes.count; id++) {
        label_id own = tree->nodes.items[id].label;
        if (first_alike[own])
            continue;
        const struct call_label *label = &tree->labels[own];
        uint32_t hash = hash_bytes(label->name, label->name_length);
        INDEX_PROBE (slot, &seen, hash) {
            const struct call_label *other = &tree->labels[slot->id];
            if (strcmp(other->name, label->name) == 0 &&
                strcmp(call_label_suffix(other), call_label_suffix(label)) == 0)
                first_alike[own] = slot->id;
        }
        if (first_alike[own]) {
            found = true;
        } else {
            first_alike[own] = own;
            index_add(&seen, hash, own);
        }
    }
    index_free(&seen);
    return found;
}

void call_tree_merge_names(struct call_tree *tree)
{
    AUTO_FREE label_id *first_alike = NEW_ARRAY(label_id, tree->label_count);
    if (!find_namesakes(tree, first_alike))
        return;

    struct tree_builder builder = {.tree = tree_start(tree, tree->nodes.count)};
    AUTO_FREE node_id *new_ids = NEW_ARRAY(node_id, tree->nodes.count);
    for (node_id id = 0; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (id)
            new_ids[id] = tree_builder_child(&builder, new_ids[node->parent], first_alike[node->label]);
        builder.tree.nodes.items[new_ids[id]].self += node->self;
        builder.tree.nodes.items[new_ids[id]].total += node->total;
    }
    call_tree_free(tree);
    *tree = tree_builder_finish(&builder);
}

void call_tree_free(struct call_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    *tree = (struct call_tree){0};
}

// Inverts a tree from the innermost frames outwards. Each stack with weight has a walker that climbs towards
// the root; walkers that have passed the same labels form a group, which is one node of the inverted tree.
// A group that is too light is dropped whole, so what is left out costs nothing.
#include "query/tree_builder.h"

struct walker {
    node_id at;
    label_id label; // of that node; 0 at the root
    double weight;
};

struct group {
    node_id node; // in the inverted tree
    uint32_t start, count;
};

// The walkers of one group that stand on one label.
struct share {
    double weight;
    uint32_t count, next_place;
};

struct inversion {
    const struct call_node *nodes;
    double min_weight;
    struct call_tree inverted;
    VECTOR(struct walker) walkers, unsorted;
    VECTOR(struct group) waiting;
    struct share *shares; // by label; zero between splits
    u32_vector labels_met;
};

static struct walker walker_at(const struct inversion *inversion, node_id at, double weight)
{
    return (struct walker){at, inversion->nodes[at].label, weight};
}

// Makes the children of the group's node, and moves its walkers one frame on.
static void split(struct inversion *inversion, struct group group)
{
    struct walker *walkers = inversion->walkers.items + group.start;
    inversion->labels_met.count = 0;
    for (uint32_t i = 0; i < group.count; i++) {
        struct share *share = &inversion->shares[walkers[i].label];
        if (!share->count++)
            VECTOR_PUSH(&inversion->labels_met, walkers[i].label);
        share->weight += walkers[i].weight;
    }

    uint32_t place = 0;
    VECTOR_EACH (label, &inversion->labels_met) {
        struct share *share = &inversion->shares[*label];
        if (!*label)
            inversion->inverted.nodes.items[group.node].self = share->weight;
        if (!*label || share->weight < inversion->min_weight) {
            share->count = 0;
            continue;
        }
        node_id child = tree_append(&inversion->inverted, group.node, *label);
        inversion->inverted.nodes.items[child].total = share->weight;
        VECTOR_PUSH(&inversion->waiting, {child, group.start + place, share->count});
        share->next_place = place;
        place += share->count;
    }

    inversion->unsorted.count = 0;
    memcpy(VECTOR_EXTEND(&inversion->unsorted, group.count), walkers, group.count * sizeof *walkers);
    VECTOR_EACH (walker, &inversion->unsorted) {
        struct share *share = &inversion->shares[walker->label];
        if (share->count)
            walkers[share->next_place++] =
                walker_at(inversion, inversion->nodes[walker->at].parent, walker->weight);
    }
    VECTOR_EACH (label, &inversion->labels_met)
        inversion->shares[*label] = (struct share){0};
}

struct call_tree call_tree_invert(const struct call_tree *tree, double min_weight)
{
    struct inversion inversion = {
        .nodes = tree->nodes.items,
        .min_weight = min_weight,
        .inverted = tree_start(tree, 1),
        .shares = NEW_ARRAY(struct share, tree->label_count),
    };
    inversion.inverted.nodes.items[0].total = inversion.nodes[0].total;
    for (node_id id = 1; id < tree->nodes.count; id++)
        if (inversion.nodes[id].self > 0)
            VECTOR_PUSH(&inversion.walkers, walker_at(&inversion, id, inversion.nodes[id].self));

    if (inversion.walkers.count)
        split(&inversion, (struct group){.count = (uint32_t)inversion.walkers.count});
    while (inversion.waiting.count)
        split(&inversion, inversion.waiting.items[--inversion.waiting.count]);

    VECTOR_FREE(&inversion.walkers);
    VECTOR_FREE(&inversion.unsorted);
    VECTOR_FREE(&inversion.waiting);
    VECTOR_FREE(&inversion.labels_met);
    free(inversion.shares);
    return inversion.inverted;
}

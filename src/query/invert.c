// Inverts a tree from the innermost frames outwards. Each stack with weight has a walker that climbs towards
// the root; walkers that have passed the same labels form a group, which is one node of the inverted tree.
// A group that is too light is dropped whole, so what is left out costs nothing. A function that calls
// itself is passed in one stride, however deep it goes.
#include "query/tree_builder.h"

// The way up from a node, past every frame that has its label.
struct stride {
    node_id to;
    label_id label; // of that node; 0 at the root
    uint32_t frames;
};

struct walker {
    struct stride last;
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
    struct stride *strides; // by node
    double min_weight;
    struct call_tree inverted;
    VECTOR(struct walker) walkers;
    VECTOR(struct group) waiting;

    // Room to work in.
    struct share *shares; // by label; zero between splits
    u32_vector labels_met;
    VECTOR(struct walker) unsorted;
    VECTOR(double) weights_from;
};

static int compare_strides(const void *left, const void *right)
{
    const struct walker *a = left, *b = right;
    return ORDER(a->last.frames, b->last.frames);
}

// Adds a chain of `label` below the group's node, as long as the longest stride that its walkers just took.
// Each walker goes on from the link at which its own stride ended.
static void add_chain(struct inversion *inversion, struct group group, label_id label)
{
    struct walker *walkers = inversion->walkers.items + group.start;
    for (uint32_t i = 1; i < group.count; i++)
        if (walkers[i].last.frames < walkers[i - 1].last.frames) {
            qsort(walkers, group.count, sizeof *walkers, compare_strides);
            break;
        }
    inversion->weights_from.count = 0;
    double *weights_from = VECTOR_EXTEND(&inversion->weights_from, group.count), weight = 0;
    for (uint32_t i = group.count; i--;)
        weights_from[i] = weight += walkers[i].weight;

    node_id link = group.node;
    for (uint32_t frames = 1, i = 0; i < group.count && weights_from[i] >= inversion->min_weight; frames++) {
        link = tree_append(&inversion->inverted, link, label);
        inversion->inverted.nodes.items[link].total = weights_from[i];
        uint32_t first = i;
        while (i < group.count && walkers[i].last.frames == frames)
            i++;
        if (i > first)
            VECTOR_PUSH(&inversion->waiting, {link, group.start + first, i - first});
    }
}

// Parts the group's walkers by the label that they stand on, and moves them past it.
static void split(struct inversion *inversion, struct group group)
{
    struct walker *walkers = inversion->walkers.items + group.start;
    inversion->labels_met.count = 0;
    for (uint32_t i = 0; i < group.count; i++) {
        struct share *share = &inversion->shares[walkers[i].last.label];
        if (!share->count++)
            VECTOR_PUSH(&inversion->labels_met, walkers[i].last.label);
        share->weight += walkers[i].weight;
    }
    inversion->inverted.nodes.items[group.node].self = inversion->shares[0].weight;

    uint32_t place = 0;
    VECTOR_EACH (label, &inversion->labels_met) {
        struct share *share = &inversion->shares[*label];
        if (!*label || share->weight < inversion->min_weight)
            share->count = 0;
        share->next_place = place;
        place += share->count;
    }

    inversion->unsorted.count = 0;
    memcpy(VECTOR_EXTEND(&inversion->unsorted, group.count), walkers, group.count * sizeof *walkers);
    VECTOR_EACH (walker, &inversion->unsorted) {
        struct share *share = &inversion->shares[walker->last.label];
        if (share->count)
            walkers[share->next_place++] =
                (struct walker){inversion->strides[walker->last.to], walker->weight};
    }
    VECTOR_EACH (label, &inversion->labels_met) {
        struct share *share = &inversion->shares[*label];
        if (share->count)
            add_chain(
                inversion,
                (struct group){group.node, group.start + share->next_place - share->count, share->count},
                *label);
        *share = (struct share){0};
    }
}

struct call_tree call_tree_invert(const struct call_tree *tree, double min_weight)
{
    const struct call_node *nodes = tree->nodes.items;
    struct inversion inversion = {
        .strides = NEW_ARRAY(struct stride, tree->nodes.count),
        .min_weight = min_weight,
        .inverted = tree_start(tree, 1),
        .shares = NEW_ARRAY(struct share, tree->label_count),
    };
    inversion.inverted.nodes.items[0].total = nodes[0].total;
    for (node_id id = 1; id < tree->nodes.count; id++) {
        node_id parent = nodes[id].parent;
        inversion.strides[id] = nodes[parent].label == nodes[id].label
                                    ? inversion.strides[parent]
                                    : (struct stride){parent, nodes[parent].label, 0};
        inversion.strides[id].frames++;
        if (nodes[id].self > 0)
            VECTOR_PUSH(&inversion.walkers, {{id, nodes[id].label, 0}, nodes[id].self});
    }

    if (inversion.walkers.count)
        split(&inversion, (struct group){.count = (uint32_t)inversion.walkers.count});
    while (inversion.waiting.count)
        split(&inversion, inversion.waiting.items[--inversion.waiting.count]);

    free(inversion.strides);
    VECTOR_FREE(&inversion.walkers);
    VECTOR_FREE(&inversion.waiting);
    free(inversion.shares);
    VECTOR_FREE(&inversion.labels_met);
    VECTOR_FREE(&inversion.unsorted);
    VECTOR_FREE(&inversion.weights_from);
    return inversion.inverted;
}

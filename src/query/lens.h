// A shape as transforms leave it. A transform builds no tree: it marks the nodes that it hides and the
// stacks that it drops, in one pass, and whoever reads the shape merges what has come to be alike.
// A lens has no weights, so it holds for every stretch of time.
#pragma once

#include "base/error.h"
#include "query/key.h"
#include "query/shape.h"

enum mark {
    MARK_HIDDEN = 1,  // its self weight and its callees go to the node above it
    MARK_FOLDED = 2,  // hidden as a recursive call, so its line stands for that of the node above
    MARK_BARE = 4,    // hidden with no code above it, so a stack that ends here ends in "[hidden]"
    MARK_DROPPED = 8, // a stack that ends here is left out
};

// Borrows the shape.
struct lens {
    const struct shape *shape;
    uint8_t *marks; // by node
    node_id *above; // by node: the nearest one further out that is not hidden
    bool drops;
};

MUST_USE struct lens lens_create(const struct shape *shape);
MUST_USE struct lens lens_copy(const struct lens *lens);
void lens_free(struct lens *lens); // accepts zero
#define AUTO_LENS CLEANUP(lens_free)

static inline bool lens_shows(const struct lens *lens, node_id id)
{
    return !(lens->marks[id] & MARK_HIDDEN);
}

// The node that has the self weight of a stack that ends at `id`. It is shown or bare.
static inline node_id lens_landing(const struct lens *lens, node_id id)
{
    return (lens->marks[id] & (MARK_HIDDEN | MARK_BARE)) == MARK_HIDDEN ? lens->above[id] : id;
}

// Of a node that is shown or bare.
static inline label_id lens_label(const struct lens *lens, node_id id)
{
    return lens_shows(lens, id) ? lens->shape->label[id] : LABEL_HIDDEN;
}

// The functions below give these flags by node, in an array that the caller frees.
enum found {
    FOUND_HERE = 1,  // the node, which is shown or bare, matches
    FOUND_FIRST = 2, // and none further out does
    FOUND_STACK = 4, // a stack that ends here has a match
};

// `matches` is by label.
MUST_USE uint8_t *lens_find_labels(const struct lens *lens, const bool *matches);
MUST_USE uint8_t *lens_find_node(const struct lens *lens, struct node_key key);
// What the transform acts on; NULL if its kind needs nothing found.
MUST_USE struct error *lens_find_subject(const struct lens *lens, const struct transform *transform,
                                         uint8_t **found);
// Adds the labels that a key stands for, from its root on. False if no stack has them in a row.
bool lens_spell(const struct lens *lens, struct node_key key, u32_vector *labels);

void lens_transform(struct lens *lens, enum transform_kind kind, const uint8_t *found);
// Finds and transforms. What matches nothing is no error here.
MUST_USE struct error *lens_apply(struct lens *lens, const struct transform *transform);

#include "query/lens.h"

static void *copy_array(const void *items, size_t count, size_t size)
{
    return memcpy(memory_resize(NULL, count, size), items, count * size);
}

struct lens lens_create(const struct shape *shape)
{
    return (struct lens){.shape = shape, .marks = NEW_ARRAY(uint8_t, shape->count), .above = shape->parent};
}

static bool owns_above(const struct lens *lens)
{
    return lens->shape && lens->above != lens->shape->parent;
}

struct lens lens_copy(const struct lens *lens)
{
    struct lens copy = *lens;
    copy.marks = copy_array(lens->marks, lens->shape->count, sizeof *lens->marks);
    if (owns_above(lens))
        copy.above = copy_array(lens->above, lens->shape->count, sizeof *lens->above);
    return copy;
}

void lens_free(struct lens *lens)
{
    free(lens->marks);
    if (owns_above(lens))
        free(lens->above);
    *lens = (struct lens){0};
}

static void drop_stacks(struct lens *lens, const uint8_t *found, bool keep_found)
{
    uint8_t *marks = lens->marks, kept = keep_found ? FOUND_STACK : 0;
    for (node_id id = 1, count = lens->shape->count; id < count; id++)
        marks[id] |= (found[id] & FOUND_STACK) == kept ? 0 : MARK_DROPPED;
    lens->drops = true;
}

// What a transform asks of a label, small enough to stay in the cache.
struct traits {
    uint32_t module : 31, is_code : 1;
};

static struct traits *list_traits(const struct shape *shape)
{
    struct traits *traits = NEW_ARRAY(struct traits, shape->labels.count);
    for (label_id id = 0; id < shape->labels.count; id++) {
        const struct call_label *label = &shape->labels.items[id];
        traits[id] =
            (struct traits){label->module & INT32_MAX, label->kind != CODE_MARKER && !label->is_process};
    }
    return traits;
}

// The marks that a frame gets. `outer` is the label that is shown above it.
static inline uint8_t judge_frame(enum transform_kind kind, const struct traits *traits, label_id outer,
                                  label_id own, uint8_t found)
{
    switch (kind) {
    case TRANSFORM_HIDE:
    case TRANSFORM_HIDE_NODE:
        return found & FOUND_HERE ? MARK_HIDDEN : 0;
    case TRANSFORM_COLLAPSE:
        return (found & (FOUND_STACK | FOUND_FIRST)) == FOUND_STACK ? MARK_HIDDEN : 0;
    case TRANSFORM_COLLAPSE_MODULE:
        return found & FOUND_HERE && traits[outer].module == traits[own].module ? MARK_HIDDEN : 0;
    case TRANSFORM_COLLAPSE_RECURSION:
        return (outer | LABEL_INLINED_BIT) == (own | LABEL_INLINED_BIT) ? MARK_HIDDEN | MARK_FOLDED : 0;
    default:
        return own & LABEL_INLINED_BIT ? MARK_HIDDEN : 0;
    }
}

static void hide_frames(struct lens *lens, enum transform_kind kind, const uint8_t *found)
{
    const struct shape shape = *lens->shape;
    AUTO_FREE struct traits *traits = list_traits(&shape);
    const node_id *was_above = lens->above;
    node_id *above = owns_above(lens) ? lens->above : NEW_ARRAY(node_id, shape.count);
    uint8_t *marks = lens->marks;
    for (node_id id = 1; id < shape.count; id++) {
        node_id parent = shape.parent[id];
        uint8_t mark = marks[id];
        if (mark & MARK_FOLDED && (marks[was_above[id]] & (MARK_HIDDEN | MARK_FOLDED)) == MARK_HIDDEN)
            mark &= (uint8_t)~MARK_FOLDED; // the call that it was folded into is gone
        node_id outer = above[id] = marks[parent] & MARK_HIDDEN ? above[parent] : parent;
        if (!(mark & MARK_HIDDEN)) {
            uint8_t added =
                judge_frame(kind, traits, shape.label[outer], shape.label[id], found ? found[id] : 0);
            // Markers always stay, or a cut stack would pass for a whole one.
            if (added && traits[shape.label[id]].is_code)
                mark |= added;
        }
        if (mark & MARK_HIDDEN && !traits[shape.label[outer]].is_code)
            mark |= MARK_BARE;
        marks[id] = mark;
    }
    lens->above = above;
}

void lens_transform(struct lens *lens, enum transform_kind kind, const uint8_t *found)
{
    if (transform_drops(kind))
        drop_stacks(lens, found, kind != TRANSFORM_IGNORE);
    else
        hide_frames(lens, kind, found);
}

struct error *lens_apply(struct lens *lens, const struct transform *transform)
{
    AUTO_FREE uint8_t *found = NULL;
    TRY(lens_find_subject(lens, transform, &found));
    lens_transform(lens, transform->kind, found);
    return NULL;
}

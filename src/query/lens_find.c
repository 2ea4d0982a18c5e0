// Finds functions and paths of calls among the nodes that a lens shows.
#include "query/lens.h"
#include "query/pattern.h"

// Sets the flags of a match, if all nodes before it have theirs.
static inline void note_match(const struct lens *lens, uint8_t *found, node_id id)
{
    if (!found[id]) {
        memset(found + id, FOUND_STACK, lens_shows(lens, id) ? lens->shape->end[id] - id : 1);
        found[id] |= FOUND_FIRST;
    }
    found[id] |= FOUND_HERE;
}

uint8_t *lens_find_labels(const struct lens *lens, const bool *matches)
{
    const label_id *labels = lens->shape->label;
    node_id count = lens->shape->count;
    uint8_t *found = NEW_ARRAY(uint8_t, count);
    bool wants_bare = matches[LABEL_HIDDEN];
    for (node_id id = 1; id < count; id++)
        if ((matches[labels[id]] && lens_shows(lens, id)) || (wants_bare && lens->marks[id] & MARK_BARE))
            note_match(lens, found, id);
    return found;
}

// A shown node on the way from the root.
struct step {
    uint64_t hash;
    node_id end;
};

// Lists the shown or bare nodes at which the key's frames end, up to `most` of them.
static void find_runs(const struct lens *lens, struct node_key key, bool from_root, size_t most,
                      u32_vector *ends)
{
    const struct shape *shape = lens->shape;
    AUTO_FREE uint64_t *terms = NEW_ARRAY(uint64_t, shape->labels.count);
    for (label_id label = 0; label < shape->labels.count; label++)
        terms[label] = key_term(&shape->labels.items[label]);
    // Most of this is never touched.
    AUTO_FREE struct step *path = memory_resize(NULL, (size_t)shape->count + 1, sizeof *path);
    path[0] = (struct step){0, shape->count};
    uint32_t depth = 0;
    for (node_id id = 1; id < shape->count && ends->count < most; id++) {
        if (lens_landing(lens, id) != id)
            continue;
        while (path[depth].end <= id)
            depth--;
        uint64_t hash = key_multiply_add(path[depth].hash, KEY_BASE, terms[lens_label(lens, id)]);
        if (depth + 1 >= key.depth &&
            key_multiply_add(path[depth + 1 - key.depth].hash, key.scale, key.hash & KEY_MODULUS) == hash)
            VECTOR_PUSH(ends, id);
        if (!lens_shows(lens, id))
            continue;
        if (from_root && depth + 1 == key.depth)
            id = shape->end[id] - 1;
        else
            path[++depth] = (struct step){hash, shape->end[id]};
    }
}

uint8_t *lens_find_node(const struct lens *lens, struct node_key key)
{
    uint8_t *found = NEW_ARRAY(uint8_t, lens->shape->count);
    u32_vector ends = {0};
    find_runs(lens, key, !key.inverted, SIZE_MAX, &ends);
    VECTOR_EACH (id, &ends)
        if (key.inverted)
            found[*id] = FOUND_HERE;
        else
            note_match(lens, found, *id);
    VECTOR_FREE(&ends);
    for (node_id id = 1; id < lens->shape->count && key.inverted; id++)
        if (found[lens_landing(lens, id)] & FOUND_HERE)
            found[id] |= FOUND_STACK;
    return found;
}

bool lens_spell(const struct lens *lens, struct node_key key, u32_vector *labels)
{
    u32_vector ends = {0};
    find_runs(lens, key, false, 1, &ends);
    node_id id = ends.count ? ends.items[0] : 0;
    VECTOR_FREE(&ends);
    if (!id)
        return false;
    label_id *run = VECTOR_EXTEND(labels, key.depth);
    for (uint32_t i = 0; i < key.depth; i++, id = lens->above[id])
        run[key.inverted ? i : key.depth - 1 - i] = lens_label(lens, id);
    return true;
}

struct error *lens_find_subject(const struct lens *lens, const struct transform *transform, uint8_t **found)
{
    enum transform_subject subject = transform_subject(transform->kind);
    *found = NULL;
    struct node_key key;
    if (subject == SUBJECT_NODE && node_key_parse(transform->pattern, &key)) {
        *found = lens_find_node(lens, key);
    } else if (subject != SUBJECT_NONE) {
        AUTO_FREE bool *matches = NEW_ARRAY(bool, lens->shape->labels.count);
        struct pattern pattern = {transform->pattern, transform->place,
                                  .of_modules = subject == SUBJECT_MODULE};
        TRY(pattern_match(lens->shape, pattern, matches));
        *found = lens_find_labels(lens, matches);
    }
    return NULL;
}

#include "runtimes/v8_labels.h"

void v8_labels_free(struct v8_labels *labels)
{
    VECTOR_FREE(&labels->labels);
    VECTOR_FREE(&labels->places);
    index_free(&labels->index);
}

static bool are_equal(const struct symbol_place *a, const struct symbol_place *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].function != b[i].function || a[i].file != b[i].file || a[i].line != b[i].line)
            return false;
    return true;
}

uint32_t v8_label(struct v8_labels *labels, const struct symbol_place *places, size_t count)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_u64((uint64_t)(hash + places[i].line) << 32 ^ (uintptr_t)places[i].function ^
                        (uintptr_t)places[i].file << 16);
    INDEX_PROBE (slot, &labels->index, hash) {
        const struct v8_label *known = &labels->labels.items[slot->id - 1];
        if (known->count == count && are_equal(labels->places.items + known->first_place, places, count))
            return known->number;
    }
    VECTOR_PUSH(&labels->labels, {labels->places.count, count, jit_label(labels->jit, places, count)});
    memcpy(VECTOR_EXTEND(&labels->places, count), places, count * sizeof *places);
    index_add(&labels->index, hash, (uint32_t)labels->labels.count);
    return VECTOR_LAST(&labels->labels).number;
}

void v8_withdraw(struct v8_labels *labels, const struct v8_code *code, int64_t before)
{
    if (!code->is_announced)
        return;
    int64_t last = MAX(code->named, before);
    jit_withdraw(labels->jit, last + 1, code->start, code->size);
    labels->free_from = MAX(labels->free_from, last + 2);
}

// A sample or a wait may be dated before its walk, so code is announced for as early as can be.
void v8_announce(struct v8_labels *labels, struct v8_code *code, int64_t time)
{
    code->named = MAX(MAX(code->named, time), labels->free_from);
    if (code->is_announced)
        return;
    VECTOR(struct jit_line) lines = {0};
    VECTOR(struct symbol_place) places = {0};
    struct v8_position previous = {.line = code->function.line};
    VECTOR_EACH (position, &code->positions) {
        if (position->line == previous.line && position->inlined == previous.inlined)
            continue;
        previous = *position;
        VECTOR_RESERVE(&places, places.count + V8_MOST_PLACES);
        size_t count = v8_code_places(code, *position, places.items + places.count);
        VECTOR_PUSH(&lines, {position->offset, (uint32_t)places.count, (uint32_t)count});
        places.count += count;
    }
    const char *file = code->function.script ? code->function.script->file : NULL;
    jit_announce(labels->jit, &(struct jit_code){.start = code->start,
                                                 .size = code->size,
                                                 .time = labels->free_from,
                                                 .name = code->function.name,
                                                 .file = file,
                                                 .line = code->function.line,

                                                 .lines = lines.items,
                                                 .line_count = lines.count,
                                                 .places = places.items,
                                                 .place_count = places.count});
    code->is_announced = true;
    VECTOR_FREE(&lines);
    VECTOR_FREE(&places);
}

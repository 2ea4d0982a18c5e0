#include "base/index.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static void place(struct index *index, struct index_slot slot)
{
    uint32_t at = slot.hash & index->mask;
    while (index->slots[at].id)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

void index_reserve(struct index *index, size_t count)
{
    size_t old_size = index->slots ? (size_t)index->mask + 1 : 0, size = MAX(old_size, 16);
    while (count > size / 8 * 5 && size <= UINT32_MAX)
        size *= 2;
    if (size == old_size)
        return;
    struct index_slot *old_slots = index->slots;
    index->slots = NEW_ARRAY(struct index_slot, size);
    index->mask = (uint32_t)(size - 1);
    for (size_t i = 0; i < old_size; i++)
        if (old_slots[i].id)
            place(index, old_slots[i]);
    free(old_slots);
}

void index_add(struct index *index, uint32_t hash, uint32_t id)
{
    if (++index->count > index->mask / 8 * 5)
        index_reserve(index, index->count);
    place(index, (struct index_slot){hash, id});
}

void index_remove(struct index *index, struct index_slot *slot)
{
    // Later slots of the run move back into the hole, unless that would put them before their home.
    uint32_t hole = (uint32_t)(slot - index->slots), mask = index->mask;
    for (uint32_t at = (hole + 1) & mask; index->slots[at].id; at = (at + 1) & mask) {
        if (((at - index->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            index->slots[hole] = index->slots[at];
            hole = at;
        }
    }
    index->slots[hole].id = 0;
    index->count--;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}

uint32_t hash_bytes(const void *data, size_t size)
{
    return (uint32_t)XXH3_64bits(data, size);
}

uint64_t hash_bytes_64(const void *data, size_t size, uint64_t seed)
{
    return XXH64(data ? data : "", data ? size : 0, seed);
}

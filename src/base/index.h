// The one hash table: it finds rows that live in the caller's own array, by their id. Id 0 means "none".
// Zero is an empty index.
//
//     INDEX_PROBE (slot, &index, hash)
//         if (rows[slot->id] is the wanted one)
//             return slot->id;
//     index_add(&index, hash, new_id);
#pragma once

#include "base/compiler.h"

struct index_slot {
    uint32_t hash, id;
};

struct index {
    struct index_slot *slots;
    uint32_t mask, count;
};

// The first slot with `hash` from position `at` on, or NULL.
static inline struct index_slot *index_scan(const struct index *index, uint32_t hash, size_t at)
{
    if (!index->slots)
        return NULL;
    for (;; at++) {
        struct index_slot *slot = &index->slots[at & index->mask];
        if (!slot->id)
            return NULL;
        if (slot->hash == hash)
            return slot;
    }
}

// Visits every slot with `hash`. Adding to or removing from the index ends the visit's validity.
#define INDEX_PROBE(slot, index, hash)                                  \
    for (struct index_slot *slot = index_scan(index, hash, hash); slot; \
         slot = index_scan(index, hash, (size_t)(slot - (index)->slots) + 1))

void index_add(struct index *index, uint32_t hash, uint32_t id);
void index_remove(struct index *index, struct index_slot *slot);
// Makes room for `count` ids in all, so that adding them moves nothing.
void index_reserve(struct index *index, size_t count);
void index_free(struct index *index);

static inline uint32_t hash_u64(uint64_t key)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
    return (uint32_t)((key ^ key >> 32) * 0xd6e8feb86659fd93 >> 32);
}

static inline uint32_t hash_pair(uint32_t high, uint32_t low)
{
    return hash_u64((uint64_t)high << 32 | low);
}

uint32_t hash_bytes(const void *data, size_t size);
// The same on every machine and in every version.
uint64_t hash_bytes_64(const void *data, size_t size, uint64_t seed);

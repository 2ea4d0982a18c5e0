// Gives the keys that a file uses, such as the ids of its nodes, the numbers 1, 2, 3... Zero is empty.
#pragma once

#include "base/index.h"
#include "base/vector.h"

struct numbering {
    u64_vector keys; // by number less one
    struct index index;
};

// One key for two. Different pairs share one no more often than random numbers would.
static inline uint64_t numbering_key(uint64_t first, uint64_t second)
{
    first = (first ^ first >> 32) * 0x9e3779b97f4a7c15;
    return (first ^ first >> 29) * 0xd6e8feb86659fd93 + second;
}

// Returns 0 for a key that has no number.
static inline uint32_t numbering_find(const struct numbering *numbering, uint64_t key)
{
    uint32_t hash = hash_u64(key);
    INDEX_PROBE (slot, &numbering->index, hash)
        if (numbering->keys.items && numbering->keys.items[slot->id - 1] == key)
            return slot->id;
    return 0;
}

static inline uint32_t numbering_add(struct numbering *numbering, uint64_t key)
{
    uint32_t number = numbering_find(numbering, key);
    if (number)
        return number;
    VECTOR_PUSH(&numbering->keys, key);
    index_add(&numbering->index, hash_u64(key), (uint32_t)numbering->keys.count);
    return (uint32_t)numbering->keys.count;
}

static inline void numbering_free(struct numbering *numbering)
{
    VECTOR_FREE(&numbering->keys);
    index_free(&numbering->index);
}

// Remembers the text that was worked out for something, by that thing's address. Zero is an empty cache.
#pragma once

#include "base/index.h"
#include "base/vector.h"

struct cached_text {
    const void *key;
    const char *text;
};

struct text_cache {
    struct index index;
    VECTOR(struct cached_text) rows;
};

// Returns NULL if nothing is remembered.
static inline const char *text_cache_find(const struct text_cache *cache, const void *key)
{
    uint32_t hash = hash_u64((uintptr_t)key);
    INDEX_PROBE (slot, &cache->index, hash)
        if (cache->rows.items[slot->id - 1].key == key)
            return cache->rows.items[slot->id - 1].text;
    return NULL;
}

// Borrows `text`, and returns it.
static inline const char *text_cache_add(struct text_cache *cache, const void *key, const char *text)
{
    VECTOR_PUSH(&cache->rows, (struct cached_text){key, text});
    index_add(&cache->index, hash_u64((uintptr_t)key), (uint32_t)cache->rows.count);
    return text;
}

static inline void text_cache_free(struct text_cache *cache)
{
    index_free(&cache->index);
    VECTOR_FREE(&cache->rows);
}

#include "profile/builder.h"
#include "profile/heap_page.h"

const char *const heap_measure_names[HEAP_MEASURES] = {"alloc", "peak", "live", "allocations", "temporary"};

static void name_measures(struct profile *profile, pool_id id)
{
    struct heap_pool *pool = &profile->heap->pools.items[id];
    const char *name = heap_pool_name(profile, id);
    bool is_taken = pool->kind == POOL_CUSTOM && strcmp(name, "mmap") == 0;
    for (size_t i = 0; i < HEAP_MEASURES; i++) {
        AUTO_FREE char *text = text_format("%s%s:%s", name, is_taken ? "-pool" : "", heap_measure_names[i]);
        pool->measure_names[i] = profile_add_text(profile, text);
    }
}

pool_id profile_find_pool(const struct profile *profile, struct heap_pool pool)
{
    const struct heap_store *store = profile->heap;
    if (!store)
        return 0;
    INDEX_PROBE (slot, &store->pool_index, hash_pair(pool.kind, pool.name)) {
        const struct heap_pool *known = &store->pools.items[slot->id];
        if (known->kind == pool.kind && known->name == pool.name)
            return slot->id;
    }
    return 0;
}

pool_id profile_add_pool(struct profile *profile, struct heap_pool pool)
{
    if (!profile->heap) {
        profile->heap = NEW(struct heap_store);
        VECTOR_COVER(&profile->heap->pools, 1);
        VECTOR_COVER(&profile->heap->heaps, 1);
        VECTOR_COVER(&profile->heap->origins, 1);
    }
    struct heap_store *store = profile->heap;
    pool_id known = profile_find_pool(profile, pool);
    if (known) {
        store->pools.items[known].interval = MAX(store->pools.items[known].interval, pool.interval);
        return known;
    }
    index_add(&store->pool_index, hash_pair(pool.kind, pool.name), (pool_id)store->pools.count);
    VECTOR_PUSH(&store->pools, pool);
    name_measures(profile, (pool_id)store->pools.count - 1);
    return (pool_id)store->pools.count - 1;
}

heap_id profile_add_heap(struct profile *profile, struct heap heap)
{
    struct heap_store *store = profile->heap;
    uint32_t hash = hash_pair(heap.process, heap.pool);
    INDEX_PROBE (slot, &store->heap_index, hash)
        if (memcmp(&store->heaps.items[slot->id], &heap, sizeof heap) == 0)
            return slot->id;
    index_add(&store->heap_index, hash, (heap_id)store->heaps.count);
    VECTOR_PUSH(&store->heaps, heap);
    return (heap_id)store->heaps.count - 1;
}

origin_id profile_add_origin(struct profile *profile, struct heap_origin origin)
{
    struct heap_store *store = profile->heap;
    uint32_t hash =
        hash_pair((origin.thread * 0x9e3779b1 + origin.heap) << 7 ^ origin.size_class, origin.stack);
    INDEX_PROBE (slot, &store->origin_index, hash) {
        const struct heap_origin *known = &store->origins.items[slot->id];
        if (known->stack == origin.stack && known->thread == origin.thread && known->heap == origin.heap &&
            known->size_class == origin.size_class && known->quality == origin.quality)
            return slot->id;
    }
    index_add(&store->origin_index, hash, (origin_id)store->origins.count);
    VECTOR_PUSH(&store->origins, origin);
    return (origin_id)store->origins.count - 1;
}

void heap_store_destroy(struct heap_store *store)
{
    if (!store)
        return;
    heap_pages_free(&store->pages);
    VECTOR_FREE(&store->pools);
    VECTOR_FREE(&store->heaps);
    VECTOR_FREE(&store->origins);
    index_free(&store->pool_index);
    index_free(&store->heap_index);
    index_free(&store->origin_index);
    free(store);
}

const char *heap_pool_name(const struct profile *profile, pool_id id)
{
    const struct heap_pool *pool = &profile->heap->pools.items[id];
    return pool->kind == POOL_MALLOC ? "malloc"
           : pool->kind == POOL_MMAP ? "mmap"
                                     : profile_text(profile, pool->name);
}

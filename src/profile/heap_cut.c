#include "profile/heap_cut.h"

#include "base/order.h"
#include "profile/heap_page.h"

heap_id copier_heap(struct copier *copier, heap_id id)
{
    struct heap heap = copier->from->heap->heaps.items[id];
    struct heap_pool pool = copier->from->heap->pools.items[heap.pool];
    pool.name = copier_string(copier, pool.name);
    heap = (struct heap){copier_process(copier, heap.process), profile_add_pool(copier->to, pool)};
    return profile_add_heap(copier->to, heap);
}

origin_id copier_origin(struct copier *copier, origin_id id)
{
    VECTOR_COVER(&copier->origins, copier->from->heap->origins.count);
    if (!copier->origins.items[id]) {
        struct heap_origin origin = copier->from->heap->origins.items[id];
        origin.heap = copier_heap(copier, origin.heap);
        origin.thread = copier_thread(copier, origin.thread);
        origin.stack = copier_stack(copier, origin.stack);
        copier->origins.items[id] = profile_add_origin(copier->to, origin);
    }
    return copier->origins.items[id];
}

static void pack(const struct heap_cut *cut, struct heap_slice *slice, struct heap_packer *packer)
{
    slice->end = MIN(slice->end, cut->to) - cut->shift;
    slice->start -= cut->shift;
    if (cut->copier) {
        slice->heap = copier_heap(cut->copier, slice->heap);
        VECTOR_EACH (change, &slice->changes)
            change->origin = copier_origin(cut->copier, change->origin);
        VECTOR_EACH (release, &slice->releases)
            release->origin = copier_origin(cut->copier, release->origin);
    }
    heap_packer_add(packer, slice);
}

// Lists the origins that hold something at the stretch's start, each as its heap and then its id.
static u64_vector find_held(const struct heap_store *store, const struct heap_cut *cut,
                            struct heap_amount *held)
{
    AUTO_FREE bool *has_ended = NEW_ARRAY(bool, store->heaps.count);
    AUTO_HEAP_READER struct heap_reader reader = heap_reader_of(store);
    for (const struct heap_slice *slice; (slice = heap_reader_next(&reader));) {
        if (slice->start >= cut->from)
            continue;
        has_ended[slice->heap] = slice->flags & SLICE_LAST;
        VECTOR_EACH (release, &slice->releases)
            heap_amount_take(&held[release->origin], release->freed);
        VECTOR_EACH (change, &slice->changes)
            heap_amount_add(&held[change->origin], change->kept);
    }
    u64_vector found = {0};
    for (origin_id id = 1; id < store->origins.count; id++) {
        heap_id heap = store->origins.items[id].heap;
        if ((held[id].count || held[id].bytes) && !has_ended[heap] &&
            (!cut->processes || cut->processes[store->heaps.items[heap].process]))
            VECTOR_PUSH(&found, (uint64_t)heap << 32 | id);
    }
    VECTOR_SORT(&found, compare_u64);
    return found;
}

static void carry(const struct heap_store *store, const struct heap_cut *cut, struct heap_packer *packer)
{
    AUTO_FREE struct heap_amount *held = NEW_ARRAY(struct heap_amount, store->origins.count);
    u64_vector found = find_held(store, cut, held);
    CLEANUP(heap_slice_free) struct heap_slice slice = {.flags = SLICE_CARRIED};
    for (size_t at = 0; at < found.count; slice.changes.count = 0) {
        slice.heap = (heap_id)(found.items[at] >> 32);
        slice.start = slice.end = cut->from;
        for (; at < found.count && found.items[at] >> 32 == slice.heap &&
               slice.changes.count < HEAP_MAX_SLICE_ROWS;
             at++)
            VECTOR_PUSH(&slice.changes,
                        {(origin_id)found.items[at], .kept = held[(origin_id)found.items[at]]});
        pack(cut, &slice, packer);
    }
    VECTOR_FREE(&found);
}

void heap_cut(const struct heap_store *store, const struct heap_cut *cut, heap_page_vector *out)
{
    CLEANUP(heap_packer_free) struct heap_packer packer = {0};
    carry(store, cut, &packer);
    AUTO_HEAP_READER struct heap_reader reader = heap_reader_of(store);
    for (struct heap_slice *slice; (slice = heap_reader_next(&reader));)
        if (slice->start >= cut->from && slice->start < cut->to &&
            (!cut->processes || cut->processes[store->heaps.items[slice->heap].process]))
            pack(cut, slice, &packer);
    heap_packer_move(&packer, out);
}

void copier_copy_heap(struct copier *copier, int64_t from, int64_t to, int64_t shift)
{
    if (!copier->from->heap)
        return;
    heap_page_vector pages = {0};
    heap_cut(copier->from->heap, &(struct heap_cut){from, to, shift, NULL, copier}, &pages);
    if (pages.count)
        copier->to->heap->pages = pages;
}

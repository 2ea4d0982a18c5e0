// A new peak only takes a new number. An origin notes what it held at the peak when it next changes.
#include "query/heap_tally.h"

#include "profile/heap_page.h"

void heap_tally_start(struct heap_tally *tally, const struct profile *profile, struct heap_scope scope)
{
    *tally = (struct heap_tally){.scope = scope, .moved = scope.time, .peak_from = scope.time.start};
    if (!scope.threads && !scope.stretches)
        return;
    tally->processes = NEW_ARRAY(bool, profile->processes.count);
    const range_vector *added = NULL;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const range_vector *ranges = scope.stretches ? stretches_of(scope.stretches, id) : NULL;
        if ((scope.threads && !scope.threads[id]) || (ranges && !ranges->count))
            continue;
        tally->processes[profile->threads.items[id].process] = true;
        for (size_t i = 0; ranges && ranges != added && i < ranges->count; i++)
            stretches_add(&tally->moments, EVERY_THREAD, ranges->items[i]);
        added = ranges;
    }
    stretches_finish(&tally->moments);
}

static void cover(struct heap_tally *tally, const struct profile *profile)
{
    const struct heap_store *store = profile->heap;
    VECTOR_RESERVE(&tally->heaps, store->heaps.count);
    VECTOR_COVER(&tally->origins, store->origins.count);
    VECTOR_COVER(&tally->pools, store->pools.count);
    VECTOR_COVER(&tally->threads, profile->threads.count);
    while (tally->heaps.count < store->heaps.count) {
        struct heap heap = store->heaps.items[tally->heaps.count];
        VECTOR_PUSH(&tally->heaps, {.is_chosen = (!tally->scope.pool || heap.pool == tally->scope.pool) &&
                                                 (!tally->processes || tally->processes[heap.process])});
    }
}

static bool meets_scope(const struct heap_tally *tally, struct time_range range)
{
    range = range_clip(range, tally->scope.time);
    return range_length(range) &&
           (!tally->scope.stretches || stretches_overlap(&tally->moments, EVERY_THREAD, range));
}

static bool raise_peak(struct pool_tally *pool, uint64_t held, int64_t time)
{
    if (held <= pool->peak)
        return false;
    pool->peak = held;
    pool->peak_time = time;
    pool->peak_number++;
    return true;
}

// What is held between two slices may be the most that the scope sees.
static void pass_time(const struct heap_tally *tally, struct pool_tally *pool, int64_t time)
{
    if (pool->held > pool->peak && meets_scope(tally, (struct time_range){pool->time + 1, time}))
        raise_peak(pool, pool->held, MAX(pool->time, tally->scope.time.start));
    pool->time = MAX(pool->time, time);
}

static struct origin_tally *touch(struct heap_tally *tally, const struct pool_tally *pool, origin_id id)
{
    struct origin_tally *origin = &tally->origins.items[id];
    if (origin->peak_number != pool->peak_number) {
        origin->peak_number = pool->peak_number;
        origin->at_peak = origin->held;
    }
    return origin;
}

int64_t heap_scope_stretch(const struct heap_scope *scope, thread_id thread, const struct heap_slice *slice)
{
    struct time_range time = scope->time;
    if (slice->start < time.start || slice->start >= time.end)
        return 0;
    if (!scope->stretches)
        return slice->flags & SLICE_CARRIED && (time.start || time.end < INT64_MAX) ? 0 : time.end;
    const struct time_range *stretch = stretches_at(scope->stretches, thread, slice->start);
    return stretch && !(slice->flags & SLICE_CARRIED) ? stretch->end : 0;
}

// Returns the bytes that are no longer held.
static uint64_t add_releases(struct heap_tally *tally, const struct heap_store *store,
                             const struct pool_tally *pool, const struct heap_slice *slice)
{
    uint64_t freed = 0;
    VECTOR_EACH (release, &slice->releases) {
        struct origin_tally *origin = touch(tally, pool, release->origin);
        uint64_t bytes = MIN(origin->held, release->freed.bytes);
        origin->held -= bytes;
        freed += bytes;
        thread_id id = store->origins.items[release->origin].thread;
        const struct tallied_thread *thread = &tally->threads.items[id];
        if (!tally->scope.pool ||
            (thread->stretch_end && thread->stretch_end == heap_scope_stretch(&tally->scope, id, slice) &&
             release->age <= slice->number - thread->first_number))
            heap_amount_take(&origin->live, release->freed);
    }
    return freed;
}

// Returns the bytes that are newly held.
static uint64_t add_changes(struct heap_tally *tally, const struct heap_store *store,
                            const struct pool_tally *pool, const struct heap_slice *slice, uint64_t *excess)
{
    uint64_t kept = 0;
    VECTOR_EACH (change, &slice->changes) {
        struct origin_tally *origin = touch(tally, pool, change->origin);
        origin->held += change->kept.bytes;
        kept += change->kept.bytes;
        *excess += (uint64_t)change->excess;
        thread_id id = store->origins.items[change->origin].thread;
        int64_t stretch_end = heap_scope_stretch(&tally->scope, id, slice);
        if (!stretch_end)
            continue;
        if (tally->threads.items[id].stretch_end != stretch_end)
            tally->threads.items[id] =
                (struct tallied_thread){stretch_end, slice->flags & SLICE_CARRIED ? 0 : slice->number};
        heap_amount_add(&origin->allocated, change->allocated);
        heap_amount_add(&origin->live, change->kept);
        origin->temporary += change->temporary;
    }
    return kept;
}

static uint64_t at_least_zero(uint64_t sum)
{
    return sum > INT64_MAX ? 0 : sum;
}

static void check_order(struct heap_tally *tally, struct tallied_heap *heap, const struct heap_slice *slice)
{
    bool follows_carried = heap->has_begun && !heap->next_number;
    if (!(slice->flags & SLICE_CARRIED)) {
        tally->has_gaps |= slice->number != heap->next_number && !follows_carried && heap->has_begun;
        heap->next_number = slice->number + 1;
    }
    heap->has_begun = true;
    if (slice->start < tally->scope.time.start && tally->scope.time.start <= slice->end) {
        tally->moved.start = MAX(tally->moved.start, slice->end + 1);
        tally->peak_from = MIN(tally->peak_from, slice->start);
    }
    if (slice->start < tally->scope.time.end && tally->moved.end <= slice->end)
        tally->moved.end = slice->end + 1;
}

void heap_tally_add(struct heap_tally *tally, const struct profile *profile, const struct heap_slice *slice)
{
    const struct heap_store *store = profile->heap;
    cover(tally, profile);
    struct tallied_heap *heap = &tally->heaps.items[slice->heap];
    if (!heap->is_chosen || heap->has_ended)
        return;
    struct pool_tally *pool = &tally->pools.items[store->heaps.items[slice->heap].pool];
    check_order(tally, heap, slice);
    pass_time(tally, pool, slice->start);

    uint64_t excess = 0, growth = -add_releases(tally, store, pool, slice);
    growth += add_changes(tally, store, pool, slice, &excess);
    heap->held += growth;
    pool->held += growth;
    uint64_t highest = at_least_zero(pool->held + excess);
    if (highest > pool->peak && meets_scope(tally, (struct time_range){slice->start, slice->end + 1}) &&
        raise_peak(pool, highest, slice->start + (slice->end - slice->start) / 2))
        VECTOR_EACH (change, &slice->changes) {
            struct origin_tally *origin = touch(tally, pool, change->origin);
            origin->at_peak = at_least_zero(origin->at_peak + (uint64_t)change->excess);
        }
    if (slice->flags & SLICE_LAST) {
        pass_time(tally, pool, slice->end);
        pool->held -= heap->held;
        heap->has_ended = true;
        heap->last_peak = pool->peak_number;
    }
}

void heap_tally_finish(struct heap_tally *tally, const struct profile *profile)
{
    cover(tally, profile);
    VECTOR_EACH (pool, &tally->pools)
        pass_time(tally, pool, INT64_MAX);
}

struct heap_tally heap_tally_of(const struct profile *profile, struct heap_scope scope)
{
    struct heap_tally tally;
    heap_tally_start(&tally, profile, scope);
    AUTO_HEAP_READER struct heap_reader reader = heap_reader_of(profile->heap);
    for (const struct heap_slice *slice; (slice = heap_reader_next(&reader));)
        heap_tally_add(&tally, profile, slice);
    heap_tally_finish(&tally, profile);
    return tally;
}

void heap_tally_free(struct heap_tally *tally)
{
    VECTOR_FREE(&tally->origins);
    VECTOR_FREE(&tally->pools);
    VECTOR_FREE(&tally->heaps);
    VECTOR_FREE(&tally->threads);
    free(tally->processes);
    stretches_free(&tally->moments);
}

uint64_t heap_tally_at_peak(const struct heap_tally *tally, const struct profile *profile, origin_id id)
{
    heap_id own = profile->heap->origins.items[id].heap;
    const struct tallied_heap *heap = &tally->heaps.items[own];
    uint64_t number = tally->pools.items[profile->heap->heaps.items[own].pool].peak_number;
    const struct origin_tally *origin = &tally->origins.items[id];
    if (!number || (heap->has_ended && heap->last_peak != number))
        return 0;
    return origin->peak_number == number ? origin->at_peak : origin->held;
}

// First all heaps rise to the peak together, then they fall to nothing, and then each has its leaks alone.
void heap_tally_pack(const struct heap_tally *tally, const struct profile *profile, heap_page_vector *out)
{
    enum { RISE, FALL, LEAK, STEPS };
    const struct heap_store *store = profile->heap;
    AUTO_FREE struct heap_slice *slices = NEW_ARRAY(struct heap_slice, store->heaps.count);
    CLEANUP(heap_packer_free) struct heap_packer packer = {0};
    for (unsigned step = 0; step < STEPS; step++) {
        for (origin_id id = 1; id < store->origins.count; id++) {
            struct heap_slice *slice = &slices[store->origins.items[id].heap];
            const struct origin_tally *origin = &tally->origins.items[id];
            struct heap_amount at_peak = {0, heap_tally_at_peak(tally, profile, id)};
            if (step == RISE && at_peak.bytes)
                VECTOR_PUSH(&slice->changes, {id, .kept = at_peak});
            if (step == FALL && at_peak.bytes)
                VECTOR_PUSH(&slice->releases, {id, 1, at_peak});
            if (step == LEAK)
                VECTOR_PUSH(&slice->changes, {id, origin->allocated, origin->live, origin->temporary, 0});
        }
        for (heap_id id = 1; id < store->heaps.count; id++) {
            slices[id].heap = id;
            slices[id].number = step;
            slices[id].flags = step == LEAK ? SLICE_LAST : 0;
            heap_packer_add(&packer, &slices[id]);
            heap_slice_free(&slices[id]);
        }
    }
    heap_packer_move(&packer, out);
}

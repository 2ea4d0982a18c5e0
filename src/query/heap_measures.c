#include "query/heap_measures.h"

#include "profile/heap_page.h"
#include "query/filter.h"

static const struct measure_spec specs[HEAP_MEASURES] = {
    [HEAP_ALLOC] = {.title = "Allocated", .unit = UNIT_BYTES, .why_empty = "Nothing was allocated."},
    [HEAP_PEAK] = {.title = "At the peak", .unit = UNIT_BYTES, .why_empty = "Nothing was held."},
    [HEAP_LIVE] = {.title = "Still held",
                   .unit = UNIT_BYTES,
                   .why_empty = "Nothing that was allocated is still held."},
    [HEAP_ALLOCATIONS] = {.title = "Allocations", .unit = UNIT_COUNT, .why_empty = "Nothing was allocated."},
    [HEAP_TEMPORARY] = {.title = "Temporary", .unit = UNIT_COUNT, .why_empty = "No block was freed at once."},
};

pool_id heap_main_pool(const struct profile *profile)
{
    const struct heap_store *store = profile->heap;
    for (pool_id id = 1; store && id < store->pools.count; id++)
        if (store->pools.items[id].kind == POOL_MALLOC)
            return id;
    return store && store->pools.count == 2 && store->pools.items[1].kind == POOL_CUSTOM;
}

static void list_pool(const struct profile *profile, pool_id id, bool is_plain, measure_vector *measures)
{
    const struct heap_pool *pool = &profile->heap->pools.items[id];
    for (int kind = 0; kind < HEAP_MEASURES; kind++) {
        struct measure_spec spec = specs[kind];
        spec.name = is_plain ? heap_measure_names[kind] : profile_text(profile, pool->measure_names[kind]);
        spec.title = is_plain ? spec.title : spec.name;
        spec.id = (int)id * HEAP_MEASURES + kind;
        spec.is_estimate = pool->interval;
        if (spec.is_estimate)
            spec.why_empty = "No sampled block counts here. Small amounts may have been missed.";
        if (kind != HEAP_TEMPORARY || pool->kind != POOL_MMAP)
            VECTOR_PUSH(measures, spec);
    }
}

static void list_measures(const struct profile *profile, measure_vector *measures)
{
    if (heap_main_pool(profile))
        list_pool(profile, heap_main_pool(profile), true, measures);
    for (pool_id id = 1; profile->heap && id < profile->heap->pools.count; id++)
        if (profile->heap->pools.items[id].kind != POOL_MALLOC)
            list_pool(profile, id, false, measures);
}

static void list_rows(const struct profile *profile, sample_vector *rows)
{
    VECTOR_EACH (origin, &profile->heap->origins)
        VECTOR_PUSH(
            rows,
            {.stack = origin->stack, .thread = origin->thread, .cpu = NO_CPU, .quality = origin->quality});
}

static struct heap_amount pick(enum heap_measure measure, struct heap_amount allocated, uint64_t temporary)
{
    return measure == HEAP_ALLOC         ? allocated
           : measure == HEAP_ALLOCATIONS ? (struct heap_amount){allocated.count, allocated.count}
                                         : (struct heap_amount){temporary, temporary};
}

struct heap_amount heap_measure_of(const struct heap_tally *tally, const struct profile *profile,
                                   origin_id id, enum heap_measure measure)
{
    const struct origin_tally *origin = &tally->origins.items[id];
    if (measure != HEAP_PEAK)
        return measure == HEAP_LIVE ? origin->live : pick(measure, origin->allocated, origin->temporary);
    // Only the bytes are kept for that moment. The blocks of an origin are within a factor of two.
    uint64_t bytes = heap_tally_at_peak(tally, profile, id),
             size_class = profile->heap->origins.items[id].size_class;
    uint64_t size = origin->allocated.count ? origin->allocated.bytes / origin->allocated.count
                                            : UINT64_C(1) << (MAX(size_class, 1) - 1);
    return (struct heap_amount){bytes ? MAX(bytes / MAX(size, 1), 1) : 0, bytes};
}

static void add(const struct weighing *weighing, origin_id origin, int64_t time, struct heap_amount amount)
{
    if (amount.count || amount.bytes)
        weighing->add(weighing, origin, time, (double)amount.bytes, (double)amount.count);
}

// Nothing says when in a slice its blocks came, so they are spread evenly over the grains that it meets.
static void spread_slice(const struct weighing *weighing, const struct heap_scope *scope,
                         const struct heap_slice *slice)
{
    const struct heap_origin *origins = weighing->profile->heap->origins.items;
    struct time_range whole = {slice->start, slice->end + 1}, rest = range_clip(whole, weighing->window);
    for (int64_t end; rest.start < rest.end; rest.start = end) {
        end = rest.start + MIN(weighing->grain - rest.start % weighing->grain, rest.end - rest.start);
        double share = (double)(end - rest.start) / (double)range_length(whole);
        VECTOR_EACH (change, &slice->changes) {
            struct heap_amount amount =
                pick(heap_measure_kind(weighing->measure), change->allocated, change->temporary);
            if (amount.count && heap_scope_stretch(scope, origins[change->origin].thread, slice))
                weighing->add(weighing, change->origin, rest.start, share * (double)amount.bytes,
                              share * (double)amount.count);
        }
    }
}

static void weigh_over_time(const struct weighing *weighing, const struct heap_scope *scope)
{
    const struct heap_store *store = weighing->profile->heap;
    VECTOR_EACH (page, &store->pages) {
        if ((*page)->end < weighing->window.start || (*page)->start >= weighing->window.end)
            continue;
        AUTO_HEAP_READER struct heap_reader reader = {.pages = page, .count = 1};
        for (const struct heap_slice *slice; (slice = heap_reader_next(&reader));)
            if (store->heaps.items[slice->heap].pool == scope->pool)
                spread_slice(weighing, scope, slice);
    }
}

static void add_remarks(const struct heap_tally *tally, enum heap_measure measure, remark_vector *remarks)
{
    struct time_range asked = tally->scope.time, moved = tally->moved;
    moved.start = measure == HEAP_PEAK ? tally->peak_from : moved.start;
    if (moved.start != asked.start)
        VECTOR_PUSH(
            remarks,
            text_format(
                "The heap is counted from %.6f s and not %.6f s, which falls inside one of its slices.",
                (double)moved.start / SECOND, (double)asked.start / SECOND));
    if (moved.end != asked.end)
        VECTOR_PUSH(
            remarks,
            text_format(
                "The heap is counted up to %.6f s and not %.6f s, which falls inside one of its slices.",
                (double)moved.end / SECOND, (double)asked.end / SECOND));
    if (tally->has_gaps)
        VECTOR_PUSH(remarks,
                    text_copy("Part of the heap's record is missing from the file. Totals are too low, and "
                              "some of what appears to be held may have been freed."));
}

static struct error *weigh(const struct weighing *weighing)
{
    const struct profile *profile = weighing->profile;
    const struct filter *filter = weighing->filter;
    enum heap_measure measure = heap_measure_kind(weighing->measure);
    pool_id pool = heap_measure_pool(weighing->measure);
    struct heap_scope scope = {pool, filter->threads, filter->time, filter->stretches};
    if (weighing->grain != INT64_MAX && measure != HEAP_PEAK && measure != HEAP_LIVE) {
        weigh_over_time(weighing, &scope);
        return NULL;
    }
    AUTO_HEAP_TALLY struct heap_tally tally = heap_tally_of(profile, scope);
    int64_t time = measure == HEAP_PEAK ? tally.pools.items[pool].peak_time : MAX(profile->duration - 1, 0);
    for (origin_id id = 1; id < tally.origins.count; id++)
        add(weighing, id, time, heap_measure_of(&tally, profile, id, measure));
    if (weighing->remarks)
        add_remarks(&tally, measure, weighing->remarks);
    return NULL;
}

const struct row_source heap_row_source = {list_measures, list_rows, weigh};

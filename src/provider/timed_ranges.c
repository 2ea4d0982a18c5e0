#include "provider/timed_ranges.h"

#include "base/order.h"

#define ALWAYS INT64_MIN
#define STILL INT64_MAX

bool timed_ranges_add(struct timed_ranges *table, struct timed_range range, enum range_news news,
                      int64_t time)
{
    if (!range.size)
        return false;
    uint32_t place = numbering_add(&table->places, numbering_key(range.space, range.start));
    VECTOR_COVER(&table->latest, (size_t)place + 1);
    uint32_t latest = table->latest.items[place];
    struct timed_range *known = latest ? &table->ranges.items[latest - 1] : NULL;
    if (known && known->until == STILL && (news == RANGE_CAME || known->size == range.size)) {
        known->until = news == RANGE_PRESENT ? STILL : time + (news == RANGE_WENT);
        if (news != RANGE_CAME)
            return false;
    }
    range.from = news == RANGE_CAME ? time : ALWAYS;
    range.until = news == RANGE_WENT ? time + 1 : STILL;
    VECTOR_PUSH(&table->ranges, range);
    table->latest.items[place] = (uint32_t)table->ranges.count;
    return true;
}

static int by_place(const void *left, const void *right)
{
    const struct timed_range *a = left, *b = right;
    return a->space != b->space   ? ORDER(a->space, b->space)
           : a->start != b->start ? ORDER(a->start, b->start)
           : a->until != b->until ? ORDER(a->until, b->until)
                                  : ORDER(a->value, b->value);
}

void timed_ranges_finish(struct timed_ranges *table)
{
    VECTOR_SORT(&table->ranges, by_place);
    VECTOR_EACH (range, &table->ranges) {
        range->reach = range->start + MIN(range->size - 1, UINT64_MAX - range->start);
        if (range > table->ranges.items && range[-1].space == range->space)
            range->reach = MAX(range->reach, range[-1].reach);
    }
}

// How many of the first `count` sort no later than a range with these three.
static size_t count_up_to(const struct timed_range *ranges, size_t count, uint32_t space, uint64_t start,
                          int64_t until)
{
    const struct timed_range wanted = {start, .space = space, .value = UINT32_MAX, .until = until};
    return COUNT_BEFORE(i, count, by_place(&ranges[i], &wanted) <= 0);
}

const struct timed_range *timed_ranges_find(const struct timed_ranges *table, uint32_t space,
                                            uint64_t address, int64_t time, int64_t *until)
{
    // Real ranges never overlap so deeply; a damaged size must not make each search visit them all.
    enum { MOST_STARTS = 1024 };
    const struct timed_range *ranges = table->ranges.items, *best = NULL;
    size_t end = count_up_to(ranges, table->ranges.count, space, address, STILL);
    for (int starts = 0;
         end && ranges[end - 1].space == space && ranges[end - 1].reach >= address && starts < MOST_STARTS;
         starts++) {
        // Those that share a start follow each other in time, so only the first that has not gone can count.
        uint64_t start = ranges[end - 1].start;
        size_t first = end - 1, current = first;
        if (first && ranges[first - 1].start == start) {
            first = count_up_to(ranges, end, space, start, ALWAYS);
            current = MIN(count_up_to(ranges, end, space, start, time), end - 1);
        }
        end = first;
        const struct timed_range *range = &ranges[current];
        if (range->until <= time)
            continue;
        *until = MIN(*until, range->from > time ? range->from : range->until);
        if (range->from <= time && address - start < range->size &&
            (!best || range->from > best->from || (range->from == best->from && range->until < best->until)))
            best = range;
    }
    return best;
}

void timed_ranges_free(struct timed_ranges *table)
{
    VECTOR_FREE(&table->ranges);
    numbering_free(&table->places);
    VECTOR_FREE(&table->latest);
}

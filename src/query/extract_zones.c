#include "query/extract_zones.h"

#include "base/order.h"
#include "profile/builder.h"
#include "query/zone_scope.h"

// A sample's own time is the end of what it stands for, and a wait's end may be its zone's.
struct moment {
    int64_t time;
    size_t row;
    thread_id thread;
    uint32_t depth; // of its zone so far, plus one
};

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    return a->thread != b->thread ? ORDER(a->thread, b->thread) : ORDER(a->time, b->time);
}

static struct moment *first_from(struct moment *low, const struct moment *end, struct moment wanted)
{
    return low + COUNT_BEFORE(i, (size_t)(end - low), compare_moments(&low[i], &wanted) < 0);
}

struct placing {
    const struct profile *profile;
    struct profile *names;
    struct moment *moments, *end;
    string_id *zones;
    struct zone_reader reader;
};

static void place_in_block(struct placing *placing, thread_id thread, const struct zone_block *block)
{
    struct moment *first =
        first_from(placing->moments, placing->end, (struct moment){block->start, .thread = thread});
    struct moment *end = first;
    while (end < placing->end && end->thread == thread && end->time <= block->end)
        end++;
    if (first == end)
        return;
    zone_reader_read(&placing->reader, block);
    VECTOR_EACH (zone, &placing->reader.zones) {
        string_id name = 0;
        for (struct moment *moment = first_from(first, end, (struct moment){zone->start, .thread = thread});
             moment < end && moment->time <= zone->end; moment++) {
            if (moment->depth > zone->depth)
                continue;
            struct bytes text =
                name ? (struct bytes){0} : zone_name(placing->profile, &placing->reader, zone);
            if (text.size)
                name = profile_add_string(placing->names, (const char *)text.data,
                                          strnlen((const char *)text.data, text.size));
            moment->depth = zone->depth + 1;
            placing->zones[moment->row] = name;
        }
    }
}

string_id *extract_zones(const struct extract *extract, const struct profile *profile, struct profile *names)
{
    size_t count = extract->rows.count;
    string_id *zones = NEW_ARRAY(string_id, count);
    if (!profile->zones || !profile->has_times || !count)
        return zones;
    AUTO_FREE struct moment *moments = NEW_ARRAY(struct moment, count);
    for (size_t i = 0; i < count; i++)
        moments[i] = (struct moment){extract->rows.items[i].time.end, i, extract->rows.items[i].thread, 0};
    qsort(moments, count, sizeof *moments, compare_moments);
    struct placing placing = {profile, names, moments, moments + count, .zones = zones};
    VECTOR_EACH (track, &profile->zones->tracks)
        for (size_t i = 0; track->place.kind == ZONE_TRACK_THREAD && i < track->blocks.count; i++)
            place_in_block(&placing, track->place.thread, track->blocks.items[i]);
    zone_reader_free(&placing.reader);
    return zones;
}

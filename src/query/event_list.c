#include "query/event_list.h"

#include "base/order.h"
#include "base/radix.h"
#include "query/source.h"

enum { BLOCK_SIZE = 64 };

static const struct event *event_at(const struct event_list *list, const struct event_run *run, size_t row)
{
    return &list->profile->activity.events.items[run->rows.items[row]];
}

// Most events are in order already. The others are taken out, sorted and merged back in from the end.
static void sort_by_time(const struct event *events, u32_vector *rows)
{
    VECTOR(struct keyed) late = {0};
    size_t kept = 0;
    int64_t latest = 0;
    VECTOR_EACH (row, rows) {
        int64_t time = events[*row].time;
        if (time < latest)
            VECTOR_PUSH(&late, {(uint64_t)time, *row});
        else
            rows->items[kept++] = *row;
        latest = MAX(latest, time);
    }
    keyed_sort(late.items, late.count);
    for (size_t end = rows->count; late.count;) {
        bool is_later = kept && events[rows->items[kept - 1]].time > (int64_t)VECTOR_LAST(&late).key;
        rows->items[--end] = is_later ? rows->items[--kept] : late.items[--late.count].value;
    }
    VECTOR_FREE(&late);
}

static void add_to_sums(const struct event_list *list, const struct event *event, struct lane_sums *sums)
{
    *(event->quality == QUALITY_LOST ? &sums->lost : &sums->lanes[list->lane_of_type[event->type]]) +=
        event->count;
}

static void finish_run(const struct event_list *list, struct event_run *run)
{
    sort_by_time(list->profile->activity.events.items, &run->rows);
    struct lane_sums sums = {0};
    for (size_t row = 0; row <= run->rows.count; row++) {
        if (row % BLOCK_SIZE == 0)
            VECTOR_PUSH(&run->sums, sums);
        if (row < run->rows.count)
            add_to_sums(list, event_at(list, run, row), &sums);
    }
}

// `counts` is by type.
static void rank_types(struct event_list *list, const uint64_t *counts)
{
    VECTOR(struct keyed) ranks = {0};
    for (event_type_id id = 0; id < list->profile->event_types.count; id++)
        if (counts[id])
            VECTOR_PUSH(&ranks, {~counts[id], id});
    keyed_sort(ranks.items, ranks.count);
    VECTOR_EACH (rank, &ranks) {
        list->lane_of_type[rank->value] = (uint8_t)MIN(list->types.count, EVENT_LANES - 1);
        VECTOR_PUSH(&list->types, rank->value);
    }
    VECTOR_FREE(&ranks);
}

struct event_list event_list_make(const struct query *query, const struct filter *filter,
                                  const struct lens *lens)
{
    const struct profile *profile = query->profile;
    const struct census *census = &query->census;
    struct event_list list = {profile, .lane_of_type = NEW_ARRAY(uint8_t, profile->event_types.count)};
    AUTO_FREE uint64_t *counts = NEW_ARRAY(uint64_t, profile->event_types.count);
    AUTO_FREE double *class_weights = filter_class_weights(query, filter);
    VECTOR_RESERVE(&list.chosen.rows, census->point_count);
    for (uint32_t i = 0; i < census->point_count; i++) {
        const struct row_class *class = &census->classes.items[census->class_of_point[i]];
        if (class->like.quality == QUALITY_LOST && filter_passes_measure(filter, class) &&
            (!filter->cpus || filter->cpus[class->like.cpu]))
            VECTOR_PUSH(&list.lost.rows, i);
        const struct event *event = &profile->activity.events.items[i];
        if (class_weights[census->class_of_point[i]] <= 0 || (filter->points && !filter->points[i]) ||
            (lens->drops && lens->marks[query->shape.node_of_point[i]] & MARK_DROPPED) ||
            (filter->stretches && !stretches_at(filter->stretches, event->thread, event->time)))
            continue;
        list.chosen.rows.items[list.chosen.rows.count++] = i;
        counts[event->type] += event->count;
    }
    rank_types(&list, counts);
    finish_run(&list, &list.chosen);
    finish_run(&list, &list.lost);
    return list;
}

static void free_run(struct event_run *run)
{
    VECTOR_FREE(&run->rows);
    VECTOR_FREE(&run->sums);
}

void event_list_free(struct event_list *list)
{
    free_run(&list->chosen);
    free_run(&list->lost);
    VECTOR_FREE(&list->types);
    free(list->lane_of_type);
    *list = (struct event_list){0};
}

static size_t count_before(const struct event_list *list, const struct event_run *run, int64_t time)
{
    return COUNT_BEFORE(i, run->rows.count, event_at(list, run, i)->time < time);
}

struct event_rows event_list_slice(const struct event_list *list, struct time_range range)
{
    size_t first = count_before(list, &list->chosen, range.start);
    return (struct event_rows){list->chosen.rows.items + first,
                               count_before(list, &list->chosen, range.end) - first};
}

struct lane_sums event_list_sum_before(const struct event_list *list, const struct event_run *run,
                                       int64_t time)
{
    size_t end = count_before(list, run, time);
    struct lane_sums sums = run->sums.items[end / BLOCK_SIZE];
    for (size_t row = end - end % BLOCK_SIZE; row < end; row++)
        add_to_sums(list, event_at(list, run, row), &sums);
    return sums;
}

uint64_t event_list_count(const struct event_list *list, const struct event_run *run, struct time_range range)
{
    struct lane_sums first = event_list_sum_before(list, run, range.start);
    struct lane_sums last = event_list_sum_before(list, run, range.end);
    uint64_t count = last.lost - first.lost;
    for (size_t lane = 0; lane < EVENT_LANES; lane++)
        count += last.lanes[lane] - first.lanes[lane];
    return count;
}

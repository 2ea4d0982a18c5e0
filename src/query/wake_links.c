#include "query/wake_links.h"

#include "query/family.h"
#include "query/stretches.h"

enum { MOST_LOOKED_AT = 4096 }; // spans

static const struct wait *wait_of(const struct query *query, const struct span *span)
{
    return &query->profile->waits.items[span->wait];
}

static const struct span *with_its_wait(const struct query *query, thread_id thread, size_t place)
{
    const struct lives *lives = query_lives(query);
    const struct span *span = lives_span(lives, thread, place);
    if (!place || span->state != STATE_RUNNABLE || wait_of(query, span)->reason != REASON_WOKEN)
        return span;
    const struct span *before = lives_span(lives, thread, place - 1);
    return before->state == STATE_BLOCKED && before->end == span->start ? before : span;
}

const struct span *wait_near(const struct query *query, struct track track, int64_t time, int64_t slack)
{
    const struct lives *lives = query_lives(query);
    struct time_range window = {time - slack, time + slack + 1};
    const struct span *best = NULL;
    int64_t best_length = 0;
    for (thread_id thread = 1; thread < query->profile->threads.count; thread++) {
        if (!track_has_thread(track, query->profile, thread))
            continue;
        size_t place = lives_find(lives, thread, window.start);
        for (size_t end = MIN(place + MOST_LOOKED_AT, lives->of[thread].count); place < end; place++) {
            const struct span *span = lives_span(lives, thread, place);
            if (span->start >= window.end)
                break;
            int64_t length =
                span->state == STATE_RUNNING ? 0 : range_length(range_clip(span_time(span), window));
            if (!best || length > best_length) {
                best = with_its_wait(query, thread, place);
                best_length = length;
            }
        }
    }
    return best;
}

const struct span *wait_tail(const struct query *query, const struct span *wait)
{
    const struct lives *lives = query_lives(query);
    size_t place = lives_find(lives, wait->thread, wait->end);
    return place < lives->of[wait->thread].count && with_its_wait(query, wait->thread, place) == wait
               ? lives_span(lives, wait->thread, place)
               : NULL;
}

const struct span *wait_before_wake(const struct query *query, const struct span *wait)
{
    const struct lives *lives = query_lives(query);
    thread_id waker = wait_of(query, wait)->waker;
    if (!waker || !lives->of[waker].count)
        return NULL;
    size_t place = lives_find(lives, waker, wait->state == STATE_BLOCKED ? wait->end : wait->start);
    while (place && lives_span(lives, waker, --place)->state != STATE_BLOCKED)
        continue;
    return lives_span(lives, waker, place);
}

const struct span *wait_ended_next(const struct query *query, const struct span *wait)
{
    const struct census *census = query_census(query, &(struct measure_spec){.origin = ROWS_WAITS});
    const struct span *first = NULL;
    for (size_t block = 0; block < census->span_blocks.count; block++) {
        struct time_range times = census->span_blocks.items[block].times;
        if (times.end < wait->end || (first && times.start > first->end))
            continue;
        for (size_t i = block * CENSUS_BLOCK_SIZE, end = block_end(census->span_count, block); i < end; i++) {
            const struct span *span = &census->spans[i];
            if (span->state == STATE_BLOCKED && wait_of(query, span)->waker == wait->thread &&
                span->end >= wait->end && span != wait && (!first || span->end < first->end))
                first = span;
        }
    }
    return first;
}

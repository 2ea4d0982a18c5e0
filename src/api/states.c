// The request `states`: what threads were doing in each bucket of the timeline.
#include "api/frames.h"
#include "api/session.h"
#include "query/waits.h"

#include <math.h>

enum { MOST_THREADS = 256, MOST_BUCKETS = 1 << 19, LABELLED_BUCKETS = 40, WHOLE_BUCKET = 100 };
enum shade { SHADE_RUNNING, SHADE_RUNNABLE, SHADE_IO, SHADE_BLOCKED, SHADE_UNKNOWN, SHADE_COUNT };

struct bucket_shades {
    int64_t time[SHADE_COUNT];
};

static void add_life(const struct lives *lives, thread_id thread, const struct tiles *tiles,
                     struct bucket_shades *buckets)
{
    struct state_times before = lives_before(lives, thread, tiles->start);
    for (size_t i = 0; i < tiles->bucket_count; i++) {
        struct state_times after =
            lives_before(lives, thread, tiles->start + ((int64_t)(i + 1) << tiles->level));
        int64_t *time = buckets[i].time, io = after.in_io - before.in_io;
        time[SHADE_RUNNING] += after.in[STATE_RUNNING] - before.in[STATE_RUNNING];
        time[SHADE_RUNNABLE] += after.in[STATE_RUNNABLE] - before.in[STATE_RUNNABLE];
        time[SHADE_IO] += io;
        time[SHADE_BLOCKED] += after.in[STATE_BLOCKED] - before.in[STATE_BLOCKED] - io;
        time[SHADE_UNKNOWN] += after.in[STATE_UNKNOWN] - before.in[STATE_UNKNOWN];
        before = after;
    }
}

// Buckets that look alike are one run. What happened at all is at least one hundredth.
static void write_runs(struct json *json, const struct tiles *tiles, struct bucket_shades *buckets)
{
    for (size_t i = 0; i < tiles->bucket_count; i++)
        for (int64_t *time = buckets[i].time; time < buckets[i].time + SHADE_COUNT; time++) {
            double share = MIN(ldexp((double)*time, -(int)tiles->level), 1) * WHOLE_BUCKET;
            *time = *time > 0 ? MAX(1, (int64_t)(share + 0.5)) : 0;
        }
    json_open_array(json, "runs");
    for (size_t first = 0, end; first < tiles->bucket_count; first = end) {
        for (end = first + 1;
             end < tiles->bucket_count && memcmp(&buckets[end], &buckets[first], sizeof *buckets) == 0;)
            end++;
        json_number(json, NULL, (double)(end - first));
        for (size_t shade = 0; shade < SHADE_COUNT; shade++)
            json_number(json, NULL, (double)buckets[first].time[shade]);
    }
    json_close_array(json);
}

// A wait that is wide enough for words lies across one of the moments that are looked at.
static void write_labels(struct request *request, thread_id thread, const struct tiles *tiles)
{
    const struct profile *profile = request->query->profile;
    const struct lives *lives = query_lives(request->query);
    int64_t least = (int64_t)LABELLED_BUCKETS << tiles->level;
    for (int64_t time = tiles->start; time < tiles_time(*tiles).end;) {
        size_t place = lives_find(lives, thread, time);
        if (place == lives->of[thread].count)
            return;
        const struct span *span = lives_span(lives, thread, place);
        time = MAX(time + least, span->end);
        // An unknown state is hatched, and words over that cannot be read.
        if (span->state == STATE_RUNNING || span->state == STATE_UNKNOWN || span->end - span->start < least ||
            span->flags & SPAN_MERGED)
            continue;
        const struct wait *wait = &profile->waits.items[span->wait];
        bool has_place = wait->stack && quality_meanings[wait->quality].grade != GRADE_NOT_SAMPLED;
        json_open_object(request->json, NULL);
        json_number(request->json, "start", (double)span->start);
        json_number(request->json, "end", (double)span->end);
        json_text(request->json, "reason",
                  wait->reason ? reason_names[wait->reason] : state_name(span->state, 0).text);
        json_short_text(request->json, "place", has_place ? wait_place_name(profile, wait->stack) : NULL);
        json_close_object(request->json);
    }
}

static void write_thread(struct request *request, struct track track, const struct tiles *tiles)
{
    const struct lives *lives = query_lives(request->query);
    AUTO_FREE struct bucket_shades *buckets = NEW_ARRAY(struct bucket_shades, tiles->bucket_count);
    json_open_object(request->json, NULL);
    json_number(request->json, "tid", track.id);
    if (track.has_pid)
        json_number(request->json, "pid", track.pid);
    json_open_array(request->json, "labels");
    for (thread_id id = 1; id < request->query->profile->threads.count; id++)
        if (track_has_thread(track, request->query->profile, id) && lives->of[id].count) {
            add_life(lives, id, tiles, buckets);
            write_labels(request, id, tiles);
        }
    json_close_array(request->json);
    write_runs(request->json, tiles, buckets);
    json_close_object(request->json);
}

void answer_states(struct request *request)
{
    struct tiles tiles = request_tiles(request);
    const char **threads =
        request_list(request, "thread", MIN(MOST_THREADS, MOST_BUCKETS / tiles.bucket_count));
    if (!request_read_selection(request))
        return;
    json_open_array(request->json, "threads");
    for (const char **text = threads; *text && request_goes_on(request); text++)
        write_thread(request, request_parse_thread(request, "thread", *text), &tiles);
    json_close_array(request->json);
}

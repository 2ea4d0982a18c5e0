// The timeline's track of events, and the request `event_track`, which also marks them on threads' tracks.
#include "api/event_desk.h"
#include "api/extra_tracks.h"
#include "api/frames.h"
#include "api/session.h"

enum { MOST_THREADS = 256 };

static void list_tracks(const struct profile *profile, extra_track_vector *tracks)
{
    if (profile->activity.events.count)
        VECTOR_PUSH(tracks, {.name = "Events"});
}

const struct track_provider event_track_provider = {"events", 'e', list_tracks};

static int64_t start_of(struct tiles tiles, size_t bucket)
{
    return tiles.start + ((int64_t)bucket << tiles.level);
}

// At the start of each bucket, and at the end of the last. The caller frees them.
static struct lane_sums *sum_up_to_buckets(const struct event_list *list, const struct event_run *run,
                                           struct tiles tiles)
{
    struct lane_sums *sums = NEW_ARRAY(struct lane_sums, tiles.bucket_count + 1);
    for (size_t bucket = 0; bucket <= tiles.bucket_count; bucket++)
        sums[bucket] = event_list_sum_before(list, run, start_of(tiles, bucket));
    return sums;
}

static void write_lanes(struct json *json, const struct event_list *list, struct tiles tiles)
{
    const struct profile *profile = list->profile;
    AUTO_FREE struct lane_sums *sums = sum_up_to_buckets(list, &list->chosen, tiles);
    json_open_array(json, "lanes");
    for (size_t lane = 0; lane < MIN(list->types.count, EVENT_LANES); lane++) {
        bool is_shared = lane == EVENT_LANES - 1 && list->types.count > EVENT_LANES;
        json_open_object(json, NULL);
        json_short_text(
            json, "name",
            is_shared ? NULL
                      : profile_text(profile, profile->event_types.items[list->types.items[lane]].name));
        json_open_array(json, "counts");
        for (size_t bucket = 0; bucket < tiles.bucket_count; bucket++)
            json_number(json, NULL, (double)(sums[bucket + 1].lanes[lane] - sums[bucket].lanes[lane]));
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_losses(struct json *json, const struct event_list *list, struct tiles tiles)
{
    AUTO_FREE struct lane_sums *sums = sum_up_to_buckets(list, &list->lost, tiles);
    json_open_array(json, "lost");
    for (size_t bucket = 0; list->lost.rows.count && bucket < tiles.bucket_count; bucket++)
        json_number(json, NULL, (double)(sums[bucket + 1].lost - sums[bucket].lost));
    json_close_array(json);
}

static void write_threads(struct json *json, const struct event_list *list, struct tiles tiles,
                          const track_vector *tids)
{
    const struct profile *profile = list->profile;
    AUTO_FREE uint32_t *places = NEW_ARRAY(uint32_t, profile->threads.count); // among `tids`, plus one
    for (thread_id id = 1; id < profile->threads.count; id++)
        for (uint32_t place = 0; place < tids->count; place++)
            if (track_has_thread(tids->items[place], profile, id))
                places[id] = place + 1;
    AUTO_FREE bool *has_events = NEW_ARRAY(bool, (tids->count + 1) * tiles.bucket_count);
    struct event_rows rows = event_list_slice(list, tiles_time(tiles));
    for (size_t row = 0; row < rows.count; row++) {
        const struct event *event = &profile->activity.events.items[rows.items[row]];
        has_events[places[event->thread] * tiles.bucket_count +
                   ((event->time - tiles.start) >> tiles.level)] = true;
    }
    for (size_t place = 0; place < tids->count; place++) {
        json_open_object(json, NULL);
        json_number(json, "tid", tids->items[place].id);
        if (tids->items[place].has_pid)
            json_number(json, "pid", tids->items[place].pid);
        json_open_array(json, "buckets");
        for (size_t bucket = 0; bucket < tiles.bucket_count; bucket++)
            if (has_events[(place + 1) * tiles.bucket_count + bucket])
                json_number(json, NULL, (double)bucket);
        json_close_array(json);
        json_close_object(json);
    }
}

void answer_event_track(struct request *request)
{
    struct tiles tiles = request_tiles(request);
    track_vector tids = {0};
    for (const char **text = request_list(request, "thread", MOST_THREADS); *text; text++)
        VECTOR_PUSH(&tids, request_parse_thread(request, "thread", *text));
    AUTO_EVENT_DESK struct event_desk *desk = event_desk_take(request);
    if (desk && tids.count) {
        json_open_array(request->json, "threads");
        write_threads(request->json, &desk->list, tiles, &tids);
        json_close_array(request->json);
    } else if (desk) {
        write_lanes(request->json, &desk->list, tiles);
        write_losses(request->json, &desk->list, tiles);
    }
    VECTOR_FREE(&tids);
}

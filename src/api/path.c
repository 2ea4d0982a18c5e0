// The request `path`: the critical path of a selection, as the timeline draws it.
#include "api/frames.h"
#include "api/session.h"
#include "query/critical_path.h"

enum { MOST_LINKS = 2000 };

// Steps of one thread that are less than a pixel apart.
struct leg {
    struct time_range time;
    thread_id thread;
};

struct link {
    int64_t time;
    thread_id from, to;
};

static uint32_t pid_of(const struct profile *profile, thread_id thread)
{
    return profile->processes.items[profile->threads.items[thread].process].pid;
}

static void write_path(struct request *request, const struct critical_path *path, struct time_range window,
                       int64_t pixel)
{
    const struct profile *profile = request->query->profile;
    VECTOR(struct leg) legs = {0};
    VECTOR(struct link) links = {0};
    AUTO_FREE uint32_t *last_leg = NEW_ARRAY(uint32_t, profile->threads.count); // its place, plus one
    VECTOR_EACH (step, &path->steps) {
        if (!range_length(range_clip(step->time, window)))
            continue;
        struct leg *last = last_leg[step->thread] ? &legs.items[last_leg[step->thread] - 1] : NULL;
        if (last && step->time.start >= last->time.start && step->time.start - last->time.end <= pixel) {
            last->time.end = MAX(last->time.end, step->time.end);
        } else {
            VECTOR_PUSH(&legs, {step->time, step->thread});
            last_leg[step->thread] = (uint32_t)legs.count;
        }
        bool is_apart = !links.count || step->time.end - VECTOR_LAST(&links).time > 2 * pixel;
        if (step->link != LINK_NONE && step != &VECTOR_LAST(&path->steps) && is_apart &&
            links.count < MOST_LINKS)
            VECTOR_PUSH(&links, {step->time.end, step->thread, step[1].thread});
    }
    struct json *json = request->json;
    json_open_object(json, "legs");
    JSON_COLUMN(json, "tid", json_number, leg, &legs, profile->threads.items[leg->thread].tid);
    JSON_COLUMN(json, "pid", json_number, leg, &legs, pid_of(profile, leg->thread));
    JSON_COLUMN(json, "start", json_number, leg, &legs, (double)leg->time.start);
    JSON_COLUMN(json, "end", json_number, leg, &legs, (double)leg->time.end);
    json_close_object(json);
    json_open_object(json, "links");
    JSON_COLUMN(json, "time", json_number, link, &links, (double)link->time);
    JSON_COLUMN(json, "from", json_number, link, &links, profile->threads.items[link->from].tid);
    JSON_COLUMN(json, "from_pid", json_number, link, &links, pid_of(profile, link->from));
    JSON_COLUMN(json, "to", json_number, link, &links, profile->threads.items[link->to].tid);
    JSON_COLUMN(json, "to_pid", json_number, link, &links, pid_of(profile, link->to));
    json_close_object(json);
    VECTOR_FREE(&legs);
    VECTOR_FREE(&links);
}

void answer_path(struct request *request)
{
    struct time_range window = {.start = request_integer(request, "from", 0, INT64_MAX - 1, REQUIRED)};
    window.end = request_integer(request, "to", window.start + 1, INT64_MAX, REQUIRED);
    int64_t width = request_integer(request, "width", 1, MOST_PIXELS, REQUIRED);
    if (!request_select(request))
        return;
    const struct critical_path *path = answer_filter(request->answer)->path;
    write_path(request, path ? path : &(struct critical_path){0}, window, range_length(window) / width / 2);
}

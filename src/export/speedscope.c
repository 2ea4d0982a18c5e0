// speedscope's own format: a sampled profile for each thread, and an evented one for each track of zones.
#include "export/story.h"

// Zones with the same name, file and line share a frame. Their frames follow those of the extract.
struct zone_frames {
    VECTOR(const struct episode_subject *) subjects; // the first with each frame
    struct index index;
    uint32_t *numbers; // by subject: a place in `subjects` plus one, or 0 until it is looked up
};

static uint32_t number_zone_frame(struct zone_frames *frames, const struct episode_subject *subject)
{
    uint32_t hash = hash_pair(hash_bytes(subject->name, strlen(subject->name)), subject->kind->site);
    INDEX_PROBE (slot, &frames->index, hash) {
        const struct episode_subject *known = frames->subjects.items[slot->id - 1];
        if (known->kind->site == subject->kind->site && strcmp(known->name, subject->name) == 0)
            return slot->id;
    }
    VECTOR_PUSH(&frames->subjects, subject);
    index_add(&frames->index, hash, (uint32_t)frames->subjects.count);
    return (uint32_t)frames->subjects.count;
}

static size_t find_zone_frame(const struct story *story, struct zone_frames *frames,
                              const struct episode *episode)
{
    uint32_t *number = &frames->numbers[episode->subject];
    if (!*number)
        *number = number_zone_frame(frames, episode_subject(&story->episodes, episode));
    return story->extract.frames.count - 1 + *number - 1;
}

static void open_profile(const struct story *story, const struct chapter *chapter, const char *type,
                         const char *subject)
{
    AUTO_FREE char *name = chapter->thread
                               ? text_format("%s (%u), %s (%u): %s", chapter->process_name, chapter->pid,
                                             chapter->thread_name, chapter->tid, subject)
                               : text_copy(subject);
    json_open_object(story->json, NULL);
    json_text(story->json, "type", type);
    json_text(story->json, "name", name);
    if (!chapter->thread)
        return;
    json_number(story->json, "pid", chapter->pid);
    json_number(story->json, "tid", chapter->tid);
    json_text(story->json, "process", chapter->process_name);
    json_text(story->json, "thread", chapter->thread_name);
}

static double write_samples(struct story *story, const struct chapter *chapter)
{
    static const char *const units[] = {
        [UNIT_COUNT] = "none", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    struct json *json = story->json;
    open_profile(story, chapter, "sampled", story->answer.measure);
    story_json_measure(story);
    json_text(json, "unit", units[story->answer.unit]);
    double total = 0;
    for (const struct extract_row *row = chapter->rows; row < chapter->rows_end; row++)
        total += row->weight;
    json_number(json, "startValue", 0);
    json_number(json, "endValue", total);

    u32_vector frames = {0};
    json_open_array(json, "samples");
    for (const struct extract_row *row = chapter->rows; row < chapter->rows_end; row++) {
        for (stack_id id = row->stack; id; id = story->extract.stacks.items[id].parent)
            VECTOR_PUSH(&frames, story->extract.stacks.items[id].frame - 1);
        json_open_array(json, NULL);
        while (frames.count)
            json_number(json, NULL, frames.items[--frames.count]);
        json_close_array(json);
        story_flush(story);
    }
    VECTOR_FREE(&frames);
    json_close_array(json);
    json_open_array(json, "weights");
    for (const struct extract_row *row = chapter->rows; row < chapter->rows_end; row++)
        json_number(json, NULL, row->weight);
    json_close_array(json);
    json_close_object(json);
    return total;
}

static void write_edge(struct story *story, const char *type, size_t frame, int64_t time)
{
    json_open_object(story->json, NULL);
    json_text(story->json, "type", type);
    json_number(story->json, "frame", (double)frame);
    json_number(story->json, "at", (double)time);
    json_close_object(story->json);
    story_flush(story);
}

// speedscope wants zones to nest. Those that do not are added to `left`.
static void write_nested(struct story *story, const struct chapter *chapter, struct zone_frames *frames,
                         const struct episode *first, const struct episode *end, episode_vector *left)
{
    struct json *json = story->json;
    bool is_on_thread = episode_is_on_thread(story->profile, episode_subject(&story->episodes, first));
    open_profile(story, chapter, "evented", is_on_thread ? "zones" : "other zones");
    json_bool(json, "zones", true);
    json_text(json, "unit", "nanoseconds");
    json_number(json, "startValue", (double)first->time.start);
    json_open_array(json, "events");
    VECTOR(const struct episode *) open = {0};
    int64_t last_end = 0;
    for (const struct episode *episode = first;; episode++) {
        for (; open.count && (episode == end || VECTOR_LAST(&open)->time.end <= episode->time.start);
             open.count--) {
            last_end = VECTOR_LAST(&open)->time.end;
            write_edge(story, "C", find_zone_frame(story, frames, VECTOR_LAST(&open)), last_end);
        }
        if (episode == end)
            break;
        if (open.count && episode->time.end > VECTOR_LAST(&open)->time.end) {
            VECTOR_PUSH(left, *episode);
        } else {
            write_edge(story, "O", find_zone_frame(story, frames, episode), episode->time.start);
            VECTOR_PUSH(&open, episode);
        }
    }
    VECTOR_FREE(&open);
    json_close_array(json);
    json_number(json, "endValue", (double)last_end);
    json_close_object(json);
}

static int by_row(const void *left, const void *right)
{
    const struct episode *a = left, *b = right;
    return a->depth != b->depth             ? ORDER(a->depth, b->depth)
           : a->time.start != b->time.start ? ORDER(a->time.start, b->time.start)
                                            : ORDER(a->time.end, b->time.end);
}

// Zones that may overlap have rows for depths, and those of one row follow each other. So what does not nest
// gets a profile for each row. Returns how many profiles that makes.
static size_t write_track(struct story *story, const struct chapter *chapter, struct zone_frames *frames,
                          const struct episode *first, const struct episode *end)
{
    episode_vector left = {0};
    write_nested(story, chapter, frames, first, end, &left);
    size_t profiles = 1;
    while (left.count) {
        episode_vector rows = left;
        left = (episode_vector){0};
        VECTOR_SORT(&rows, by_row);
        for (size_t from = 0, to = 0; from < rows.count; from = to, profiles++) {
            while (to < rows.count && rows.items[to].depth == rows.items[from].depth)
                to++;
            write_nested(story, chapter, frames, rows.items + from, rows.items + to, &left);
        }
        VECTOR_FREE(&rows);
    }
    return profiles;
}

static size_t write_zones(struct story *story, const struct chapter *chapter, struct zone_frames *frames)
{
    size_t profiles = 0;
    for (const struct episode *first = chapter->episodes, *end = first; first < chapter->episodes_end;
         first = end) {
        const struct episode_subject *subject = episode_subject(&story->episodes, first);
        while (end < chapter->episodes_end && episode_subject(&story->episodes, end)->track == subject->track)
            end++;
        if (!subject->event)
            profiles += write_track(story, chapter, frames, first, end);
    }
    return profiles;
}

static void write_frame(const struct story *story, const char *name, string_id file, uint32_t line)
{
    json_text(story->json, "name", name);
    if (file)
        json_text(story->json, "file", profile_text(story->profile, file));
    if (line)
        json_number(story->json, "line", line);
}

static void write_frames(struct story *story, const struct zone_frames *zone_frames)
{
    struct json *json = story->json;
    json_open_array(json, "frames");
    for (size_t id = 1; id < story->extract.frames.count; id++) {
        const struct extract_frame *frame = &story->extract.frames.items[id];
        json_open_object(json, NULL);
        write_frame(story, frame->label->name, frame->file, frame->line);
        story_json_frame(story, frame);
        json_close_object(json);
        story_flush(story);
    }
    VECTOR_EACH (subject, &zone_frames->subjects) {
        const struct zone_site *site = &story->profile->zones->sites.items[(*subject)->kind->site];
        json_open_object(json, NULL);
        write_frame(story, (*subject)->name, site->file, site->line);
        json_close_object(json);
    }
    json_close_array(json);
}

static void tell(struct story *story)
{
    struct json *json = story->json;
    json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text(json, "exporter", "wick@" WICK_VERSION);
    json_text(json, "name", story->title);

    struct zone_frames zone_frames = {.numbers = NEW_ARRAY(uint32_t, story->episodes.subjects.count)};
    VECTOR_RESERVE(&zone_frames.subjects, 1);
    size_t profiles = 0, busiest = 0;
    double most = 0;
    json_open_array(json, "profiles");
    VECTOR_EACH (chapter, &story->chapters) {
        double total = chapter->rows < chapter->rows_end ? write_samples(story, chapter) : 0;
        busiest = total > most ? profiles : busiest;
        most = MAX(most, total);
        profiles += (total > 0) + write_zones(story, chapter, &zone_frames);
    }
    json_close_array(json);
    json_number(json, "activeProfileIndex", (double)busiest);
    json_open_object(json, "shared");
    write_frames(story, &zone_frames);
    json_close_object(json);
    story_json_metadata(story);
    VECTOR_FREE(&zone_frames.subjects);
    free(zone_frames.numbers);
    index_free(&zone_frames.index);
    if (!profiles)
        story_remark(story,
                     "the file is empty: speedscope has no place for events and plots; --format chrome has");
}

struct error *export_speedscope(const struct export_request *request, const struct export_sink *sink)
{
    return story_write(request, sink, 0, tell);
}

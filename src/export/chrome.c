// Chrome's trace events. Samples go in V8's form, since Perfetto, DevTools, speedscope and the Firefox
// Profiler all read that, and none reads the trace format's own.
#include "export/story.h"
#include "json/answer.h"

enum { ROOT_NODE = 1, PAUSE_NODE, NODES_BEFORE_STACKS = PAUSE_NODE, CHUNK_SIZE = 4096 };

struct writer {
    struct story *story;
    struct json *json;
    double scale; // 0 if the times are real
    uint32_t *places;
    bool *is_named; // by process
    uint32_t pid, tid;
};

static void open_event(const struct writer *writer, const char *phase, const char *category, const char *name,
                       int64_t time)
{
    story_flush(writer->story);
    json_open_object(writer->json, NULL);
    json_text(writer->json, "ph", phase);
    json_text(writer->json, "cat", category);
    json_text(writer->json, "name", name);
    json_number(writer->json, "pid", writer->pid);
    json_number(writer->json, "tid", writer->tid);
    json_decimal(writer->json, "ts", time, 3);
}

static void write_name(const struct writer *writer, const char *kind, const char *name)
{
    if (!*name)
        return;
    open_event(writer, "M", "__metadata", kind, 0);
    json_open_object(writer->json, "args");
    json_text(writer->json, "name", name);
    json_close_object(writer->json);
    json_close_object(writer->json);
}

static void write_id(const struct writer *writer, uint64_t id)
{
    char text[24];
    snprintf(text, sizeof text, "0x%llx", (unsigned long long)id);
    json_text(writer->json, "id", text);
}

static void open_profile_event(const struct writer *writer, const char *name, thread_id thread, int64_t time)
{
    open_event(writer, "P", "disabled-by-default-v8.cpu_profiler", name, time);
    write_id(writer, (uint64_t)thread + 1);
    json_open_object(writer->json, "args");
    json_open_object(writer->json, "data");
}

static void close_profile_event(const struct writer *writer)
{
    json_close_object(writer->json);
    json_close_object(writer->json);
    json_close_object(writer->json);
}

// `frame` is NULL for V8's own nodes.
static void write_node(const struct writer *writer, uint32_t id, uint32_t parent, const char *name,
                       const struct extract_frame *frame)
{
    struct json *json = writer->json;
    json_open_object(json, NULL);
    json_number(json, "id", id);
    if (parent)
        json_number(json, "parent", parent);
    json_open_object(json, "callFrame");
    json_text(json, "functionName", name);
    json_text(json, "url", profile_text(writer->story->profile, frame ? frame->file : 0));
    json_number(json, "scriptId", frame ? frame->file : 0);
    json_number(json, "lineNumber", frame ? frame->line - 1.0 : -1);
    json_number(json, "columnNumber", -1);
    if (frame)
        story_json_frame(writer->story, frame);
    json_close_object(json);
    json_close_object(json);
    story_flush(writer->story);
}

static uint32_t node_of(const struct writer *writer, stack_id stack)
{
    return stack ? NODES_BEFORE_STACKS + writer->places[stack] : ROOT_NODE;
}

static void write_nodes(const struct writer *writer, const u32_vector *stacks)
{
    const struct extract *extract = &writer->story->extract;
    json_open_array(writer->json, "nodes");
    write_node(writer, ROOT_NODE, 0, "(root)", NULL);
    write_node(writer, PAUSE_NODE, ROOT_NODE, "(idle)", NULL);
    VECTOR_EACH (id, stacks) {
        struct stack stack = extract->stacks.items[*id];
        const struct extract_frame *frame = &extract->frames.items[stack.frame];
        write_node(writer, node_of(writer, *id), node_of(writer, stack.parent), frame->label->name, frame);
    }
    json_close_array(writer->json);
}

// V8's times are whole microseconds.
static void write_chunk(const struct writer *writer, const struct chapter *chapter, const u32_vector *stacks,
                        const slot_vector *slots, size_t first)
{
    struct json *json = writer->json;
    const struct slot *start = slots->items + first,
                      *end = slots->items + MIN(first + CHUNK_SIZE, slots->count);
    open_profile_event(writer, "ProfileChunk", chapter->thread, end[-1].time);
    json_open_object(json, "cpuProfile");
    if (!first)
        write_nodes(writer, stacks);
    json_open_array(json, "samples");
    for (const struct slot *slot = start; slot < end; slot++)
        json_number(json, NULL, slot->row ? node_of(writer, slot->row->stack) : PAUSE_NODE);
    json_close_array(json);
    json_close_object(json);
    json_open_array(json, "timeDeltas");
    for (const struct slot *slot = start; slot < end; slot++)
        json_decimal(json, NULL,
                     slot == slots->items ? 0 : slot->time / MICROSECOND - slot[-1].time / MICROSECOND, 0);
    json_close_array(json);
    json_open_array(json, "lines");
    for (const struct slot *slot = start; slot < end; slot++)
        json_number(json, NULL, slot->row ? slot->row->line : 0);
    json_close_array(json);
    json_open_array(json, "weights");
    for (const struct slot *slot = start; slot < end; slot++)
        json_number(json, NULL, slot->row ? slot->row->weight : 0);
    json_close_array(json);
    close_profile_event(writer);
}

static void write_samples(const struct writer *writer, const struct chapter *chapter)
{
    slot_vector slots = story_lay_out(writer->story, chapter, writer->scale);
    u32_vector stacks = story_list_stacks(writer->story, chapter, writer->places);
    int64_t start = slots.items[0].time / MICROSECOND;
    // DevTools shows only the threads that have an event besides their samples.
    open_event(writer, "I", "disabled-by-default-v8", "CpuProfiler::StartProfiling", start * MICROSECOND);
    json_text(writer->json, "s", "t");
    json_open_object(writer->json, "args");
    json_close_object(writer->json);
    json_close_object(writer->json);
    open_profile_event(writer, "Profile", chapter->thread, start * MICROSECOND);
    json_decimal(writer->json, "startTime", start, 0);
    story_json_measure(writer->story);
    if (writer->scale > 0)
        json_bool(writer->json, "timeless", true);
    close_profile_event(writer);
    for (size_t first = 0; first < slots.count; first += CHUNK_SIZE)
        write_chunk(writer, chapter, &stacks, &slots, first);
    story_forget_stacks(&stacks, writer->places);
    VECTOR_FREE(&slots);
}

static void write_episode(const struct writer *writer, const struct episode *episode)
{
    struct json *json = writer->json;
    const struct story *story = writer->story;
    const struct episode_subject *subject = episode_subject(&story->episodes, episode);
    uint64_t id = (uint64_t)(episode - story->episodes.all.items) + 1;
    bool is_async = !subject->event && !episode_is_on_thread(story->profile, subject);
    open_event(writer,
               subject->event ? "i"
               : is_async     ? "b"
                              : "X",
               subject->event ? "event" : "zone", subject->name, episode->time.start);
    if (subject->event)
        json_text(json, "s", subject->thread ? "t" : "g");
    else if (is_async)
        write_id(writer, id);
    else
        json_decimal(json, "dur", range_length(episode->time), 3);
    json_open_object(json, "args");
    json_episode_details(json, story->profile, subject);
    json_close_object(json);
    json_close_object(json);
    if (!is_async)
        return;
    open_event(writer, "e", "zone", subject->name, episode->time.end);
    write_id(writer, id);
    json_close_object(json);
}

// A process is known by its id alone and has one name, so after an exec it gets another id.
static void enter_process(struct writer *writer, process_id process, uint32_t tid)
{
    enum { FIRST_STAND_IN = 1 << 30 };
    const struct profile *profile = writer->story->profile;
    uint32_t pid = profile->processes.items[process].pid;
    writer->pid = writer->story->repeats_pid[process] || (process && !pid) ? FIRST_STAND_IN + process : pid;
    writer->tid = tid;
    if (!writer->is_named[process])
        write_name(writer, "process_name", profile_text(profile, profile->processes.items[process].name));
    writer->is_named[process] = true;
}

static void write_values(struct writer *writer)
{
    const struct profile *profile = writer->story->profile;
    value_vector values = story_values(writer->story);
    VECTOR_EACH (value, &values) {
        const struct value_track *track = &profile->tracks.items[value->track];
        enter_process(writer, track->process, profile->processes.items[track->process].pid);
        open_event(writer, "C", "plot", profile_text(profile, track->name), value->time);
        json_open_object(writer->json, "args");
        json_number(writer->json, track->unit == UNIT_COUNT ? "value" : unit_name(track->unit),
                    value->number);
        json_close_object(writer->json);
        json_close_object(writer->json);
    }
    VECTOR_FREE(&values);
}

// Viewers of this format weigh a sample by how long it lasts.
static double choose_scale(const struct story *story)
{
    const struct answer *answer = &story->answer;
    if (!story->extract.rows.count)
        return 0;
    if (story->profile->has_times && answer->unit != UNIT_BYTES &&
        answer_filter(answer)->measure.origin != ROWS_COMPUTED) {
        if (answer->unit != UNIT_NANOSECONDS)
            story_remark(story,
                         "viewers of Chrome traces show samples by their time, and not by '%s'; speedscope "
                         "and firefox keep the unit",
                         answer->measure);
        return 0;
    }
    double scale = story_scale(story);
    if (answer->unit != UNIT_NANOSECONDS || scale != 1)
        story_remark(story,
                     "a Chrome trace knows only time, so a millisecond stands for %.0f of '%s'; speedscope "
                     "and firefox keep the unit",
                     MILLISECOND / scale, answer->measure);
    return scale;
}

static void tell(struct story *story)
{
    const struct profile *profile = story->profile;
    struct writer writer = {story, story->json, choose_scale(story),
                            NEW_ARRAY(uint32_t, story->extract.stacks.count),
                            .is_named = NEW_ARRAY(bool, profile->processes.count)};
    json_open_array(story->json, "traceEvents");
    VECTOR_EACH (chapter, &story->chapters) {
        enter_process(&writer, profile->threads.items[chapter->thread].process, chapter->tid);
        write_name(&writer, "thread_name", chapter->thread_name);
        if (chapter->rows < chapter->rows_end)
            write_samples(&writer, chapter);
        for (const struct episode *episode = chapter->episodes;
             writer.scale == 0 && episode < chapter->episodes_end; episode++)
            write_episode(&writer, episode);
    }
    if (writer.scale == 0)
        write_values(&writer);
    json_close_array(story->json);
    story_json_metadata(story);
    free(writer.places);
    free(writer.is_named);
}

struct error *export_chrome(const struct export_request *request, const struct export_sink *sink)
{
    return story_write(request, sink, 0, tell);
}

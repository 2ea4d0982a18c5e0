// The Firefox Profiler's processed format, in a version that every later profiler upgrades as it loads it.
#include "export/firefox_tables.h"
#include "profile/event_measure.h"
#include "json/answer.h"

enum { PROCESSED_VERSION = 49, GECKO_VERSION = 24, PHASE_INSTANT = 0, PHASE_INTERVAL = 1 };

struct writer {
    struct story *story;
    struct json *json;
    double scale; // 0 if the times are real
    struct firefox_tables *tables;
    VECTOR(char *) schemas; // their names, by the type of event; the first is for zones
};

static void write_milliseconds(struct json *json, const char *key, int64_t nanoseconds)
{
    json_decimal(json, key, nanoseconds, 6);
}

static bool is_cpu_time(const struct story *story)
{
    return story->answer.unit == UNIT_NANOSECONDS && strcmp(story->answer.measure, "cpu") == 0;
}

static void write_samples(const struct writer *writer, const struct chapter *chapter)
{
    static const char *const weight_types[] = {
        [UNIT_COUNT] = "samples", [UNIT_NANOSECONDS] = "tracing-ms", [UNIT_BYTES] = "bytes"};
    struct json *json = writer->json;
    enum unit unit = writer->story->answer.unit;
    slot_vector slots = story_lay_out(writer->story, chapter, writer->scale);
    json_open_object(json, "samples");
    json_number(json, "length", (double)slots.count);
    json_text(json, "weightType", weight_types[unit]);
    FIREFOX_COLUMN (writer->story, "stack", i, slots.count)
        json_number(json, NULL,
                    slots.items[i].row ? firefox_stack(writer->tables, slots.items[i].row->stack) : NAN);
    FIREFOX_COLUMN (writer->story, "time", i, slots.count)
        write_milliseconds(json, NULL, slots.items[i].time);
    FIREFOX_COLUMN (writer->story, "weight", i, slots.count) {
        double weight = slots.items[i].row ? slots.items[i].row->weight : 0;
        if (unit == UNIT_NANOSECONDS && weight < 0x1p62)
            write_milliseconds(json, NULL, (int64_t)weight);
        else
            json_number(json, NULL, unit == UNIT_NANOSECONDS ? weight / MILLISECOND : weight);
    }
    if (is_cpu_time(writer->story))
        FIREFOX_COLUMN (writer->story, "threadCPUDelta", i, slots.count)
            json_number(json, NULL, i && slots.items[i - 1].row ? slots.items[i - 1].row->weight : 0);
    json_close_object(json);
    VECTOR_FREE(&slots);
}

static void write_markers(const struct writer *writer, const struct chapter *chapter)
{
    struct json *json = writer->json;
    struct story *story = writer->story;
    const struct episode *episodes = chapter->episodes;
    const struct episode_subject *subjects = story->episodes.subjects.items;
    size_t count = (size_t)(chapter->episodes_end - episodes);
    json_open_object(json, "markers");
    json_number(json, "length", (double)count);
    FIREFOX_COLUMN (story, "name", i, count)
        json_number(json, NULL, firefox_string(writer->tables, subjects[episodes[i].subject].name));
    FIREFOX_COLUMN (story, "startTime", i, count)
        write_milliseconds(json, NULL, episodes[i].time.start);
    FIREFOX_COLUMN (story, "endTime", i, count)
        if (subjects[episodes[i].subject].event)
            json_text(json, NULL, NULL);
        else
            write_milliseconds(json, NULL, episodes[i].time.end);
    FIREFOX_COLUMN (story, "phase", i, count)
        json_number(json, NULL, subjects[episodes[i].subject].event ? PHASE_INSTANT : PHASE_INTERVAL);
    FIREFOX_COLUMN (story, "category", i, count)
        json_number(json, NULL, CODE_UNKNOWN);
    FIREFOX_COLUMN (story, "data", i, count) {
        const struct episode_subject *subject = &subjects[episodes[i].subject];
        json_open_object(json, NULL);
        json_episode_details(json, story->profile, subject);
        // Last, so that it wins over a field of that name.
        json_text(json, "type", writer->schemas.items[subject->event ? subject->event->type : 0]);
        json_close_object(json);
    }
    json_close_object(json);
}

// As samply does, it tells the programs of one process apart by what follows a point.
static void write_pid(const struct story *story, const struct chapter *chapter)
{
    process_id process = story->profile->threads.items[chapter->thread].process;
    AUTO_FREE char *text = story->repeats_pid[process] ? text_format("%u.%u", chapter->pid, process)
                                                       : text_format("%u", chapter->pid);
    json_text(story->json, "pid", text);
}

static void write_thread(const struct writer *writer, const struct chapter *chapter)
{
    struct json *json = writer->json;
    json_open_object(json, NULL);
    json_text(json, "name",
              *chapter->thread_name || chapter->thread ? chapter->thread_name : writer->story->title);
    json_text(json, "processName", chapter->process_name);
    json_text(json, "processType", "default");
    write_pid(writer->story, chapter);
    json_number(json, "tid", chapter->tid);
    json_bool(json, "isMainThread", chapter->pid == chapter->tid);
    json_number(json, "processStartupTime", 0);
    json_number(json, "registerTime", 0);
    json_text(json, "processShutdownTime", NULL);
    json_text(json, "unregisterTime", NULL);
    json_open_array(json, "pausedRanges");
    json_close_array(json);
    firefox_write_stacks(writer->tables, chapter);
    write_samples(writer, chapter);
    write_markers(writer, chapter);
    firefox_write_strings(writer->tables);
    json_close_object(json);
}

// Without this, the profiler draws how fast any counter but memory changes, and not its value. The key is
// from a later version of the format, and upgrading keeps it.
static void write_counter_display(struct json *json, const char *name)
{
    json_open_object(json, "display");
    json_text(json, "graphType", "line-accumulated");
    json_text(json, "unit", "");
    json_text(json, "color", "grey");
    json_text(json, "markerSchemaLocation", NULL);
    json_number(json, "sortWeight", 50);
    json_text(json, "label", name);
    json_open_array(json, "tooltipRows");
    json_open_object(json, NULL);
    json_text(json, "type", "value");
    json_text(json, "source", "accumulated");
    json_text(json, "label", name);
    json_open_object(json, "format");
    json_text(json, "unit", "number");
    json_close_object(json);
    json_close_object(json);
    json_close_array(json);
    json_close_object(json);
}

// A counter's samples are changes. It is shown with the threads of its process.
static void write_counter(const struct writer *writer, const struct value *values, size_t count,
                          size_t thread)
{
    struct json *json = writer->json;
    const struct profile *profile = writer->story->profile;
    const struct value_track *track = &profile->tracks.items[values->track];
    json_open_object(json, NULL);
    json_text(json, "name", profile_text(profile, track->name));
    json_text(json, "description", profile_text(profile, track->name));
    json_text(json, "category", track->unit == UNIT_BYTES ? "Memory" : "Other");
    if (track->unit != UNIT_BYTES)
        write_counter_display(json, profile_text(profile, track->name));
    write_pid(writer->story, &writer->story->chapters.items[thread]);
    json_number(json, "mainThreadIndex", (double)thread);
    json_open_object(json, "samples");
    json_number(json, "length", (double)count);
    FIREFOX_COLUMN (writer->story, "time", i, count)
        write_milliseconds(json, NULL, values[i].time);
    FIREFOX_COLUMN (writer->story, "count", i, count)
        json_number(json, NULL, values[i].number - (i ? values[i - 1].number : 0));
    json_close_object(json);
    json_close_object(json);
}

static void write_counters(const struct writer *writer)
{
    const struct story *story = writer->story;
    AUTO_FREE size_t *first_threads = NEW_ARRAY(size_t, story->profile->processes.count); // plus one
    for (size_t i = story->chapters.count; i--;)
        first_threads[0] =
            first_threads[story->profile->threads.items[story->chapters.items[i].thread].process] = i + 1;
    value_vector values = story_values(story);
    size_t left_out = 0;
    json_open_array(writer->json, "counters");
    for (size_t first = 0, end = 0; first < values.count; first = end) {
        while (end < values.count && values.items[end].track == values.items[first].track)
            end++;
        size_t thread = first_threads[story->profile->tracks.items[values.items[first].track].process];
        if (thread)
            write_counter(writer, values.items + first, end - first, thread - 1);
        else
            left_out++;
    }
    json_close_array(writer->json);
    if (left_out)
        story_remark(story,
                     "plots left out, since their process has no samples, zones or events: %zu; --format "
                     "chrome has them",
                     left_out);
    VECTOR_FREE(&values);
}

static void write_field(struct json *json, const char *key, bool is_number)
{
    json_open_object(json, NULL);
    json_text(json, "key", key);
    json_text(json, "label", key);
    json_text(json, "format", is_number ? "integer" : "string");
    json_bool(json, "searchable", !is_number);
    json_close_object(json);
}

static void write_schema(struct json *json, const struct profile *profile, event_type_id id, const char *name)
{
    const struct event_type *type = &profile->event_types.items[id];
    json_open_object(json, NULL);
    json_text(json, "name", name);
    json_open_array(json, "display");
    json_text(json, NULL, "marker-chart");
    json_text(json, NULL, "marker-table");
    json_close_array(json);
    json_open_array(json, "data");
    for (uint32_t i = 0; i < type->field_count; i++)
        write_field(json, profile_text(profile, profile->event_fields.items[type->first_field + i].name),
                    false);
    if (id) {
        write_field(json, "lost", true);
        write_field(json, "occurrences", true);
    } else {
        write_field(json, "text", false);
        write_field(json, "value", false);
        write_field(json, "file", false);
        write_field(json, "line", false);
        write_field(json, "inexact", false);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_entry(struct json *json, const char *label, const char *value)
{
    json_open_object(json, NULL);
    json_text(json, "label", label);
    json_text(json, "format", "string");
    json_text(json, "value", value);
    json_close_object(json);
}

// The profiler shows these under "Profile Info".
static void write_facts(const struct story *story)
{
    struct json *json = story->json;
    json_open_array(json, "extra");
    json_open_object(json, NULL);
    json_text(json, "label", "wick");
    json_open_array(json, "entries");
    write_entry(json, "measure", story->answer.measure);
    VECTOR_EACH (fact, &story->profile->facts)
        write_entry(json, profile_text(story->profile, fact->key), profile_text(story->profile, fact->value));
    VECTOR_EACH (note, &story->profile->notes)
        write_entry(json, "note", profile_text(story->profile, *note));
    AUTO_FREE char *lost = text_format("%llu", (unsigned long long)profile_lost_samples(story->profile));
    if (profile_lost_samples(story->profile))
        write_entry(json, "lost samples", lost);
    json_close_array(json);
    json_close_object(json);
    json_close_array(json);
}

static void write_meta(const struct writer *writer)
{
    struct json *json = writer->json;
    const struct story *story = writer->story;
    double period =
        story->answer.unit == UNIT_NANOSECONDS ? answer_filter(&story->answer)->measure.period : 0;
    json_open_object(json, "meta");
    json_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_number(json, "version", GECKO_VERSION);
    json_text(json, "product", story->title);
    json_text(json, "importedFrom", "wick");
    json_number(json, "interval", period > 0 ? period / MILLISECOND : 1);
    json_number(json, "startTime", 0);
    json_number(json, "processType", 0);
    json_number(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true);
    json_bool(json, "symbolicationNotSupported", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_open_object(json, "sampleUnits");
    json_text(json, "time", "ms");
    json_text(json, "eventDelay", "ms");
    json_text(json, "threadCPUDelta", "ns");
    json_close_object(json);
    story_json_measure(story);
    if (writer->scale > 0)
        json_bool(json, "timeless", true);
    firefox_write_categories(json);
    json_open_array(json, "markerSchema");
    for (event_type_id id = 0; id < story->profile->event_types.count; id++)
        write_schema(json, story->profile, id, writer->schemas.items[id]);
    json_close_array(json);
    write_facts(story);
    json_close_object(json);
}

static void tell(struct story *story)
{
    struct writer writer = {story, story->json, story->profile->has_times ? 0 : story_scale(story),
                            .tables = firefox_tables_create(story)};
    VECTOR_PUSH(&writer.schemas, text_copy("Zone"));
    for (event_type_id id = 1; id < story->profile->event_types.count; id++) {
        string_id name = story->profile->event_types.items[id].name;
        VECTOR_PUSH(&writer.schemas, text_format("%s #%u", profile_text(story->profile, name), id));
    }
    write_meta(&writer);
    firefox_write_libraries(story);
    json_open_array(story->json, "threads");
    VECTOR_EACH (chapter, &story->chapters)
        write_thread(&writer, chapter);
    json_close_array(story->json);
    write_counters(&writer);
    firefox_tables_destroy(writer.tables);
    VECTOR_FREE_ALL(&writer.schemas);
}

struct error *export_firefox(const struct export_request *request, const struct export_sink *sink)
{
    return story_write(request, sink, EXTRACT_LINES, tell);
}

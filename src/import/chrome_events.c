// One trace event. Its phase says what it is, and may come last, so all of it is read before it is used.
#include "import/chrome_trace.h"

#include <math.h>

// An id, kept until all the keys of its event have come.
struct kept_id {
    uint32_t size;
    char text[124];
};

struct trace_event {
    char phase, scope;
    bool has_time, has_length, has_thread_length;
    int64_t time, length, thread_length;
    string_id name, file;
    uint32_t line, node;
    uint16_t cpu;
    double weight;
    uint64_t family; // tells apart asynchronous zones whose ids are equal
    struct kept_id pid, tid, id;
};

static void take_id(struct kept_id *id, struct json_reader *json)
{
    struct json_token token = json_take(json);
    id->size = MIN(token.size, sizeof id->text);
    memcpy(id->text, token.text, id->size);
}

static struct json_token token_of_id(const struct kept_id *id)
{
    return (struct json_token){id->text, id->size, JSON_TEXT};
}

static thread_id thread_of(struct trace *trace, const struct trace_event *event)
{
    struct json_token pid = token_of_id(&event->pid), tid = token_of_id(&event->tid);
    thread_id id = numbering_add(&trace->thread_keys, numbering_key(id_key(pid), id_key(tid)));
    if (id == trace->run.profile->threads.count)
        timed_run_add_thread(&trace->run, timed_run_process(&trace->run, pid), tid);
    return id;
}

// V8's samples, and most of what Chrome's own tools attach, are under "data".
static void read_data(struct trace *trace, struct json_reader *json)
{
    struct profile *profile = trace->run.profile;
    struct v8_store *store = &trace->pieces;
    attachment_enter(&trace->arguments, "data");
    JSON_MEMBERS (key, json) {
        enum json_kind kind = json_peek(json);
        notice_stated_measure(&store->piece.stated, profile, json, key);
        if (json_is(key, "cpuProfile")) {
            JSON_MEMBERS (inner, json)
                if (!v8_take_member(store, profile, json, inner))
                    json_skip(json);
        } else if (kind == JSON_ARRAY &&
                   (json_is(key, "timeDeltas") || json_is(key, "lines") || json_is(key, "weights"))) {
            v8_take_member(store, profile, json, key);
        } else if (kind == JSON_NUMBER && json_is(key, "startTime")) {
            struct json_token value = json_take(json);
            store->piece.has_start = json_to_scaled(value, 3, &store->piece.start);
            attachment_add(&trace->arguments, key, value);
        } else {
            attachment_take(&trace->arguments, json, key);
        }
    }
    attachment_enter(&trace->arguments, NULL);
}

static void read_arguments(struct trace *trace, struct json_reader *json, struct trace_event *event)
{
    JSON_MEMBERS (key, json) {
        enum json_kind kind = json_peek(json);
        if (kind == JSON_OBJECT && json_is(key, "data")) {
            read_data(trace, json);
            continue;
        }
        if (kind == JSON_TEXT && json_is(key, "file"))
            event->file = add_token_text(trace->run.profile, *json->next);
        else if (kind == JSON_NUMBER && json_is(key, "line"))
            event->line = whole_from(json_to_number(*json->next));
        attachment_take(&trace->arguments, json, key);
    }
}

// A stack that is spelled out, outermost frame first.
static uint32_t read_stack(struct trace *trace, struct json_reader *json)
{
    uint32_t node = 0;
    JSON_ITEMS (json) {
        struct named_frame named = {.name = take_text(trace->run.profile, json)};
        frame_id frame = add_named_frame(trace->run.profile, named);
        uint32_t parent = node;
        node = numbering_add(&trace->frame_ids, (uint64_t)parent << 32 | frame);
        node_tree_define(&trace->frames, node, parent, frame);
    }
    return node;
}

static char take_letter(struct json_reader *json)
{
    struct json_token token = json_take(json);
    return token.size == 1 ? token.text[0] : 0;
}

static void read_member(struct trace *trace, struct json_reader *json, struct json_token key,
                        struct trace_event *event)
{
    if (json_is(key, "ph")) {
        event->phase = take_letter(json);
    } else if (json_is(key, "ts")) {
        event->has_time = json_to_scaled(json_take(json), 3, &event->time);
    } else if (json_is(key, "name")) {
        event->name = take_text(trace->run.profile, json);
    } else if (json_is(key, "pid")) {
        take_id(&event->pid, json);
    } else if (json_is(key, "tid")) {
        take_id(&event->tid, json);
    } else if (json_is(key, "dur")) {
        event->has_length = json_to_scaled(json_take(json), 3, &event->length);
    } else if (json_is(key, "tdur")) {
        event->has_thread_length = json_to_scaled(json_take(json), 3, &event->thread_length);
    } else if (json_is(key, "args")) {
        read_arguments(trace, json, event);
    } else if (json_is(key, "cat") || json_is(key, "scope")) {
        event->family += id_key(json_take(json));
    } else if (json_is(key, "id")) {
        take_id(&event->id, json);
    } else if (json_is(key, "id2")) {
        JSON_MEMBERS (inner, json)
            take_id(&event->id, json);
    } else if (json_is(key, "s")) {
        event->scope = take_letter(json);
    } else if (json_is(key, "sf")) {
        event->node = numbering_add(&trace->frame_ids, id_key(json_take(json)));
    } else if (json_is(key, "stack")) {
        event->node = read_stack(trace, json);
    } else if (json_is(key, "weight")) {
        event->weight = json_take_number(json);
    } else if (json_is(key, "cpu")) {
        uint32_t cpu = take_index(json);
        event->cpu = (uint16_t)MIN(cpu, NO_CPU);
    } else {
        json_skip(json);
    }
}

// Returns false if the text ends inside it.
static bool read_members(struct trace *trace, struct json_reader *json, struct trace_event *event)
{
    memset(event, 0, offsetof(struct trace_event, pid));
    event->pid.size = event->tid.size = event->id.size = 0;
    event->cpu = NO_CPU;
    event->weight = NAN;
    attachment_clear(&trace->arguments);
    v8_drop_piece(&trace->pieces);
    JSON_MEMBERS (key, json)
        read_member(trace, json, key, event);
    return !json_has_stopped(json);
}

static bool is_named(const struct trace *trace, const struct trace_event *event, const char *name)
{
    return strcmp(profile_text(trace->run.profile, event->name), name) == 0;
}

static void add_metadata(struct trace *trace, const struct trace_event *event)
{
    struct profile *profile = trace->run.profile;
    struct json_token key, value;
    for (struct bytes text = attachment_text(&trace->arguments); attachment_next(&text, &key, &value);) {
        if (json_is(key, "name") && is_named(trace, event, "thread_name")) {
            thread_id thread = thread_of(trace, event);
            profile->threads.items[thread].name = add_token_text(profile, value);
        } else if (json_is(key, "name") && is_named(trace, event, "process_name")) {
            process_id process = timed_run_process(&trace->run, token_of_id(&event->pid));
            profile->processes.items[process].name = add_token_text(profile, value);
        } else if (json_is(key, "overflowed_at_ts")) {
            profile_add_note(profile, "The trace's buffer overflowed, so some events are missing.");
        }
    }
}

// A counter's values are numbers, so all before the last ": " of a line is the key.
static bool next_series(struct bytes *text, struct json_token *key, double *number)
{
    struct json_token value;
    if (!attachment_next(text, key, &value))
        return false;
    uint32_t start = value.size;
    while (start >= 2 && memcmp(value.text + start - 2, ": ", 2) != 0)
        start--;
    start = start >= 2 ? start : 0;
    key->size += start;
    *number = json_to_number((struct json_token){value.text + start, value.size - start, JSON_TEXT});
    return true;
}

static void add_counter(struct trace *trace, const struct trace_event *event)
{
    struct profile *profile = trace->run.profile;
    process_id process = event->pid.size ? timed_run_process(&trace->run, token_of_id(&event->pid)) : 0;
    struct json_token key, name = token_of_text(profile, event->name);
    byte_buffer *label = &trace->name;
    double number;
    trace->overfull_counters += trace->arguments.is_full;
    for (struct bytes text = attachment_text(&trace->arguments); next_series(&text, &key, &number);) {
        if (isnan(number))
            continue;
        label->count = 0;
        buffer_append(label, name.text, MIN(name.size, KIB));
        if (event->id.size)
            buffer_format(label, "[%.*s]", (int)event->id.size, event->id.text);
        enum unit unit = json_is(key, "bytes")         ? UNIT_BYTES
                         : json_is(key, "nanoseconds") ? UNIT_NANOSECONDS
                                                       : UNIT_COUNT;
        if (!label->count || !(json_is(key, "value") || unit != UNIT_COUNT ||
                               (key.size == name.size && !memcmp(key.text, name.text, key.size)))) {
            buffer_append(label, " ", label->count > 0);
            buffer_append(label, key.text, key.size);
        }
        struct value_track track = {profile_add_string(profile, (const char *)label->items, label->count),
                                    process, unit};
        VECTOR_PUSH(&profile->activity.values, {event->time, number, profile_add_track(profile, track)});
    }
}

// A sample's name says what was sampled. Without weights, there is only their number to tell.
static void add_sample(struct trace *trace, struct json_reader *json, const struct trace_event *event)
{
    struct profile *profile = trace->run.profile;
    string_id name = isnan(event->weight) ? 0 : event->name;
    double weight = isnan(event->weight) ? 1 : event->weight;
    if (!is_weight(weight)) {
        trace->unweighed++;
        return;
    }
    VECTOR_COVER(&trace->measure_by_name, (size_t)name + 1);
    uint32_t *measure = &trace->measure_by_name.items[name];
    struct error *error = *measure ? NULL : check_measure_count(profile);
    if (error) {
        json_fail(json, error);
        return;
    }
    if (!*measure)
        *measure = add_measure_named(profile, name ? name : profile_add_text(profile, "samples")) + 1u;
    VECTOR_PUSH(&profile->samples, {event->time, weight, event->node, thread_of(trace, event), event->cpu,
                                    .measure = (uint16_t)(*measure - 1)});
}

// Returns false if the event is no piece of a V8 profile.
static bool add_piece(struct trace *trace, const struct trace_event *event)
{
    struct v8_store *store = &trace->pieces;
    struct v8_piece *piece = &store->piece;
    bool is_whole = is_named(trace, event, "CpuProfile") && store->nodes.count > piece->from.nodes;
    bool is_first = is_named(trace, event, "Profile") && (event->phase == 'P' || piece->has_start);
    if (!is_whole && !is_first && !is_named(trace, event, "ProfileChunk"))
        return false;
    piece->profile = is_whole
                         ? store->pieces.count
                         : hash_bytes_64(event->id.text, event->id.size, id_key(token_of_id(&event->pid)));
    piece->time = event->time;
    piece->thread = thread_of(trace, event);
    piece->is_first = is_whole || is_first;
    v8_keep_piece(store);
    return true;
}

static zone_site_id site_of(struct trace *trace, const struct trace_event *event)
{
    bool has_place = event->file && event->line;
    return profile_add_zone_site(trace->run.profile, (struct zone_site){.name = event->name,
                                                                        .file = has_place ? event->file : 0,
                                                                        .line = has_place ? event->line : 0});
}

// Clang ends its -ftime-trace with the sum for each name, as a zone on a thread that does not exist.
static bool is_clang_total(const struct trace *trace, const struct trace_event *event)
{
    if (event->time || strncmp(profile_text(trace->run.profile, event->name), "Total ", 6) != 0)
        return false;
    struct json_token key, value;
    for (struct bytes text = attachment_text(&trace->arguments); attachment_next(&text, &key, &value);)
        if (json_is(key, "avg ms"))
            return true;
    return false;
}

static void add_complete(struct trace *trace, const struct trace_event *event)
{
    if (is_clang_total(trace, event)) {
        profile_add_note(trace->run.profile,
                         "Clang's \"Total\" events are left out, since they repeat the time of the others.");
        return;
    }
    int64_t length = event->has_length ? event->length : event->has_thread_length ? event->thread_length : -1;
    int64_t end = length < 0 ? NEVER_ENDED : MIN(event->time + length, INT64_C(1) << 61);
    timed_run_add_zone(&trace->run, thread_of(trace, event), event->time, end, site_of(trace, event),
                       attachment_text(&trace->arguments));
}

static void add_asynchronous(struct trace *trace, const struct trace_event *event, bool is_begin)
{
    struct loose_mark mark = {
        .key = hash_bytes_64(event->id.text, event->id.size, event->family + event->name),
        .site = is_begin ? site_of(trace, event) : 0,
        .thread = thread_of(trace, event),
    };
    timed_run_mark(&trace->run, mark, event->time, attachment_text(&trace->arguments));
}

static void add_timed(struct trace *trace, struct json_reader *json, const struct trace_event *event)
{
    struct timed_run *run = &trace->run;
    struct bytes text = attachment_text(&trace->arguments);
    switch (event->phase) {
    case 'X':
        add_complete(trace, event);
        break;
    case 'B':
        timed_run_begin(run, thread_of(trace, event), event->time, site_of(trace, event), text);
        break;
    case 'E':
        timed_run_end(run, thread_of(trace, event), event->time, event->name, text);
        break;
    case 'b':
    case 'S':
        add_asynchronous(trace, event, true);
        break;
    case 'e':
    case 'F':
        add_asynchronous(trace, event, false);
        break;
    case 'C':
        add_counter(trace, event);
        break;
    default:
        if (add_piece(trace, event))
            break;
        if (event->phase == 'P' && event->node)
            add_sample(trace, json, event);
        else if (strcmp(profile_text(run->profile, event->name), "CpuProfiler::StartProfiling") != 0)
            timed_run_add_event(run, event->scope == 'g' ? 0 : thread_of(trace, event), event->time,
                                event->name, event->node, text);
    }
}

void trace_read_event(struct trace *trace, struct json_reader *json)
{
    struct trace_event event;
    if (!read_members(trace, json, &event) || !event.phase)
        return;
    trace->has_events = true;
    if (event.phase == 'M')
        add_metadata(trace, &event);
    else if (!strchr("XBEbeSFCPiIRnTp",
                     event.phase)) // flows, objects and memory dumps have no place in a profile
        return;
    else if (event.has_time)
        add_timed(trace, json, &event);
    else
        trace->untimed++;
}

void trace_read_sample(struct trace *trace, struct json_reader *json)
{
    struct trace_event event;
    if (!read_members(trace, json, &event) || !event.node)
        return;
    if (event.has_time)
        add_sample(trace, json, &event);
    else
        trace->untimed++;
}

// The top of a Chrome trace, or of a .cpuprofile: both may have "samples", so one dialect reads them.
#include "import/chrome_trace.h"

#include "import/json_dialect.h"

static void *create(void)
{
    struct trace *trace = NEW(struct trace);
    timed_run_start(&trace->run, "chrome");
    return trace;
}

static void destroy(void *state)
{
    struct trace *trace = state;
    timed_run_free(&trace->run);
    numbering_free(&trace->thread_keys);
    numbering_free(&trace->frame_ids);
    node_tree_free(&trace->frames);
    v8_store_free(&trace->pieces);
    v8_store_free(&trace->whole);
    attachment_free(&trace->arguments);
    buffer_free(&trace->name);
    VECTOR_FREE(&trace->measure_by_name);
    free(trace);
}

static void read_stack_frame(struct trace *trace, struct json_reader *json, struct json_token id)
{
    struct profile *profile = trace->run.profile;
    uint32_t node = numbering_add(&trace->frame_ids, id_key(id)), parent = 0;
    struct named_frame frame = {0};
    JSON_MEMBERS (key, json)
        if (json_is(key, "name"))
            frame.name = take_text(profile, json);
        else if (json_is(key, "category"))
            frame.module = add_module_at(profile, take_text(profile, json));
        else if (json_is(key, "parent") && json_peek(json) != JSON_NULL)
            parent = numbering_add(&trace->frame_ids, id_key(json_take(json)));
        else if (json_is(key, "file") || json_is(key, "url"))
            frame.file = take_text(profile, json);
        else if (json_is(key, "line"))
            frame.line = whole_from(json_take_number(json));
        else
            json_skip(json);
    frame.line = frame.file ? frame.line : 0;
    if (!json_has_stopped(json))
        node_tree_define(&trace->frames, node, parent, add_named_frame(profile, frame));
}

static bool take_member(void *state, struct json_reader *json, struct json_token key, bool is_shared)
{
    struct trace *trace = state;
    if (is_shared)
        return false;
    if (json_is(key, "traceEvents")) {
        bool is_empty = json_peek(json) == JSON_ARRAY;
        JSON_ITEMS (json) {
            is_empty = false;
            trace_read_event(trace, json);
        }
        trace->has_events |= is_empty && !json_has_stopped(json);
    } else if (json_is(key, "stackFrames")) {
        trace->has_stack_frames = true;
        JSON_MEMBERS (id, json)
            read_stack_frame(trace, json, id);
    } else if (json_is(key, "samples")) {
        JSON_ITEMS (json)
            if (json_peek(json) == JSON_OBJECT)
                trace_read_sample(trace, json);
            else
                v8_take_sample(&trace->whole, json);
    } else if (json_is(key, "systemTraceEvents")) {
        if (json_take(json).size)
            profile_add_note(trace->run.profile,
                             "The system's own trace, under \"systemTraceEvents\", was not read.");
    } else {
        return v8_take_member(&trace->whole, trace->run.profile, json, key);
    }
    return true;
}

static bool is_trace(const struct trace *trace)
{
    return trace->has_events || trace->has_stack_frames || trace->run.profile->samples.count;
}

static bool is_recognised(const void *state)
{
    const struct trace *trace = state;
    VECTOR_EACH (node, &trace->whole.nodes) // any graph may have "nodes"
        if (node->hits > 0 || node->bytes > 0 || !node->frame || trace->whole.samples.count)
            return true;
    return is_trace(trace);
}

static struct error *finish_cpuprofile(struct trace *trace, struct profile **out)
{
    struct v8_store *store = &trace->whole;
    struct profile *profile = trace->run.profile;
    struct v8_piece *piece = &store->piece;
    profile->format = "cpuprofile";
    profile->has_times = store->samples.count && store->deltas.count;
    if (store->is_nested) // its start and end were taken for microseconds
        piece->has_start = piece->has_start && piece->has_end &&
                           time_from((double)piece->start * 1e6, &piece->start) &&
                           time_from((double)piece->end * 1e6, &piece->end);
    if (piece->has_start && piece->has_end) {
        profile->duration = MAX(piece->end - piece->start, 0);
        if (!store->has_timestamps) {
            timed_run_cover(&trace->run, piece->start);
            timed_run_cover(&trace->run, piece->end);
        }
    }
    piece->thread =
        profile_add_thread(profile, (struct thread){.name = profile_add_text(profile, "JavaScript")});
    v8_keep_piece(store);
    TRY(v8_add_samples(store, &trace->run));
    return timed_run_finish(&trace->run, out);
}

// The entries of "samples" need not name their process. They go to the one thread with their id that does.
static void give_samples_owners(const struct trace *trace)
{
    const struct profile *profile = trace->run.profile;
    process_id unnamed =
        numbering_find(&trace->run.process_keys, id_key((struct json_token){"", 0, JSON_TEXT}));
    CLEANUP(numbering_free) struct numbering tids = {0};
    AUTO_FREE thread_id *named = NEW_ARRAY(thread_id, profile->threads.count + 1); // by the tid's number
    for (thread_id id = 1; id < profile->threads.count; id++)
        if (profile->threads.items[id].process != unnamed) {
            thread_id *owner = &named[numbering_add(&tids, profile->threads.items[id].tid)];
            *owner = *owner ? NO_INDEX : id;
        }
    VECTOR_EACH (sample, &profile->samples) {
        struct thread thread = profile->threads.items[sample->thread];
        thread_id owner = thread.process == unnamed ? named[numbering_find(&tids, thread.tid)] : 0;
        sample->thread = owner && owner != NO_INDEX ? owner : sample->thread;
    }
}

static struct error *finish(void *state, const struct import_options *options, struct profile **out)
{
    (void)options;
    struct trace *trace = state;
    struct profile *profile = trace->run.profile;
    if (!is_trace(trace))
        return finish_cpuprofile(trace, out);
    give_samples_owners(trace);
    VECTOR_EACH (sample, &profile->samples)
        sample->stack = node_tree_stack(&trace->frames, profile, sample->stack);
    VECTOR_EACH (event, &profile->activity.events)
        event->stack = event->stack ? node_tree_stack(&trace->frames, profile, event->stack) : 0;
    TRY(node_tree_check(&trace->frames));
    TRY(v8_add_samples(&trace->pieces, &trace->run));
    v8_store_free(&trace->pieces);
    if (trace->untimed)
        profile_add_note(profile, "Events left out for want of a time in microseconds: %zu.", trace->untimed);
    if (trace->overfull_counters)
        profile_add_note(
            profile,
            "Counter events with more than 1 KiB of arguments: %zu. The numbers past that are in no plot.",
            trace->overfull_counters);
    note_unweighed(profile, trace->unweighed);
    return timed_run_finish(&trace->run, out);
}

const struct json_dialect chrome_dialect = {
    "Chrome traces, .cpuprofile", create, take_member, is_recognised, finish, destroy};

// Events are decoded as those of a file are, into a profile of the listener's own that keeps only their
// types.
#include "runtimes/dotnet_listener.h"

#include "os/process_list.h"
#include "profile/builder.h"
#include "provider/dotnet_methods.h"
#include "provider/nettrace_events.h"
#include "provider/windows_values.h"

enum { MOST_HELD_ZONES = 1 << 14 };

struct held_zone {
    int64_t start, end;
    thread_id thread;
    zone_site_id site;
    char *text;
};

struct dotnet_listener {
    const struct dotnet_port *port;
    struct jit_process *code;
    struct timeline *timeline;
    int64_t doubted_since;
    struct profile *profile;
    process_id process;
    struct nettrace_events events;
    struct numbering modules; // by the runtime's id
    u32_vector module_paths;
    // A rundown lists methods before their modules.
    VECTOR(struct listed_method {
        struct dotnet_code told;
        int64_t time;
    }) listed;
    struct arena listed_names;

    struct numbering inner_tids; // its numbers are the profile's threads
    VECTOR(struct thread_zones {
        int64_t latest; // of its zones on the timeline
        bool is_inside_zone;
    }) threads;
    bool has_listed_threads; // since the last flush

    // A zone is found as it ends, but a thread's must be passed on outermost first.
    VECTOR(struct held_zone) held;
    uint64_t unfinished;
    byte_buffer text;
};

static thread_id thread_of(struct dotnet_listener *listener, uint32_t inner_tid)
{
    thread_id thread = numbering_add(&listener->inner_tids, inner_tid);
    if (thread == listener->profile->threads.count) {
        bool is_contained = listener->port->inner_pid != listener->port->pid;
        profile_add_thread(listener->profile,
                           (struct thread){is_contained ? 0 : inner_tid, listener->process, 0});
        VECTOR_COVER(&listener->threads, (size_t)thread + 1);
    }
    return thread;
}

// In a PID namespace, events have other ids than wick sees. A thread that has ended keeps the id 0.
static void list_threads(struct dotnet_listener *listener)
{
    u32_vector tids = {0};
    process_list_threads(listener->port->pid, &tids);
    VECTOR_EACH (tid, &tids) {
        thread_id thread = thread_of(listener, process_inner_id(*tid));
        listener->profile->threads.items[thread].tid = *tid;
    }
    VECTOR_FREE(&tids);
    listener->has_listed_threads = true;
}

static struct event_origin origin_of(const struct dotnet_listener *listener, thread_id thread, int64_t time)
{
    return (struct event_origin){
        .time = time, .pid = listener->port->pid, .tid = listener->profile->threads.items[thread].tid};
}

static const char *site_name(const struct dotnet_listener *listener, zone_site_id site)
{
    return profile_text(listener->profile, listener->profile->zones->sites.items[site].name);
}

static void post_for_process(struct dotnet_listener *listener, const struct held_zone *zone)
{
    struct event_origin origin = origin_of(listener, zone->thread, zone->start);
    struct timeline_zone posted = {site_name(listener, zone->site), zone->text, false, 0};
    if (zone->end == INT64_MAX) {
        posted.key = listener->unfinished++;
        timeline_begin(listener->timeline, origin, &posted);
    } else {
        timeline_span(listener->timeline, origin, zone->end, &posted);
    }
}

static void receive_zone(void *context, const struct found_zone *found)
{
    struct dotnet_listener *listener = context;
    struct held_zone zone = {
        found->start, found->end, found->thread, found->site,
        text_format("%.*s", (int)found->text.size, found->text.size ? (const char *)found->text.data : "")};
    if (found->may_overlap || !listener->profile->threads.items[zone.thread].tid) {
        post_for_process(listener, &zone);
        free(zone.text);
    } else {
        VECTOR_PUSH(&listener->held, zone);
    }
}

static int by_thread_and_start(const void *left, const void *right)
{
    const struct held_zone *a = left, *b = right;
    return a->thread != b->thread ? ORDER(a->thread, b->thread)
           : a->start != b->start ? ORDER(a->start, b->start)
                                  : ORDER(b->end, a->end);
}

static void post_edge(struct dotnet_listener *listener, const struct held_zone *zone, bool is_begin)
{
    int64_t time = listener->threads.items[zone->thread].latest = is_begin ? zone->start : zone->end;
    struct timeline_zone posted = {site_name(listener, zone->site), is_begin ? zone->text : NULL, true, 0};
    (is_begin ? timeline_begin : timeline_end)(listener->timeline, origin_of(listener, zone->thread, time),
                                               &posted);
}

// The zones are one thread's, sorted. One that does not nest among them goes to the process.
static void post_nested(struct dotnet_listener *listener, const struct held_zone *zones, size_t count)
{
    VECTOR(const struct held_zone *) open = {0};
    for (const struct held_zone *zone = zones; zone < zones + count; zone++) {
        while (open.count && VECTOR_LAST(&open)->end <= zone->start)
            post_edge(listener, open.items[--open.count], false);
        if (zone->start < listener->threads.items[zone->thread].latest || zone->end == INT64_MAX ||
            (open.count && zone->end > VECTOR_LAST(&open)->end)) {
            post_for_process(listener, zone);
            continue;
        }
        post_edge(listener, zone, true);
        VECTOR_PUSH(&open, zone);
    }
    while (open.count)
        post_edge(listener, open.items[--open.count], false);
    VECTOR_FREE(&open);
}

static void mark_threads_inside_zones(struct dotnet_listener *listener, bool is_inside)
{
    VECTOR_EACH (zone, &listener->events.zones.started)
        if (zone->is_open && zone->reach == REACH_THREAD)
            listener->threads.items[zone->thread].is_inside_zone = is_inside;
}

static void post_held(struct dotnet_listener *listener, bool takes_all)
{
    VECTOR_SORT(&listener->held, by_thread_and_start);
    mark_threads_inside_zones(listener, !takes_all);
    struct held_zone *zones = listener->held.items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < listener->held.count; first = end) {
        while (end < listener->held.count && zones[end].thread == zones[first].thread)
            end++;
        if (listener->threads.items[zones[first].thread].is_inside_zone) {
            memmove(zones + kept, zones + first, (end - first) * sizeof *zones);
            kept += end - first;
            continue;
        }
        post_nested(listener, zones + first, end - first);
        for (size_t i = first; i < end; i++)
            free(zones[i].text);
    }
    listener->held.count = kept;
    mark_threads_inside_zones(listener, false);
}

static void post_event(struct dotnet_listener *listener, const struct event *event)
{
    const struct profile *profile = listener->profile;
    struct event_type type = profile->event_types.items[event->type];
    struct timeline_field fields[EVENT_MAX_FIELDS];
    for (uint32_t i = 0; i < type.field_count; i++) {
        struct event_field field = profile->event_fields.items[type.first_field + i];
        fields[i] = (struct timeline_field){profile_text(profile, field.name), field.kind};
    }
    const byte_buffer *values = &profile->activity.fields;
    timeline_event(listener->timeline, origin_of(listener, event->thread, event->time),
                   profile_text(profile, type.name), fields, type.field_count,
                   (struct bytes){values->items + event->fields, values->count - event->fields});
}

static void show(struct dotnet_listener *listener, const struct nettrace_event *event, int64_t time)
{
    struct profile *profile = listener->profile;
    thread_id thread = thread_of(listener, event->tid);
    if (!profile->threads.items[thread].tid && !listener->has_listed_threads)
        list_threads(listener);
    nettrace_events_add(&listener->events, event, (struct event){.time = time, .thread = thread});
    VECTOR_EACH (row, &profile->activity.events)
        post_event(listener, row);
    VECTOR_EACH (value, &profile->activity.values) {
        struct value_track track = profile->tracks.items[value->track];
        timeline_value(listener->timeline, origin_of(listener, 0, value->time),
                       profile_text(profile, track.name), track.unit, value->number);
    }
    activity_clear(&profile->activity);
}

static void learn_module(struct dotnet_listener *listener, const struct dotnet_code *told)
{
    uint32_t module = numbering_add(&listener->modules, told->module);
    VECTOR_COVER(&listener->module_paths, (size_t)module + 1);
    listener->module_paths.items[module] = add_utf16(listener->profile, told->names);
}

static void announce(struct dotnet_listener *listener, const struct dotnet_code *told, int64_t time)
{
    uint32_t module = numbering_find(&listener->modules, told->module);
    listener->text.count = 0;
    dotnet_put_method_name(&listener->text, told->names);
    VECTOR_PUSH(&listener->text, 0);
    struct jit_code code = {told->start,
                            told->size,
                            time,
                            listener->doubted_since,
                            told->news == RANGE_PRESENT,
                            .name = (const char *)listener->text.items};
    code.module = module ? profile_text(listener->profile, listener->module_paths.items[module]) : NULL;
    jit_announce(listener->code, &code);
}

static void learn_code(struct dotnet_listener *listener, const struct nettrace_event *event, int64_t time)
{
    struct dotnet_code told = dotnet_code_of(event->kind->dotnet, event->kind->id, event->payload);
    if (!told.is_method) {
        learn_module(listener, &told);
    } else if (told.news == RANGE_WENT) {
        jit_withdraw(listener->code, time, told.start, told.size);
    } else if (told.news == RANGE_PRESENT && told.names.size) {
        told.names.data = (const uint8_t *)arena_text(&listener->listed_names, (const char *)told.names.data,
                                                      told.names.size);
        VECTOR_PUSH(&listener->listed, {told, time});
    } else {
        announce(listener, &told, time);
    }
}

void dotnet_listener_flush(struct dotnet_listener *listener)
{
    VECTOR_EACH (method, &listener->listed)
        announce(listener, &method->told, method->time);
    VECTOR_FREE(&listener->listed);
    arena_free(&listener->listed_names);
    post_held(listener, listener->held.count > MOST_HELD_ZONES);
    listener->has_listed_threads = false;
}

void dotnet_listener_take(struct dotnet_listener *listener, const struct nettrace_event *event, bool is_shown)
{
    int64_t time = event->time - listener->port->clock_offset;
    if (event->lost_before)
        event_zones_forget(&listener->events.zones, thread_of(listener, event->tid));
    if (dotnet_tells_of_code(event->kind->dotnet, event->kind->id))
        learn_code(listener, event, time);
    if (is_shown)
        show(listener, event, time);
}

void dotnet_listener_doubt(struct dotnet_listener *listener, int64_t time)
{
    listener->doubted_since = time;
    event_zones_forget(&listener->events.zones, 0);
}

struct dotnet_listener *dotnet_listener_create(const struct dotnet_port *port, struct jit_process *code,
                                               struct timeline *timeline)
{
    struct dotnet_listener *listener = NEW(struct dotnet_listener);
    *listener =
        (struct dotnet_listener){port, code, timeline, JIT_ALWAYS, .profile = profile_create("nettrace")};
    listener->process = profile_add_process(listener->profile, (struct process){.pid = port->pid});
    listener->events.zones = (struct event_zones){listener->profile, receive_zone, .context = listener};
    return listener;
}

void dotnet_listener_destroy(struct dotnet_listener *listener)
{
    event_zones_finish(&listener->events.zones);
    post_held(listener, true);
    nettrace_events_free(&listener->events);
    profile_destroy(listener->profile);
    numbering_free(&listener->modules);
    VECTOR_FREE(&listener->module_paths);
    numbering_free(&listener->inner_tids);
    VECTOR_FREE(&listener->threads);
    VECTOR_FREE(&listener->held);
    buffer_free(&listener->text);
    free(listener);
}

#include "import/timed_run.h"

#include <math.h>

void timed_run_start(struct timed_run *run, const char *format)
{
    *run = (struct timed_run){
        .profile = profile_create(format),
        .texts = profile_create(format),
        .earliest = INT64_MAX,
        .latest = INT64_MIN,
    };
    run->profile->has_times = true;
}

void timed_run_free(struct timed_run *run)
{
    profile_destroy(run->profile);
    profile_destroy(run->texts);
    VECTOR_FREE(&run->frame_of_site);
    numbering_free(&run->process_keys);
    VECTOR_EACH (thread, &run->threads) {
        VECTOR_FREE(&thread->zones);
        VECTOR_FREE(&thread->edges);
    }
    VECTOR_FREE(&run->threads);
    VECTOR_FREE(&run->marks);
    VECTOR_FREE(&run->event_types);
}

// An id that is no number that a system would give serves as the name instead, and gives NO_INDEX.
static uint32_t split_id(struct profile *profile, struct json_token id, string_id *name)
{
    double number = json_to_number(id);
    *name = index_from(number) == NO_INDEX ? add_token_text(profile, id) : 0;
    return index_from(number);
}

process_id timed_run_process(struct timed_run *run, struct json_token pid)
{
    process_id id = numbering_add(&run->process_keys, id_key(pid));
    if (id == run->profile->processes.count) {
        struct process process = {0};
        process.pid = split_id(run->profile, pid, &process.name);
        profile_add_process(run->profile, process);
    }
    return id;
}

thread_id timed_run_add_thread(struct timed_run *run, process_id process, struct json_token tid)
{
    struct thread thread = {.process = process};
    thread.tid = split_id(run->profile, tid, &thread.name);
    return profile_add_thread(run->profile, thread);
}

static string_id add_text(struct timed_run *run, struct bytes text)
{
    return profile_add_string(run->texts, (const char *)text.data, text.size);
}

static struct loose_thread *loose_thread(struct timed_run *run, thread_id thread)
{
    VECTOR_COVER(&run->threads, (size_t)thread + 1);
    return &run->threads.items[thread];
}

uint32_t timed_run_add_zone(struct timed_run *run, thread_id thread, int64_t start, int64_t end,
                            zone_site_id site, struct bytes text)
{
    struct loose_thread *loose = loose_thread(run, thread);
    timed_run_cover(run, start);
    if (end != NEVER_ENDED)
        timed_run_cover(run, end);
    VECTOR_PUSH(&loose->zones, {time_key(start), MAX(start, end), site, add_text(run, text)});
    return (uint32_t)loose->zones.count - 1;
}

void timed_run_set_end(struct timed_run *run, thread_id thread, uint32_t position, int64_t end)
{
    struct loose_zone *zone = &run->threads.items[thread].zones.items[position];
    zone->end = MAX(end, key_time(zone->start));
    timed_run_cover(run, end);
}

void timed_run_begin(struct timed_run *run, thread_id thread, int64_t time, zone_site_id site,
                     struct bytes text)
{
    uint32_t position = timed_run_add_zone(run, thread, time, NEVER_ENDED, site, text);
    string_id name = run->profile->zones->sites.items[site].name;
    VECTOR_PUSH(&run->threads.items[thread].edges, {time_key(time), name, false, position & INT32_MAX});
}

void timed_run_end(struct timed_run *run, thread_id thread, int64_t time, string_id name, struct bytes text)
{
    struct loose_thread *loose = loose_thread(run, thread);
    timed_run_cover(run, time);
    VECTOR_PUSH(&loose->edges, {time_key(time), name, true, add_text(run, text) & INT32_MAX});
}

void timed_run_mark(struct timed_run *run, struct loose_mark mark, int64_t time, struct bytes text)
{
    timed_run_cover(run, time);
    mark.time = time_key(time);
    mark.text = add_text(run, text);
    VECTOR_PUSH(&run->marks, mark);
}

void timed_run_take_zone(void *context, const struct found_zone *zone)
{
    struct timed_run *run = context;
    if (!zone->may_overlap) {
        timed_run_add_zone(run, zone->thread, zone->start, zone->end, zone->site, zone->text);
        return;
    }
    uint64_t key = ~(uint64_t)run->marks.count; // the run's own keys count upwards
    timed_run_mark(run, (struct loose_mark){.key = key, zone->site, .thread = zone->thread}, zone->start,
                   zone->text);
    if (zone->end != NEVER_ENDED)
        timed_run_mark(run, (struct loose_mark){.key = key, .thread = zone->thread}, zone->end,
                       (struct bytes){0});
}

// The keys of events with one name may differ, and a type's fields may not, so they share one field.
void timed_run_add_event(struct timed_run *run, thread_id thread, int64_t time, string_id name,
                         stack_id stack, struct bytes text)
{
    struct profile *profile = run->profile;
    VECTOR_COVER(&run->event_types, (size_t)name + 1);
    event_type_id *type = &run->event_types.items[name];
    if (!*type) {
        struct event_field field = {profile_add_text(profile, "text"), FIELD_TEXT};
        *type = profile_add_event_type(profile, name ? name : profile_add_text(profile, "(unnamed)"),
                                       EVENT_MESSAGE, &field, 1);
    }
    byte_buffer *fields = &profile->activity.fields;
    VECTOR_PUSH(&profile->activity.events,
                {time, fields->count, 1, *type, thread, stack, NO_CPU, .has_fields = true});
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] == '\n')
            buffer_text(fields, ", ");
        else
            VECTOR_PUSH(fields, text.data[at]);
    VECTOR_PUSH(fields, 0);
}

#define EACH_TIME(profile, statement)                  \
    do {                                               \
        VECTOR_EACH (row, &(profile)->samples)         \
            statement;                                 \
        VECTOR_EACH (row, &(profile)->activity.events) \
            statement;                                 \
        VECTOR_EACH (row, &(profile)->activity.values) \
            statement;                                 \
    } while (0)

static uint32_t next_unused(const struct numbering *used, uint32_t *last)
{
    while (numbering_find(used, ++*last)) {
    }
    return *last;
}

// Tables and tracks tell processes and threads apart by their ids, so those without get ones that are free.
static void number_tasks(struct profile *profile)
{
    CLEANUP(numbering_free) struct numbering used = {0};
    VECTOR_EACH (process, &profile->processes)
        numbering_add(&used, process->pid);
    VECTOR_EACH (thread, &profile->threads)
        numbering_add(&used, thread->tid);
    uint32_t last_pid = 0, last_tid = 0;
    VECTOR_EACH (process, &profile->processes)
        if (process->pid == NO_INDEX)
            process->pid = profile->processes.count > 2 ? next_unused(&used, &last_pid) : 0;
    VECTOR_EACH (thread, &profile->threads)
        if (thread->tid == NO_INDEX)
            thread->tid = next_unused(&used, &last_tid);
}

// Where a format must have processes and the source had none, it has just one, with no id and no name.
static void drop_stand_in_process(struct profile *profile)
{
    if (profile->processes.count != 2 || profile->processes.items[1].pid || profile->processes.items[1].name)
        return;
    profile->processes.count = 1;
    VECTOR_EACH (thread, &profile->threads)
        thread->process = 0;
    VECTOR_EACH (track, &profile->tracks)
        track->process = 0;
}

struct error *timed_run_finish(struct timed_run *run, struct profile **out)
{
    struct profile *profile = run->profile;
    number_tasks(profile);
    drop_stand_in_process(profile);
    if (!profile->has_times) {
        EACH_TIME(profile, row->time = 0);
    } else {
        EACH_TIME(profile, timed_run_cover(run, row->time));
        if (run->earliest > run->latest)
            timed_run_cover(run, 0);
        EACH_TIME(profile, row->time -= run->earliest);
        profile->duration = run->latest - run->earliest;
        TRY(timed_run_nest_zones(run));
    }
    *out = profile;
    run->profile = NULL;
    return NULL;
}

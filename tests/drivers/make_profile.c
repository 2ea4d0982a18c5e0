// Turns the rows that tests/cli/profiles.py writes, one a line with tabs between the fields, into a .wick
// file on standard output. The rows are distinct, so each gets the next id of its table.
#include "profile/builder.h"
#include "profile/file_zones.h"
#include "profile/phase.h"
#include "profile/zone_nester.h"

#include <stdio.h>

struct row {
    struct profile *profile;
    char *rest;
    struct zone_nester *nester;
};

static const char *take_text(struct row *row)
{
    const char *field = strsep(&row->rest, "\t\n");
    return field ? field : "";
}

static string_id take_string(struct row *row)
{
    return profile_add_text(row->profile, take_text(row));
}

// The numbers are its time, step, site, key, flags, and its track's kind, thread and site.
static void add_zone_step(struct row *row, string_id name, string_id text, const double *real,
                          const uint32_t *id)
{
    struct string own = row->profile->strings.items[name], said = row->profile->strings.items[text];
    struct zone_details details = {
        {(const uint8_t *)own.text, own.length}, {(const uint8_t *)said.text, said.length}, .value = 0};
    struct zone_place place = {id[5], id[6], id[7]};
    struct zone_lane *lane =
        zone_nester_lane(row->nester, row->profile->threads.items[place.thread].process, place);
    struct zone_mark mark = {id[1],
                             (int64_t)real[0],
                             id[3],
                             {id[2], 0, place.kind == ZONE_TRACK_PROCESS ? place.thread : 0, id[4]},
                             name || text ? &details : NULL};
    if (!zone_track_nests(place.kind))
        zone_mark(lane, &mark);
    else if (mark.step == ZONE_MARK_END)
        zone_end(lane, mark.time, mark.kind.site);
    else
        zone_begin(lane, mark.time, mark.kind.site);
    if (zone_track_nests(place.kind) && mark.details)
        zone_describe(lane, &details);
}

static void add_note(void *profile, const char *text)
{
    profile_add_note(profile, "%s", text);
}

static void finish_zones(struct profile *profile, struct zone_nester *nester)
{
    u32_vector tracks = {0};
    zone_nester_finish(nester, profile->duration);
    zone_nester_explain(nester, add_note, profile);
    zone_nester_deliver(nester, profile, &tracks);
    zone_nester_destroy(nester);
    VECTOR_FREE(&tracks);
}

// Every row is its kind, two texts and then numbers.
static void add_row(struct row *row)
{
    struct profile *profile = row->profile;
    const char *kind = take_text(row);
    string_id name = take_string(row), other = take_string(row);
    double real[9];
    uint32_t id[9];
    for (size_t i = 0; i < COUNT_OF(real); i++) {
        real[i] = strtod(take_text(row), NULL);
        id[i] = real[i] <= UINT32_MAX ? (uint32_t)real[i] : 0;
    }

    if (strcmp(kind, "module") == 0)
        profile_add_module(profile, (struct module){.name = name, .path = other, .kind = id[0]});
    else if (strcmp(kind, "function") == 0)
        profile_add_function(profile, (struct function){name, id[0], id[1]});
    else if (strcmp(kind, "site") == 0)
        profile_add_site(profile, (struct site){id[0], name, id[1], id[2], id[2] != 0});
    else if (strcmp(kind, "frame") == 0)
        profile_add_frame(profile, (struct frame){.site = id[0], .module = id[1], .offset = id[2]});
    else if (strcmp(kind, "stack") == 0)
        profile_add_stack(profile, id[0], id[1]);
    else if (strcmp(kind, "process") == 0)
        profile_add_process(profile, (struct process){id[0], name, 0});
    else if (strcmp(kind, "thread") == 0)
        profile_add_thread(profile, (struct thread){id[0], id[1], name});
    else if (strcmp(kind, "measure") == 0)
        profile_add_measure(profile, (struct measure){name, id[0], real[1]});
    else if (strcmp(kind, "wait") == 0)
        profile_add_wait(profile, (struct wait){id[0], id[1], id[2], id[3], id[4], 0, (uint8_t)id[5],
                                                (uint8_t)id[6], (uint8_t)id[7], QUALITY_EXACT});
    else if (strcmp(kind, "span") == 0)
        profile_add_span(profile, (struct span){(int64_t)real[0], (int64_t)real[1], id[2], id[3],
                                                (uint16_t)id[4], (uint8_t)id[5], (uint8_t)id[6]});
    else if (strcmp(kind, "zone site") == 0)
        profile_add_zone_site(profile, (struct zone_site){name, 0, other, id[0], id[1]});
    else if (strcmp(kind, "zone") == 0)
        add_zone_step(row, name, other, real, id);
    else if (strcmp(kind, "frame mark") == 0)
        activity_add_event(
            &profile->activity,
            (struct event){(int64_t)real[0], .count = 1, .thread = id[1], .cpu = NO_CPU,
                           .type = profile_add_event_type(profile, name, EVENT_FRAME_MARK, NULL, 0)},
            (struct bytes){0});
    else if (strcmp(kind, "value") == 0)
        VECTOR_PUSH(&profile->activity.values,
                    {(int64_t)real[0], real[1],
                     profile_add_track(profile, (struct value_track){name, id[2] ? id[2] : 1, UNIT_COUNT})});
    else if (strcmp(kind, "reading") == 0)
        VECTOR_PUSH(&profile->readings, {name, other, PHASE_ACTUAL, UNIT_NANOSECONDS, real[0]});
    else if (strcmp(kind, "fact") == 0)
        profile_set_fact(profile, profile_text(profile, name), profile_text(profile, other));
    else if (strcmp(kind, "note") == 0)
        profile_add_note(profile, "%s", profile_text(profile, name));
    else if (strcmp(kind, "run") == 0)
        profile->duration = (int64_t)real[0], profile->lost = id[1];
    else
        VECTOR_PUSH(&profile->samples, {(int64_t)real[0], real[1], id[2], id[3], (uint16_t)id[4],
                                        (uint16_t)id[5], (uint8_t)id[6]});
}

int main(void)
{
    AUTO_PROFILE struct profile *profile = profile_create("wick");
    profile->has_times = true;
    AUTO_FREE char *line = NULL;
    struct zone_nester *nester = zone_nester_create();
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;)
        add_row(&(struct row){profile, line, nester});
    finish_zones(profile, nester);
    profile_finish(profile);

    byte_buffer file = {0};
    struct file_writer *writer = file_writer_create(profile);
    file_writer_add(writer, profile->samples.items, profile->samples.count, &file);
    file_writer_add_activity(writer, &profile->activity, &file);
    file_writer_add_all_zones(writer, &file);
    file_writer_end(writer, &file);
    file_writer_destroy(writer);
    bool failed = fwrite(file.items, 1, file.count, stdout) != file.count;
    buffer_free(&file);
    return failed;
}

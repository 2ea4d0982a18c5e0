// The timeline's tracks of zones and locks, and the requests `zone_boxes` and `zone`. A track of the timeline
// is rows of boxes: the depths of one of the profile's tracks or, for a lock, of one for each thread.
#include "api/frames.h"
#include "api/session.h"
#include "api/zones.h"
#include "profile/runtime_waits.h"
#include "query/key.h"
#include "query/zone_boxes.h"
#include "json/zones.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_ROWS = 384, // of one track
    MOST_ROWS_ASKED = 512,
    MOST_CALLS = 32,
    QUICK_BUDGET = 1000000, // zones, which take some 10 ms
};

typedef VECTOR(struct zone_box_row) row_vector;

// A row is two thirds of a line.
static uint32_t lines_for(uint32_t rows)
{
    return (MIN(rows, MOST_ROWS) * 2 + 2) / 3;
}

static process_id process_of(const struct profile *profile, const struct zone_track *track)
{
    return profile->threads.items[track->place.thread].process;
}

static bool has_gc_pauses(const struct profile *profile, const struct zone_track *track)
{
    VECTOR_EACH (block, &track->blocks)
        for (uint32_t i = 0; i < (*block)->tally_count; i++)
            if (strcmp(zone_site_name(profile, (*block)->tallies[i].kind.site), GC_PAUSE_ZONE) == 0)
                return true;
    return false;
}

static void list_zone_tracks(const struct profile *profile, extra_track_vector *tracks)
{
    static const char *const names[] = {
        [ZONE_TRACK_THREAD] = "zones", [ZONE_TRACK_PROCESS] = "tasks", [ZONE_TRACK_RECORDING] = "marks"};
    for (zone_track_id id = 1; profile->zones && id < profile->zones->tracks.count; id++) {
        const struct zone_track *track = &profile->zones->tracks.items[id];
        enum zone_track_kind kind = track->place.kind;
        if (!track->count || kind == ZONE_TRACK_LOCK)
            continue;
        // Pauses explain the gaps in all the threads, of which a runtime has dozens.
        bool is_gc = kind == ZONE_TRACK_PROCESS && has_gc_pauses(profile, track);
        const char *name =
            kind == ZONE_TRACK_FIBRE ? zone_site_name(profile, track->place.site) : names[kind];
        VECTOR_PUSH(tracks,
                    {id, is_gc ? "GC and tasks" : name, kind == ZONE_TRACK_THREAD ? track->place.thread : 0,
                     process_of(profile, track), .lines = lines_for(track->depth), .is_first = is_gc});
    }
}

static bool is_same_lock(const struct profile *profile, const struct zone_track *a,
                         const struct zone_track *b)
{
    return a->place.kind == ZONE_TRACK_LOCK && b->place.kind == ZONE_TRACK_LOCK &&
           a->place.site == b->place.site && process_of(profile, a) == process_of(profile, b);
}

// A lock has the id of its first track.
static void list_lock_tracks(const struct profile *profile, extra_track_vector *tracks)
{
    size_t first = tracks->count;
    CLEANUP(index_free) struct index index = {0};
    for (zone_track_id id = 1; profile->zones && id < profile->zones->tracks.count; id++) {
        const struct zone_track *all = profile->zones->tracks.items, *track = &all[id];
        if (track->place.kind != ZONE_TRACK_LOCK)
            continue;
        uint32_t hash = hash_pair(track->place.site, process_of(profile, track)), number = 0;
        INDEX_PROBE (slot, &index, hash)
            if (is_same_lock(profile, track, &all[tracks->items[slot->id - 1].id]))
                number = slot->id;
        if (!number) {
            VECTOR_PUSH(tracks, {id, zone_site_name(profile, track->place.site),
                                 .process = process_of(profile, track)});
            index_add(&index, hash, number = (uint32_t)tracks->count);
        }
        uint32_t *rows = &tracks->items[number - 1].lines;
        *rows = MIN(*rows + track->depth, MOST_ROWS);
    }
    for (size_t i = first; i < tracks->count; i++)
        tracks->items[i].lines = lines_for(tracks->items[i].lines);
}

const struct track_provider zone_track_provider = {"zones", 'z', list_zone_tracks};
const struct track_provider lock_track_provider = {"lock", 'l', list_lock_tracks};

// Adds up to `count` of the rows of the timeline's track `id`, from row `first` on. Returns how many it has.
static uint64_t add_rows(const struct profile *profile, zone_track_id id, uint64_t first, uint64_t count,
                         row_vector *rows)
{
    const struct zone_track *all = profile->zones->tracks.items;
    size_t end = all[id].place.kind == ZONE_TRACK_LOCK ? profile->zones->tracks.count : id + 1;
    uint64_t row = 0;
    for (zone_track_id other = id; other < end; other++) {
        if (other != id && !is_same_lock(profile, &all[id], &all[other]))
            continue;
        for (uint64_t at = MAX(row, first); at < MIN(row + all[other].depth, first + count); at++)
            VECTOR_PUSH(rows, {other, (uint32_t)(at - row), {0}});
        row += all[other].depth;
    }
    return row;
}

void json_zone_row_place(struct json *json, const struct profile *profile, zone_track_id id, uint32_t depth)
{
    const struct zone_track *all = profile->zones->tracks.items;
    zone_track_id first = id;
    uint64_t row = depth;
    for (zone_track_id other = id; all[id].place.kind == ZONE_TRACK_LOCK && --other;)
        if (is_same_lock(profile, &all[id], &all[other])) {
            first = other;
            row += all[other].depth;
        }
    AUTO_FREE char *key = text_format("%c%u", all[id].place.kind == ZONE_TRACK_LOCK ? 'l' : 'z', first);
    json_text(json, "track", key);
    json_number(json, "row", (double)row);
}

void request_measure_time(struct request *request)
{
    request->everything.measure = (struct measure_spec){.name = "wall", .unit = UNIT_NANOSECONDS};
}

// Returns 0 if the profile has no such track, which it may have had in another file or may get later.
static zone_track_id parse_track(struct request *request, const char *text)
{
    const struct zone_store *store = request->session->profile->zones;
    if (!text || (*text != 'z' && *text != 'l')) {
        request_check(request, "track", error_new(ERROR_USAGE, "it must be the key of a track of zones"));
        return 0;
    }
    int64_t id = request_parse_integer(request, "track", text + 1, 0, UINT32_MAX);
    return store && (size_t)id < store->tracks.count ? (zone_track_id)id : 0;
}

static void write_boxes(struct request *request, const struct zone_box_row *row)
{
    struct json *json = request->json;
    const struct profile *profile = request->session->profile;
    const struct zone_track *track = &profile->zones->tracks.items[row->track];
    const struct thread *thread = &profile->threads.items[track->place.thread];
    json_open_object(json, NULL);
    json_short_text(json, "thread",
                    track->place.kind == ZONE_TRACK_LOCK ? name_or_unknown(profile, thread->name) : NULL);
    JSON_COLUMN(json, "start", json_number, box, &row->boxes, (double)box->time.start);
    JSON_COLUMN(json, "length", json_number, box, &row->boxes, (double)range_length(box->time));
    JSON_COLUMN(json, "covered", json_number, box, &row->boxes, (double)box->covered);
    JSON_COLUMN(json, "count", json_number, box, &row->boxes, (double)box->count);
    JSON_COLUMN(json, "mixed", json_number, box, &row->boxes, box->is_mixed);
    JSON_COLUMN(json, "name", json_number, box, &row->boxes, box->name);
    JSON_COLUMN(json, "colour", json_number, box, &row->boxes, box->colour);
    JSON_COLUMN(json, "flags", json_number, box, &row->boxes, box->kind->flags);
    json_close_object(json);
}

static void write_names(struct json *json, const struct zone_names *names)
{
    JSON_COLUMN(json, "names", json_short_text, label, &names->labels, label->text);
    JSON_COLUMN(json, "keys", json_text, label, &names->labels, key_text(label->key).text);
}

struct asked_track {
    const char *key;
    uint64_t first, row_count;
    size_t end; // of its rows, among all
};

void answer_zone_boxes(struct request *request)
{
    const struct profile *profile = request->session->profile;
    struct tiles tiles = request_tiles(request);
    struct zone_box_plan plan = {profile, tiles_time(tiles), INT64_C(1) << tiles.level,
                                 request_flag(request, "thorough", false) ? UINT64_MAX : QUICK_BUDGET,
                                 request->interruption};
    const char **keys = request_list(request, "track", MOST_ROWS_ASKED),
               **firsts = request_list(request, "first", MOST_ROWS_ASKED),
               **counts = request_list(request, "rows", MOST_ROWS_ASKED);
    request_measure_time(request);
    row_vector rows = {0};
    VECTOR(struct asked_track) asked = {0};
    for (; *keys && *firsts && *counts; keys++, firsts++, counts++) {
        zone_track_id id = parse_track(request, *keys);
        uint64_t first = request_parse_integer(request, "first", *firsts, 0, MOST_ROWS);
        uint64_t count =
            request_parse_integer(request, "rows", *counts, 0, MOST_ROWS_ASKED - (int64_t)rows.count);
        uint64_t row_count = id ? add_rows(profile, id, first, MIN(count, MOST_ROWS - first), &rows) : 0;
        VECTOR_PUSH(&asked, {*keys, first, row_count, rows.count});
    }
    CLEANUP(zone_names_free) struct zone_names names = {.profile = profile};
    bool is_sharp = request_goes_on(request) && zone_boxes_fill(&plan, rows.items, rows.count, &names);

    struct json *json = request->json;
    json_bool(json, "sharp", is_sharp);
    write_names(json, &names);
    json_open_array(json, "tracks");
    size_t next = 0;
    VECTOR_EACH (track, &asked) {
        json_open_object(json, NULL);
        json_text(json, "key", track->key);
        json_number(json, "first", (double)track->first);
        json_number(json, "left_out", (double)(track->row_count - MIN(track->row_count, MOST_ROWS)));
        json_open_array(json, "rows");
        for (; rows.items && next < track->end; next++) {
            write_boxes(request, &rows.items[next]);
            VECTOR_FREE(&rows.items[next].boxes);
        }
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
    VECTOR_FREE(&rows);
    VECTOR_FREE(&asked);
}

static void write_calls(struct json *json, const struct profile *profile, stack_id stack)
{
    json_open_array(json, "calls");
    for (size_t count = 0; stack && count < MOST_CALLS; stack = profile->stacks.items[stack].parent) {
        site_id site = profile->frames.items[profile->stacks.items[stack].frame].site;
        for (; site && count < MOST_CALLS; site = profile->sites.items[site].caller) {
            const char *name =
                profile_text(profile, profile->functions.items[profile->sites.items[site].function].name);
            // The first may be inlined from <wick.h>.
            if (count || !profile->sites.items[site].inlined ||
                strncmp(name, "wick_", strlen("wick_")) != 0) {
                json_short_text(json, NULL, name);
                count++;
            }
        }
    }
    json_close_array(json);
}

static void write_zone(struct json *json, const struct profile *profile, const struct zone_block *block,
                       const struct zone_reader *reader, const struct zone *zone)
{
    struct zone_details details = zone_reader_details(reader, zone);
    struct occurrence occurrence = occurrence_of(block, zone);
    AUTO_FREE char *text =
        text_format("%.*s", (int)details.text.size, details.text.size ? (const char *)details.text.data : "");
    AUTO_FREE char *value = text_format("%" PRIu64, details.value);
    json_open_object(json, "zone");
    json_occurrence(json, profile, &occurrence);
    json_zone_site(json, profile, zone->kind->site);
    json_text(json, "text", *text ? text : NULL);
    json_text(json, "value", details.has_value ? value : NULL);
    write_calls(json, profile, zone->kind->stack);
    json_close_object(json);
}

// Returns false if it has no zone that starts then.
static bool write_zone_at(struct request *request, const struct zone_box_row *row, int64_t start)
{
    const struct profile *profile = request->session->profile;
    AUTO_ZONE_READER struct zone_reader reader = {0};
    VECTOR_EACH (entry, &profile->zones->tracks.items[row->track].blocks) {
        const struct zone_block *block = *entry;
        if (block->start > start || block->end < start)
            continue;
        zone_reader_read(&reader, block);
        VECTOR_EACH (zone, &reader.zones)
            if (zone->depth == row->depth && zone->start == start) {
                write_zone(request->json, profile, block, &reader, zone);
                return true;
            }
    }
    return false;
}

void answer_zone(struct request *request)
{
    zone_track_id id = parse_track(request, request_text(request, "track"));
    int64_t row = request_integer(request, "row", 0, UINT32_MAX, REQUIRED);
    int64_t start = request_integer(request, "at", 0, ZONE_MAX_TIME, REQUIRED);
    request_measure_time(request);
    row_vector rows = {0};
    if (id && request_goes_on(request))
        add_rows(request->session->profile, id, row, 1, &rows);
    if (!rows.count || !write_zone_at(request, rows.items, start))
        json_text(request->json, "zone", NULL);
    VECTOR_FREE(&rows);
}

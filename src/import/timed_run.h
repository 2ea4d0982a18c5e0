// Gathers what a file says happened when, in any order and on the file's own clock, and at the end makes it a
// profile that starts at 0, with nested zones. Times are nanoseconds, less than 2^61 from zero.
// Samples and values go straight to the profile, with such times.
#pragma once

#include "base/error.h"
#include "base/numbering.h"
#include "import/json_values.h"
#include "profile/zones.h"
#include "provider/event_zones.h"

#define NEVER_ENDED INT64_MAX

struct loose_zone {
    uint64_t start; // as a key that sorts
    int64_t end;
    zone_site_id site;
    string_id text; // of the run's `texts`
};

// A begin or an end that has yet to find the other.
struct loose_edge {
    uint64_t time; // as a key that sorts
    string_id name;
    uint32_t is_end : 1;
    uint32_t subject : 31; // the zone's position, or an end's text
};

struct loose_thread {
    VECTOR(struct loose_zone) zones;
    VECTOR(struct loose_edge) edges;
};

// A begin or an end of a zone that may overlap others.
struct loose_mark {
    uint64_t time; // as a key that sorts
    uint64_t key;
    zone_site_id site; // 0 for an end
    string_id text;
    thread_id thread; // 0 for a zone of the whole recording
};

// Zero, but for what timed_run_start sets, is an empty run.
struct timed_run {
    struct profile *profile;
    bool ends_need_names;    // else an end whose name is not open ends the innermost zone
    bool overlaps_are_usual; // and so not worth a note
    bool has_own_measures;   // so its zones make no "wall", even without samples

    struct profile *texts; // holds the texts of zones, each once
    struct numbering process_keys;
    VECTOR(struct loose_thread) threads;
    VECTOR(struct loose_mark) marks;
    u32_vector frame_of_site;
    u32_vector event_types; // by name
    int64_t earliest, latest;
};

static inline uint64_t time_key(int64_t time)
{
    return (uint64_t)time ^ UINT64_C(1) << 63;
}

static inline int64_t key_time(uint64_t key)
{
    return (int64_t)(key ^ UINT64_C(1) << 63);
}

void timed_run_start(struct timed_run *run, const char *format);
// Frees the profile too, unless it was given away.
void timed_run_free(struct timed_run *run);

// Makes the profile reach to `time`. All that is added does so by itself.
static inline void timed_run_cover(struct timed_run *run, int64_t time)
{
    run->earliest = MIN(run->earliest, time);
    run->latest = MAX(run->latest, time);
}

// `pid` is a number or a name. All of the profile's processes must come from here.
process_id timed_run_process(struct timed_run *run, struct json_token pid);
// Always a new one.
thread_id timed_run_add_thread(struct timed_run *run, process_id process, struct json_token tid);

// Returns the zone's position in its thread. Of two with the same times, the first is the outer.
uint32_t timed_run_add_zone(struct timed_run *run, thread_id thread, int64_t start, int64_t end,
                            zone_site_id site, struct bytes text);
void timed_run_set_end(struct timed_run *run, thread_id thread, uint32_t position, int64_t end);
// Begins and ends are paired by name within a thread, once all are in time order.
void timed_run_begin(struct timed_run *run, thread_id thread, int64_t time, zone_site_id site,
                     struct bytes text);
void timed_run_end(struct timed_run *run, thread_id thread, int64_t time, string_id name, struct bytes text);
// These are paired by key: within a process if it has the key open, or else across processes. `mark.time` and
// `mark.text` are set here.
void timed_run_mark(struct timed_run *run, struct loose_mark mark, int64_t time, struct bytes text);
// Receives for an `event_zones`, whose context is the run.
void timed_run_take_zone(void *context, const struct found_zone *zone);
void timed_run_add_event(struct timed_run *run, thread_id thread, int64_t time, string_id name,
                         stack_id stack, struct bytes text);

// Gives the profile away. One that has zones and no samples gets the measure "wall": the time in each stack
// of zones.
MUST_USE struct error *timed_run_finish(struct timed_run *run, struct profile **out);
// For that: the part that hands the zones to the profile, whose time 0 is `run->earliest`.
MUST_USE struct error *timed_run_nest_zones(struct timed_run *run);

// Makes zones of the events that start and stop something. They must come in the order of time.
#pragma once

#include "base/numbering.h"
#include "profile/zones.h"
#include "provider/event_schema.h"

// An event of any provider, once it is in the profile.
struct provider_event {
    int64_t time;
    thread_id thread;
    process_id process;
    uint32_t id;
    struct bytes payload;
    event_type_id type;
    struct bytes values; // packed, for that type
};

enum zone_reach {
    REACH_THREAD, // unless it stops on another
    REACH_PROCESS,
    REACH_RECORDING,
};

// A stop belongs to the latest start in its process with the same name and key.
struct zone_identity {
    string_id name;
    uint64_t key;
};

struct started_zone {
    int64_t time;
    thread_id thread;
    zone_site_id site;
    char *text;
    uint32_t place, family; // the numbers of its identity and of its name, in its process
    uint32_t earlier;       // the position, plus one, of the open one before it with this identity
    uint8_t reach;
    bool is_open;
};

// The zones of one name in one process.
struct zone_family {
    uint32_t open;
    uint32_t positions; // of those, plus one, joined by exclusive or
    bool has_stopped;
};

struct found_zone {
    int64_t start, end; // `end` is INT64_MAX if it never stopped
    thread_id thread;   // that started it, or 0 for a zone of the whole recording
    zone_site_id site;
    struct bytes text; // lasts for the call
    bool may_overlap;  // else it began and ended on its thread, among that thread's other zones
};

// Zero, but for the first three, is empty.
struct event_zones {
    struct profile *profile;
    void (*receive)(void *context, const struct found_zone *zone); // as each one stops
    void *context;

    VECTOR(struct started_zone) started;
    struct numbering places, names;
    u32_vector latest; // by place: a position plus one
    VECTOR(struct zone_family) families;
    byte_buffer text;
    size_t starts_until_sweep;
};

// The zone's text is the event's fields. It is called `shown`, or else by its identity's name.
void event_zones_start(struct event_zones *zones, const struct provider_event *event,
                       struct zone_identity identity, enum zone_reach reach, string_id shown);
bool event_zones_is_open(const struct event_zones *zones, const struct provider_event *event,
                         struct zone_identity identity);
// Returns false if none was open.
bool event_zones_stop(struct event_zones *zones, const struct provider_event *event,
                      struct zone_identity identity);
// For a stop whose key is no start's: it ends the zone of that name, if just one is open in its process.
void event_zones_stop_only(struct event_zones *zones, const struct provider_event *event, string_id name);
// For an event that starts or stops the zone `name`. An activity's id, which may be NULL or zero, pairs the
// two across threads; without one, the thread does.
void event_zones_pair(struct event_zones *zones, const struct provider_event *event, string_id name,
                      enum event_edge edge, const uint8_t *activity);
// Drops what is open on a thread, or with 0 on all, since its stop may have been lost.
void event_zones_forget(struct event_zones *zones, thread_id thread);
// Adds what is still open as unfinished. Many providers log starts that are never meant to stop, so a zone of
// one thread is left out if none of its name has stopped.
void event_zones_finish(struct event_zones *zones);
void event_zones_free(struct event_zones *zones);

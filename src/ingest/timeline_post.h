// What the two files behind timeline.h share.
#pragma once

#include "ingest/timeline.h"
#include "profile/zone_nester.h"

#include <pthread.h>

struct timeline_post {
    enum { POST_BEGIN, POST_END, POST_EVENT, POST_LOSS, POST_VALUE, POST_FACT, POST_NOTE } kind;
    struct event_origin origin;
    uint32_t name, text; // offsets in the texts; an event's text is its packed values
    uint32_t size;       // of those
    uint32_t fields;     // of an event: for each a byte with its kind, and its name
    uint32_t field_count, unit;
    bool is_of_thread;
    uint64_t key; // or how many events were lost
    double number;
};

struct timeline_posts {
    VECTOR(struct timeline_post) posts;
    byte_buffer texts;
    uint64_t dropped;
};

// The profile's latest row for each of the system's ids.
struct latest_rows {
    struct index index;
    size_t seen;
};

struct timeline {
    pthread_mutex_t lock;
    struct timeline_posts incoming;
    uint64_t spans;

    // The assembler's thread's. To the nester, processes and threads are the system's ids.
    struct timeline_posts resting;
    struct zone_nester *nester;
    VECTOR(char *) sites; // by number less one
    struct index site_index;
    u32_vector track_ids;
    struct latest_rows processes, threads;
    u32_vector some_threads;     // by the profile's process
    VECTOR(bool) is_passed_over; // the same
    uint64_t dropped;
};

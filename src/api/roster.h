// Who has a track, in the order of the timeline's rows. Threads and processes go by their
// ids, as filters do, so a process that ran several programs is one.
#pragma once

#include "api/extra_tracks.h"
#include "query/timeline.h"

struct runner {
    struct track track;
    const char *name;
    double weight;
    // Of a thread.
    uint32_t pid;
    const char *process;
    bool is_notable; // however little its weight: it has tracks of its own, or waited and not in an idle pool
    // Of a process: its threads, heaviest first, in the roster's `grouped`.
    uint32_t first_thread, thread_count;
};

typedef VECTOR(struct runner) runner_vector;

// An extra track, and the row that it goes with: TRACK_ALL for none.
struct follower {
    struct track leader;
    const struct extra_track *extra;
};

// Zero is a roster of no measure. Borrows the profile.
struct roster {
    const char *measure;
    double total;                     // without idle pools
    runner_vector processes, threads; // heaviest first
    runner_vector cpus;               // by number
    u32_vector grouped;               // places in `threads`
    track_vector thread_tracks;       // by the profile's threads
    extra_track_vector extras;
    VECTOR(struct follower) followers; // by leader
};

// Does nothing if it is already of the filter's measure. The filter has nothing else.
void roster_update(struct roster *roster, const struct query *query, const struct filter *filter);
// The first of a row's followers. `*count` is how many it has.
const struct follower *roster_followers(const struct roster *roster, struct track leader, size_t *count);
void roster_free(struct roster *roster);

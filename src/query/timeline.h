// Weight over time, in buckets, for several tracks in one pass over the rows in view.
#pragma once

#include "query/occupancy.h"
#include "query/source.h"

// Lets long work end early. Zero never does.
struct interruption {
    bool (*is_due)(void *context);
    void *context;
};

static inline bool interrupted(const struct interruption *interruption)
{
    return interruption->is_due && interruption->is_due(interruption->context);
}

// All but the last add up to a bucket's weight.
enum series {
    SERIES_PROGRAM,
    SERIES_LIBRARY,
    SERIES_KERNEL,
    SERIES_JIT,
    SERIES_NOT_SAMPLED,
    SERIES_LOST,
    SERIES_RUNNABLE,
    SERIES_BLOCKED,
    SERIES_UNKNOWN_STATE,
    SERIES_MATCH,
    SERIES_COUNT
};

enum track_kind { TRACK_ALL, TRACK_PROCESS, TRACK_THREAD, TRACK_CPU, TRACK_KIND_COUNT };

struct track {
    enum track_kind kind;
    uint32_t id; // a pid, a tid or a CPU's number
    // Threads of different processes may have one tid. This picks one of them.
    bool has_pid;
    uint32_t pid;
};

typedef VECTOR(struct track) track_vector;

// For sorting and searching.
int track_compare(const void *left, const void *right);
// For the track of a thread.
bool track_has_thread(struct track track, const struct profile *profile, thread_id id);

struct timeline_plan {
    const struct filter *filter; // its measure holds for all tracks, and its threads and CPUs for TRACK_ALL
    const struct lens *lens;
    const uint8_t *found;       // what matches, or NULL
    const struct track *tracks; // no two alike
    size_t track_count;
    int64_t start;
    unsigned level; // a bucket lasts 2 to this power nanoseconds
    size_t bucket_count;
    struct interruption interruption;
};

struct bucket {
    double weights[SERIES_COUNT];
};

// The buckets of each track in turn, which the caller frees. A sample is spread over the time it stands for,
// and V8's "(idle)" is left out.
// Fills the empty `occupancy` for the tracks of CPUs, leaving out what was lost or is of no known process.
MUST_USE struct bucket *timeline_make(const struct query *query, const struct timeline_plan *plan,
                                      struct occupancy *occupancy);

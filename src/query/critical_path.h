// What a thread's elapsed time was really spent on: wherever it waited for another thread, that one's work
// takes the place of the wait. docs/waits.md gives the rules.
#pragma once

#include "base/error.h"
#include "query/lives.h"
#include "query/stretches.h"

// How the path passes from a step to the next.
enum path_link {
    LINK_NONE,     // it is the last, or the next only begins where its own thread's wait did
    LINK_WOKE,     // the recorder saw it wake the next
    LINK_ENDED,    // it ended while the next waited for a child; no waker was recorded
    LINK_STARTED,  // it started the next thread or process
    LINK_EXECUTED, // its process became the next by exec
};

// A stretch that the path spends in one thread.
struct path_step {
    struct time_range time;
    struct state_times states; // gaps in the record are STATE_UNKNOWN
    thread_id thread;
    wait_id longest_wait; // of those in which it was blocked, or 0
    int64_t longest_wait_time;
    enum path_link link;
};

// Zero is empty.
struct critical_path {
    VECTOR(struct path_step) steps; // in time order for each range that was asked about
    thread_id subject;              // whose path it is; 0 if it is that of several threads' zones
    size_t other_subjects;          // how many more threads passed the filters
    struct state_times states;
    // Blocked time that stayed with the waiter, though another thread may have been the cause.
    int64_t without_waker, too_brief;
};

// The path for a choice of `threads` (by thread), `time` and `zones`, which may be NULL. Without zones it is
// that of the first of the threads. The caller frees `*out`, which starts as zero, in any case.
MUST_USE struct error *critical_path_find(const struct profile *profile, const struct lives *lives,
                                          const bool *threads, struct time_range time,
                                          const struct stretches *zones, struct critical_path *out);
// Finished.
MUST_USE struct stretches critical_path_stretches(const struct critical_path *path);
void critical_path_free(struct critical_path *path);
#define AUTO_CRITICAL_PATH CLEANUP(critical_path_free)

// Adds up the heap's slices by origin, in one pass, in memory that follows the origins alone.
#pragma once

#include "profile/heap.h"
#include "query/stretches.h"

// Borrows what it points to.
struct heap_scope {
    pool_id pool;        // 0 takes each pool by itself, and then the rest must choose everything
    const bool *threads; // by id; their processes make the peak. NULL for all
    struct time_range time;
    const struct stretches *stretches; // or NULL
};

#define HEAP_WHOLE_SCOPE ((struct heap_scope){.time = {0, INT64_MAX}})

// The end of the stretch in which the thread's allocations in this slice count, or 0 if they do not.
int64_t heap_scope_stretch(const struct heap_scope *scope, thread_id thread, const struct heap_slice *slice);

struct origin_tally {
    struct heap_amount allocated; // in the scope
    struct heap_amount live;      // allocated in a stretch of the scope, and not freed by its end
    uint64_t temporary;

    uint64_t held, at_peak, peak_number; // the tally's own
};

struct pool_tally {
    uint64_t peak; // the most bytes that the chosen processes held together at a moment of the scope
    int64_t peak_time;

    uint64_t held, peak_number; // the tally's own
    int64_t time;
};

struct tallied_heap {
    uint64_t held, next_number, last_peak;
    bool is_chosen, has_begun, has_ended;
};

struct tallied_thread {
    int64_t stretch_end; // tells its latest stretch from the others
    uint64_t first_number;
};

struct heap_tally {
    struct heap_scope scope;
    VECTOR(struct origin_tally) origins; // by id
    VECTOR(struct pool_tally) pools;
    bool has_gaps;           // slices are missing
    struct time_range moved; // the scope's time, with an edge that fell inside a slice moved to its end
    int64_t peak_from;       // for the peak, the start moves the other way

    VECTOR(struct tallied_heap) heaps;
    VECTOR(struct tallied_thread) threads;
    bool *processes;          // the chosen ones
    struct stretches moments; // those of any chosen thread
};

// `profile` may grow between these calls, if the scope is whole.
void heap_tally_start(struct heap_tally *tally, const struct profile *profile, struct heap_scope scope);
void heap_tally_add(struct heap_tally *tally, const struct profile *profile, const struct heap_slice *slice);
void heap_tally_finish(struct heap_tally *tally, const struct profile *profile);
// All three, for a profile that has a heap.
MUST_USE struct heap_tally heap_tally_of(const struct profile *profile, struct heap_scope scope);
void heap_tally_free(struct heap_tally *tally); // accepts zero
#define AUTO_HEAP_TALLY CLEANUP(heap_tally_free)

// The bytes that an origin held at its pool's peak, whenever they were allocated.
uint64_t heap_tally_at_peak(const struct heap_tally *tally, const struct profile *profile, origin_id id);

// Makes pages without times that have the same tally as a whole one.
void heap_tally_pack(const struct heap_tally *tally, const struct profile *profile, heap_page_vector *out);

// The heap. Blocks are too many to keep one by one, so a profile keeps slices: what the blocks of each origin
// came to in a short stretch of time. No slice spans a multiple of HEAP_GRID, a pause, or the begin or end of
// one of its process's zones, so figures between such moments are exact. Slices are kept packed, in pages;
// heap_page.h reads them, and query/heap_tally.h adds them up.
#pragma once

#include "profile/profile.h"

#define HEAP_GRID (10 * MILLISECOND)
#define HEAP_PAUSE MILLISECOND
#define HEAP_MAX_TIME (INT64_C(1) << 62)

enum {
    HEAP_SIZE_CLASSES = 65,
    HEAP_MAX_POOLS = 2048,
    HEAP_MAX_POOL_NAME_SIZE = 200,
    HEAP_MAX_SLICE_ROWS = 1 << 16
};

typedef uint32_t pool_id, heap_id, origin_id;

// The values are stored in files.
enum pool_kind { POOL_CUSTOM, POOL_MALLOC, POOL_MMAP, POOL_KINDS };

enum heap_measure { HEAP_ALLOC, HEAP_PEAK, HEAP_LIVE, HEAP_ALLOCATIONS, HEAP_TEMPORARY, HEAP_MEASURES };
extern const char *const heap_measure_names[HEAP_MEASURES];

// A kind of memory. Pools are never added to each other, since one may be carved out of another.
struct heap_pool {
    string_id name;    // of a custom one
    uint32_t kind;     // enum pool_kind
    uint64_t interval; // the mean bytes between samples, which makes all its figures estimates; or 0
    string_id measure_names[HEAP_MEASURES]; // such as "mmap:peak"; profile_add_pool sets them
};

// One process's part of a pool.
struct heap {
    process_id process;
    pool_id pool;
};

// What blocks have in common.
struct heap_origin {
    heap_id heap;
    thread_id thread; // that allocated them
    stack_id stack;
    uint8_t quality;
    uint8_t size_class; // see heap_size_class
};

struct heap_amount {
    uint64_t count, bytes;
};

// What one origin's blocks did in a slice.
struct heap_change {
    origin_id origin;
    struct heap_amount allocated;
    struct heap_amount kept; // of those, what was still held at the slice's end
    uint64_t temporary;      // blocks that their thread's very next call freed
    int64_t excess;          // bytes held at the slice's highest moment, less those held at its end
};

// Blocks of an earlier slice that were freed.
struct heap_release {
    origin_id origin;
    uint32_t age; // how many of the heap's slices earlier; at least 1
    struct heap_amount freed;
};

enum heap_slice_flag {
    SLICE_LAST = 1,    // the process ended at the slice's end: what it still held has leaked
    SLICE_CARRIED = 2, // it stands for all of the heap's slices before the profile's start
    SLICE_FLAGS = 3,
};

// A heap's slices come in time order, and those of different heaps in the order of their ends.
struct heap_slice {
    heap_id heap;
    uint32_t flags;
    uint64_t number;    // among its heap's, which count up by one unless the file is damaged
    int64_t start, end; // the times of its first and last event
    VECTOR(struct heap_change) changes;
    VECTOR(struct heap_release) releases;
};

struct heap_page;
typedef VECTOR(struct heap_page *) heap_page_vector;

// Row 0 of the first three means "none".
struct heap_store {
    VECTOR(struct heap_pool) pools;
    VECTOR(struct heap) heaps;
    VECTOR(struct heap_origin) origins;
    heap_page_vector pages;
    struct index pool_index, heap_index, origin_index;
};

// `profile->heap` is NULL until the first pool. Equal rows are stored once.
pool_id profile_add_pool(struct profile *profile, struct heap_pool pool);
// By its kind and name. Returns 0 if there is none.
pool_id profile_find_pool(const struct profile *profile, struct heap_pool pool);
heap_id profile_add_heap(struct profile *profile, struct heap heap);
origin_id profile_add_origin(struct profile *profile, struct heap_origin origin);
void heap_store_destroy(struct heap_store *store); // accepts NULL

// "malloc", "mmap" or a custom pool's own.
const char *heap_pool_name(const struct profile *profile, pool_id id);

static inline void heap_slice_free(struct heap_slice *slice)
{
    VECTOR_FREE(&slice->changes);
    VECTOR_FREE(&slice->releases);
}

// Class 0 is for no bytes. Class N is for more than 2^(N-2) bytes and up to 2^(N-1).
static inline uint8_t heap_size_class(uint64_t size)
{
    return (uint8_t)(size <= 1 ? (int)size : MIN(65 - __builtin_clzll(size - 1), HEAP_SIZE_CLASSES - 1));
}

static inline void heap_amount_add(struct heap_amount *to, struct heap_amount amount)
{
    to->count += amount.count;
    to->bytes += amount.bytes;
}

// Stops at zero, since a damaged file may free what it never allocated.
static inline void heap_amount_take(struct heap_amount *from, struct heap_amount amount)
{
    from->count -= MIN(from->count, amount.count);
    from->bytes -= MIN(from->bytes, amount.bytes);
}

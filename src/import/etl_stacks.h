// The stacks of an ETW trace. A stack comes after the record that it belongs to, in a kernel and a user part,
// each either spelled out or as a key that is defined later still.
#pragma once

#include "import/etl_images.h"
#include "provider/dotnet_methods.h"

// Innermost first.
struct etl_addresses {
    const uint8_t *start;
    uint16_t count;
    uint8_t size; // of each
};

struct etl_stack_part {
    uint64_t time;                  // of the record that it belongs to
    int64_t walked;                 // the time of its own
    struct etl_addresses addresses; // none if its key was never defined
    uint32_t tid, pid;
    uint32_t earlier; // the position, plus one, of a part that waits for the same key
    bool is_keyed, is_kernel;
};

struct etl_stack {
    stack_id id;
    uint8_t quality;
};

// Zero, but for the images and methods, is empty. It borrows from the records.
struct etl_stacks {
    struct etl_images *images;
    struct dotnet_methods *methods;

    VECTOR(struct etl_stack_part) parts;
    size_t passed; // parts before this are of earlier records
    struct numbering keys;
    u32_vector waiting; // by key: the position, plus one, of its latest part without addresses
    uint64_t checked_keys, stale_keys, undefined_keys, sample_stacks;
    struct numbering walked_threads;
    u32_vector user_parts; // by the number of such a thread: the position of its latest
    size_t user_parts_end; // the parts before this have been looked at for those
    struct etl_stack_caches *caches;
};

// For the roles ETL_STACK, ETL_STACK_BY_KEY and ETL_KEY_DEFINITION.
void etl_stacks_learn(struct etl_stacks *stacks, const struct etl_record *record);
// After the last of those, and again before going back to an earlier time.
void etl_stacks_rewind(struct etl_stacks *stacks);
// All samples must pass by here before any stack is asked for. They show whether keys can be trusted.
void etl_stacks_check(struct etl_stacks *stacks, uint32_t tid, int64_t time, uint64_t address);
void etl_stacks_explain(const struct etl_stacks *stacks);
void etl_stacks_free(struct etl_stacks *stacks);

// The stack of a record of that thread at that time; id 0 if it has none. `sampled_address` is 0 but for a
// sample, which always gets one.
struct etl_stack etl_stack_at(struct etl_stacks *stacks, uint32_t thread, int64_t time,
                              uint64_t sampled_address);
// For a stack that a record holds itself.
struct etl_stack etl_stack_of(struct etl_stacks *stacks, uint32_t thread, int64_t time,
                              struct etl_addresses addresses);
// For one that has only managed frames, and so cannot be graded.
stack_id etl_managed_stack(struct etl_stacks *stacks, uint32_t thread, int64_t time,
                           struct etl_addresses addresses);

static inline struct etl_addresses etl_addresses_left(const struct cursor *cursor, uint8_t size)
{
    return (struct etl_addresses){cursor->data + cursor->position,
                                  (uint16_t)(cursor_left(cursor) >> (size == 8 ? 3 : 2)), size};
}

// What lay at an address at some time: images, compiled methods, open files. A trace tells of each when it
// comes, when it goes, in a rundown, or in several of these ways. Zero is empty.
#pragma once

#include "base/numbering.h"

enum range_news { RANGE_CAME, RANGE_WENT, RANGE_PRESENT };

struct timed_range {
    uint64_t start, size;
    uint32_t space; // any number that tells address spaces apart
    uint32_t value;

    // The table's own.
    int64_t from, until;
    uint64_t reach; // the last address of this and the earlier ranges of its space
};

struct timed_ranges {
    VECTOR(struct timed_range) ranges;
    struct numbering places;
    u32_vector latest; // by place
};

// News must come in the order of time. Returns false if it was of a range that is known, which keeps its
// value.
bool timed_ranges_add(struct timed_ranges *table, struct timed_range range, enum range_news news,
                      int64_t time);
// After the last addition, and before the first search.
void timed_ranges_finish(struct timed_ranges *table);
// Returns NULL if nothing lay there. Lowers `*until` to the time from which the answer may differ.
const struct timed_range *timed_ranges_find(const struct timed_ranges *table, uint32_t space,
                                            uint64_t address, int64_t time, int64_t *until);
void timed_ranges_free(struct timed_ranges *table);

// Sorting and searching.
#pragma once

#include "base/compiler.h"

// The number of items at the start of `count` sorted ones for which `is_before` holds, by bisection. That
// expression calls the item's place `index`.
#define COUNT_BEFORE(index, count, is_before)         \
    ({                                                \
        size_t low_ = 0, high_ = (count);             \
        while (low_ < high_) {                        \
            size_t index = low_ + (high_ - low_) / 2; \
            if (is_before)                            \
                low_ = (index) + 1;                   \
            else                                      \
                high_ = (index);                      \
        }                                             \
        low_;                                         \
    })

static inline int compare_u32(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

static inline int compare_u64(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

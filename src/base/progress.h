// How far one thread has got with its input, for another to show. Zero is work that has not begun.
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct progress {
    _Atomic uint64_t done, total; // in bytes; the total is 0 while it is unknown
};

// Accepts NULL.
static inline void progress_set(struct progress *progress, uint64_t done, uint64_t total)
{
    if (!progress)
        return;
    atomic_store_explicit(&progress->done, done, memory_order_relaxed);
    atomic_store_explicit(&progress->total, total, memory_order_relaxed);
}

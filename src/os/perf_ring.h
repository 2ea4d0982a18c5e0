// The buffer that the kernel writes one CPU's perf records into. One thread at a time may read it.
#pragma once

#include "base/compiler.h"

#include <linux/perf_event.h>

enum { PERF_MAX_RECORD_SIZE = 1 << 16 };

struct perf_ring {
    int fd; // of the event
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; // a power of two
    uint64_t head, tail;
};

// Takes `fd`, also on failure, when it returns errno.
int perf_ring_map(int fd, size_t size, struct perf_ring *ring);
void perf_ring_close(struct perf_ring *ring); // accepts zero

// Learns of the records written since the last call.
static inline void perf_ring_refresh(struct perf_ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline bool perf_ring_is_empty(const struct perf_ring *ring)
{
    return ring->head == ring->tail;
}

// Eight bytes of the first record. `offset` is a multiple of 8.
static inline const void *perf_ring_peek(const struct perf_ring *ring, size_t offset)
{
    return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

// The first record, header included, until it is dropped. One that wraps round is put together in `scratch`.
struct bytes perf_ring_first(const struct perf_ring *ring, uint8_t scratch[PERF_MAX_RECORD_SIZE]);

static inline void perf_ring_drop(struct perf_ring *ring, size_t size)
{
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

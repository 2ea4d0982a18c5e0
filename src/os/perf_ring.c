#include "os/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_ring_map(int fd, size_t size, struct perf_ring *ring)
{
    size_t page = (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int failure = errno;
        close(fd);
        return failure;
    }
    *ring = (struct perf_ring){.fd = fd, .control = (void *)memory, .data = memory + page, .size = size};
    return 0;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (!ring->control)
        return;
    munmap(ring->control, (size_t)getpagesize() + ring->size);
    close(ring->fd);
    *ring = (struct perf_ring){0};
}

struct bytes perf_ring_first(const struct perf_ring *ring, uint8_t scratch[PERF_MAX_RECORD_SIZE])
{
    const struct perf_event_header *header = perf_ring_peek(ring, 0);
    const uint8_t *start = (const uint8_t *)header;
    size_t size = header->size, before_end = (size_t)(ring->data + ring->size - start);
    if (size <= before_end)
        return (struct bytes){start, size};
    memcpy(scratch, start, before_end);
    memcpy(scratch + before_end, ring->data, size - before_end);
    return (struct bytes){scratch, size};
}

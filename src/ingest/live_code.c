#include "ingest/live_code.h"

#include "base/index.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/process.h"

enum { BLOCK_SIZE = 1024, OVERLAP = 32, BLOCK_COUNT = 4096 };

struct live_code_block {
    uint64_t start;
    int64_t read_time, copy_time; // of the latest try, and of the bytes
    uint32_t space, size, hash;
    uint8_t bytes[BLOCK_SIZE + OVERLAP];
};

struct live_bytes live_code_at(struct live_code *cache, uint32_t pid, uint32_t space, uint64_t address,
                               int64_t not_before)
{
    if (!cache->blocks)
        cache->blocks = NEW_ARRAY(struct live_code_block, BLOCK_COUNT);
    uint64_t offset = address % BLOCK_SIZE, start = address - offset;
    // Neighbours stay neighbours, so that a small program touches few of these pages.
    struct live_code_block *block =
        &cache->blocks[(start / BLOCK_SIZE + hash_pair(space, (uint32_t)(start >> 16))) % BLOCK_COUNT];
    bool is_known = block->start == start && block->space == space;
    if (!is_known || block->read_time < not_before) {
        block->read_time = clock_now();
        size_t size = process_read(pid, start, block->bytes, sizeof block->bytes);
        if (size || !is_known) {
            block->copy_time = block->read_time;
            block->size = (uint32_t)size;
            block->hash = hash_bytes(block->bytes, size);
        }
        block->start = start;
        block->space = space;
    }
    return (struct live_bytes){{block->bytes + offset, block->size > offset ? block->size - offset : 0},
                               block->hash,
                               block->copy_time};
}

void live_code_free(struct live_code *cache)
{
    free(cache->blocks);
}

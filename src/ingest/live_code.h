// Copies of small blocks of other processes' code, which may be rewritten at any moment. Zero is an empty
// cache, which one thread at a time may use.
#pragma once

#include "base/compiler.h"

struct live_code {
    struct live_code_block *blocks;
};

struct live_bytes {
    struct bytes bytes; // until the next call; empty if they cannot be read
    uint32_t hash;      // of their block
    int64_t read_time;
};

// The code from `address` on, with at least one whole instruction, as read at `not_before` or later. Once the
// process has gone, an older copy serves. `space` tells apart all the programs that a pid has run.
struct live_bytes live_code_at(struct live_code *cache, uint32_t pid, uint32_t space, uint64_t address,
                               int64_t not_before);
void live_code_free(struct live_code *cache);

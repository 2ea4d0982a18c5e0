// Memory for things that die together and never move. Zero is an empty arena.
#pragma once

#include "base/compiler.h"

struct arena {
    struct arena_block *newest;
    size_t used, capacity; // of the newest block
};

// The bytes are not initialised. `alignment` is a power of two, at most 16.
MUST_USE void *arena_take(struct arena *arena, size_t size, size_t alignment);
// A copy of `length` bytes, with a zero after them.
MUST_USE char *arena_text(struct arena *arena, const char *text, size_t length);
// Leaves the arena empty and usable.
void arena_free(struct arena *arena);

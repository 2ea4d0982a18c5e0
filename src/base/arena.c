#include "base/arena.h"

#include "base/memory.h"

#include <string.h>

struct arena_block {
    struct arena_block *older;
    _Alignas(16) uint8_t bytes[];
};

void *arena_take(struct arena *arena, size_t size, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->newest || start > arena->capacity || size > arena->capacity - start) {
        size_t next_capacity = MIN(arena->capacity * 2 + 4 * KIB, MIB);
        arena->capacity = MAX(size, next_capacity);
        struct arena_block *block = memory_resize(NULL, 1, sizeof *block + arena->capacity);
        block->older = arena->newest;
        arena->newest = block;
        start = 0;
    }
    arena->used = start + size;
    return arena->newest->bytes + start;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_take(arena, length + 1, 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}

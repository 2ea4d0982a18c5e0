// The code that one process has mapped. The kernel announces no unmapping, so a mapping stays until another
// takes its place. Zero is an empty space.
#pragma once

#include "base/vector.h"
#include "unwind/module.h"

typedef struct {
    struct unwind_mapping *items; // by address, somewhere in `room`
    size_t count;
    struct unwind_mapping *room;
    size_t capacity;
    struct unwind_guide *guide; // stays when the space is cleared, and is not copied
} address_space;

// The modules are those of modules.h, whose users these count.
void address_space_add(address_space *space, struct unwind_mapping mapping);
void address_space_copy(address_space *empty, const address_space *from);
void address_space_clear(address_space *space);

static inline struct unwind_space address_space_view(const address_space *space)
{
    return (struct unwind_space){space->items, space->count, space->guide};
}

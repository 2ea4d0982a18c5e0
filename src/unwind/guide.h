// Takes the walker through a process that generates code, which no file describes.
#pragma once

#include "unwind/walker.h"

// The result of a step that found a caller; any other value ends the walk.
#define UNWIND_STEPPED UNWIND_NEEDS_ROOM

// Reads a word of the stack that is being walked. Returns false if the copy does not hold it.
bool unwind_read_stack(struct unwind_walk *walk, uint64_t address, uint64_t *value);

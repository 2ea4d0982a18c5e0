// Takes the walker through a process that generates code, which no file describes.
#pragma once

#include "unwind/walker.h"

// The result of a step that found a caller; any other value ends the walk.
#define UNWIND_STEPPED UNWIND_NEEDS_ROOM

enum { UNWIND_GUIDE_ROOM = 72 };

struct unwind_guide {
    // Finds the caller of the walk's last frame. It may then drop that frame, or put up to UNWIND_GUIDE_ROOM
    // in its place, all with its `pc` and `sp`.
    enum unwind_end (*step)(struct unwind_guide *guide, struct unwind_walk *walk,
                            struct unwind_state *caller);
};

// Reads a word of the stack that is being walked. Returns false if the copy does not hold it.
bool unwind_read_stack(struct unwind_walk *walk, uint64_t address, uint64_t *value);
// The step that a walk without a guide would take.
enum unwind_end unwind_step(struct unwind_walk *walk, struct unwind_state *caller);
// A row that is too much for a rule gives RULE_GENERAL, which the second cannot follow.
struct unwind_rule unwind_rule_of_row(const struct unwind_cpu *cpu, const struct cfi_row *row);
enum unwind_end unwind_step_by(struct unwind_walk *walk, struct unwind_rule rule,
                               struct unwind_state *caller);

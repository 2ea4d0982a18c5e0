// The one stack walker. It works on registers and stack bytes that it is handed, for any supported CPU, and
// never allocates. A cache serves one thread at a time.
#pragma once

#include "unwind/cpu.h"

// The rule for one address, small enough to keep. Only walker.c looks inside.
struct unwind_rule {
    int32_t frame_offset;
    int16_t frame_pointer_offset; // from the frame's address; 0 if the register is unchanged
    uint8_t kind;
    bool is_derived; // from machine code, so the caller that it gives must be checked
};

enum { UNWIND_CACHE_BITS = 15 };

// Starts as zeros. It is keyed by module and offset, so all processes share it.
struct unwind_cache {
    struct unwind_cache_slot {
        uint64_t key;
        struct unwind_rule rule;
    } slots[1 << UNWIND_CACHE_BITS];
    uint64_t misses;
};

// A copy of part of a stack.
struct unwind_memory {
    uint64_t address;
    struct bytes bytes;
    // A copy with holes is a circle of pieces, best in the order that a walk meets them. Otherwise NULL.
    const struct unwind_memory *next;
};

// Enough of one frame to go on from, also in another copy of the stack.
struct unwind_state {
    uint64_t pc, sp, fp;
    bool made_call; // `pc` is a return address
    bool is_derived;
};

// Two frames are the same call if all their bytes are equal.
struct unwind_frame {
    uint64_t pc, sp;
    uint64_t offset; // in the module; for a caller, inside its call instruction
    struct unwind_module *module;
};

enum unwind_end {
    UNWIND_WHOLE,        // the last frame is the thread's first
    UNWIND_NEEDS_MEMORY, // the last frame's caller is at `missing_address`, outside the copy
    UNWIND_NEEDS_ROOM,   // `frames` is full: walk again with more
    UNWIND_NO_RULE,
    UNWIND_UNKNOWN_CODE, // the last frame is in code that is not to be had, or there is no frame at all
    UNWIND_BAD_FRAME,
};

struct unwind_walk {
    const struct unwind_cpu *cpu;
    struct unwind_cache *cache;
    struct unwind_space space;
    struct unwind_memory memory;
    const uint64_t *registers; // of the first frame, by DWARF number; NULL if only `state` is known
    struct unwind_frame *frames;
    size_t capacity;

    // Before the walk the first frame's; after it, the last frame's.
    struct unwind_state state;
    size_t count; // of frames, innermost first
    uint64_t missing_address;
};

// The state of a thread that was interrupted with these registers.
struct unwind_state unwind_state_of(const struct unwind_cpu *cpu, const uint64_t *registers);

enum unwind_end unwind_walk(struct unwind_walk *walk);

// One step of a walk, from its last frame to that frame's caller. It is shared by the walker's own files, and
// what nearly every step needs is inline.
#pragma once

#include "unwind/go_frames.h"
#include "unwind/guide.h"

#include <string.h>

enum { WORD = 8, OFFSET_BITS = 40 };

// A caller's frame further away than this comes from a register that does not hold what the rule thinks.
#define MAX_FRAME_SIZE (UINT64_C(1) << 30)

#define ALWAYS_INLINE inline __attribute__((always_inline))

// rule.c

// `next` is the offset of the instruction that the frame will run next.
enum unwind_source unwind_find_row(const struct unwind_cpu *cpu, const struct unwind_frame *frame,
                                   uint64_t next, struct cfi_row *row, struct unwind_gap *gap);
struct unwind_rule unwind_make_rule(struct unwind_walk *walk, const struct unwind_frame *frame,
                                    bool made_call);

// walker.c

bool unwind_move_to_piece(struct unwind_walk *walk, uint64_t address);
// For every rule but RULE_FROM_SP and RULE_FROM_FP.
enum unwind_end unwind_step_slowly(struct unwind_walk *walk, struct unwind_rule rule,
                                   struct unwind_state *caller);

// guide.c

enum unwind_end unwind_walk_with_guide(struct unwind_walk *walk);

// step_row.c. The first two are about the last frame, and return false if the value is not known.

bool unwind_read_register(struct unwind_walk *walk, unsigned number, uint64_t *value);
bool unwind_read_link_register(struct unwind_walk *walk, uint64_t *value);
enum unwind_end unwind_step_by_link_register(struct unwind_walk *walk, struct unwind_rule rule,
                                             struct unwind_state *caller);
enum unwind_end unwind_step_by_row(struct unwind_walk *walk, struct unwind_state *caller);

// step_unruled.c

enum unwind_end unwind_step_without_rule(struct unwind_walk *walk, struct unwind_state *caller);
bool unwind_find_stack_pointer(struct unwind_walk *walk, struct unwind_rule rule);
bool unwind_is_plausible_caller(const struct unwind_walk *walk, const struct unwind_frame *frame);

// A caller's offset is one less than its address says, and mappings start on a page.
static inline uint64_t bias_of(const struct unwind_frame *frame)
{
    return (frame->pc - frame->offset) & ~(uint64_t)1;
}

static inline bool holds_word(const struct unwind_memory *memory, uint64_t address)
{
    return memory->bytes.size >= WORD && address - memory->address <= memory->bytes.size - WORD;
}

static inline bool read_word(struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    if (UNLIKELY(!holds_word(&walk->memory, address)) && !unwind_move_to_piece(walk, address))
        return false;
    memcpy(value, walk->memory.bytes.data + (address - walk->memory.address), WORD);
    return true;
}

static inline const struct unwind_mapping *find_mapping(const struct unwind_walk *walk, uint64_t address)
{
    return walk->self ? walk->self->find_mapping(address) : unwind_space_find(walk->space, address);
}

static inline enum unwind_call call_before(const struct unwind_walk *walk, uint64_t return_address,
                                           uint64_t *target)
{
    return unwind_call_before(walk->cpu, find_mapping(walk, return_address - 1), return_address, target);
}

// Reads each half once, since another thread may be writing it.
static inline struct unwind_cache_slot read_slot(const volatile struct unwind_cache_slot *slot)
{
    return (struct unwind_cache_slot){slot->seal, slot->rule};
}

// It does not look into the module, so the frame may be of one that is gone.
static inline struct unwind_cache_slot *slots_for(struct unwind_cache *cache,
                                                  const struct unwind_frame *frame)
{
    uint64_t mixed = (((uintptr_t)frame->module << 20) + frame->offset) * 0x9e3779b97f4a7c15;
    return &cache->slots[(mixed >> (64 - UNWIND_CACHE_BITS)) & ~(size_t)1];
}

static inline struct unwind_rule find_rule(struct unwind_walk *walk, const struct unwind_frame *frame,
                                           bool made_call)
{
    if (UNLIKELY(frame->offset >> OFFSET_BITS))
        return unwind_make_rule(walk, frame, made_call);
    uint64_t key = ((uint64_t)frame->module->id << OFFSET_BITS | frame->offset) << 1 | made_call;
    struct unwind_cache_slot *pair = slots_for(walk->cache, frame);
    struct unwind_cache_slot latest = read_slot(&pair[0]), found = latest;
    struct unwind_rule rule;
    if (UNLIKELY((latest.seal ^ latest.rule) != key)) {
        found = read_slot(&pair[1]);
        if ((found.seal ^ found.rule) != key) {
            rule = unwind_make_rule(walk, frame, made_call);
            memcpy(&found.rule, &rule, sizeof rule);
            found.seal = key ^ found.rule;
            pair[1] = latest;
            pair[0] = found;
        }
    }
    memcpy(&rule, &found.rule, sizeof rule);
    return rule;
}

// `has_link` says whether the CPU has a link register, and is a constant where speed matters.
static ALWAYS_INLINE enum unwind_end step_by_rule(struct unwind_walk *walk, struct unwind_rule rule,
                                                  bool has_link, struct unwind_state *caller)
{
    const struct unwind_state *state = &walk->state;
    uint64_t frame = (rule.kind == RULE_FROM_FP ? state->fp : state->sp) + (uint64_t)rule.frame_offset;
    if (UNLIKELY(frame - state->sp - WORD > MAX_FRAME_SIZE))
        return UNWIND_BAD_FRAME;
    *caller =
        (struct unwind_state){.sp = frame, .fp = state->fp, .made_call = true, .is_derived = rule.is_derived};
    uint64_t saved_pc = frame - (has_link ? (uint64_t)rule.return_slot * WORD : WORD);
    // In an epilogue the tables still point at a slot that has been popped: the register has the value again.
    uint64_t saved_fp = saved_pc + (uint64_t)rule.frame_pointer_slot * WORD;
    if (rule.frame_pointer_slot && saved_fp >= state->sp && !read_word(walk, saved_fp, &caller->fp))
        return UNWIND_NEEDS_MEMORY;
    if (!read_word(walk, saved_pc, &caller->pc))
        return UNWIND_NEEDS_MEMORY;
    if (has_link)
        caller->pc &= walk->address_mask;
    return UNWIND_STEPPED;
}

// Coroutine libraries end their stacks with a return address of zero. musl on Arm64 starts with such a link
// register, and such a frame pointer. Go ends no stack in that way.
static inline enum unwind_end end_at_zero(const struct unwind_walk *walk, const struct unwind_state *caller,
                                          bool has_link)
{
    if (walk->count > 1 && go_is_code_of(&walk->frames[walk->count - 1]))
        return UNWIND_BAD_FRAME;
    return caller->is_derived && !(has_link && !caller->fp) ? UNWIND_NO_RULE : UNWIND_WHOLE;
}

static inline enum unwind_end end_outside_code(const struct unwind_walk *walk)
{
    return !walk->count ? UNWIND_UNKNOWN_CODE : walk->state.is_derived ? UNWIND_NO_RULE : UNWIND_BAD_FRAME;
}

#include "unwind/walker.h"

#include "unwind/go_frames.h"
#include "unwind/step.h"

__attribute__((noinline)) bool unwind_move_to_piece(struct unwind_walk *walk, uint64_t address)
{
    if (walk->self && walk->self->reach(address, &walk->memory) && holds_word(&walk->memory, address))
        return true;
    const struct unwind_memory *first = walk->memory.next;
    for (const struct unwind_memory *piece = first; piece; piece = piece->next == first ? NULL : piece->next)
        if (holds_word(piece, address)) {
            walk->memory = *piece;
            return true;
        }
    walk->missing_address = address;
    return false;
}

__attribute__((noinline)) enum unwind_end
unwind_step_slowly(struct unwind_walk *walk, struct unwind_rule rule, struct unwind_state *caller)
{
    if (rule.kind == RULE_IN_LINK_REGISTER)
        return unwind_step_by_link_register(walk, rule, caller);
    if (rule.kind >= RULE_SWITCHED)
        return go_step_to_other_stack(walk, rule, caller);
    walk->frames[walk->count - 1].offset += rule.kind == RULE_PLANTED;
    if (rule.kind == RULE_FIRST_FRAME || rule.kind == RULE_PLANTED)
        return UNWIND_WHOLE;
    if (rule.kind == RULE_NONE)
        return unwind_step_without_rule(walk, caller);
    if (rule.kind == RULE_AFTER_CLONE) {
        uint64_t result;
        if (!unwind_read_register(walk, walk->cpu->system_call_result, &result))
            return UNWIND_NO_RULE;
        if (!result)
            return UNWIND_WHOLE;
    }
    return unwind_step_by_row(walk, caller);
}

struct unwind_state unwind_state_of(const struct unwind_cpu *cpu, const uint64_t *registers)
{
    return (struct unwind_state){.pc = registers[cpu->program_counter],
                                 .sp = registers[cpu->stack_pointer],
                                 .fp = registers[cpu->frame_pointer]};
}

static ALWAYS_INLINE enum unwind_end walk_frames(struct unwind_walk *walk, bool has_link)
{
    struct unwind_state *state = &walk->state;
    const struct unwind_mapping *mapping = NULL;
    struct unwind_rule rule = {0};
    uint64_t ruled_address = 0;
    for (walk->count = 0; walk->count < walk->capacity;) {
        uint64_t address = state->pc - state->made_call;
        if (!mapping || address - mapping->start >= mapping->end - mapping->start)
            mapping = find_mapping(walk, address);
        if (UNLIKELY(!mapping))
            return end_outside_code(walk);
        struct unwind_frame *frame = &walk->frames[walk->count];
        *frame = (struct unwind_frame){state->pc, state->sp, address - mapping->bias, mapping->module};
        if (UNLIKELY(state->is_derived && state->made_call) && !unwind_is_plausible_caller(walk, frame))
            return UNWIND_NO_RULE;
        walk->count++;

        if (address != ruled_address) // recursion needs no second look
            rule = find_rule(walk, frame, state->made_call);
        ruled_address = state->made_call ? address : 0;
        if (has_link && UNLIKELY(state->is_sp_vague) && !unwind_find_stack_pointer(walk, rule))
            return UNWIND_NO_RULE;
        struct unwind_state caller;
        enum unwind_end end;
        if (LIKELY(rule.kind <= RULE_FROM_FP)) {
            end = step_by_rule(walk, rule, has_link, &caller);
        } else {
            struct unwind_state found = {0}; // apart, so that `caller` can stay in registers
            end = unwind_step_slowly(walk, rule, &found);
            caller = found;
        }
        if (end != UNWIND_STEPPED)
            return end;
        if (UNLIKELY(!caller.pc) && caller.made_call)
            return end_at_zero(walk, &caller, has_link);
        // Field by field: a wider read of what has just been written would stall the CPU.
        state->pc = caller.pc;
        state->sp = caller.sp;
        state->fp = caller.fp;
        state->made_call = caller.made_call;
        state->is_derived = caller.is_derived;
        if (has_link)
            state->is_sp_vague = caller.is_sp_vague;
    }
    return UNWIND_NEEDS_ROOM;
}

void unwind_prefetch(struct unwind_cache *cache, struct unwind_memory memory,
                     const struct unwind_frame *frames, size_t count)
{
    enum { CACHE_LINE = 64, INNER_BYTES = 1024, MOST_FRAMES = 128 };
    for (size_t at = 0; at < MIN(memory.bytes.size, INNER_BYTES); at += CACHE_LINE)
        __builtin_prefetch(memory.bytes.data + at);
    for (const struct unwind_frame *frame = frames; frame < frames + MIN(count, MOST_FRAMES); frame++) {
        if (!holds_word(&memory, frame->sp - WORD))
            continue;
        __builtin_prefetch(memory.bytes.data + (frame->sp - WORD - memory.address));
        __builtin_prefetch(slots_for(cache, frame));
    }
}

enum unwind_end unwind_walk(struct unwind_walk *walk)
{
    bool has_link = walk->cpu->link_register;
    walk->address_mask = !has_link    ? UINT64_MAX
                         : walk->self ? walk->self->address_mask
                                      : unwind_space_address_mask(walk->space);
    if (UNLIKELY(walk->space.guide))
        return unwind_walk_with_guide(walk);
    return has_link ? walk_frames(walk, true) : walk_frames(walk, false);
}

#include "unwind/step.h"

bool unwind_read_stack(struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    return read_word(walk, address, value);
}

enum unwind_end unwind_step_by(struct unwind_walk *walk, struct unwind_rule rule, struct unwind_state *caller)
{
    return rule.kind <= RULE_FROM_FP ? step_by_rule(walk, rule, walk->cpu->link_register, caller)
                                     : unwind_step_slowly(walk, rule, caller);
}

enum unwind_end unwind_step(struct unwind_walk *walk, struct unwind_state *caller)
{
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    struct unwind_rule rule = frame->module->methods ? find_rule(walk, frame, walk->state.made_call)
                                                     : (struct unwind_rule){.kind = RULE_NONE};
    if (walk->state.is_sp_vague && !unwind_find_stack_pointer(walk, rule))
        return UNWIND_NO_RULE;
    return unwind_step_by(walk, rule, caller);
}

enum unwind_end unwind_walk_with_guide(struct unwind_walk *walk)
{
    struct unwind_state *state = &walk->state, shown = *state;
    size_t shown_at = 0;
    walk->count = 0;
    for (size_t steps = 0; MAX(walk->count + UNWIND_GUIDE_ROOM, steps) < walk->capacity; steps++) {
        uint64_t address = state->pc - state->made_call;
        const struct unwind_mapping *mapping = find_mapping(walk, address);
        if (!mapping)
            return end_outside_code(walk);
        size_t at = walk->count;
        walk->frames[at] =
            (struct unwind_frame){state->pc, state->sp, address - mapping->bias, mapping->module};
        if (state->is_derived && state->made_call && !unwind_is_plausible_caller(walk, &walk->frames[at]))
            return UNWIND_NO_RULE;
        walk->count++;
        struct unwind_state caller = {0};
        enum unwind_end end = walk->space.guide->step(walk->space.guide, walk, &caller);
        if (walk->count > at) {
            shown = *state;
            shown_at = at;
        }
        // Whoever goes on from here walks the last frame again, and expects that to give one frame first.
        if (end == UNWIND_NEEDS_MEMORY) {
            *state = shown;
            walk->count = shown_at + 1;
        }
        if (end != UNWIND_STEPPED)
            return end;
        if (!caller.pc && caller.made_call)
            return end_at_zero(walk, &caller, walk->cpu->link_register);
        *state = caller;
    }
    return UNWIND_NEEDS_ROOM;
}

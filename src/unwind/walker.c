#include "unwind/walker.h"

#include "base/goroutine.h"
#include "unwind/go_frames.h"
#include "unwind/guide.h"

#include <string.h>

_Static_assert(sizeof(struct unwind_cache_slot) == 16, "four to a cache line");
_Static_assert(sizeof(struct unwind_rule) == sizeof(uint64_t), "a slot holds it as a number");

enum {
    WORD = 8,
    // Start-up code ends within this many bytes of the entry point.
    ENTRY_CODE_SIZE = 160,
    // How deep the recovery of one register may rest on the recovery of others.
    MAX_RECOVERY_DEPTH = 4,
    OFFSET_BITS = 40,
    RED_ZONE = 128,
    LARGEST_STARTING_FRAME = 256,
    LARGEST_SEARCHED_FRAME = 4096,
};

// A caller's frame further away than this comes from a register that does not hold what the rule thinks.
#define MAX_FRAME_SIZE (UINT64_C(1) << 30)

#define ALWAYS_INLINE inline __attribute__((always_inline))

static inline bool holds_word(const struct unwind_memory *memory, uint64_t address)
{
    return memory->bytes.size >= WORD && address - memory->address <= memory->bytes.size - WORD;
}

static __attribute__((noinline)) bool move_to_piece(struct unwind_walk *walk, uint64_t address)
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

static inline bool read_word(struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    if (UNLIKELY(!holds_word(&walk->memory, address)) && !move_to_piece(walk, address))
        return false;
    memcpy(value, walk->memory.bytes.data + (address - walk->memory.address), WORD);
    return true;
}

static inline const struct unwind_mapping *find_mapping(const struct unwind_walk *walk, uint64_t address)
{
    return walk->self ? walk->self->find_mapping(address) : unwind_space_find(walk->space, address);
}

// makecontext and its like put the start of a function, which no call precedes, where a return address would
// be.
static bool is_planted(const struct unwind_cpu *cpu, struct unwind_module *module, uint64_t offset)
{
    struct cfi_range range;
    struct cfi_row row;
    uint64_t target;
    const struct cfi_section *section = module->methods->find_frame(module, offset, &range);
    return section && range.start == offset && cpu->call_before(module, offset, &target) == UNWIND_NO_CALL &&
           cfi_find_row(section, &range, offset, &row) && !row.is_signal_frame;
}

// `next` is the offset of the instruction that the frame will run next.
static enum unwind_source find_row(const struct unwind_cpu *cpu, const struct unwind_frame *frame,
                                   uint64_t next, struct cfi_row *row, struct unwind_gap *gap)
{
    struct unwind_module *module = frame->module;
    *gap = (struct unwind_gap){.module = module, .offset = next, .made_call = next != frame->offset};
    if (!module->methods)
        return ROW_MISSING;
    if (module->methods->find_row)
        return module->methods->find_row(gap, row);
    enum unwind_source of_go = go_find_row(cpu, gap, row);
    if (of_go != ROW_MISSING)
        return of_go;
    struct cfi_range range;
    const struct cfi_section *section = module->methods->find_frame(module, frame->offset, &range);
    if (gap->made_call && range.end == next && is_planted(cpu, module, next))
        return ROW_PLANTED;
    gap->is_described = section;
    gap->start = range.start;
    gap->end = range.end;
    if (section) {
        if (!cfi_find_row(section, &range, frame->offset, row))
            return ROW_MISSING;
        if (cpu->correct_row)
            cpu->correct_row(gap, row);
        return ROW_DESCRIBED;
    }
    bool derived = cpu->derive_row(gap, row);
    if (!derived && module->entry && module->entry >= range.start && next - module->entry < ENTRY_CODE_SIZE)
        return ROW_ENTRY;
    return derived ? ROW_DERIVED : ROW_MISSING;
}

static bool is_in_slot(const struct cfi_rule *rule)
{
    return rule->kind == CFI_AT_OFFSET && rule->offset < 0 && rule->offset >= -WORD * UINT16_MAX &&
           rule->offset % WORD == 0;
}

static struct unwind_rule shorten(const struct unwind_cpu *cpu, const struct cfi_row *row)
{
    const struct cfi_rule *frame = &row->frame, *fp = &row->registers[cpu->frame_pointer];
    const struct cfi_rule *return_address = &row->registers[row->return_column];
    if (return_address->kind == CFI_UNDEFINED)
        return (struct unwind_rule){.kind = RULE_FIRST_FRAME};
    const struct unwind_rule general = {.kind = RULE_GENERAL};
    bool is_from_sp = frame->source == cpu->stack_pointer;
    if (row->is_signal_frame || frame->kind != CFI_IS_REGISTER ||
        (!is_from_sp && frame->source != cpu->frame_pointer) || frame->offset != (int32_t)frame->offset ||
        row->registers[cpu->stack_pointer].kind != CFI_SAME)
        return general;
    struct unwind_rule rule = {.kind = is_from_sp ? RULE_FROM_SP : RULE_FROM_FP,
                               .frame_offset = (int32_t)frame->offset};
    if (cpu->link_register && row->return_column == cpu->link_register && return_address->kind == CFI_SAME) {
        rule.kind = RULE_IN_LINK_REGISTER;
        return is_from_sp && fp->kind == CFI_SAME ? rule : general;
    }
    if (!is_in_slot(return_address) || (fp->kind != CFI_SAME && !is_in_slot(fp)))
        return general;
    rule.return_slot = (uint16_t)(return_address->offset / -WORD);
    int64_t apart = fp->kind == CFI_SAME ? 0 : (fp->offset - return_address->offset) / WORD;
    rule.frame_pointer_slot = (int8_t)apart;
    bool fits = rule.frame_pointer_slot == apart && (apart || fp->kind == CFI_SAME);
    return fits && (cpu->link_register || rule.return_slot == 1) ? rule : general;
}

static __attribute__((noinline)) struct unwind_rule
make_rule(struct unwind_walk *walk, const struct unwind_frame *frame, bool made_call)
{
    struct cfi_row row;
    struct unwind_gap gap;
    walk->cache->misses++;
    enum unwind_source source = find_row(walk->cpu, frame, frame->offset + made_call, &row, &gap);
    if (source == ROW_PLANTED)
        return (struct unwind_rule){.kind = RULE_PLANTED};
    if (source >= ROW_SWITCHED)
        return (struct unwind_rule){.kind = source == ROW_SWITCHED      ? RULE_SWITCHED
                                            : source == ROW_LEFT_BEHIND ? RULE_LEFT_BEHIND
                                                                        : RULE_SWITCHED_UNFRAMED};
    if (source == ROW_MISSING || source == ROW_ENTRY)
        return (struct unwind_rule){.kind = source == ROW_ENTRY ? RULE_FIRST_FRAME : RULE_NONE};
    struct unwind_rule rule = shorten(walk->cpu, &row);
    rule.is_derived = source != ROW_DESCRIBED;
    if (!frame->module->methods->find_row && walk->cpu->follows_clone(&gap))
        rule.kind = RULE_AFTER_CLONE;
    return rule;
}

// Reads each half once, since another thread may be writing it.
static inline struct unwind_cache_slot read_slot(const volatile struct unwind_cache_slot *slot)
{
    return (struct unwind_cache_slot){slot->seal, slot->rule};
}

static inline struct unwind_rule find_rule(struct unwind_walk *walk, const struct unwind_frame *frame,
                                           bool made_call)
{
    if (UNLIKELY(frame->offset >> OFFSET_BITS))
        return make_rule(walk, frame, made_call);
    uint64_t key = ((uint64_t)frame->module->id << OFFSET_BITS | frame->offset) << 1 | made_call;
    size_t first = (key * 0x9e3779b97f4a7c15 >> (64 - UNWIND_CACHE_BITS)) & ~(size_t)1;
    struct unwind_cache_slot *pair = &walk->cache->slots[first];
    struct unwind_cache_slot latest = read_slot(&pair[0]), found = latest;
    struct unwind_rule rule;
    if (UNLIKELY((latest.seal ^ latest.rule) != key)) {
        found = read_slot(&pair[1]);
        if ((found.seal ^ found.rule) != key) {
            rule = make_rule(walk, frame, made_call);
            memcpy(&found.rule, &rule, sizeof rule);
            found.seal = key ^ found.rule;
            pair[1] = latest;
            pair[0] = found;
        }
    }
    memcpy(&rule, &found.rule, sizeof rule);
    return rule;
}

struct unwind_rule unwind_rule_at(struct unwind_walk *walk, struct unwind_module *module, uint64_t offset,
                                  bool made_call)
{
    return find_rule(walk, &(struct unwind_frame){.offset = offset, .module = module}, made_call);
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

// The registers and memory as one frame of the walk sees them.
struct frame_view {
    struct cfi_world world;
    struct unwind_walk *walk;
    size_t level;
    int depth;
    const uint64_t *red_zone_word; // stands for whatever is read below the stack pointer
};

static bool view_word(struct cfi_world *world, uint64_t address, uint64_t *value)
{
    const struct frame_view *view = (struct frame_view *)world;
    if (!view->red_zone_word || address >= view->walk->state.sp)
        return read_word(view->walk, address, value);
    *value = *view->red_zone_word;
    return true;
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_RECOVERY_DEPTH

// The caller's value of a register, from a rule that is not CFI_SAME.
static bool apply_rule(struct frame_view *view, const struct cfi_rule *rule, const uint64_t *frame,
                       uint64_t *value)
{
    uint64_t address;
    switch (rule->kind) {
    case CFI_AT_OFFSET:
        return frame && read_word(view->walk, *frame + (uint64_t)rule->offset, value);
    case CFI_IS_OFFSET:
        *value = (frame ? *frame : 0) + (uint64_t)rule->offset;
        return frame;
    case CFI_IS_REGISTER:
        if (!view->world.get_register(&view->world, rule->source, value))
            return false;
        *value += (uint64_t)rule->offset;
        return true;
    case CFI_AT_EXPRESSION:
        return cfi_evaluate(rule, frame, &view->world, &address) && read_word(view->walk, address, value);
    case CFI_IS_EXPRESSION:
        return cfi_evaluate(rule, frame, &view->world, value);
    default:
        return false;
    }
}

static bool is_unchanged(const struct cfi_rule *rule, uint64_t frame, uint64_t sp)
{
    return rule->kind == CFI_SAME || (rule->kind == CFI_AT_OFFSET && frame + (uint64_t)rule->offset < sp);
}

// The walk carries three registers. The rare rule that needs another finds it here, by going back over the
// frames already walked to the nearest that saved it.
static bool view_register(struct cfi_world *world, unsigned number, uint64_t *value)
{
    const struct frame_view *view = (struct frame_view *)world;
    struct unwind_walk *walk = view->walk;
    const struct unwind_cpu *cpu = walk->cpu;
    const struct unwind_frame *own = &walk->frames[view->level];
    if (number == cpu->stack_pointer || number == cpu->program_counter) {
        *value = number == cpu->stack_pointer ? own->sp : own->pc;
        return true;
    }
    if (number == cpu->frame_pointer && view->level == walk->count - 1) {
        *value = walk->state.fp;
        return true;
    }
    for (size_t level = view->level; level--;) {
        const struct unwind_frame *callee = &walk->frames[level];
        struct cfi_row row;
        struct unwind_gap gap;
        // An offset that is not the frame's own address lies inside a call.
        uint64_t next = callee->offset + ((callee->pc ^ callee->offset) & 1);
        enum unwind_source source = find_row(cpu, callee, next, &row, &gap);
        if (source != ROW_DESCRIBED && source != ROW_LEAF && !(source == ROW_DERIVED && row.is_signal_frame))
            return false;
        // What a signal interrupted has a stack pointer of its own.
        bool is_from_own_sp = row.is_signal_frame && row.frame.kind == CFI_IS_REGISTER;
        if (is_from_own_sp && row.frame.source != cpu->stack_pointer && callee->module->methods->find_row)
            return false;
        uint64_t frame = is_from_own_sp ? callee->sp + (uint64_t)row.frame.offset : callee[1].sp;
        if (is_unchanged(&row.registers[number], frame, callee->sp))
            continue;
        struct frame_view inner = {view->world, walk, level, view->depth + 1, NULL};
        return inner.depth < MAX_RECOVERY_DEPTH && apply_rule(&inner, &row.registers[number], &frame, value);
    }
    if (walk->registers)
        *value = walk->registers[number];
    return walk->registers;
}

// NOLINTEND(misc-no-recursion)

static struct frame_view view_last_frame(struct unwind_walk *walk)
{
    return (struct frame_view){{view_register, view_word}, walk, walk->count - 1, 0, NULL};
}

enum unwind_call unwind_call_before(const struct unwind_cpu *cpu, const struct unwind_mapping *mapping,
                                    uint64_t return_address, uint64_t *target)
{
    if (!mapping)
        return UNWIND_NO_CALL;
    if (!mapping->module->methods)
        return UNWIND_INDIRECT_CALL;
    enum unwind_call call = cpu->call_before(mapping->module, return_address - mapping->bias, target);
    *target += mapping->bias;
    return call;
}

static enum unwind_call call_before(const struct unwind_walk *walk, uint64_t return_address, uint64_t *target)
{
    return unwind_call_before(walk->cpu, find_mapping(walk, return_address - 1), return_address, target);
}

// The kernel does not copy the red zone below the stack pointer. OpenSSL's hash functions keep the way to
// their frame there, but have its original in the frame itself: a pointer to a return address a little
// further up.
static bool find_frame_without_red_zone(struct frame_view view, const struct cfi_row *row, uint64_t *frame)
{
    struct unwind_walk *walk = view.walk;
    uint64_t sp = walk->state.sp, word, return_address, target = 0;
    view.red_zone_word = &word;
    for (uint64_t at = sp; at < sp + LARGEST_SEARCHED_FRAME && read_word(walk, at, &word); at += WORD)
        if (word - at < LARGEST_SEARCHED_FRAME && apply_rule(&view, &row->frame, NULL, frame) &&
            apply_rule(&view, &row->registers[row->return_column], frame, &return_address) &&
            call_before(walk, return_address, &target) != UNWIND_NO_CALL)
            return true;
    return false;
}

// A call has overwritten the link register, so only an interrupted frame can return by it.
static bool read_link_register(struct unwind_walk *walk, uint64_t *value)
{
    struct frame_view view = view_last_frame(walk);
    if (!walk->cpu->link_register || walk->state.made_call ||
        !view_register(&view.world, walk->cpu->link_register, value))
        return false;
    *value &= walk->address_mask;
    return *value;
}

static enum unwind_end step_by_link_register(struct unwind_walk *walk, struct unwind_rule rule,
                                             struct unwind_state *caller)
{
    const struct unwind_state *state = &walk->state;
    *caller = (struct unwind_state){.sp = state->sp + (uint64_t)rule.frame_offset,
                                    .fp = state->fp,
                                    .made_call = true,
                                    .is_derived = rule.is_derived};
    return rule.frame_offset >= 0 && read_link_register(walk, &caller->pc) ? UNWIND_STEPPED
                                                                           : UNWIND_BAD_FRAME;
}

static enum unwind_end step_by_row(struct unwind_walk *walk, struct unwind_state *caller)
{
    const struct unwind_cpu *cpu = walk->cpu;
    const struct unwind_state *state = &walk->state;
    struct unwind_frame *own = &walk->frames[walk->count - 1];
    struct cfi_row row;
    struct unwind_gap gap;
    enum unwind_source source = find_row(cpu, own, own->offset + state->made_call, &row, &gap);
    if (source != ROW_DESCRIBED && source != ROW_DERIVED)
        return UNWIND_NO_RULE;
    // The kernel made the handler return to the trampoline's first byte; there is no call before it.
    if (row.is_signal_frame && !own->module->methods->find_row)
        own->offset += state->made_call;

    struct frame_view view = view_last_frame(walk);
    *caller = (struct unwind_state){
        .fp = state->fp, .made_call = !row.is_signal_frame, .is_derived = source == ROW_DERIVED};
    const struct cfi_rule *sp = &row.registers[cpu->stack_pointer], *fp = &row.registers[cpu->frame_pointer];
    uint64_t frame = 0;
    walk->missing_address = 0;
    bool known = apply_rule(&view, &row.frame, NULL, &frame);
    if (!known && state->sp - walk->missing_address - 1 < RED_ZONE) {
        if (!find_frame_without_red_zone(view, &row, &frame))
            return UNWIND_BAD_FRAME;
        known = true;
    }
    caller->sp = frame;
    const struct cfi_rule *pc = &row.registers[row.return_column];
    known = known &&
            (pc->kind == CFI_SAME ? read_link_register(walk, &caller->pc)
                                  : apply_rule(&view, pc, &frame, &caller->pc)) &&
            (sp->kind == CFI_SAME || apply_rule(&view, sp, &frame, &caller->sp));
    if (!known)
        return walk->missing_address ? UNWIND_NEEDS_MEMORY : UNWIND_BAD_FRAME;
    caller->pc &= walk->address_mask;
    // Compilers leave a stale rule for the frame pointer in the epilogue of a realigned frame.
    uint64_t saved_fp;
    if (!is_unchanged(fp, frame, state->sp) && apply_rule(&view, fp, &frame, &saved_fp))
        caller->fp = saved_fp;

    // A signal may have been taken on another stack, and vfork holds its return address in a register.
    bool moved_outwards = caller->sp > state->sp || (caller->sp == state->sp && !state->made_call);
    return moved_outwards || row.is_signal_frame ? UNWIND_STEPPED : UNWIND_BAD_FRAME;
}

// A function that has made no frame leaves the frame pointer as its caller's, and a step by that would pass
// over the caller. Its link register then leads elsewhere. So does that of generated code after any call, but
// to more generated code.
static bool is_passed_over(struct unwind_walk *walk, const struct unwind_state *caller)
{
    uint64_t link;
    const struct unwind_mapping *mapping =
        read_link_register(walk, &link) && link != caller->pc ? find_mapping(walk, link - 1) : NULL;
    return mapping && mapping->module->methods;
}

// The last resort. The register may belong to some caller further out, or hold no frame at all, so its return
// address must follow a call that can have led here.
static enum unwind_end step_by_frame_pointer(struct unwind_walk *walk, struct unwind_state *caller)
{
    const struct unwind_frame *own = &walk->frames[walk->count - 1];
    enum unwind_end failure = own->module->methods ? UNWIND_NO_RULE : UNWIND_UNKNOWN_CODE;
    struct cfi_row row;
    walk->cpu->frame_pointer_row(&row);
    bool has_link = walk->cpu->link_register;
    if (walk->state.fp < walk->state.sp ||
        step_by_rule(walk, shorten(walk->cpu, &row), has_link, caller) != UNWIND_STEPPED ||
        is_passed_over(walk, caller))
        return failure;
    caller->is_sp_vague = has_link;
    uint64_t target = 0;
    enum unwind_call call = call_before(walk, caller->pc, &target);
    if (call != UNWIND_DIRECT_CALL)
        return call == UNWIND_INDIRECT_CALL ? UNWIND_STEPPED : failure;
    // A call to compiled code that describes itself made that code's frame, not this one.
    const struct unwind_mapping *mapping = find_mapping(walk, target);
    struct cfi_range range;
    bool may_lead_here =
        mapping && (!mapping->module->methods ||
                    !mapping->module->methods->find_frame(mapping->module, target - mapping->bias, &range));
    return may_lead_here ? UNWIND_STEPPED : failure;
}

// On Arm64 a frame pointer may point anywhere into its frame, so a step by it does not say where the caller's
// begins. The caller's own frame pointer does, if it keeps one.
static __attribute__((noinline)) bool find_stack_pointer(struct unwind_walk *walk, struct unwind_rule rule)
{
    struct unwind_state *state = &walk->state;
    struct unwind_frame *own = &walk->frames[walk->count - 1];
    if (rule.kind != RULE_FROM_SP && rule.kind != RULE_GENERAL)
        return true;
    struct cfi_range range;
    struct unwind_frame_size size = {(uint64_t)(rule.frame_offset - (rule.return_slot + 1) * WORD), 0};
    bool keeps_one = own->module->methods->find_frame(own->module, own->offset, &range)
                         ? walk->cpu->measure_frame(own->module, &range, own->offset, &size)
                         : rule.frame_pointer_slot == -1;
    if (!keeps_one || state->fp - size.least - state->sp > MAX_FRAME_SIZE)
        return false;
    if (!size.slack) {
        state->sp = own->sp = state->fp - size.least;
        state->is_sp_vague = false;
    }
    return true;
}

// The function that runs main, or a thread's own, never returns, so without tables (as in musl) it cannot be
// traced. But if the nearest return address above it is in the thread's first frame, nothing lies between.
static bool step_to_first_frame(struct unwind_walk *walk, struct unwind_state *caller)
{
    uint64_t sp = walk->state.sp, word, target = 0;
    for (uint64_t at = sp; at < sp + LARGEST_STARTING_FRAME && read_word(walk, at, &word); at += WORD) {
        word &= walk->address_mask;
        if (call_before(walk, word, &target) == UNWIND_NO_CALL)
            continue;
        const struct unwind_mapping *mapping = find_mapping(walk, word - 1);
        struct unwind_frame frame = {word, at + WORD, word - 1 - mapping->bias, mapping->module};
        *caller = (struct unwind_state){.pc = word, .sp = at + WORD, .made_call = true};
        return find_rule(walk, &frame, true).kind == RULE_FIRST_FRAME;
    }
    return false;
}

// The place is saved by the time that the frame has made a call.
static enum unwind_end step_to_goroutine(struct unwind_walk *walk, struct unwind_state *caller)
{
    caller->made_call = true;
    return walk->state.made_call && read_word(walk, GOROUTINE_PLACE_ADDRESS, &caller->sp) &&
                   read_word(walk, GOROUTINE_PLACE_ADDRESS + WORD, &caller->pc)
               ? UNWIND_STEPPED
               : UNWIND_OTHER_STACK;
}

// The frame's `sp` becomes its place on the other stack, which tells one such call from another.
static enum unwind_end step_to_other_stack(struct unwind_walk *walk, struct unwind_rule rule,
                                           struct unwind_state *caller)
{
    struct unwind_state *state = &walk->state;
    struct unwind_frame *own = &walk->frames[walk->count - 1];
    if (rule.kind == RULE_LEFT_BEHIND)
        return go_is_scheduling(walk->frames, walk->count) ? UNWIND_WHOLE : step_to_goroutine(walk, caller);
    if (!state->fp)
        return UNWIND_OTHER_STACK;
    state->sp = own->sp = state->fp;
    if (rule.kind == RULE_SWITCHED)
        return step_by_rule(walk, (struct unwind_rule){2 * WORD, 1, -1, RULE_FROM_FP, true}, false, caller);
    uint64_t outer_fp, return_address, called = 0;
    if (go_find_switcher_by_closure(walk->frames, walk->count, state->fp, caller))
        return UNWIND_STEPPED;
    if (!read_word(walk, state->fp, &outer_fp) || !read_word(walk, state->fp + WORD, &return_address))
        return UNWIND_NEEDS_MEMORY;
    bool is_found = call_before(walk, return_address, &called) == UNWIND_DIRECT_CALL &&
                    go_find_switcher_at(own, called, state->fp, caller);
    return is_found ? UNWIND_STEPPED : UNWIND_OTHER_STACK;
}

static __attribute__((noinline)) enum unwind_end
step_slowly(struct unwind_walk *walk, struct unwind_rule rule, struct unwind_state *caller)
{
    if (rule.kind == RULE_IN_LINK_REGISTER)
        return step_by_link_register(walk, rule, caller);
    if (rule.kind >= RULE_SWITCHED)
        return step_to_other_stack(walk, rule, caller);
    walk->frames[walk->count - 1].offset += rule.kind == RULE_PLANTED;
    if (rule.kind == RULE_FIRST_FRAME || rule.kind == RULE_PLANTED)
        return UNWIND_WHOLE;
    if (rule.kind == RULE_NONE) {
        enum unwind_end end = step_by_frame_pointer(walk, caller);
        bool may_search = end == UNWIND_NO_RULE && (walk->state.made_call || !walk->cpu->link_register);
        return may_search && step_to_first_frame(walk, caller) ? UNWIND_STEPPED : end;
    }
    if (rule.kind == RULE_AFTER_CLONE) {
        struct frame_view view = view_last_frame(walk);
        uint64_t result;
        if (!view_register(&view.world, walk->cpu->system_call_result, &result))
            return UNWIND_NO_RULE;
        if (!result)
            return UNWIND_WHOLE;
    }
    return step_by_row(walk, caller);
}

// A signal handler returns to the kernel's trampoline, which no call leads up to.
static bool is_plausible_caller(const struct unwind_walk *walk, const struct unwind_frame *frame)
{
    uint64_t target = 0;
    struct cfi_row row;
    struct unwind_gap gap;
    if (call_before(walk, frame->pc, &target) != UNWIND_NO_CALL)
        return true;
    enum unwind_source source = find_row(walk->cpu, frame, frame->offset + 1, &row, &gap);
    return (source == ROW_DESCRIBED || source == ROW_DERIVED) && row.is_signal_frame;
}

struct unwind_state unwind_state_of(const struct unwind_cpu *cpu, const uint64_t *registers)
{
    return (struct unwind_state){.pc = registers[cpu->program_counter],
                                 .sp = registers[cpu->stack_pointer],
                                 .fp = registers[cpu->frame_pointer]};
}

// Coroutine libraries end their stacks with a return address of zero. musl on Arm64 starts with such a link
// register, and such a frame pointer.
static inline enum unwind_end end_at_zero(const struct unwind_state *caller, bool has_link)
{
    return caller->is_derived && !(has_link && !caller->fp) ? UNWIND_NO_RULE : UNWIND_WHOLE;
}

static inline enum unwind_end end_outside_code(const struct unwind_walk *walk)
{
    return !walk->count ? UNWIND_UNKNOWN_CODE : walk->state.is_derived ? UNWIND_NO_RULE : UNWIND_BAD_FRAME;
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
        if (UNLIKELY(state->is_derived && state->made_call) && !is_plausible_caller(walk, frame))
            return UNWIND_NO_RULE;
        walk->count++;

        if (address != ruled_address) // recursion needs no second look
            rule = find_rule(walk, frame, state->made_call);
        ruled_address = state->made_call ? address : 0;
        if (has_link && UNLIKELY(state->is_sp_vague) && !find_stack_pointer(walk, rule))
            return UNWIND_NO_RULE;
        struct unwind_state caller;
        enum unwind_end end;
        if (LIKELY(rule.kind <= RULE_FROM_FP)) {
            end = step_by_rule(walk, rule, has_link, &caller);
        } else {
            struct unwind_state found = {0}; // apart, so that `caller` can stay in registers
            end = step_slowly(walk, rule, &found);
            caller = found;
        }
        if (end != UNWIND_STEPPED)
            return end;
        if (UNLIKELY(!caller.pc) && caller.made_call)
            return walk->count > 1 && go_is_code_of(frame) ? UNWIND_BAD_FRAME
                                                           : end_at_zero(&caller, has_link);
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

bool unwind_read_stack(struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    return read_word(walk, address, value);
}

struct unwind_rule unwind_rule_of_row(const struct unwind_cpu *cpu, const struct cfi_row *row)
{
    return shorten(cpu, row);
}

enum unwind_end unwind_step_by(struct unwind_walk *walk, struct unwind_rule rule, struct unwind_state *caller)
{
    return rule.kind <= RULE_FROM_FP ? step_by_rule(walk, rule, walk->cpu->link_register, caller)
                                     : step_slowly(walk, rule, caller);
}

enum unwind_end unwind_step(struct unwind_walk *walk, struct unwind_state *caller)
{
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    struct unwind_rule rule = frame->module->methods ? find_rule(walk, frame, walk->state.made_call)
                                                     : (struct unwind_rule){.kind = RULE_NONE};
    if (walk->state.is_sp_vague && !find_stack_pointer(walk, rule))
        return UNWIND_NO_RULE;
    return unwind_step_by(walk, rule, caller);
}

static enum unwind_end walk_with_guide(struct unwind_walk *walk)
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
        if (state->is_derived && state->made_call && !is_plausible_caller(walk, &walk->frames[at]))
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
            return end_at_zero(&caller, walk->cpu->link_register);
        *state = caller;
    }
    return UNWIND_NEEDS_ROOM;
}

enum unwind_end unwind_walk(struct unwind_walk *walk)
{
    bool has_link = walk->cpu->link_register;
    walk->address_mask = !has_link    ? UINT64_MAX
                         : walk->self ? walk->self->address_mask
                                      : unwind_space_address_mask(walk->space);
    if (UNLIKELY(walk->space.guide))
        return walk_with_guide(walk);
    return has_link ? walk_frames(walk, true) : walk_frames(walk, false);
}

// One step of a walk in a process that generates code. The ways to a caller, best first: a runtime's visitor,
// announced unwind data, the code's own instructions, and the frame pointer.
#include "ingest/jit_state.h"
#include "os/clock.h"

#include <sys/eventfd.h>

enum { RULE_COUNT = 1 << 15, MOST_NEWS_IN_A_WALK = 256, COMPARED_SIZE = 16 };

// A caller's code has been there since before its call. The innermost frame's is read afresh.
#define CALLER_CODE_AGE (50 * MILLISECOND)
#define LARGEST_FRAME (64 * KIB)
#define STALL (50 * MILLISECOND)
#define WAIT_STEP (200 * MICROSECOND)
#define LONGEST_WAIT (5 * MILLISECOND)
#define WAIT_INTERVAL (100 * MILLISECOND)

_Static_assert(JIT_MOST_LABELS + 1 <= UNWIND_GUIDE_ROOM, "the walker leaves room for them");

// What the instructions at an address say.
struct known_rule {
    uint64_t key;
    uint32_t space, hash;
    struct unwind_rule rule;
    int64_t since; // before this, the address may have held code with another rule
    bool is_readable, follows_call;
};

// The process's memory as a module whose offsets are addresses.
struct code_view {
    struct unwind_module unwind;
    struct jit_process *process;
    struct unwind_walk *walk;
    int64_t time, not_before;
    bool is_past; // the memory holds newer code than the frame's, so only announced bytes count
};

static const struct jit_entry *announced_at(const struct code_view *view, uint64_t address)
{
    if (view->process->unread)
        return NULL;
    struct jit_answer answer = jit_history_find(&view->process->rules, address, view->time, view->time);
    return answer.rival ? NULL : answer.entry;
}

static struct bytes instructions_from(const struct jit_entry *entry, uint64_t address)
{
    struct bytes all = entry ? entry->code->instructions : (struct bytes){0};
    uint64_t offset = entry ? address - entry->start : 0;
    return offset < all.size ? (struct bytes){all.data + offset, all.size - offset} : (struct bytes){0};
}

static struct live_bytes bytes_at(const struct code_view *view, uint64_t address)
{
    struct jit_process *process = view->process;
    const struct unwind_mapping *mapping = unwind_space_find(view->walk->space, address);
    if (!mapping)
        return (struct live_bytes){0};
    if (mapping->module->methods)
        return (struct live_bytes){
            .bytes = mapping->module->methods->code_at(mapping->module, address - mapping->bias)};
    struct live_bytes live = {0};
    if (!process->hub->is_replay && !view->is_past)
        live = live_code_at(&process->hub->live, process->pid, process->serial, address, view->not_before);
    const struct jit_entry *entry = live.bytes.size ? NULL : announced_at(view, address);
    return entry ? (struct live_bytes){instructions_from(entry, address),
                                       .hash = hash_u64((uintptr_t)entry->code)}
                 : live;
}

static struct bytes code_at(struct unwind_module *module, uint64_t address)
{
    return bytes_at((struct code_view *)module, address).bytes;
}

static const struct unwind_module_methods view_methods = {.find_frame = unwind_find_no_frame,
                                                          .code_at = code_at};

// A sample is some milliseconds old when it is walked, or more on a busy machine.
static bool has_been_replaced(const struct code_view *view, uint64_t address)
{
    const struct jit_history *history = &view->process->rules;
    if (view->process->lacks_news)
        return true;
    if (view->process->hub->is_replay || view->time > view->process->latest_change)
        return false;
    struct jit_answer then = jit_history_find(history, address, view->time, view->time);
    return then.rival || then.entry != jit_history_find(history, address, JIT_NEVER, JIT_NEVER).entry;
}

static struct known_rule read_rule(struct code_view *view, uint64_t pc, bool made_call)
{
    struct jit_hub *hub = view->process->hub;
    if (!hub->rules)
        hub->rules = NEW_ARRAY(struct known_rule, RULE_COUNT);
    view->not_before = view->time - (made_call ? CALLER_CODE_AGE : 0);
    view->is_past = has_been_replaced(view, pc - made_call);
    struct live_bytes live = bytes_at(view, pc - made_call);
    struct known_rule wanted = {.key = pc << 1 | made_call,
                                .space = view->process->serial,
                                .hash = live.hash,
                                .rule.kind = RULE_NONE,
                                .is_readable = live.bytes.size > 0};
    struct known_rule *known =
        &hub->rules[hash_u64(wanted.key + ((uint64_t)wanted.space << 48)) % RULE_COUNT];
    bool is_seen = known->key == wanted.key && known->space == wanted.space;
    if (is_seen && known->hash == wanted.hash)
        return *known;
    const struct unwind_cpu *cpu = view->walk->cpu;
    view->not_before = view->time;
    uint64_t target;
    wanted.follows_call = made_call && cpu->call_before(&view->unwind, pc, &target) != UNWIND_NO_CALL;
    struct unwind_gap gap = {&view->unwind,
                             pc,
                             made_call,
                             .end = UINT64_MAX,
                             .is_generated = true,
                             .is_dotnet = view->process->is_dotnet};
    struct cfi_row row;
    if (wanted.is_readable && made_call == wanted.follows_call && cpu->derive_row(&gap, &row))
        wanted.rule = unwind_rule_of_row(cpu, &row);
    if (view->is_past) {
        wanted.since = wanted.is_readable ? 0 : JIT_NEVER;
        return wanted;
    }
    if (!hub->is_replay)
        jit_look_for_overwrite(view->process, pc - made_call, view->time);
    bool has_changed = is_seen && !hub->is_replay && known->rule.kind != RULE_NONE &&
                       memcmp(&known->rule, &wanted.rule, sizeof wanted.rule) != 0;
    wanted.since = has_changed ? clock_now() : is_seen ? known->since : 0;
    return *known = wanted;
}

static bool is_generated(const struct unwind_module *module)
{
    return ((const struct code_module *)module)->kind == CODE_JIT;
}

// Code that cannot be read is given the benefit of the doubt.
static bool is_return_address(struct code_view *view, uint64_t address)
{
    const struct unwind_mapping *mapping = unwind_space_find(view->walk->space, address - 1);
    uint64_t target = 0;
    if (!mapping || !is_generated(mapping->module))
        return unwind_call_before(view->walk->cpu, mapping, address, &target) != UNWIND_NO_CALL;
    struct known_rule known = read_rule(view, address, true);
    if (known.follows_call || !known.is_readable)
        return true;
    // The copy may be older than the code.
    view->not_before = view->time;
    bytes_at(view, address - 1);
    return read_rule(view, address, true).follows_call;
}

// The news of what has replaced this code may still be on its way.
static bool is_still_there(struct code_view *view, const struct jit_entry *entry, uint64_t pc)
{
    view->not_before = view->time;
    view->is_past = has_been_replaced(view, pc);
    struct bytes then = instructions_from(entry, pc), now = bytes_at(view, pc).bytes;
    size_t size = MIN(MIN(then.size, now.size), COMPARED_SIZE);
    return !size || memcmp(then.data, now.data, size) == 0;
}

static struct unwind_rule announced_rule(struct code_view *view, const struct unwind_state *state)
{
    uint64_t address = state->pc - state->made_call;
    const struct jit_entry *entry = view->process->has_rules ? announced_at(view, address) : NULL;
    if (!entry || !entry->code->eh_frame.size || (!state->made_call && !is_still_there(view, entry, address)))
        return (struct unwind_rule){.kind = RULE_NONE};
    const struct jit_code *code = entry->code;
    struct cfi_section section = {.bytes = code->eh_frame,
                                  .address = code->eh_frame_address + (entry->start - code->start)};
    struct cfi_range range;
    struct cfi_row row;
    for (uint64_t position = 0; cfi_next_range(&section, &position, &range);)
        if (address >= range.start && address < range.end && cfi_find_row(&section, &range, address, &row))
            return unwind_rule_of_row(view->walk->cpu, &row);
    return (struct unwind_rule){.kind = RULE_NONE};
}

static enum unwind_end trust_frame_pointer(struct unwind_walk *walk, struct unwind_state *caller)
{
    struct cfi_row row;
    walk->cpu->frame_pointer_row(&row);
    enum unwind_end end = unwind_step_by(walk, unwind_rule_of_row(walk->cpu, &row), caller);
    caller->is_sp_vague = walk->cpu->link_register;
    return end;
}

// With a return address on top of the stack, the function may have no frame, and the pointer is its caller's.
static bool may_lack_frame(struct code_view *view)
{
    struct unwind_walk *walk = view->walk;
    uint64_t top;
    return !walk->state.made_call && !walk->cpu->link_register && walk->state.fp != walk->state.sp &&
           unwind_read_stack(walk, walk->state.sp, &top) && is_return_address(view, top);
}

static bool is_known_to_make_frame(struct code_view *view, uint64_t address)
{
    enum { LONGEST_PROLOGUE = 32 };
    // push %rbp; mov %rsp, %rbp, in its two encodings
    static const char makers[][4] = {"\x55\x48\x89\xe5", "\x55\x48\x8b\xec"};
    const struct jit_entry *entry = view->walk->cpu->link_register ? NULL : announced_at(view, address);
    struct bytes code = entry ? bytes_at(view, entry->start).bytes : (struct bytes){0};
    for (size_t i = 0; code.size && i < COUNT_OF(makers); i++)
        if (memmem(code.data, MIN(MIN(code.size, entry->size), LONGEST_PROLOGUE), makers[i], sizeof *makers))
            return true;
    return false;
}

// The pointer is a caller's if the function has made no frame, and that caller's return address then lies
// below it. So may one that an earlier call has left there. The compilers of known runtimes make a frame for
// any call.
static bool may_pass_over_caller(struct code_view *view)
{
    struct unwind_walk *walk = view->walk;
    const struct unwind_state *state = &walk->state;
    if (view->process->is_dotnet || view->process->visitor_count ||
        is_known_to_make_frame(view, state->pc - state->made_call))
        return false;
    uint64_t end = MIN(state->fp, state->sp + LARGEST_FRAME), word;
    for (uint64_t at = state->sp; at < end; at += sizeof word)
        if (unwind_read_stack(walk, at, &word) && is_return_address(view, word & walk->address_mask))
            return true;
    return false;
}

static enum unwind_end try_frame_pointer(struct code_view *view, struct unwind_state *caller)
{
    struct unwind_walk *walk = view->walk;
    if (may_lack_frame(view))
        return UNWIND_UNKNOWN_CODE;
    if (walk->state.fp - walk->state.sp < LARGEST_FRAME &&
        trust_frame_pointer(walk, caller) == UNWIND_NEEDS_MEMORY)
        return UNWIND_NEEDS_MEMORY;
    enum unwind_end end = unwind_step(walk, caller);
    return end == UNWIND_STEPPED && (!is_return_address(view, caller->pc) || may_pass_over_caller(view))
               ? UNWIND_UNKNOWN_CODE
               : end;
}

// Whether the rule has settled the matter, one way or the other.
static bool try_rule(struct code_view *view, struct unwind_rule rule, struct unwind_state *caller,
                     enum unwind_end *end)
{
    const struct unwind_state *state = &view->walk->state;
    if (rule.kind > RULE_IN_LINK_REGISTER || (state->is_sp_vague && rule.kind != RULE_FROM_FP))
        return false;
    *end = unwind_step_by(view->walk, rule, caller);
    if (*end == UNWIND_STEPPED)
        return is_return_address(view, caller->pc);
    // A blocked thread's frame pointer is not known, and is given as 0.
    return *end == UNWIND_NEEDS_MEMORY || (rule.kind == RULE_FROM_FP && !state->fp);
}

static enum unwind_end step_in_generated(struct code_view *view, struct unwind_state *caller)
{
    const struct unwind_state *state = &view->walk->state;
    struct unwind_rule announced = announced_rule(view, state);
    enum unwind_end end;
    if (announced.kind == RULE_FIRST_FRAME)
        return UNWIND_WHOLE;
    if (try_rule(view, announced, caller, &end))
        return end;
    struct known_rule known = read_rule(view, state->pc, state->made_call);
    if (view->time < known.since)
        return UNWIND_UNKNOWN_CODE;
    if (try_rule(view, known.rule, caller, &end))
        return end;
    return try_frame_pointer(view, caller);
}

static bool is_in_generated(const struct unwind_walk *walk, uint64_t return_address)
{
    const struct unwind_mapping *mapping = unwind_space_find(walk->space, return_address - 1);
    return mapping && is_generated(mapping->module);
}

// A runtime's assembly has no tables either, and may juggle its return address, which misleads the tracer.
static enum unwind_end step_in_native(struct code_view *view, struct unwind_state *caller)
{
    struct unwind_walk *walk = view->walk;
    enum unwind_end end = unwind_step(walk, caller);
    if (end != UNWIND_STEPPED || !caller->is_derived || !caller->made_call ||
        is_return_address(view, caller->pc))
        return end;
    struct unwind_state other;
    if (walk->state.made_call && trust_frame_pointer(walk, &other) == UNWIND_STEPPED &&
        is_in_generated(walk, other.pc) && is_return_address(view, other.pc)) {
        *caller = other;
        return UNWIND_STEPPED;
    }
    return is_in_generated(walk, caller->pc) ? UNWIND_NO_RULE : end;
}

// A replay's news is all there before it is needed.
void jit_read_news(struct jit_process *process, size_t most)
{
    for (size_t count = 0; count < most || process->hub->is_replay; count++) {
        if (!process->unread && !(process->unread = jit_take_news(&process->for_walking)))
            return;
        if (!process->has_rules && process->rules.entries.count > JIT_MOST_RECENT_CHANGES)
            jit_history_free(&process->rules);
        process->unread_count--;
        process->latest_change = MAX(process->latest_change, process->unread->entry.time);
        jit_news_apply(process->unread, &process->rules);
        process->unread = jit_news_free(process->unread);
    }
}

static bool are_files_behind(const struct jit_process *process, int64_t now)
{
    int64_t read_until = process->files_read_until;
    return read_until && read_until < now - STALL;
}

// When wick has stalled, memory may hold other code than a sample's. The thread that would tell of that has
// stalled too, and is given a moment to go first.
static void catch_up(struct jit_process *process)
{
    struct jit_hub *hub = process->hub;
    int64_t now = hub->is_replay ? 0 : clock_now();
    bool is_old = !hub->is_replay && hub->event->time < now - STALL;
    if (is_old && are_files_behind(process, now) && now >= hub->next_wait) {
        eventfd_write(hub->wake_fd, 1);
        while (are_files_behind(process, now) && clock_now() < now + LONGEST_WAIT)
            nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP}, NULL);
        hub->next_wait = now + WAIT_INTERVAL;
    }
    process->lacks_news = is_old && are_files_behind(process, now);
    jit_judge_suspects(process);
    for (; process; process = process->parent)
        jit_read_news(process, is_old ? JIT_MOST_RECENT_CHANGES : MOST_NEWS_IN_A_WALK);
}

static enum jit_step visit(struct jit_process *process, struct jit_frame *frame)
{
    for (size_t i = 0; i < JIT_MOST_VISITORS; i++) {
        const struct jit_visitor *visitor = process->visitors[i];
        if (!visitor)
            break;
        enum jit_step step = visitor->visit(visitor->context, frame);
        if (step != JIT_USUAL || frame->label_count || frame->is_hidden)
            return step;
    }
    return JIT_USUAL;
}

static enum unwind_end take_step(struct code_view *view, enum jit_step step, const struct jit_frame *frame,
                                 struct unwind_state *caller)
{
    if (step == JIT_BY_FRAME_POINTER && frame->state.made_call)
        return trust_frame_pointer(view->walk, caller);
    switch (step) {
    case JIT_STEPPED:
        *caller = frame->caller;
        return caller->sp >= frame->state.sp && (caller->sp > frame->state.sp || !frame->state.made_call)
                   ? UNWIND_STEPPED
                   : UNWIND_BAD_FRAME;
    case JIT_FIRST_FRAME:
        return UNWIND_WHOLE;
    case JIT_NEEDS_STACK:
        return UNWIND_NEEDS_MEMORY;
    case JIT_LOST:
        return UNWIND_UNKNOWN_CODE;
    default:
        return frame->module ? step_in_native(view, caller) : step_in_generated(view, caller);
    }
}

static void show(struct jit_process *process, struct unwind_walk *walk, const struct jit_frame *frame)
{
    struct unwind_frame own = walk->frames[--walk->count];
    size_t count = MIN(frame->label_count, JIT_MOST_LABELS);
    for (size_t i = 0; i < count; i++)
        walk->frames[walk->count++] =
            (struct unwind_frame){own.pc, own.sp, JIT_LABEL_BIT | frame->labels[i], &process->module.unwind};
    if (!frame->module) {
        own.module = &process->module.unwind;
        own.offset = own.pc - frame->state.made_call;
    }
    if (!frame->is_hidden && (!count || frame->keeps_own))
        walk->frames[walk->count++] = own;
}

enum unwind_end jit_step(struct unwind_guide *guide, struct unwind_walk *walk, struct unwind_state *caller)
{
    struct jit_process *process = (struct jit_process *)((char *)guide - offsetof(struct jit_process, guide));
    if (walk->count == 1)
        catch_up(process);
    const struct unwind_frame *own = &walk->frames[walk->count - 1];
    struct jit_frame frame; // its labels are many, and so are left as they are
    frame.state = walk->state;
    frame.depth = walk->count - 1;
    frame.registers = frame.depth || walk->state.made_call ? NULL : walk->registers;
    frame.module = is_generated(own->module) ? NULL : code_module_of(own->module);
    frame.offset = frame.module ? own->offset : own->pc - walk->state.made_call;
    frame.time = process->hub->event->time;
    frame.tid = frame.registers ? process->hub->event->tid : 0;
    frame.walk = walk;
    frame.label_count = 0;
    frame.keeps_own = frame.is_hidden = false;
    frame.caller = (struct unwind_state){.made_call = true};
    enum jit_step step = visit(process, &frame);
    frame.is_hidden |= step == JIT_NEEDS_STACK && !frame.label_count && frame.depth;

    struct code_view view = {{.methods = &view_methods}, process, walk, frame.time, frame.time, false};
    enum unwind_end end = take_step(&view, step, &frame, caller);
    if (!frame.module || frame.label_count || frame.is_hidden)
        show(process, walk, &frame);
    return end;
}

// From a frame in HotSpot's code to its name and its caller.
#include "runtimes/hotspot_cpu.h"

enum {
    WORD = 8,
    // In words below an interpreted frame's pointer.
    SENDER_SLOT = 1,
    METHOD_SLOT = 3,
    LOOKAHEAD = 4,
    LONGEST_OSR_PROLOGUE = 32,
};

#define ALLOWANCE_FOR_A_WALK (64 * MIB)
#define MOST_KEPT_SIZE (128 * MIB)
#define LARGEST_INTERPRETED_FRAME (2 * MIB)

static bool read_stack(struct hotspot_step *step, uint64_t address, uint64_t *value)
{
    bool is_there = address >= step->state.sp && unwind_read_stack(step->walk, address, value);
    step->lacks_stack |= !is_there && address >= step->state.sp;
    return is_there;
}

static bool holds_bytecode(const struct hotspot_method *method, uint64_t pointer)
{
    return pointer - method->code < method->code_size;
}

// The method of a complete interpreted frame. The saved pointer to its bytecode vouches for it; only native
// methods have none.
static struct hotspot_scope interpreted_scope(struct hotspot_step *step, bool is_guess)
{
    struct hotspot *vm = step->vm;
    uint64_t fp = step->state.fp, address, bytecode;
    if (fp - step->state.sp > LARGEST_INTERPRETED_FRAME ||
        !read_stack(step, fp - METHOD_SLOT * WORD, &address) ||
        !read_stack(step, fp - (uint64_t)vm->cpu->bytecode_slot * WORD, &bytecode))
        return (struct hotspot_scope){0};
    const struct hotspot_method *method = hotspot_method_at(vm, address, is_guess);
    if (!method || (method->code_size && !holds_bytecode(method, bytecode)))
        return (struct hotspot_scope){0};
    if (step->registers && holds_bytecode(method, step->registers[vm->cpu->bytecode_register]))
        bytecode = step->registers[vm->cpu->bytecode_register];
    return (struct hotspot_scope){method, hotspot_line_of(method, bytecode - method->code)};
}

// A virtual thread that goes on after a wait gets only its innermost frames back. The last of them returns to
// a stub that fetches more.
static bool is_return_barrier(const struct hotspot_site *site)
{
    return site->blob->kind == BLOB_STUB && !site->is_return && strstr(site->blob->name, "continuation");
}

static bool step_from_call(struct hotspot_step *step);

// NOLINTBEGIN(misc-no-recursion): bounded by the lookahead

static bool is_sound(struct hotspot_step *step, struct unwind_state caller)
{
    struct hotspot *vm = step->vm;
    struct hotspot_step next = {vm, step->walk, caller, .lookahead = step->lookahead - 1};
    if (!hotspot_is_in_cache(vm, caller.pc)) {
        const struct unwind_mapping *mapping = unwind_space_find(step->walk->space, caller.pc - 1);
        uint64_t target = 0;
        return step->blob && step->blob->kind == BLOB_STUB &&
               unwind_call_before(vm->cpu->unwind, mapping, caller.pc, &target) != UNWIND_NO_CALL;
    }
    if (!hotspot_holds(vm->interpreter, caller.pc)) {
        const struct hotspot_site *site = hotspot_site_at(vm, caller.pc, true);
        if (!site || !site->is_return)
            return site && is_return_barrier(site);
        next.blob = site->blob;
        next.has_place = site->has_place;
    }
    if (!step->lookahead)
        return true;
    if (!next.blob && !interpreted_scope(&next, true).method)
        return next.lacks_stack;
    return step_from_call(&next) || next.lacks_stack;
}

bool hotspot_try_caller(struct hotspot_step *step, uint64_t pc, uint64_t sp, uint64_t fp)
{
    struct unwind_state caller = {pc & step->walk->address_mask, sp, fp, .made_call = true};
    if (sp < step->state.sp + step->state.made_call || !is_sound(step, caller))
        return false;
    step->caller = caller;
    return true;
}

bool hotspot_try_slot(struct hotspot_step *step, uint64_t slot, uint64_t sp)
{
    uint64_t pc;
    return read_stack(step, slot, &pc) && hotspot_try_caller(step, pc, sp, step->state.fp);
}

static bool try_saved(struct hotspot_step *step, uint64_t saved, uint64_t sp)
{
    uint64_t pc, fp;
    return read_stack(step, saved, &fp) && read_stack(step, saved + WORD, &pc) &&
           hotspot_try_caller(step, pc, sp, fp);
}

bool hotspot_try_frame(struct hotspot_step *step, uint64_t sp)
{
    return try_saved(step, sp - 2 * WORD, sp);
}

static bool try_frame_pointer(struct hotspot_step *step)
{
    return step->state.fp - step->state.sp < LARGEST_INTERPRETED_FRAME &&
           hotspot_try_frame(step, step->state.fp + 2 * WORD);
}

// An adapter may have made room for the arguments, so the frame holds its caller's stack pointer.
static bool step_from_interpreted(struct hotspot_step *step)
{
    uint64_t fp = step->state.fp, sp;
    return fp - step->state.sp < LARGEST_INTERPRETED_FRAME &&
           read_stack(step, fp - SENDER_SLOT * WORD, &sp) && sp - fp < LARGEST_INTERPRETED_FRAME &&
           try_saved(step, fp, sp);
}

static bool step_from_call(struct hotspot_step *step)
{
    if (!step->blob)
        return step_from_interpreted(step);
    // A call without a place is to a helper, for which the method may have pushed something.
    if (step->blob->kind == BLOB_METHOD && !step->blob->is_native && !step->has_place &&
        step->state.made_call && hotspot_try_tracing(step))
        return true;
    if (step->blob->frame_size && hotspot_try_frame(step, step->state.sp + step->blob->frame_size))
        return true;
    if (step->blob->kind == BLOB_METHOD)
        return step->blob->is_native && !step->lacks_stack && try_frame_pointer(step);
    return !step->lacks_stack && try_frame_pointer(step);
}

static bool apply_rule(struct hotspot_step *step, const struct cfi_rule *rule, uint64_t frame,
                       uint64_t *value)
{
    uint64_t slot = frame + (uint64_t)rule->offset;
    return rule->kind == CFI_SAME || (rule->kind == CFI_AT_OFFSET && read_stack(step, slot, value));
}

bool hotspot_try_tracing(struct hotspot_step *step)
{
    const struct unwind_cpu *cpu = step->vm->cpu->unwind;
    struct hotspot_module module = hotspot_module_of(step->blob);
    const struct hotspot_blob *blob = step->blob;
    struct unwind_gap gap = {&module.unwind, step->state.pc, step->state.made_call, .start = blob->code,
                             .end = blob->kind == BLOB_METHOD ? blob->stubs : blob->code_end};
    struct cfi_row row;
    if (!cpu->derive_row(&gap, &row) || row.frame.kind != CFI_IS_REGISTER)
        return false;
    uint64_t frame = (row.frame.source == cpu->stack_pointer ? step->state.sp : step->state.fp) +
                     (uint64_t)row.frame.offset;
    uint64_t fp = step->state.fp,
             pc = cpu->link_register && step->registers ? step->registers[cpu->link_register] : 0;
    return frame - step->state.sp < LARGEST_INTERPRETED_FRAME &&
           apply_rule(step, &row.registers[row.return_column], frame, &pc) &&
           apply_rule(step, &row.registers[cpu->frame_pointer], frame, &fp) &&
           hotspot_try_caller(step, pc, frame, fp);
}

// NOLINTEND(misc-no-recursion)

// Whether the caller that has been set called this very blob.
static bool was_called_by(struct hotspot_step *step)
{
    const struct hotspot_site *site = hotspot_site_at(step->vm, step->caller.pc, true);
    uint64_t target = 0;
    if (site && step->vm->cpu->follows_call(site->blob, site->pc, &target) &&
        hotspot_holds((struct hotspot_range){step->blob->code, step->blob->code_end}, target))
        return true;
    step->caller.pc = 0;
    return false;
}

// The frames that a virtual thread gets back may lie some way below the one that runs it.
static bool step_from_continuation(struct hotspot_step *step)
{
    uint64_t first = step->state.sp + step->blob->frame_size;
    step->lookahead = LOOKAHEAD;
    for (uint64_t sp = first; sp - first < HOTSPOT_LARGEST_ARGUMENTS && !step->lacks_stack; sp += WORD)
        if (hotspot_try_frame(step, sp))
            return true;
    return false;
}

static bool step_from_interrupted(struct hotspot_step *step)
{
    const struct hotspot_blob *blob = step->blob;
    const struct hotspot_cpu *cpu = step->vm->cpu;
    uint64_t pc = step->state.pc;
    // Before that entry, the receiver's class is checked. A method that is out of date has a jump over it.
    if (!blob->frame_size || (pc <= blob->entry && !blob->osr_entry))
        return cpu->step_frameless(step);
    bool is_osr = pc - blob->osr_entry < LONGEST_OSR_PROLOGUE;
    if (cpu->enter_compiled(step, is_osr ? blob->osr_entry + LONGEST_OSR_PROLOGUE : blob->frame_complete) ||
        cpu->leave_compiled(step))
        return step->caller.pc;
    // The method calls its own stubs on the way to the interpreter.
    if (pc >= blob->stubs && cpu->step_frameless(step) &&
        step->caller.pc - blob->code < blob->stubs - blob->code) {
        uint64_t sp = step->caller.sp;
        step->caller.pc = 0;
        return hotspot_try_frame(step, sp + blob->frame_size);
    }
    step->caller.pc = 0;
    // The code may have pushed something for a moment, and a frame may hold return addresses of calls that
    // are over.
    if (pc < blob->stubs && hotspot_try_tracing(step))
        return true;
    step->lookahead = LOOKAHEAD;
    return !step->lacks_stack && step_from_call(step);
}

static bool step_from_method(struct hotspot_step *step)
{
    if (!step->state.made_call)
        return step_from_interrupted(step);
    return step_from_call(step) || (step->blob->is_native && step_from_continuation(step));
}

// The stub that a method calls on entry after a collection pushes a mark before its frame pointer.
static bool step_from_entry_barrier(struct hotspot_step *step)
{
    uint64_t fp = step->state.fp, saved_fp, mark, pc;
    return fp - step->state.sp < HOTSPOT_LARGEST_ARGUMENTS && read_stack(step, fp, &saved_fp) &&
           read_stack(step, fp + WORD, &mark) && mark == UINT64_MAX && read_stack(step, fp + 2 * WORD, &pc) &&
           hotspot_try_caller(step, pc, fp + 3 * WORD, saved_fp);
}

static bool step_from_stub(struct hotspot_step *step)
{
    const struct hotspot_blob *blob = step->blob;
    const struct hotspot_cpu *cpu = step->vm->cpu;
    bool made_call = step->state.made_call;
    if (made_call && step->state.pc == step->vm->call_stub_return)
        return try_frame_pointer(step);
    if (made_call && blob->frame_size && hotspot_try_frame(step, step->state.sp + blob->frame_size))
        return true;
    step->lookahead = LOOKAHEAD;
    if (blob->kind != BLOB_STUB)
        return !made_call &&
               (blob->kind == BLOB_ADAPTER ? cpu->step_adapter(step) : cpu->step_frameless(step));
    if (hotspot_try_tracing(step) || step_from_entry_barrier(step))
        return true;
    // Without a frame here, the frame pointer would pass over compiled callers.
    return !step->lacks_stack && ((!made_call && cpu->step_frameless(step) && was_called_by(step)) ||
                                  (try_frame_pointer(step) && (made_call || was_called_by(step))));
}

// Deoptimisation turns a frame's return address to a handler, and keeps the true one in the frame.
static uint64_t original_pc(struct hotspot_step *step)
{
    const struct hotspot_blob *blob = step->blob;
    uint64_t pc = step->state.pc;
    if (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])
        read_stack(step, step->state.sp + blob->original_pc, &pc);
    return hotspot_holds((struct hotspot_range){blob->code, blob->code_end}, pc) ? pc : step->state.pc;
}

static uint32_t label_stub(struct hotspot *vm, const struct hotspot_blob *blob, uint64_t pc)
{
    const struct hotspot_stub *stub = blob->kind == BLOB_ADAPTER ? NULL : hotspot_stub_at(vm, pc);
    return hotspot_plain_label(vm, stub ? stub->name : blob->name);
}

static uint32_t label_site(struct hotspot_step *step, struct hotspot_site *site)
{
    bool made_call = step->state.made_call;
    uint64_t pc = step->blob->kind == BLOB_METHOD ? original_pc(step) : site->pc;
    if (pc != site->pc)
        return hotspot_label_compiled(step->vm, step->blob, pc, true);
    if (!site->labels[made_call])
        site->labels[made_call] = step->blob->kind == BLOB_METHOD
                                      ? hotspot_label_compiled(step->vm, step->blob, pc, made_call)
                                      : label_stub(step->vm, step->blob, pc - made_call);
    return site->labels[made_call];
}

// These two return the frame's label, or 0.
static uint32_t visit_blob(struct hotspot_step *step)
{
    struct hotspot_site *site = hotspot_site_at(step->vm, step->state.pc, step->state.made_call);
    if (!site || step->vm->time < site->blob->sure_from)
        return 0;
    if (step->state.made_call && is_return_barrier(site)) {
        step->vm->has_met_barrier = true;
        return hotspot_plain_label(step->vm, "[virtual thread's frames in the heap]");
    }
    step->blob = site->blob;
    step->has_place = site->has_place;
    uint32_t label = label_site(step, site);
    if (!label)
        return 0;
    if (step->blob->kind == BLOB_METHOD)
        step_from_method(step);
    else
        step_from_stub(step);
    return label;
}

static uint32_t visit_interpreter(struct hotspot_step *step)
{
    struct hotspot *vm = step->vm;
    step->lookahead = LOOKAHEAD;
    enum hotspot_stage stage = step->state.made_call ? STAGE_WHOLE : vm->cpu->step_interpreted(step);
    step->lookahead = 0;
    struct hotspot_scope scope = {0};
    if (stage == STAGE_LEAVING)
        return hotspot_plain_label(vm, "Interpreter");
    if (stage == STAGE_ENTERING && step->registers)
        scope.method = hotspot_method_at(vm, step->registers[vm->cpu->method_register], true);
    if (stage == STAGE_WHOLE)
        scope = interpreted_scope(step, false);
    if (stage == STAGE_WHOLE && scope.method)
        step_from_interpreted(step);
    return scope.method ? hotspot_label(vm, &scope, 1) : 0;
}

void hotspot_begin_walk(struct hotspot *vm)
{
    vm->memory.allowance = ALLOWANCE_FOR_A_WALK;
    vm->has_looked = false;
    if (vm->kept_size < MOST_KEPT_SIZE)
        return;
    hotspot_forget_code(vm);
    hotspot_forget_methods(vm);
    vm->kept_size = 0;
}

enum jit_step hotspot_visit(struct hotspot *vm, struct jit_frame *frame)
{
    vm->time = frame->time;
    if (!vm->interpreter.end && !vm->has_looked)
        hotspot_find_code(vm);
    vm->has_looked = true;
    if (vm->collections.checked < vm->time)
        hotspot_check_collections(vm);
    if (!hotspot_is_in_cache(vm, frame->state.pc))
        return JIT_USUAL;
    struct hotspot_step step = {vm, frame->walk, frame->state, .registers = frame->registers};
    uint32_t label =
        hotspot_holds(vm->interpreter, step.state.pc) ? visit_interpreter(&step) : visit_blob(&step);
    // A frame that reaches beyond the copy is left for whoever has the rest.
    frame->labels[0] = label || step.lacks_stack ? label : hotspot_plain_label(vm, "[unknown Java code]");
    frame->label_count = frame->labels[0] != 0;
    frame->caller = step.caller;
    return step.caller.pc ? JIT_STEPPED : step.lacks_stack ? JIT_NEEDS_STACK : JIT_LOST;
}

void hotspot_free(struct hotspot *vm)
{
    hotspot_forget_code(vm);
    hotspot_forget_methods(vm);
    VECTOR_FREE(&vm->heaps);
    buffer_free(&vm->interpreter_copy);
    VECTOR_FREE(&vm->method_entries);
    VECTOR_FREE(&vm->stubs);
    VECTOR_FREE(&vm->labels);
    index_free(&vm->label_index);
    vm->kept_size = 0;
}

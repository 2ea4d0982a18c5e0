// All of V8's frames are chained by frame pointers. Below the saved pointer, a function's frame has its
// context and closure, and any other has a number for its type. Code that is interrupted may have no frame
// yet, or need none, and the one at the frame pointer is then its caller's.
#include "runtimes/v8_frames.h"

#include "runtimes/v8_labels.h"

// In words below the frame pointer.
enum { SLOT_CONTEXT = 1, SLOT_CLOSURE = 2, SLOT_BYTECODE = 4, SLOT_OFFSET = 5 };
// The built-in functions are the only code in V8 that is this long without unwind tables.
enum { SMALLEST_BUILTINS = 256 << 10 };
enum { MOST_PUSHED = 4, MOST_INTERPRETER_CALLS = 16 };

// Where a function gets its closure, by DWARF number: x1 or rdi.
enum { CLOSURE_REGISTER = UNWIND_HOST_HAS_LINK_REGISTER ? 1 : 5 };

static const struct symbol_place unnamed = {.function = "[unnamed JavaScript]"},
                                 regexp = {.function = "(regular expression)"},
                                 stub = {.function = "(V8 stub)"};

struct v8_frames {
    struct v8_codes codes;
    struct v8_labels labels;
    struct v8_pauses *pauses;
    const struct image *image;
    struct cfi_range builtins;    // in the image; empty until they are met
    u64_vector interpreter_calls; // the offsets there that interpreted functions return to

    // Of the present walk.
    uint32_t tid; // 0 unless it is a sample's
    bool has_moment;
    struct v8_moment moment;
    int64_t earlier_time; // of the walk before
    uint32_t stand_in;    // the label of the next frame, whose own address is unknown; or 0
};

// What the frame at the frame pointer holds, as far as it has been made. The rest is 0.
struct slots {
    uint64_t closure, bytecode, wasm_instance;
    int32_t offset; // from the bytecode's word
    bool is_begun;  // it has neither a type nor a closure yet
};

static void withdraw(void *context, const struct v8_code *code)
{
    struct v8_frames *frames = context;
    v8_withdraw(&frames->labels, code, frames->earlier_time);
}

struct v8_frames *v8_frames_create(struct jit_process *jit, struct v8_memory memory,
                                   const struct image *image, struct v8_pauses *pauses)
{
    struct v8_frames *frames = NEW(struct v8_frames);
    frames->codes.functions.memory = memory;
    frames->codes.forget = withdraw;
    frames->codes.context = frames;
    frames->labels.jit = jit;
    frames->pauses = pauses;
    frames->image = image;
    return frames;
}

void v8_frames_destroy(struct v8_frames *frames)
{
    if (!frames)
        return;
    v8_codes_free(&frames->codes);
    v8_labels_free(&frames->labels);
    VECTOR_FREE(&frames->interpreter_calls);
    free(frames);
}

static struct v8_memory *memory_of(struct v8_frames *frames)
{
    return &frames->codes.functions.memory;
}

static bool is_builtin(struct v8_frames *frames, const struct code_module *module, uint64_t offset)
{
    if (module->image != frames->image)
        return false;
    struct cfi_range gap;
    struct unwind_module *unwind = (struct unwind_module *)&module->unwind;
    if (!frames->builtins.end && !unwind->methods->find_frame(unwind, offset, &gap) &&
        gap.end - gap.start >= SMALLEST_BUILTINS && gap.start && gap.end != UINT64_MAX)
        frames->builtins = gap;
    return offset >= frames->builtins.start && offset < frames->builtins.end;
}

// Returns false if the copy of the stack ends before the frame does.
static bool read_slots(struct v8_frames *frames, struct jit_frame *frame, struct slots *slots)
{
    uint64_t words[SLOT_OFFSET + 1] = {0}, fp = frame->state.fp;
    size_t made = MIN((fp - frame->state.sp) / V8_WORD, SLOT_OFFSET);
    for (size_t i = made; i; i--)
        if (!unwind_read_stack(frame->walk, fp - i * V8_WORD, &words[i]))
            return false;
    bool is_function = v8_is_object(words[SLOT_CONTEXT]);
    *slots = (struct slots){.is_begun = made < (is_function ? SLOT_CLOSURE : SLOT_CONTEXT)};
    if (words[SLOT_CONTEXT] == 2 * (uint64_t)memory_of(frames)->layout->constants[V8_WASM_FRAME])
        slots->wasm_instance = words[SLOT_CLOSURE];
    if (!is_function || !v8_is_object(words[SLOT_CLOSURE]))
        return true;
    slots->closure = words[SLOT_CLOSURE];
    if (v8_is_object(words[SLOT_BYTECODE]) && v8_is_integer(words[SLOT_OFFSET]) && words[SLOT_OFFSET]) {
        slots->bytecode = words[SLOT_BYTECODE];
        slots->offset = v8_integer(words[SLOT_OFFSET]);
    }
    return true;
}

static struct v8_code *find_code(struct v8_frames *frames, uint64_t address, const struct slots *slots)
{
    return v8_codes_find(&frames->codes, &frames->moment, address,
                         (struct v8_clues){slots->closure, slots->wasm_instance});
}

enum ownership { NOT_ITS_FRAME, ITS_FRAME, MAYBE_ITS_FRAME };

static enum ownership judge(struct v8_frames *frames, struct v8_code *code, uint64_t closure)
{
    if (!closure || code->tier > V8_OPTIMIZED)
        return NOT_ITS_FRAME;
    if (code->closure == closure)
        return ITS_FRAME;
    struct v8_memory *memory = memory_of(frames);
    uint64_t shared = v8_closure_function(memory, closure);
    if (shared == code->shared) {
        code->closure = closure;
        return ITS_FRAME;
    }
    struct v8_object other = v8_load(memory, shared);
    return v8_is(memory, &other, V8_SHARED_TYPE) ? NOT_ITS_FRAME : MAYBE_ITS_FRAME;
}

static void set_label(struct jit_frame *frame, uint32_t label)
{
    frame->labels[0] = label;
    frame->label_count = label != 0;
}

static uint32_t label_at(struct v8_frames *frames, const struct v8_code *code, uint64_t offset)
{
    struct symbol_place places[V8_MOST_PLACES];
    return v8_label(&frames->labels, places, v8_code_places(code, v8_code_position(code, offset), places));
}

// Any frame may hold bytecode that an earlier one left there, unless it `is_interpreted` for certain. Returns
// 0 if that is all that can be said.
static uint32_t label_bytecode(struct v8_frames *frames, const struct slots *slots, bool is_interpreted)
{
    struct v8_code *code = slots->bytecode ? v8_codes_find_bytecode(&frames->codes, &frames->moment,
                                                                    slots->bytecode, slots->closure)
                                           : NULL;
    if (!code || (!is_interpreted && judge(frames, code, slots->closure) != ITS_FRAME))
        return 0;
    code->closure = slots->closure;
    int64_t offset = (int64_t)slots->offset + 1 - memory_of(frames)->layout->constants[V8_BYTECODE_HEADER];
    return label_at(frames, code, (uint64_t)MAX(offset, 0));
}

// Of a frame whose address is unknown, and so also its line and what is inlined there. 0 if it is built in.
static uint32_t label_closure(struct v8_frames *frames, uint64_t closure)
{
    struct v8_code code = {0};
    if (!v8_function_read(&frames->codes.functions, v8_closure_function(memory_of(frames), closure),
                          &code.function))
        return 0;
    code.function.line = 0;
    return label_at(frames, &code, 0);
}

// Where nothing can be read, a perf map may still name the code.
static uint32_t label_unnamed(struct v8_frames *frames)
{
    return memory_of(frames)->lasting ? v8_label(&frames->labels, &unnamed, 1) : 0;
}

static void name_generated(struct v8_frames *frames, struct jit_frame *frame, struct v8_code *code,
                           const struct slots *slots)
{
    uint32_t label = 0;
    if (!code || code->tier == V8_STUB) // there may be a copy of the interpreter's entry for each function
        label = frame->state.made_call ? label_bytecode(frames, slots, false) : 0;
    if (label || !code)
        set_label(frame, label || !slots->closure ? label : label_unnamed(frames));
    else if (code->tier >= V8_REGEXP)
        set_label(frame, v8_label(&frames->labels, code->tier == V8_STUB ? &stub : &regexp, 1));
    else if (code->tier == V8_BASELINE)
        set_label(frame, label_at(frames, code, frame->state.pc - frame->state.made_call - code->start));
    else
        v8_announce(&frames->labels, code, frames->moment.time);
}

static void name_caller(struct v8_frames *frames, struct jit_frame *frame, const struct slots *slots)
{
    if (!frame->module) {
        struct v8_code *code = find_code(frames, frame->state.pc - 1, slots);
        if (code && slots->closure && frame->state.pc - code->start > code->frameless_size)
            code->closure = slots->closure;
        name_generated(frames, frame, code, slots);
        return;
    }
    bool is_interpreted = false;
    VECTOR_EACH (call, &frames->interpreter_calls)
        is_interpreted |= *call == frame->offset;
    uint32_t label = label_bytecode(frames, slots, is_interpreted);
    if (label && !is_interpreted && frames->interpreter_calls.count < MOST_INTERPRETER_CALLS)
        VECTOR_PUSH(&frames->interpreter_calls, frame->offset);
    set_label(frame, label || !is_interpreted ? label : label_unnamed(frames));
}

static enum jit_step step_to(struct jit_frame *frame, uint64_t pc, uint64_t sp, uint64_t fp)
{
    frame->caller.pc = pc & frame->walk->address_mask;
    frame->caller.sp = sp;
    frame->caller.fp = fp;
    return JIT_STEPPED;
}

static enum jit_step step_out_of_frame(struct jit_frame *frame)
{
    uint64_t fp = frame->state.fp, saved_fp, pc;
    if (!unwind_read_stack(frame->walk, fp, &saved_fp) || !unwind_read_stack(frame->walk, fp + V8_WORD, &pc))
        return JIT_NEEDS_STACK;
    return step_to(frame, pc, fp + (uint64_t)2 * V8_WORD, saved_fp);
}

// Where code without a frame may have its return address: in the link register, or else on the stack, under a
// few words of its own. `next` counts from 0.
static bool take_return_address(struct jit_frame *frame, size_t *next, uint64_t *address, uint64_t *sp)
{
    uint8_t link = frame->walk->cpu->link_register;
    uint64_t at = frame->state.sp + (*next)++ * V8_WORD;
    *sp = link ? at : at + V8_WORD;
    if (!link)
        return *next <= MOST_PUSHED && at < frame->state.fp && unwind_read_stack(frame->walk, at, address);
    if (*next > 1 || !frame->registers)
        return false;
    *address = frame->registers[link] & frame->walk->address_mask;
    return true;
}

// Steps to the owner of the frame at the frame pointer, if its address can be found. A frame of the code's
// own may hold old return addresses, so unless it `is_frameless` for certain, only that owner's will do.
static bool step_to_owner(struct v8_frames *frames, struct jit_frame *frame, const struct slots *slots,
                          size_t skipped, bool is_frameless)
{
    uint64_t address, sp;
    for (size_t next = skipped; take_return_address(frame, &next, &address, &sp);) {
        const struct unwind_mapping *mapping = unwind_space_find(frame->walk->space, address - 1);
        if (!mapping)
            continue;
        const struct code_module *module = code_module_of(mapping->module);
        bool is_owner =
            is_frameless && (!module->image || is_builtin(frames, module, address - mapping->bias));
        if (!is_owner && !module->image && slots->closure) {
            struct v8_code *code = find_code(frames, address - 1, slots);
            enum ownership ownership = code ? judge(frames, code, slots->closure) : NOT_ITS_FRAME;
            is_owner = ownership == ITS_FRAME || (ownership == MAYBE_ITS_FRAME && next == 1);
        }
        if (is_owner)
            return step_to(frame, address, sp, frame->state.fp) == JIT_STEPPED;
    }
    return false;
}

// The same for a function whose address is not on the stack, as while arguments are pushed for a call.
static bool step_to_stand_in(struct v8_frames *frames, struct jit_frame *frame, const struct slots *slots)
{
    frames->stand_in = label_bytecode(frames, slots, false);
    if (!frames->stand_in)
        frames->stand_in = label_closure(frames, slots->closure);
    return frames->stand_in &&
           step_to(frame, frame->state.pc + 1, frame->state.sp + V8_WORD, frame->state.fp) == JIT_STEPPED;
}

// A step of the interpreter is its function's own time. It has the offset in a register, and saves that only
// for a call.
static bool name_interpreter(struct v8_frames *frames, struct jit_frame *frame, struct slots slots)
{
    const uint32_t *constants = memory_of(frames)->layout->constants;
    uint32_t bytecode = constants[V8_BYTECODE_REGISTER], offset = constants[V8_OFFSET_REGISTER];
    if (frame->registers && MAX(bytecode, offset) < frame->walk->cpu->program_counter &&
        frame->registers[bytecode] == slots.bytecode && frame->registers[offset] < INT32_MAX &&
        frame->registers[offset] >= constants[V8_BYTECODE_HEADER] - 1)
        slots.offset = (int32_t)frame->registers[offset];
    set_label(frame, label_bytecode(frames, &slots, false));
    return frame->label_count;
}

// The machine code says whether a built-in function has a frame, except where it moves its arguments.
static enum jit_step step_by_code(struct v8_frames *frames, struct jit_frame *frame,
                                  const struct slots *slots)
{
    struct unwind_walk *walk = frame->walk;
    struct unwind_rule rule =
        unwind_rule_at(walk, (struct unwind_module *)&frame->module->unwind, frame->offset, false);
    if (rule.kind == RULE_IN_LINK_REGISTER)
        return JIT_USUAL;
    uint64_t slot = frame->state.sp + (uint64_t)rule.frame_offset - V8_WORD, address, target = 0;
    if (rule.kind != RULE_FROM_SP || slot >= frame->state.fp || !unwind_read_stack(walk, slot, &address))
        return step_out_of_frame(frame);
    const struct unwind_mapping *mapping = unwind_space_find(walk->space, address - 1);
    if (unwind_call_before(walk->cpu, mapping, address, &target) == UNWIND_NO_CALL)
        return step_out_of_frame(frame);
    const struct v8_code *code =
        code_module_of(mapping->module)->image ? NULL : find_code(frames, address - 1, slots);
    if (code_module_of(mapping->module)->image || (code && code->tier > V8_OPTIMIZED))
        return JIT_USUAL;
    // JavaScript that does not own the frame is having its own made. Its caller's address comes next.
    return step_to_owner(frames, frame, slots, (slot - frame->state.sp) / V8_WORD + 1, true)
               ? JIT_STEPPED
               : step_out_of_frame(frame);
}

static enum jit_step leave_builtin(struct v8_frames *frames, struct jit_frame *frame,
                                   const struct slots *slots)
{
    if (slots->closure && step_to_owner(frames, frame, slots, 0, false))
        return JIT_STEPPED;
    if (name_interpreter(frames, frame, *slots))
        return step_out_of_frame(frame);
    if (slots->closure && step_to_stand_in(frames, frame, slots))
        return JIT_STEPPED;
    return step_by_code(frames, frame, slots);
}

static enum jit_step leave_generated(struct v8_frames *frames, struct jit_frame *frame,
                                     const struct slots *slots)
{
    struct v8_code *code = find_code(frames, frame->state.pc, slots);
    if (!code && frame->registers) // until its frame is made
        code = find_code(frames, frame->state.pc,
                         &(struct slots){.closure = frame->registers[CLOSURE_REGISTER]});
    name_generated(frames, frame, code, slots);
    if (!code || code->tier > V8_OPTIMIZED)
        return JIT_USUAL;
    bool is_in_prologue = frame->state.pc - code->start < code->frameless_size;
    if (!is_in_prologue && (slots->is_begun || judge(frames, code, slots->closure) != NOT_ITS_FRAME))
        return step_out_of_frame(frame);
    if (step_to_owner(frames, frame, slots, 0, true) ||
        (slots->closure && step_to_stand_in(frames, frame, slots)))
        return JIT_STEPPED;
    return step_out_of_frame(frame);
}

enum jit_step v8_frames_visit(struct v8_frames *frames, struct jit_frame *frame)
{
    uint32_t stand_in = frame->depth ? frames->stand_in : 0;
    frames->stand_in = 0;
    if (!frame->depth) {
        frames->tid = frame->tid;
        frames->has_moment = false;
    }
    if (stand_in) {
        set_label(frame, stand_in);
        return JIT_BY_FRAME_POINTER;
    }
    if ((frame->module && !is_builtin(frames, frame->module, frame->offset)) ||
        frame->state.fp < frame->state.sp)
        return JIT_USUAL;
    if (!frames->has_moment) {
        if (frames->tid)
            v8_pauses_watch(frames->pauses, frames->tid);
        if (frame->time > frames->moment.time)
            frames->earlier_time = frames->moment.time;
        frames->moment = v8_pauses_moment(frames->pauses, frame->time);
        frames->has_moment = true;
    }
    struct slots slots;
    if (!read_slots(frames, frame, &slots))
        return JIT_NEEDS_STACK;
    if (!frame->state.made_call)
        return (frame->module ? leave_builtin : leave_generated)(frames, frame, &slots);
    name_caller(frames, frame, &slots);
    return JIT_BY_FRAME_POINTER;
}

// HotSpot's frames on Arm64, while they are being built and taken down.
#include "runtimes/hotspot_cpu.h"
#include "unwind/arm64.h"

enum {
    INSTRUCTION = 4,
    RECORD = 16, // a frame pointer and a return address
    LEAVING_SENDER = 9,
    METHOD = 12,
    BYTECODE = 22,
    BYTECODE_SLOT = 9,
    LONGEST_FILLING = 16 * INSTRUCTION, // of an interpreted frame, after its record is saved
    LONGEST_EPILOGUE = 8 * INSTRUCTION,
};

static uint32_t word_of(struct bytes code)
{
    struct cursor cursor = cursor_over(code);
    return cursor_u32(&cursor);
}

static uint32_t word_at(const struct hotspot_step *step, uint64_t pc)
{
    return word_of(step->blob ? hotspot_code_at(step->blob, pc) : hotspot_interpreter_at(step->vm, pc));
}

// stp x29, x30, [sp, #N], with or without moving the stack pointer first
static bool saves_record(uint32_t word)
{
    return (word & 0xff407fff) == 0xa9007bfd;
}

// ldp x29, x30, [sp], #16
static bool pops_record(uint32_t word)
{
    return word == 0xa8c17bfd;
}

// add sp, sp, #N
static bool frees_stack(uint32_t word)
{
    return (word & 0xff8003ff) == 0x910003ff;
}

// In bytes, by sub sp, sp, #N or by a record that is pushed.
static uint64_t growth_of(uint32_t word)
{
    if ((word & 0xff8003ff) == 0xd10003ff)
        return (uint64_t)arm64_field(word, 10, 12) << 12 * arm64_field(word, 22, 1);
    return saves_record(word) && arm64_field(word, 23, 1) ? RECORD : 0;
}

static bool follows_call(const struct hotspot_blob *blob, uint64_t pc, uint64_t *target)
{
    *target = 0;
    uint64_t at = pc - INSTRUCTION;
    enum arm64_flow flow = arm64_flow_of(word_of(hotspot_code_at(blob, at)), at, target);
    return pc % INSTRUCTION == 0 && (flow == ARM64_CALLS || flow == ARM64_CALLS_BY_REGISTER);
}

static bool return_by_link(struct hotspot_step *step, uint64_t sp, uint64_t fp)
{
    return hotspot_try_caller(step, hotspot_register(step, ARM64_LR), sp, fp);
}

static bool step_frameless(struct hotspot_step *step)
{
    return return_by_link(step, step->state.sp, step->state.fp);
}

// Where the interpreter is given its caller's stack pointer.
static uint64_t sender_of(const struct hotspot_step *step)
{
    enum { MOVED_IN = 20 };
    return hotspot_register(step, step->vm->layout.version < MOVED_IN ? 13 : 19);
}

static bool step_adapter(struct hotspot_step *step)
{
    uint64_t sender = sender_of(step);
    return (sender - step->state.sp < HOTSPOT_LARGEST_ARGUMENTS &&
            return_by_link(step, sender, step->state.fp)) ||
           step_frameless(step);
}

// The nearest instruction before the frame's that `matches` and leads straight there, or 0.
static uint64_t find_before(const struct hotspot_step *step, bool (*matches)(uint32_t word))
{
    for (uint64_t at = step->state.pc - INSTRUCTION; step->state.pc - at <= LONGEST_EPILOGUE;
         at -= INSTRUCTION) {
        uint64_t target;
        uint32_t word = word_at(step, at);
        enum arm64_flow flow = arm64_flow_of(word, at, &target);
        if (matches(word))
            return at;
        if (flow != ARM64_GOES_ON && flow != ARM64_BRANCHES)
            break;
    }
    return 0;
}

static enum hotspot_stage step_interpreted(struct hotspot_step *step)
{
    uint64_t pc = step->state.pc, fp = step->state.fp;
    if (find_before(step, pops_record)) {
        return_by_link(step, hotspot_register(step, LEAVING_SENDER), fp);
        return STAGE_LEAVING;
    }
    const struct hotspot_range *entry = hotspot_method_entry(step->vm, pc);
    if (!entry)
        return STAGE_WHOLE;
    uint64_t saving = entry->start;
    // The interpreter's own record is the one that is stored inside a frame which is there already.
    while (saving < entry->end && (!saves_record(word_at(step, saving)) || growth_of(word_at(step, saving))))
        saving += INSTRUCTION;
    if (pc > saving + LONGEST_FILLING)
        return STAGE_WHOLE;
    if (pc <= saving + INSTRUCTION || unwind_read_stack(step->walk, fp, &fp))
        return_by_link(step, sender_of(step), fp);
    return STAGE_ENTERING;
}

// What the rest of a prologue will do says how much of the frame is there.
static bool enter_compiled(struct hotspot_step *step, uint64_t end)
{
    uint64_t missing = 0;
    bool is_saved = true;
    for (uint64_t pc = step->state.pc; pc < MIN(end, step->blob->code_end); pc += INSTRUCTION) {
        missing += growth_of(word_at(step, pc));
        is_saved &= !saves_record(word_at(step, pc));
    }
    uint64_t sp = step->state.sp + step->blob->frame_size - missing;
    if (!is_saved)
        return_by_link(step, sp, step->state.fp);
    else if (missing)
        hotspot_try_frame(step, sp);
    return missing || !is_saved;
}

static bool leave_compiled(struct hotspot_step *step)
{
    if (pops_record(word_at(step, step->state.pc)))
        return hotspot_try_frame(step, step->state.sp + RECORD);
    return (find_before(step, frees_stack) || find_before(step, pops_record)) && step_frameless(step);
}

const struct hotspot_cpu hotspot_arm64 = {
    .unwind = &unwind_arm64,
    .method_register = METHOD,
    .bytecode_register = BYTECODE,
    .bytecode_slot = BYTECODE_SLOT,
    .follows_call = follows_call,
    .step_interpreted = step_interpreted,
    .enter_compiled = enter_compiled,
    .leave_compiled = leave_compiled,
    .step_adapter = step_adapter,
    .step_frameless = step_frameless,
};

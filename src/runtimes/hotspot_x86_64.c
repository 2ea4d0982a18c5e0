// HotSpot's frames on x86-64, while they are being built and taken down.
#include "base/slice.h"
#include "runtimes/hotspot_cpu.h"
#include "unwind/x86_64_decode.h"

enum {
    WORD = 8,
    // By DWARF number. The interpreter holds a return address in the first while it moves the stack pointer.
    RAX = 0,
    RBX = 3,  // the method, and while a frame is taken down the caller's stack pointer
    R13 = 13, // the bytecode; before a frame is built, the caller's stack pointer
    BYTECODE_SLOT = 8,
    LONGEST_EPILOGUE = 6, // in instructions
};

static bool follows_call(const struct hotspot_blob *blob, uint64_t pc, uint64_t *target)
{
    struct bytes direct = hotspot_code_at(blob, pc - 5), through_register = hotspot_code_at(blob, pc - 2);
    struct x86_instruction in;
    *target = 0;
    if (slice_starts(direct, "\xe8") && x86_decode(direct, &in)) {
        *target = pc + (uint64_t)in.immediate;
        return true;
    }
    return through_register.size >= 2 && through_register.data[0] == 0xff &&
           (through_register.data[1] & 0xf8) == 0xd0;
}

static bool step_frameless(struct hotspot_step *step)
{
    return hotspot_try_slot(step, step->state.sp, step->state.sp + WORD);
}

// Before a frame is there, the return address is on top of the stack or in a register.
static bool step_before_frame(struct hotspot_step *step, uint64_t caller_sp)
{
    return hotspot_try_slot(step, step->state.sp, caller_sp) ||
           hotspot_try_caller(step, hotspot_register(step, RAX), caller_sp, step->state.fp);
}

// Whether an adapter has the return address in hand, and is about to put it back on the stack.
static bool holds_return_address(const struct hotspot_step *step)
{
    enum { LONGEST_HOLD = 5 }; // in instructions
    uint64_t pc = step->state.pc;
    struct x86_instruction in;
    for (int i = 0; i < LONGEST_HOLD && x86_decode(hotspot_code_at(step->blob, pc), &in);
         i++, pc += in.length) {
        if (in.map != X86_ONE_BYTE || in.reg != RAX)
            continue;
        if (in.opcode == 0x50 ||
            (in.opcode == 0x89 && in.has_memory && in.base == X86_RSP && !in.displacement))
            return true;
        if (in.opcode == 0x58 || in.opcode == 0x8b) // it has yet to take it
            break;
    }
    return false;
}

static bool step_adapter(struct hotspot_step *step)
{
    uint64_t sp = step->state.sp, fp = step->state.fp, sender = hotspot_register(step, R13),
             pc = hotspot_register(step, RAX);
    bool is_held = holds_return_address(step);
    if (!is_held && !unwind_read_stack(step->walk, sp, &pc))
        return false;
    return (sender - sp < HOTSPOT_LARGEST_ARGUMENTS && hotspot_try_caller(step, pc, sender, fp)) ||
           hotspot_try_caller(step, pc, is_held ? sp : sp + WORD, fp);
}

static enum hotspot_stage enter_interpreted(struct hotspot_step *step, const struct hotspot_range *entry)
{
    static const char building[] = "\x50\x55\x48\x8b\xec"; // push %rax; push %rbp; mov %rsp, %rbp
    enum { FRAME_POINTER_PUSHED = 2, SIZE = sizeof building - 1 };
    struct bytes code = hotspot_interpreter_at(step->vm, entry->start);
    const uint8_t *found =
        code.data ? memmem(code.data, MIN(code.size, entry->end - entry->start), building, SIZE) : NULL;
    uint64_t at = found ? entry->start + (uint64_t)(found - code.data) : entry->end;
    uint64_t pc = step->state.pc, sp = step->state.sp, fp = step->state.fp,
             sender = hotspot_register(step, R13);
    if (pc < at + FRAME_POINTER_PUSHED) {
        // An entry that needs no frame, as for Math.sin, may have made room for a call.
        if (!step_before_frame(step, sender))
            hotspot_try_slot(step, sp + 2 * WORD, sender);
        return STAGE_ENTERING;
    }
    if (pc < at + SIZE) {
        hotspot_try_slot(step, sp + WORD, sender);
        return STAGE_ENTERING;
    }
    if (fp - sp >= BYTECODE_SLOT * WORD)
        return STAGE_WHOLE;
    uint64_t saved_fp, return_address;
    if (unwind_read_stack(step->walk, fp, &saved_fp) &&
        unwind_read_stack(step->walk, fp + WORD, &return_address) &&
        (fp == sp || unwind_read_stack(step->walk, fp - WORD, &sender)))
        hotspot_try_caller(step, return_address, sender, saved_fp);
    return STAGE_ENTERING;
}

// A method ends with: leave; pop a register; set the stack pointer; jump to that register or push and return.
static bool leave_interpreted(struct hotspot_step *step)
{
    enum { LEAVE = 0xc9, POP = 0x58, MOST_AFTER = 24 };
    uint64_t pc = step->state.pc;
    for (uint64_t at = pc; pc - at < MOST_AFTER; at--) {
        struct bytes code = hotspot_interpreter_at(step->vm, at - 1);
        struct x86_instruction in;
        if (code.size < 2 || code.data[0] != LEAVE ||
            !x86_decode((struct bytes){code.data + 1, code.size - 1}, &in) || in.map != X86_ONE_BYTE ||
            (in.opcode & 0xf8) != POP)
            continue;
        uint64_t return_address = hotspot_register(step, x86_dwarf_number(in.reg));
        uint64_t next = at + in.length;
        if (!x86_decode(hotspot_interpreter_at(step->vm, next), &in) || in.opcode != 0x8b ||
            in.reg != X86_RSP || in.has_memory)
            continue;
        uint64_t sender = hotspot_register(step, x86_dwarf_number(in.base));
        for (next += in.length; next < pc && x86_decode(hotspot_interpreter_at(step->vm, next), &in);
             next += in.length)
            if (in.opcode == 0xc3 || (in.opcode == 0xff && (in.reg & 7) == 4)) // ret, jmp
                return false;
        if (pc == at)
            hotspot_try_slot(step, step->state.sp, sender);
        else if (!hotspot_try_caller(step, return_address, sender, step->state.fp))
            hotspot_try_caller(step, return_address, step->state.sp, step->state.fp);
        return true;
    }
    return false;
}

static enum hotspot_stage step_interpreted(struct hotspot_step *step)
{
    if (leave_interpreted(step))
        return STAGE_LEAVING;
    const struct hotspot_range *entry = hotspot_method_entry(step->vm, step->state.pc);
    return entry ? enter_interpreted(step, entry) : STAGE_WHOLE;
}

// What the rest of a prologue will do says how much of the frame is there.
static bool enter_compiled(struct hotspot_step *step, uint64_t end)
{
    const struct hotspot_blob *blob = step->blob;
    uint64_t missing = 0;
    bool is_fp_saved = true;
    struct x86_instruction in;
    for (uint64_t pc = step->state.pc; pc < end && x86_decode(hotspot_code_at(blob, pc), &in);
         pc += in.length) {
        if (in.map != X86_ONE_BYTE)
            continue;
        bool is_push = in.opcode == 0x55 && in.reg == X86_RBP;
        bool is_store = in.opcode == 0x89 && in.reg == X86_RBP && in.has_memory && in.base == X86_RSP;
        bool is_growth = (in.opcode == 0x81 || in.opcode == 0x83) && (in.reg & 7) == 5 && !in.has_memory &&
                         in.base == X86_RSP;
        missing += is_push ? WORD : is_growth ? (uint64_t)in.immediate : 0;
        is_fp_saved &= !is_push && !is_store;
    }
    if (!missing && is_fp_saved)
        return false;
    uint64_t sp = step->state.sp + blob->frame_size - missing;
    if (is_fp_saved)
        hotspot_try_frame(step, sp);
    else
        hotspot_try_slot(step, sp - WORD, sp);
    return true;
}

// An epilogue frees the frame, pops the frame pointer, looks whether the thread should stop, and returns.
static bool leave_compiled(struct hotspot_step *step)
{
    uint64_t pc = step->state.pc, sp = step->state.sp;
    bool pops = false;
    struct x86_instruction in;
    for (int i = 0; i < LONGEST_EPILOGUE && x86_decode(hotspot_code_at(step->blob, pc), &in);
         i++, pc += in.length) {
        bool is_plain = in.map == X86_ONE_BYTE;
        // Passing an exception on ends with a jump.
        if (is_plain && (in.opcode == 0xc3 || (pops && i == 1 && in.opcode == 0xe9)))
            return pops ? hotspot_try_frame(step, sp + 2 * WORD) : step_frameless(step);
        bool is_pop = is_plain && in.opcode == 0x5d && in.reg == X86_RBP;
        bool is_comparison = is_plain && (in.opcode == 0x3b ||
                                          ((in.opcode == 0x81 || in.opcode == 0x83) && (in.reg & 7) == 7));
        if (!is_pop && !is_comparison && !(in.map == X86_0F && (in.opcode & 0xf0) == 0x80))
            return false;
        pops |= is_pop;
    }
    return false;
}

const struct hotspot_cpu hotspot_x86_64 = {
    .unwind = &unwind_x86_64,
    .method_register = RBX,
    .bytecode_register = R13,
    .bytecode_slot = BYTECODE_SLOT,
    .follows_call = follows_call,
    .step_interpreted = step_interpreted,
    .enter_compiled = enter_compiled,
    .leave_compiled = leave_compiled,
    .step_adapter = step_adapter,
    .step_frameless = step_frameless,
};

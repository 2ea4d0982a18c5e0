// What differs between CPUs in the frames of HotSpot's code. A frame that has made a call is laid out as the
// machine says. One that was interrupted may be half built, so a CPU's file tries the ways out of it that fit
// the instructions there, and each is checked.
#pragma once

#include "runtimes/hotspot.h"

// The room that a call's arguments can take on the stack.
enum { HOTSPOT_LARGEST_ARGUMENTS = 272 * 8 };

// One step from a frame to its caller.
struct hotspot_step {
    struct hotspot *vm;
    struct unwind_walk *walk;
    struct unwind_state state;
    const uint64_t *registers;       // or NULL
    const struct hotspot_blob *blob; // NULL in the interpreter
    bool has_place;                  // as its site
    unsigned lookahead;              // how many further callers must be sound too

    struct unwind_state caller;
    bool lacks_stack; // a word that was tried is not in the copy
};

// These set the caller if it is sound. The first is given it, and the second reads a return address at
// `slot`. The third is for a whole frame, which holds a frame pointer and a return address just below `sp`.
bool hotspot_try_caller(struct hotspot_step *step, uint64_t pc, uint64_t sp, uint64_t fp);
bool hotspot_try_slot(struct hotspot_step *step, uint64_t slot, uint64_t sp);
bool hotspot_try_frame(struct hotspot_step *step, uint64_t sp);
// By running the code on paper to its return.
bool hotspot_try_tracing(struct hotspot_step *step);

enum hotspot_stage {
    STAGE_WHOLE,    // the frame is complete
    STAGE_ENTERING, // it is not there yet, and the caller has been tried
    STAGE_LEAVING,  // it is gone, and the caller has been tried
};

struct hotspot_cpu {
    const struct unwind_cpu *unwind;
    uint8_t method_register, bytecode_register; // the interpreter's, by DWARF number
    uint8_t bytecode_slot;                      // in words below an interpreted frame's pointer

    // Whether a call ends at `pc`. `*target` is 0 unless the call names it.
    bool (*follows_call)(const struct hotspot_blob *blob, uint64_t pc, uint64_t *target);
    // These are for interrupted frames.
    enum hotspot_stage (*step_interpreted)(struct hotspot_step *step);
    // Returns false if the frame is complete; otherwise the caller has been tried. Its prologue ends by
    // `end`.
    bool (*enter_compiled)(struct hotspot_step *step, uint64_t end);
    // These three return true if they have set the caller.
    bool (*leave_compiled)(struct hotspot_step *step);
    bool (*step_adapter)(struct hotspot_step *step);
    bool (*step_frameless)(struct hotspot_step *step);
};

extern const struct hotspot_cpu hotspot_x86_64, hotspot_arm64;

// Gives 0 for a frame whose registers are not known.
static inline uint64_t hotspot_register(const struct hotspot_step *step, unsigned number)
{
    return step->registers ? step->registers[number] : 0;
}

// The interpreter's machine code from `pc` on.
static inline struct bytes hotspot_interpreter_at(const struct hotspot *vm, uint64_t pc)
{
    return hotspot_holds(vm->interpreter, pc)
               ? (struct bytes){vm->interpreter_copy.items + (pc - vm->interpreter.start),
                                vm->interpreter.end - pc}
               : (struct bytes){0};
}

// The interpreter's entry for a kind of method, if one holds `pc`.
static inline const struct hotspot_range *hotspot_method_entry(const struct hotspot *vm, uint64_t pc)
{
    VECTOR_EACH (entry, &vm->method_entries)
        if (hotspot_holds(*entry, pc))
            return entry;
    return NULL;
}

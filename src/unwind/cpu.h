// All that the stack walker must know of one kind of CPU.
#pragma once

#include "unwind/cfi_row.h"
#include "unwind/module.h"

// A place in code that no frame description covers, or else the one that does.
struct unwind_gap {
    struct unwind_module *module;
    uint64_t offset; // of the next instruction to run
    bool made_call;  // and is waiting for it to return
    bool is_described;
    uint64_t start, end;
    bool is_generated; // by a compiler at run time, so that nothing is known of where functions end
    bool is_dotnet;    // and that compiler is .NET's, whose tail calls are known
};

enum unwind_call {
    UNWIND_NO_CALL,
    UNWIND_DIRECT_CALL,
    UNWIND_INDIRECT_CALL,
};

// How far a function's frame pointer is above its stack pointer: from `least` to `least` plus `slack`.
struct unwind_frame_size {
    uint64_t least, slack;
};

struct go_place;

struct unwind_cpu {
    uint16_t elf_machine;
    // DWARF numbers.
    uint8_t stack_pointer, frame_pointer, program_counter, system_call_result, system_call_arguments[6];
    // Where a call leaves its return address, which may then be signed. 0 if calls push it.
    uint8_t link_register;
    // For each register of a perf sample, in the order stored there: its bit in the mask, and its DWARF
    // number.
    const struct unwind_perf_register {
        uint8_t bit, number;
    } * perf_registers;
    size_t perf_register_count;

    // The row of a function that keeps a frame pointer.
    void (*frame_pointer_row)(struct cfi_row *row);
    // Works out the row from the machine code alone. Returns false if that cannot be done with certainty.
    bool (*derive_row)(const struct unwind_gap *gap, struct cfi_row *row);
    // Completes the row of Go code, which starts with every register but the two pointers undefined.
    enum unwind_source (*go_row)(const struct unwind_gap *gap, const struct go_place *place,
                                 struct cfi_row *row);
    // Mends a described row where the machine code proves it wrong. May be NULL.
    void (*correct_row)(const struct unwind_gap *place, struct cfi_row *row);
    // Whether the place lies between the system call that makes a thread and the branch that parts the new
    // thread from its parent.
    bool (*follows_clone)(const struct unwind_gap *gap);
    // What kind of instruction ends at `offset`. A direct call gives the offset that it calls.
    enum unwind_call (*call_before)(struct unwind_module *module, uint64_t offset, uint64_t *target);
    // At the instruction that holds `offset`. Returns false if the function keeps no frame pointer there.
    bool (*measure_frame)(struct unwind_module *module, const struct cfi_range *function, uint64_t offset,
                          struct unwind_frame_size *size);
};

extern const struct unwind_cpu unwind_x86_64, unwind_arm64;

// Returns NULL if there is no walker for that machine.
static inline const struct unwind_cpu *unwind_cpu_of(uint16_t elf_machine)
{
    return elf_machine == unwind_x86_64.elf_machine  ? &unwind_x86_64
           : elf_machine == unwind_arm64.elf_machine ? &unwind_arm64
                                                     : NULL;
}

#if defined(__x86_64__)
#define UNWIND_HOST_CPU (&unwind_x86_64)
#define UNWIND_HOST_HAS_LINK_REGISTER false
#elif defined(__aarch64__)
#define UNWIND_HOST_CPU (&unwind_arm64)
#define UNWIND_HOST_HAS_LINK_REGISTER true
#else
#error "wick has no stack walker for this CPU"
#endif

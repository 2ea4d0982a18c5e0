// Shared by the files that know Arm64: its instructions, as far as following the stack needs them.
#pragma once

#include "unwind/cpu.h"

#include <string.h>

// DWARF numbers the registers as instructions do.
enum { ARM64_CALL_NUMBER = 8, ARM64_FP = 29, ARM64_LR = 30, ARM64_SP = 31, ARM64_PC = 32 };
enum { ARM64_INSTRUCTION_SIZE = 4, ARM64_CALL_EXIT = 93 };

#define ARM64_SVC UINT32_C(0xd4000001)
#define ARM64_SET_CALL_NUMBER(number) (UINT32_C(0xd2800008) | (number) << 5) // mov x8, #number

// Where there is no code this gives 0, which is no instruction.
static inline uint32_t arm64_instruction_at(struct unwind_module *module, uint64_t offset)
{
    struct bytes code = module->methods->code_at(module, offset);
    uint32_t word = 0;
    if (code.size >= sizeof word && offset % sizeof word == 0)
        memcpy(&word, code.data, sizeof word);
    return word;
}

static inline uint32_t arm64_field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static inline int64_t arm64_signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (arm64_field(word, lowest, width) ^ sign) - sign;
}

// The page that an adrp at `address` computes.
static inline uint64_t arm64_page_of(uint32_t word, uint64_t address)
{
    uint64_t pages = (uint64_t)arm64_signed_field(word, 5, 19) * 4 + arm64_field(word, 29, 2);
    return ((address >> 12) + pages) << 12;
}

// Such as nop, a landing pad, or the signing of the link register.
static inline bool arm64_is_hint(uint32_t word)
{
    return word >> 12 == 0xd5032;
}

enum arm64_flow {
    ARM64_GOES_ON,
    ARM64_BRANCHES, // to the target, or else goes on
    ARM64_JUMPS,
    ARM64_CALLS,
    ARM64_JUMPS_BY_REGISTER,
    ARM64_CALLS_BY_REGISTER,
    ARM64_RETURNS,
    ARM64_TRAPS,
};

// Sets `*target` if the instruction, which lies at `offset`, names one.
enum arm64_flow arm64_flow_of(uint32_t word, uint64_t offset, uint64_t *target);

// A value in terms of what the registers held when a run on paper began.
struct arm64_value {
    int32_t offset;
    uint8_t base;
    uint8_t kind;
};
enum {
    ARM64_UNKNOWN,
    ARM64_CONSTANT,
    ARM64_FROM_BASE,
    ARM64_LOADED
}; // LOADED: from the base plus the offset

struct arm64_paper {
    struct arm64_value registers[ARM64_SP + 1];
    struct arm64_store {
        struct arm64_value address, value;
    } stores[4]; // of the frame pointer and the link register, the latest first
};

void arm64_paper_begin(struct arm64_paper *paper);
// The effect of an instruction on the registers. A call is taken to have returned.
void arm64_paper_execute(struct arm64_paper *paper, uint32_t word);

static inline bool arm64_is_original(struct arm64_value value, uint8_t number)
{
    return value.kind == ARM64_FROM_BASE && value.base == number && !value.offset;
}

// A row whose frame lies at `offset` from `base`, with the return address in the link register.
static inline struct cfi_row arm64_plain_row(uint8_t base, int64_t offset)
{
    return (struct cfi_row){.frame = {.kind = CFI_IS_REGISTER, .source = base, .offset = offset},
                            .return_column = ARM64_LR};
}

// Whether the row is that of a function's first instruction.
static inline bool arm64_is_first_row(const struct cfi_row *row)
{
    return row->frame.kind == CFI_IS_REGISTER && row->frame.source == ARM64_SP && !row->frame.offset &&
           row->registers[ARM64_LR].kind == CFI_SAME;
}

// Finds a row by following the code to its return. In described code it looks only a little way, and past no
// call.
bool arm64_trace_to_return(const struct unwind_gap *gap, struct cfi_row *row);
// Finds a row from the prologue that leads up to the place. In described code, only for a place inside it.
bool arm64_trace_from_prologue(const struct unwind_gap *gap, struct cfi_row *row);
// Whether a PLT stub starts at `code`, which lies at `address`. If so, gives the slot that it jumps through.
bool arm64_read_stub(struct bytes code, uint64_t address, uint64_t *slot);

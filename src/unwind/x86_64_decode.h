// Splits x86-64 machine code into instructions, as far as following the stack pointer needs.
#pragma once

#include "base/compiler.h"

enum x86_map { X86_ONE_BYTE, X86_0F, X86_0F38, X86_0F3A, X86_VECTOR };

// Numbers as instructions encode them, which are not DWARF's.
enum { X86_RSP = 4, X86_RBP = 5, X86_RIP = 16, X86_NO_REGISTER };

// Of a general register.
static inline uint8_t x86_dwarf_number(size_t number)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[number % COUNT_OF(numbers)];
}

struct x86_instruction {
    uint8_t length, map, opcode;
    bool is_wide;    // 64-bit operands
    bool has_memory; // the r/m operand is `base` plus `displacement`, and not the register `base`
    uint8_t reg;     // the reg operand or opcode extension; for push and pop, the register in the opcode
    uint8_t base;    // X86_NO_REGISTER if there is none, or if there is an index too
    int64_t displacement, immediate;
};

// Returns false if the bytes are no instruction that it knows.
bool x86_decode(struct bytes code, struct x86_instruction *instruction);

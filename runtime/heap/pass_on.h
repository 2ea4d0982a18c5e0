// PASS_ON(NAME) defines a function that calls `before_NAME` with its arguments, and then jumps to the
// function which that returns, with the same arguments and return address. C cannot be relied on to do that.
#pragma once

// clang-format off
#define PASS_ON(name)                                                             \
    __asm__(".pushsection .text\n.balign 16\n"                                    \
            ".globl " #name "\n.type " #name ", @function\n"                      \
            #name ":\n.cfi_startproc\n" CALL_AND_JUMP("before_" #name)            \
            ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

#if defined(__x86_64__)
#define PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"
#define CALL_AND_JUMP(function)                                                   \
    "endbr64\n"                                                                   \
    PUSH(rax) PUSH(rdi) PUSH(rsi) PUSH(rdx) PUSH(rcx) PUSH(r8) PUSH(r9)           \
    "call " function "\n"                                                         \
    "mov %rax, %r11\n"                                                            \
    POP(r9) POP(r8) POP(rcx) POP(rdx) POP(rsi) POP(rdi) POP(rax)                  \
    "jmp *%r11\n"
#else
// The hint is `bti c`, which also accepts a jump through x16.
#define CALL_AND_JUMP(function)                                                   \
    "hint #34\n"                                                                  \
    "stp x0, x1, [sp, #-64]!\n.cfi_adjust_cfa_offset 64\n"                        \
    "stp x2, x3, [sp, #16]\n"                                                     \
    "stp x4, x5, [sp, #32]\n"                                                     \
    "stp x6, x30, [sp, #48]\n.cfi_offset x30, -8\n"                               \
    "bl " function "\n"                                                           \
    "mov x16, x0\n"                                                               \
    "ldp x6, x30, [sp, #48]\n.cfi_restore x30\n"                                  \
    "ldp x4, x5, [sp, #32]\n"                                                     \
    "ldp x2, x3, [sp, #16]\n"                                                     \
    "ldp x0, x1, [sp], #64\n.cfi_adjust_cfa_offset -64\n"                         \
    "br x16\n"
#endif
// clang-format on

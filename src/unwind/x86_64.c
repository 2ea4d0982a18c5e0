#include "unwind/x86_64.h"

#include "unwind/go_frames.h"
#include "unwind/x86_64_decode.h"

#include <string.h>

enum { ELF_MACHINE_X86_64 = 62, LONGEST_CALL = 8, LONGEST_CLONE_GAP = 24 };

// rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip, then r8 to r15.
static const struct unwind_perf_register perf_registers[] = {
    {0, 0},  {1, 3},  {2, 2},   {3, 1},   {4, 4},   {5, 5},   {6, 6},   {7, 7},  {8, 16},
    {16, 8}, {17, 9}, {18, 10}, {19, 11}, {20, 12}, {21, 13}, {22, 14}, {23, 15}};

static bool code_is(struct unwind_module *module, uint64_t offset, const char *expected, size_t size)
{
    struct bytes code = module->methods->code_at(module, offset);
    return code.size >= size && memcmp(code.data, expected, size) == 0;
}

static void frame_pointer_row(struct cfi_row *row)
{
    *row = x86_64_plain_row(DWARF_RBP, 16);
    row->registers[DWARF_RBP] = (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = -16};
}

// The trampoline that a signal handler returns to has no description in musl. The interrupted registers are
// in the ucontext_t at the stack pointer.
static bool derive_signal_row(const struct unwind_gap *gap, struct cfi_row *row)
{
    static const char sigreturn[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"; // mov $15, %rax; syscall
    static const uint8_t saved_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
    enum { SIZE = sizeof sigreturn - 1, SYSCALL_AT = SIZE - 2, FIRST_SAVED_AT = 40 };
    if (!code_is(gap->module, gap->offset, sigreturn, SIZE) &&
        !code_is(gap->module, gap->offset - SYSCALL_AT, sigreturn, SIZE) &&
        !code_is(gap->module, gap->offset - SIZE, sigreturn, SIZE))
        return false;
    *row = x86_64_plain_row(DWARF_RSP, 0);
    row->is_signal_frame = true;
    for (size_t i = 0; i < COUNT_OF(saved_order); i++)
        row->registers[saved_order[i]] =
            (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = FIRST_SAVED_AT + 8 * (int64_t)i};
    return true;
}

static bool derive_row(const struct unwind_gap *gap, struct cfi_row *row)
{
    return derive_signal_row(gap, row) || x86_64_trace_to_return(gap, row);
}

// glibc ends the description of clone and clone3 at the system call, since none can suit both threads.
static bool follows_clone(const struct unwind_gap *gap)
{
    return !gap->is_described && gap->offset > gap->start && gap->end - gap->start <= LONGEST_CLONE_GAP &&
           code_is(gap->module, gap->start, "\x0f\x05", 2);
}

static enum unwind_call call_before(struct unwind_module *module, uint64_t offset, uint64_t *target)
{
    const uint8_t *code = unwind_code_before(module, offset, 5);
    struct x86_instruction in;
    if (code && code[0] == 0xe8 && x86_decode((struct bytes){code, 5}, &in)) {
        *target = offset + (uint64_t)in.immediate;
        if (module->methods->code_at(module, *target).size)
            return UNWIND_DIRECT_CALL;
    }
    for (size_t length = 2; length <= LONGEST_CALL; length++) {
        code = unwind_code_before(module, offset, length);
        if (code && code[0] == 0xff && x86_decode((struct bytes){code, length}, &in) && in.length == length &&
            in.reg == 2)
            return UNWIND_INDIRECT_CALL;
    }
    return UNWIND_NO_CALL;
}

const struct unwind_cpu unwind_x86_64 = {
    .elf_machine = ELF_MACHINE_X86_64,
    .stack_pointer = DWARF_RSP,
    .frame_pointer = DWARF_RBP,
    .program_counter = DWARF_RIP,
    .system_call_result = DWARF_RAX,
    .system_call_arguments = {5, 4, 1, 10, 8, 9},
    .perf_registers = perf_registers,
    .perf_register_count = COUNT_OF(perf_registers),
    .frame_pointer_row = frame_pointer_row,
    .derive_row = derive_row,
    .go_row = x86_64_go_row,
    .follows_clone = follows_clone,
    .call_before = call_before,
    .measure_frame = x86_64_measure_frame,
};

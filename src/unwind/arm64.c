#include "unwind/arm64.h"

#include "unwind/go_frames.h"

enum { ELF_MACHINE_ARM64 = 183, CALL_SIGRETURN = 139, LONGEST_THREAD_START = 8 };
#define LARGEST_FUNCTION (256 * KIB)

#define SAME(number)   \
    {                  \
        number, number \
    }
#define FOUR_FROM(first) SAME(first), SAME((first) + 1), SAME((first) + 2), SAME((first) + 3)
static const struct unwind_perf_register perf_registers[] = {FOUR_FROM(0),  FOUR_FROM(4),  FOUR_FROM(8),
                                                             FOUR_FROM(12), FOUR_FROM(16), FOUR_FROM(20),
                                                             FOUR_FROM(24), FOUR_FROM(28), SAME(ARM64_PC)};

static void frame_pointer_row(struct cfi_row *row)
{
    *row = arm64_plain_row(ARM64_FP, 16);
    row->registers[ARM64_FP] = (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = -16};
    row->registers[ARM64_LR] = (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = -8};
}

static bool is_signal_return(struct unwind_module *module, uint64_t offset)
{
    return arm64_instruction_at(module, offset) == ARM64_SET_CALL_NUMBER(CALL_SIGRETURN) &&
           arm64_instruction_at(module, offset + ARM64_INSTRUCTION_SIZE) == ARM64_SVC;
}

// The trampoline that a signal handler returns to has no description in the vDSO, or before Linux 5.8 one
// that leaves out the interrupted function. The registers follow a siginfo_t and the start of a ucontext_t.
static bool derive_signal_row(const struct unwind_gap *gap, struct cfi_row *row)
{
    enum { FIRST_SAVED_AT = 312 };
    bool is_inside = !gap->made_call && gap->offset > gap->start &&
                     (is_signal_return(gap->module, gap->offset - ARM64_INSTRUCTION_SIZE) ||
                      is_signal_return(gap->module, gap->offset - UINT64_C(2) * ARM64_INSTRUCTION_SIZE));
    if (!is_inside && !is_signal_return(gap->module, gap->offset))
        return false;
    *row = arm64_plain_row(ARM64_SP, 0);
    row->return_column = ARM64_PC;
    row->is_signal_frame = true;
    for (int64_t number = 0; number <= ARM64_PC; number++)
        row->registers[number] =
            (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = FIRST_SAVED_AT + 8 * number};
    return true;
}

static bool derive_row(const struct unwind_gap *gap, struct cfi_row *row)
{
    return derive_signal_row(gap, row) || arm64_trace_to_return(gap, row) ||
           arm64_trace_from_prologue(gap, row);
}

// Before version 15, LLVM describes a frame only as it is between the prologue and the epilogue.
static __attribute__((noinline)) void correct_interrupted(const struct unwind_gap *place, struct cfi_row *row)
{
    struct cfi_row traced;
    if (!arm64_trace_to_return(place, &traced) &&
        !(arm64_is_first_row(row) && arm64_trace_from_prologue(place, &traced)))
        return;
    row->frame = traced.frame;
    row->registers[ARM64_FP] = traced.registers[ARM64_FP];
    row->registers[ARM64_LR] = traced.registers[ARM64_LR];
}

// glibc describes its lazy resolver without the two words that the PLT has pushed, so that the return address
// seems to lie above the frame.
static void include_pushed_words(const struct unwind_gap *place, struct cfi_row *row)
{
    enum { PUSHED = 16 };
    struct unwind_module *module = place->module;
    struct cfi_range range;
    // Even that is said only after its landing pad.
    if (place->offset == place->start && arm64_is_hint(arm64_instruction_at(module, place->offset)))
        cfi_find_row(module->methods->find_frame(module, place->offset, &range), &range,
                     place->offset + ARM64_INSTRUCTION_SIZE, row);
    const struct cfi_rule *link = &row->registers[ARM64_LR];
    if (row->is_signal_frame || row->frame.kind != CFI_IS_REGISTER || link->kind != CFI_AT_OFFSET ||
        link->offset != PUSHED / 2)
        return;
    row->frame.offset += PUSHED;
    for (size_t number = 0; number < ARM64_SP; number++)
        if (row->registers[number].kind == CFI_AT_OFFSET)
            row->registers[number].offset -= PUSHED;
}

static void correct_row(const struct unwind_gap *place, struct cfi_row *row)
{
    include_pushed_words(place, row);
    if (!derive_signal_row(place, row) && !place->made_call && row->return_column == ARM64_LR &&
        row->registers[ARM64_LR].kind != CFI_UNDEFINED && !row->is_signal_frame)
        correct_interrupted(place, row);
}

// The branch after the system call takes a new thread to code that ends by exiting it. A child of fork has no
// such code, and keeps its parent's frames.
static bool follows_clone(const struct unwind_gap *gap)
{
    const uint32_t compare_result = 0xf100001f; // cmp x0, #0
    struct unwind_module *module = gap->module;
    uint64_t at = gap->offset, target = 0;
    if (arm64_instruction_at(module, at - ARM64_INSTRUCTION_SIZE) == compare_result)
        at -= ARM64_INSTRUCTION_SIZE;
    if (arm64_instruction_at(module, at - ARM64_INSTRUCTION_SIZE) != ARM64_SVC)
        return false;
    at += arm64_instruction_at(module, at) == compare_result ? ARM64_INSTRUCTION_SIZE : 0;
    if (arm64_flow_of(arm64_instruction_at(module, at), at, &target) != ARM64_BRANCHES)
        return false;
    for (uint64_t i = 0; i < LONGEST_THREAD_START; i++)
        if (arm64_instruction_at(module, target + i * ARM64_INSTRUCTION_SIZE) ==
            ARM64_SET_CALL_NUMBER(ARM64_CALL_EXIT))
            return true;
    return false;
}

static enum unwind_call call_before(struct unwind_module *module, uint64_t offset, uint64_t *target)
{
    offset -= ARM64_INSTRUCTION_SIZE;
    enum arm64_flow flow = arm64_flow_of(arm64_instruction_at(module, offset), offset, target);
    if (flow == ARM64_CALLS && module->methods->code_at(module, *target).size)
        return UNWIND_DIRECT_CALL;
    return flow == ARM64_CALLS_BY_REGISTER ? UNWIND_INDIRECT_CALL : UNWIND_NO_CALL;
}

static bool is_from_stack_pointer(struct arm64_value value)
{
    return value.kind == ARM64_FROM_BASE && value.base == ARM64_SP;
}

// Reads the function in the order of its addresses. Only alloca and alignment move the stack pointer between
// the prologue and the epilogues.
static bool measure_frame(struct unwind_module *module, const struct cfi_range *function, uint64_t offset,
                          struct unwind_frame_size *size)
{
    struct arm64_paper paper;
    arm64_paper_begin(&paper);
    struct arm64_value *sp = &paper.registers[ARM64_SP], *fp = &paper.registers[ARM64_FP];
    uint64_t at = function->start, end = MIN(function->end, at + LARGEST_FUNCTION), target;
    for (; at < end && !is_from_stack_pointer(*fp); at += ARM64_INSTRUCTION_SIZE) {
        uint32_t word = arm64_instruction_at(module, at);
        arm64_paper_execute(&paper, word);
        if (at >= offset)
            return false;
    }
    if (!is_from_stack_pointer(*fp) || paper.stores[0].address.kind == ARM64_UNKNOWN)
        return false;
    const struct arm64_value record = *fp;
    int64_t depth = -1; // after the prologue
    bool varies = false;
    for (; at < end && !varies; at += ARM64_INSTRUCTION_SIZE) {
        uint32_t word = arm64_instruction_at(module, at);
        if (depth < 0 && arm64_flow_of(word, at, &target) != ARM64_GOES_ON)
            depth = (int64_t)record.offset - sp->offset;
        arm64_paper_execute(&paper, word);
        varies = !is_from_stack_pointer(*sp) || (depth >= 0 && (int64_t)record.offset - sp->offset > depth);
        *fp = record;
    }
    *size =
        varies ? (struct unwind_frame_size){0, UINT64_MAX} : (struct unwind_frame_size){(uint64_t)depth, 0};
    return varies || depth >= 0;
}

// Go keeps the link register at the bottom of a frame, and the frame pointer below that, where no copy of the
// stack has it. So a walk ends where the runtime has changed stacks, or has pushed a frame of its own making.
static enum unwind_source go_row(const struct unwind_gap *gap, const struct go_place *place,
                                 struct cfi_row *row)
{
    (void)gap;
    if (place->role != GO_PLAIN && place->role != GO_STARTS_THREAD)
        return ROW_LEFT_BEHIND;
    int64_t size = place->frame_size;
    row->frame =
        (struct cfi_rule){.kind = CFI_IS_REGISTER, .source = unwind_arm64.stack_pointer, .offset = size};
    row->return_column = unwind_arm64.link_register;
    row->registers[row->return_column] =
        (struct cfi_rule){.kind = size ? CFI_AT_OFFSET : CFI_SAME, .offset = -size};
    return ROW_DESCRIBED;
}

const struct unwind_cpu unwind_arm64 = {
    .elf_machine = ELF_MACHINE_ARM64,
    .stack_pointer = ARM64_SP,
    .frame_pointer = ARM64_FP,
    .program_counter = ARM64_PC,
    .link_register = ARM64_LR,
    .system_call_result = 0,
    .system_call_arguments = {0, 1, 2, 3, 4, 5},
    .perf_registers = perf_registers,
    .perf_register_count = COUNT_OF(perf_registers),
    .frame_pointer_row = frame_pointer_row,
    .derive_row = derive_row,
    .go_row = go_row,
    .correct_row = correct_row,
    .follows_clone = follows_clone,
    .call_before = call_before,
    .measure_frame = measure_frame,
};

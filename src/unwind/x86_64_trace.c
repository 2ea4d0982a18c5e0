// Code without unwind tables (PLT stubs, start-up files, assembly) still says where its return address is:
// run it forwards on paper, keeping track of the stack and frame pointers, until it returns or makes a tail
// call.
#include "unwind/x86_64.h"
#include "unwind/x86_64_decode.h"

#include <string.h>

enum { MAX_INSTRUCTIONS = 4096, MAX_BRANCHES = 256 };

// A value as an offset from what a register held at the start.
struct value {
    enum { UNKNOWN, FROM_SP, FROM_FP, SAVED_FROM_SP, SAVED_FROM_FP } kind; // SAVED: loaded from there
    int64_t offset;
};

struct path {
    uint64_t offset;
    struct value sp, fp;
    struct value pushed_fp, pushed_fp_slot; // what this path itself pushed, and where
    bool follows_call, has_called;
    struct value padded_call_sp; // at the first call that padding followed
};

struct trace {
    const struct unwind_gap *gap;
    struct path pending[MAX_BRANCHES];
    size_t pending_count;
    uint64_t targets[MAX_BRANCHES]; // each is followed once, which ends loops
    size_t target_count;
    bool ends_thread, has_false_frame;
    struct path framed;        // as it was after the first prologue that it completed; offset 0 if none
    struct path computed_jump; // as it was after the first jump through a register; offset 0 if none
};

enum outcome { GOES_ON, DEAD_END, RETURNS };

static struct value plus(struct value value, int64_t offset)
{
    bool is_address = value.kind == FROM_SP || value.kind == FROM_FP;
    return is_address ? (struct value){value.kind, value.offset + offset} : (struct value){UNKNOWN, 0};
}

static struct value value_of(const struct path *path, uint8_t reg, int64_t offset)
{
    return plus(reg == X86_RSP ? path->sp : reg == X86_RBP ? path->fp : (struct value){UNKNOWN, 0}, offset);
}

static struct value load(const struct path *path, struct value address)
{
    if (address.kind == UNKNOWN)
        return address;
    if (address.kind == path->pushed_fp_slot.kind && address.offset == path->pushed_fp_slot.offset)
        return path->pushed_fp;
    return (struct value){address.kind == FROM_SP ? SAVED_FROM_SP : SAVED_FROM_FP, address.offset};
}

static void assign(struct path *path, uint8_t reg, struct value value)
{
    if (reg == X86_RSP)
        path->sp = plus(value, 0);
    else if (reg == X86_RBP)
        path->fp = value;
}

static void pop(struct path *path, uint8_t reg)
{
    struct value value = load(path, path->sp);
    path->sp = plus(path->sp, 8);
    assign(path, reg, value);
}

static void remember_saved_fp(struct path *path, struct value slot)
{
    path->pushed_fp = path->fp;
    path->pushed_fp_slot = slot;
}

// The effect of an instruction on the two pointers.
static void execute(struct path *path, const struct x86_instruction *in)
{
    const struct value unknown = {UNKNOWN, 0};
    uint8_t operand = in->has_memory ? X86_NO_REGISTER : in->base, extension = in->reg & 7;
    switch (in->opcode) {
    case 0x50 ... 0x57: // push
        path->sp = plus(path->sp, -8);
        if (in->reg == X86_RBP)
            remember_saved_fp(path, path->sp);
        return;
    case 0xff: // push among others
        path->sp = plus(path->sp, extension == 6 ? -8 : 0);
        return;
    case 0x68:
    case 0x6a:
    case 0x9c:
        path->sp = plus(path->sp, -8);
        return;
    case 0x58 ... 0x5f:
        pop(path, in->reg);
        return;
    case 0x8f:
    case 0x9d:
        pop(path, operand);
        return;
    case 0xc9: // leave
        assign(path, X86_RSP, path->fp);
        pop(path, X86_RBP);
        return;
    case 0xc8: // enter
        path->sp = path->fp = unknown;
        return;
    case 0x81: // arithmetic with a constant: add, sub, cmp and the rest
    case 0x83:
        if (extension == 0 || extension == 5)
            assign(path, operand, value_of(path, operand, extension ? -in->immediate : in->immediate));
        else if (extension != 7)
            assign(path, operand, unknown);
        return;
    case 0x89: // mov to r/m
        if (in->has_memory && in->reg == X86_RBP && in->base == X86_RSP && path->fp.kind == FROM_FP)
            remember_saved_fp(path, value_of(path, X86_RSP, in->displacement));
        assign(path, operand, value_of(path, in->reg, 0));
        return;
    case 0x8b: // mov from r/m
        assign(path, in->reg,
               in->has_memory ? load(path, value_of(path, in->base, in->displacement))
                              : value_of(path, operand, 0));
        return;
    case 0x8d: // lea
        assign(path, in->reg, value_of(path, in->base, in->displacement));
        return;
    case 0x87: // xchg
        assign(path, in->reg, unknown);
        assign(path, operand, unknown);
        return;
    case 0x00 ... 0x37: // arithmetic on whole registers, in either direction
        if ((in->opcode & 5) == 1)
            assign(path, in->opcode & 2 ? in->reg : operand, unknown);
        return;
    default:
        return;
    }
}

static bool is_new_target(struct trace *trace, uint64_t target)
{
    for (size_t i = 0; i < trace->target_count; i++)
        if (trace->targets[i] == target)
            return false;
    if (trace->target_count == MAX_BRANCHES)
        return false;
    trace->targets[trace->target_count++] = target;
    return true;
}

static bool is_in_gap(const struct trace *trace, uint64_t offset)
{
    return offset >= trace->gap->start && offset < trace->gap->end;
}

// Whether `offset` expects the stack as a call leaves it, so that a jump there is a tail call.
static bool starts_function(struct unwind_module *module, uint64_t offset)
{
    struct cfi_range range;
    struct cfi_row row;
    const struct cfi_section *section = module->methods->find_frame(module, offset, &range);
    return section && cfi_find_row(section, &range, offset, &row) && row.frame.kind == CFI_IS_REGISTER &&
           row.frame.source == DWARF_RSP && row.frame.offset == 8 &&
           row.registers[DWARF_RIP].kind == CFI_AT_OFFSET;
}

static enum outcome jump(struct trace *trace, struct path *path, uint64_t target)
{
    if (!is_in_gap(trace, target) && starts_function(trace->gap->module, target))
        return RETURNS;
    path->offset = target;
    return is_new_target(trace, target) ? GOES_ON : DEAD_END;
}

// A jump through the global offset table. The first PLT entry makes one with two words on top of the return
// address, the last of them pushed by the instruction before.
static enum outcome jump_through_table(const struct trace *trace, struct path *path, uint64_t jump_offset)
{
    const uint8_t *before = unwind_code_before(trace->gap->module, jump_offset, 6);
    if (before && before[0] == 0xff && before[1] == 0x35)
        path->sp = plus(path->sp, 16);
    return RETURNS;
}

// After an epilogue it is a tail call. Otherwise it is left until no other path has led anywhere.
static enum outcome jump_through_register(struct trace *trace, const struct path *path, uint64_t jump_offset)
{
    const uint8_t *before = unwind_code_before(trace->gap->module, jump_offset, 1);
    if (before && (*before & 0xf8) == 0x58 &&
        (path->sp.offset > 0 || jump_offset == trace->gap->offset)) // pop
        return RETURNS;
    if (!trace->computed_jump.offset)
        trace->computed_jump = *path;
    return DEAD_END;
}

// .NET makes tail calls through rax or r11, as do its stubs. Its switches first add the method's address.
static bool is_managed_tail_call(const struct trace *trace, const struct x86_instruction *in,
                                 uint64_t jump_offset)
{
    enum { RAX = 0, R11 = 11 };
    if (!trace->gap->is_dotnet || (in->base != RAX && in->base != R11))
        return false;
    const uint8_t *before = unwind_code_before(trace->gap->module, jump_offset, 3);
    bool follows_sum = before && (before[0] & 0xf8) == 0x48 && (before[1] | 2) == 0x03 && before[2] >= 0xc0;
    return in->has_memory || !follows_sum;
}

// What compilers put between functions, and before loops.
static bool is_padding(const struct x86_instruction *in)
{
    return in->map == X86_0F ? in->opcode == 0x1f || in->opcode == 0x1e
                             : in->map == X86_ONE_BYTE && in->opcode == 0x90;
}

// A thread's first function in musl makes this system call when its callee returns.
static bool follows_thread_exit(struct unwind_module *module, uint64_t offset)
{
    const uint8_t *before = unwind_code_before(module, offset, 4);
    return before && memcmp(before, "\xb0\x3c\x0f\x05", 4) == 0; // mov $60, %al; syscall
}

static enum outcome advance(struct trace *trace, struct path *path)
{
    struct unwind_module *module = trace->gap->module;
    struct x86_instruction in;
    uint64_t offset = path->offset;
    if (!x86_decode(module->methods->code_at(module, offset), &in))
        return DEAD_END;
    if (offset == trace->gap->end) // it ran on into the next function
        return DEAD_END;
    if (path->follows_call && (is_padding(&in) || trace->gap->is_generated) &&
        path->padded_call_sp.kind == UNKNOWN)
        path->padded_call_sp = path->sp;
    path->follows_call = false;
    path->offset += in.length;
    uint64_t target = path->offset + (uint64_t)in.immediate;
    uint8_t opcode = in.opcode, extension = in.reg & 7;

    bool is_branch = in.map == X86_0F
                         ? (opcode & 0xf0) == 0x80
                         : in.map == X86_ONE_BYTE && ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0);
    if (is_branch && is_in_gap(trace, target) && is_new_target(trace, target)) {
        trace->pending[trace->pending_count] = *path;
        trace->pending[trace->pending_count++].offset = target;
    }
    if (in.map != X86_ONE_BYTE)
        return in.map == X86_0F && opcode == 0x0b ? DEAD_END : GOES_ON; // ud2
    if (opcode == 0xc3 || (opcode == 0xc2 && trace->gap->is_generated))
        return RETURNS;
    if (opcode == 0xe9 || opcode == 0xeb)
        return jump(trace, path, target);
    if (opcode == 0xff && extension == 4 && is_managed_tail_call(trace, &in, offset))
        return RETURNS;
    if (opcode == 0xff && extension == 4)
        return in.base == X86_RIP ? jump_through_table(trace, path, offset)
                                  : jump_through_register(trace, path, offset);
    trace->ends_thread |= opcode == 0xf4 && follows_thread_exit(module, offset);
    if (opcode == 0xc2 || opcode == 0xcc || opcode == 0xf4) // ret with a count, int3, hlt
        return DEAD_END;
    path->follows_call = opcode == 0xe8 || (opcode == 0xff && extension == 2);
    trace->has_false_frame |= opcode == 0x8d && in.reg == X86_RSP && in.displacement == -8 &&
                              in.base != X86_RBP && in.base != X86_RSP;
    execute(path, &in);
    path->has_called |= path->follows_call;
    if (path->fp.kind == FROM_SP && !path->has_called && !trace->framed.offset)
        trace->framed = *path;
    return GOES_ON;
}

// The row for a path that is about to return.
static bool make_row(const struct path *path, struct cfi_row *row)
{
    bool from_sp = path->sp.kind == FROM_SP;
    if (path->sp.kind == UNKNOWN || (from_sp && path->sp.offset < 0))
        return false;
    // Calls are made on a stack aligned to 16 bytes and returns are not. So a path that returns from where it
    // called has run past a call that never returns, into the next function.
    if (path->padded_call_sp.kind == path->sp.kind && path->padded_call_sp.offset == path->sp.offset)
        return false;
    int64_t frame_offset = path->sp.offset + 8;
    *row = x86_64_plain_row(from_sp ? DWARF_RSP : DWARF_RBP, frame_offset);
    if (path->fp.kind == (from_sp ? SAVED_FROM_SP : SAVED_FROM_FP))
        row->registers[DWARF_RBP] =
            (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = path->fp.offset - frame_offset};
    else if (path->fp.kind != FROM_FP || path->fp.offset)
        return false;
    return true;
}

static bool follow(struct trace *trace, struct path path, struct cfi_row *row)
{
    for (int count = 0; count < MAX_INSTRUCTIONS; count++) {
        enum outcome outcome = advance(trace, &path);
        if (outcome == RETURNS && make_row(&path, row))
            return true;
        if (outcome == GOES_ON)
            continue;
        if (!trace->pending_count)
            break;
        path = trace->pending[--trace->pending_count];
    }
    return false;
}

bool x86_64_trace_to_return(const struct unwind_gap *gap, struct cfi_row *row)
{
    struct trace trace = {.gap = gap};
    struct path start = {.offset = gap->offset, .sp = {FROM_SP, 0}, .fp = {FROM_FP, 0}};
    start.follows_call = start.has_called = gap->made_call;
    if (follow(&trace, start, row))
        return true;
    // Generated code may never return by itself. Before its frame pointer is set, the prologue says where
    // that will point: just below the return address.
    if (gap->is_generated) {
        struct path at_return = {.sp = plus(trace.framed.fp, 8), .fp = {FROM_FP, 0}};
        return trace.framed.offset && make_row(&at_return, row);
    }
    *row = x86_64_plain_row(DWARF_RSP, 0);
    if (trace.ends_thread)
        row->registers[DWARF_RIP].kind = CFI_UNDEFINED;
    // GCC realigns some frames through a third register, and their frame pointers lead to a copy of the
    // return address. No rule is better than that one.
    if (trace.has_false_frame)
        row->frame.kind = CFI_UNDEFINED;
    if (trace.ends_thread || trace.has_false_frame)
        return true;
    // A computed jump is a switch, whose cases follow it, or else a tail call.
    struct path jump = trace.computed_jump;
    return jump.offset && (follow(&trace, jump, row) || make_row(&jump, row));
}

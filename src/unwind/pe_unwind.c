#include "unwind/pe_unwind.h"

#include "base/cursor.h"
#include "unwind/x86_64.h"
#include "unwind/x86_64_decode.h"

enum { WORD = 8, REGISTER_COUNT = 16, LONGEST_CHAIN = 32, IS_CHAINED = 4, IS_INDIRECT = 1 };

enum operation {
    PUSH,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_REGISTER,
    SAVE,
    SAVE_FAR,
    EPILOGUE, // from version 2
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR,
    MACHINE_FRAME,
    SET_FRAME_REGISTER_FAR, // only in .NET's images for Linux
};

struct function_entry {
    uint32_t start, end, codes;
};

// What the part of a prologue that has run has made. Heights count up from the stack pointer that it left.
struct layout {
    int64_t height;
    int64_t base; // what saved registers count from: the height at which the frame register was set, or 0
    int64_t frame_offset;
    uint8_t frame_register;
    bool has_frame_register, has_machine_frame;
    struct slot {
        enum { KEPT, PUSHED, SAVED } kind;
        int64_t at;
    } slots[REGISTER_COUNT];
};

static struct bytes code_at(struct unwind_module *module, uint64_t offset)
{
    struct pe_unwind_module *image = (struct pe_unwind_module *)module;
    return image->bytes_at(image, offset);
}

static struct function_entry read_entry(struct cursor *cursor)
{
    struct function_entry entry = {.start = cursor_u32(cursor)};
    entry.end = cursor_u32(cursor);
    entry.codes = cursor_u32(cursor);
    return entry;
}

static struct function_entry entry_at(struct unwind_module *module, uint64_t offset)
{
    struct cursor cursor = cursor_over(code_at(module, offset));
    return read_entry(&cursor);
}

// Without an entry, `found` is the gap around `offset`.
static bool find_entry(struct unwind_module *module, uint64_t offset, struct function_entry *found)
{
    const struct pe_unwind_module *image = (struct pe_unwind_module *)module;
    *found = (struct function_entry){.end = UINT32_MAX};
    for (uint64_t low = 0, high = image->table_size / sizeof *found; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct function_entry entry = entry_at(module, image->table + middle * sizeof entry);
        if (offset < entry.start) {
            high = middle;
            found->end = entry.start;
        } else if (offset >= entry.end) {
            low = middle + 1;
            found->start = entry.end;
        } else {
            *found = entry;
            return true;
        }
    }
    return false;
}

// Returns false if the operation is not known.
static bool read_operand(struct cursor *codes, uint8_t operation, uint8_t detail, int64_t *operand)
{
    bool is_far = operation == SAVE_FAR || operation == SAVE_VECTOR_FAR ||
                  operation == SET_FRAME_REGISTER_FAR || (operation == ALLOCATE_LARGE && detail);
    if (is_far)
        *operand = cursor_u32(codes);
    else if (operation == SAVE || operation == SAVE_VECTOR || operation == ALLOCATE_LARGE)
        *operand = (int64_t)cursor_u16(codes) * WORD;
    else
        *operand = (int64_t)(detail + 1) * WORD;
    return !codes->failed && operation <= SET_FRAME_REGISTER_FAR && operation != EPILOGUE + 1;
}

// The codes are in the reverse order of their instructions. `progress` is how much of the function has run.
static bool undo_codes(struct cursor codes, uint8_t version, uint8_t frame, uint64_t progress,
                       struct layout *layout)
{
    while (cursor_left(&codes)) {
        uint8_t end = cursor_u8(&codes), both = cursor_u8(&codes), operation = both & 15, detail = both >> 4;
        int64_t operand;
        if (!read_operand(&codes, operation, detail, &operand) || (operation == EPILOGUE && version < 2))
            return false;
        if (end > progress || layout->has_machine_frame)
            continue;
        if (operation == PUSH) {
            layout->slots[detail] = (struct slot){PUSHED, layout->height};
            layout->height += WORD;
        } else if (operation == ALLOCATE_LARGE || operation == ALLOCATE_SMALL) {
            layout->height += operand;
        } else if (operation == SAVE || operation == SAVE_FAR) {
            layout->slots[detail] = (struct slot){SAVED, operand};
        } else if (operation == SET_FRAME_REGISTER || operation == SET_FRAME_REGISTER_FAR) {
            layout->has_frame_register = true;
            layout->frame_register = frame & 15;
            layout->frame_offset = operation == SET_FRAME_REGISTER ? frame & 0xf0 : operand * 16;
            layout->base = layout->height;
        } else if (operation == MACHINE_FRAME) {
            layout->has_machine_frame = true;
            layout->height += detail ? WORD : 0; // an error code
        }
    }
    return true;
}

// A chained entry describes a part of a function, which runs after all that the next entry describes.
static bool undo_prologues(struct unwind_module *module, struct function_entry entry, uint64_t next,
                           struct layout *layout)
{
    uint64_t progress = next - entry.start;
    for (int length = 0; length < LONGEST_CHAIN; length++, progress = UINT64_MAX) {
        if (entry.codes & IS_INDIRECT) {
            entry = entry_at(module, entry.codes - IS_INDIRECT);
            continue;
        }
        struct cursor info = cursor_over(code_at(module, entry.codes));
        uint8_t first = cursor_u8(&info), version = first & 7, prologue_size = cursor_u8(&info);
        uint8_t count = cursor_u8(&info), frame = cursor_u8(&info);
        struct bytes codes = {cursor_take(&info, 2 * (size_t)count), 2 * (size_t)count};
        if (info.failed || version < 1 || version > 2 ||
            !undo_codes(cursor_over(codes), version, frame, progress < prologue_size ? progress : UINT64_MAX,
                        layout))
            return false;
        if (!(first >> 3 & IS_CHAINED))
            return true;
        cursor_take(&info, 2 * (size_t)(count & 1));
        entry = read_entry(&info);
        if (info.failed)
            return false;
    }
    return false;
}

static void make_row(const struct layout *layout, struct cfi_row *row)
{
    int64_t top = layout->height + WORD;
    *row = layout->has_frame_register ? x86_64_plain_row(x86_dwarf_number(layout->frame_register),
                                                         top - layout->base - layout->frame_offset)
                                      : x86_64_plain_row(DWARF_RSP, top);
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        struct slot slot = layout->slots[i];
        if (slot.kind != KEPT && i != X86_RSP)
            row->registers[x86_dwarf_number(i)] = (struct cfi_rule){
                .kind = CFI_AT_OFFSET, .offset = slot.at + (slot.kind == SAVED ? layout->base : 0) - top};
    }
    // The interrupted instruction's address is followed by its segment, the flags and the stack pointer.
    row->is_signal_frame = layout->has_machine_frame;
    if (layout->has_machine_frame)
        row->registers[DWARF_RSP] = (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = 2 * (int64_t)WORD};
}

// Whether the code there expects the stack as a call leaves it. The cold part of a function does not.
static bool expects_no_frame(struct unwind_module *module, uint64_t offset)
{
    struct function_entry entry;
    struct layout layout = {0};
    return !find_entry(module, offset, &entry) ||
           (undo_prologues(module, entry, offset, &layout) && !layout.height && !layout.has_frame_register);
}

// Compilers give a tail call through a register a needless prefix, which tells it from the jump of a switch.
static bool leaves_function(struct unwind_module *module, const struct x86_instruction *in, uint64_t after)
{
    if (in->opcode == 0xe9 || in->opcode == 0xeb)
        return expects_no_frame(module, after + (uint64_t)in->immediate);
    if (in->opcode == 0xff)
        return (in->reg & 7) == 4 && (in->is_wide || (in->has_memory && in->base == X86_RIP));
    return in->opcode == 0xc3 || in->opcode == 0xc2;
}

// No codes describe an epilogue, but it has a fixed form: one instruction that gives up the frame, up to
// which the prologue's row holds, then pops, then a return or a tail call.
static bool read_epilogue(struct unwind_module *module, uint64_t next, struct layout *layout)
{
    static const char clear_vectors[] = "\xc5\xf8\x77"; // vzeroupper, which LLVM puts before the return
    struct x86_instruction in;
    for (int count = 0; count <= REGISTER_COUNT; count++) {
        struct bytes code = code_at(module, next);
        if (code.size >= 3 && memcmp(code.data, clear_vectors, 3) == 0) {
            next += 3;
            continue;
        }
        if (!x86_decode(code, &in) || in.map != X86_ONE_BYTE)
            return false;
        next += in.length;
        if ((in.opcode & 0xf8) != 0x58)
            return leaves_function(module, &in, next);
        layout->slots[in.reg] = (struct slot){PUSHED, layout->height};
        layout->height += WORD;
    }
    return false;
}

// A function needs no entry if it leaves the stack pointer alone. Some assembly lacks one all the same, as
// does MinGW's stack probe, so the code has the last word.
static enum unwind_source find_row_in_gap(const struct unwind_gap *gap, struct cfi_row *row)
{
    bool is_traced = x86_64_trace_to_return(gap, row);
    if (!is_traced)
        *row = x86_64_plain_row(DWARF_RSP, WORD);
    if (!is_traced && gap->made_call)
        row->frame.kind = CFI_UNDEFINED;
    bool is_leaf = !gap->made_call && row->frame.source == DWARF_RSP && row->frame.offset == WORD;
    return is_leaf ? ROW_LEAF : ROW_DERIVED;
}

// The frame pointer is no way round a missing row, since here it may point anywhere into a frame. So there is
// always a row, if only one that leads nowhere.
static enum unwind_source find_row(struct unwind_gap *gap, struct cfi_row *row)
{
    struct function_entry entry;
    gap->is_described = find_entry(gap->module, gap->offset - gap->made_call, &entry);
    gap->start = entry.start;
    gap->end = entry.end;
    if (!gap->is_described)
        return find_row_in_gap(gap, row);
    struct layout epilogue = {0}, prologue = {0};
    bool is_leaving = !gap->made_call && read_epilogue(gap->module, gap->offset, &epilogue);
    bool is_known = is_leaving || undo_prologues(gap->module, entry, gap->offset, &prologue);
    make_row(is_leaving ? &epilogue : &prologue, row);
    if (!is_known)
        row->frame.kind = CFI_UNDEFINED;
    return ROW_DESCRIBED;
}

const struct unwind_module_methods pe_unwind_methods = {unwind_find_no_frame, code_at, .find_row = find_row};

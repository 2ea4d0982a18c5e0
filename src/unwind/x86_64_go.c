// The frames of Go on x86-64. Its table gives their sizes, and the code says where the frame pointer is kept.
#include "unwind/go_frames.h"
#include "unwind/x86_64.h"

enum { WORD = 8, LONGEST_PROLOGUE = 96, CALL = 0xe8, CALL_SIZE = 5, STORE = 0x89, LOAD = 0x8b };

// The length of the instruction that moves between the frame pointer and `distance` above the stack pointer,
// or 0 if `code` starts with no such one.
static size_t moves_frame_pointer(struct cursor code, uint8_t operation, int64_t distance)
{
    size_t start = code.position;
    if (cursor_u8(&code) != 0x48 || cursor_u8(&code) != operation)
        return 0;
    uint16_t operands = cursor_u16(&code);
    int64_t found = operands == 0x242c   ? 0
                    : operands == 0x246c ? cursor_u8(&code)
                    : operands == 0x24ac ? (int64_t)cursor_u32(&code)
                                         : -1;
    return !code.failed && found == distance && found >= 0 ? code.position - start : 0;
}

// From where on the caller's frame pointer is saved below the return address, and from where on it is
// replaced.
struct prologue {
    uint64_t saved, replaced;
};

// Since Go 1.21 it is pushed; before, it was stored once the frame was made.
static struct prologue find_prologue(struct unwind_module *module, const struct go_place *place)
{
    static const uint8_t pushing[] = {0x55, 0x48, 0x89, 0xe5};
    const struct go_function *function = &place->function;
    struct cursor code = cursor_over(module->methods->code_at(module, function->start));
    code.size = MIN(code.size, MIN(function->end - function->start, LONGEST_PROLOGUE));
    for (; cursor_left(&code) >= sizeof pushing; code.position++) {
        const uint8_t *next = code.data + code.position;
        uint64_t at = function->start + code.position;
        bool is_push = memcmp(next, pushing, sizeof pushing) == 0;
        if (!is_push && (next[0] != 0x48 || next[1] != STORE))
            continue;
        int64_t size = go_table_value(place->table, function, function->frame_sizes, at);
        if (is_push && !size)
            return (struct prologue){at + 1, at + sizeof pushing};
        size_t length = moves_frame_pointer(code, STORE, size - WORD);
        if (length)
            return (struct prologue){at + length, at + 2 * length};
    }
    return (struct prologue){UINT64_MAX, UINT64_MAX};
}

// Before Go 1.21 it is loaded again one instruction before the frame goes.
static bool has_restored_frame_pointer(const struct unwind_gap *gap, const struct go_place *place)
{
    for (size_t length = 4; length <= WORD && !gap->made_call; length++) {
        const uint8_t *code = unwind_code_before(gap->module, gap->offset, length);
        if (code && moves_frame_pointer(cursor_over((struct bytes){code, length}), LOAD,
                                        (int64_t)place->frame_size - WORD) == length)
            return true;
    }
    return false;
}

enum unwind_source x86_64_go_row(const struct unwind_gap *gap, const struct go_place *place,
                                 struct cfi_row *row)
{
    row->frame = (struct cfi_rule){
        .kind = CFI_IS_REGISTER, .source = DWARF_RSP, .offset = (int64_t)place->frame_size + WORD};
    row->return_column = DWARF_RIP;
    row->registers[DWARF_RIP] = (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = -WORD};
    row->is_signal_frame = place->role == GO_INTERRUPTS;
    struct prologue prologue = find_prologue(gap->module, place);
    bool has_frame = place->frame_size && !has_restored_frame_pointer(gap, place);
    if (has_frame && gap->offset >= prologue.saved)
        row->registers[DWARF_RBP] = (struct cfi_rule){.kind = CFI_AT_OFFSET, .offset = -2 * WORD};
    if (place->role != GO_SWITCHES || (gap->offset == place->function.start && !gap->made_call))
        return ROW_DESCRIBED;
    if (prologue.saved == UINT64_MAX)
        return ROW_SWITCHED_UNFRAMED;
    return has_frame && gap->offset >= prologue.replaced ? ROW_SWITCHED : ROW_DESCRIBED;
}

uint64_t x86_64_go_find_call(struct unwind_module *module, const struct go_function *function,
                             uint64_t target)
{
    enum { LONGEST_SWITCHER = 64 * 1024 };
    struct bytes code = module->methods->code_at(module, function->start);
    code.size = MIN(code.size, MIN(function->end - function->start, LONGEST_SWITCHER));
    for (size_t at = 0; at + CALL_SIZE <= code.size; at++) {
        int32_t distance;
        memcpy(&distance, code.data + at + 1, sizeof distance);
        uint64_t next = function->start + at + CALL_SIZE;
        if (code.data[at] == CALL && next + (uint64_t)(int64_t)distance == target)
            return next;
    }
    return 0;
}

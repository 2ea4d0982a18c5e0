#include "symbol/variants.h"

#include "base/cursor.h"
#include "unwind/arm64.h"
#include "unwind/x86_64_decode.h"

#include <elf.h>

enum { LONGEST_RESOLVER = 2048, MOST_RESOLVERS = 4096 };
enum { X86_LEA = 0x8d, X86_CALL = 0xe8, X86_THROUGH_POINTER = 0xff, X86_POINTER_CALL = 2 };

// These two add each address that the code computes. They return false for code that calls anything, since an
// address may then be an argument rather than a result.

static bool read_x86_64(struct bytes code, uint64_t start, uint32_t symbol, range_table *found)
{
    struct x86_instruction it;
    for (size_t at = 0; at < code.size; at += it.length) {
        if (!x86_decode((struct bytes){code.data + at, code.size - at}, &it))
            return false;
        if (it.map != X86_ONE_BYTE)
            continue;
        if (it.opcode == X86_CALL || (it.opcode == X86_THROUGH_POINTER && it.reg == X86_POINTER_CALL))
            return false;
        uint64_t address = start + at + it.length + (uint64_t)it.displacement;
        if (it.opcode == X86_LEA && it.base == X86_RIP)
            range_table_add(found, address, address + 1, symbol);
    }
    return true;
}

static bool read_arm64(struct bytes code, uint64_t start, uint32_t symbol, range_table *found)
{
    uint64_t pages[ARM64_SP + 1] = {0}, target;
    for (struct cursor words = cursor_over(code); cursor_left(&words) >= ARM64_INSTRUCTION_SIZE;) {
        uint64_t at = start + words.position;
        uint32_t word = cursor_u32(&words);
        enum arm64_flow flow = arm64_flow_of(word, at, &target);
        if (flow == ARM64_CALLS || flow == ARM64_CALLS_BY_REGISTER)
            return false;
        uint64_t page = pages[arm64_field(word, 5, 5)], address = page + arm64_field(word, 10, 12);
        if (flow == ARM64_JUMPS || flow == ARM64_RETURNS)
            memset(pages, 0, sizeof pages);
        else if (word >> 22 == 0x244 && page) // add Xd, Xn, #OFFSET
            range_table_add(found, address, address + 1, symbol);
        else if ((word & 0x9f000000) == 0x90000000) // adrp
            pages[arm64_field(word, 0, 5)] = arm64_page_of(word, at);
    }
    return true;
}

static void load(struct variants *variants)
{
    variants->is_loaded = true;
    uint16_t machine = image_machine(variants->image);
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return;
    struct elf_symbols symbols = elf_symbols_dynamic(variants->image);
    for (uint32_t i = 1, resolvers = 0; i < MIN(symbols.count, UINT32_MAX) && resolvers < MOST_RESOLVERS;
         i++) {
        struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (symbol.type != STT_GNU_IFUNC || symbol.size > LONGEST_RESOLVER)
            continue;
        resolvers++;
        struct bytes code = image_bytes_at(variants->image, symbol.address);
        code.size = MIN(code.size, symbol.size);
        size_t before = variants->starts.count;
        if (!(machine == EM_X86_64 ? read_x86_64 : read_arm64)(code, symbol.address, i, &variants->starts))
            variants->starts.count = before;
    }
    range_table_sort(&variants->starts);
}

const char *variants_find(struct variants *variants, uint64_t start)
{
    if (!variants->is_loaded)
        load(variants);
    const char *best = NULL;
    for (const struct range *range = range_table_find(&variants->starts, start); range;
         range = range_table_next(range, start)) {
        struct elf_symbols symbols = elf_symbols_dynamic(variants->image);
        const char *symbol =
            symbol_table_find_indirect(variants->symbols, elf_symbol_at(&symbols, range->value).address);
        if (symbol && symbol[0] && (!best || symbol_is_plainer(symbol, best)))
            best = symbol;
    }
    return best;
}

void variants_free(struct variants *variants)
{
    VECTOR_FREE(&variants->starts);
}

// What the stack walker needs to know of a program's code. The owner embeds a module in its own structure.
#pragma once

#include "base/order.h"
#include "unwind/cfi.h"

struct cfi_row;
struct go_table;
struct unwind_gap;
struct unwind_guide;
struct unwind_module;

// Where a row comes from.
enum unwind_source {
    ROW_MISSING,
    ROW_DESCRIBED,
    ROW_DERIVED, // from machine code
    ROW_LEAF,    // the same, for code that by convention also keeps its caller's registers
    ROW_ENTRY,
    ROW_PLANTED,
    // These have no row. The function may be on another stack than its caller; see go_frames.h.
    ROW_SWITCHED,          // its frame pointer leads back
    ROW_SWITCHED_UNFRAMED, // the frame pointer is still its caller's
    ROW_LEFT_BEHIND,       // nothing leads back
};

struct unwind_module_methods {
    // The section that describes `offset`, or NULL. `range` is as for cfi_find_range.
    const struct cfi_section *(*find_frame)(struct unwind_module *module, uint64_t offset,
                                            struct cfi_range *range);
    // The machine code from `offset` on. May be empty.
    struct bytes (*code_at)(struct unwind_module *module, uint64_t offset);
    // For tables that are not DWARF's, or else NULL. It completes `place`, whose first three are set.
    enum unwind_source (*find_row)(struct unwind_gap *place, struct cfi_row *row);
    // May be NULL, and gives NULL for a module without Go code.
    const struct go_table *(*go_table)(struct unwind_module *module);
};

// The `find_frame` of code that has no frame descriptions.
static inline const struct cfi_section *unwind_find_no_frame(struct unwind_module *module, uint64_t offset,
                                                             struct cfi_range *range)
{
    (void)module, (void)offset;
    *range = (struct cfi_range){.end = UINT64_MAX};
    return NULL;
}

struct unwind_module {
    const struct unwind_module_methods *methods; // NULL if the code is not to be had, as with a JIT's
    uint32_t id;                                 // above 0, and never reused while a cache lives
    uint64_t entry;                              // where a process starts in this module, or 0
};

// Executable memory. An address minus `bias` is an offset: an address in the module's file.
struct unwind_mapping {
    uint64_t start, end, bias;
    struct unwind_module *module;
};

// The executable memory of a process, sorted and without overlaps.
struct unwind_space {
    const struct unwind_mapping *mappings;
    size_t count;
    struct unwind_guide *guide; // NULL unless the process generates code
};

// The position of the first mapping that ends after `address`.
static inline size_t unwind_space_search(struct unwind_space space, uint64_t address)
{
    return COUNT_BEFORE(i, space.count, space.mappings[i].end <= address);
}

// Returns NULL if there is no code at `address`.
static inline const struct unwind_mapping *unwind_space_find(struct unwind_space space, uint64_t address)
{
    size_t at = unwind_space_search(space, address);
    return at < space.count && space.mappings[at].start <= address ? &space.mappings[at] : NULL;
}

// The bits of a return address that are not its signature. That starts where the addresses of a process end,
// which depends on the kernel, and the loader and the vDSO always lie in their upper half.
static inline uint64_t unwind_space_address_mask(struct unwind_space space)
{
    const uint64_t smallest = (UINT64_C(1) << 36) - 1;
    uint64_t highest = space.count ? space.mappings[space.count - 1].end - 1 : 0;
    return UINT64_MAX >> __builtin_clzll(highest | smallest);
}

// The `size` bytes of machine code that end just before `offset`, or NULL.
static inline const uint8_t *unwind_code_before(struct unwind_module *module, uint64_t offset, size_t size)
{
    if (!module->methods || offset < size)
        return NULL;
    struct bytes code = module->methods->code_at(module, offset - size);
    return code.size >= size ? code.data : NULL;
}

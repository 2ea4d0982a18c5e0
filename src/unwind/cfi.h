// Finds frame descriptions in DWARF call frame information (.eh_frame and .debug_frame). It reads bytes that
// it is handed, for any CPU, and never allocates.
#pragma once

#include "base/compiler.h"

// The code from `start` up to `end`, as one description covers it: a function, or a part of one.
struct cfi_range {
    uint64_t start, end;
    uint64_t offset; // of the description in its section
};

// One section of a module. Addresses are those of the module's file.
struct cfi_section {
    struct bytes bytes; // an .eh_frame may run on past its terminator
    uint64_t address;
    bool is_debug_frame;

    // The way to a description: the linker's sorted table, or else ranges that the owner has listed and
    // sorted.
    struct bytes table;
    uint64_t table_base;
    const struct cfi_range *ranges;
    size_t range_count;
};

// Reads an .eh_frame_hdr that lies at `address`. Sets the section's address, and its table if there is a
// usable one. The caller then supplies the bytes at that address.
bool cfi_read_header(struct bytes header, uint64_t address, struct cfi_section *section);

// Lists the section's descriptions in the order stored. `*position` starts at 0.
bool cfi_next_range(const struct cfi_section *section, uint64_t *position, struct cfi_range *range);

// Returns false if no description covers `address`. `range` is then the gap around it, from the end of the
// description before (or 0) to the start of the one after (or UINT64_MAX).
bool cfi_find_range(const struct cfi_section *section, uint64_t address, struct cfi_range *range);

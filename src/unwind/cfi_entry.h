// The parsed headers of call frame information, shared by the search (cfi.c) and the interpreter (cfi_row.c).
#pragma once

#include "base/cursor.h"
#include "unwind/cfi.h"

// A frame description (FDE) together with the common part (CIE) that it points to.
struct cfi_entry {
    struct cfi_range range;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool has_augmentation_data, is_signal_frame;
    // Both cursors span the section up to the end of their instructions, so a position gives an address.
    struct cursor common_instructions, instructions;
};

// Returns false if there is no well-formed description at `offset`.
bool cfi_read_entry(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry);

// Reads a pointer in a DW_EH_PE encoding. `base` is the address of the cursor's first byte.
uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t base);

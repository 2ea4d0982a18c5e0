// The call frame information of an image, ready to be searched. One thread at a time may use it.
#pragma once

#include "base/vector.h"
#include "binary/image.h"
#include "unwind/cfi.h"
#include "unwind/go_table.h"

// Set `image` and leave the rest zero: each section is loaded when a search first needs it.
struct frame_tables {
    const struct image *image;
    struct frame_table {
        bool loaded;
        struct cfi_section section;
        VECTOR(struct cfi_range) ranges;
    } eh_frame, debug_frame;
    uint8_t *debug_frame_block;
    bool has_sought_go;
    struct go_table go;
};

// Returns the section that describes `address`, or NULL. `range` is as for cfi_find_range.
const struct cfi_section *frame_tables_find(struct frame_tables *tables, uint64_t address,
                                            struct cfi_range *range);
// Returns NULL for an image without Go code, or with a table that wick cannot read.
const struct go_table *frame_tables_go(struct frame_tables *tables);
void frame_tables_free(struct frame_tables *tables);

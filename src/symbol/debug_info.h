// Lines and inlined calls from the DWARF of one module. Only the units that are asked about are read.
#pragma once

#include "binary/debug_file.h"
#include "symbol/symbol_table.h"
#include "symbol/symbolizer.h"

struct debug_info;

// Borrows all. `holder` has the DWARF, and is `image` or its debug file. Returns NULL if there is none.
MUST_USE struct debug_info *debug_info_create(const struct image *image, const struct image *holder,
                                              struct symbol_table *symbols,
                                              const struct debug_search *search);
void debug_info_destroy(struct debug_info *info); // accepts NULL

// Adds the inlined calls at `address` to `places`, innermost first, and then the function that holds them, if
// DWARF knows any of this. That function is named by the symbol table where it can be, as in a build without
// DWARF, and may have no name.
void debug_info_find(struct debug_info *info, uint64_t address, place_list *places);
// A further file that it reads and that has been written to, or NULL.
const struct image *debug_info_changed_file(const struct debug_info *info);

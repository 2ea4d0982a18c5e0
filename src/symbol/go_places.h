// Names, lines and inlined calls from a Go program's own table, which stripping leaves in.
#pragma once

#include "symbol/debug_info.h"
#include "unwind/go_table.h"

// As debug_info_find. Returns false, and adds nothing, for code that is not Go's. The texts borrow the image.
bool go_places_find(const struct image *image, const struct go_table *table, uint64_t address,
                    place_list *places);

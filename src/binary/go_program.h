// Finds Go's table of functions in an image, with or without section headers, and reads its inlined calls.
#pragma once

#include "binary/image.h"
#include "unwind/go_table.h"

// Whether Go's linker made it, whichever release. For any other image with sections this is quick.
bool image_is_go(const struct image *image);
// The table borrows the image. Its format is GO_NO_TABLE if there is none that wick can read.
struct go_table go_program_table(const struct image *image);

struct go_inlined_call {
    const char *name; // of what was called
    uint64_t place;   // an address that has the call's own file, line and inlined callers
};

// `number` is from the function's `inlined_calls`. Returns false if the table makes no sense there.
bool go_program_inlined_call(const struct image *image, const struct go_table *table,
                             const struct go_function *function, uint32_t number,
                             struct go_inlined_call *call);

// Compressed input: gzip, zstd, xz, bzip2, and a zip or compressed tar archive that holds one file.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct unpack_limits {
    size_t max_size;
    // Once `check_size` bytes are out, an error from `check` ends the work.
    size_t check_size;
    struct error *(*check)(struct bytes start);
};

bool unpack_recognise(struct bytes start);
// Appends to `out`, which the caller frees whatever the result.
MUST_USE struct error *unpack(struct bytes file, struct unpack_limits limits, byte_buffer *out);

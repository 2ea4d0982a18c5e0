// Getting hold of the very file that a process has mapped, though it may since have been deleted or replaced.
#pragma once

#include "binary/image.h"
#include "os/process.h"

// `mapping` was made at `time`. On success `*identity` is a text, which the caller frees, that differs
// between files with different contents: the build id in hexadecimal, or else size and time of modification.
MUST_USE struct error *mapped_file_open(uint32_t pid, int64_t time, const struct process_mapping *mapping,
                                        struct image **out, char **identity);

// The caller frees the text.
MUST_USE char *hexadecimal(struct bytes bytes);

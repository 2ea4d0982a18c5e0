// A .NET assembly that was compiled ahead of time for Linux: a PE file that the runtime maps as code.
#pragma once

#include "binary/pe_image.h"

enum ready_to_run_section {
    READY_TO_RUN_METHODS = 103,
    READY_TO_RUN_THUNKS = 106,
    READY_TO_RUN_INSTANCES = 109, // of generic methods and types
    READY_TO_RUN_COLD_PARTS = 120,
};

// Borrows `file`. The image has the CPU's usual number, where the file has one that tells the system too.
MUST_USE struct error *ready_to_run_open(struct bytes file, struct pe_image **out);
// Empty if it has no such section.
struct pe_range ready_to_run_section(const struct pe_image *image, enum ready_to_run_section wanted);
// Empty for a composite image, which holds the code of many assemblies and the metadata of none.
struct bytes ready_to_run_metadata(const struct pe_image *image);

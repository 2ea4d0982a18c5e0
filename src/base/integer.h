// Whole numbers from text that a user wrote.
#pragma once

#include "base/error.h"

// `*out` is set only on success.
MUST_USE struct error *parse_integer(const char *text, int64_t least, int64_t most, int64_t *out);

// Comparing borrowed bytes with a text.
#pragma once

#include "base/compiler.h"

#include <string.h>

static inline bool slice_starts(struct bytes text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static inline bool slice_is(struct bytes text, const char *other)
{
    return text.size == strlen(other) && slice_starts(text, other);
}

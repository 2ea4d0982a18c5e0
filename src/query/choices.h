// The list that an error gives of what there is to choose from: "a, b, c and 40 more".
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Zero is an empty list.
struct choices {
    byte_buffer text;
    size_t unlisted;
};

PRINTF(2, 3) void choices_add(struct choices *choices, const char *format, ...);
// Gives `error` the hint "INTRODUCTION LIST", unless the list is empty, and frees the list.
MUST_USE struct error *choices_hint(struct choices *choices, const char *introduction, struct error *error);

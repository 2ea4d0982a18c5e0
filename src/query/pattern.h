// Regular expressions over the names of functions and modules. One may come from a URL, so the time and the
// memory that it can take are bounded by the size of the names.
#pragma once

#include "base/error.h"
#include "query/shape.h"

enum { PATTERN_BOUNDED_SIZE = 2000 }; // bytes; the time of a longer one is not bounded

struct pattern {
    const char *text;  // NULL matches all
    const char *place; // unless NULL, must be the module's name, or the key of what is matched
    bool of_modules;   // a label matches if its module does
    bool is_literal, ignores_case;
};

// Refuses what is not a regular expression.
MUST_USE struct error *pattern_check(const char *text);

// Sets `matches`, which is by label. A process never matches.
MUST_USE struct error *pattern_match(const struct shape *shape, struct pattern pattern, bool *matches);
bool pattern_is_at(const struct call_label *label, struct pattern pattern);

// The expression that matches `name` alone. The caller frees it.
MUST_USE char *pattern_exact(const char *name);

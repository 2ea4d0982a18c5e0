// Regular expressions over the names in a call tree.
#pragma once

#include "base/error.h"
#include "query/call_tree.h"

enum pattern_subject { PATTERN_FUNCTION, PATTERN_MODULE };

// Refuses what is not a POSIX extended regular expression.
MUST_USE struct error *pattern_check(const char *pattern);

// Sets `matches`, which is by label and zero, for the labels that the tree uses, and `*any` if there is one.
// The expression runs once for each function or module. A process never matches.
MUST_USE struct error *pattern_match(const struct call_tree *tree, const char *pattern,
                                     enum pattern_subject subject, bool *matches, bool *any);

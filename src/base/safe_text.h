// Text from outside, made fit to show on a terminal or a page.
#pragma once

#include "base/compiler.h"

// Control characters, marks that reorder or hide text and bytes that are not UTF-8 are spelled out, as \x1b
// or \u202e. Text wider than `most_columns` is cut and ends in "…". The caller frees the result. `columns`,
// unless NULL, receives its width.
MUST_USE char *text_safe(const char *text, size_t most_columns, size_t *columns);
// Spells out only the bytes that are not UTF-8. Returns NULL if there are none; else the caller frees it.
MUST_USE char *text_repair(const char *text);

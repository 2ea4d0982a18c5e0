// What a stream can show, and how to show text from outside on it.
#pragma once

#include "base/compiler.h"

#include <stdio.h>

#define UNLIMITED_COLUMNS SIZE_MAX

struct terminal {
    bool is_interactive; // a terminal that can redraw a line: not a pipe, a file or TERM=dumb
    bool has_colour;     // interactive, and NO_COLOR is unset or empty
    size_t columns;      // UNLIMITED_COLUMNS for a pipe or a file
};

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW, STYLE_CYAN };

struct terminal terminal_of(FILE *stream);
// The escape sequence that starts `style`, or "" without colour. STYLE_PLAIN ends a style.
const char *terminal_style(const struct terminal *terminal, enum style style);

// Makes untrusted text safe to print. Control characters, marks that reorder or hide text and bytes that
// are not UTF-8 are spelled out, as \x1b or \u202e. Text wider than `most_columns` is cut and ends in "…".
// The caller frees the result. `columns`, unless NULL, receives its width.
MUST_USE char *terminal_safe(const char *text, size_t most_columns, size_t *columns);

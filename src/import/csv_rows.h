// Splits text into rows of cells, as RFC 4180 has them but with any separator.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

// Set the first three and leave the rest zero.
struct csv_rows {
    struct cursor text;
    char separator;
    bool needs_blank; // a separator counts only before a blank or a quote, so that "1,5, 2" is two cells

    size_t line, next_line; // where the row starts, from 1 on
    bool lacks_newline;
    bool lacks_quote; // the text ends inside its last cell
    byte_buffer storage;
    VECTOR(size_t) starts;
};

// Passes over blank lines. Returns false at the end.
bool csv_rows_next(struct csv_rows *rows);
void csv_rows_free(struct csv_rows *rows);

// Without quotes and blanks around it. It lasts until the next row.
static inline const char *csv_cell(const struct csv_rows *rows, size_t column)
{
    return (const char *)rows->storage.items + rows->starts.items[column];
}

// Makes one cell of those from `column` on that are past `count`, for text that held separators unquoted.
void csv_rows_join(struct csv_rows *rows, size_t column, size_t count);

#include "import/csv_rows.h"

static int peek(const struct csv_rows *rows, size_t ahead)
{
    return cursor_left(&rows->text) > ahead ? rows->text.data[rows->text.position + ahead] : '\n';
}

static bool is_blank(const struct csv_rows *rows, int byte)
{
    return byte == ' ' || byte == '\r' || (byte == '\t' && rows->separator != '\t');
}

static bool is_at_separator(const struct csv_rows *rows)
{
    return peek(rows, 0) == rows->separator && (!rows->needs_blank || is_blank(rows, peek(rows, 1)) ||
                                                peek(rows, 1) == '\n' || peek(rows, 1) == '"');
}

static void keep(struct csv_rows *rows, uint8_t byte)
{
    VECTOR_PUSH(&rows->storage, byte ? byte : '?');
}

static void read_quoted(struct csv_rows *rows)
{
    rows->text.position++;
    while (cursor_left(&rows->text)) {
        uint8_t byte = cursor_u8(&rows->text);
        if (byte == '"' && peek(rows, 0) != '"')
            return;
        rows->text.position += byte == '"';
        rows->next_line += byte == '\n';
        keep(rows, byte);
    }
    rows->lacks_quote = true;
}

static void read_cell(struct csv_rows *rows)
{
    size_t start = rows->storage.count;
    VECTOR_PUSH(&rows->starts, start);
    while (is_blank(rows, peek(rows, 0)))
        rows->text.position++;
    if (peek(rows, 0) == '"')
        read_quoted(rows);
    while (peek(rows, 0) != '\n' && !is_at_separator(rows))
        keep(rows, cursor_u8(&rows->text));
    while (rows->storage.count > start && is_blank(rows, VECTOR_LAST(&rows->storage)))
        rows->storage.count--;
    VECTOR_PUSH(&rows->storage, 0);
    rows->starts.items[rows->starts.count - 1] += strspn((const char *)rows->storage.items + start, " ");
}

bool csv_rows_next(struct csv_rows *rows)
{
    while (cursor_left(&rows->text)) {
        rows->storage.count = rows->starts.count = 0;
        rows->lacks_quote = false;
        rows->line = ++rows->next_line;
        for (read_cell(rows); is_at_separator(rows); read_cell(rows))
            rows->text.position++;
        rows->lacks_newline = !cursor_left(&rows->text);
        rows->text.position += !rows->lacks_newline;
        if (rows->storage.count > rows->starts.count)
            return true;
    }
    return false;
}

void csv_rows_join(struct csv_rows *rows, size_t column, size_t count)
{
    size_t extra = rows->starts.count - count, start = rows->storage.count, *starts = rows->starts.items;
    VECTOR_RESERVE(&rows->storage, 2 * start + extra + 1);
    for (size_t i = column; i <= column + extra; i++) {
        buffer_text(&rows->storage, csv_cell(rows, i));
        VECTOR_PUSH(&rows->storage, i < column + extra ? (uint8_t)rows->separator : 0);
        if (i < column + extra && rows->needs_blank)
            VECTOR_PUSH(&rows->storage, ' ');
    }
    starts[column] = start;
    memmove(starts + column + 1, starts + column + extra + 1, (count - column - 1) * sizeof *starts);
    rows->starts.count = count;
}

void csv_rows_free(struct csv_rows *rows)
{
    buffer_free(&rows->storage);
    VECTOR_FREE(&rows->starts);
}

#include "profile/file_table.h"

// A column of this many bytes gains more from a zstd frame of its own than the frame costs.
enum { LONG_COLUMN = 160 };

void column_put_real(struct column_writer *column, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    if (bits == column->previous) {
        column_put(column, REAL_SAME);
    } else if (real >= 0 && real < 0x1p53 && real == (double)(uint64_t)real) {
        column_put(column, REAL_INTEGER + (uint64_t)real);
    } else {
        column_put(column, REAL_BITS);
        column_put(column, bits);
    }
    column->previous = bits;
}

void column_put_text(struct column_writer *column, const char *text, size_t length)
{
    buffer_append(&column->bytes, text, length);
    column_put(column, 0);
}

struct bytes column_get_text(struct column_reader *column)
{
    if (column->next == column->end)
        return (struct bytes){0};
    struct bytes text = {column->next, strnlen((const char *)column->next, column->end - column->next)};
    column->next += text.size;
    column->next += column->next != column->end;
    return text;
}

void table_pack(struct table_writer *table, enum table_kind kind, struct chunk_packer *packer)
{
    if (!table->rows)
        return;
    size_t column_count = 0;
    for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
        byte_buffer *bytes = &table->columns[i].bytes;
        while (bytes->count && !VECTOR_LAST(bytes))
            bytes->count--;
        if (bytes->count)
            column_count = i + 1;
        table->columns[i].previous = 0;
    }
    buffer_uleb(&packer->plain, kind);
    buffer_uleb(&packer->plain, table->first_id);
    buffer_uleb(&packer->plain, table->rows);
    buffer_uleb(&packer->plain, column_count);
    for (size_t i = 0; i < column_count; i++) {
        byte_buffer *bytes = &table->columns[i].bytes;
        buffer_uleb(&packer->plain, bytes->count);
        buffer_append(&packer->plain, bytes->items, bytes->count);
        if (bytes->count >= LONG_COLUMN)
            VECTOR_PUSH(&packer->breaks, (uint32_t)packer->plain.count);
        bytes->count = 0;
    }
    packer->rows += table->rows;
    table->rows = table->first_id = 0;
}

void table_writer_free(struct table_writer *table)
{
    for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
        buffer_free(&table->columns[i].bytes);
}

bool table_unpack(struct cursor *body, struct table_reader *table)
{
    *table = (struct table_reader){.kind = cursor_uleb(body)};
    table->first_id = cursor_uleb(body);
    table->rows = cursor_uleb(body);
    uint64_t column_count = cursor_uleb(body);
    for (uint64_t i = 0; i < column_count && !body->failed; i++) {
        uint64_t size = cursor_uleb(body);
        const uint8_t *start = cursor_take(body, size);
        if (start && i < TABLE_MAX_COLUMNS)
            table->columns[i] = (struct column_reader){.next = start, .end = start + size};
    }
    return !body->failed;
}

// The names of types and methods in a .NET assembly's metadata (ECMA-335, partition II), spelled as the
// runtime's events spell them. Rows count from 1.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum { CLI_TABLE_COUNT = 64, CLI_MOST_COLUMNS = 9 };

// It borrows the bytes that it was read from.
struct cli_metadata {
    struct bytes strings;
    struct cli_table {
        const uint8_t *rows;
        uint32_t count;
        uint8_t column_ends[CLI_MOST_COLUMNS], row_size;
    } tables[CLI_TABLE_COUNT];
};

// `root` starts with the metadata's signature. Returns false if it is damaged.
bool cli_metadata_read(struct bytes root, struct cli_metadata *out);

// A number in a signature.
uint32_t cli_take_number(struct cursor *signature);
// Appends "Namespace.Outer+Inner" for a type's token, as a signature holds it. Returns false if there is no
// such type.
bool cli_put_type(const struct cli_metadata *metadata, uint32_t token, byte_buffer *name);
// The token of the type that defines a method.
uint32_t cli_method_owner(const struct cli_metadata *metadata, uint32_t row);
// Of a method that is defined here, or else of one that is referred to. "" if there is none.
const char *cli_method_name(const struct cli_metadata *metadata, uint32_t row, bool is_reference);

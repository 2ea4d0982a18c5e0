// The table of functions that every Go program carries for its own tracebacks (.gopclntab), in the formats of
// Go 1.16 and later, for 64-bit programs. It reads bytes that it is handed, and never allocates. Addresses
// are those of the module's file.
#pragma once

#include "base/cursor.h"

// Each is named after the first release that wrote it.
enum go_format { GO_NO_TABLE, GO_1_16, GO_1_18, GO_1_20 };

struct go_table {
    uint8_t format;
    uint8_t instruction_unit;
    size_t count;
    struct bytes names, units, files, values, functions;

    // These are elsewhere in the program, so the owner sets them.
    uint64_t text;          // where the functions' offsets count from; 0 in GO_1_16
    uint64_t function_data; // the same for the data that they refer to
};

struct go_function {
    size_t index;
    uint64_t start, end; // with the padding after it
    const char *name;
    // These are places for go_table_value.
    uint32_t frame_sizes, files, lines, inlined_calls;
    uint32_t unit;
    uint64_t inline_tree; // an offset from `function_data`, if it has inlined calls
    bool is_first_frame, writes_stack_pointer;
};

// `bytes` start with the table, and may run on past its end. Returns false if they are no such table.
bool go_table_open(struct bytes bytes, struct go_table *table);
// Where the function with this index starts; with the table's count, where the last ends.
uint64_t go_table_start(const struct go_table *table, size_t index);
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

// What one of a function's tables says of `address`, or -1 if nothing.
int32_t go_table_value(const struct go_table *table, const struct go_function *function, uint32_t place,
                       uint64_t address);
// Where its padding starts.
uint64_t go_table_code_end(const struct go_table *table, const struct go_function *function);
// These give "" if there is none.
const char *go_table_name(const struct go_table *table, uint32_t offset);
const char *go_table_file(const struct go_table *table, const struct go_function *function, uint64_t address);

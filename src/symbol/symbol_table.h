// The symbols of one module, merged from all its tables. One thread at a time may use it.
// "Symbols" are the linker's texts and borrow the images; "names" are for people and last as long as the
// table.
#pragma once

#include "binary/frame_tables.h"
#include "binary/linking.h"

struct symbol_table;

// Borrows all three. `debug_file` may be NULL.
MUST_USE struct symbol_table *symbol_table_create(const struct image *image, const struct image *debug_file,
                                                  struct frame_tables *frames);
void symbol_table_destroy(struct symbol_table *table); // accepts NULL

// The best symbol of the function that holds `address`, or NULL. `favourite` may be NULL, and wins among
// aliases that are equally public: a linker folds identical functions, and DWARF describes just one of them.
const char *symbol_table_find(struct symbol_table *table, uint64_t address, const char *favourite);
// The symbol of the indirect function whose resolver starts at `address`, or NULL.
const char *symbol_table_find_indirect(struct symbol_table *table, uint64_t address);
// Where the code without a symbol around `address` starts: its function if the frame tables know it.
uint64_t symbol_table_unnamed_start(struct symbol_table *table, uint64_t address);
// Where the function that holds `address` starts and ends; or else the stretch between its known neighbours.
void symbol_table_bounds(struct symbol_table *table, uint64_t address, uint64_t *start, uint64_t *end);
// Each of the symbols that hold `address`, counted from 0, and then NULL.
const char *symbol_table_alias(const struct symbol_table *table, uint64_t address, size_t number);
// The .symtab that it uses.
struct elf_symbols symbol_table_statics(const struct symbol_table *table);

// The name of the variable that holds `address`, or NULL. Where the variable is larger than one lock, the
// name ends with the offset in it.
const char *symbol_table_find_variable(struct symbol_table *table, uint64_t address);

// Whether, of two symbols for the same code, `a` is the one that a programmer knows.
bool symbol_is_plainer(const char *a, const char *b);
// The name for a symbol from any source. An internal alias gives the public name. `symbol` must stay valid.
const char *symbol_table_name(struct symbol_table *table, const char *symbol);

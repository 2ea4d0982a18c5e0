// The line table of one DWARF unit. libdw's reader sorts the rows of all sequences together, so that those of
// a function which the linker discarded to address 0 mix with those of real code. This one keeps them apart.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "symbol/dwarf_sections.h"
#include "symbol/range_table.h"

struct line_file {
    const char *name;
    uint64_t folder;
    const char *path; // joined on first use
};

typedef VECTOR(struct line_file) line_file_list;

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_table {
    line_file_list folders, files; // both by their number in the unit
    VECTOR(struct line_row) rows;
    u32_vector sequence_starts; // indexes of rows, and one more for the end
    range_table sequences;
};

// Reads the table at `offset`, as far as it is sound, and leaves out sequences below `code_start`. It borrows
// the sections and `build_folder`, which may be NULL.
struct line_table line_table_read(const struct dwarf_sections *sections, uint64_t offset,
                                  const char *build_folder, uint64_t code_start);
void line_table_free(struct line_table *table);

// Returns NULL if the table does not cover `address`.
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
// The whole path of a file, in `arena`; NULL if there is no such file.
const char *line_table_path(struct line_table *table, uint64_t file, struct arena *arena);

// Steps over a contribution to a section, such as a line table, and returns a cursor over it. `*offset_size`
// is 4, or 8 in 64-bit DWARF.
struct cursor dwarf_take_contribution(struct cursor *section, size_t *offset_size);

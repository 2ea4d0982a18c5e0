// One Windows image (PE32 or PE32+), as a file or as it was loaded. It never changes once opened, so threads
// may share it. Addresses are relative virtual addresses: they count from where the image is loaded.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "profile/pe_module.h"

enum pe_machine { PE_MACHINE_X86 = 0x14c, PE_MACHINE_X86_64 = 0x8664, PE_MACHINE_ARM64 = 0xaa64 };
enum pe_directory {
    PE_EXPORTS = 0,
    PE_IMPORTS = 1,
    PE_EXCEPTIONS = 3, // .pdata
    PE_DEBUG = 6,
    PE_DOTNET = 14,
    PE_DIRECTORY_COUNT = 16
};
enum pe_layout { PE_AS_FILE, PE_AS_LOADED };
enum { PE_SECTION_HEADER_SIZE = 40, COFF_SYMBOL_SIZE = 18 };

struct pe_range {
    uint32_t start, end;
};

struct pe_section {
    const char *name; // a long one, such as .debug_info, is known only in a file
    uint32_t address, size;
    bool is_code;
    struct bytes bytes; // may be fewer than `size`
};

struct pe_image {
    uint16_t machine; // enum pe_machine, or another
    bool is_64_bit, is_library;
    uint64_t base; // where it was linked to be loaded
    uint32_t entry;
    struct pe_identity identity; // its PDB's path is "" if it names none
    char pdb_id[PDB_ID_SIZE];    // the module's build id, or ""
    VECTOR(struct pe_section) sections;
    struct pe_range directories[PE_DIRECTORY_COUNT];
    struct bytes symbols, strings; // the COFF symbol table, which MinGW leaves in a file

    // Its own.
    struct bytes bytes;
    struct arena names;
    struct mapping *mapping;
};

// Maps the regular file at `path`.
MUST_USE struct error *pe_image_open(const char *path, struct pe_image **out);
// Borrows `bytes`, which must outlive the image.
MUST_USE struct error *pe_image_over(struct bytes bytes, enum pe_layout layout, struct pe_image **out);
void pe_image_destroy(struct pe_image *image); // accepts NULL

const struct pe_section *pe_image_section_at(const struct pe_image *image, uint32_t address); // or NULL
// The bytes from `address` to the end of its section. Empty if there are none.
struct bytes pe_image_bytes_at(const struct pe_image *image, uint32_t address);
// Empty if it is absent, and shorter than the header says if it is cut.
struct bytes pe_image_directory(const struct pe_image *image, enum pe_directory directory);

// A row of .pdata. On x86-64 `unwind` is the address of its unwind data; on Arm64 it is the row's second
// word.
struct pe_function {
    struct pe_range range;
    uint32_t unwind;
};

// The rows are in order of address. Images for x86 have none, and leaf functions need none.
size_t pe_image_function_count(const struct pe_image *image);
struct pe_function pe_image_function(const struct pe_image *image, size_t row);
// How many rows start at or before `address`.
size_t pe_image_functions_up_to(const struct pe_image *image, uint32_t address);
// Returns false if no row covers `address`.
bool pe_image_find_function(const struct pe_image *image, uint32_t address, struct pe_function *out);
// Where the function starts that a row is of: on x86-64 a row may continue another.
uint32_t pe_image_function_entry(const struct pe_image *image, struct pe_function function);

// The row for a profile. `path` is as the process saw it, with either kind of slash.
module_id pe_image_add_module(const struct pe_image *image, const char *path, struct profile *profile);
// What follows the last slash or backslash.
const char *windows_file_name(const char *path);

// For PDBs too. A section's header, but for its name.
struct pe_section pe_section_take(struct cursor *header, enum pe_layout layout, struct bytes image);
// Of a table that is sorted by the four bytes that lead each row: how many rows have at most `key` there, and
// the last of them.
size_t pe_count_rows(struct bytes table, size_t row_size, uint32_t key);
bool pe_find_row(struct bytes table, size_t row_size, uint32_t key, struct cursor *row);

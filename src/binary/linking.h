// The symbol tables and relocations of an image, with or without section headers. All of it borrows the
// image.
#pragma once

#include "binary/image.h"

struct elf_symbols {
    struct bytes entries, names;
    struct bytes versions; // may be empty
    size_t word_size, count;
};

struct elf_symbol {
    uint64_t address, size;
    uint32_t name; // an offset in `names`
    uint16_t section;
    uint8_t type, binding;
};

struct elf_symbols elf_symbols_static(const struct image *image);  // .symtab
struct elf_symbols elf_symbols_dynamic(const struct image *image); // .dynsym
// All zeros if there is no such symbol.
struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index);
const char *elf_symbol_name(const struct elf_symbols *symbols, size_t index);
// The first of that name that the image defines, or all zeros. It searches the whole table.
struct elf_symbol elf_symbol_named(const struct elf_symbols *symbols, const char *name);
// Whether it is only there for programs that were linked against an older version.
bool elf_symbol_is_outdated(const struct elf_symbols *symbols, size_t index);

// Tables of Elf64_Rela.
struct elf_relocations {
    struct bytes plt, other;
};

struct elf_relocations elf_relocations_of(const struct image *image);

// The DWARF sections that naming needs, and libdw's view of them. libdw is handed bytes and never a file:
// left to itself it inflates every section with zlib, and opens and maps whatever files the DWARF names.
#pragma once

#include "binary/image.h"

#include <elfutils/libdw.h>

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_LINE_STR,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_TYPES,
    DWARF_LINE,
    DWARF_ARANGES, // this and the rest are not shown to libdw
    DWARF_CU_INDEX,
    DWARF_SECTION_COUNT,
};

struct dwarf_sections {
    struct bytes of[DWARF_SECTION_COUNT]; // empty where absent or damaged
    void *block;                          // what was decompressed or copied
    bool is_damaged;
};

enum dwarf_file_kind {
    DWARF_FILE_PLAIN,
    DWARF_FILE_SPLIT,   // a .dwo. A program has thousands, so they are copied and the image can be closed.
    DWARF_FILE_PACKAGE, // a .dwp
};

// Borrows `image`, unless the file is split.
struct dwarf_sections dwarf_sections_load(const struct image *image, enum dwarf_file_kind kind);
void dwarf_sections_free(struct dwarf_sections *sections);

struct dwarf_view {
    Dwarf *dwarf; // NULL if libdw refuses the sections
    Elf *elf;
    void *headers;
    struct bytes info;
};

// Borrows the sections' bytes.
struct dwarf_view dwarf_view_open(const struct dwarf_sections *sections);
void dwarf_view_close(struct dwarf_view *view);

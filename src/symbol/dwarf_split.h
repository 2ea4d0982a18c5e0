// Split DWARF: finds the entries of a skeleton unit in its .dwo file or in the program's .dwp package.
#pragma once

#include "binary/debug_file.h"
#include "symbol/dwarf_sections.h"

// Set the first four, which are borrowed, and leave the rest zero.
struct split_files {
    const struct image *image;
    const struct image *holder; // of the skeletons: `image` or its debug file
    const struct dwarf_sections *skeleton_sections;
    const struct debug_search *search;

    bool has_noted;
    struct image *package;
    struct dwarf_sections package_sections;
};

struct split_unit {
    struct dwarf_sections sections; // those of a .dwo
    struct dwarf_view view;
    Dwarf_Die root;
};

// Returns false if `skeleton` is an ordinary unit, or if its other half is missing. The user is told of that.
bool split_unit_open(struct split_files *files, Dwarf_Die *skeleton, struct split_unit *unit);
void split_unit_close(struct split_unit *unit); // accepts zero
void split_files_free(struct split_files *files);

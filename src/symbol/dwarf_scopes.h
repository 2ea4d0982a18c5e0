// The functions of one DWARF unit and the calls inlined into them, indexed by address. The unit is walked
// once for its functions, and a function once for its inlined calls, each when first asked about.
#pragma once

#include "symbol/dwarf_sections.h"
#include "symbol/range_table.h"

// Where a unit's code is.
struct dwarf_placement {
    uint64_t code_start; // what lies below was discarded by the linker
    uint64_t base;       // of a split unit's range lists, which only its skeleton knows
};

struct dwarf_scope {
    Dwarf_Die entry;
    uint32_t caller; // of an inlined call: the index of the scope that it is inlined into
    bool is_inlined;
    bool has_calls;    // of a function: whether `calls` is filled
    range_table calls; // at all depths, with the index of their scope
};

// Set the first three and leave the rest zero.
struct dwarf_scopes {
    Dwarf_Die root;
    struct bytes info; // the section that holds it
    struct dwarf_placement placement;

    enum { SEARCHED_NOTHING, SEARCHED_NAMESPACES, SEARCHED_EVERYTHING } searched;
    VECTOR(struct dwarf_scope) all;
    range_table functions;
};

// The innermost scope at `address`, or NULL. It is valid until the next call.
struct dwarf_scope *dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t address);
void dwarf_scopes_free(struct dwarf_scopes *scopes);

// Adds the code of an entry to `table`.
void dwarf_add_ranges(Dwarf_Die *entry, struct dwarf_placement placement, uint32_t value, range_table *table);
// An attribute of the entry itself. They give `fallback` and NULL if it has none.
uint64_t dwarf_number(Dwarf_Die *entry, unsigned attribute, uint64_t fallback);
const char *dwarf_text(Dwarf_Die *entry, unsigned attribute);

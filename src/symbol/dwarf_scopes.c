#include "symbol/dwarf_scopes.h"

#include <dwarf.h>

// A visit to the entries below one, parents first. It needs no recursion and reads each entry once, also
// where the compiler has left out the links between siblings.
struct walk {
    Dwarf_Die entry;
    size_t depth;
    const uint8_t *end; // of the section
};

static struct walk walk_below(const struct dwarf_scopes *scopes, const Dwarf_Die *top)
{
    return (struct walk){.entry = *top, .end = scopes->info.data + scopes->info.size};
}

static bool walk_on(struct walk *walk, bool descend)
{
    Dwarf_Die next;
    if (descend && dwarf_child(&walk->entry, &next) == 0) {
        walk->entry = next;
        walk->depth++;
        return true;
    }
    int result = walk->depth ? dwarf_siblingof(&walk->entry, &next) : -1;
    if (result < 0 || !next.addr || next.addr <= walk->entry.addr)
        return false;
    // After a last child, libdw points at the zero that ends the list. Each zero closes one level.
    uint8_t *position = next.addr;
    for (; position < walk->end && walk->depth && !*position; position++)
        walk->depth--;
    walk->entry = (Dwarf_Die){.addr = position, .cu = walk->entry.cu};
    return walk->depth && position < walk->end;
}

uint64_t dwarf_number(Dwarf_Die *entry, unsigned attribute, uint64_t fallback)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, attribute, &found), &number) == 0 ? number : fallback;
}

const char *dwarf_text(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute found;
    const char *text = dwarf_formstring(dwarf_attr(entry, attribute, &found));
    return text && text[0] ? text : NULL;
}

void dwarf_add_ranges(Dwarf_Die *entry, struct dwarf_placement placement, uint32_t value, range_table *table)
{
    bool has_list = dwarf_hasattr(entry, DW_AT_ranges);
    if (!has_list && !dwarf_hasattr(entry, DW_AT_low_pc))
        return;
    Dwarf_Addr base = 0, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        uint64_t shift = has_list && !base ? placement.base : 0;
        if (start + shift >= placement.code_start)
            range_table_add(table, start + shift, end + shift, value);
    }
}

static void add_function(struct dwarf_scopes *scopes, Dwarf_Die *entry)
{
    size_t before = scopes->functions.count;
    dwarf_add_ranges(entry, scopes->placement, (uint32_t)scopes->all.count, &scopes->functions);
    if (scopes->functions.count > before)
        VECTOR_PUSH(&scopes->all, (struct dwarf_scope){.entry = *entry});
}

// Types are the bulk of a unit and seldom hold code, so a first search passes over them and over the bodies
// of functions. The second finds the rest: nested functions, and the methods of local classes and lambdas.
static void search_further(struct dwarf_scopes *scopes)
{
    bool everything = ++scopes->searched == SEARCHED_EVERYTHING;
    scopes->functions.count = 0;
    struct walk walk = walk_below(scopes, &scopes->root);
    for (bool descend = true; walk_on(&walk, descend);) {
        int tag = dwarf_tag(&walk.entry);
        if (tag == DW_TAG_subprogram)
            add_function(scopes, &walk.entry);
        descend = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                  (everything && tag != DW_TAG_inlined_subroutine);
    }
    range_table_sort(&scopes->functions);
}

static void index_calls(struct dwarf_scopes *scopes, uint32_t function)
{
    range_table calls = {0};
    u32_vector callers = {0}; // by depth
    VECTOR_PUSH(&callers, function);
    struct walk walk = walk_below(scopes, &scopes->all.items[function].entry);
    for (bool descend = true; walk_on(&walk, descend);) {
        int tag = dwarf_tag(&walk.entry);
        descend = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                  tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (!descend)
            continue;
        uint32_t caller = callers.items[walk.depth - 1];
        if (tag == DW_TAG_inlined_subroutine) {
            // A call without code of its own can still have calls with code inside it.
            VECTOR_PUSH(&scopes->all,
                        (struct dwarf_scope){.entry = walk.entry, .caller = caller, .is_inlined = true});
            caller = (uint32_t)scopes->all.count - 1;
            dwarf_add_ranges(&walk.entry, scopes->placement, caller, &calls);
        }
        callers.count = walk.depth;
        VECTOR_PUSH(&callers, caller);
    }
    VECTOR_FREE(&callers);
    range_table_sort(&calls);
    scopes->all.items[function].calls = calls;
    scopes->all.items[function].has_calls = true;
}

struct dwarf_scope *dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t address)
{
    const struct range *range;
    while (!(range = range_table_find(&scopes->functions, address)) && scopes->searched < SEARCHED_EVERYTHING)
        search_further(scopes);
    if (!range)
        return NULL;
    uint32_t innermost = range->value;
    if (!scopes->all.items[innermost].has_calls)
        index_calls(scopes, innermost);
    // A call has a higher index than those around it.
    range = range_table_find(&scopes->all.items[innermost].calls, address);
    for (; range; range = range_table_next(range, address))
        innermost = MAX(innermost, range->value);
    return &scopes->all.items[innermost];
}

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
    VECTOR_EACH (scope, &scopes->all)
        VECTOR_FREE(&scope->calls);
    VECTOR_FREE(&scopes->all);
    VECTOR_FREE(&scopes->functions);
}

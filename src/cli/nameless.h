// The modules that have code without names, and how to get the names.
#pragma once

#include "cli/sheet.h"
#include "query/table.h"
#include "json/json.h"

// Prints nothing if there is none.
void print_nameless(const struct sheet *sheet, const struct profile *profile);
// One line, if `label` is an offset in a module. Returns whether it is.
bool print_nameless_cue(const struct sheet *sheet, const struct call_label *label);
// The same for the first such row among the first `count`.
void print_nameless_row_cue(const struct sheet *sheet, const struct table *table, size_t count);
void json_nameless(struct json *json, const struct profile *profile);

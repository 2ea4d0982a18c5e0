// Who calls a function. A stack that has the function several times is charged to its outermost call.
#pragma once

#include "query/table.h"

// Borrows the answer's query.
struct callers {
    // The functions meant, largest first; each one's self weight is what is charged to it.
    struct table callees;
    // The direct callers. A row's self is the weight that entered through it; its total also counts the
    // stacks in which it calls the function again further in. The table's total is the function's.
    struct table direct;
    // The stacks that have the function, each ending at its outermost call. Invert it to see the callers.
    struct call_tree paths;
};

// `name` is a function's exact name if there is one, else a regular expression. `*out` is set only on
// success.
MUST_USE struct error *callers_find(const struct answer *answer, const char *name, struct callers *out);
void callers_free(struct callers *callers); // accepts zero
#define AUTO_CALLERS CLEANUP(callers_free)

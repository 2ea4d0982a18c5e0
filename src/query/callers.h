// Who calls a function. A stack that has the function several times is charged to its outermost call.
#pragma once

#include "query/table.h"

// Borrows the answer's query.
struct callers {
    // The functions meant, in no order; each one's self weight is what is charged to it.
    struct table callees;
    // The direct callers. A row's self is the weight that entered through it; its total also counts the
    // stacks in which it calls the function again further in. The table's total is the function's.
    struct table direct;
};

// The labels of the functions that `option` asks for, in an array that the caller frees even after an error.
// `name` is a function's exact name if there is one, else a regular expression; `place` is as in a pattern.
MUST_USE struct error *functions_named(const struct answer *answer, const char *option, const char *name,
                                       const char *place, bool **matches);

// `matches` is by label.
MUST_USE struct callers callers_find(const struct answer *answer, const bool *matches);
// The stacks that have the function, each ending at its outermost call. Invert it to see the callers.
MUST_USE struct call_tree callers_paths(const struct answer *answer, const bool *matches);
void callers_free(struct callers *callers); // accepts zero
#define AUTO_CALLERS CLEANUP(callers_free)

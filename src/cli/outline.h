// A call tree, as text and as JSON. Both prune the tree to `min_weight`, and sort it.
#pragma once

#include "cli/sheet.h"
#include "query/call_tree.h"
#include "json/json.h"

struct outline_layout {
    enum unit unit;
    double min_weight; // with 0, long chains are not shortened either
    bool is_inverted;
};

void print_outline(const struct sheet *sheet, struct call_tree *tree, struct outline_layout layout);
// The keys `rows`, with the nodes in depth-first order, and `left_out`. The rows are not nested, since few
// JSON readers can nest as deeply as a stack can.
void json_outline(struct json *json, struct call_tree *tree, struct outline_layout layout);

// Only a branch is indented: a call that is its caller's only one goes straight below it. So the width
// follows the number of branches on a path, not the depth of the stack.
#include "cli/outline.h"

#include "base/buffer.h"
#include "cli/rows.h"
#include "query/figures.h"
#include "query/key.h"

enum {
    LONGEST_CHAIN = 40, // lines; a longer one keeps its ends
    CHAIN_END = 12,
    GUIDE_WIDTH = 3,
    MOST_GUIDES = 32,
};

// A line of a chain: a node and the calls that it makes of itself. Node 0 stands for calls that are too
// small.
struct step {
    node_id node;
    uint32_t repeats;
    double self, total;
};

// A chain that has yet to be printed.
struct branch {
    struct step first;
    uint32_t level; // how many branchings lie above it
    bool is_last;
};

struct outline {
    const struct call_tree *tree;
    struct outline_layout layout;
    size_t most_guides;
    struct grid grid;
    VECTOR(struct branch) waiting;
    VECTOR(struct step) chain, callees;
    VECTOR(bool) is_last; // by level, for the chain being printed
    double left_out;
};

static void find_callees(struct outline *outline, node_id id)
{
    const struct call_node *nodes = outline->tree->nodes.items;
    double min_weight = outline->layout.min_weight;
    outline->callees.count = 0;
    for (node_id child = nodes[id].first_child; child; child = nodes[child].next_sibling)
        VECTOR_PUSH(&outline->callees, {child, 1, nodes[child].self, nodes[child].total});
    double rest = call_tree_pruned_below(outline->tree, id);
    outline->left_out += rest;
    if (rest > 0 && rest >= min_weight && outline->callees.count)
        VECTOR_PUSH(&outline->callees, {.total = rest});
}

// Leaves the chain in `chain`, and what its last line calls in `callees`.
static void follow_chain(struct outline *outline, struct step step)
{
    const struct call_node *nodes = outline->tree->nodes.items;
    outline->chain.count = 0;
    for (;; step = outline->callees.items[0]) {
        struct step *last = outline->chain.count ? &VECTOR_LAST(&outline->chain) : NULL;
        if (last && outline->layout.min_weight > 0 && nodes[last->node].label == nodes[step.node].label) {
            last->repeats++;
            last->self += step.self;
        } else {
            VECTOR_PUSH(&outline->chain, step);
        }
        outline->callees.count = 0;
        if (step.node)
            find_callees(outline, step.node);
        if (outline->callees.count != 1)
            return;
    }
}

static char *draw_guides(const struct outline *outline, uint32_t level, bool starts_chain)
{
    byte_buffer guides = {0};
    size_t first = level > outline->most_guides ? level - outline->most_guides + 2 : 0;
    if (first) {
        AUTO_FREE char *skipped = text_format("+%-*zu ", 2 * GUIDE_WIDTH - 2, first);
        buffer_text(&guides, skipped);
    }
    for (size_t i = first + 1; i <= level; i++) {
        bool is_last = outline->is_last.items[i];
        if (i == level && starts_chain)
            buffer_text(&guides, is_last ? "└─ " : "├─ ");
        else
            buffer_text(&guides, is_last ? "   " : "│  ");
    }
    VECTOR_PUSH(&guides, 0);
    return (char *)guides.items;
}

// With a `remark`, that stands in for the node's name.
static void add_line(struct outline *outline, struct step step, const char *guides, const char *remark)
{
    struct grid *grid = &outline->grid;
    const struct call_label *label = call_tree_label(outline->tree, step.node);
    double whole = outline->tree->nodes.items[0].total;
    grid_cell(grid, STYLE_PLAIN, "%s", figure_weight(step.total, outline->layout.unit).text);
    grid_cell(grid, STYLE_BOLD, "%s", figure_share(step.total, whole).text);
    grid_cell(grid, STYLE_PLAIN, "%s",
              step.self > 0 && !outline->layout.is_inverted ? figure_share(step.self, whole).text : "");
    if (remark) {
        grid_cell(grid, STYLE_PLAIN, "%s… %s", guides, remark);
    } else {
        AUTO_FREE char *repeats = text_format("%s× ", figure_count(step.repeats).text);
        grid_cell(grid, STYLE_PLAIN, "%s%s%s%s", guides, step.repeats > 1 ? repeats : "", label->name,
                  label->inlined ? " (inlined)" : "");
    }
    grid_cell(grid, STYLE_DIM, "%s", label->is_process ? "(process)" : label->module_name);
}

static void add_chain(struct outline *outline, uint32_t level)
{
    const struct step *steps = outline->chain.items;
    size_t count = outline->chain.count;
    bool is_shortened = count > LONGEST_CHAIN && outline->layout.min_weight > 0;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *guides = draw_guides(outline, level, i == 0);
        if (!is_shortened || i != CHAIN_END) {
            add_line(outline, steps[i], guides, steps[i].node ? NULL : "smaller ones");
            continue;
        }
        struct step middle = {.total = steps[i].total};
        for (size_t j = CHAIN_END; j < count - CHAIN_END; j++) {
            middle.repeats += steps[j].repeats;
            middle.self += steps[j].self;
        }
        AUTO_FREE char *remark = text_format("%s more frames", figure_count(middle.repeats).text);
        add_line(outline, middle, guides, remark);
        i = count - CHAIN_END - 1;
    }
}

static void queue_callees(struct outline *outline, uint32_t level)
{
    size_t count = outline->callees.count;
    for (size_t i = count; i--;)
        VECTOR_PUSH(&outline->waiting, {outline->callees.items[i], level, i == count - 1});
}

void print_outline(const struct sheet *sheet, struct call_tree *tree, struct outline_layout layout)
{
    call_tree_prune(tree, layout.min_weight);
    call_tree_sort(tree, CALL_ORDER_WEIGHT);
    struct outline outline = {
        .tree = tree,
        .layout = layout,
        .most_guides = MAX(4, MIN(MOST_GUIDES, sheet->terminal.columns / 3 / GUIDE_WIDTH)),
    };
    grid_column(&outline.grid, "Total", COLUMN_NUMBER);
    grid_column(&outline.grid, "%", COLUMN_NUMBER);
    grid_column(&outline.grid, "Self", COLUMN_NUMBER);
    grid_column(&outline.grid, layout.is_inverted ? "Function, then its callers" : "Function", COLUMN_NAME);
    grid_column(&outline.grid, "Module", COLUMN_DETAIL);

    find_callees(&outline, 0);
    queue_callees(&outline, outline.callees.count > 1);
    while (outline.waiting.count) {
        struct branch branch = outline.waiting.items[--outline.waiting.count];
        VECTOR_COVER(&outline.is_last, (size_t)branch.level + 1);
        outline.is_last.items[branch.level] = branch.is_last;
        follow_chain(&outline, branch.first);
        add_chain(&outline, branch.level);
        queue_callees(&outline, branch.level + 1);
    }
    grid_print(&outline.grid, sheet);

    double whole = tree->nodes.items[0].total, percent = layout.min_weight / whole * 100;
    if (outline.left_out > 0 && layout.is_inverted)
        sheet_line(sheet, NULL, STYLE_DIM, "Paths under %g%% are left out. --min-share 0 shows them.",
                   percent);
    else if (outline.left_out > 0)
        sheet_line(sheet, NULL, STYLE_DIM,
                   "Calls under %g%% are left out; they hold %s. --min-share 0 shows them.", percent,
                   figure_share(outline.left_out, whole).text);
    VECTOR_FREE(&outline.waiting);
    VECTOR_FREE(&outline.chain);
    VECTOR_FREE(&outline.callees);
    VECTOR_FREE(&outline.is_last);
}

void json_outline(struct json *json, struct call_tree *tree, struct outline_layout layout)
{
    VECTOR(struct node_key) keys = {0}; // by depth
    VECTOR_PUSH(&keys, node_key_root(layout.is_inverted));
    call_tree_prune(tree, layout.min_weight);
    call_tree_sort(tree, CALL_ORDER_WEIGHT);
    double left_out = call_tree_pruned_below(tree, 0);
    json_open_array(json, "rows");
    uint32_t depth = 0;
    for (node_id id = call_tree_next(tree, 0, &depth); id; id = call_tree_next(tree, id, &depth)) {
        const struct call_node *node = &tree->nodes.items[id];
        const struct call_label *label = call_tree_label(tree, id);
        json_open_object(json, NULL);
        json_text(json, "name", label->name);
        json_number(json, "self", node->self);
        json_number(json, "total", node->total);
        json_number(json, "depth", depth - 1);
        json_label_origin(json, label);
        json_bool(json, "inlined", label->inlined);
        keys.count = depth;
        VECTOR_PUSH(&keys, node_key_child(VECTOR_LAST(&keys), label));
        json_text(json, "node", node_key_text(VECTOR_LAST(&keys)).text);
        json_close_object(json);
        left_out += call_tree_pruned_below(tree, id);
    }
    json_close_array(json);
    json_number(json, "left_out", left_out);
    VECTOR_FREE(&keys);
}

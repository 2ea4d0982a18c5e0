#include "query/callers.h"

#include "query/pattern.h"
#include "query/tree_builder.h"

static const struct call_label no_caller = {.name = "[no caller]", .module_name = "", .kind = CODE_MARKER};

static struct error *match_name(const struct answer *answer, const char *name, bool *matches)
{
    const struct call_tree *tree = &answer->tree;
    for (label_id id = 1; id < tree->label_count; id++)
        matches[id] = !tree->labels[id].is_process && strcmp(tree->labels[id].name, name) == 0;
    bool any = false;
    VECTOR_EACH (node, &tree->nodes)
        any |= matches[node->label];
    if (!any)
        TRY(error_wrap(pattern_match(tree, name, PATTERN_FUNCTION, matches, &any), "--callers"));
    if (any || answer->why_empty)
        return NULL;
    return table_hint(
        answer, TABLE_FUNCTION,
        error_new(ERROR_NOT_FOUND, "--callers '%s' matches no function in the chosen samples", name));
}

// A table of functions being filled.
struct tally {
    struct table *table;
    u32_vector row_of_function; // one more than the row's place, or 0
};

static uint32_t tally_row(struct tally *tally, const struct call_label *label)
{
    VECTOR_COVER(&tally->row_of_function, (size_t)label->function + 1);
    uint32_t *row = &tally->row_of_function.items[label->function];
    if (!*row) {
        VECTOR_PUSH(&tally->table->rows, {.name = label->name, .label = label});
        *row = (uint32_t)tally->table->rows.count;
    }
    return *row - 1;
}

// Sets `entered` for each outermost call to its total.
static void tally_calls(const struct call_tree *tree, const bool *matches, double *entered,
                        struct callers *callers)
{
    struct tally direct = {.table = &callers->direct}, callees = {.table = &callers->callees};
    AUTO_FREE struct visit *visits = tree_visits(tree);
    AUTO_FREE uint32_t *counted_until = NEW_ARRAY(uint32_t, tree->label_count); // by caller's row
    uint32_t inside_until = 0;
    for (uint32_t place = 1; place < tree->nodes.count; place++) {
        const struct call_node *node = &tree->nodes.items[visits[place].id];
        if (!matches[node->label])
            continue;

        const struct call_label *caller = call_tree_label(tree, node->parent);
        uint32_t row = tally_row(&direct, node->parent && !caller->is_process ? caller : &no_caller);
        uint32_t callee = tally_row(&callees, &tree->labels[node->label]);
        if (place >= counted_until[row]) {
            counted_until[row] = visits[place].end;
            callers->direct.rows.items[row].total += node->total;
        }
        if (place >= inside_until) {
            inside_until = visits[place].end;
            entered[visits[place].id] = node->total;
            callers->direct.rows.items[row].self += node->total;
            callers->callees.rows.items[callee].self += node->total;
        }
    }
    VECTOR_FREE(&direct.row_of_function);
    VECTOR_FREE(&callees.row_of_function);
}

struct error *callers_find(const struct answer *answer, const char *name, struct callers *out)
{
    const struct call_tree *tree = &answer->tree;
    AUTO_FREE bool *matches = NEW_ARRAY(bool, tree->label_count);
    TRY(match_name(answer, name, matches));

    *out = (struct callers){0};
    AUTO_FREE double *entered = NEW_ARRAY(double, tree->nodes.count);
    AUTO_FREE node_id *new_ids = NEW_ARRAY(node_id, tree->nodes.count);
    tally_calls(tree, matches, entered, out);
    out->paths = tree_weigh(tree, entered, new_ids);
    out->direct.total = out->callees.total = out->paths.nodes.items[0].total;
    table_sort(&out->direct);
    table_sort(&out->callees);
    return NULL;
}

void callers_free(struct callers *callers)
{
    table_free(&callers->callees);
    table_free(&callers->direct);
    call_tree_free(&callers->paths);
}

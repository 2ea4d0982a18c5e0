#include "query/callers.h"

#include "query/pattern.h"
#include "query/source.h"

static const struct call_label no_caller = {.name = "[no caller]", .module_name = "", .kind = CODE_MARKER};

static bool has_weight(const struct answer *answer, const bool *matches)
{
    AUTO_FREE uint8_t *found = lens_find_labels(&answer->source->lens, matches);
    return source_has_weight(answer->source, found);
}

struct error *functions_named(const struct answer *answer, const char *option, const char *name,
                              const char *place, bool **matches)
{
    const struct shape *shape = answer->source->lens.shape;
    struct pattern pattern = {.text = name, .place = place};
    *matches = NEW_ARRAY(bool, shape->labels.count);
    for (label_id id = LABEL_HIDDEN; id < shape->labels.count; id++) {
        const struct call_label *label = &shape->labels.items[id];
        (*matches)[id] =
            !label->is_process && strcmp(label->name, name) == 0 && pattern_is_at(label, pattern);
    }
    if (has_weight(answer, *matches))
        return NULL;
    TRY(error_wrap(pattern_match(shape, pattern, *matches), "%s", option));
    if (answer->why_empty || has_weight(answer, *matches))
        return NULL;
    return table_hint(answer, TABLE_FUNCTION,
                      error_new(ERROR_NOT_FOUND, "%s '%s'%s%s matches no function in the chosen samples",
                                option, name, place ? " --in " : "", place ? place : ""));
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

struct callers callers_find(const struct answer *answer, const bool *matches)
{
    const struct lens *lens = &answer->source->lens;
    const struct shape *shape = lens->shape;
    struct callers callers = {0};
    struct tally direct = {.table = &callers.direct}, callees = {.table = &callers.callees};
    AUTO_FREE uint8_t *found = lens_find_labels(lens, matches);
    AUTO_FREE node_id *counted_until = NEW_ARRAY(node_id, shape->labels.count); // by caller's row
    for (node_id id = 1; id < shape->count; id++) {
        double total = found[id] & FOUND_HERE ? source_total(answer->source, id) : 0;
        if (total <= 0)
            continue;
        const struct call_label *caller = &shape->labels.items[shape->label[lens->above[id]]];
        uint32_t row = tally_row(&direct, lens->above[id] && !caller->is_process ? caller : &no_caller);
        uint32_t callee = tally_row(&callees, &shape->labels.items[lens_label(lens, id)]);
        if (id >= counted_until[row]) {
            counted_until[row] = lens_shows(lens, id) ? shape->end[id] : id;
            callers.direct.rows.items[row].total += total;
        }
        if (found[id] & FOUND_FIRST) {
            callers.direct.rows.items[row].self += total;
            callers.callees.rows.items[callee].self += total;
            callers.callees.total = callers.direct.total += total;
        }
    }
    VECTOR_FREE(&direct.row_of_function);
    VECTOR_FREE(&callees.row_of_function);
    table_sort(&callers.direct);
    table_sort(&callers.callees);
    return callers;
}

struct call_tree callers_paths(const struct answer *answer, const bool *matches)
{
    AUTO_FREE uint8_t *found = lens_find_labels(&answer->source->lens, matches);
    return source_tree(answer->source, found);
}

void callers_free(struct callers *callers)
{
    table_free(&callers->callees);
    table_free(&callers->direct);
}

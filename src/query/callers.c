#include "query/callers.h"

#include "query/pattern.h"
#include "query/source.h"

static const struct call_label no_caller = {.name = "[no caller]", .module_name = "", .kind = CODE_MARKER};

static bool has_weight(const struct answer *answer, const bool *matches)
{
    AUTO_FREE uint8_t *found = lens_find_labels(&answer->source->lens, matches);
    return source_has_weight(answer->source, found);
}

// Whether it is glibc's version of a function for one kind of CPU, as __memmove_avx_unaligned is.
static bool is_variant_of(const struct call_label *label, const char *name)
{
    static const char *const kinds[] = {"sse",     "ssse3", "avx", "evex",  "erms", "fma",
                                        "generic", "asimd", "sve", "a64fx", "mops", "thunderx"};
    size_t length = strlen(name);
    if (strncmp(label->name, "__", 2) != 0 || strncmp(label->name + 2, name, length) != 0 ||
        label->name[2 + length] != '_')
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(label->name + 3 + length, kinds[i], strlen(kinds[i])) == 0)
            return true;
    return false;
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
    if (has_weight(answer, *matches)) {
        // Or else the kernel's memmove would hide the C library's.
        for (label_id id = LABEL_HIDDEN; id < shape->labels.count; id++)
            (*matches)[id] |= is_variant_of(&shape->labels.items[id], name) &&
                              pattern_is_at(&shape->labels.items[id], pattern);
        return NULL;
    }
    TRY(error_wrap(pattern_match(shape, pattern, *matches), "%s", option));
    if (answer->why_empty || has_weight(answer, *matches))
        return NULL;
    return table_hint(answer, TABLE_FUNCTION,
                      error_new(ERROR_NOT_FOUND, "%s '%s'%s%s matches no function in the chosen samples",
                                option, name, place ? " --in " : "", place ? place : ""));
}

// By pair of labels. The first pair is the root's, and stands for no caller.
struct tally {
    double as_caller, as_any_caller, as_callee;
    node_id counted_until;
    bool is_callee, is_process;
};

static void tally_calls(const struct answer_source *source, const uint8_t *found, struct tally *tallies)
{
    const struct lens *lens = &source->lens;
    const struct shape *shape = lens->shape;
    for (node_id id = 1; id < shape->count; id++) {
        double total = found[id] & FOUND_HERE ? source_total(source, id) : 0;
        if (total <= 0)
            continue;
        struct tally *caller = &tallies[shape->label[lens->above[id]] / 2];
        struct tally *callee = &tallies[lens_label(lens, id) / 2];
        caller = caller->is_process ? tallies : caller;
        callee->is_callee = true;
        if (id >= caller->counted_until) {
            caller->counted_until = lens_shows(lens, id) ? shape->end[id] : id;
            caller->as_any_caller += total;
        }
        if (found[id] & FOUND_FIRST) {
            caller->as_caller += total;
            callee->as_callee += total;
        }
    }
}

struct callers callers_find(const struct answer *answer, const bool *matches)
{
    const struct shape *shape = answer->source->lens.shape;
    size_t count = shape->labels.count / 2;
    AUTO_FREE uint8_t *found = lens_find_labels(&answer->source->lens, matches);
    AUTO_FREE struct tally *tallies = NEW_ARRAY(struct tally, count);
    for (size_t pair = 0; pair < count; pair++)
        tallies[pair].is_process = shape->labels.items[2 * pair].is_process;
    tally_calls(answer->source, found, tallies);

    struct callers callers = {0};
    for (size_t pair = 0; pair < count; pair++) {
        const struct call_label *label = pair ? &shape->labels.items[2 * pair] : &no_caller;
        const struct tally *tally = &tallies[pair];
        if (tally->as_any_caller > 0)
            VECTOR_PUSH(&callers.direct.rows,
                        {label->name, tally->as_caller, tally->as_any_caller, .label = label});
        if (tally->is_callee)
            VECTOR_PUSH(&callers.callees.rows, {label->name, tally->as_callee, .label = label});
        callers.callees.total = callers.direct.total += tally->as_caller;
    }
    table_sort(&callers.direct);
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

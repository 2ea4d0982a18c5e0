// The part of a comparison that comes from the stacks of samples and waits.
#include "query/family.h"
#include "query/noise.h"
#include "query/table.h"
#include "query/zone_comparison.h"
#include "query/zone_table.h"

#include <math.h>

enum {
    PATH_CALLS_SHOWN = 5,
    FEWEST_TELLING = 7, // samples; fewer may be the very ones that made their zones slow
};

// The largest of many differences is what gets shown, so the usual 5%, or 2 standard errors, would be too
// lax.
static const double clear_chance = 0.0125, clear_distance = 2.5;

// The stacks of both groups in one measure.
struct sides {
    struct answer answers[GROUP_COUNT]; // zero for a group without weight
    double occurrences[GROUP_COUNT];
    double period; // the weight of a sample, or 0 if weights are exact
};

static void sides_free(struct sides *sides)
{
    for (size_t group = 0; group < GROUP_COUNT; group++)
        answer_free(&sides->answers[group]);
}

static struct error *weigh_sides(const struct query *query, struct selection selection,
                                 const struct stretches stretches[GROUP_COUNT],
                                 const struct zone_comparison *comparison, struct sides *sides)
{
    for (size_t group = 0; group < GROUP_COUNT; group++) {
        selection.within = &stretches[group];
        sides->occurrences[group] = (double)comparison->groups[group].examined;
        struct error *error = query_run(query, &selection, &sides->answers[group]);
        if (error && error->kind != ERROR_NOT_FOUND)
            return error;
        error_free(error);
    }
    return NULL;
}

static double extra_of(const struct sides *sides, double slow, double typical)
{
    return slow / sides->occurrences[SLOW] - typical / sides->occurrences[TYPICAL];
}

// The share of a function's samples that would fall to the slow ones by chance.
static double slow_share(const struct sides *sides)
{
    return sides->occurrences[SLOW] / (sides->occurrences[SLOW] + sides->occurrences[TYPICAL]);
}

// Two-sided. The groups are of very unequal size and the counts are small, so no normal curve will do.
static double p_value_of(const struct sides *sides, double slow, double typical)
{
    if (sides->period <= 0)
        return 0;
    double samples = (slow + typical) / sides->period;
    if (samples < FEWEST_TELLING)
        return 1;
    return 2 * (extra_of(sides, slow, typical) > 0
                    ? binomial_tail(slow / sides->period, samples, slow_share(sides))
                    : binomial_tail(typical / sides->period, samples, 1 - slow_share(sides)));
}

// The bar rises with the number of functions that have enough samples to pass it.
static void mark_clear(const struct sides *sides, struct difference *functions, size_t count)
{
    AUTO_FREE double *p_values = NEW_ARRAY(double, count);
    AUTO_FREE double *sorted = NEW_ARRAY(double, count);
    size_t tested = 0;
    for (size_t i = 0; i < count; i++) {
        const double *samples = functions[i].samples;
        p_values[i] = p_value_of(sides, samples[SLOW] * sides->period, samples[TYPICAL] * sides->period);
        if (samples[SLOW] + samples[TYPICAL] >= FEWEST_TELLING)
            sorted[tested++] = p_values[i];
    }
    values_sort(sorted, tested);
    double threshold = MIN(holm_threshold(sorted, tested, FALSE_ALARM_RATE), clear_chance);
    for (size_t i = 0; i < count; i++)
        functions[i].is_clear = p_values[i] <= threshold;
}

// Taking a sample holds the thread up for some microseconds, which is enough to put a short zone among the
// slow.
static bool is_slowed_by_samples(const struct zone_comparison *comparison, double period)
{
    enum { LEAST_SAMPLES = 5 };
    const struct zone_group *slow = &comparison->groups[SLOW];
    double expected = time_in(&slow->times, STATES_ALL & ~STATES_WAITING) / period;
    return comparison->is_on_threads && slow->samples >= LEAST_SAMPLES &&
           slow->samples > 2 * expected + clear_distance * sqrt(MAX(expected, 0));
}

static void add_functions(const struct sides *sides, struct zone_comparison *comparison)
{
    const struct call_tree *slow = &sides->answers[SLOW].tree, *typical = &sides->answers[TYPICAL].tree;
    size_t label_count = MAX(slow->label_count, typical->label_count);
    const struct call_label *labels = slow->labels ? slow->labels : typical->labels;
    AUTO_FREE double(*weights)[GROUP_COUNT] = memory_zeroed(label_count, sizeof *weights);
    for (size_t group = 0; group < GROUP_COUNT; group++)
        VECTOR_EACH (node, &sides->answers[group].tree.nodes)
            weights[node->label & ~LABEL_INLINED_BIT][group] += node->self;
    size_t first = comparison->differences.count;
    for (size_t label = 0; label < label_count; label++) {
        const double *own = weights[label];
        if (own[SLOW] + own[TYPICAL] > 0)
            VECTOR_PUSH(&comparison->differences,
                        {DIFFERENCE_FUNCTION,
                         text_copy(labels[label].name),
                         {own[SLOW] / sides->occurrences[SLOW], own[TYPICAL] / sides->occurrences[TYPICAL]},
                         {own[SLOW] / sides->period, own[TYPICAL] / sides->period},
                         .is_clear = false});
    }
    if (comparison->differences.count > first)
        mark_clear(sides, comparison->differences.items + first, comparison->differences.count - first);
}

// Goes down from the root as long as one call has over half of the extra time, and clearly so.
static char *find_path(const struct sides *sides)
{
    const struct call_tree *slow = &sides->answers[SLOW].tree, *typical = &sides->answers[TYPICAL].tree;
    double least = extra_of(sides, sides->answers[SLOW].total, sides->answers[TYPICAL].total) / 2;
    if (!slow->nodes.count || least <= 0)
        return NULL;
    AUTO_FREE node_id *twins = NEW_ARRAY(node_id, slow->label_count); // by label, among one node's children
    text_vector names = {0};
    node_id twin_child = typical->nodes.count ? typical->nodes.items[0].first_child : 0;
    for (node_id child = slow->nodes.items[0].first_child; child;) {
        for (node_id id = twin_child; id; id = typical->nodes.items[id].next_sibling)
            twins[typical->nodes.items[id].label] = id;
        node_id parent = twin_child ? typical->nodes.items[twin_child].parent : 0, twin = 0;
        for (; child; child = slow->nodes.items[child].next_sibling) {
            twin = twin_child ? twins[slow->nodes.items[child].label] : 0;
            twin = twin && typical->nodes.items[twin].parent == parent ? twin : 0;
            double own = slow->nodes.items[child].total, usual = twin ? typical->nodes.items[twin].total : 0;
            if (extra_of(sides, own, usual) > least && p_value_of(sides, own, usual) <= clear_chance)
                break;
        }
        if (!child)
            break;
        // The kernel's own steps say less than which call entered it.
        const struct call_label *label = call_tree_label(slow, child);
        if (label->kind == CODE_KERNEL)
            break;
        if (strcmp(label->name, "main") == 0) // what calls it is the same everywhere
            names.count = 0;
        if (!label->is_process && label->kind != CODE_MARKER)
            VECTOR_PUSH(&names, label->name);
        child = slow->nodes.items[child].first_child;
        twin_child = twin ? typical->nodes.items[twin].first_child : 0;
    }
    byte_buffer path = {0};
    for (size_t i = names.count - MIN(names.count, PATH_CALLS_SHOWN); i < names.count; i++)
        buffer_format(&path, "%s%s", path.count ? " > " : i ? "… > " : "", names.items[i]);
    if (path.count)
        VECTOR_PUSH(&path, 0);
    VECTOR_FREE(&names);
    return (char *)path.items;
}

struct error *zone_compare_stacks(const struct query *query, const struct selection *selection,
                                  const struct stretches stretches[GROUP_COUNT],
                                  struct zone_comparison *comparison)
{
    struct selection own = {.measure = "cpu",
                            .processes = selection->processes,
                            .threads = selection->threads,
                            .roots = selection->roots,
                            .transforms = selection->transforms};
    struct measure_spec cpu;
    struct error *missing = selection_measure(query->profile, &own, &cpu);
    error_free(missing);
    if (!missing && cpu.period > 0) {
        CLEANUP(sides_free) struct sides running = {.period = cpu.period};
        TRY(weigh_sides(query, own, stretches, comparison, &running));
        for (size_t group = 0; group < GROUP_COUNT; group++)
            comparison->groups[group].samples = round(running.answers[group].total / cpu.period);
        comparison->is_slowed_by_samples = is_slowed_by_samples(comparison, cpu.period);
        if (!comparison->is_slowed_by_samples) {
            add_functions(&running, comparison);
            comparison->running_path = find_path(&running);
        }
    }
    // Of many threads, most are blocked whatever holds the others up.
    if (comparison->is_on_threads && comparison->groups[SLOW].times.in[STATE_BLOCKED] > 0) {
        CLEANUP(sides_free) struct sides blocked = {0};
        const char *state = state_names[STATE_BLOCKED];
        own.measure = "wait";
        own.states = (text_vector){&state, 1, 0};
        TRY(weigh_sides(query, own, stretches, comparison, &blocked));
        comparison->blocked_path = find_path(&blocked);
    }
    return NULL;
}

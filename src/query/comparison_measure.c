// Which measure two profiles are compared in, how one is converted into the other, and how noisy it is.
#include "profile/event_measure.h"
#include "query/choices.h"
#include "query/comparison_source.h"
#include "query/comparison_words.h"
#include "query/heap_measures.h"
#include "query/source.h"

#include <math.h>

static const double usual_drift = 0.2, scatter_per_drift = 0.2, least_scatter = 0.01;
static const double stray_per_drift = 0.025; // of the total
static const double exact_grain = 1e-5;      // of the total
static const double wait_scatter_factor = 3; // waits depend on disks, networks and other programs

#define WAIT_GRAIN (100.0 * MICROSECOND)
enum { FEWEST_TELLING_BATCHES = 5 };

static const struct profile *profile_of(const struct comparison *comparison, enum diff_side side)
{
    return comparison->source->sides[side].query->profile;
}

static bool is_cpu_time(const struct measure_spec *measure)
{
    return measure->unit == UNIT_NANOSECONDS &&
           (strcmp(measure->name, "cpu") == 0 || strcmp(measure->name, "cpu-clock") == 0 ||
            strcmp(measure->name, "task-clock") == 0);
}

static bool are_alike(const struct measure_spec *a, const struct measure_spec *b)
{
    return (a->unit == b->unit && strcmp(a->name, b->name) == 0) || (is_cpu_time(a) && is_cpu_time(b));
}

static bool counts_samples(const struct measure_spec *measure)
{
    return measure->origin == ROWS_SAMPLES && measure->id == MEASURE_COUNT_SAMPLES;
}

// A count of samples that is only derived from another measure is no match: it says nothing of the rate.
static bool find_alike(const struct profile *profile, const struct measure_spec *wanted,
                       struct measure_spec *out)
{
    measure_vector measures = measures_list(profile);
    bool is_found = false;
    VECTOR_EACH (measure, &measures)
        if (!is_found && are_alike(measure, wanted) && !counts_samples(measure)) {
            *out = *measure;
            is_found = true;
        }
    VECTOR_FREE(&measures);
    return is_found;
}

static char *describe(const struct measure_spec *measure)
{
    return strcmp(measure->name, "samples") == 0
               ? text_copy("'samples' at an unknown rate")
               : text_format("'%s' %s", measure->name,
                             measure->unit == UNIT_COUNT   ? "as a count"
                             : measure->unit == UNIT_BYTES ? "in bytes"
                                                           : "in nanoseconds");
}

static struct error *refuse(const struct comparison *comparison,
                            const struct measure_spec measures[SIDE_COUNT])
{
    AUTO_FREE char *before = describe(&measures[BEFORE]);
    AUTO_FREE char *after = describe(&measures[AFTER]);
    struct error *error =
        error_new(ERROR_UNSUPPORTED, "cannot compare %s, which has %s, with %s, which has %s",
                  comparison->names[BEFORE], before, comparison->names[AFTER], after);
    if (strcmp(measures[BEFORE].name, "samples") == 0 || strcmp(measures[AFTER].name, "samples") == 0)
        return error_hint(error, "if both were sampled at one rate, add --measure samples; --normalize "
                                 "compares shares instead");
    return error_hint(error, "record both in the same way, or compare shares with --normalize");
}

// The one measure that a side's samples are of, or NULL.
static const struct measure *sampled_measure(const struct comparison *comparison, enum diff_side side)
{
    const struct profile *profile = profile_of(comparison, side);
    return counts_samples(&comparison->source->measures[side]) && profile->measures.count == 1
               ? profile->measures.items
               : NULL;
}

static struct error *convert_rates(struct comparison *comparison)
{
    const struct measure *sampled[SIDE_COUNT];
    struct measure_spec specs[SIDE_COUNT];
    for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
        sampled[side] = sampled_measure(comparison, side);
        if (sampled[side])
            specs[side] = (struct measure_spec){
                profile_text(profile_of(comparison, side), sampled[side]->name), .unit = sampled[side]->unit};
    }
    if (sampled[BEFORE] && sampled[AFTER] && !are_alike(&specs[BEFORE], &specs[AFTER]))
        return refuse(comparison, specs);
    if (!sampled[BEFORE] || !sampled[AFTER] || sampled[BEFORE]->period <= 0 || sampled[AFTER]->period <= 0) {
        if (counts_samples(&comparison->source->measures[BEFORE]) ||
            counts_samples(&comparison->source->measures[AFTER]))
            comparison_remark(comparison,
                              "The files do not both give one rate of sampling, so the counts are "
                              "compared as if it were the same.");
    } else if (sampled[BEFORE]->period != sampled[AFTER]->period) {
        comparison->scale[AFTER] = sampled[AFTER]->period / sampled[BEFORE]->period;
        comparison_remark(comparison,
                          "The samples of %s are converted to the rate of %s: each counts as %.3g.",
                          comparison->names[AFTER], comparison->names[BEFORE], comparison->scale[AFTER]);
    }
    return NULL;
}

// What was held at a moment does not add up over time.
static bool is_heap_level(const struct measure_spec *measure, bool counts_live)
{
    return measure->source == &heap_row_source &&
           (heap_measure_kind(measure->id) == HEAP_PEAK ||
            (counts_live && heap_measure_kind(measure->id) == HEAP_LIVE));
}

// A recording of what was already running lasts as long as the user chose, so its total says nothing alone.
static void convert_durations(struct comparison *comparison)
{
    static const double notable_difference = 0.02;
    double lengths[SIDE_COUNT];
    for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = profile_of(comparison, side);
        const struct selection *selection = &comparison->source->sides[side].selection;
        struct time_range all = {0, profile->duration};
        lengths[side] = (double)range_length(selection->time_text ? range_clip(all, selection->time) : all);
        bool is_window =
            profile_fact(profile, "target") ||
            (selection->time_text && profile_of(comparison, BEFORE) == profile_of(comparison, AFTER));
        if (!is_window || selection->zone || lengths[side] <= 0 ||
            is_heap_level(&comparison->source->measures[side], true))
            return;
    }
    comparison->is_of_windows = true;
    if (fabs(lengths[BEFORE] / lengths[AFTER] - 1) < notable_difference)
        return;
    comparison->scale[AFTER] *= lengths[BEFORE] / lengths[AFTER];
    comparison_remark(comparison,
                      "The sides were watched for %s and %s, so the second is scaled to the first's time.",
                      figure_time(lengths[BEFORE]).text, figure_time(lengths[AFTER]).text);
}

static struct error *find_measures(struct comparison *comparison, bool normalizes)
{
    struct measure_spec *measures = comparison->source->measures;
    const struct compared *sides = comparison->source->sides;
    for (enum diff_side side = 0; side < SIDE_COUNT; side++)
        TRY(error_wrap(
            selection_measure(profile_of(comparison, side), &sides[side].selection, &measures[side]), "%s",
            comparison->names[side]));
    if (comparison->source->has_only_times)
        return NULL;
    bool are_named = sides[BEFORE].selection.measure && sides[AFTER].selection.measure;
    if (are_named ? measures[BEFORE].unit == measures[AFTER].unit
                  : are_alike(&measures[BEFORE], &measures[AFTER]))
        return NULL;
    if (!are_named && (find_alike(profile_of(comparison, AFTER), &measures[BEFORE], &measures[AFTER]) ||
                       find_alike(profile_of(comparison, BEFORE), &measures[AFTER], &measures[BEFORE])))
        return NULL;
    if (!normalizes)
        return refuse(comparison, measures);
    comparison_remark(comparison, "The measures differ: shares of '%s' are compared with shares of '%s'.",
                      measures[BEFORE].name, measures[AFTER].name);
    return NULL;
}

// Whether the weight is the program's own doing, and not the machine's.
static bool is_steady(const struct measure_spec *measure)
{
    static const char *const steady_events[] = {"instructions", "branches", "branch-instructions",
                                                "page-faults",  "faults",   "minor-faults"};
    if (measure->unit == UNIT_BYTES || measure->source == &heap_row_source || measure->origin == ROWS_EVENTS)
        return true;
    for (size_t i = 0; i < COUNT_OF(steady_events); i++)
        if (strcspn(measure->name, ":") == strlen(steady_events[i]) &&
            strncmp(measure->name, steady_events[i], strlen(steady_events[i])) == 0)
            return true;
    return false;
}

struct error *comparison_choose_measure(struct comparison *comparison,
                                        const struct comparison_options *options)
{
    struct comparison_source *source = comparison->source;
    for (enum diff_side side = 0; side < SIDE_COUNT; side++)
        source->has_only_times |= source->sides[BEFORE].time_count && source->sides[AFTER].time_count &&
                                  !source->sides[side].iteration_count;
    TRY(find_measures(comparison, options->normalizes));
    // The first count of differential text is called "before", which says nothing of what it counts.
    bool is_one_file = source->sides[BEFORE].query == source->sides[AFTER].query;
    const struct measure_spec *shown = &source->measures[is_one_file ? AFTER : BEFORE];
    comparison->measure = shown->name;
    comparison->title = shown->title;
    comparison->unit = shown->unit;
    bool may_drift = !options->is_interleaved && !is_steady(&source->measures[AFTER]);
    comparison->drift = options->has_drift ? options->drift : may_drift ? usual_drift : 0;
    comparison->scale[BEFORE] = comparison->scale[AFTER] = 1;
    if (!options->normalizes && !source->has_only_times) {
        TRY(convert_rates(comparison));
        convert_durations(comparison);
    }
    for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
        struct compared *compared = &source->sides[side];
        compared->selection.measure = source->measures[side].name;
        if (is_heap_level(&source->measures[side], false))
            compared->calls = 0, compared->iteration_count = 0;
        comparison->iterations[side] = compared->iteration_count;
        comparison->scale[side] /= (double)MAX(compared->iteration_count, 1) * MAX(compared->calls, 1);
        comparison->is_per_call |= compared->calls > 0;
    }
    return NULL;
}

// The weight of one sample, before scaling. Where they differ, the heavy ones count most.
static double find_quantum(const struct answer *answer, const struct measure_spec *measure)
{
    if (measure->source == &heap_row_source) {
        double interval = (double)answer->profile->heap->pools.items[heap_measure_pool(measure->id)].interval;
        if (interval <= 0) // even an exact record differs by a few blocks from run to run
            return MAX(answer->total * exact_grain, 1);
        if (measure->unit == UNIT_BYTES)
            return interval;
        return interval / 16; // a sample of the smallest blocks stands for this many
    }
    // A sum of unknown samples has at least the noise of a count, or of time sampled each millisecond.
    double least = measure->unit == UNIT_NANOSECONDS ? MILLISECOND : 1;
    if (measure->origin == ROWS_COMPUTED || profile_is_of_sums(answer->profile))
        return least;
    const struct census *census = &answer->source->query->census;
    double weights = 0, squares = 0;
    for (size_t id = 0; id < census->point_classes; id++) {
        double each = answer->source->chosen->class_weights[id], samples = census->classes.items[id].samples;
        double weight = each * answer->source->chosen->class_sums[id].amount;
        if (samples > 0 && census->classes.items[id].like.quality != QUALITY_LOST) {
            weights += weight;
            squares += weight * each / samples;
        }
    }
    if (weights <= 0 || measure->origin == ROWS_EVENTS)
        return measure->period > 0 ? measure->period : least;
    return measure_is_of_spans(measure) ? MAX(squares / weights, least) : squares / weights;
}

// Of a side's total, what is not waiting.
static double running_weight(const struct comparison *comparison, enum diff_side side)
{
    const struct answer *answer = &comparison->source->answers[side];
    bool has_waits = measure_is_of_spans(&comparison->source->measures[side]);
    return (has_waits ? answer->waits.in_state[STATE_RUNNING] : answer->total) * comparison->scale[side];
}

struct noise comparison_expect_noise(const struct comparison *comparison)
{
    const struct comparison_source *source = comparison->source;
    struct noise noise = {.drift = comparison->drift};
    double drifting =
        MIN(noise.drift, 1) * MIN(running_weight(comparison, BEFORE), running_weight(comparison, AFTER));
    // Kernel time without stacks also holds the system calls, which are the program's doing.
    bool is_mixed = source->answers[AFTER].quality.weight[QUALITY_KERNEL_NOT_SAMPLED] > 0;
    noise.most_incidental = is_mixed ? drifting / 2 : drifting;
    // Iterations show for themselves what varies from run to run.
    if (MIN(source->total_batches[BEFORE].count, source->total_batches[AFTER].count) < FEWEST_TELLING_BATCHES)
        noise.stray = stray_per_drift * drifting;
    noise.scatter = MAX(least_scatter, scatter_per_drift * MIN(noise.drift, 1));
    noise.scatter *= measure_is_of_spans(&source->measures[AFTER]) ? wait_scatter_factor : 1;
    for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
        noise.quantum[side] =
            find_quantum(&source->answers[side], &source->measures[side]) * comparison->scale[side];
        const struct moments *batches = &source->total_batches[side];
        // Waits are timed and not sampled, and iterations show how much they vary.
        if (batches->count >= FEWEST_TELLING_BATCHES && comparison->by == TABLE_WAIT)
            noise.quantum[side] = MIN(noise.quantum[side], WAIT_GRAIN * comparison->scale[side]);
        double total = source->answers[side].total * comparison->scale[side];
        if (batches->count < 2 || total <= 0)
            continue;
        double variance = comparison_variance_of_mean(comparison, side, batches);
        noise.batches[side] = batches->count;
        noise.unsteadiness[side] = sqrt(MAX(variance - noise.quantum[side] * total, 0)) / total;
    }
    return noise;
}

static bool has_build(const struct profile *profile, const char *build_id)
{
    VECTOR_EACH (module, &profile->modules)
        if (strcmp(profile_text(profile, module->build_id), build_id) == 0)
            return true;
    return false;
}

// Whether one command ran twice, and the second time used no build that the first did not.
static bool is_rerun(const struct profile *before, const struct profile *after)
{
    const char *commands[] = {profile_fact(before, "command"), profile_fact(after, "command")};
    if (before == after || !commands[BEFORE] || !commands[AFTER] ||
        strcmp(commands[BEFORE], commands[AFTER]) != 0)
        return false;
    VECTOR_EACH (module, &after->modules)
        if ((module->kind == CODE_PROGRAM || module->kind == CODE_LIBRARY) &&
            *profile_text(after, module->path) == '/' &&
            (!module->build_id || !has_build(before, profile_text(after, module->build_id))))
            return false;
    return true;
}

void comparison_add_caveats(struct comparison *comparison)
{
    const struct answer *answers = comparison->source->answers;
    const char *hosts[] = {profile_fact(answers[BEFORE].profile, "host"),
                           profile_fact(answers[AFTER].profile, "host")};
    if (hosts[BEFORE] && hosts[AFTER] && strcmp(hosts[BEFORE], hosts[AFTER]) != 0 &&
        !is_steady(&comparison->source->measures[AFTER]))
        comparison_remark(comparison,
                          "The sides ran on different machines, %s and %s, which may differ by more "
                          "than the drift that is allowed for.",
                          hosts[BEFORE], hosts[AFTER]);
    bool has_changed = comparison_verdict(comparison)->is_significant;
    VECTOR_EACH (row, &comparison->rows)
        has_changed |= row->self.is_significant;
    if (has_changed && comparison->drift > 0 && is_rerun(answers[BEFORE].profile, answers[AFTER].profile))
        comparison_remark(comparison, "Both sides ran one command with the same binaries. Unless a script, "
                                      "its input or its environment "
                                      "changed, the cause is the machine: a busy neighbour can slow code "
                                      "that waits for memory several times.");
    for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
        const struct answer *answer = &answers[side];
        const char *name = comparison->names[side];
        if (answer->quality.weight[QUALITY_KERNEL_NOT_SAMPLED] > answer->total / 50 &&
            answers[!side].quality.weight[QUALITY_KERNEL_NOT_SAMPLED] <= 0)
            comparison_remark(comparison,
                              "Only %s has kernel time without stacks, so the kernel's functions "
                              "may only seem to come and go.",
                              name);
        if (comparison->source->has_only_times && !comparison->source->sides[side].iteration_count)
            comparison_remark(comparison,
                              "The %s side has times but no profile, so no function can be named.",
                              side_words[side]);
        else if (answer->why_empty && !comparison->source->has_only_times)
            comparison_remark(comparison, "%s: %s", name, answer->why_empty);
        VECTOR_EACH (remark, &answer->remarks)
            comparison_remark(comparison, "%s: %s", name, *remark);
        if (answers[BEFORE].profile == answers[AFTER].profile &&
            (side == AFTER || strcmp(answer->measure, answers[AFTER].measure) != 0))
            continue;
        if (answer->profile->lost)
            comparison_remark(comparison, "%s: %s samples were lost, so some functions have too little.",
                              name, figure_count((double)answer->profile->lost).text);
        VECTOR_EACH (note, &answer->profile->notes)
            comparison_remark(comparison, "%s: %s", name, profile_text(answer->profile, *note));
    }
}

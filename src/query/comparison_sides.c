#include "query/comparison_sides.h"

#include "profile/event_measure.h"
#include "query/choices.h"
#include "query/comparison_words.h"
#include "query/family.h"

// Whether the selection is all of a run, so that the measured times speak for it.
static bool is_whole_run(const struct selection *selection)
{
    struct selection rest = *selection;
    rest.benchmark = rest.phase = NULL;
    rest.invert = false;
    rest.transforms.count = 0;
    AUTO_FREE char *filters = selection_describe(&rest);
    bool drops = false;
    VECTOR_EACH (transform, &selection->transforms)
        drops |= transform_drops(transform->kind);
    return !*filters && !drops && !selection->measure;
}

// Whether the selection has the same part of each `actual` iteration.
static bool follows_iterations(const struct selection *selection)
{
    const char *actual = phase_name(PHASE_ACTUAL), *zone = selection->zone;
    return !selection->time_text && !(zone && strchr(zone, '#')) &&
           strcmp(selection->phase ? selection->phase
                  : zone           ? zone
                                   : "",
                  actual) == 0;
}

// For a benchmark without one whole `actual` iteration in the profile. It may still have other parts there.
static void look_for_profile(struct compared *side, const char *name)
{
    text_vector names = phase_benchmark_names(side->query);
    VECTOR_EACH (other, &names)
        if (strcmp(*other, name) == 0)
            side->selection.benchmark = name;
    side->is_unprofiled = names.count && !side->selection.benchmark;
    VECTOR_FREE(&names);
}

static struct compared side_of(struct side_pairs *pairs, const struct compared *file,
                               const struct benchmark *benchmark)
{
    struct compared side = *file;
    struct selection *selection = &side.selection;
    selection_choose_usual_phase(selection, file->query->profile);
    if (!benchmark)
        return side;
    if (benchmark->name) {
        VECTOR_PUSH(&pairs->texts, text_format("%s: %s", file->name, benchmark->name));
        side.name = VECTOR_LAST(&pairs->texts);
    }
    bool is_profiled = benchmark->profiled.count;
    if (is_whole_run(selection) && (!is_profiled || follows_iterations(selection))) {
        side.times = benchmark_times(benchmark)->items;
        side.queued_times = benchmark_queued_times(benchmark);
        const struct benchmark_series *loop = benchmark_series(benchmark, READING_LOOP_TIME);
        side.loop_time = loop ? loop->values.items[0] : 0;
        side.time_count = benchmark_times(benchmark)->count;
    }
    selection->benchmark = is_profiled ? benchmark->name : NULL;
    if (!is_profiled && benchmark->name)
        look_for_profile(&side, benchmark->name);
    if (is_profiled && follows_iterations(selection)) {
        side.iterations = benchmark->profiled.items;
        side.iteration_count = benchmark->profiled.count;
        side.calls = benchmark->calls;
    }
    return side;
}

static void add_pair(struct side_pairs *pairs, const struct compared *const files[SIDE_COUNT],
                     const struct benchmark *before, const struct benchmark *after)
{
    struct side_pair pair = {{side_of(pairs, files[BEFORE], before), side_of(pairs, files[AFTER], after)}};
    VECTOR_PUSH(&pairs->list, pair);
    VECTOR_PUSH(&pairs->names, after && after->name ? after->name : "");
}

static const struct benchmark *find_named(const benchmark_vector *benchmarks, const char *name)
{
    VECTOR_EACH (benchmark, benchmarks)
        if (benchmark->name && name && strcmp(benchmark->name, name) == 0)
            return benchmark;
    return NULL;
}

static struct error *list_benchmarks(const benchmark_vector *benchmarks, const char *introduction,
                                     struct error *error)
{
    struct choices choices = {0};
    VECTOR_EACH (benchmark, benchmarks)
        choices_add(&choices, "%s (%zu)", benchmark->name ? benchmark->name : "",
                    (size_t)(benchmark - benchmarks->items) + 1);
    return choices_hint(&choices, introduction, error);
}

// Gives NULL for a file without benchmarks.
static struct error *choose_one(const struct compared *file, const benchmark_vector *benchmarks,
                                const struct benchmark **out)
{
    const char *wanted = file->selection.benchmark;
    *out = wanted ? find_named(benchmarks, wanted) : benchmarks->count == 1 ? benchmarks->items : NULL;
    for (uint32_t i = 0; wanted && !*out && i < benchmarks->count; i++)
        *out = task_is_called(wanted, i + 1, "") ? &benchmarks->items[i] : NULL;
    if (*out || !benchmarks->count)
        return NULL;
    return list_benchmarks(
        benchmarks, "choose one with --benchmark:",
        wanted
            ? error_new(ERROR_NOT_FOUND, "%s has no benchmark with the name or number '%s'", file->name,
                        wanted)
            : error_new(ERROR_NOT_FOUND,
                        "%s has several benchmarks, and the other side has none of their names", file->name));
}

static void pair_by_name(struct side_pairs *pairs, const struct compared *const files[SIDE_COUNT])
{
    VECTOR_EACH (after, &pairs->benchmarks[AFTER]) {
        const struct benchmark *before = find_named(&pairs->benchmarks[BEFORE], after->name);
        if (before)
            add_pair(pairs, files, before, after);
    }
    for (enum diff_side side = 0; side < SIDE_COUNT && pairs->list.count; side++)
        VECTOR_EACH (own, &pairs->benchmarks[side])
            if (own->name && !find_named(&pairs->benchmarks[!side], own->name))
                VECTOR_PUSH(&pairs->remarks,
                            text_format("Only %s has the benchmark '%s'.", files[side]->name, own->name));
}

struct error *side_pairs_between(const struct compared files[SIDE_COUNT], struct side_pairs *out)
{
    const struct compared *const both[] = {&files[BEFORE], &files[AFTER]};
    if (files[BEFORE].query == files[AFTER].query) { // the selections alone tell the sides apart
        add_pair(out, both, NULL, NULL);
        return NULL;
    }
    for (enum diff_side side = 0; side < SIDE_COUNT; side++)
        out->benchmarks[side] = benchmarks_of(files[side].query);
    if (!files[BEFORE].selection.benchmark && !files[AFTER].selection.benchmark)
        pair_by_name(out, both);
    if (out->list.count)
        return NULL;
    const struct benchmark *chosen[SIDE_COUNT];
    for (enum diff_side side = 0; side < SIDE_COUNT; side++)
        TRY(choose_one(&files[side], &out->benchmarks[side], &chosen[side]));
    add_pair(out, both, chosen[BEFORE], chosen[AFTER]);
    return NULL;
}

static bool has_two_counts(const struct profile *profile)
{
    return profile->measures.count == 2 &&
           strcmp(profile_text(profile, profile->measures.items[1].name), FIRST_COUNT_MEASURE) == 0;
}

struct error *side_pairs_within(const struct compared *file, struct side_pairs *out)
{
    const struct compared *const both[] = {file, file};
    const struct profile *profile = file->query->profile;
    if (has_two_counts(profile)) {
        if (file->selection.measure)
            return error_hint(error_new(ERROR_USAGE, "%s has two counts and no other measure", file->name),
                              "leave out --measure");
        add_pair(out, both, NULL, NULL);
        for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
            struct compared *compared = &out->list.items->sides[side];
            VECTOR_PUSH(&out->texts, text_format("%s, %s count", file->name, side_words[side]));
            compared->name = VECTOR_LAST(&out->texts);
            compared->selection.measure = profile_text(profile, profile->measures.items[!side].name);
        }
        return NULL;
    }
    const benchmark_vector *benchmarks = &out->benchmarks[BEFORE];
    out->benchmarks[BEFORE] = benchmarks_of(file->query);
    if (benchmarks->count < 2)
        return error_hint(error_new(ERROR_USAGE, "%s holds only one side of a comparison", file->name),
                          "name two files: wick diff BEFORE AFTER");
    const struct benchmark *only = NULL, *first = benchmarks->items;
    if (file->selection.benchmark)
        TRY(choose_one(file, benchmarks, &only));
    for (const struct benchmark *other = first + 1; other < first + benchmarks->count; other++)
        if (!only || only == first || only == other)
            add_pair(out, both, first, other);
    VECTOR_EACH (pair, &out->list)
        pair->sides[AFTER].rivals = benchmarks->count - 1;
    out->is_interleaved = first->has_readings;
    return NULL;
}

void side_pairs_add_remarks(const struct side_pairs *pairs, struct comparison *comparison)
{
    VECTOR_EACH (remark, &pairs->remarks)
        VECTOR_PUSH(&comparison->remarks, text_copy(*remark));
}

void side_pairs_free(struct side_pairs *pairs)
{
    VECTOR_FREE(&pairs->list);
    VECTOR_FREE(&pairs->names);
    VECTOR_FREE_ALL(&pairs->remarks);
    VECTOR_FREE_ALL(&pairs->texts);
    for (enum diff_side side = 0; side < SIDE_COUNT; side++)
        benchmarks_free(&pairs->benchmarks[side]);
}

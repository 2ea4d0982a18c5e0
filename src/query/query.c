#include "query/query.h"

#include "query/pattern.h"
#include "query/source.h"
#include "query/table.h"
#include "query/transform.h"
#include "query/tree_builder.h"

struct query *query_create(const struct profile *profile, enum grain grain)
{
    struct query *query = NEW(struct query);
    query->profile = profile;
    query->census = census_take(profile);
    query->shape = shape_build(profile, &query->census, grain);
    return query;
}

void query_destroy(struct query *query)
{
    if (!query)
        return;
    census_free(&query->census);
    shape_free(&query->shape);
    free(query);
}

const struct census *query_census(const struct query *query)
{
    return &query->census;
}

// Adds each chosen sample's weight to `sums`, at its node if the shape has those, else at its stack.
static void sum_samples(const struct answer_source *source, double *sums, struct quality_tally *quality)
{
    const struct profile *profile = source->query->profile;
    const struct sample *samples = profile->samples.items;
    const node_id *nodes = source->query->shape.node_of_sample;
    const struct filter filter = source->filter;
    size_t count = profile->samples.count;
    for (size_t start = 0; start < count; start += CENSUS_BLOCK_SIZE) {
        if (!source_needs_block(source, start / CENSUS_BLOCK_SIZE))
            continue;
        for (size_t i = start; i < MIN(start + CENSUS_BLOCK_SIZE, count); i++) {
            size_t ahead = MIN(i + SAMPLES_AHEAD, count - 1);
            __builtin_prefetch(&sums[nodes ? nodes[ahead] : samples[ahead].stack]);
            if (!filter_passes(&filter, &samples[i]))
                continue;
            double weight = filter_weight(&filter, profile, &samples[i]);
            quality->count[samples[i].quality] += sample_count(profile, &samples[i]);
            quality->weight[samples[i].quality] += weight;
            sums[nodes ? nodes[i] : samples[i].stack] += weight;
        }
    }
}

static void weigh_shape(struct answer *answer)
{
    struct answer_source *source = answer->source;
    const struct shape *shape = &source->query->shape;
    AUTO_FREE double *self = NEW_ARRAY(double, shape->tree.nodes.count);
    if (shape->node_of_stack) {
        size_t stack_count = answer->profile->stacks.count;
        AUTO_FREE double *by_stack = NEW_ARRAY(double, stack_count);
        sum_samples(source, by_stack, &answer->quality);
        for (size_t stack = 0; stack < stack_count; stack++)
            self[shape->node_of_stack[stack]] += by_stack[stack];
    } else {
        sum_samples(source, self, &answer->quality);
    }
    source->landings = NEW_ARRAY(node_id, shape->tree.nodes.count);
    answer->tree = tree_weigh(&shape->tree, self, source->landings);
}

static const char *why_empty(const struct answer *answer)
{
    const struct profile *profile = answer->profile;
    if (profile->lost)
        return "The profile is empty: all of its samples were lost.";
    if (answer->source->query->census.samples > 0)
        return "The profile has no weight in this measure. 'wick info' lists the others.";
    if (!profile_fact(profile, "recorder"))
        return "The profile holds no samples.";
    return "The profile holds no samples: the program ran too briefly, or only waited. Give it more work, or "
           "record at a higher rate with -F.";
}

static struct error *no_samples(const struct answer *answer, const struct selection *selection)
{
    struct selection filters = *selection;
    filters.transforms.count = 0;
    AUTO_FREE char *options = selection_describe(&filters);
    struct error *error =
        error_new(ERROR_NOT_FOUND, "no sample of '%s' matches %s", answer->measure, options);
    if (!selection->time_text)
        return error_hint(error, "leave out a filter; 'wick report --by thread' shows where the samples are");

    struct time_range all = {INT64_MAX, 0};
    VECTOR_EACH (block, &answer->source->query->census.blocks)
        all = (struct time_range){MIN(all.start, block->start), MAX(all.end, block->end)};
    return error_hint(error, "the profile's samples lie between %.3fs and %.3fs", (double)all.start / SECOND,
                      (double)all.end / SECOND);
}

static bool matches_marker(const struct call_tree *tree, const bool *matches)
{
    for (label_id label = 0; label < tree->label_count; label++)
        if (matches[label] && tree->labels[label].kind == CODE_MARKER)
            return true;
    return false;
}

// Sets `matches` for a transform that has a pattern, and `*any` if there is something for it to do.
static struct error *match_transform(struct answer *answer, struct transform transform, bool *matches,
                                     bool *any)
{
    const char *option = transform_option(transform.kind);
    bool of_modules = transform.kind == TRANSFORM_COLLAPSE_MODULE;
    TRY(pattern_match(&answer->tree, transform.pattern, of_modules ? PATTERN_MODULE : PATTERN_FUNCTION,
                      matches, any));
    if (transform.kind == TRANSFORM_HIDE && matches_marker(&answer->tree, matches))
        VECTOR_PUSH(&answer->remarks,
                    text_format("--hide '%s' leaves markers such as [cut] in place; --ignore "
                                "drops their stacks",
                                transform.pattern));
    if (*any)
        return NULL;

    struct error *error =
        table_hint(answer, of_modules ? TABLE_MODULE : TABLE_FUNCTION,
                   error_new(ERROR_NOT_FOUND, "%s '%s' matches no %s in the chosen samples", option,
                             transform.pattern, of_modules ? "module" : "function"));
    if (transform.kind == TRANSFORM_FOCUS)
        return error;
    VECTOR_PUSH(&answer->remarks, text_format("%s, so it changes nothing%s%s", error->message,
                                              error->hint ? "; " : "", error->hint ? error->hint : ""));
    error_free(error);
    return NULL;
}

static struct error *apply(struct answer *answer, struct transform transform)
{
    AUTO_FREE bool *matches = NEW_ARRAY(bool, answer->tree.label_count);
    bool any = true;
    if (transform.pattern)
        TRY(match_transform(answer, transform, matches, &any));
    if (!any)
        return NULL;

    AUTO_FREE node_id *moves = NEW_ARRAY(node_id, answer->tree.nodes.count);
    transform_apply(&answer->tree, transform.kind, matches, moves);
    if (answer->tree.nodes.count == 1)
        return error_hint(error_new(ERROR_NOT_FOUND, "%s '%s' drops every sample",
                                    transform_option(transform.kind), transform.pattern),
                          "it drops each stack that has a match; --hide removes only the matching frames");
    answer->source->drops_stacks |= transform.kind == TRANSFORM_FOCUS || transform.kind == TRANSFORM_IGNORE;
    node_id *landings = answer->source->landings;
    for (size_t id = 0; id < answer->source->query->shape.tree.nodes.count; id++)
        landings[id] = moves[landings[id]];
    return NULL;
}

static struct error *fill_answer(const struct selection *selection, struct answer *answer)
{
    const struct census *census = &answer->source->query->census;
    struct filter *filter = &answer->source->filter;
    TRY(filter_make(answer->profile, census, selection, filter));
    answer->measure = filter->measure_name;
    answer->unit = filter->unit;
    answer->unfiltered_total =
        filter->measure == FILTER_COUNT_SAMPLES ? census->samples : census->measure_totals[filter->measure];

    weigh_shape(answer);
    if (answer->unfiltered_total <= 0) {
        answer->why_empty = why_empty(answer);
        return NULL;
    }
    if (answer->tree.nodes.count == 1)
        return no_samples(answer, selection);
    VECTOR_EACH (transform, &selection->transforms)
        TRY(apply(answer, *transform));
    answer->total = answer->tree.nodes.items[0].total;
    return NULL;
}

struct error *query_run(const struct query *query, const struct selection *selection, struct answer *out)
{
    struct answer answer = {.profile = query->profile, .source = NEW(struct answer_source)};
    answer.source->query = query;
    struct error *error = fill_answer(selection, &answer);
    if (error)
        answer_free(&answer);
    else
        *out = answer;
    return error;
}

void answer_free(struct answer *answer)
{
    call_tree_free(&answer->tree);
    VECTOR_EACH (remark, &answer->remarks)
        free(*remark);
    VECTOR_FREE(&answer->remarks);
    if (answer->source) {
        filter_free(&answer->source->filter);
        free(answer->source->landings);
        free(answer->source);
    }
    *answer = (struct answer){0};
}

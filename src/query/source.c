#include "query/source.h"

#include "query/tree_builder.h"

double *filter_class_weights(const struct query *query, const struct filter *filter)
{
    double *weights = NEW_ARRAY(double, query->census.classes.count);
    for (size_t id = 0; id < query->census.classes.count; id++) {
        const struct sample *like = &query->census.classes.items[id].like;
        if (filter_passes_class(filter, like))
            weights[id] = filter_weight(filter, query->profile, like);
    }
    return weights;
}

enum overlap { OVERLAP_NONE, OVERLAP_PART, OVERLAP_ALL };

static enum overlap block_overlap(const struct answer_source *source, size_t block)
{
    struct time_range times = source->query->census.blocks.items[block].times;
    struct time_range wanted = source->chosen->filter.time;
    if (times.start > wanted.end || times.end < wanted.start)
        return OVERLAP_NONE;
    return times.start >= wanted.start && times.end <= wanted.end ? OVERLAP_ALL : OVERLAP_PART;
}

static bool is_in_time(const struct answer_source *source, enum overlap overlap, size_t sample)
{
    return overlap == OVERLAP_ALL ||
           filter_passes_time(&source->chosen->filter, source->query->profile->samples.items[sample].time);
}

static void clear_refused_classes(const struct answer_source *source, size_t *counts)
{
    for (size_t id = 0; id < source->query->census.classes.count; id++)
        if (!filter_passes_class(&source->chosen->filter, &source->query->census.classes.items[id].like))
            counts[id] = 0;
}

static struct weights *start_weights(const struct query *query)
{
    size_t count = query->shape.count;
    struct weights *weights = atomic_exchange(query->spare, NULL);
    if (!weights) {
        weights = NEW(struct weights);
        weights->self = memory_resize(NULL, 2 * count, sizeof(double));
        weights->total = weights->self + count;
    }
    weights->owners = 1;
    memset(weights->self, 0, 2 * count * sizeof(double));
    return weights;
}

void weights_free(struct weights *weights)
{
    if (weights)
        free(weights->self);
    free(weights);
}

static void release_weights(const struct query *query, struct weights *weights)
{
    if (weights && !--weights->owners)
        weights_free(atomic_exchange(query->spare, weights));
}

void query_prepare(const struct query *query)
{
    release_weights(query, start_weights(query));
}

static void sum_totals(const struct shape *shape, struct weights *weights)
{
    const node_id *parent = shape->parent;
    const double *self = weights->self;
    double *total = weights->total;
    for (node_id id = shape->count - 1; id; id--) {
        double sum = total[id] + self[id];
        total[id] = sum;
        total[parent[id]] += sum;
    }
}

void source_weigh(struct answer_source *source)
{
    const struct query *query = source->query;
    const uint32_t *classes = query->census.class_of_sample;
    const node_id *nodes = query->shape.node_of_sample;
    struct chosen *chosen = source->chosen;
    const double *class_weights = chosen->class_weights = filter_class_weights(query, &chosen->filter);
    size_t *counts = chosen->class_counts = NEW_ARRAY(size_t, query->census.classes.count);
    source->weights = start_weights(query);
    double *self = source->weights->self;

    for (size_t block = 0; block < query->census.blocks.count; block++) {
        enum overlap overlap = block_overlap(source, block);
        size_t end = overlap == OVERLAP_NONE ? 0 : block_end(query->profile, block);
        for (size_t i = block * CENSUS_BLOCK_SIZE; i < end; i++) {
            __builtin_prefetch(&self[nodes[i + SAMPLES_AHEAD]], 1);
            if (is_in_time(source, overlap, i)) {
                counts[classes[i]]++;
                self[nodes[i]] += class_weights[classes[i]];
            }
        }
    }
    clear_refused_classes(source, counts);
    sum_totals(&query->shape, source->weights);
}

void source_drop(struct answer_source *source)
{
    const struct shape *shape = &source->query->shape;
    struct weights *old = source->weights, *kept = old->owners == 1 ? old : start_weights(source->query);
    const double *self = old->self;
    const uint8_t *marks = source->lens.marks;
    for (node_id id = 0, count = shape->count; id < count; id++) {
        kept->self[id] = marks[id] & MARK_DROPPED ? 0 : self[id];
        kept->total[id] = 0;
    }
    sum_totals(shape, kept);
    if (kept != old)
        release_weights(source->query, old);
    source->weights = kept;
}

void source_release(struct answer_source *source)
{
    if (!--source->chosen->owners) {
        filter_free(&source->chosen->filter);
        free(source->chosen->class_weights);
        free(source->chosen->class_counts);
        free(source->chosen);
    }
    release_weights(source->query, source->weights);
    lens_free(&source->lens);
    free(source);
}

size_t *source_count_kept(const struct answer_source *source)
{
    const struct query *query = source->query;
    size_t *counts = NEW_ARRAY(size_t, query->census.classes.count);
    if (!source->lens.drops)
        return memcpy(counts, source->chosen->class_counts, query->census.classes.count * sizeof *counts);
    for (size_t block = 0; block < query->census.blocks.count; block++) {
        enum overlap overlap = block_overlap(source, block);
        size_t end = overlap == OVERLAP_NONE ? 0 : block_end(query->profile, block);
        for (size_t i = block * CENSUS_BLOCK_SIZE; i < end; i++)
            if (is_in_time(source, overlap, i))
                counts[query->census.class_of_sample[i]] +=
                    !(source->lens.marks[query->shape.node_of_sample[i]] & MARK_DROPPED);
    }
    clear_refused_classes(source, counts);
    return counts;
}

struct quality_tally source_tally(const struct answer_source *source, const size_t *class_counts)
{
    struct quality_tally tally = {0};
    for (size_t id = 0; id < source->query->census.classes.count; id++) {
        const struct sample *like = &source->query->census.classes.items[id].like;
        tally.count[like->quality] += sample_count(source->query->profile, like) * (double)class_counts[id];
        tally.weight[like->quality] += source->chosen->class_weights[id] * (double)class_counts[id];
    }
    return tally;
}

bool source_has_weight(const struct answer_source *source, const uint8_t *found)
{
    for (node_id id = 1; id < source->query->shape.count; id++)
        if (found[id] & FOUND_STACK && source->weights->self[id] > 0)
            return true;
    return false;
}

// The weight that each node has in a tree of the stacks up to their first match.
static struct weights *weigh_first_matches(const struct answer_source *source, const uint8_t *found)
{
    struct weights *weights = start_weights(source->query);
    for (node_id id = 1; id < source->query->shape.count; id++)
        if (found[id] & FOUND_FIRST)
            weights->self[id] = source_total(source, id);
    sum_totals(&source->query->shape, weights);
    return weights;
}

struct call_tree source_tree(const struct answer_source *source, const uint8_t *found)
{
    const struct shape *shape = &source->query->shape;
    struct weights *own = found ? weigh_first_matches(source, found) : NULL;
    const struct weights *weights = own ? own : source->weights;
    struct call_tree like = {.labels = shape->labels.items, .label_count = shape->labels.count};
    struct tree_builder builder = {.tree = tree_start(&like, 1)};
    AUTO_FREE node_id *merged = NEW_ARRAY(node_id, shape->count);
    for (node_id id = 1; id < shape->count; id++) {
        if (weights->total[id] <= 0) {
            id = shape->end[id] - 1;
            continue;
        }
        node_id landing = merged[shape->parent[id]];
        if (lens_shows(&source->lens, id))
            landing = tree_builder_child(&builder, landing, shape->label[id]);
        merged[id] = landing;
        if (source->lens.marks[id] & MARK_BARE && weights->self[id] > 0)
            landing = tree_builder_child(&builder, landing, LABEL_HIDDEN);
        builder.tree.nodes.items[landing].self += weights->self[id];
    }
    release_weights(source->query, own);
    struct call_tree tree = tree_builder_finish(&builder);
    tree_sum(&tree);
    return tree;
}

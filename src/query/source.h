// The inside of a query and of an answer, for the files of the query layer that go back to the samples.
#pragma once

#include "query/filter.h"
#include "query/shape.h"

struct query {
    const struct profile *profile;
    struct census census;
    struct shape shape;
};

struct answer_source {
    const struct query *query;
    struct filter filter;
    // For each node of the shape that has chosen samples: the answer's node that has their weight, or 0.
    node_id *landings;
    bool drops_stacks; // whether a transform may have
};

// Whether any sample of a block of the census can pass the filter.
static inline bool source_needs_block(const struct answer_source *source, size_t block)
{
    struct time_range times = source->query->census.blocks.items[block];
    return times.start <= source->filter.time.end && times.end >= source->filter.time.start;
}

// Whether the answer includes sample `index`.
static inline bool source_keeps(const struct answer_source *source, size_t index)
{
    const struct shape *shape = &source->query->shape;
    const struct sample *sample = &source->query->profile->samples.items[index];
    if (!filter_passes(&source->filter, sample))
        return false;
    return !source->drops_stacks ||
           source->landings[shape->node_of_stack ? shape->node_of_stack[sample->stack]
                                                 : shape->node_of_sample[index]];
}

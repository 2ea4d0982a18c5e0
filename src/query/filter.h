// A selection's measure and filters, made ready to test the samples of one profile.
#pragma once

#include "query/census.h"

enum { FILTER_COUNT_SAMPLES = -1 };

struct filter {
    int measure; // or FILTER_COUNT_SAMPLES, which takes the samples of every measure
    const char *measure_name;
    enum unit unit;
    bool *threads; // by thread
    bool *cpus;    // by CPU; NULL for all
    struct time_range time;
};

// Refuses what the profile does not have. The caller frees `*out`, which starts as zero, in any case.
MUST_USE struct error *filter_make(const struct profile *profile, const struct census *census,
                                   const struct selection *selection, struct filter *out);
void filter_free(struct filter *filter);

static inline bool filter_passes(const struct filter *filter, const struct sample *sample)
{
    return (filter->measure == sample->measure || filter->measure == FILTER_COUNT_SAMPLES) &&
           filter->threads[sample->thread] && (!filter->cpus || filter->cpus[sample->cpu]) &&
           sample->time >= filter->time.start &&
           sample->time <= filter->time.end - (filter->time.end < INT64_MAX);
}

static inline double filter_weight(const struct filter *filter, const struct profile *profile,
                                   const struct sample *sample)
{
    return filter->measure == FILTER_COUNT_SAMPLES ? sample_count(profile, sample) : sample->weight;
}

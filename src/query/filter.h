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
#define AUTO_FILTER CLEANUP(filter_free)

static inline bool filter_passes_measure(const struct filter *filter, const struct sample *sample)
{
    return filter->measure == sample->measure || filter->measure == FILTER_COUNT_SAMPLES;
}

static inline bool filter_passes_class(const struct filter *filter, const struct sample *sample)
{
    return filter_passes_measure(filter, sample) && filter->threads[sample->thread] &&
           (!filter->cpus || filter->cpus[sample->cpu]);
}

static inline bool filter_passes_time(const struct filter *filter, int64_t time)
{
    return time >= filter->time.start && time <= filter->time.end - (filter->time.end < INT64_MAX);
}

static inline bool filter_passes(const struct filter *filter, const struct sample *sample)
{
    return filter_passes_class(filter, sample) && filter_passes_time(filter, sample->time);
}

static inline double filter_weight(const struct filter *filter, const struct profile *profile,
                                   const struct sample *sample)
{
    return filter->measure == FILTER_COUNT_SAMPLES ? sample_count(profile, sample) : sample->weight;
}

// The weight of the filter's measure in the whole profile.
static inline double filter_profile_total(const struct filter *filter, const struct census *census)
{
    return filter->measure == FILTER_COUNT_SAMPLES ? census->samples
                                                   : census->measure_totals[filter->measure];
}

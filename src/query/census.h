// What one pass over all of a profile's samples tells: totals, who has samples, and where each time is.
// It also sorts the samples into classes, so that later passes read four bytes of each and not thirty-two.
#pragma once

#include "profile/profile.h"
#include "query/selection.h"

enum { CENSUS_BLOCK_SIZE = 256 }; // samples

// The samples that differ only in time and stack. There are few, unless weights vary.
struct sample_class {
    struct sample like;
    int64_t span; // how long each one stands for: its weight if that is time, else 0
    size_t count;
};

// Samples are roughly in order, so a stretch of time needs few blocks.
struct sample_block {
    struct time_range times, cover; // of the samples themselves, and of what they stand for
};

struct census {
    double *measure_totals; // by measure
    bool *thread_sampled;   // by thread
    bool *cpu_sampled;      // by CPU, with NO_CPU
    VECTOR(struct sample_class) classes;
    uint32_t *class_of_sample;
    VECTOR(struct sample_block) blocks;
    double samples; // of all measures
};

MUST_USE struct census census_take(const struct profile *profile);
void census_free(struct census *census);

// A sample stands for the time that ends at it, or for the profile's first moments. Never empty.
static inline struct time_range sample_cover(int64_t time, int64_t span)
{
    if (!span)
        return (struct time_range){time - (time == INT64_MAX), time + (time < INT64_MAX)};
    return time > span ? (struct time_range){time - span, time} : (struct time_range){0, span};
}

static inline size_t block_end(const struct profile *profile, size_t block)
{
    return MIN((block + 1) * CENSUS_BLOCK_SIZE, profile->samples.count);
}

double qualities_sum(const double by_quality[QUALITY_COUNT]);
// Sums counts or weights by quality into `by_grade`.
void grades_sum(const double by_quality[QUALITY_COUNT], double by_grade[GRADE_COUNT]);
// The share of graded stacks that are exact or joined, or -1 if it is not known: a source that marks
// only its cut stacks does not say that none is whole.
double grades_whole_share(const double by_grade[GRADE_COUNT]);

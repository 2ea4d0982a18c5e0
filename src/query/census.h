// What one pass over all of a profile's samples tells: totals, who has samples, and where each time is.
#pragma once

#include "profile/profile.h"
#include "query/selection.h"

enum { CENSUS_BLOCK_SIZE = 4096 }; // samples

struct census {
    double *measure_totals; // by measure
    bool *thread_sampled;   // by thread
    bool *cpu_sampled;      // by CPU, with NO_CPU
    // The times of each block of samples. They are roughly in order, so a stretch of time needs few blocks.
    VECTOR(struct time_range) blocks;
    double quality_counts[QUALITY_COUNT];
    double samples; // the sum of those
};

MUST_USE struct census census_take(const struct profile *profile);
void census_free(struct census *census);

double qualities_sum(const double by_quality[QUALITY_COUNT]);
// Sums counts or weights by quality into `by_grade`.
void grades_sum(const double by_quality[QUALITY_COUNT], double by_grade[GRADE_COUNT]);
// The share of graded stacks that are exact or joined, or -1 if it is not known: a source that marks
// only its cut stacks does not say that none is whole.
double grades_whole_share(const double by_grade[GRADE_COUNT]);

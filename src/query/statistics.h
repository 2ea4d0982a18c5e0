// Quantiles, intervals and tests. They use libc and libm alone, since they also run inside
// programs that benchmark themselves. Any thread may call them.
#pragma once

#include <stddef.h>

struct interval {
    double low, high;
};

void values_sort(double *values, size_t count);
// Interpolates between neighbours. `share` is from 0 to 1, and `count` is at least 1.
double sorted_quantile(const double *sorted, size_t count, double share);
// Holds the true median with at least this confidence, such as 0.95, whatever the distribution. With too few
// values for that (under six for 0.95), it is their whole range.
struct interval sorted_median_interval(const double *sorted, size_t count, double confidence);

// A mean and variance, one value at a time. Zero has none.
struct moments {
    double count, mean, squares;
};

void moments_add(struct moments *moments, double value);
// Of one value, not of the mean; 0 for fewer than two.
double moments_variance(const struct moments *moments);

// For x > 0. Unlike lgamma, it writes to no global.
double log_gamma(double x);

// The chance of `successes` or more in `trials` that each succeed with `chance`. Counts may have fractions.
double binomial_tail(double successes, double trials, double chance);
// The chance that Student's t exceeds `t`. With INFINITY degrees of freedom, that is the normal distribution.
double student_tail(double t, double freedom);
// The t whose tail is this chance, which is above 0 and at most a half.
double student_critical(double tail, double freedom);

// Holm's rule: of `count` tests, call significant those whose p-values are at most the result. The chance of
// any false one is then at most `level`.
double holm_threshold(const double *sorted_p_values, size_t count, double level);

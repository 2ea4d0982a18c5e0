// A benchmark's phases in a profile (profile/phase.h), whoever wrote them, and the filters that choose them.
#pragma once

#include "profile/phase.h"
#include "query/filter.h"

// Whether it has a zone named "actual".
bool profile_has_phases(const struct profile *profile);
// By zone site: whether its zones are phases, or the benchmarks around them. The caller frees it.
MUST_USE bool *phase_sites(const struct profile *profile);

// What a user who has named no phase should see of a benchmark's profile: chooses "actual", unless the
// selection's zone is a phase or a single occurrence. Returns whether it did.
bool selection_choose_usual_phase(struct selection *selection, const struct profile *profile);

// The names that the profile's zones give to benchmarks, in the order of their first starts. They last as
// long as the profile. The caller frees the vector.
MUST_USE text_vector phase_benchmark_names(const struct query *query);

// `wanted` is one of those names, or else its number from 1.
MUST_USE struct error *phase_find_benchmark(const struct query *query, const char *wanted, const char **name);

// One zone of a phase.
struct phase_run {
    struct time_range time;
    enum phase phase;
    uint32_t number;       // as in "actual#3"
    const char *benchmark; // one of phase_benchmark_names, or NULL if it lies in none
    double calls;          // 0 unless the profile says
    bool is_whole;         // both its ends were seen
};

typedef VECTOR(struct phase_run) phase_run_vector;

// In the order of their starts. The caller frees the vector.
MUST_USE phase_run_vector phase_runs(const struct query *query);

// For filter_narrow: these apply `selection->phase` and `selection->benchmark`.
MUST_USE struct error *filter_narrow_to_phase(const struct query *query, const struct selection *selection,
                                              struct filter *filter);
MUST_USE struct error *filter_narrow_to_benchmark(const struct query *query,
                                                  const struct selection *selection, struct filter *filter);
// Whether the latter applies the selection's zone too: beside a benchmark, "actual#3" counts in that alone.
bool selection_counts_in_benchmark(const struct selection *selection);

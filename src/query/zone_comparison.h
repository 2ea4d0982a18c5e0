// Compares a zone's slowest occurrences with its typical ones, to say where their extra time went.
#pragma once

#include "query/zone_occurrences.h"
#include "query/zone_states.h"

enum { SLOW, TYPICAL, GROUP_COUNT };

struct zone_group {
    uint64_t count;            // occurrences
    int64_t shortest, longest; // of those
    uint64_t examined;         // all of them, or an even choice from very many; the rest is about these
    struct state_times times;
    double rough; // the part of those that is estimated
    double samples;
};

enum difference_kind { DIFFERENCE_STATE, DIFFERENCE_ZONE, DIFFERENCE_FUNCTION, DIFFERENCE_KINDS };

struct difference {
    enum difference_kind kind;
    char *name;
    double time[GROUP_COUNT];    // for each occurrence; a zone's or function's own
    double samples[GROUP_COUNT]; // for a function
    bool is_clear;               // more than chance would give. Only times from samples can be unclear
};

struct zone_comparison {
    uint64_t count, left_out; // occurrences; those that are not exact take no part
    struct zone_group groups[GROUP_COUNT];
    bool has_states, has_estimated_states;
    bool is_on_threads; // each zone covers one thread, and not a process or the whole recording
    // Far more samples fell into the slow ones than their time would draw, so it is the samples that made
    // them slow. No functions are then given.
    bool is_slowed_by_samples;
    // By kind, and then by how much more time the slow ones have there. Each kind adds up by itself.
    VECTOR(struct difference) differences;
    // The calls under which most of the extra CPU time, and most of the extra time blocked, lies. NULL if
    // none does.
    char *running_path, *blocked_path;
    VECTOR(struct numbered_occurrence {
        struct occurrence occurrence;
        uint64_t number;
    }) slowest;
    char *verdict; // a few sentences; all else is empty if `groups[SLOW].count` is 0
};

static inline double difference_extra(const struct difference *difference)
{
    return difference->time[SLOW] - difference->time[TYPICAL];
}

// The mean length of the group's occurrences.
double zone_group_mean(const struct zone_group *group);

// The selection's processes, threads and transforms apply to the samples and waits. `*out` starts as zero,
// and the caller frees it in any case.
MUST_USE struct error *zone_compare(const struct zone_scope *scope, const struct selection *selection,
                                    const struct zone_matcher *matcher, struct zone_comparison *out);
void zone_comparison_free(struct zone_comparison *comparison);
#define AUTO_ZONE_COMPARISON CLEANUP(zone_comparison_free)

// For zone_compare. The first adds the functions and the paths, from the stretches of each group.
MUST_USE struct error *zone_compare_stacks(const struct query *query, const struct selection *selection,
                                           const struct stretches stretches[GROUP_COUNT],
                                           struct zone_comparison *comparison);
MUST_USE char *zone_verdict(const struct zone_comparison *comparison);

// Compares two selections, of two profiles or of one: what changed, and whether that is more than noise.
// docs/comparing.md gives the reasoning. Any number of threads may read a comparison.
#pragma once

#include "query/noise.h"
#include "query/table.h"

// All of it is borrowed, and must outlive the comparison.
struct compared {
    const char *name; // for messages: a file or a command
    const struct query *query;
    struct selection selection;
    // If the selection covers the iterations of a benchmark: their times, in order. Weights are then those
    // of one iteration, and the iterations show the noise. Else NULL.
    const struct time_range *iterations;
    size_t iteration_count;
    double calls; // in an iteration of an in-process benchmark, which makes weights those of one call; or 0
    // The nanoseconds of a benchmark's measured runs, or NULL. If both sides have them, they have the last
    // word on a regression.
    const double *times;
    const double *queued_times; // optional, as in pairs.h
    size_t time_count;
    size_t rivals;    // of AFTER, as in pairs.h
    double loop_time; // that was taken off each of a function's times; or 0
    // A benchmark without a profile, in a file whose samples are those of others.
    bool is_unprofiled;
};

// Zero is the default.
struct comparison_options {
    enum table_kind by; // not lines, which move between builds
    // The two sides ran by turns, so the machine's drift hit both alike.
    bool is_interleaved;
    bool has_drift;
    double drift;    // with `has_drift`: how much slower or faster the machine may have been, such as 0.2
    bool normalizes; // scales AFTER to the total of BEFORE, to compare shares
};

enum presence {
    PRESENT_IN_BOTH,
    PRESENT_AFTER,  // it appeared
    PRESENT_BEFORE, // it vanished
    // Nameless code of builds that differ, or are not known to be the same. The row is all such code of one
    // module.
    PRESENT_UNMATCHED,
};

struct comparison_row {
    const char *name;
    const char *module; // "" if it has none
    // For functions and modules: the heaviest that the row stands for on each side, or NULL.
    const struct call_label *labels[SIDE_COUNT];
    enum presence presence;
    uint8_t kind;              // enum code_kind
    bool is_judged;            // it has enough self weight to be significant
    bool stands_out;           // its self weight would be significant if no row could stray (noise.h)
    struct change self, total; // `total` includes what it calls
    double own_change;         // of `self`, less what the other rows changed by in common
};

struct comparison {
    const char *names[SIDE_COUNT];
    enum table_kind by;
    const char *measure, *title;
    enum unit unit;
    size_t iterations[SIDE_COUNT]; // 0 for a side without them
    double scale[SIDE_COUNT];      // what each side's weights were multiplied by
    bool is_normalized, is_per_call;
    bool is_of_windows; // stretches of time that the user chose, and not whole runs

    struct change total;
    bool has_timing;
    struct change timing; // of the medians of the sides' `times`
    double drift;         // that was allowed for, such as 0.2
    double common_change; // what most rows changed by, such as 0.03; 0 unless that is clear

    VECTOR(struct comparison_row) rows; // the largest change of self weight first
    size_t tested;                      // the rows that have enough weight to be judged
    remark_vector remarks;              // sentences that the user must see

    struct comparison_source *source; // its own
};

// Refuses, by name, measures that cannot be converted into each other. A transform that leaves nothing of one
// side is no error: all of the other has then appeared or vanished. The caller frees `*out`, which starts as
// zero, in any case.
MUST_USE struct error *comparison_make(const struct compared sides[SIDE_COUNT],
                                       const struct comparison_options *options, struct comparison *out);
void comparison_free(struct comparison *comparison);
#define AUTO_COMPARISON CLEANUP(comparison_free)

// The change that answers whether it is slower.
static inline const struct change *comparison_verdict(const struct comparison *comparison)
{
    return comparison->has_timing ? &comparison->timing : &comparison->total;
}

// Whether that has grown significantly, and by more than `limit`, such as 0.05, beyond the drift.
bool comparison_regressed(const struct comparison *comparison, double limit);

// Lists up to `most` of the rows that grew most beyond the drift, and returns how many. Where no row has
// clearly done so, they are only the likeliest. Among functions, one without labels is the place of a wait.
size_t comparison_culprits(const struct comparison *comparison, const struct comparison_row **culprits,
                           size_t most);

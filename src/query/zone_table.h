// The statistics of a scope's zones, by name.
#pragma once

#include "query/lengths.h"
#include "query/zone_names.h"
#include "query/zone_states.h"

struct zone_row {
    const char *name;
    uint64_t key;
    zone_site_id site; // of its longest occurrence
    bool has_other_sites;
    uint64_t inexact; // occurrences that are unfinished, misnested or cut
    // These are cut to the scope's time. `total` counts a zone inside another of its name once, and `self`
    // leaves out the zones inside.
    struct state_times self, total;
    int64_t rough; // the part of `total` whose states are estimated
    // These are of whole occurrences. The quantiles are exact unless the lengths are binned.
    struct lengths lengths;
    int64_t median, p99;
    double rank; // what the rows were last sorted by
};

// Borrows the profile.
struct zone_table {
    VECTOR(struct zone_row) rows; // by self time, largest first
    struct zone_names names;
    uint64_t count, inexact;
    struct state_times self;
};

MUST_USE struct zone_table zone_table_make(const struct zone_scope *scope);
void zone_table_free(struct zone_table *table); // accepts zero
#define AUTO_ZONE_TABLE CLEANUP(zone_table_free)

// Sets of states, a bit for each.
enum {
    STATES_RUNNING = 1 << STATE_RUNNING,
    STATES_WAITING = 1 << STATE_RUNNABLE | 1 << STATE_BLOCKED,
    STATES_KNOWN = STATES_RUNNING | STATES_WAITING,
    STATES_ALL = (1 << STATE_COUNT) - 1,
};

static inline double time_in(const struct state_times *times, unsigned states)
{
    double sum = 0;
    for (size_t state = 0; state < STATE_COUNT; state++)
        sum += states >> state & 1 ? (double)times->in[state] : 0;
    return sum;
}

static inline bool zone_row_has_rough_states(const struct zone_row *row)
{
    double unknown = time_in(&row->total, STATES_KNOWN) > 0 ? (double)row->total.in[STATE_UNKNOWN] : 0;
    return is_notably_rough((double)row->rough + unknown, time_in(&row->total, STATES_ALL));
}

// Orders the rows by their self time in those states.
void zone_table_sort(struct zone_table *table, unsigned states);
// By the ranks that the caller gave them, largest first, and then by name.
void zone_table_sort_by_rank(struct zone_table *table);

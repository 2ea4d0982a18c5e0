// HotSpot's performance counters, which jstat shows too, and the pauses of its collectors that they tell of.
// One thread at a time may use each of these.
#pragma once

#include "base/buffer.h"
#include "runtimes/hotspot_layout.h"

enum { HOTSPOT_MOST_COLLECTORS = 4, HOTSPOT_MOST_SPACES = 8 };

// Where the counters are in the process; 0 for one that is missing.
struct hotspot_counters {
    uint64_t unloaded_classes;
    int64_t start_date; // in milliseconds since 1970
    struct hotspot_collector {
        char name[64]; // empty unless its work is all in pauses
        uint64_t count, time, entry, exit;
    } collectors[HOTSPOT_MOST_COLLECTORS];
    uint64_t spaces[HOTSPOT_MOST_SPACES]; // the bytes in use in each
    size_t space_count;
};

// Returns false if there are none, or while the machine is still starting.
bool hotspot_counters_find(struct hotspot_counters *counters, const struct hotspot_layout *layout,
                           struct hotspot_memory *memory);

// A collector's counters say only when its latest pause began and ended, by a clock that started with the
// machine. Zero is one that has not been read.
struct pause_watch {
    bool has_begun;
    struct pause_reading {
        int64_t count, time, entry, exit;
    } first, last;
    int64_t seen_count, seen_time;
};

struct pause {
    int64_t start, end;
};

// Returns true if a pause has ended since the last reading, whose times are known.
bool pause_watch_add(struct pause_watch *watch, struct pause_reading reading, struct pause *pause);
// The pauses since the first reading that fell between two readings. Sets `*time` to their sum.
int64_t pause_watch_missed(const struct pause_watch *watch, int64_t *time);

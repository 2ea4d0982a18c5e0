// What a sampled event is in the model, for recorders and importers alike.
//
// Each event is one measure. A sample is one row, whose weight is its period: how many occurrences it stands
// for. So the measure adds up periods, and "samples" counts rows. Samples that were lost are a row with
// QUALITY_LOST, the stack that profile_add_root gives for that, and the sum of their periods; they also count
// in the profile's `lost`.
#pragma once

#include "profile/profile.h"

// The fact "recorder" of what was read from perf.
#define PERF_RECORDER "perf record"
bool profile_is_from_perf(const struct profile *profile);
// The same for ETW. Its `lost` counts events of any kind and whole buffers, and a note says so.
#define ETW_RECORDER "etw"
bool profile_is_from_etw(const struct profile *profile);
#define EVENTPIPE_RECORDER "eventpipe"
// Whether it is from ETW or from a .nettrace file, of which the same holds.
bool profile_is_from_providers(const struct profile *profile);
// Its `lost` if that counts samples, and else 0.
uint64_t profile_lost_samples(const struct profile *profile);
// Sets a fact that counts something in such a source, unless the count is 0.
void profile_set_count(struct profile *profile, const char *key, uint64_t count);

// `event` is as perf spells it: "cycles:u", "cpu_atom/instructions/". The measure has that
// name, less the kind of core, the period and the wish for precision, so that the samples of
// "cpu_core/cycles/P" and "cpu_atom/cycles/P" add up in "cycles". The kernel's clocks are in nanoseconds, and
// all else is a count. `period` is that of every sample, or 0 if they differ or are not yet known.
uint16_t profile_add_event_measure(struct profile *profile, const char *event, double period);
// That measure's name. The caller frees it.
MUST_USE char *event_measure_name(const char *event);

// A profile has this fact if the addresses of its modules of no known kind count from the module's start.
#define RELATIVE_ADDRESSES_FACT "addresses"

// A source with two counts for each stack, one from before a change, has them in "samples" and then in this.
#define FIRST_COUNT_MEASURE "before"

// For a source whose rows are sums, and which does not say of how many samples, as in a heap profile. Where
// a count of samples is the default, such a profile's first measure serves instead. A source that does say
// has a measure named "samples" beside the others, and is not marked.
void profile_mark_as_sums(struct profile *profile);
bool profile_is_of_sums(const struct profile *profile);

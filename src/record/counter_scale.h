// Makes up for the time in which a sampled event had no counter. A sample gets its weight as it comes, so the
// scale for each stretch is chosen before it, from the readings so far.
#pragma once

#include "base/compiler.h"

#include <math.h>

// Start with a `factor` of 1. The times are in nanoseconds.
struct counter_scale {
    double factor;
    double wanted, running; // at the last reading
    double represented;     // by the stretches so far, at their factors
};

// `wanted` is how long the watched threads have run, and `running` how much of that was with a counter.
static inline void counter_scale_update(struct counter_scale *scale, double wanted, double running)
{
    const double steps = 32; // few different weights keep a file small and its queries fast
    double stretch = MAX(wanted - scale->wanted, 20 * MILLISECOND); // as long as the next may be
    scale->represented += (running - scale->running) * scale->factor;
    scale->wanted = wanted;
    scale->running = running;
    // An event whose first turn has only just begun would else get a huge factor, and then run throughout.
    double most = 1 + (wanted - scale->represented) / stretch;
    scale->factor = running > 0 ? round(steps * MAX(MIN(wanted / running, most), 1)) / steps : 1;
}

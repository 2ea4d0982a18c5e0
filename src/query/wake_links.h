// Finds single waits, and the way from one to the next along wake-ups. Each function gives NULL if there is
// none.
#pragma once

#include "query/query.h"
#include "query/timeline.h"

// The longest wait of a thread within `slack` nanoseconds of `time`, or else its span at that time. The time
// for which a thread was runnable after a wait belongs to that wait, so this gives the blocked span.
const struct span *wait_near(const struct query *query, struct track track, int64_t time, int64_t slack);
// The runnable span that follows a blocked one.
const struct span *wait_tail(const struct query *query, const struct span *wait);
// The waker's own last wait before it ended this one, or else the span in which the waker started.
const struct span *wait_before_wake(const struct query *query, const struct span *wait);
// The first wait that this one's thread ended afterwards.
const struct span *wait_ended_next(const struct query *query, const struct span *wait);

// The pauses in which V8 collects garbage, from breakpoints on the threads that run JavaScript. They go on
// the timeline, and tell when code may have moved. For the recorder's thread.
#pragma once

#include "runtimes/runtime.h"
#include "runtimes/v8_codes.h"

struct v8_pauses;

// Borrows `process`. `landmarks` are addresses in it; if any is 0, no pause is ever known.
MUST_USE struct v8_pauses *v8_pauses_create(const struct runtime_process *process,
                                            const uint64_t landmarks[V8_LANDMARK_COUNT]);
void v8_pauses_destroy(struct v8_pauses *pauses); // accepts NULL

// Watches the thread from now on, unless it does already.
void v8_pauses_watch(struct v8_pauses *pauses, uint32_t tid);
// Passes on the pauses that have ended.
void v8_pauses_attend(struct v8_pauses *pauses, int64_t now);
struct v8_moment v8_pauses_moment(struct v8_pauses *pauses, int64_t time);

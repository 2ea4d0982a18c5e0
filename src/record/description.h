// The facts that a recording keeps about itself.
#pragma once

#include "os/perf_events.h"
#include "record/recording.h"

void describe_recording(struct profile *profile, const struct recording_request *request,
                        const struct perf_events *events);
// `used` is the CPU time that the kernel charged the command with, and `seen` what the profile accounts for.
void describe_omissions(struct profile *profile, int64_t used, int64_t seen, size_t survivors);

// The facts that a recording keeps about itself.
#pragma once

#include "os/perf_events.h"
#include "record/recording.h"

void describe_recording(struct profile *profile, const struct recording_request *request,
                        const struct perf_events *events);

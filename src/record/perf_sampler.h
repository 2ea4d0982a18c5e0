// Sampling through perf events, which needs no privilege on a kernel with default settings.
#pragma once

#include "os/perf_events.h"
#include "record/sampler.h"

extern const struct sampler_kind perf_sampler;
// The same events, with a BPF program on them that copies whole stacks. It needs root.
extern const struct sampler_kind bpf_sampler;

// `sampler` is of this kind.
const struct perf_events *perf_sampler_events(const struct sampler *sampler);

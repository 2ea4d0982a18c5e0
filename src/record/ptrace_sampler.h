// Samples by stopping each running thread for a moment. It needs no perf events and no privilege, and sees
// nothing of the kernel. docs/recorders.md describes it.
#pragma once

#include "record/sampler.h"

extern const struct sampler_kind ptrace_sampler;

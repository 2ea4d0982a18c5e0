// Each thread that a program starts gets a copy of every open event for every CPU, so the seven hundred of
// 'syscalls:*' would add milliseconds to each fork. Two tracepoints see all calls, with the same values: one
// as they start, and one as they end. They carry the others.
#pragma once

#include "os/tracepoints.h"

// Adds the tracepoint with the kernel's `id` and `layout`, to stand in for those whose names start with
// `prefix`. Does nothing if that would spare little.
void call_carriers_add(struct tracepoints *tracepoints, const char *prefix, uint32_t id,
                       const struct tracepoint_layout *layout);

// A thread has one tracer at most, so a debugger that attached during a sample would be refused. One that is
// known by its name gives itself away earlier, when it starts.
#pragma once

#include "base/vector.h"

bool is_debugger(const char *name);
// If `name` is a debugger's, appends each number on the command line of `pid`.
void debugger_targets(uint32_t pid, const char *name, u32_vector *ids);

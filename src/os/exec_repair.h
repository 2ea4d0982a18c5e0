// An exec that happens while wick is attached grants no privileges. So the process repeats it, alone, before
// the new program has made a system call.
#pragma once

#include "os/call_repair.h"

// For a stop of the kind TRACEE_EXECED. The thread may have to run a little first, so it can be at another
// stop afterwards, or at none.
enum repair exec_repair(const struct tracee_stop *stop);

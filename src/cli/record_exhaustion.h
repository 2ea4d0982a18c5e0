// What wick does if it runs out of memory while its command runs.
//
// It cannot record on, and must not end before the command does: a shell would take the terminal back, and a
// container would end. So it starts itself again, which frees everything and lets go of any stopped thread,
// and then only stands between the user and the command.
#pragma once

#include "os/child.h"

// From now on. Borrows `child`, for good.
void record_exhaustion_prepare(const struct child *child);
// Whether this wick was started so.
bool record_exhaustion_has_happened(void);
// Passes signals on until the process of that id ends.
void record_exhaustion_wait(const char *pid);

// A system call does not always say why a thread waits: a futex can stand for anything. The functions on the
// wait's stack can, once they have names.
#pragma once

#include "profile/profile.h"

// The stack without the kernel's frames at its inner end; or all of it, if it has no others.
stack_id wait_user_stack(const struct profile *profile, stack_id stack);

// Corrects the reasons and locks of the profile's waits. Every frame must have its site. It may be repeated.
void runtime_waits_explain(struct profile *profile);

// The name that all runtimes give to a stop of the program for collecting garbage.
#define GC_PAUSE_ZONE "GC pause"

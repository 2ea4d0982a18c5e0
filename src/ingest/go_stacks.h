// Completes the stack of a Go thread from the sample alone, where the copy has one of its two stacks. The
// goroutine may be elsewhere a microsecond later, so a reading of the live process is only the last resort.
#pragma once

#include "ingest/ingest.h"
#include "ingest/stack_walker.h"

// For a walk of `memory` that has ended for want of more. `gap` is the module of a frame that stands for
// missing ones.
void go_stacks_complete(struct stack_walker *walker, struct unwind_space space, struct unwind_memory memory,
                        const struct raw_sample *raw, struct unwind_module *gap, struct stack_walk *walk);

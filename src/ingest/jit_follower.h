// The perf map and the jitdumps of one live process. For the thread of jit_files.c.
#pragma once

#include "ingest/jit_state.h"
#include "symbol/jit_file.h"

MUST_USE struct jit_follower *jit_follower_create(struct jit_process *process);
void jit_follower_destroy(struct jit_follower *follower);
// Takes what it needs out of a NEWS_SEARCH.
void jit_follower_take(struct jit_follower *follower, struct jit_news *request);
// Reads some of what is new. Returns when to call again, or JIT_NEVER once all has been read.
int64_t jit_follower_look(struct jit_follower *follower, int64_t interval, bool is_last);

// Passes what a file tells on to `process`.
struct jit_listener jit_listener_for(struct jit_process *process);
// Whether the file is past the limits, which is then its problem.
bool jit_file_is_too_large(struct jit_file *file, uint64_t size);
// Says in a note what was wrong with a file, and takes back its names from `known_until` on if it could not
// be read further.
void jit_file_conclude(struct jit_file *file, struct jit_process *process, const char *path,
                       int64_t known_until);

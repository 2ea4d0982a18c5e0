// Gives a growing profile's frames their functions and lines, on a thread of its own: debug information can
// take seconds to read, and neither the rings nor the file can wait for that.
#pragma once

#include "ingest/assembler.h"

#include <pthread.h>

struct namer;

// The namer holds `lock` while it changes `profile`. It borrows both, and `search_paths`.
MUST_USE struct error *namer_create(struct profile *profile, pthread_mutex_t *lock,
                                    const text_vector *search_paths, struct namer **out);
// Finishes the tasks first, unless abandoned. Call it without the lock. Accepts NULL.
void namer_destroy(struct namer *namer);

// Call these three with the lock held.
void namer_add(struct namer *namer, const struct naming_task *tasks, size_t count);
bool namer_is_idle(const struct namer *namer);
// From now on the namer leaves the profile alone.
void namer_abandon(struct namer *namer);

// An eventfd that is signalled whenever the namer falls idle.
int namer_idle_fd(const struct namer *namer);

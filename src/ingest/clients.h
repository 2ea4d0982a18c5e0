// Reads what recorded programs say of themselves: the rings of libwick and of the heap's library
// (base/ring_layout.h), and $WICK_MARKS. It works on the sampler's thread, so that records and news of
// processes are in one order, but in turns short enough for that thread to keep up with the kernel.
#pragma once

#include "ingest/client_plan.h"
#include "ingest/ingest.h"

// At low rates, the search for programs with rings waits this long for the sampler's next turn.
#define LONGEST_SEARCH_DELAY (30 * MILLISECOND)
enum { SEARCH_DELAY_PERIODS = 3 };

struct clients;
struct task_process;
struct task_thread;

// Borrows `plan`. `pids` are processes that may be recorded without ever making news. The ingest owns the
// result.
struct clients *clients_create(struct ingest *ingest, struct client_plan *plan, const u32_vector *pids);
void clients_destroy(struct clients *clients); // accepts NULL

// Call on the thread that will wait for them. Each descriptor, unless it is -1, is readable when there is
// work.
enum { CLIENT_DESCRIPTORS = 2 };
void clients_start(struct clients *clients, int descriptors[CLIENT_DESCRIPTORS]);
// Call when ingest has had all events up to `now`. It works for about `budget`, and returns how long it may
// then be left alone. `was_called` says that one of the descriptors may be readable.
int64_t clients_attend(struct clients *clients, int64_t now, int64_t budget, bool was_called);
// Whether the batch should be passed on without waiting for its time.
bool clients_have_plenty(const struct clients *clients);
// Tells the programs to stop writing.
void clients_stop(struct clients *clients);
// Once ingest has had the last event: reads all that is left, and notes what went wrong.
void clients_finish(struct clients *clients);

// Whether a running process has shared memory, and has had to drop records for want of a ring. Accepts NULL.
bool clients_lack_ring(const struct clients *clients, uint32_t pid);

// Ingest calls these just before it acts on such news. All accept NULL.
void clients_before_exit(struct clients *clients, struct event_origin origin);
// Returns false if the news comes late, and has been acted on already.
bool clients_before_exec(struct clients *clients, struct event_origin origin, const char *name);
void clients_before_new_code(struct clients *clients, struct event_origin origin,
                             const struct task_process *process, uint64_t start, uint64_t end);
// For a thread that ingest drops for any reason.
void clients_forget_thread(struct clients *clients, const struct task_thread *thread);

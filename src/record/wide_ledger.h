// What sampling whole CPUs needs between the rings and ingest. Such a timer ticks in the kernel too and
// belongs to no thread, so all that can be missing is what was lost. It also ticks through a task's last
// steps, after the kernel has announced its end. One thread at a time may use a ledger.
//
// Time whose task cannot be known goes to a process 0, which ingest calls "[unknown]".
#pragma once

#include "ingest/ingest.h"

struct wide_ledger;

// Borrows `ingest`. `sees_every_task` is false inside a PID namespace.
MUST_USE struct wide_ledger *wide_ledger_create(struct ingest *ingest, int64_t period, bool sees_every_task);
void wide_ledger_destroy(struct wide_ledger *ledger); // accepts NULL

// Events come in time order. These two pass theirs on to ingest.
void wide_ledger_sample(struct wide_ledger *ledger, const struct raw_sample *raw);
void wide_ledger_exit(struct wide_ledger *ledger, struct event_origin origin);
// The ring had no room for `count` samples before `time`.
void wide_ledger_lose(struct wide_ledger *ledger, uint16_t cpu, int64_t time, int64_t count);
// Whether the ring was last seen full, with its losses yet to be told.
void wide_ledger_set_blind(struct wide_ledger *ledger, uint16_t cpu, bool is_blind);
// At the end. `cpu_time` is how long the timer ran in all, idle time included.
void wide_ledger_lose_rest(struct wide_ledger *ledger, uint16_t cpu, int64_t time, int64_t cpu_time);
// The kernel has paused the timer for ticking too often.
void wide_ledger_throttle(struct wide_ledger *ledger, uint16_t cpu);
// Lets go of the threads that ended a while before `now`.
void wide_ledger_settle(struct wide_ledger *ledger, int64_t now);

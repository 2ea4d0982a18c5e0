// What the three files behind ingest.h share.
#pragma once

#include "ingest/held_stack.h"
#include "ingest/ingest.h"
#include "ingest/tasks.h"

struct ingest {
    int64_t period;
    struct batch batch;
    struct modules modules;
    struct tasks tasks;
    struct stack_walker walker;
    struct held_stack held;
    location_vector stack, copied;        // being put together, outermost first
    VECTOR(struct task_thread *) watched; // those with cut samples of late
    int64_t no_reading_before, retire_time, recycle_time;
    uint64_t retirements;
    ingest_foresight *will_replace;
    void *foresight_context;
    bool expects_absences, has_told_of_memory;
};

// `is_in_exec` says that the thread has been found to be replacing its program.
void ingest_emit_judged(struct ingest *ingest, struct task_thread *thread, int64_t now, bool is_in_exec);
// A thread whose birth was not announced is looked up, if it is still there.
struct task_thread *ingest_thread_of(struct ingest *ingest, struct event_origin origin);
void ingest_reread_mappings(struct ingest *ingest, struct task_process *process, struct event_origin origin);
// No names are better than those of a program that the process may have replaced.
struct task_thread *ingest_relearn_process(struct ingest *ingest, struct event_origin origin);
struct join_context ingest_join_context(struct ingest *ingest, const struct task_thread *thread);

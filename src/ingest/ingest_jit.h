// What the rest of an ingest tells the keeper of generated code.
#pragma once

#include "ingest/ingest.h"
#include "ingest/jit.h"

// Takes the mapping by which a compiler points to its jitdump, and returns false for any other.
bool ingest_jit_take_marker(struct ingest *ingest, struct task_process *process,
                            const struct process_mapping *mapping);
// For memory that is no file's.
void ingest_jit_map(struct ingest *ingest, struct task_process *process,
                    const struct process_mapping *mapping);
void ingest_jit_fork(struct ingest *ingest, struct task_process *child, const struct task_process *parent);
// Whether code has been announced since the last call.
bool ingest_jit_has_changed(struct jit_process *process);
// Passes the caller's reference on to `batch`. While a kept stack has frames of the process, that is put off
// until a call of the second.
void ingest_jit_end(struct jit_process *process, struct batch *batch);
void ingest_jit_pass_ended(struct ingest *ingest);
void ingest_jit_finish(struct ingest *ingest);
// Call once all processes have ended.
void ingest_jit_free(struct ingest *ingest);

// Puts the functions, lines and modules of generated code into a profile.
#pragma once

#include "ingest/jit.h"
#include "profile/profile.h"
#include "symbol/jit_history.h"

// The row for the module of `code`, which may be NULL.
module_id jit_module_row(struct profile *profile, const struct jit_code *code);
// The innermost site at `address`, where `answer` was found. Doubt and ignorance have sites too.
site_id jit_add_site(struct jit_reader *reader, struct profile *profile, const struct jit_process *process,
                     struct jit_answer answer, uint64_t address);

// Stores the machine code of generated functions in a profile, since no file has it.
#pragma once

#include "ingest/jit_naming.h"

// Adds a listing for each of the naming's routines. `machine` is as in ELF.
void generated_code_embed(struct profile *profile, const struct jit_naming *naming, uint16_t machine);

// Runtimes put a function's tier and place in the names that they write to map files. Taking those out makes
// one function of all its compilations.
#pragma once

#include "symbol/jit_code.h"

// The place's texts are in `*text`, which the caller frees.
struct symbol_place jit_split_name(const char *raw, char **text);
bool jit_is_same_function(const struct jit_code *a, const struct jit_code *b);
bool jit_is_v8_name(const char *raw);

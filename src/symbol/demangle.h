// Turns a linker's name for a function into the one that a programmer wrote. Any thread may call these.
#pragma once

#include "base/arena.h"

// The length of `symbol` without its version and without the suffixes of a compiler's copies and parts of
// the function, such as ".cold" and ".constprop.0".
size_t symbol_stem_length(const char *symbol);
bool symbol_is_mangled(const char *symbol);

// The stem of `symbol`, demangled if it is C++ or Rust, without parameters, return type or hash. It stays
// mangled if it is damaged, or if it would grow past a megabyte or take unreasonably long.
MUST_USE const char *demangle(const char *symbol, struct arena *arena);

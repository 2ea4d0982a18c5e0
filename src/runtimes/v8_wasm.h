// WebAssembly functions, which V8 keeps outside its heap. Zero is an empty set.
#pragma once

#include "runtimes/v8_code.h"

struct v8_wasm {
    VECTOR(struct v8_wasm_module *) modules; // the one that was last used comes last
};

void v8_wasm_free(struct v8_wasm *wasm);
// Finds the function at `address`. `instance` is the word that a frame of its module holds, or else 0 for the
// module that was last used.
bool v8_wasm_find(struct v8_wasm *wasm, struct v8_functions *functions, uint64_t instance, uint64_t address,
                  struct v8_code *code);
// Whether what that found is still there.
bool v8_wasm_is_unchanged(const struct v8_memory *memory, const struct v8_code *code);

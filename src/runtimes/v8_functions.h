// The names, files and lines of JavaScript functions, from what all closures of one share (V8's
// SharedFunctionInfo). Texts and scripts last as long as the set, and equal texts have equal addresses.
#pragma once

#include "base/arena.h"
#include "base/index.h"
#include "runtimes/v8_memory.h"

struct v8_script {
    const char *file;
    int32_t id, length, first_line;
    bool has_lines;
    u32_vector line_ends;
};

struct v8_function {
    const char *name;
    const struct v8_script *script; // NULL for WebAssembly
    uint32_t line;                  // or 0
};

// Zero but for `memory` is an empty set.
struct v8_functions {
    struct v8_memory memory;
    struct arena arena;
    text_vector texts;
    VECTOR(struct v8_script *) scripts;
    struct index text_index, script_index;
    byte_buffer text;
    size_t line_count; // of all scripts
};

void v8_functions_free(struct v8_functions *functions);
const char *v8_functions_keep_text(struct v8_functions *functions, const char *text);

// Returns false for anything but a function with a script, and so for a built-in one.
bool v8_function_read(struct v8_functions *functions, uint64_t shared, struct v8_function *out);
// Tells a function from another that has taken its address. 0 if none is there.
uint64_t v8_function_fingerprint(struct v8_memory *memory, const struct v8_object *shared);
// The line of the character at `position`, or 0 if that is unknown.
uint32_t v8_script_line(const struct v8_script *script, int64_t position);

// Where one build of V8 keeps what wick reads. Its "postmortem" symbols (v8dbg_*) give part of that, and a
// table by version gives the rest. Offsets are in bytes from an object's start.
#pragma once

#include "binary/image.h"

#define V8_KNOWN_NODES "18, 20, 22 and 24 to 26"

struct v8_version {
    uint8_t major, minor, node;
    uint8_t closure_shared, shared_scope, shared_script;
    uint8_t function_scope_type;
    bool scope_starts_with_position;
    uint8_t bytecode_positions;
    bool positions_have_two_flags;
    uint8_t code_header; // the bytes in front of the instructions
    uint8_t code_data, code_positions, code_flags, code_size, regexp_kind;
    uint8_t deopt_literals, deopt_shared; // as indices
    uint8_t wasm_instance, wasm_module, wasm_code_size, wasm_code_index;
};

enum v8_constant {
    V8_TAGGED_SIZE,
    V8_SHARED_TYPE,
    V8_SCOPE_TYPE,
    V8_SCRIPT_TYPE,
    V8_DEBUG_INFO_TYPE,
    V8_BYTECODE_TYPE,
    V8_INTERPRETER_DATA_TYPE,
    V8_CODE_TYPE,
    V8_WASM_MODULE_TYPE,
    V8_BASELINE_KIND,
    V8_BYTECODE_HEADER,
    V8_WASM_FRAME,
    V8_BYTECODE_REGISTER,
    V8_OFFSET_REGISTER,
    V8_MAJOR,
    V8_MINOR,
    V8_STREAM_TYPE, // of the object that holds instructions; old versions lack it, and use the code's own
    V8_CONSTANT_COUNT,
};

enum v8_landmark { V8_PAUSE_BEGINS, V8_PAUSE_ENDS, V8_FULL_COLLECTION, V8_LANDMARK_COUNT };

struct v8_layout {
    const struct v8_version *version; // NULL if this build cannot be read
    uint32_t constants[V8_CONSTANT_COUNT];
    uint64_t landmarks[V8_LANDMARK_COUNT]; // functions' addresses in the file, or 0
    uint8_t bytecode_sizes[3][256];        // by the width of the operands; zeros if unknown
};

// Whether the file holds Node.js, of any version.
bool v8_is_in(const struct image *image);
void v8_layout_read(const struct image *image, struct v8_layout *layout);
// NULL if there is no such version.
const struct v8_version *v8_version_find(uint32_t major, uint32_t minor);

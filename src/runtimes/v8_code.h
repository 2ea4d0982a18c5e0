// One function in one of V8's tiers, with the source of each of its instructions.
#pragma once

#include "runtimes/v8_functions.h"
#include "symbol/symbolizer.h"

enum v8_tier {
    V8_BYTECODE,
    V8_BASELINE,
    V8_OPTIMIZED,
    V8_WASM,
    V8_REGEXP,
    V8_STUB, // this and the one before have no function
};

struct v8_position {
    uint32_t offset;  // in the code or bytecode
    uint32_t line;    // or 0
    uint32_t inlined; // counts from 1 in the code's `inlined`; 0 in its own function
};

// Zero is empty.
struct v8_code {
    uint64_t start, size; // bytecode goes by the word that frames hold, and has the size 1
    enum v8_tier tier;
    uint64_t data;                // baseline code's bytecode; optimised code's tables; WebAssembly's record
    uint64_t position_table;      // in the heap
    uint64_t shared, fingerprint; // of its function
    uint32_t frameless_size;      // of the instructions before its frame is made

    struct v8_function function;
    VECTOR(struct v8_position) positions;
    VECTOR(struct v8_inlined {
        struct v8_function function;
        struct v8_position call;
    }) inlined;

    int64_t seen;     // when it was last found in the heap
    uint64_t closure; // the latest that ran it
    bool is_announced;
    int64_t named; // the time of the latest frame that its announcement has named
};

void v8_code_free(struct v8_code *code);

// Fills in the first five fields, if instructions in V8's heap start at `start`.
bool v8_code_read_header(struct v8_memory *memory, uint64_t start, struct v8_code *code);
// The same for the nearest that start at or before `address`. If there are none, `code->start` is how far
// back it has looked.
bool v8_code_search(struct v8_memory *memory, uint64_t address, struct v8_code *code);
// The bytecode that a function runs, or 0.
uint64_t v8_bytecode_of(struct v8_memory *memory, const struct v8_object *shared);
// The function that optimised code was made for, or 0.
uint64_t v8_optimized_function(struct v8_memory *memory, const struct v8_code *code);
// Reads the rest, given `shared`. Returns false if that is not the function of this JavaScript code.
bool v8_code_read_function(struct v8_functions *functions, uint64_t shared, struct v8_code *code);

// The source of the instruction at `offset`, or that of the function's start.
struct v8_position v8_code_position(const struct v8_code *code, uint64_t offset);
// Fills `places`, innermost first, and returns how many there are.
enum { V8_MOST_PLACES = 64 };
size_t v8_code_places(const struct v8_code *code, struct v8_position position,
                      struct symbol_place places[V8_MOST_PLACES]);

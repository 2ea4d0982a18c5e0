// Says which code a frame was running, and remembers it by address.
//
// The heap is read some milliseconds after the frame was. Code and bytecode move and die only in a full
// collection, so what was read holds from one of those to the next. Where they are not known, a
// reading counts only if the frame's closure leads to the same function.
#pragma once

#include "runtimes/v8_wasm.h"

// Zero but for `functions.memory` is an empty set.
struct v8_codes {
    struct v8_functions functions;
    struct v8_wasm wasm;
    VECTOR(struct v8_code *) sorted;
    size_t position_count; // of them all
    // Where a long search has found nothing.
    struct v8_void {
        uint64_t start, end;
        int64_t until;
    } voids[16];
    size_t next_void;
    // Is told of code that is forgotten. May be NULL.
    void (*forget)(void *context, const struct v8_code *code);
    void *context;
};

// When a frame was, and what is known of full collections around then.
struct v8_moment {
    int64_t time, now;
    int64_t quiet_from; // none ended between this and `time`; INT64_MAX if that is not known
    enum { V8_QUIET, V8_UNWATCHED, V8_COLLECTED } since; // between `time` and `now`
};

// What a frame holds; each may be 0.
struct v8_clues {
    uint64_t closure, wasm_instance;
};

void v8_codes_free(struct v8_codes *codes);

// These return NULL if they cannot tell. A code lasts until the next call of either.
struct v8_code *v8_codes_find(struct v8_codes *codes, const struct v8_moment *moment, uint64_t address,
                              struct v8_clues clues);
struct v8_code *v8_codes_find_bytecode(struct v8_codes *codes, const struct v8_moment *moment,
                                       uint64_t bytecode, uint64_t closure);

// The shared function that a closure has now, or 0. Young closures move at every collection.
uint64_t v8_closure_function(struct v8_memory *memory, uint64_t closure);

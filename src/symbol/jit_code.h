// What is known of one stretch of generated code. Everything in it is borrowed.
#pragma once

#include "symbol/symbolizer.h"

// As a time: since before the recording, or not before its end.
#define JIT_ALWAYS INT64_MIN
#define JIT_NEVER INT64_MAX

#define JIT_UNNAMED "[generated code]"
#define JIT_ADDRESS_LIMIT (UINT64_C(1) << 57)

// The source of the instructions from `offset` up to the next line's. A caller is looked up by its return
// address minus one.
struct jit_line {
    uint32_t offset;             // from the code's start; ascending
    uint32_t first_place, count; // in the code's `places`, innermost first; a count of 0 means unknown
};

struct jit_code {
    uint64_t start, size;
    // When it came to be there. A source that knows only bounds gives the latest in `time`, and sets
    // `earliest`: a sample between the two is in doubt if other code was there before.
    int64_t time, earliest;
    bool has_earliest;

    // Equal names are one function, so leave out tiers and addresses. With `is_raw`, the name is as a runtime
    // writes it in a map file, and jit_names.h takes it apart.
    const char *name;
    bool is_raw;
    const char *file; // or NULL
    uint32_t line;    // or 0

    const char *module; // the path or name of what it was compiled from, such as an assembly; or NULL

    // The rest is optional. A place without a function is in the code's own.
    const struct jit_line *lines;
    size_t line_count;
    const struct symbol_place *places;
    size_t place_count;
    struct bytes instructions; // all `size` bytes
    struct bytes eh_frame;     // describes the code, if it is taken to lie at `eh_frame_address`
    uint64_t eh_frame_address;
    struct bytes sighting; // what memory held at its start when a map told of it, which may be later code
};

// A kept code is a deep copy that never changes, and lasts until each holder, on any thread, has released it.
MUST_USE const struct jit_code *jit_code_keep(const struct jit_code *code);
// These two accept NULL.
void jit_code_share(const struct jit_code *kept);
void jit_code_release(const struct jit_code *kept);

// Code that frames lie in, for a listing of its instructions.
struct jit_routine {
    const struct jit_code *code; // a kept one
    uint64_t offset, address;    // of its start: in its module, and in the process
    struct bytes instructions;
};

// Names the instructions of one code. Zero is ready for jit_reader_open.
struct jit_reader {
    const struct jit_code *code;
    char *text; // holds the parts of a raw name
    struct symbol_place own;
    place_list places;
};

// Borrows `code`.
void jit_reader_open(struct jit_reader *reader, const struct jit_code *code);
// The places last until the next call, and their texts until the next code.
struct symbol_answer jit_reader_find(struct jit_reader *reader, uint64_t offset);
void jit_reader_free(struct jit_reader *reader);

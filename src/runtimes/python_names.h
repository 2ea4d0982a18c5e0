// Names the frames of one Python process, and remembers what it has read. For the recorder's thread.
#pragma once

#include "base/index.h"
#include "ingest/batch.h"
#include "ingest/jit.h"
#include "runtimes/python_code.h"

struct known_code {
    uint64_t address;
    uint32_t version;
    bool is_named, is_hidden;
    struct python_code code;
};

struct known_place {
    uint32_t code, label; // the first is a position among the codes, plus one
    uint64_t instruction;
};

// Set the first two, and leave the rest zero.
struct python_names {
    struct python_heap heap;
    struct jit_process *jit; // its own reference

    VECTOR(struct known_code) codes;
    VECTOR(struct known_place) places;
    struct index code_index, place_index;
    uint32_t unnamed_label;
    size_t spent; // bytes, roughly
};

// Returns false for a frame that Python's own tracebacks leave out.
bool python_names_find(struct python_names *names, const struct python_frame *frame, struct location *out);
void python_names_free(struct python_names *names);

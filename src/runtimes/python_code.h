// Reads the name, file and lines of a CPython code object. The memory is newer than the frame that ran the
// code, and is untrusted, so the object may be gone or may be anything.
#pragma once

#include "base/buffer.h"
#include "runtimes/python_layout.h"

// One thread at a time may use it. The last three start as 0.
struct python_heap {
    const struct python_build *build;
    // Fails unless it can read it all.
    bool (*read)(void *context, uint64_t address, void *into, size_t size);
    void *context;
    uint64_t code_type, text_type, bytes_type;
};

struct python_code {
    char *name, *file; // in UTF-8
    uint32_t first_line;
    uint64_t instructions; // their address
    byte_buffer lines;
};

// Fails unless the code of that version is still there. Free `*code` in either case.
bool python_code_read(struct python_heap *heap, uint64_t address, uint32_t version, struct python_code *code);
void python_code_free(struct python_code *code);
// The line of the instruction at that address, or 0.
uint32_t python_code_line(const struct python_code *code, uint64_t instruction);

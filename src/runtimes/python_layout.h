// Which CPython a file holds, and where that keeps things.
#pragma once

#include "binary/image.h"
#include "os/bpf/python.h"

#define PYTHON_KNOWN_VERSIONS "3.12 to 3.14"

// Offsets in the objects that name a frame.
struct python_objects {
    bool is_free_threaded;
    uint16_t type, size; // in any object, and in one of variable size
    uint16_t code_file, code_name, code_lines, code_first_line, code_instructions;
    uint16_t bytes_data;
    uint16_t text_length, text_state, text_ascii;
    uint16_t text_kind_shift;
};

// Addresses are the file's.
struct python_build {
    char version[16]; // empty if it is not known
    struct python_layout layout;
    struct python_objects objects;
    uint64_t loop_start, loop_end; // of the function that interprets
};

bool python_is_in(const char *file_name, const struct image *image);
// Returns false for one whose frames cannot be read. The version is set in any case.
bool python_build_read(const struct image *image, struct python_build *build);

// Reads the two files in which compilers tell profilers of their code, as they grow: the perf map, which has
// a line for each function, and the jitdump. One thread at a time may use a reader.
#pragma once

#include "base/buffer.h"
#include "symbol/jit_code.h"

// What they are given lasts for the call.
struct jit_listener {
    void (*add)(void *context, const struct jit_code *code);
    void (*move)(void *context, int64_t earliest, int64_t time, uint64_t from, uint64_t to);
    void *context;
};

// Set `listener` and leave the rest zero.
struct jit_file {
    struct jit_listener listener;
    // Between when the bytes in hand were written, for the caller to set. It is all that is known of a map's
    // lines, and of a dump's records whose times are not between `first_time` and `latest`.
    int64_t earliest, latest;
    int64_t first_time;
    bool has_other_clock; // than the dump's, which makes all its times useless

    enum { JIT_FILE_UNKNOWN, JIT_FILE_MAP, JIT_FILE_DUMP } format;
    const char *problem; // static; once it is set, nothing more is read
    uint32_t pid;        // from a dump's header
    size_t code_count, bad_lines;
    int64_t last_time; // of a dump's latest code

    // The reader's own.
    byte_buffer partial; // a line or a record
    bool is_in_long_line;
    byte_buffer line_record, unwind_record; // for the code that comes next
    VECTOR(struct jit_line) lines;
    place_list places;
};

void jit_file_read(struct jit_file *file, struct bytes next);
// For when no more will come. Code whose entry is cut short gets no name, and so not that of earlier code.
void jit_file_finish(struct jit_file *file);
void jit_file_free(struct jit_file *file);

// For jit_file.c. Each reads what is whole at the start of `bytes`, and returns its size.
size_t perf_map_read(struct jit_file *file, struct bytes bytes);
size_t jitdump_read(struct jit_file *file, struct bytes bytes);
// The place of the code in an entry that is cut short, as far as it says.
struct jit_code perf_map_read_rest(struct jit_file *file);
struct jit_code jitdump_read_rest(const struct jit_file *file);
bool jitdump_starts(struct bytes start);

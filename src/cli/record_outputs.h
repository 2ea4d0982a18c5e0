// The files that a recording writes: .wick files while it runs, and the other formats at its end. One that
// fails is reported and given up, and the others go on. Zero is an empty set.
#pragma once

#include "base/buffer.h"
#include "cli/export_file.h"

struct record_outputs {
    VECTOR(struct record_output {
        const char *path;
        const struct export_format *format; // NULL for a .wick file
        struct output_file *file;           // NULL once given up
        byte_buffer backlog;                // empty once its reader has taken all
        size_t sent;                        // of the backlog
        uint64_t size;
    }) list;
    byte_buffer kept; // the .wick file so far, if a format needs more than sums
    bool keeps_file, has_stream, uses_standard_output, has_failed;
};

// Checks that each can be written, and leaves the previous files as they are. Borrows the paths.
MUST_USE struct error *record_outputs_open(struct record_outputs *outputs, const text_vector *paths);
// Appends to the .wick files, which take their names with their first bytes. Empties `bytes`. It never waits
// for the reader of a pipe.
void record_outputs_stream(struct record_outputs *outputs, byte_buffer *bytes);
bool record_outputs_are_behind(const struct record_outputs *outputs);
void record_outputs_finish(struct record_outputs *outputs, const struct profile *profile);
// Writes a flight recorder's save beside each output, under a name with the date. `bytes` is its .wick file,
// and is emptied.
void record_outputs_save(struct record_outputs *outputs, const struct profile *profile, byte_buffer *bytes);
// The first .wick file that is not standard output, or "-".
const char *record_outputs_saved_path(const struct record_outputs *outputs);
// Says what was written, and what to type next.
void record_outputs_print(const struct record_outputs *outputs, const struct profile *profile,
                          bool has_waited);
void record_outputs_free(struct record_outputs *outputs);

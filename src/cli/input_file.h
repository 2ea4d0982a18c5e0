// The FILE of a command line, read as a profile.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/arguments.h"
#include "profile/profile.h"

// `path` is a file or a pipe in any format that wick imports; "-" is standard input, and NULL the default.
// `arguments`, which may be NULL, give --symbols. The caller owns `*out`, which is set only on success.
MUST_USE struct error *input_file_load(const char *path, const struct arguments *arguments,
                                       struct profile **out);
// What to call `path` in a message.
const char *input_file_name(const char *path);

// The same in steps. One thread at a time may use a file.
struct input_file {
    const char *path;
    int descriptor;
    bool is_regular;
    struct mapping *mapped;
    struct bytes mapping; // all of a regular file; if this is empty, the file is read as a stream
    byte_buffer content;  // of a stream: what was read, less what the caller has removed
    uint64_t size_read;
    bool has_ended;
};

// Close `file` whether or not this succeeds.
MUST_USE struct error *input_file_open(const char *path, struct input_file *file);
void input_file_close(struct input_file *file);
// Waits for the next bytes of a stream, or for its end. `progress` may be NULL.
MUST_USE struct error *input_file_read_more(struct input_file *file, struct progress *progress);
// Reads the rest and makes the profile.
MUST_USE struct error *input_file_import(struct input_file *file, const struct arguments *arguments,
                                         struct progress *progress, struct profile **out);
// Puts the file's name in front of an error of those two. NULL passes through.
MUST_USE struct error *input_file_failure(const struct input_file *file, struct error *error);

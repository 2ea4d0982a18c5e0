// A file being written, such that a failure leaves the previous one as it was.
//
// The bytes go to a new file beside the target, which takes the target's name on output_file_finish or
// output_file_publish. It has mode 0600, since profiles tell much about a program, and under sudo it belongs
// to the calling user. A symbolic link is followed. Standard output ("-", /dev/stdout), devices and FIFOs
// are written in place, and are never replaced or given away. One thread at a time may use one file.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct output_file;

// Fails at once if `path` cannot be written. The caller owns `*out`, which is set only on success.
MUST_USE struct error *output_file_create(const char *path, struct output_file **out);
// Not buffered.
MUST_USE struct error *output_file_write(struct output_file *file, const void *data, size_t size);
// Writes what can be written without waiting for a reader, from `*done` on, and moves that along.
MUST_USE struct error *output_file_offer(struct output_file *file, struct bytes bytes, size_t *done);
// For a file that must be readable while it grows: it takes its name now, the previous file becomes NAME.old,
// and writing goes on. Does nothing the second time. If the previous file cannot be moved, this one takes a
// spare name, and is published though there is an error.
MUST_USE struct error *output_file_publish(struct output_file *file);
// Only moves the previous file, if there is one, to NAME.old.
MUST_USE struct error *output_file_retire_previous(struct output_file *file);
// Has output_file_finish do that, where it can.
void output_file_keep_previous(struct output_file *file);
// Ends the writing. A file that was not published now replaces the previous one.
MUST_USE struct error *output_file_finish(struct output_file *file);
// A file that was neither published nor finished is dropped. Accepts NULL.
void output_file_destroy(struct output_file *file);

static inline void output_file_release(struct output_file **file)
{
    output_file_destroy(*file);
}
#define AUTO_OUTPUT_FILE CLEANUP(output_file_release)

const char *output_file_name(const struct output_file *file);
bool output_file_is_published(const struct output_file *file);
// Whether two files that are not yet published would end up in one place.
bool output_file_is_same(const struct output_file *a, const struct output_file *b);
bool output_file_is_terminal(const struct output_file *file);
// Whether the bytes go to wick's own standard output, under whatever name.
bool output_file_is_standard(const struct output_file *file);

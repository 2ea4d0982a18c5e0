// The .wick file, specified in docs/format.md. Both sides work on bytes; the caller does the I/O.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

// Turns a profile into a file, all at once or bit by bit while it grows.
struct file_writer;

// Borrows `profile`, which may change between calls, but not during one.
MUST_USE struct file_writer *file_writer_create(const struct profile *profile);
void file_writer_destroy(struct file_writer *writer); // accepts NULL

// Appends to `out` the chunks for `samples`, with the rows that they use and all that changed since the last
// call: frames that got a name, threads that got another, facts, notes, the duration and the lost count.
// The bytes given so far always make a file that opens. `samples` need not be in the profile's own table.
void file_writer_add(struct file_writer *writer, const struct sample *samples, size_t count,
                     byte_buffer *out);
// Appends the last changes and the mark that tells a whole file from a truncated one.
void file_writer_end(struct file_writer *writer, byte_buffer *out);

bool file_is_wick(struct bytes start);
// Damage and truncation cost what they hit and become notes; only a file with nothing to read is an error.
// The caller owns `*out`, which is set only on success, is finished, and does not borrow `file`.
MUST_USE struct error *file_read(struct bytes file, struct profile **out);

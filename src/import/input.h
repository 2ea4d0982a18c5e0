// The bytes that an importer reads: from a file or a pipe, already unpacked, and for text in UTF-8 with no
// byte order mark. One thread at a time may use an input.
//
// An importer takes lines, blocks or records, which costs memory for one at a time, or else all the bytes.
// What it is given lives until its next call here. A failure to read looks like the end; import.c reports it
// in place of the importer's result, and adds the note for compressed data that is cut short.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/progress.h"

// The most of a stream that is held in memory at once: a record or all of it.
#define INPUT_MAX_HELD_SIZE (2048 * MIB)
#define INPUT_MAX_LINE_SIZE (64 * MIB)

// Where an input gets its bytes: a file, or a decoder that reads another input.
struct input_source {
    // Sets `*got` to 0 at the end only. A decoder sets `*is_cut` if that end came too early.
    struct error *(*read)(void *context, uint8_t *to, size_t room, size_t *got, bool *is_cut);
    void (*close)(void *context); // may be NULL
    void *context;
};

struct input {
    uint64_t offset; // of the next byte, for messages
    size_t line;     // how many lines were taken
    // Known at the end: whether compressed or UTF-16 data stopped early, and whether the last line taken had
    // no newline.
    bool is_cut, lacks_newline;

    // The input's own.
    struct input_source source;
    struct bytes whole; // all that `source` will give, if that is in memory anyway
    struct progress *progress;
    byte_buffer buffer;
    size_t position; // in the buffer
    bool has_ended;
    struct error *error;
    struct input *below;
};

// `whole` may be empty. With no `source.read` it is all there is. `progress` may be NULL.
MUST_USE struct input *input_create(struct input_source source, struct bytes whole,
                                    struct progress *progress);
// Takes `below`, which `decoder` reads.
MUST_USE struct input *input_create_over(struct input *below, struct input_source decoder);
void input_destroy(struct input *input);
// Gives away the failure to read that came first, or NULL.
MUST_USE struct error *input_take_error(struct input *input);

// For an input at its end whose source has gone on to another file.
void input_restart(struct input *input);

// The bytes that come next, without taking them: at least `wanted`, unless the input ends before.
struct bytes input_peek(struct input *input, size_t wanted);
// Takes bytes that input_peek gave. They stay where they are until the next call that reads.
static inline void input_skip(struct input *input, size_t size)
{
    input->position += size;
    input->offset += size;
}
// Takes the next bytes, however many are at hand. They may be changed. Returns false at the end.
bool input_block(struct input *input, struct bytes *block);
// Takes a line, without its LF or CRLF. Returns false at the end. The last line of cut data is left out.
bool input_line(struct input *input, struct bytes *line);
// Takes all that is left, which then lives as long as the input. A plain file is mapped, not copied.
struct bytes input_all(struct input *input);
// The same for text. The last line of cut data is left out.
struct bytes input_all_lines(struct input *input);
// Takes all that is left, for an input that goes on to other files. The caller frees `*out`, which is set
// only on success.
MUST_USE struct error *input_copy_rest(struct input *input, byte_buffer *out);

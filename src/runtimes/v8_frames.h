// Names the frames of JavaScript in one process, and takes the stack walker through them and through V8's
// built-in functions, which have no unwind tables. For the recorder's thread.
#pragma once

#include "ingest/jit.h"
#include "runtimes/v8_pauses.h"

struct v8_frames;

// Borrows all it is given. `image` is the file that holds V8, and is only compared with those of frames.
MUST_USE struct v8_frames *v8_frames_create(struct jit_process *jit, struct v8_memory memory,
                                            const struct image *image, struct v8_pauses *pauses);
void v8_frames_destroy(struct v8_frames *frames); // accepts NULL
// As a visitor's.
enum jit_step v8_frames_visit(struct v8_frames *frames, struct jit_frame *frame);

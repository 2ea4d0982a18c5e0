// Follows a thread's chain of CPython frames, which lie on the heap and so are in no copy of its stack. The
// kernel's program and wick's own reader both take these steps, while the thread stands still.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

// Where one interpreter keeps things.
struct python_layout {
    __u64 interpreters; // the address of the pointer to the first
    __u32 interpreter_next, interpreter_threads;
    __u16 thread_next, thread_id, thread_frame;
    __u16 frame_instruction, frame_owner, code_version;
    __u32 is_frame_indirect; // `thread_frame` leads to a pointer to the frame
};

struct python_frame {
    __u64 address, code, instruction;
    __u32 version; // tells the code from a later one at its address
    // Stands for no function. It lies in the C frame of the interpreter's loop that runs those before it.
    __u32 is_entry;
};

enum python_phase {
    PYTHON_AT_HINT,
    PYTHON_AT_INTERPRETER,
    PYTHON_AT_THREAD,
    PYTHON_AT_FRAME, // as the last phase: there were too many
    PYTHON_WHOLE,
    PYTHON_FAILED,
};

enum {
    PYTHON_FRAME_SIZE = 80, // up to the last field that is read
    PYTHON_HEADER_SIZE = 256,
    PYTHON_MOST_FRAMES = 2040,
    PYTHON_MOST_STEPS = 8192,
    PYTHON_ENTRY_OWNER = 3, // and up
};

// Among the pieces of a stack's copy, the reading has this address, which no stack can have.
#define PYTHON_READING_ADDRESS (3ULL << 62)

// The frames follow it, innermost first, from PYTHON_HEADER_SIZE on.
struct python_reading {
    struct python_layout layout;
    __u64 tid; // in the thread's own PID namespace
    __u64 at, interpreter;
    __u64 thread; // its state: at first a hint or 0, and then the one that was found
    __u32 phase, count;
    __u32 has_met_thread;
    union {
        __u64 words[PYTHON_FRAME_SIZE / 8];
        __u8 bytes[PYTHON_FRAME_SIZE];
    } frame;
};

// Fails unless it can read it all.
typedef bool python_read(void *context, __u64 address, void *into, __u32 size);

#define PYTHON_STEP static inline __attribute__((always_inline))

PYTHON_STEP __u64 python_word(python_read *read, void *context, __u64 address)
{
    __u64 word = 0;
    return read(context, address, &word, sizeof word) ? word : 0;
}

// A thread may have a state in each interpreter, and the newest come first.
PYTHON_STEP void python_try_thread(struct python_reading *reading, python_read *read, void *context)
{
    const struct python_layout *layout = &reading->layout;
    __u64 thread = reading->at, frame = 0;
    if (thread && python_word(read, context, thread + layout->thread_id) == reading->tid) {
        reading->has_met_thread |= reading->phase == PYTHON_AT_THREAD;
        frame = python_word(read, context, thread + layout->thread_frame);
        if (layout->is_frame_indirect)
            frame = python_word(read, context, frame);
    }
    if (frame) {
        reading->thread = thread;
        reading->at = frame;
        reading->phase = PYTHON_AT_FRAME;
    } else if (reading->phase == PYTHON_AT_HINT) {
        reading->at = layout->interpreters;
        reading->phase = PYTHON_AT_INTERPRETER;
    } else if (thread) {
        reading->at = python_word(read, context, thread + layout->thread_next);
    } else {
        reading->at = reading->interpreter + layout->interpreter_next;
        reading->phase = PYTHON_AT_INTERPRETER;
    }
}

PYTHON_STEP void python_next_interpreter(struct python_reading *reading, python_read *read, void *context)
{
    reading->interpreter = python_word(read, context, reading->at);
    reading->at = python_word(read, context, reading->interpreter + reading->layout.interpreter_threads);
    reading->phase = reading->interpreter      ? PYTHON_AT_THREAD
                     : reading->has_met_thread ? PYTHON_WHOLE
                                               : PYTHON_FAILED;
}

// Leaves out the version, which the two readers get in different ways.
PYTHON_STEP bool python_take_frame(struct python_reading *reading, python_read *read, void *context,
                                   struct python_frame *frame)
{
    const __u64 tags = 3;
    __u64 instruction = reading->layout.frame_instruction / 8, owner = reading->layout.frame_owner;
    if (!read(context, reading->at, &reading->frame, PYTHON_FRAME_SIZE) ||
        instruction >= PYTHON_FRAME_SIZE / 8 || owner >= PYTHON_FRAME_SIZE) {
        reading->phase = PYTHON_FAILED;
        return false;
    }
    frame->address = reading->at;
    frame->code = reading->frame.words[0] & ~tags;
    frame->instruction = reading->frame.words[instruction];
    frame->is_entry = reading->frame.bytes[owner] >= PYTHON_ENTRY_OWNER;
    frame->version = 0;
    reading->count++;
    reading->at = reading->frame.words[1];
    if (!reading->at)
        reading->phase = frame->is_entry ? PYTHON_WHOLE : PYTHON_FAILED;
    return true;
}

PYTHON_STEP void python_begin(struct python_reading *reading, __u64 tid, __u64 hint)
{
    reading->tid = tid;
    reading->at = reading->thread = hint;
    reading->phase = PYTHON_AT_HINT;
    reading->count = reading->has_met_thread = 0;
}

// Call it until the phase is past PYTHON_AT_FRAME. Returns whether it has filled `frame`.
PYTHON_STEP bool python_step(struct python_reading *reading, python_read *read, void *context,
                             struct python_frame *frame)
{
    if (reading->phase == PYTHON_AT_FRAME)
        return python_take_frame(reading, read, context, frame);
    if (reading->phase == PYTHON_AT_INTERPRETER)
        python_next_interpreter(reading, read, context);
    else
        python_try_thread(reading, read, context);
    return false;
}

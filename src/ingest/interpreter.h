// An interpreter that keeps its frames outside the native stack. They are read while the thread stands still,
// and then put in among the frames of a walk. For the recorder's thread.
#pragma once

#include "ingest/ingest.h"
#include "ingest/stack_walker.h"

struct python_layout;

// All of a native stack, or a part.
struct stack_stretch {
    struct frames frames;
    uint64_t top; // the stack pointer of their caller, or 0
    bool is_innermost;
};

struct interpreter {
    // One of these two comes first. Neither the sample nor the thread is needed afterwards.
    bool (*take)(struct interpreter *interpreter, const struct raw_sample *raw); // false if it has no reading
    void (*read)(struct interpreter *interpreter, uint32_t tid);
    // The result lasts until the next call. If functions are missing, `*quality` gets the reason.
    struct frames (*splice)(struct interpreter *interpreter, struct stack_stretch stretch,
                            enum quality *quality);
};

// How a sampler that does not hold threads itself is told whose frames to bring with each sample.
struct python_followers {
    // Returns false if it is too early, and must be called again.
    bool (*follow)(void *context, uint32_t pid, const struct python_layout *layout);
    void (*forget)(void *context, uint32_t pid);
    void *context;
};

void ingest_set_python_followers(struct ingest *ingest, struct python_followers followers);

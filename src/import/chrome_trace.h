// What the files that read Chrome's trace events share.
#pragma once

#include "import/attachment.h"
#include "import/node_tree.h"
#include "import/v8_profile.h"

struct trace {
    struct timed_run run;
    bool has_events, has_stack_frames;
    size_t untimed, unweighed, overfull_counters;

    struct numbering thread_keys;  // their numbers are the threads' ids
    struct numbering frame_ids;    // of "stackFrames"
    struct node_tree frames;       // until the end, the `stack` of a sample or an event is one of its nodes
    u32_vector measure_by_name;    // plus one
    struct v8_store pieces, whole; // from events, and from the top of a .cpuprofile

    // Of the event being read.
    struct attachment arguments;
    byte_buffer name; // of a counter's track
};

// Each takes one value: an item of "traceEvents", or of "samples".
void trace_read_event(struct trace *trace, struct json_reader *json);
void trace_read_sample(struct trace *trace, struct json_reader *json);

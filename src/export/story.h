// What the JSON formats tell of a selection: its rows, zones and events, thread by thread.
#pragma once

#include "export/episodes.h"
#include "export/writers.h"
#include "query/extract.h"

// One thread's part. Thread 0 has what belongs to the whole recording.
struct chapter {
    thread_id thread;
    uint32_t pid, tid;
    const char *process_name, *thread_name; // "" if unknown
    const struct extract_row *rows, *rows_end;
    const struct episode *episodes, *episodes_end;
};

struct story {
    const struct profile *profile;
    const char *title;
    struct answer answer;
    struct extract extract; // whose weights are whole, unless they are counts
    struct episodes episodes;
    VECTOR(struct chapter) chapters;
    bool *repeats_pid; // by process: an earlier one has its id, as after an exec
    bool *processes;   // those whose plots are chosen
    struct json *json;

    // The story's own.
    struct query *query;
    struct filter filter;
    const struct export_sink *sink;
    byte_buffer pending;
    struct error *error;
};

// Has `tell` write the members of one JSON object. `options` are those of extract_make.
MUST_USE struct error *story_write(const struct export_request *request, const struct export_sink *sink,
                                   unsigned options, void (*tell)(struct story *story));
// Passes on what has been written, once that is much.
void story_flush(struct story *story);
PRINTF(2, 3) void story_remark(const struct story *story, const char *format, ...);

// These keys are wick's own, and let it read the file back as it was.
void story_json_measure(const struct story *story);
void story_json_frame(const struct story *story, const struct extract_frame *frame);
// The member "metadata", with the profile's facts, its notes and its count of lost samples.
void story_json_metadata(const struct story *story);

// Gives the chapter's stacks and all that they start from, outer ones first. `places`, which is by stack and
// zero at first, then has each one's place in the list plus one; story_forget_stacks makes it zero again.
MUST_USE u32_vector story_list_stacks(const struct story *story, const struct chapter *chapter,
                                      uint32_t *places);
void story_forget_stacks(u32_vector *stacks, uint32_t *places);
// The chosen values, by track and then by time. The caller frees the vector.
typedef VECTOR(struct value) value_vector;
MUST_USE value_vector story_values(const struct story *story);

// In the formats with one time a sample, a sample lasts until the next. So pauses must be spelled out.
struct slot {
    int64_t time;
    const struct extract_row *row; // NULL for a pause
};

typedef VECTOR(struct slot) slot_vector;

// With a `scale`, the rows follow each other from 0 on, and a weight of 1 lasts that many nanoseconds.
MUST_USE slot_vector story_lay_out(const struct story *story, const struct chapter *chapter, double scale);
// A scale at which the whole answer fits, for weights that have no times.
double story_scale(const struct story *story);

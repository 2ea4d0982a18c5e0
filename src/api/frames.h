// Labels as the page gets them.
#pragma once

#include "api/request.h"

// The labels that an answer refers to by place. It borrows the request.
struct frames {
    struct request *request;
    const bool *matches; // by label, or NULL
    uint32_t *places;    // by label: one more than its place, or 0
    u32_vector labels;
};

MUST_USE struct frames frames_start(struct request *request, const bool *matches);
uint32_t frames_place(struct frames *frames, label_id label);
// Writes the key `frames`, and frees the list.
void frames_finish(struct frames *frames);

// A name of a length fit for a picture or a table.
void json_short_text(struct json *json, const char *key, const char *text);
// All keys of a frame but `name` and `inlined`.
void json_frame_details(struct json *json, const struct call_label *label, bool is_match);

// Writes an array of `expression`, for each `item` of a vector.
#define JSON_COLUMN(json, key, write, item, vector, expression) \
    do {                                                        \
        json_open_array(json, key);                             \
        VECTOR_EACH (item, vector)                              \
            write(json, NULL, expression);                      \
        json_close_array(json);                                 \
    } while (0)

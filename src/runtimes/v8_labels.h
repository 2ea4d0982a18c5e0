// Hands the names of V8's code to a recording. For the recorder's thread.
#pragma once

#include "ingest/jit.h"
#include "runtimes/v8_code.h"

// Zero but for `jit` is an empty set.
struct v8_labels {
    struct jit_process *jit; // borrowed
    VECTOR(struct v8_label {
        size_t first_place;
        size_t count;
        uint32_t number;
    }) labels;
    VECTOR(struct symbol_place) places;
    struct index index;
    int64_t free_from; // no frame from then on is named by code that has been withdrawn
};

void v8_labels_free(struct v8_labels *labels);
// Equal places give the same label. Their texts are compared by address, and must outlive the set.
uint32_t v8_label(struct v8_labels *labels, const struct symbol_place *places, size_t count);
// Optimised code is announced as a whole instead, so that its instructions can be annotated.
// Call it for each frame.
void v8_announce(struct v8_labels *labels, struct v8_code *code, int64_t time);
// `before` is the time of the walk before the present one.
void v8_withdraw(struct v8_labels *labels, const struct v8_code *code, int64_t before);

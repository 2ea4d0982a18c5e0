// A thread's calls in time order, as boxes of at least about a pixel.
#pragma once

#include "query/source.h"

struct chart_plan {
    const struct filter *filter; // its time, stretches and points do not count
    const struct lens *lens;
    struct time_range time;
    uint32_t width;              // pixels
    uint32_t depth, depth_count; // the rows wanted; row 0 is the frame below the process
};

struct chart_box {
    struct time_range time;
    double weight; // of a merged box: of all samples in its pixels
    struct node_key key;
    label_id label;
    uint32_t depth;
    bool is_merged; // its pixels also hold other calls, or pauses
};

struct chart {
    VECTOR(struct chart_box) boxes;
    uint32_t depth_count; // of the deepest stack that was looked at
    double total;
};

MUST_USE struct chart chart_make(const struct query *query, const struct chart_plan *plan);
void chart_free(struct chart *chart);

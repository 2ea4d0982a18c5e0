// The graph of calls that a request for a flame graph or a tree is about.
#pragma once

#include "api/session.h"

// Borrows the request, and has the branches to itself until it is closed.
struct graph {
    struct request *request;
    struct kept_graph *kept;
    struct branches *branches;
    bool upwards;
    const bool *matches; // of the search, or NULL
};

// Reads the selection and the graph's parameters. If it returns false, there is nothing to close.
bool graph_open(struct request *request, struct graph *graph);
void graph_close(struct graph *graph);

// Adds the branches from below the root down to the one with this key, or nothing if there is none.
void graph_find(struct graph *graph, struct node_key key, u32_vector *path);
// The same as request_goes_on, but cheap enough for each step of a loop.
bool graph_goes_on(struct graph *graph, size_t step);

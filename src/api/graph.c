#include "api/graph.h"

enum { STEPS_BETWEEN_CHECKS = 256 };

bool graph_open(struct request *request, struct graph *graph)
{
    size_t kind = request_choice(request, "graph", CHOICES("calls", "inverted", "callers", "callees"));
    struct branches_plan plan = {
        .upwards = kind == GRAPH_INVERTED || kind == GRAPH_CALLERS,
        .order =
            request_choice(request, "order", CHOICES("weight", "name")) ? CALL_ORDER_NAME : CALL_ORDER_WEIGHT,
    };
    if (!request_read_selection(request))
        return false;
    const struct call_label *function = NULL;
    if (kind == GRAPH_CALLERS || kind == GRAPH_CALLEES) {
        function = request_function(request, "function", true);
        plan.function = request_mark_function(request, function);
    }
    const bool *matches = request_search(request);
    if (!request_select(request))
        return false;

    struct kept_graph *kept = &request->selected->graphs[kind];
    mtx_lock(&kept->lock);
    if (!kept->branches || kept->function != function || kept->order != plan.order ||
        branches_are_spent(kept->branches)) {
        branches_destroy(kept->branches);
        kept->branches = branches_create(request->answer, plan);
        kept->function = function;
        kept->order = plan.order;
    }
    *graph = (struct graph){request, kept, kept->branches, plan.upwards, matches};
    if (!branches_get(kept->branches, 0)->child_count)
        request_set_empty(request, EMPTY_NO_MATCH, "This function is not in the selection.");
    return true;
}

void graph_close(struct graph *graph)
{
    mtx_unlock(&graph->kept->lock);
}

bool graph_goes_on(struct graph *graph, size_t step)
{
    return step % STEPS_BETWEEN_CHECKS != STEPS_BETWEEN_CHECKS - 1 || request_goes_on(graph->request);
}

void graph_find(struct graph *graph, struct node_key key, u32_vector *path)
{
    if (!key.depth || key.inverted != graph->upwards ||
        !lens_spell(&graph->request->answer->source->lens, key, path))
        return;
    branch_id id = 0;
    for (size_t i = 0; i < path->count; i++) {
        id = path->items[i] = branches_child(graph->branches, id, path->items[i]);
        if (!id || !graph_goes_on(graph, i))
            path->count = 0;
    }
}

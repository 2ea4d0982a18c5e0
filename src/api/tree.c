// The request `tree`: a page of the rows that the open nodes of a graph give.
#include "api/frames.h"
#include "api/graph.h"

#include <math.h>

enum { MOST_ROWS_OPENED = 200000, MOST_HEAVIEST_DEPTH = 100 };

// What the request says of a node.
enum wish { WISH_OPEN = 1, WISH_OPEN_ALL = 2, WISH_CLOSE = 4, WISH_HEAVIEST_END = 8 };

struct wished {
    uint64_t hash;
    unsigned wishes;
};

// An open branch whose rows are being listed.
struct level {
    branch_id next, end;
    double row;
    bool opens_all;
};

struct outline {
    struct graph graph;
    struct page page;
    struct frames frames;
    VECTOR(struct wished) wished;
    struct index wished_index;
    VECTOR(struct level) levels;
    branch_id reveal;
    size_t count, promised; // rows listed, and rows that the branches opened so far have
    double revealed_row, heaviest_row;
    bool is_capped;
};

static struct wished *find_wished(const struct outline *outline, uint64_t hash)
{
    INDEX_PROBE (slot, &outline->wished_index, hash_u64(hash))
        if (outline->wished.items[slot->id - 1].hash == hash)
            return &outline->wished.items[slot->id - 1];
    return NULL;
}

static void add_wish(struct outline *outline, uint64_t hash, enum wish wish)
{
    struct wished *wished = find_wished(outline, hash);
    if (wished) {
        wished->wishes |= wish;
        return;
    }
    VECTOR_PUSH(&outline->wished, {hash, wish});
    index_add(&outline->wished_index, hash_u64(hash), (uint32_t)outline->wished.count);
}

static void read_wishes(struct request *request, struct outline *outline, const char *name, enum wish wish)
{
    for (const char **text = request_list(request, name, MOST_LIST_ITEMS); *text; text++)
        add_wish(outline, request_parse_node(request, name, *text).hash, wish);
}

static void wish_heaviest(struct outline *outline)
{
    struct branches *branches = outline->graph.branches;
    for (const struct branch *branch = branches_open(branches, 0); branch->child_count;) {
        branch_id heaviest = branch->first_child;
        for (branch_id id = heaviest; id < branch->first_child + branch->child_count; id++)
            if (branches_get(branches, id)->total > branches_get(branches, heaviest)->total)
                heaviest = id;
        branch = branches_open(branches, heaviest);
        bool is_last = !branch->child_count || branch->key.depth == MOST_HEAVIEST_DEPTH;
        add_wish(outline, branch->key.hash, is_last ? WISH_HEAVIEST_END : WISH_OPEN);
        if (is_last)
            return;
    }
}

static void wish_revealed(struct outline *outline, struct node_key key)
{
    u32_vector path = {0};
    graph_find(&outline->graph, key, &path);
    for (size_t i = 0; i + 1 < path.count; i++)
        add_wish(outline, branches_get(outline->graph.branches, path.items[i])->key.hash, WISH_OPEN);
    outline->reveal = path.count ? VECTOR_LAST(&path) : 0;
    VECTOR_FREE(&path);
}

static void write_row(struct outline *outline, const struct branch *branch, double parent, bool is_open)
{
    struct json *json = outline->graph.request->json;
    json_open_object(json, NULL);
    json_text(json, "node", node_key_text(branch->key).text);
    json_number(json, "depth", branch->key.depth - 1);
    json_number(json, "parent", parent);
    json_number(json, "frame", frames_place(&outline->frames, branch->label));
    json_number(json, "total", branch->total);
    json_number(json, "self", branch->self);
    json_bool(json, "has_children", branch->child_count);
    json_bool(json, "open", is_open);
    json_close_object(json);
}

static void list_branch(struct outline *outline, branch_id id, struct level level)
{
    struct branches *branches = outline->graph.branches;
    const struct branch *branch = branches_get(branches, id);
    const struct wished *wished = find_wished(outline, branch->key.hash);
    unsigned wishes = wished ? wished->wishes : 0;
    size_t row = outline->count++;
    if (id == outline->reveal)
        outline->revealed_row = (double)row;
    if (wishes & WISH_HEAVIEST_END)
        outline->heaviest_row = (double)row;

    bool opens_all = level.opens_all || wishes & WISH_OPEN_ALL,
         is_asked = wishes & (WISH_OPEN | WISH_OPEN_ALL);
    bool is_open = !(wishes & WISH_CLOSE) && (is_asked || opens_all);
    if (is_open && !is_asked && outline->promised >= MOST_ROWS_OPENED) {
        is_open = false;
        outline->is_capped = true;
    }
    bool is_on_page = row >= outline->page.offset && row < outline->page.end;
    if (is_open || is_on_page)
        branch = branches_open(branches, id);
    if (is_on_page)
        write_row(outline, branch, level.row, is_open && branch->child_count);
    if (is_open) {
        outline->promised += branch->child_count;
        VECTOR_PUSH(&outline->levels,
                    {branch->first_child, branch->first_child + branch->child_count, (double)row, opens_all});
    }
}

static void write_outline(struct request *request, struct outline *outline)
{
    struct json *json = request->json;
    const struct branch *root = branches_get(outline->graph.branches, 0);
    outline->frames = frames_start(request, outline->graph.matches);
    VECTOR_PUSH(&outline->levels, {root->first_child, root->first_child + root->child_count, -1, false});
    json_open_array(json, "rows");
    for (size_t step = 0; outline->levels.count && graph_goes_on(&outline->graph, step); step++) {
        struct level *level = &VECTOR_LAST(&outline->levels);
        if (level->next == level->end) {
            outline->levels.count--;
        } else {
            branch_id id = level->next++;
            list_branch(outline, id, *level);
        }
    }
    json_close_array(json);
    frames_finish(&outline->frames);
    json_number(json, "count", (double)outline->count);
    json_number(json, "offset", (double)outline->page.offset);
    json_number(json, "revealed", outline->revealed_row);
    json_number(json, "heaviest", outline->heaviest_row);
    json_bool(json, "capped", outline->is_capped);
}

void answer_call_tree(struct request *request)
{
    struct outline outline = {.page = request_page(request), .revealed_row = NAN, .heaviest_row = NAN};
    read_wishes(request, &outline, "open", WISH_OPEN);
    read_wishes(request, &outline, "open_all", WISH_OPEN_ALL);
    read_wishes(request, &outline, "close", WISH_CLOSE);
    bool opens_heaviest = request_flag(request, "heaviest", true);
    struct node_key reveal = request_parse_node(request, "reveal", request_text(request, "reveal"));
    if (graph_open(request, &outline.graph)) {
        if (opens_heaviest)
            wish_heaviest(&outline);
        wish_revealed(&outline, reveal);
        write_outline(request, &outline);
        graph_close(&outline.graph);
    }
    VECTOR_FREE(&outline.wished);
    index_free(&outline.wished_index);
    VECTOR_FREE(&outline.levels);
}

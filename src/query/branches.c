#include "query/branches.h"

#include "query/source.h"

enum { MEMBERS_AHEAD = 12, MOST_BRANCHES = 1 << 19 };

// A node of the shape that is merged into a branch. Upwards it is where one stack has got to.
struct member {
    node_id node;
    label_id label; // of the child that it is bound for, or 0
    double weight;
};

// The members that are bound for one child.
struct share {
    double weight;
    uint32_t count, next_place;
};

struct child {
    double rank;
    const struct call_label *label;
};

struct branches {
    const struct answer_source *source;
    bool upwards, is_of_function, has_dropped;
    enum call_order order;
    VECTOR(struct branch) list;
    // Upwards, a branch's members are parted in place among its children. Downwards, those are new ones.
    VECTOR(struct member) members;

    // Room to work in.
    VECTOR(struct member) unsorted;
    struct share *shares; // by label; zero between uses
    VECTOR(struct child) children;
    u32_vector pending;
};

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    int order = ORDER(b->rank, a->rank);
    return order ? order : call_label_compare(a->label, b->label);
}

static void list_children(struct branches *branches)
{
    const struct call_label *labels = branches->source->lens.shape->labels.items;
    branches->children.count = 0;
    VECTOR_EACH (member, &branches->unsorted) {
        struct share *share = &branches->shares[member->label];
        if (!share->count++)
            VECTOR_PUSH(&branches->children, {0, &labels[member->label]});
        share->weight += member->weight;
    }
    if (branches->children.count < 2)
        return;
    VECTOR_EACH (child, &branches->children)
        child->rank =
            branches->order == CALL_ORDER_WEIGHT ? branches->shares[child->label - labels].weight : 0;
    VECTOR_SORT(&branches->children, compare_children);
}

// Makes the children of `parent` from the unsorted members, and puts those from `place` on.
static void add_children(struct branches *branches, branch_id parent, uint32_t place)
{
    const struct call_label *labels = branches->source->lens.shape->labels.items;
    list_children(branches);
    struct branch *branch = &branches->list.items[parent];
    branch->is_open = true;
    branch->first_child = (branch_id)branches->list.count;
    branch->child_count = (uint32_t)branches->children.count;
    struct node_key key = branch->key;
    VECTOR_EACH (child, &branches->children) {
        label_id label = (label_id)(child->label - labels);
        struct share *share = &branches->shares[label];
        VECTOR_PUSH(&branches->list, {node_key_child(key, child->label), label, share->weight,
                                      .first_member = place, .member_count = share->count});
        share->next_place = place;
        place += share->count;
    }
    if (place > branches->members.count)
        (void)VECTOR_EXTEND(&branches->members, place - branches->members.count);
    VECTOR_EACH (member, &branches->unsorted)
        branches->members.items[branches->shares[member->label].next_place++] = *member;
    VECTOR_EACH (child, &branches->children)
        branches->shares[child->label - labels] = (struct share){0};
    branches->unsorted.count = 0;
}

// Lists the callees of a node, through any hidden ones, and returns its self weight.
static double step_down(struct branches *branches, struct member member)
{
    const struct lens *lens = &branches->source->lens;
    const struct shape *shape = lens->shape;
    const struct weights *weights = branches->source->weights;
    if (member.label == LABEL_HIDDEN)
        return member.weight;
    double self = weights->self[member.node];
    for (node_id id = member.node + 1, end = shape->end[member.node]; id < end;) {
        bool is_empty = weights->total[id] <= 0;
        if (is_empty || lens_shows(lens, id)) {
            if (!is_empty)
                VECTOR_PUSH(&branches->unsorted, {id, shape->label[id], weights->total[id]});
            id = shape->end[id];
            continue;
        }
        if (lens->marks[id] & MARK_BARE && weights->self[id] > 0)
            VECTOR_PUSH(&branches->unsorted, {id, LABEL_HIDDEN, weights->self[id]});
        else
            self += weights->self[id];
        id++;
    }
    return self;
}

static double step_up(struct branches *branches, const struct member *members, uint32_t count)
{
    const struct lens *lens = &branches->source->lens;
    double self = 0;
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&lens->above[members[MIN(i + MEMBERS_AHEAD, count - 1)].node]);
        node_id above = lens->above[members[i].node];
        __builtin_prefetch(&lens->shape->label[above]);
        if (above)
            VECTOR_PUSH(&branches->unsorted, {above, 0, members[i].weight});
        else
            self += members[i].weight;
    }
    VECTOR_EACH (member, &branches->unsorted)
        member->label = lens->shape->label[member->node];
    return self;
}

const struct branch *branches_open(struct branches *branches, branch_id id)
{
    struct branch *branch = &branches->list.items[id];
    if (branch->is_open)
        return branch;
    const struct member *members = branches->members.items + branch->first_member;
    if (branches->upwards)
        branch->self = step_up(branches, members, branch->member_count);
    for (uint32_t i = 0; i < branch->member_count && !branches->upwards; i++)
        branch->self += step_down(branches, members[i]);
    add_children(branches, id, branches->upwards ? branch->first_member : (uint32_t)branches->members.count);
    return &branches->list.items[id];
}

static void start_at_function(struct branches *branches, const bool *function)
{
    const struct lens *lens = &branches->source->lens;
    AUTO_FREE uint8_t *found = lens_find_labels(lens, function);
    for (node_id id = 1; id < lens->shape->count; id++)
        if (found[id] & FOUND_FIRST && source_total(branches->source, id) > 0)
            VECTOR_PUSH(&branches->unsorted, {id, lens_label(lens, id), source_total(branches->source, id)});
}

static void start_at_ends(struct branches *branches)
{
    const struct lens lens = branches->source->lens;
    const double *self = branches->source->weights->self;
    VECTOR_RESERVE(&branches->unsorted, lens.shape->count);
    struct member *next = branches->unsorted.items;
    for (node_id id = 1, count = lens.shape->count; id < count; id++) {
        node_id landing = lens_landing(&lens, id);
        *next = (struct member){landing, lens_label(&lens, landing), self[id]};
        next += self[id] > 0; // a branch here could not be predicted
    }
    branches->unsorted.count = (size_t)(next - branches->unsorted.items);
}

struct branches *branches_create(const struct answer *answer, struct branches_plan plan)
{
    struct branches *branches = NEW(struct branches);
    branches->source = answer->source;
    branches->upwards = plan.upwards;
    branches->is_of_function = plan.function;
    branches->order = plan.order;
    branches->shares = NEW_ARRAY(struct share, answer->source->lens.shape->labels.count);
    VECTOR_PUSH(&branches->list,
                {.key = node_key_root(plan.upwards), .total = plan.function ? 0 : answer->total});
    VECTOR_RESERVE(&branches->members, 1);
    if (plan.function)
        start_at_function(branches, plan.function);
    else if (plan.upwards)
        start_at_ends(branches);
    else
        step_down(branches, (struct member){0});
    add_children(branches, 0, 0);
    VECTOR_FREE(&branches->unsorted);
    for (branch_id id = 1; id < branches->list.count && plan.function; id++)
        branches->list.items[0].total += branches->list.items[id].total;
    return branches;
}

void branches_destroy(struct branches *branches)
{
    if (!branches)
        return;
    VECTOR_FREE(&branches->list);
    VECTOR_FREE(&branches->members);
    VECTOR_FREE(&branches->unsorted);
    free(branches->shares);
    VECTOR_FREE(&branches->children);
    VECTOR_FREE(&branches->pending);
    free(branches);
}

const struct branch *branches_get(const struct branches *branches, branch_id id)
{
    return &branches->list.items[id];
}

size_t branches_count(const struct branches *branches)
{
    return branches->list.count;
}

void branches_done_from(struct branches *branches, size_t count)
{
    if (branches->upwards && branches_are_spent(branches)) {
        branches->list.count = count;
        branches->has_dropped = true;
    }
}

bool branches_are_spent(const struct branches *branches)
{
    return branches->has_dropped || branches->list.count > MOST_BRANCHES;
}

branch_id branches_child(struct branches *branches, branch_id parent, label_id label)
{
    const struct branch *branch = branches_open(branches, parent);
    for (branch_id id = branch->first_child; id < branch->first_child + branch->child_count; id++)
        if (branches->list.items[id].label == label)
            return id;
    return 0;
}

static double member_matched(const struct branches *branches, struct member member, const uint8_t *found)
{
    const struct lens *lens = &branches->source->lens;
    if (branches->upwards)
        return found[member.node] & FOUND_STACK ? member.weight : 0;
    double matched = 0;
    node_id end = member.label == LABEL_HIDDEN ? 0 : lens->shape->end[member.node];
    for (node_id id = member.node + 1; id < end; id++)
        if (found[id] & FOUND_HERE) {
            matched += source_total(branches->source, id);
            id = lens_shows(lens, id) ? lens->shape->end[id] - 1 : id;
        }
    return matched;
}

static double sum_members(const struct branches *branches, branch_id id, const double *by_node)
{
    const struct branch *branch = &branches->list.items[id];
    double sum = 0;
    for (uint32_t i = 0; i < branch->member_count; i++) {
        node_id node = branches->members.items[branch->first_member + i].node;
        sum += lens_shows(&branches->source->lens, node) ? by_node[node] : 0;
    }
    return sum;
}

double branches_sum(const struct branches *branches, branch_id id, const double *by_node)
{
    if (id || !branches->is_of_function)
        return id ? sum_members(branches, id, by_node) : by_node[0];
    const struct branch *root = &branches->list.items[0];
    double sum = 0;
    for (uint32_t i = 0; i < root->child_count; i++)
        sum += sum_members(branches, root->first_child + i, by_node);
    return sum;
}

double branches_matched(struct branches *branches, branch_id id, const bool *matches, const uint8_t *found)
{
    double matched = 0;
    VECTOR_PUSH(&branches->pending, id);
    while (branches->pending.count) {
        const struct branch *branch =
            &branches->list.items[branches->pending.items[--branches->pending.count]];
        if (matches[branch->label])
            matched += branch->total;
        else if (branch->is_open)
            for (uint32_t i = 0; i < branch->child_count; i++)
                VECTOR_PUSH(&branches->pending, branch->first_child + i);
        else
            for (uint32_t i = 0; i < branch->member_count; i++)
                matched += member_matched(branches, branches->members.items[branch->first_member + i], found);
    }
    return matched;
}

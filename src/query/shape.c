#include "query/shape.h"

#include "query/tree_builder.h"

// Where a stack ends when it starts from `root`.
struct placement {
    stack_id stack;
    node_id root, node;
};

struct shaper {
    const struct profile *profile;
    enum grain grain;
    struct shape shape;
    struct tree_builder builder;

    struct index label_index;
    u32_vector frame_labels; // each frame's labels in turn, outermost first
    uint32_t *frame_starts;  // by frame, and one more

    // Most stacks occur under one root only, so that one needs no hashing.
    struct placement *first_placements; // by stack
    VECTOR(struct placement) later_placements;
    struct index later_index;
    u32_vector unplaced;
};

static label_id add_label_pair(struct shaper *shaper, struct call_label label)
{
    label_id id = (label_id)shaper->shape.labels.count;
    VECTOR_PUSH(&shaper->shape.labels, label);
    label.inlined = true;
    VECTOR_PUSH(&shaper->shape.labels, label);
    return id;
}

// A label for something that is not in the profile's table of functions.
static label_id add_own_label(struct shaper *shaper, const char *name, bool is_process)
{
    size_t count = shaper->shape.labels.count;
    return add_label_pair(shaper, (struct call_label){
                                      .name = name,
                                      .name_length = (uint32_t)strlen(name),
                                      .module_name = "",
                                      .function = (function_id)(shaper->profile->functions.count + count / 2),
                                      .kind = is_process ? CODE_UNKNOWN : CODE_MARKER,
                                      .is_process = is_process,
                                  });
}

static label_id site_label(struct shaper *shaper, struct site site)
{
    const struct profile *profile = shaper->profile;
    if (shaper->grain == GRAIN_FUNCTION || !site.file || !site.line)
        site.file = site.line = 0;
    label_id inlined = site.inlined ? LABEL_INLINED_BIT : 0;

    uint32_t hash = hash_pair(hash_pair(site.file, site.line), site.function);
    INDEX_PROBE (slot, &shaper->label_index, hash) {
        const struct call_label *known = &shaper->shape.labels.items[slot->id];
        if (known->function == site.function && known->file == site.file && known->line == site.line)
            return slot->id | inlined;
    }
    const struct function *function = &profile->functions.items[site.function];
    struct call_label label = {
        .name = name_or_unknown(profile, function->name),
        .module_name = profile_text(profile, profile->modules.items[function->module].name),
        .function = site.function,
        .module = function->module,
        .file = site.file,
        .line = site.line,
        .kind = (uint8_t)function->kind,
    };
    label.name_length = function->name ? profile->strings.items[function->name].length : strlen(UNKNOWN_NAME);
    label_id id = add_label_pair(shaper, label);
    index_add(&shaper->label_index, hash, id);
    return id | inlined;
}

static void label_frames(struct shaper *shaper)
{
    const struct profile *profile = shaper->profile;
    const struct site *sites = profile->sites.items;
    AUTO_FREE label_id *site_labels = NEW_ARRAY(label_id, profile->sites.count);
    for (site_id site = 1; site < profile->sites.count; site++)
        site_labels[site] = site_label(shaper, sites[site]);

    shaper->frame_starts = NEW_ARRAY(uint32_t, profile->frames.count + 1);
    for (frame_id frame = 0; frame < profile->frames.count; frame++) {
        size_t length = 0;
        for (site_id site = profile->frames.items[frame].site; site; site = sites[site].caller)
            length++;
        label_id *labels = VECTOR_EXTEND(&shaper->frame_labels, length);
        for (site_id site = profile->frames.items[frame].site; site; site = sites[site].caller)
            labels[--length] = site_labels[site];
        shaper->frame_starts[frame + 1] = (uint32_t)shaper->frame_labels.count;
    }
    VECTOR_PUSH(&shaper->frame_labels, 0); // so that even a frame without labels has a start to read
}

static node_id add_frame(struct shaper *shaper, node_id node, frame_id frame)
{
    for (uint32_t i = shaper->frame_starts[frame]; i < shaper->frame_starts[frame + 1]; i++)
        node = tree_builder_child(&shaper->builder, node, shaper->frame_labels.items[i]);
    return node;
}

// Sets the root of each thread that has samples. Returns whether they all have the same, which is `*common`.
static bool find_roots(struct shaper *shaper, const struct census *census, node_id *roots, node_id *common)
{
    const struct profile *profile = shaper->profile;
    *common = 0;
    if (profile->processes.count == 1)
        return true;

    AUTO_FREE node_id *root_of_name = NEW_ARRAY(node_id, profile->strings.count);
    size_t count = 0;
    for (thread_id thread = 0; thread < profile->threads.count; thread++) {
        if (!census->thread_sampled[thread])
            continue;
        string_id name = profile->processes.items[profile->threads.items[thread].process].name;
        if (!root_of_name[name]) {
            label_id label = add_own_label(shaper, name_or_unknown(profile, name), true);
            *common = root_of_name[name] = tree_builder_child(&shaper->builder, 0, label);
            count++;
        }
        roots[thread] = root_of_name[name];
    }
    return count <= 1;
}

// A sample's weight never rests on the root itself.
static node_id resting_node(struct shaper *shaper, node_id root, node_id node)
{
    return node == root ? tree_builder_child(&shaper->builder, root, LABEL_NO_STACK) : node;
}

static void place_stacks(struct shaper *shaper, node_id root)
{
    const struct profile *profile = shaper->profile;
    node_id *nodes = shaper->shape.node_of_stack = NEW_ARRAY(node_id, profile->stacks.count);
    nodes[0] = root;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        if (id + NODES_AHEAD < profile->stacks.count) {
            label_id label = shaper->frame_labels.items[shaper->frame_starts[stack[NODES_AHEAD].frame]];
            tree_builder_expect(&shaper->builder, nodes[stack[NODES_AHEAD].parent], label);
            tree_builder_expect_soon(&shaper->builder, nodes[stack[NODES_AHEAD / 2].parent]);
        }
        nodes[id] = add_frame(shaper, nodes[stack->parent], stack->frame);
    }
    for (stack_id id = 0; id < profile->stacks.count; id++)
        nodes[id] = resting_node(shaper, root, nodes[id]);
}

// Returns 0 if the stack has no place under that root yet.
static node_id find_placement(const struct shaper *shaper, node_id root, stack_id stack)
{
    const struct placement *first = &shaper->first_placements[stack];
    if (!stack)
        return root;
    if (first->root == root || !first->root)
        return first->node;
    uint32_t hash = hash_pair(root, stack);
    INDEX_PROBE (slot, &shaper->later_index, hash) {
        const struct placement *later = &shaper->later_placements.items[slot->id - 1];
        if (later->root == root && later->stack == stack)
            return later->node;
    }
    return 0;
}

static void add_placement(struct shaper *shaper, struct placement placement)
{
    if (!shaper->first_placements[placement.stack].root) {
        shaper->first_placements[placement.stack] = placement;
        return;
    }
    VECTOR_PUSH(&shaper->later_placements, placement);
    index_add(&shaper->later_index, hash_pair(placement.root, placement.stack),
              (uint32_t)shaper->later_placements.count);
}

static node_id place_stack(struct shaper *shaper, node_id root, stack_id stack)
{
    const struct stack *stacks = shaper->profile->stacks.items;
    node_id node = find_placement(shaper, root, stack);
    for (; !node; node = find_placement(shaper, root, stack)) {
        VECTOR_PUSH(&shaper->unplaced, stack);
        stack = stacks[stack].parent;
    }
    while (shaper->unplaced.count) {
        stack = shaper->unplaced.items[--shaper->unplaced.count];
        node = add_frame(shaper, node, stacks[stack].frame);
        add_placement(shaper, (struct placement){stack, root, node});
    }
    return resting_node(shaper, root, node);
}

static void place_samples(struct shaper *shaper, const node_id *roots)
{
    const struct profile *profile = shaper->profile;
    const struct sample *samples = profile->samples.items;
    node_id *nodes = shaper->shape.node_of_sample = NEW_ARRAY(node_id, profile->samples.count);
    shaper->first_placements = NEW_ARRAY(struct placement, profile->stacks.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (i + SAMPLES_AHEAD < profile->samples.count)
            __builtin_prefetch(&shaper->first_placements[samples[i + SAMPLES_AHEAD].stack]);
        node_id root = roots[samples[i].thread];
        const struct placement *first = &shaper->first_placements[samples[i].stack];
        nodes[i] = first->root == root && first->node != root ? first->node
                                                              : place_stack(shaper, root, samples[i].stack);
    }
    free(shaper->first_placements);
    VECTOR_FREE(&shaper->later_placements);
    index_free(&shaper->later_index);
    VECTOR_FREE(&shaper->unplaced);
}

struct shape shape_build(const struct profile *profile, const struct census *census, enum grain grain)
{
    struct shaper shaper = {.profile = profile, .grain = grain};
    shaper.builder.tree = tree_start(&(struct call_tree){0}, profile->stacks.count + 2);
    index_reserve(&shaper.builder.later_children, profile->stacks.count / 2);
    add_own_label(&shaper, "", false);
    add_own_label(&shaper, "[hidden]", false);
    add_own_label(&shaper, "[no stack]", false);
    label_frames(&shaper);

    AUTO_FREE node_id *roots = NEW_ARRAY(node_id, profile->threads.count);
    node_id common_root;
    if (find_roots(&shaper, census, roots, &common_root))
        place_stacks(&shaper, common_root);
    else
        place_samples(&shaper, roots);

    shaper.shape.tree = tree_builder_finish(&shaper.builder);
    shaper.shape.tree.labels = shaper.shape.labels.items;
    shaper.shape.tree.label_count = shaper.shape.labels.count;
    index_free(&shaper.label_index);
    VECTOR_FREE(&shaper.frame_labels);
    free(shaper.frame_starts);
    return shaper.shape;
}

void shape_free(struct shape *shape)
{
    call_tree_free(&shape->tree);
    VECTOR_FREE(&shape->labels);
    free(shape->node_of_stack);
    free(shape->node_of_sample);
}

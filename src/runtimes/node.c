// Node.js. Its own flags for profilers write into the working folder, so its heap is read from outside.
#include "runtimes/v8_frames.h"

#define MAP_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

// What is known of a build, for all its processes.
struct build {
    char *identity;
    struct v8_layout layout;
    struct build *next;
};

// The visitor may be released after `leave` or before, so both hold this.
struct node {
    atomic_int holders;
    const struct image *image; // only to compare
    struct build *build;
    struct runtime_process *process;
    struct jit_process *jit;
    struct v8_pauses *pauses;
    struct v8_frames *frames;
};

// A heap that is made to mislead could have each frame cost millions of readings.
#define ALLOWANCE_FOR_A_WALK (512 * MIB)
#define READING_CHARGE (4 * KIB)
static _Thread_local size_t allowance;

static size_t read_within_allowance(uint32_t pid, uint64_t address, void *into, size_t size)
{
    if (allowance < READING_CHARGE + size)
        return 0;
    allowance -= READING_CHARGE + size;
    return process_read(pid, address, into, size);
}

static bool recognizes(const char *file_name, const struct image *image)
{
    (void)file_name; // it may be a program with Node.js built in
    return v8_is_in(image);
}

// V8 maps its built-in functions a second time, so not every mapping of the file says where the rest is.
static const struct unwind_mapping *find_mapping(const struct node *node, uint64_t offset)
{
    VECTOR_EACH (mapping, &node->process->task->space)
        if (code_module_of(mapping->module)->image == node->image &&
            (!offset || offset + mapping->bias - mapping->start < mapping->end - mapping->start))
            return mapping;
    return NULL;
}

static struct build *find_build(const struct node *node)
{
    const char *identity = code_module_of(find_mapping(node, 0)->module)->identity;
    for (struct build *build = *node->process->shared; build; build = build->next)
        if (strcmp(build->identity, identity) == 0)
            return build;
    struct build *build = NEW(struct build);
    build->identity = text_copy(identity);
    build->next = *node->process->shared;
    v8_layout_read(node->image, &build->layout);
    *node->process->shared = build;
    return build;
}

static void free_builds(void *shared)
{
    for (struct build *build = shared, *next; build; build = next) {
        next = build->next;
        free(build->identity);
        free(build);
    }
}

static void release(void *context)
{
    struct node *node = context;
    if (atomic_fetch_sub(&node->holders, 1) == 1)
        free(node);
}

// Not before the process has mapped the collector, which may be later than the file's first part.
static void start(struct node *node)
{
    const struct v8_layout *layout = &node->build->layout;
    const struct unwind_mapping *mapping = find_mapping(node, layout->landmarks[V8_PAUSE_BEGINS]);
    if (!mapping)
        return;
    uint64_t landmarks[V8_LANDMARK_COUNT];
    for (size_t i = 0; i < V8_LANDMARK_COUNT; i++)
        landmarks[i] = layout->landmarks[i] ? layout->landmarks[i] + mapping->bias : 0;
    node->pauses = v8_pauses_create(node->process, landmarks);
    v8_pauses_watch(node->pauses, node->process->pid);
    struct v8_memory memory = {.layout = layout, .pid = node->process->pid, .read = read_within_allowance};
    node->frames = v8_frames_create(node->jit, memory, node->image, node->pauses);
}

static enum jit_step visit(void *context, struct jit_frame *frame)
{
    struct node *node = context;
    if (!frame->depth)
        allowance = ALLOWANCE_FOR_A_WALK;
    return node->frames ? v8_frames_visit(node->frames, frame) : JIT_USUAL;
}

static bool begin(struct runtime_process *process, const struct image *image)
{
    struct node found = {.image = image, .process = process};
    found.build = find_build(&found);
    const struct v8_layout *layout = &found.build->layout;
    if (!layout->version) {
        AUTO_FREE char *version =
            text_format("with V8 %u.%u", layout->constants[V8_MAJOR], layout->constants[V8_MINOR]);
        return runtime_refuse_version(process, layout->constants[V8_MAJOR] ? version : NULL,
                                      V8_KNOWN_NODES ". Others write a perf map if run with " MAP_FLAGS);
    }
    struct node *node = process->state = NEW(struct node);
    *node = found;
    node->holders = 2;
    node->jit = ingest_jit_process(process->ingest, process->task);
    jit_use_files_as_modules(node->jit);
    jit_add_visitor(node->jit, (struct jit_visitor){visit, release, node});
    AUTO_FREE char *refusal = process_memory_refusal(process->pid);
    runtime_describe(process, "%u, %s", layout->version->node,
                     refusal ? "its memory could not be read" : "functions read from its memory");
    if (refusal)
        timeline_note(process->timeline,
                      "JavaScript has no names unless node runs with " MAP_FLAGS
                      ", since wick may not read its memory: %s",
                      refusal);
    else
        jit_ignore_files(node->jit);
    start(node);
    return true;
}

static void attend(struct runtime_process *process, int64_t now)
{
    struct node *node = process->state;
    if (node->pauses)
        v8_pauses_attend(node->pauses, now);
    else
        start(node);
}

static void leave(struct runtime_process *process)
{
    struct node *node = process->state;
    v8_frames_destroy(node->frames);
    node->frames = NULL;
    v8_pauses_destroy(node->pauses);
    jit_process_release(node->jit);
    release(node);
}

const struct runtime_kind node_runtime = {.name = "Node.js",
                                          .recognizes = recognizes,
                                          .begin = begin,
                                          .attend = attend,
                                          .leave = leave,
                                          .free_shared = free_builds};

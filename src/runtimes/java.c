// Java's row: a process that maps HotSpot's libjvm.so is read from outside.
#include "runtimes/java.h"

#include "binary/linking.h"
#include "os/clock.h"
#include "runtimes/hotspot_cpu.h"

#define KNOWN_VERSIONS "17 to 25 on HotSpot, the virtual machine of OpenJDK"
// A machine whose tables say nothing this long after it has begun to generate code is not one that wick
// knows.
#define LONGEST_START SECOND
#define RETRY_INTERVAL (2 * MILLISECOND)
#define CHECK_INTERVAL MILLISECOND
#define WIDE_CHECK_INTERVAL (20 * MILLISECOND)

// It may outlive the row's state, since the walker holds it.
struct java_visitor {
    struct runtime_process *process; // NULL once that has been left
    struct jit_process *jit;
    uint32_t pid;
    int64_t first_code;
    struct hotspot vm;
};

static size_t read_process(void *pid, uint64_t address, void *into, size_t size)
{
    return process_read(*(const uint32_t *)pid, address, into, size);
}

struct hotspot_memory java_memory(const uint32_t *pid)
{
    return (struct hotspot_memory){read_process, (void *)pid, SIZE_MAX};
}

static uint32_t make_label(void *jit, const struct symbol_place *places, size_t count)
{
    return jit_label(jit, places, count);
}

static bool recognizes(const char *file_name, const struct image *image)
{
    (void)image;
    return strcmp(file_name, "libjvm.so") == 0;
}

static void find_symbols(struct elf_symbols table, uint64_t bias, size_t from, size_t to, uint64_t *addresses)
{
    for (size_t i = from; i < to; i++) {
        struct elf_symbol symbol = elf_symbol_named(&table, hotspot_symbol_names[i]);
        if (symbol.size == sizeof(uint64_t))
            addresses[i] = bias + symbol.address;
    }
}

static void refuse(struct runtime_process *process)
{
    struct java *java = process->state;
    AUTO_FREE char *refusal = process_memory_refusal(process->pid);
    if (refusal) {
        runtime_describe(process, "native stacks only");
        timeline_note(process->timeline,
                      "Java methods have no names, since wick may not read the program's memory: %s",
                      refusal);
    } else if (!*java->layout.release) {
        runtime_describe(process, "native stacks only");
        timeline_note(process->timeline, "A Java process has native stacks only: it ended before wick could "
                                         "read its memory, or its libjvm.so is damaged.");
    } else {
        runtime_refuse_version(process, java->layout.release, KNOWN_VERSIONS);
    }
    java->reading = HOTSPOT_UNKNOWN;
}

static void read_layout(struct runtime_process *process)
{
    struct java *java = process->state;
    struct hotspot_memory memory = java_memory(&process->pid);
    enum hotspot_reading reading = hotspot_layout_read(&java->layout, &memory);
    if (reading == HOTSPOT_UNKNOWN)
        refuse(process);
    if (reading != HOTSPOT_KNOWN)
        return;
    java->visitor->vm.layout = java->layout;
    java->visitor->vm.wants_all_places = java_settle_flags(process);
    jit_ignore_files(java->visitor->jit);
    jit_use_files_as_modules(java->visitor->jit);
    java->reading = HOTSPOT_KNOWN;
}

static void try_layout(struct runtime_process *process, int64_t now)
{
    struct java *java = process->state;
    if (java->reading != HOTSPOT_NOT_YET || now < java->next_try)
        return;
    read_layout(process);
    java->next_try = now + MAX(RETRY_INTERVAL, (now - process->time) / 8);
    int64_t first_code = java->visitor->first_code;
    if (java->reading == HOTSPOT_NOT_YET && first_code && now - first_code > LONGEST_START)
        refuse(process);
}

static void attend(struct runtime_process *process, int64_t now)
{
    struct java *java = process->state;
    struct hotspot *vm = &java->visitor->vm;
    try_layout(process, now);
    if (java->reading != HOTSPOT_KNOWN)
        return;
    vm->unloaded_classes = java->unloaded_classes;
    if (now - vm->collections.checked < (process->request->is_wide ? WIDE_CHECK_INTERVAL : CHECK_INTERVAL))
        return;
    hotspot_begin_walk(vm);
    hotspot_check_collections(vm);
}

static enum jit_step visit(void *context, struct jit_frame *frame)
{
    struct java_visitor *visitor = context;
    if (!frame->depth)
        hotspot_begin_walk(&visitor->vm);
    if (frame->module || !visitor->process)
        return JIT_USUAL;
    struct java *java = visitor->process->state;
    if (UNLIKELY(!visitor->first_code)) {
        visitor->first_code = clock_now();
        java->next_try = 0;
        attend(visitor->process, visitor->first_code);
    }
    return java->reading == HOTSPOT_KNOWN ? hotspot_visit(&visitor->vm, frame) : JIT_USUAL;
}

static bool begin(struct runtime_process *process, const struct image *image)
{
    struct hotspot_layout layout = {0};
    find_symbols(elf_symbols_dynamic(image), process->bias, 0, HOTSPOT_STUB_LIST, layout.symbols);
    const struct hotspot_cpu *cpu = UNWIND_HOST_HAS_LINK_REGISTER ? &hotspot_arm64 : &hotspot_x86_64;
    if (!layout.symbols[HOTSPOT_FIELDS] || image_machine(image) != cpu->unwind->elf_machine)
        return runtime_refuse_version(process, NULL, KNOWN_VERSIONS);
    find_symbols(elf_symbols_static(image), process->bias, HOTSPOT_STUB_LIST, HOTSPOT_SYMBOL_COUNT,
                 layout.symbols);

    struct java *java = process->state = NEW(struct java);
    struct java_visitor *visitor = java->visitor = NEW(struct java_visitor);
    java->layout = layout;
    *visitor = (struct java_visitor){process, ingest_jit_process(process->ingest, process->task),
                                     .pid = process->pid};
    visitor->vm = (struct hotspot){java_memory(&visitor->pid), .cpu = cpu, .make_label = make_label,
                                   .read_clock = clock_now, .context = visitor->jit};
    jit_add_visitor(visitor->jit, (struct jit_visitor){visit, free, visitor});
    attend(process, clock_now());
    return true;
}

static void leave(struct runtime_process *process)
{
    struct java *java = process->state;
    struct java_visitor *visitor = java->visitor;
    if (java->reading == HOTSPOT_NOT_YET && visitor->first_code)
        refuse(process);
    if (visitor->vm.has_guessed_inlining)
        timeline_note(
            process->timeline,
            "Java says which inlined method is running only at calls and safepoints. Time between "
            "them goes to the caller that is certain, often without a line. For exact ones, let wick "
            "start the program, or give java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
    if (visitor->vm.has_met_barrier)
        timeline_note(process->timeline, "Some stacks of virtual threads are cut: after a wait, Java keeps "
                                         "their outer frames in its heap.");
    hotspot_free(&visitor->vm);
    visitor->process = NULL;
    jit_process_release(visitor->jit);
}

static void close_java(struct runtime_process *process)
{
    free(process->state);
}

const struct runtime_kind java_runtime = {
    .name = "Java",
    .recognizes = recognizes,
    .begin = begin,
    .follow = java_follow,
    .attend = attend,
    .leave = leave,
    .close = close_java,
};

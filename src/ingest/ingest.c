#include "ingest/ingest.h"

#include "ingest/held_stack.h"
#include "ingest/tasks.h"
#include "os/clock.h"

// Reading stacks may take a third of the time; the rings need the rest.
enum { REST_PER_READING_TIME = 2, REST_PER_FRUITLESS_REREADING = 200 };

#define NUMBER_REST SECOND     // a sampler may still be accounting for the time of a thread that has ended
#define NEVER_KNOWN UINT64_MAX // as a process's `known_from`

#define RELEARN_INTERVAL SECOND

struct ingest {
    int64_t period;
    struct batch batch;
    struct modules modules;
    struct tasks tasks;
    struct stack_walker walker;
    struct held_stack held;
    location_vector stack, copied;        // being put together, outermost first
    VECTOR(struct task_thread *) watched; // those with cut samples of late
    int64_t no_reading_before, retire_time, recycle_time;
    uint64_t retirements;
    ingest_foresight *will_replace;
    void *foresight_context;
    bool expects_absences, has_told_of_memory;
};

struct ingest *ingest_create(const struct unwind_cpu *cpu, int64_t period)
{
    struct ingest *ingest = NEW(struct ingest);
    ingest->period = period;
    ingest->tasks.batch = &ingest->batch;
    modules_init(&ingest->modules);
    stack_walker_init(&ingest->walker, cpu);
    return ingest;
}

void ingest_destroy(struct ingest *ingest)
{
    if (!ingest)
        return;
    tasks_free(&ingest->tasks);
    modules_free(&ingest->modules);
    stack_walker_free(&ingest->walker);
    held_stack_free(&ingest->held);
    batch_free(&ingest->batch);
    VECTOR_FREE(&ingest->stack);
    VECTOR_FREE(&ingest->copied);
    VECTOR_FREE(&ingest->watched);
    free(ingest);
}

static struct location location_of(const struct ingest *ingest, const struct unwind_frame *frame)
{
    // Generated code comes and goes at its addresses, so they tell nothing.
    struct code_module *module = code_module_of(frame->module);
    return (struct location){module, module == ingest->modules.anonymous ? 0 : frame->offset};
}

static void start_stack(struct ingest *ingest, enum quality quality)
{
    ingest->stack.count = 0;
    if (quality_meanings[quality].marker)
        VECTOR_PUSH(&ingest->stack, {NULL, quality});
}

static void append_locations(location_vector *to, const struct location *locations, size_t count)
{
    if (count)
        memcpy(VECTOR_EXTEND(to, count), locations, count * sizeof *locations);
}

// Makes `ingest->stack` the lane's latest, and appends the locations that are new in it to `pushed`.
static struct stack_change change_stack(const struct ingest *ingest, struct lane *lane,
                                        location_vector *pushed)
{
    const location_vector *stack = &ingest->stack;
    location_vector *previous = &lane->stack;
    size_t kept = 0,
           shorter = lane->retirements == ingest->retirements ? MIN(stack->count, previous->count) : 0;
    lane->retirements = ingest->retirements;
    while (kept < shorter && memcmp(&stack->items[kept], &previous->items[kept], sizeof *stack->items) == 0)
        kept++;
    struct stack_change change = {(uint32_t)(previous->count - kept), (uint32_t)(stack->count - kept)};
    previous->count = kept;
    if (change.pushed) {
        append_locations(previous, stack->items + kept, change.pushed);
        append_locations(pushed, stack->items + kept, change.pushed);
    }
    return change;
}

// `is_in_exec` says that the thread has been found to be replacing its program.
static void emit_judged(struct ingest *ingest, struct task_thread *thread, int64_t now, bool is_in_exec)
{
    for (const struct cut_sample *cut; (cut = joiner_take(&thread->joiner, now));) {
        struct batch_sample entry = {cut->sample, cut->change, LANE_JOINING, 0};
        if (cut->sample.quality != QUALITY_JOINED)
            entry.innermost = cut->copied_count;
        // Exec takes the old stack away before it says so. The kernel's frames are then all that there is.
        if (entry.innermost && is_in_exec && cut->had_no_stack &&
            cut->sample.time > thread->joiner.whole_time) {
            entry.sample.quality = QUALITY_EXACT;
            entry.innermost = cut->kernel_count;
        }
        VECTOR_PUSH(&ingest->batch.samples, entry);
        append_locations(&ingest->batch.locations, cut->pushed.items, cut->pushed.count);
    }
}

static void end_thread(struct ingest *ingest, uint32_t tid, bool is_in_exec)
{
    struct task_thread *thread = tasks_find_thread(&ingest->tasks, tid);
    if (!thread)
        return;
    emit_judged(ingest, thread, INT64_MAX, is_in_exec);
    for (size_t i = 0; thread->is_watched && i < ingest->watched.count; i++)
        if (ingest->watched.items[i] == thread)
            ingest->watched.items[i] = ingest->watched.items[--ingest->watched.count];
    tasks_remove_thread(&ingest->tasks, thread);
}

void ingest_set_foresight(struct ingest *ingest, ingest_foresight *will_replace, void *context)
{
    ingest->will_replace = will_replace;
    ingest->foresight_context = context;
}

static bool will_replace(const struct ingest *ingest, uint32_t pid, uint64_t start, uint64_t end)
{
    return ingest->will_replace && ingest->will_replace(ingest->foresight_context, pid, start, end);
}

static bool will_exec(const struct ingest *ingest, uint32_t pid)
{
    return will_replace(ingest, pid, 0, 0);
}

static bool read_name(uint32_t tid, char name[PROCESS_NAME_SIZE])
{
    if (!process_read_name(tid, name))
        return false;
    // /proc adds the latest job to a kernel worker's name, which is not that of its other samples.
    if (strncmp(name, "kworker/", strlen("kworker/")) == 0 && name[strlen("kworker/")] != 'R')
        name[strcspn(name, "-+")] = '\0';
    return true;
}

static struct task_process *look_up_process(struct ingest *ingest, struct event_origin origin)
{
    char short_name[PROCESS_NAME_SIZE];
    AUTO_FREE char *executable = process_executable_name(origin.pid, true);
    if (!executable) // its first thread may have ended
        executable = process_executable_name(origin.tid, true);
    const char *name = executable ? executable : read_name(origin.pid, short_name) ? short_name : NULL;
    struct task_process *process = tasks_add_process(
        &ingest->tasks, origin.pid, name && !will_exec(ingest, origin.pid) ? name : "[unknown]");
    process->known_from = NEVER_KNOWN;
    process->has_no_executable = !executable;
    return process;
}

// A thread whose birth was not announced is looked up, if it is still there.
static struct task_thread *thread_of(struct ingest *ingest, struct event_origin origin)
{
    struct tasks *tasks = &ingest->tasks;
    struct task_thread *thread = tasks_find_thread(tasks, origin.tid);
    if (LIKELY(thread && thread->process->pid == origin.pid))
        return thread;
    end_thread(ingest, origin.tid, false);
    char name[PROCESS_NAME_SIZE];
    struct task_process *process = tasks_find_process(tasks, origin.pid);
    if (!process)
        process = look_up_process(ingest, origin);
    bool has_name = read_name(origin.tid, name) && !will_exec(ingest, origin.pid);
    return tasks_add_thread(tasks, process, origin.tid, has_name ? name : process->name);
}

void ingest_fork(struct ingest *ingest, struct event_origin origin, uint32_t parent_pid, uint32_t parent_tid)
{
    end_thread(ingest, origin.tid, false);
    struct event_origin caller = {.time = origin.time, .pid = parent_pid, .tid = parent_tid};
    // A child is often gone before it could be looked up itself.
    if (origin.pid != parent_pid)
        ingest_adopt(ingest, caller);
    struct task_thread *parent = thread_of(ingest, caller);
    struct task_process *process = parent->process;
    if (origin.pid != parent_pid) {
        process = tasks_add_process(&ingest->tasks, origin.pid, parent->process->name);
        address_space_copy(&process->space, &parent->process->space);
        process->root = file_root_share(parent->process->root);
        process->has_run = true;
        process->has_no_executable = parent->process->has_no_executable;
        process->known_from = parent->process->known_from;
    }
    tasks_add_thread(&ingest->tasks, process, origin.tid, parent->name);
}

void ingest_exec(struct ingest *ingest, struct event_origin origin, const char *name)
{
    const struct task_process *before = tasks_find_process(&ingest->tasks, origin.pid);
    struct file_root *root = before ? file_root_share(before->root) : NULL;
    end_thread(ingest, origin.tid, true);
    struct task_process *process = tasks_add_process(&ingest->tasks, origin.pid, name);
    process->root = root;
    tasks_add_thread(&ingest->tasks, process, origin.tid, name);
}

void ingest_rename(struct ingest *ingest, struct event_origin origin, const char *name)
{
    struct task_thread *thread = thread_of(ingest, origin);
    tasks_rename_thread(&ingest->tasks, thread, name);
    if (thread->process->has_no_executable && origin.tid == origin.pid)
        tasks_rename_process(&ingest->tasks, thread->process, name);
}

void ingest_exit(struct ingest *ingest, struct event_origin origin)
{
    end_thread(ingest, origin.tid, false);
}

void ingest_map(struct ingest *ingest, struct event_origin origin, const struct process_mapping *mapping)
{
    struct task_process *process = thread_of(ingest, origin)->process;
    struct unwind_mapping placed =
        modules_map(&ingest->modules, origin.tid, &process->root, origin.time, mapping);
    // The kernel cuts a process's name short, and calls it "exe" or a number if it was run through /proc. Its
    // first file is its executable.
    const char *file = code_module_of(placed.module)->name;
    size_t length = PROCESS_NAME_SIZE - 1;
    bool is_cut_short = strlen(process->name) == length && strncmp(file, process->name, length) == 0;
    bool is_from_proc = !process->space.count && (strcmp(process->name, "exe") == 0 ||
                                                  !process->name[strspn(process->name, "0123456789")]);
    if (!process->has_run && (is_cut_short || is_from_proc))
        tasks_rename_process(&ingest->tasks, process, file);
    address_space_add(&process->space, placed);
}

void ingest_lose_changes(struct ingest *ingest)
{
    ingest->tasks.losses++;
    ingest->batch.lost_changes = true;
}

struct relearning {
    struct ingest *ingest;
    struct event_origin origin;
};

static void relearn_mapping(void *context, const struct process_mapping *mapping)
{
    const struct relearning *relearning = context;
    if (!will_replace(relearning->ingest, relearning->origin.pid, mapping->start, mapping->end))
        ingest_map(relearning->ingest, relearning->origin, mapping);
}

static void reread_mappings(struct ingest *ingest, struct task_process *process, struct event_origin origin)
{
    process->known_from = ingest->tasks.losses;
    // Through the thread, since a process whose first thread has ended shows no mappings.
    process_visit_mappings(origin.tid, relearn_mapping, &(struct relearning){ingest, origin});
    process->has_run = true;
}

// No names are better than those of a program that the process may have replaced.
static struct task_thread *relearn_process(struct ingest *ingest, struct event_origin origin)
{
    char name[PROCESS_NAME_SIZE];
    struct task_thread *thread = thread_of(ingest, origin);
    if (thread->process->known_from != NEVER_KNOWN && origin.tid == origin.pid &&
        read_name(origin.tid, name) && strcmp(name, thread->name) != 0 && !will_exec(ingest, origin.pid)) {
        ingest_exec(ingest, origin, name);
        thread = thread_of(ingest, origin);
    }
    // Unless news was lost, what is known is right, and is all there will be if the process has ended.
    if (thread->process->known_from < ingest->tasks.losses ||
        (thread->process->known_from == NEVER_KNOWN && ingest->tasks.losses))
        address_space_clear(&thread->process->space);
    reread_mappings(ingest, thread->process, origin);
    return thread;
}

void ingest_expect_absences(struct ingest *ingest)
{
    ingest->expects_absences = true;
}

void ingest_adopt(struct ingest *ingest, struct event_origin origin)
{
    if (thread_of(ingest, origin)->process->known_from == NEVER_KNOWN)
        relearn_process(ingest, origin);
}

static size_t read_live(uint32_t tid, uint64_t address, void *into, size_t size, int64_t *began,
                        int64_t *ended)
{
    *began = clock_now();
    size_t count = process_read(tid, address, into, size);
    *ended = clock_now();
    return count;
}

static struct join_context context_of(struct ingest *ingest, const struct task_thread *thread)
{
    return (struct join_context){&ingest->walker, address_space_view(&thread->process->space), ingest->period,
                                 read_live, thread->tid};
}

static const uint8_t quality_of_end[] = {
    [UNWIND_WHOLE] = QUALITY_EXACT,
    [UNWIND_NEEDS_MEMORY] = QUALITY_CUT_UNCONFIRMED,
    [UNWIND_NEEDS_ROOM] = QUALITY_CUT_TOO_DEEP,
    [UNWIND_NO_RULE] = QUALITY_BROKEN_NO_RULE,
    [UNWIND_UNKNOWN_CODE] = QUALITY_BROKEN_UNKNOWN_CODE,
    [UNWIND_BAD_FRAME] = QUALITY_BROKEN_BAD_FRAME,
};

static bool has_stack(const struct raw_sample *raw)
{
    return raw->pieces ? raw->pieces->bytes.size : raw->stack.size;
}

static struct stack_walk walk_sample(struct ingest *ingest, struct task_process *process,
                                     const struct raw_sample *raw)
{
    const struct stack_walk kernel_only = {.end = UNWIND_WHOLE};
    if (!raw->registers)
        return kernel_only;
    struct unwind_state start = unwind_state_of(ingest->walker.cpu, raw->registers);
    struct unwind_memory memory = {0};
    if (!raw->is_foreign)
        memory = raw->pieces ? *raw->pieces : (struct unwind_memory){start.sp, raw->stack, NULL};
    struct stack_walk walk = stack_walker_walk(&ingest->walker, address_space_view(&process->space), memory,
                                               start, raw->registers);
    // Until exec returns, the registers are still those of the program before.
    if (!process->has_run && raw->kernel_count && (!walk.frames.count || !has_stack(raw)))
        return kernel_only;
    process->has_run = true;
    return walk;
}

static void append_frames(const struct ingest *ingest, location_vector *stack, const struct stack_walk *walk,
                          const struct raw_sample *raw)
{
    struct location *next = VECTOR_EXTEND(stack, walk->frames.count + raw->kernel_count);
    for (size_t i = walk->frames.count; i--;)
        *next++ = location_of(ingest, &walk->frames.items[i]);
    for (size_t i = raw->kernel_count; i--;)
        *next++ = (struct location){ingest->modules.kernel, raw->kernel[i] - (i > 0)};
}

static void check_memory(struct ingest *ingest, uint32_t tid)
{
    AUTO_FREE char *refusal = ingest->has_told_of_memory ? NULL : process_memory_refusal(tid);
    if (!refusal)
        return;
    ingest_note(ingest, "Deep stacks are cut, since wick may not read the program's memory: %s", refusal);
    ingest->has_told_of_memory = true;
}

static void add_cut(struct ingest *ingest, struct task_thread *thread, struct sample sample,
                    const struct stack_walk *walk, const struct raw_sample *raw)
{
    ingest->copied.count = 0;
    append_frames(ingest, &ingest->copied, walk, raw);
    struct join_context context = context_of(ingest, thread);
    struct cut_sample *cut = joiner_add_cut(&thread->joiner, &context, sample, walk);
    cut->copied_count = (uint32_t)ingest->copied.count;
    cut->kernel_count = (uint32_t)raw->kernel_count;
    cut->had_no_stack = raw->kernel_count && !has_stack(raw);

    start_stack(ingest, cut->outer.lineage ? QUALITY_JOINED : QUALITY_CUT_UNCONFIRMED);
    for (size_t i = 0; cut->outer.lineage && i + 1 < cut->outer.length; i++)
        VECTOR_PUSH(&ingest->stack, location_of(ingest, &cut->outer.lineage->frames.items[i]));
    append_locations(&ingest->stack, ingest->copied.items, ingest->copied.count);
    cut->change = change_stack(ingest, &thread->lanes[LANE_JOINING], &cut->pushed);
    if (!thread->is_watched) {
        check_memory(ingest, thread->tid);
        VECTOR_PUSH(&ingest->watched, thread);
    }
    thread->is_watched = true;
}

static void add_walked(struct ingest *ingest, struct task_thread *thread, struct sample sample,
                       const struct stack_walk *walk, const struct raw_sample *raw)
{
    start_stack(ingest, sample.quality);
    if (!walk->frames.count && walk->end != UNWIND_WHOLE)
        VECTOR_PUSH(&ingest->stack, {ingest->modules.unknown, 0});
    append_frames(ingest, &ingest->stack, walk, raw);
    struct stack_change change = change_stack(ingest, &thread->lanes[LANE_WALKED], &ingest->batch.locations);
    VECTOR_PUSH(&ingest->batch.samples, {sample, change, LANE_WALKED, 0});
}

static struct sample sample_of(const struct ingest *ingest, const struct task_thread *thread,
                               const struct raw_sample *raw, uint8_t quality)
{
    return (struct sample){.time = raw->origin.time,
                           .weight = (double)ingest->period,
                           .thread = thread->number,
                           .cpu = raw->origin.cpu,
                           .quality = quality};
}

void ingest_sample(struct ingest *ingest, const struct raw_sample *raw)
{
    struct task_thread *thread = thread_of(ingest, raw->origin);
    if (UNLIKELY(raw->is_lost)) {
        ingest_unsampled(ingest, sample_of(ingest, thread, raw, QUALITY_LOST));
        return;
    }
    if (UNLIKELY(thread->process->known_from != ingest->tasks.losses))
        thread = relearn_process(ingest, raw->origin);
    struct stack_walk walk = walk_sample(ingest, thread->process, raw);
    if (UNLIKELY(walk.end == UNWIND_UNKNOWN_CODE) && ingest->expects_absences &&
        raw->origin.time >= thread->process->relearn_time) {
        thread = relearn_process(ingest, raw->origin);
        thread->process->relearn_time = raw->origin.time + RELEARN_INTERVAL;
        walk = walk_sample(ingest, thread->process, raw);
    }
    struct sample sample =
        sample_of(ingest, thread, raw, raw->is_foreign ? QUALITY_BROKEN_FOREIGN : quality_of_end[walk.end]);
    if (sample.quality == QUALITY_CUT_UNCONFIRMED) {
        add_cut(ingest, thread, sample, &walk, raw);
        return;
    }
    add_walked(ingest, thread, sample, &walk, raw);
    struct join_context context = context_of(ingest, thread);
    joiner_add_whole(&thread->joiner, &context, sample.time,
                     sample.quality == QUALITY_EXACT ? walk.frames : (struct frames){0});
}

// Any other walk may have met code that is new since the mappings were read.
static bool is_whole_and_in_files(const struct ingest *ingest)
{
    VECTOR_EACH (frame, &ingest->held.frames)
        if (code_module_of(frame->module) == ingest->modules.anonymous)
            return false;
    return ingest->held.end == UNWIND_WHOLE;
}

void ingest_walk_held(struct ingest *ingest, struct event_origin origin, const uint64_t *registers)
{
    struct task_thread *thread = thread_of(ingest, origin);
    struct task_process *process = thread->process;
    struct held_stack *held = &ingest->held;
    struct unwind_space space = address_space_view(&process->space);
    held_stack_walk(held, &ingest->walker, space, origin.tid, registers, &thread->reach);
    if (held->frames.count && (origin.time < process->relearn_time || is_whole_and_in_files(ingest)) &&
        held_stack_confirm(held, space, origin.tid, false))
        return;
    size_t known = space.count;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    address_space_clear(&process->space);
    reread_mappings(ingest, process, origin);
    int64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * REST_PER_FRUITLESS_REREADING;
    space = address_space_view(&process->space);
    held_stack_walk(held, &ingest->walker, space, origin.tid, registers, &thread->reach);
    held_stack_confirm(held, space, origin.tid, true);
    process->relearn_time = space.count != known || is_whole_and_in_files(ingest) ? 0 : origin.time + rest;
}

void ingest_sample_held(struct ingest *ingest, struct event_origin origin, int64_t weight)
{
    const struct held_stack *held = &ingest->held;
    struct task_thread *thread = thread_of(ingest, origin);
    struct stack_walk walk = {.end = held->end, .frames = {held->frames.items, held->frames.count}};
    struct sample sample = {.time = origin.time,
                            .weight = (double)weight,
                            .thread = thread->number,
                            .cpu = origin.cpu,
                            .quality =
                                held->is_over_budget ? QUALITY_CUT_OVER_BUDGET : quality_of_end[walk.end]};
    if (sample.quality == QUALITY_CUT_UNCONFIRMED) // the memory is not there at all
        sample.quality = QUALITY_BROKEN_BAD_FRAME;
    add_walked(ingest, thread, sample, &walk, &(struct raw_sample){0});
}

void ingest_switch(struct ingest *ingest, struct event_origin origin, bool is_leaving)
{
    struct task_thread *thread = tasks_find_thread(&ingest->tasks, origin.tid);
    if (thread)
        joiner_switch(&thread->joiner, origin.time, is_leaving);
}

uint32_t ingest_thread_number(struct ingest *ingest, struct event_origin origin)
{
    return thread_of(ingest, origin)->number;
}

uint32_t ingest_find_thread(const struct ingest *ingest, uint32_t tid)
{
    const struct task_thread *thread = tasks_find_thread(&ingest->tasks, tid);
    return thread ? thread->number : 0;
}

bool ingest_thread_is_alive(const struct ingest *ingest, uint32_t tid, uint32_t number)
{
    return number && ingest_find_thread(ingest, tid) == number;
}

size_t ingest_process_count(const struct ingest *ingest)
{
    return ingest->tasks.processes.index.count;
}

void ingest_unsampled(struct ingest *ingest, struct sample sample)
{
    VECTOR_PUSH(&ingest->batch.samples, {.sample = sample});
}

void ingest_note(struct ingest *ingest, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VECTOR_PUSH(&ingest->batch.notes, text_vformat(format, arguments));
    va_end(arguments);
}

static void retire_modules(struct ingest *ingest, int64_t now)
{
    if (now < ingest->retire_time)
        return;
    ingest->retire_time = now + SECOND / 2;
    size_t before = ingest->batch.retired.count;
    modules_retire(&ingest->modules, now, &ingest->batch.retired);
    if (ingest->batch.retired.count == before)
        return;
    // Other modules will take their addresses and ids.
    ingest->retirements++;
    memset(ingest->walker.cache, 0, sizeof *ingest->walker.cache);
    memset(ingest->held.confirmed, 0, sizeof ingest->held.confirmed);
}

void ingest_attend(struct ingest *ingest, int64_t now)
{
    retire_modules(ingest, now);
    if (!ingest->watched.count)
        return;
    int64_t began = clock_now();
    if (began >= ingest->no_reading_before) {
        VECTOR_EACH (thread, &ingest->watched) {
            struct join_context context = context_of(ingest, *thread);
            joiner_read(&(*thread)->joiner, &context, now);
        }
        ingest->no_reading_before = began + (clock_now() - began) * (1 + REST_PER_READING_TIME);
    }
    for (size_t i = ingest->watched.count; i--;) {
        struct task_thread *thread = ingest->watched.items[i];
        emit_judged(ingest, thread, now, false);
        thread->is_watched = !joiner_rest(&thread->joiner, now);
        if (!thread->is_watched)
            ingest->watched.items[i] = ingest->watched.items[--ingest->watched.count];
    }
}

int64_t ingest_next_attention(const struct ingest *ingest, int64_t now)
{
    int64_t next = INT64_MAX;
    VECTOR_EACH (thread, &ingest->watched) {
        int64_t wanted =
            joiner_next_reading(&(*thread)->joiner, ingest->period, now, hash_u64((uint64_t)now));
        next = MIN(next, wanted);
    }
    return MAX(next, ingest->no_reading_before);
}

void ingest_finish(struct ingest *ingest)
{
    VECTOR_EACH (thread, &ingest->watched)
        emit_judged(ingest, *thread, INT64_MAX, false);
}

void ingest_swap_batch(struct ingest *ingest, struct batch *batch)
{
    struct batch gathered = ingest->batch;
    ingest->batch = *batch;
    *batch = gathered;
    int64_t now = clock_now();
    if (now >= ingest->recycle_time) {
        tasks_recycle_numbers(&ingest->tasks);
        ingest->recycle_time = now + NUMBER_REST;
    }
}

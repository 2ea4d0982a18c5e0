// News of processes, threads and their code, and the looking up of those that had none.
#include "ingest/clients.h"
#include "ingest/file_arguments.h"
#include "ingest/ingest_heap.h"
#include "ingest/ingest_jit.h"
#include "os/clock.h"
#include "os/process_list.h"
#include "os/task_state.h"

#define NEVER_KNOWN UINT64_MAX // as a process's `known_from`

static void end_thread(struct ingest *ingest, uint32_t tid, bool is_in_exec)
{
    struct task_thread *thread = tasks_find_thread(&ingest->tasks, tid);
    if (!thread)
        return;
    clients_forget_thread(ingest->clients, thread);
    ingest_emit_judged(ingest, thread, INT64_MAX, is_in_exec);
    for (size_t i = 0; thread->is_watched && i < ingest->watched.count; i++)
        if (ingest->watched.items[i] == thread)
            ingest->watched.items[i] = ingest->watched.items[--ingest->watched.count];
    waits_forget(ingest, thread);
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

// Its first thread's name will be its own.
static struct task_process *add_replayed_process(struct ingest *ingest, uint32_t pid)
{
    struct task_process *process = tasks_add_process(&ingest->tasks, pid, pid ? "[unknown]" : "swapper");
    process->has_no_executable = process->has_run = true;
    return process;
}

struct task_thread *ingest_thread_of(struct ingest *ingest, struct event_origin origin)
{
    struct tasks *tasks = &ingest->tasks;
    ingest->event = origin;
    struct task_thread *thread = tasks_find_thread(tasks, origin.tid);
    if (LIKELY(thread && thread->process->pid == origin.pid)) {
        thread->process->memory.has_run = true;
        return thread;
    }
    end_thread(ingest, origin.tid, false);
    char name[PROCESS_NAME_SIZE];
    struct task_process *process = tasks_find_process(tasks, origin.pid);
    if (!process)
        process =
            ingest->is_replay ? add_replayed_process(ingest, origin.pid) : look_up_process(ingest, origin);
    bool has_name = !ingest->is_replay && read_name(origin.tid, name) && !will_exec(ingest, origin.pid);
    // ptrace finds threads late, and the process's name would pass for that of one which has ended.
    bool is_unseen = origin.tid != origin.pid && !ingest->will_replace && !ingest->is_replay;
    return tasks_add_thread(tasks, process, origin.tid,
                            has_name    ? name
                            : is_unseen ? "[name not seen]"
                                        : process->name);
}

void ingest_fork(struct ingest *ingest, struct event_origin origin, uint32_t parent_pid, uint32_t parent_tid)
{
    end_thread(ingest, origin.tid, false);
    struct event_origin caller = {.time = origin.time, .pid = parent_pid, .tid = parent_tid};
    // A child is often gone before it could be looked up itself.
    if (origin.pid != parent_pid)
        ingest_adopt(ingest, caller);
    struct task_thread *parent = ingest_thread_of(ingest, caller);
    struct task_process *process = parent->process;
    if (origin.pid != parent_pid) {
        process = tasks_add_process(&ingest->tasks, origin.pid, parent->process->name);
        address_space_copy(&process->space, &parent->process->space);
        process->root = file_root_share(parent->process->root);
        process->has_run = true;
        process->has_no_executable = parent->process->has_no_executable;
        process->known_from = parent->process->known_from;
        process->start_time = origin.time;
        if (parent->process->jit)
            ingest_jit_fork(ingest, process, parent->process);
    }
    struct task_thread *child = tasks_add_thread(&ingest->tasks, process, origin.tid, parent->name);
    waits_note_birth(ingest, child, origin.time, parent->number);
    if (process != parent->process && parent->process->watched)
        ingest->tasks.watcher->fork(ingest->tasks.watcher, process, origin.time, parent->process);
}

void ingest_keep_file_arguments(struct ingest *ingest)
{
    ingest->keeps_file_arguments = true;
}

// Exec is announced before the arguments are in place, so this is tried as each file is mapped.
static void read_file_arguments(struct ingest *ingest, struct task_process *process)
{
    char arguments[16 * KIB];
    process->files_time = clock_now();
    size_t size = task_read_file(process->pid, "cmdline", arguments, sizeof arguments);
    process->lacks_files = !size;
    char *files =
        will_exec(ingest, process->pid) ? NULL : file_arguments((struct bytes){(uint8_t *)arguments, size});
    if (files)
        VECTOR_PUSH(&ingest->batch.processes,
                    {process->number, process->pid, text_copy(process->name), .files = files});
}

static void end_memory(struct ingest *ingest, struct event_origin origin, bool is_exec)
{
    struct task_thread *thread = tasks_find_thread(&ingest->tasks, origin.tid);
    if (!thread || (thread->process->thread_count > 1 && !is_exec))
        return;
    ingest_end_heap(ingest, thread, origin.time, is_exec);
    memory_tracks_end(ingest, thread->process, origin.time);
}

void ingest_exec(struct ingest *ingest, struct event_origin origin, const char *name)
{
    if (!clients_before_exec(ingest->clients, origin, name))
        return;
    const struct task_process *before = tasks_find_process(&ingest->tasks, origin.pid);
    struct file_root *root = before ? file_root_share(before->root) : NULL;
    // A recorder that must guess may see an exec late, or take a new child for one.
    bool is_certain = ingest->will_replace || (before && strcmp(before->name, name) != 0);
    end_memory(ingest, origin, true);
    uint32_t former = waits_leave_program(ingest, origin);
    end_thread(ingest, origin.tid, true);
    struct task_process *process = tasks_add_process(&ingest->tasks, origin.pid, name);
    process->root = root;
    process->start_time = ingest->will_replace || ingest->is_replay ? origin.time : 0;
    process->owes_hello = is_certain;
    process->lacks_files = ingest->keeps_file_arguments;
    waits_note_exec(ingest, tasks_add_thread(&ingest->tasks, process, origin.tid, name), origin, former);
}

void ingest_rename(struct ingest *ingest, struct event_origin origin, const char *name)
{
    struct task_thread *thread = ingest_thread_of(ingest, origin);
    tasks_rename_thread(&ingest->tasks, thread, name);
    if (thread->process->has_no_executable && origin.tid == origin.pid)
        tasks_rename_process(&ingest->tasks, thread->process, name);
}

void ingest_exit(struct ingest *ingest, struct event_origin origin)
{
    clients_before_exit(ingest->clients, origin);
    end_memory(ingest, origin, false);
    ingest_end_states(ingest, origin);
    end_thread(ingest, origin.tid, false);
}

void ingest_map(struct ingest *ingest, struct event_origin origin, const struct process_mapping *mapping)
{
    struct task_process *process = ingest_thread_of(ingest, origin)->process;
    if (ingest_jit_take_marker(ingest, process, mapping))
        return;
    if (!mapping->is_listed)
        clients_before_new_code(ingest->clients, origin, process, mapping->start, mapping->end);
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
    size_t first = unwind_space_search(address_space_view(&process->space), placed.start);
    if (!process->space.count ||
        (first < process->space.count && process->space.items[first].start < placed.end))
        process->code_stamp = 0;
    address_space_add(&process->space, placed);
    if (code_module_of(placed.module) == ingest->modules.anonymous)
        ingest_jit_map(ingest, process, mapping);
    if (ingest->tasks.watcher)
        ingest->tasks.watcher->map(ingest->tasks.watcher, process, origin.time, &placed);
    if (process->lacks_files && !process->has_run && origin.time >= process->files_time)
        read_file_arguments(ingest, process);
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

void ingest_reread_mappings(struct ingest *ingest, struct task_process *process, struct event_origin origin)
{
    process->known_from = ingest->tasks.losses;
    // Through the thread, since a process whose first thread has ended shows no mappings.
    process_visit_mappings(origin.tid, relearn_mapping, &(struct relearning){ingest, origin});
    process->has_run = true;
}

struct task_thread *ingest_relearn_process(struct ingest *ingest, struct event_origin origin)
{
    char name[PROCESS_NAME_SIZE];
    struct task_thread *thread = ingest_thread_of(ingest, origin);
    if (thread->process->known_from != NEVER_KNOWN && origin.tid == origin.pid &&
        read_name(origin.tid, name) && strcmp(name, thread->name) != 0 && !will_exec(ingest, origin.pid)) {
        ingest_exec(ingest, origin, name);
        thread = ingest_thread_of(ingest, origin);
    }
    // Unless news was lost, what is known is right, and is all there will be if the process has ended.
    if (thread->process->known_from < ingest->tasks.losses ||
        (thread->process->known_from == NEVER_KNOWN && ingest->tasks.losses))
        address_space_clear(&thread->process->space);
    ingest_reread_mappings(ingest, thread->process, origin);
    return thread;
}

void ingest_expect_absences(struct ingest *ingest)
{
    ingest->expects_absences = true;
}

void ingest_adopt(struct ingest *ingest, struct event_origin origin)
{
    if (ingest_thread_of(ingest, origin)->process->known_from == NEVER_KNOWN)
        ingest_relearn_process(ingest, origin);
}

uint32_t ingest_thread_number(struct ingest *ingest, struct event_origin origin)
{
    return ingest_thread_of(ingest, origin)->number;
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
    size_t count = ingest->tasks.processes.index.count;
    // The ptrace sampler never hears of the end of a process that is known only from its zones.
    VECTOR_EACH (entry, &ingest->tasks.processes.entries)
        count -= !ingest->will_replace && entry->task && !process_of_thread(entry->id);
    return count;
}

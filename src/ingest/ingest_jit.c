// The life of each process's generated code, on the recorder's thread.
#include "ingest/ingest_jit.h"

#include "ingest/ingest_state.h"
#include "ingest/jit_state.h"

#include <sys/eventfd.h>

enum { MOST_GENERATIONS = 64 }; // of forks without an exec; a later one inherits no names

struct jit_hub *ingest_jit_hub(struct ingest *ingest)
{
    if (ingest->jit)
        return ingest->jit;
    struct jit_hub *hub = ingest->jit = NEW(struct jit_hub);
    hub->holders = 1;
    hub->is_replay = ingest->is_replay;
    hub->event = &ingest->event;
    hub->wake_fd = hub->is_replay ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    hub->files = hub->is_replay ? NULL : jit_files_start(hub);
    return hub;
}

static struct jit_process *jit_of(struct ingest *ingest, struct task_process *process)
{
    if (process->jit)
        return process->jit;
    struct jit_process *jit = process->jit = NEW(struct jit_process);
    jit->module = (struct code_module){.name = ingest->modules.anonymous->name, .kind = CODE_JIT, .jit = jit};
    jit->guide.step = jit_step;
    jit->holders = 1;
    jit->hub = ingest_jit_hub(ingest);
    jit->hub->holders++;
    jit->is_foreign = process->root && !file_root_adds_nothing(process->root, "/usr");
    jit->pid = process->pid;
    jit->serial = ++jit->hub->process_count;
    jit->start_time = process->start_time;
    process->space.guide = &jit->guide;
    process->code_stamp = 0;
    return jit;
}

struct jit_process *ingest_jit_process(struct ingest *ingest, struct task_process *process)
{
    return jit_process_share(jit_of(ingest, process));
}

static void search(struct jit_process *jit, const struct task_process *process, const char *path)
{
    struct jit_file_finder finder = jit->hub->finder;
    if (finder.find)
        finder.find(finder.context, jit, path);
    else if (!jit->hub->is_replay)
        jit_files_request(jit, (struct jit_news){.kind = NEWS_SEARCH,
                                                 .text = path ? text_copy(path) : NULL,
                                                 .root = file_root_share(process->root)});
}

bool ingest_jit_take_marker(struct ingest *ingest, struct task_process *process,
                            const struct process_mapping *mapping)
{
    const char *name = strrchr(mapping->path, '/');
    if (!name || strncmp(name, "/jit-", strlen("/jit-")) != 0 || !strstr(name, ".dump"))
        return false;
    search(jit_of(ingest, process), process, mapping->path);
    return true;
}

static void search_for_map(struct jit_process *jit, const struct task_process *process)
{
    if (!jit->is_searched)
        search(jit, process, NULL);
    jit->is_searched = true;
}

void ingest_jit_map(struct ingest *ingest, struct task_process *process,
                    const struct process_mapping *mapping)
{
    // The kernel's own pages, and the stacks that a nested function makes executable.
    if (mapping->path[0] != '[' || strncmp(mapping->path, "[anon", strlen("[anon")) == 0 ||
        strcmp(mapping->path, "[heap]") == 0)
        search_for_map(jit_of(ingest, process), process);
}

void ingest_jit_fork(struct ingest *ingest, struct task_process *child, const struct task_process *parent)
{
    struct jit_process *jit = jit_of(ingest, child), *old = parent->jit;
    if (old->generation < MOST_GENERATIONS) {
        jit->parent = jit_process_share(old);
        jit->generation = old->generation + 1;
        jit->has_file_modules = old->has_file_modules;
        jit->has_rules = old->has_rules;
        jit->history = (struct jit_history){.parent = &old->history, .fork_time = child->start_time};
        jit->rules = (struct jit_history){.parent = &old->rules, .fork_time = child->start_time};
    }
    if (old->is_searched)
        search_for_map(jit, child);
}

bool ingest_jit_has_changed(struct jit_process *process)
{
    unsigned seen = process->seen_changes;
    process->seen_changes = process->change_count;
    return seen != process->seen_changes;
}

void ingest_jit_end(struct jit_process *process, struct batch *batch)
{
    jit_judge_suspects(process);
    process->has_ended = true;
    if (process->module.users)
        VECTOR_PUSH(&process->hub->lingering, process);
    else
        VECTOR_PUSH(&batch->ended_jits, process);
}

void ingest_jit_pass_ended(struct ingest *ingest)
{
    struct jit_hub *hub = ingest->jit;
    for (size_t i = hub ? hub->lingering.count : 0; i--;)
        if (!hub->lingering.items[i]->module.users) {
            VECTOR_PUSH(&ingest->batch.ended_jits, hub->lingering.items[i]);
            hub->lingering.items[i] = hub->lingering.items[--hub->lingering.count];
        }
}

void ingest_jit_finish(struct ingest *ingest)
{
    if (!ingest->jit)
        return;
    jit_files_stop(ingest->jit->files);
    ingest->jit->files = NULL;
    VECTOR_EACH (entry, &ingest->tasks.processes.entries) {
        const struct task_process *process = entry->task;
        if (process && process->jit)
            jit_judge_suspects(process->jit);
    }
}

static void discard(jit_mailbox *mailbox)
{
    for (struct jit_news *news = jit_take_news(mailbox); news;)
        news = jit_news_free(news);
}

void ingest_jit_free(struct ingest *ingest)
{
    if (!ingest->jit)
        return;
    ingest_jit_finish(ingest);
    VECTOR_EACH (process, &ingest->jit->lingering)
        jit_process_release(*process);
    VECTOR_FREE(&ingest->jit->lingering);
    discard(&ingest->jit->for_naming);
    discard(&ingest->jit->for_files);
    jit_hub_release(ingest->jit);
}

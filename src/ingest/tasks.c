#include "ingest/tasks.h"

#include "ingest/ingest_jit.h"
#include <stdio.h>

static struct index_slot *table_slot(const struct task_table *table, uint32_t id)
{
    uint32_t hash = hash_u64(id);
    INDEX_PROBE (slot, &table->index, hash)
        if (table->entries.items[slot->id].id == id)
            return slot;
    return NULL;
}

static void *table_find(const struct task_table *table, uint32_t id)
{
    const struct index_slot *slot = table_slot(table, id);
    return slot ? table->entries.items[slot->id].task : NULL;
}

static void table_remove(struct task_table *table, uint32_t id)
{
    struct index_slot *slot = table_slot(table, id);
    if (!slot)
        return;
    table->entries.items[slot->id].task = NULL;
    VECTOR_PUSH(&table->free_entries, slot->id);
    index_remove(&table->index, slot);
}

static void table_put(struct task_table *table, uint32_t id, void *task)
{
    table_remove(table, id);
    uint32_t at = table->free_entries.count ? table->free_entries.items[--table->free_entries.count]
                                            : (uint32_t)MAX(table->entries.count, 1);
    VECTOR_COVER(&table->entries, (size_t)at + 1);
    table->entries.items[at] = (struct task_entry){id, task};
    index_add(&table->index, hash_u64(id), at);
}

static void table_free(struct task_table *table)
{
    VECTOR_FREE(&table->entries);
    VECTOR_FREE(&table->free_entries);
    index_free(&table->index);
}

static uint32_t pool_take(struct number_pool *pool)
{
    return pool->unused.count ? pool->unused.items[--pool->unused.count] : ++pool->highest;
}

static void pool_recycle(struct number_pool *pool)
{
    VECTOR_EACH (number, &pool->resting)
        VECTOR_PUSH(&pool->unused, *number);
    VECTOR_FREE(&pool->resting);
    pool->resting = pool->ended;
    pool->ended = (u32_vector){0};
}

static void pool_free(struct number_pool *pool)
{
    VECTOR_FREE(&pool->ended);
    VECTOR_FREE(&pool->resting);
    VECTOR_FREE(&pool->unused);
}

void tasks_recycle_numbers(struct tasks *tasks)
{
    pool_recycle(&tasks->process_numbers);
    pool_recycle(&tasks->thread_numbers);
}

uint32_t tasks_announce_process(struct tasks *tasks, uint32_t pid, const char *name)
{
    uint32_t number = pool_take(&tasks->process_numbers);
    VECTOR_PUSH(&tasks->batch->processes,
                {.number = number, .pid = pid, .name = text_copy(name), .is_new = true, .is_stranger = true});
    return number;
}

uint32_t tasks_announce_thread(struct tasks *tasks, uint32_t process, uint32_t tid, const char *name)
{
    struct batch_thread entry = {
        .number = pool_take(&tasks->thread_numbers), .tid = tid, .process = process, .is_new = true};
    snprintf(entry.name, sizeof entry.name, "%s", name);
    VECTOR_PUSH(&tasks->batch->threads, entry);
    return entry.number;
}

struct task_process *tasks_find_process(const struct tasks *tasks, uint32_t pid)
{
    return table_find(&tasks->processes, pid);
}

struct task_thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid)
{
    return table_find(&tasks->threads, tid);
}

void tasks_rename_process(struct tasks *tasks, struct task_process *process, const char *name)
{
    char *copy = text_copy(name);
    free(process->name);
    process->name = copy;
    VECTOR_PUSH(&tasks->batch->processes, {process->number, process->pid, .name = text_copy(copy)});
}

void tasks_rename_thread(struct tasks *tasks, struct task_thread *thread, const char *name)
{
    struct batch_thread entry = {
        .number = thread->number, .tid = thread->tid, .process = thread->process->number};
    snprintf(entry.name, sizeof thread->name, "%s", name);
    memcpy(thread->name, entry.name, sizeof thread->name);
    if (!thread->has_label)
        VECTOR_PUSH(&tasks->batch->threads, entry);
}

void tasks_label_thread(struct tasks *tasks, struct task_thread *thread, struct bytes label)
{
    struct batch_thread entry = {
        .number = thread->number, .tid = thread->tid, .process = thread->process->number};
    memcpy(entry.name, label.data, MIN(label.size, sizeof entry.name - 1));
    thread->has_label = true;
    VECTOR_PUSH(&tasks->batch->threads, entry);
}

struct task_process *tasks_add_process(struct tasks *tasks, uint32_t pid, const char *name)
{
    struct task_process *process = NEW(struct task_process);
    *process = (struct task_process){
        .pid = pid, .number = pool_take(&tasks->process_numbers), .known_from = tasks->losses};
    tasks_rename_process(tasks, process, name);
    VECTOR_LAST(&tasks->batch->processes).is_new = true;
    table_put(&tasks->processes, pid, process);
    return process;
}

struct task_thread *tasks_add_thread(struct tasks *tasks, struct task_process *process, uint32_t tid,
                                     const char *name)
{
    struct task_thread *thread = NEW(struct task_thread);
    *thread =
        (struct task_thread){.tid = tid, .number = pool_take(&tasks->thread_numbers), .process = process};
    process->thread_count++;
    tasks_rename_thread(tasks, thread, name);
    VECTOR_LAST(&tasks->batch->threads).is_new = true;
    table_put(&tasks->threads, tid, thread);
    return thread;
}

void tasks_remove_thread(struct tasks *tasks, struct task_thread *thread)
{
    struct task_process *process = thread->process;
    table_remove(&tasks->threads, thread->tid);
    VECTOR_PUSH(&tasks->thread_numbers.ended, thread->number);
    joiner_free(&thread->joiner);
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        VECTOR_FREE(&thread->lanes[lane].stack);
    free(thread);
    if (--process->thread_count)
        return;
    if (process->watched)
        tasks->watcher->end(tasks->watcher, process);
    if (tasks_find_process(tasks, process->pid) == process)
        table_remove(&tasks->processes, process->pid);
    VECTOR_PUSH(&tasks->process_numbers.ended, process->number);
    if (process->jit)
        ingest_jit_end(process->jit, tasks->batch);
    address_space_clear(&process->space);
    file_root_release(process->root);
    free(process->name);
    free(process);
}

void tasks_free(struct tasks *tasks)
{
    VECTOR_EACH (entry, &tasks->threads.entries)
        if (entry->task)
            tasks_remove_thread(tasks, entry->task);
    table_free(&tasks->threads);
    table_free(&tasks->processes);
    pool_free(&tasks->process_numbers);
    pool_free(&tasks->thread_numbers);
}

#include "import/etl_tasks.h"

#include "profile/builder.h"
#include "provider/windows_values.h"

enum { SYSTEM_PID = 4 };

static uint32_t add_life(struct etl_lives *lives, uint32_t id)
{
    VECTOR_COVER(&lives->lives, 1);
    VECTOR_PUSH(&lives->lives, {.id = id});
    return (uint32_t)lives->lives.count - 1;
}

// The id is in the key's lower half.
static uint32_t *current_life(struct etl_lives *lives, uint64_t key, int64_t time)
{
    uint32_t number = numbering_add(&lives->ids, key) - 1;
    if (number == lives->first.count) {
        VECTOR_PUSH(&lives->first, add_life(lives, (uint32_t)key));
        VECTOR_PUSH(&lives->current, VECTOR_LAST(&lives->first));
    }
    uint32_t *current = &lives->current.items[number];
    for (uint32_t next; (next = lives->lives.items[*current].next) && lives->lives.items[next].start <= time;)
        *current = next;
    return current;
}

static struct etl_life *describe(struct etl_lives *lives, uint32_t id, const struct etl_record *record)
{
    uint32_t *current = current_life(lives, id, record->time);
    if (record->opcode == ETL_START && lives->lives.items[*current].is_described) {
        uint32_t next = add_life(lives, id);
        lives->lives.items[*current].next = next;
        *current = next;
    }
    struct etl_life *life = &lives->lives.items[*current];
    life->is_described = true;
    if (record->opcode == ETL_START)
        life->start = record->time;
    else if (record->opcode == ETL_STOP)
        life->end = record->time;
    return life;
}

static void learn_process(struct etl_tasks *tasks, const struct etl_record *record)
{
    struct cursor fields = cursor_over(record->payload);
    etl_take_pointer(&fields, record);
    struct etl_life *process = describe(&tasks->processes, cursor_u32(&fields), record);
    cursor_take(&fields,
                12 + (record->version >= 3 ? record->pointer_size : 0) + (record->version >= 4 ? 4 : 0));
    cursor_user(&fields, record->pointer_size);
    struct bytes name = cursor_narrow(&fields);
    if (name.size && !process->name)
        process->name = profile_add_string(tasks->profile, (const char *)name.data, name.size);
}

static void learn_thread(struct etl_tasks *tasks, const struct etl_record *record)
{
    struct cursor fields = cursor_over(record->payload);
    uint32_t pid = cursor_u32(&fields), tid = cursor_u32(&fields);
    struct etl_life *thread = describe(&tasks->threads, tid, record);
    tasks->has_threads = true;
    if (!thread->process)
        thread->process = etl_process_at(tasks, pid, record->time);
    if (record->role == ETL_THREAD) {
        cursor_take(&fields, 6U * record->pointer_size);
        // Only a thread that can run in user mode has an environment block, until it ends.
        bool lacks_block = !etl_take_pointer(&fields, record) && record->opcode != ETL_STOP;
        thread->is_kernel_thread = pid == SYSTEM_PID || (lacks_block && !thread->end);
        cursor_take(&fields, 8);
    }
    struct bytes name = cursor_utf16(&fields);
    if (name.size)
        thread->name = add_utf16(tasks->profile, name);
}

void etl_tasks_learn(struct etl_tasks *tasks, const struct etl_record *record)
{
    if (record->role == ETL_PROCESS)
        learn_process(tasks, record);
    else
        learn_thread(tasks, record);
}

void etl_tasks_rewind(struct etl_tasks *tasks)
{
    struct etl_lives *both[] = {&tasks->processes, &tasks->threads};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        for (size_t number = 0; number < both[i]->first.count; number++)
            both[i]->current.items[number] = both[i]->first.items[number];
}

static void lives_free(struct etl_lives *lives)
{
    VECTOR_FREE(&lives->lives);
    numbering_free(&lives->ids);
    VECTOR_FREE(&lives->first);
    VECTOR_FREE(&lives->current);
}

void etl_tasks_free(struct etl_tasks *tasks)
{
    lives_free(&tasks->processes);
    lives_free(&tasks->threads);
}

uint32_t etl_process_at(struct etl_tasks *tasks, uint32_t pid, int64_t time)
{
    return pid == ETL_NO_ID ? 0 : *current_life(&tasks->processes, pid, time);
}

uint32_t etl_thread_at(struct etl_tasks *tasks, uint32_t tid, uint32_t pid, int64_t time)
{
    if (!tid || tid == ETL_NO_ID)
        return 0;
    uint32_t life = *current_life(&tasks->threads, tid, time);
    const struct etl_life *thread = etl_thread(tasks, life);
    if (thread->is_described || pid == ETL_NO_ID)
        return life;
    // Without the kernel's records, only its process tells a reused id from the earlier one.
    if (thread->process && etl_process(tasks, thread->process)->id != pid)
        life = *current_life(&tasks->threads, ((uint64_t)pid + 1) << 32 | tid, time);
    if (!etl_thread(tasks, life)->process)
        etl_thread(tasks, life)->process = etl_process_at(tasks, pid, time);
    return life;
}

thread_id etl_thread_row(struct etl_tasks *tasks, uint32_t life)
{
    struct etl_life *thread = etl_thread(tasks, life), *process = etl_process(tasks, thread->process);
    if (!life)
        return 0;
    if (thread->process && !process->row)
        process->row =
            profile_add_process(tasks->profile, (struct process){process->id, .name = process->name});
    if (!thread->row)
        thread->row = profile_add_thread(tasks->profile, (struct thread){thread->id, .name = thread->name});
    tasks->profile->threads.items[thread->row].process = process->row;
    return thread->row;
}

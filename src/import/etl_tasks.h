// The processes and threads of an ETW trace. Windows soon reuses an id, so each use of one is a life of its
// own. The trace is gone through twice, to learn and to ask, each time in the order of time.
#pragma once

#include "base/numbering.h"
#include "import/etl_record.h"
#include "profile/profile.h"

struct etl_life {
    int64_t start, end; // 0 unless the trace has seen them
    uint32_t id;
    uint32_t next;    // the next life with this id
    uint32_t process; // of a thread, or 0 while that is not known
    uint32_t row;     // in the profile, once it is needed there
    string_id name;
    bool is_described; // by the kernel
    bool is_kernel_thread;
};

// Lives are numbered from 1.
struct etl_lives {
    VECTOR(struct etl_life) lives;
    struct numbering ids;
    u32_vector first, current; // by the id's number
};

// Zero, but for the profile, is empty.
struct etl_tasks {
    struct profile *profile;
    struct etl_lives processes, threads;
    bool has_threads; // that the kernel has described
};

// For the roles ETL_PROCESS, ETL_THREAD and ETL_THREAD_NAME.
void etl_tasks_learn(struct etl_tasks *tasks, const struct etl_record *record);
// Goes back to the start of the trace.
void etl_tasks_rewind(struct etl_tasks *tasks);
void etl_tasks_free(struct etl_tasks *tasks);

// These give a life, and start one for an id that the trace has not described. ETL_NO_ID gives 0, and so does
// the idle thread. `pid` may be ETL_NO_ID.
uint32_t etl_process_at(struct etl_tasks *tasks, uint32_t pid, int64_t time);
uint32_t etl_thread_at(struct etl_tasks *tasks, uint32_t tid, uint32_t pid, int64_t time);

// Life 0 is all zero. The pointers last until a life is started.
static inline struct etl_life *etl_process(struct etl_tasks *tasks, uint32_t life)
{
    VECTOR_COVER(&tasks->processes.lives, 1);
    return &tasks->processes.lives.items[life];
}

static inline struct etl_life *etl_thread(struct etl_tasks *tasks, uint32_t life)
{
    VECTOR_COVER(&tasks->threads.lives, 1);
    return &tasks->threads.lives.items[life];
}

// Adds the thread and its process to the profile if they are not there. Life 0 gives 0.
thread_id etl_thread_row(struct etl_tasks *tasks, uint32_t life);

// Which processes and threads there are, and who they are. Any of them may end at any moment.
#pragma once

#include "base/vector.h"
#include "os/process.h"
#include "os/stat_line.h"

#include <sys/types.h>

// These append ids.
void process_list_all(u32_vector *pids);
void process_list_threads(uint32_t pid, u32_vector *tids);
void process_list_children(uint32_t pid, u32_vector *pids);
void process_list_thread_children(uint32_t tid, u32_vector *pids); // only those that it started

struct process_status {
    uint32_t pid; // of the process that the thread belongs to
    uid_t user;
    bool has_ended; // all of the process, which waits for its parent to notice
    bool is_zombie; // this thread
};

// Returns false if there is no such thread.
bool process_read_status(uint32_t tid, struct process_status *out);
// That of the whole process, without its name.
bool process_read_stat(uint32_t pid, struct stat_line *out);
// How many seccomp filters a thread is under (base/seccomp_status.h), or 0 if it is gone.
uint32_t process_seccomp_filters(uint32_t tid);
// When it began, on CLOCK_BOOTTIME and rounded down to a clock tick. -1 if it has ended, or is the kernel's.
int64_t process_birth(uint32_t pid);
// These two return 0 if there is none.
uint32_t process_of_thread(uint32_t tid);
uint32_t process_live_thread(uint32_t pid);

// Its arguments, joined by spaces and cut to about `size` bytes. The caller frees the text.
MUST_USE char *process_command_line(uint32_t pid, size_t size);
// Whether `name` is that of its executable, or the one that it was started by, as a script's or a link's is.
bool process_is_named(uint32_t pid, const char *name);
// Whether the kernel lets this user see its mappings, which is also what sampling it takes.
bool process_is_open_to_us(uint32_t tid);

// Whether /proc shows the ids of wick's own PID namespace.
bool process_ids_match_proc(void);
// Whether that namespace is the outermost.
bool process_sees_every_task(void);
// A thread's id in its own PID namespace, or 0 if it is gone.
uint32_t process_inner_id(uint32_t tid);

// Looking into another process without stopping it. It may end at any moment, so everything here can fail.
#pragma once

#include "base/compiler.h"

// Executable memory, as the kernel announces it. Texts and bytes are borrowed.
struct process_mapping {
    uint64_t start, end, offset;
    const char *path;      // in the process's root; or a name such as "[vdso]"
    struct bytes build_id; // if the kernel gives one; otherwise the next three tell the file
    uint64_t device, inode, generation;
    bool is_listed; // from the present list of mappings, and so of any age, rather than announced when made
};

// Returns how many bytes could be read from `address` on.
size_t process_read(uint32_t pid, uint64_t address, void *into, size_t size);

// 0 if it cannot be read.
static inline uint64_t process_read_word(uint32_t pid, uint64_t address)
{
    uint64_t word = 0;
    process_read(pid, address, &word, sizeof word);
    return word;
}

// Why that is forbidden and what allows it, in sentences that the caller frees; NULL if it is not.
MUST_USE char *process_memory_refusal(uint32_t pid);

// Calls `visit` for each executable mapping that the process has now.
void process_visit_mappings(uint32_t pid, void (*visit)(void *context, const struct process_mapping *mapping),
                            void *context);

// A number that changes if the file mapped at exactly this range does, and is 0 if no file is. It costs far
// less than the list. Returns false for a deleted file, which cannot be told from another of its name.
bool process_mapping_stamp(uint32_t pid, uint64_t start, uint64_t end, uint64_t *stamp);

// The CPU time that the scheduler has charged a thread with, or 0 if it is gone.
int64_t process_thread_cpu_time(uint32_t tid);

// Takes off what the kernel appends to the path of a file that has been deleted. Returns whether it was
// there.
bool process_path_trim_deleted(char *path);

// The file name of its executable, which the caller frees. NULL for a kernel thread, or without the right.
// `takes_alias` prefers a link beside it that the process was started by, such as python3 for python3.11.
MUST_USE char *process_executable_name(uint32_t pid, bool takes_alias);

enum { PROCESS_NAME_SIZE = 16 };
// Returns false if the thread is gone.
bool process_read_name(uint32_t tid, char name[PROCESS_NAME_SIZE]);

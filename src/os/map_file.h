// Opens the files in which a process tells profilers of its generated code. They lie in folders that anyone
// may write to, under names that earlier processes have had, so each is checked.
#pragma once

#include "binary/file_root.h"

#include <sys/types.h>

struct map_owner {
    uint32_t pid, inner_pid; // the second is 0 if the process had gone
    uid_t user;
    int64_t start_time;     // of its program, on the recording's clock
    struct file_root *root; // for the caller to set
};

// `start_time` is 0 if it is not known.
struct map_owner map_owner_of(uint32_t pid, int64_t start_time);

struct map_file {
    int fd;                // or -1
    const char *refusal;   // static: why a file that is there was not opened, or NULL
    uint64_t foreign_size; // so much of its start may be from an earlier process
};

// `is_mapped` says that the process has pointed to the file by mapping it.
struct map_file map_file_open(struct map_owner *owner, const char *path, bool is_mapped);
// In nanoseconds since 1970. The first is 0 where the file system does not keep it.
struct file_dates {
    int64_t birth, change;
};
struct file_dates map_file_dates(int fd);
// The checks that need no live process. `user` may own it, and so may root.
struct map_file map_file_open_plain(const struct file_root *root, const char *path, uid_t user);

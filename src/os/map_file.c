#include "os/map_file.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/process_list.h"
#include "os/task_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 4096 };

struct map_owner map_owner_of(uint32_t pid, int64_t start_time)
{
    struct process_status status = {.user = geteuid()};
    process_read_status(pid, &status);
    if (!start_time)
        start_time = process_birth(pid) - (clock_read(CLOCK_BOOTTIME) - clock_now());
    return (struct map_owner){pid, process_inner_id(pid), status.user, start_time, NULL};
}

static struct map_file refuse(const char *refusal)
{
    return (struct map_file){-1, refusal, 0};
}

struct map_file map_file_open_plain(const struct file_root *root, const char *path, uid_t user)
{
    AUTO_FREE char *folder_path = text_copy(path);
    char *slash = strrchr(folder_path, '/');
    if (slash)
        slash[1] = '\0';
    int folder = file_root_locate(root, slash ? folder_path : ".");
    if (folder < 0)
        return refuse(NULL);
    int handle =
        openat(folder, slash ? path + (slash + 1 - folder_path) : path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    close(folder);
    if (handle < 0)
        return refuse(NULL);
    struct stat status = {0};
    struct map_file found;
    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode)) {
        found = refuse(S_ISLNK(status.st_mode) ? "it is a symbolic link" : "it is not a plain file");
    } else if (status.st_uid != user && status.st_uid != 0) {
        found = refuse("it belongs to another user");
    } else {
        AUTO_FREE char *same_file = text_format("/proc/self/fd/%d", handle);
        int fd = file_root_open(NULL, same_file);
        found = fd < 0 ? refuse("wick may not read it") : (struct map_file){fd, NULL, 0};
    }
    close(handle);
    return found;
}

// Whether the process holds the file open, and not for appending, as one does that has emptied it first.
static bool has_emptied(uint32_t pid, const struct stat *file)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/fd", pid);
    DIR *folder = opendir(path);
    unsigned long flags = 0;
    struct dirent *entry;
    for (int count = 0; folder && count < MOST_DESCRIPTORS && (entry = readdir(folder)); count++) {
        struct statx held;
        if (statx(dirfd(folder), entry->d_name, AT_STATX_DONT_SYNC, STATX_INO, &held) != 0 ||
            held.stx_ino != file->st_ino || makedev(held.stx_dev_major, held.stx_dev_minor) != file->st_dev)
            continue;
        AUTO_FREE char *name = text_format("fdinfo/%s", entry->d_name);
        char text[128];
        const char *field = task_read_file(pid, name, text, sizeof text) ? strstr(text, "flags:") : NULL;
        flags |= field ? strtoul(field + strlen("flags:"), NULL, 8) : 0;
    }
    if (folder)
        closedir(folder);
    return flags & O_ACCMODE && !(flags & O_APPEND);
}

static int64_t date_of(struct statx_timestamp stamp)
{
    return stamp.tv_sec * SECOND + stamp.tv_nsec;
}

struct file_dates map_file_dates(int fd)
{
    struct statx file = {0};
    statx(fd, "", AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &file);
    return (struct file_dates){file.stx_mask & STATX_BTIME ? date_of(file.stx_btime) : 0,
                               date_of(file.stx_mtime)};
}

static uint64_t measure_foreign(const struct map_owner *owner, int fd, bool is_mapped)
{
    // Files are stamped by a clock that is up to a tick behind.
    struct timespec tick = {0};
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    int64_t start = clock_read(CLOCK_REALTIME) - (clock_now() - owner->start_time) - 2 * nanoseconds_of(tick);
    struct file_dates dates = map_file_dates(fd);
    struct stat file = {0};
    fstat(fd, &file);
    bool is_older = dates.birth && dates.birth < start;
    bool is_foreign = dates.change < start || (is_older && !is_mapped && !has_emptied(owner->pid, &file));
    return is_foreign ? (uint64_t)file.st_size : 0;
}

struct map_file map_file_open(struct map_owner *owner, const char *path, bool is_mapped)
{
    struct map_file found = map_file_open_plain(owner->root, path, owner->user);
    // A server may have given up root since.
    struct process_status status;
    if (found.refusal && process_read_status(owner->pid, &status) && status.user != owner->user) {
        owner->user = status.user;
        found = map_file_open_plain(owner->root, path, owner->user);
    }
    if (found.fd >= 0)
        found.foreign_size = measure_foreign(owner, found.fd, is_mapped);
    else if (is_mapped && !found.refusal)
        found.refusal = "it had been removed before wick could open it";
    return found;
}

#include "os/process.h"

#include "base/index.h"
#include "base/memory.h"
#include "binary/file_root.h"
#include "os/clock.h"
#include "os/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

size_t process_read(uint32_t pid, uint64_t address, void *into, size_t size)
{
    struct iovec ours = {into, size}, theirs = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t count = process_vm_readv((pid_t)pid, &ours, 1, &theirs, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

char *process_memory_refusal(uint32_t pid)
{
    char byte;
    if (process_read(pid, 0, &byte, 1) || (errno != EPERM && errno != ENOSYS))
        return NULL;
    int64_t scope = machine_setting("yama/ptrace_scope", 0);
    if (scope > 2)
        return text_copy("kernel.yama.ptrace_scope is 3, which forbids it to everybody until a reboot.");
    if (scope)
        return text_format("kernel.yama.ptrace_scope is %" PRId64 ". Run wick with sudo, or allow it: "
                           "sudo sysctl kernel.yama.ptrace_scope=0",
                           scope);
    return text_copy("it is another user's, or a seccomp filter or security module forbids it. Run wick with "
                     "sudo; in a container, add --cap-add SYS_PTRACE.");
}

static FILE *open_in_proc(uint32_t pid, const char *name)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/%s", pid, name);
    return fopen(path, "re");
}

// The list gives paths as wick sees them, so those in a chroot start with its folder.
static const char *path_in_root(const char *path, const char *root)
{
    size_t length = strlen(root);
    return length > 1 && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length : path;
}

void process_visit_mappings(uint32_t pid, void (*visit)(void *context, const struct process_mapping *mapping),
                            void *context)
{
    FILE *maps = open_in_proc(pid, "maps");
    if (!maps)
        return;
    AUTO_FREE char *root_link = text_format("/proc/%" PRIu32 "/root", pid);
    char root[PATH_MAX];
    ssize_t root_length = readlink(root_link, root, sizeof root - 1);
    root[MAX(root_length, 0)] = '\0';
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        struct process_mapping mapping = {.is_listed = true};
        char access[5];
        unsigned major, minor;
        int path_at = 0;
        line[strcspn(line, "\n")] = '\0';
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mapping.start,
                   &mapping.end, access, &mapping.offset, &major, &minor, &mapping.inode, &path_at) != 7 ||
            access[2] != 'x')
            continue;
        mapping.device = makedev(major, minor);
        mapping.path = path_in_root(line + path_at, root);
        visit(context, &mapping);
    }
    fclose(maps);
}

bool process_mapping_stamp(uint32_t pid, uint64_t start, uint64_t end, uint64_t *stamp)
{
    char link[80], path[PATH_MAX + 32];
    snprintf(link, sizeof link, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
    size_t root = (size_t)snprintf(path, sizeof path, "/proc/%" PRIu32 "/root", pid);
    ssize_t length = readlink(link, path + root, PATH_MAX);
    *stamp = 0;
    if (length < 0)
        return errno == ENOENT;
    path[root + (size_t)length] = '\0';
    struct stat file;
    if (stat(path, &file) != 0 && stat(path + root, &file) != 0) // the second is for a chroot
        return false;
    uint64_t facts[] = {file.st_dev, file.st_ino, (uint64_t)nanoseconds_of(file.st_ctim)};
    *stamp = (uint64_t)hash_bytes(path + root, (size_t)length) << 32 | hash_bytes(facts, sizeof facts);
    return true;
}

static bool read_line(uint32_t tid, const char *name, char *line, int size)
{
    FILE *file = open_in_proc(tid, name);
    if (!file)
        return false;
    bool has_line = fgets(line, size, file);
    fclose(file);
    if (has_line)
        line[strcspn(line, "\n")] = '\0';
    return has_line;
}

int64_t process_thread_cpu_time(uint32_t tid)
{
    char line[32];
    return read_line(tid, "schedstat", line, sizeof line) ? strtoll(line, NULL, 10) : 0;
}

bool process_read_name(uint32_t tid, char name[PROCESS_NAME_SIZE])
{
    return read_line(tid, "comm", name, PROCESS_NAME_SIZE);
}

// Whether `name`, in the folder of the executable at `path`, is a link to it.
static bool is_alias(uint32_t pid, const char *path, const char *name)
{
    AUTO_FREE char *root_link = text_format("/proc/%" PRIu32 "/root", pid);
    int folder = strchr(name, '/') ? -1 : open(root_link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct file_root *root = file_root_create(folder, -1);
    AUTO_FREE char *alias_path = text_format("%.*s%s", (int)(basename(path) - path), path, name);
    int alias = file_root_locate(root, alias_path);
    file_root_release(root);
    if (alias < 0)
        return false;
    AUTO_FREE char *executable = text_format("/proc/%" PRIu32 "/exe", pid);
    struct stat one, other;
    bool is_same = stat(executable, &one) == 0 && fstat(alias, &other) == 0 && one.st_ino == other.st_ino &&
                   one.st_dev == other.st_dev;
    close(alias);
    return is_same;
}

bool process_path_trim_deleted(char *path)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(path);
    if (length < sizeof deleted || strcmp(path + length - strlen(deleted), deleted) != 0)
        return false;
    path[length - strlen(deleted)] = '\0';
    return true;
}

char *process_executable_name(uint32_t pid, bool takes_alias)
{
    AUTO_FREE char *link = text_format("/proc/%" PRIu32 "/exe", pid);
    char path[PATH_MAX], kept[PROCESS_NAME_SIZE];
    ssize_t length = readlink(link, path, sizeof path - 1);
    if (length <= 0)
        return NULL;
    path[length] = '\0';
    process_path_trim_deleted(path);
    const char *name = basename(path);
    bool differs = takes_alias && process_read_name(pid, kept) && strncmp(kept, name, sizeof kept - 1) != 0;
    return text_copy(differs && is_alias(pid, path, kept) ? kept : name);
}

#include "os/process_list.h"

#include "base/seccomp_status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTERMOST_PID_NAMESPACE 0xEFFFFFFCU // its inode, the same on every kernel
enum { LONGEST_TEXT = 4096 };

static void list_numbers(const char *path, u32_vector *numbers)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (number)
            VECTOR_PUSH(numbers, number);
    }
    closedir(folder);
}

void process_list_all(u32_vector *pids)
{
    list_numbers("/proc", pids);
}

void process_list_threads(uint32_t pid, u32_vector *tids)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/task", pid);
    list_numbers(path, tids);
}

// Reads the start of a file, puts a zero after it, and returns its length. Failure gives 0 and sets errno.
static size_t read_start(uint32_t pid, const char *name, char *text, size_t size)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    length = MAX(length, 0);
    text[length] = '\0';
    return (size_t)length;
}

void process_list_thread_children(uint32_t tid, u32_vector *pids)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/task/%" PRIu32 "/children", tid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    AUTO_FREE char *word = NULL;
    for (size_t size = 0; getdelim(&word, &size, ' ', file) > 0;) {
        char *end;
        uint32_t child = (uint32_t)strtoul(word, &end, 10);
        if (child && *end == ' ')
            VECTOR_PUSH(pids, child);
    }
    fclose(file);
}

void process_list_children(uint32_t pid, u32_vector *pids)
{
    u32_vector tids = {0};
    process_list_threads(pid, &tids);
    VECTOR_EACH (tid, &tids)
        process_list_thread_children(*tid, pids);
    VECTOR_FREE(&tids);
}

static const char *field_of(const char *status, const char *label)
{
    const char *field = strstr(status, label);
    return field ? field + strlen(label) : "";
}

bool process_read_status(uint32_t tid, struct process_status *out)
{
    char status[STATUS_TEXT_SIZE];
    if (!read_start(tid, "status", status, sizeof status))
        return false;
    char state = *field_of(status, "\nState:\t");
    *out = (struct process_status){.pid = (uint32_t)strtoul(field_of(status, "\nTgid:"), NULL, 10),
                                   .user = (uid_t)strtoul(field_of(status, "\nUid:"), NULL, 10),
                                   .is_zombie = state == 'Z' || state == 'X'};
    out->has_ended = out->is_zombie && strtoul(field_of(status, "\nThreads:"), NULL, 10) <= 1;
    return true;
}

uint32_t process_seccomp_filters(uint32_t tid)
{
    char status[STATUS_TEXT_SIZE];
    read_start(tid, "status", status, sizeof status);
    return seccomp_filters_in(status);
}

bool process_read_stat(uint32_t pid, struct stat_line *out)
{
    char text[LONGEST_TEXT];
    bool is_read = read_start(pid, "stat", text, sizeof text) && stat_line_parse(text, out);
    out->name = NULL;
    return is_read;
}

int64_t process_birth(uint32_t pid)
{
    enum { IS_OF_KERNEL = 0x200000 }; // among a task's flags
    struct stat_line line;
    if (!process_read_stat(pid, &line) || line.fields[STAT_FLAGS] & IS_OF_KERNEL ||
        (line.state == 'Z' && line.fields[STAT_THREADS] <= 1))
        return -1;
    return (int64_t)line.fields[STAT_BIRTH] * (SECOND / sysconf(_SC_CLK_TCK));
}

uint32_t process_of_thread(uint32_t tid)
{
    struct process_status status;
    return process_read_status(tid, &status) ? status.pid : 0;
}

static bool is_live(uint32_t tid)
{
    struct process_status status;
    return process_read_status(tid, &status) && !status.is_zombie;
}

uint32_t process_live_thread(uint32_t pid)
{
    if (is_live(pid))
        return pid;
    u32_vector tids = {0};
    process_list_threads(pid, &tids);
    uint32_t live = 0;
    for (size_t i = 0; i < tids.count && !live; i++)
        live = is_live(tids.items[i]) ? tids.items[i] : 0;
    VECTOR_FREE(&tids);
    return live;
}

char *process_command_line(uint32_t pid, size_t size)
{
    char *line = memory_zeroed(MAX(size, PROCESS_NAME_SIZE), 1);
    size_t length = read_start(pid, "cmdline", line, size);
    while (length && !line[length - 1])
        length--;
    for (size_t i = 0; i < length; i++)
        if (!line[i] || line[i] == '\n')
            line[i] = ' ';
    if (!length)
        process_read_name(pid, line);
    return line;
}

// The kernel keeps only the start of the name. The whole of it is among the first arguments.
static bool was_started_as(uint32_t pid, const char *name)
{
    char kept[PROCESS_NAME_SIZE], arguments[LONGEST_TEXT];
    if (!process_read_name(pid, kept) || strncmp(kept, name, sizeof kept - 1) != 0)
        return false;
    if (strlen(name) < sizeof kept)
        return true;
    size_t length = read_start(pid, "cmdline", arguments, sizeof arguments);
    for (const char *word = arguments; word < arguments + length; word += strlen(word) + 1)
        if (strcmp(basename(word), name) == 0)
            return true;
    return false;
}

bool process_is_named(uint32_t pid, const char *name)
{
    AUTO_FREE char *executable = process_executable_name(pid, false);
    return (executable && strcmp(executable, name) == 0) || was_started_as(pid, name);
}

bool process_is_open_to_us(uint32_t tid)
{
    char first[2];
    errno = 0;
    return read_start(tid, "maps", first, sizeof first) || (errno != EACCES && errno != EPERM);
}

bool process_ids_match_proc(void)
{
    // One id for each namespace from that of /proc down to wick's.
    char status[STATUS_TEXT_SIZE];
    char own[16] = "";
    if (readlink("/proc/self", own, sizeof own - 1) <= 0)
        return false;
    uint32_t pid = (uint32_t)strtoul(own, NULL, 10);
    read_start(pid, "status", status, sizeof status);
    const char *ids = field_of(status, "\nNSpid:\t");
    return pid == (uint32_t)getpid() && ids[strspn(ids, "0123456789")] != '\t';
}

bool process_sees_every_task(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == OUTERMOST_PID_NAMESPACE;
}

uint32_t process_inner_id(uint32_t tid)
{
    char status[STATUS_TEXT_SIZE];
    read_start(tid, "status", status, sizeof status);
    const char *ids = field_of(status, "\nNSpid:\t"), *last = memrchr(ids, '\t', strcspn(ids, "\n"));
    return (uint32_t)strtoul(last ? last : ids, NULL, 10);
}

#include "os/task_state.h"

#include "base/seccomp_status.h"
#include "os/clock.h"
#include "os/stat_line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum task_file { FILE_TIMES, FILE_STATUS, FILE_IDENTITY };
enum { IO_WORKER = 0x10, FORKED_WITHOUT_EXEC = 0x40, USER_WORKER = 0x4000 }; // among a task's flags

// /proc/TID itself would sum up the whole process, at a cost that grows with its threads.
static int open_file(uint32_t tid, const char *name)
{
    char path[96];
    // These are the thread's own there too, and the shorter path takes half the time.
    if (strcmp(name, "syscall") == 0 || strcmp(name, "schedstat") == 0 || strcmp(name, "wchan") == 0)
        snprintf(path, sizeof path, "/proc/%" PRIu32 "/%s", tid, name);
    else
        snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", tid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static size_t read_text(int fd, char *text, size_t room)
{
    ssize_t count = fd < 0 ? 0 : pread(fd, text, room - 1, 0);
    size_t size = count > 0 ? (size_t)count : 0;
    text[size] = '\0';
    return size;
}

size_t task_read_file(uint32_t tid, const char *name, char *text, size_t room)
{
    int fd = open_file(tid, name);
    size_t size = read_text(fd, text, room);
    if (fd >= 0)
        close(fd);
    return size;
}

static bool read_known(uint32_t tid, struct task_files *files, enum task_file which, char *text, size_t room)
{
    static const char *const names[] = {"schedstat", "status", "stat"};
    if (files && files->keeps_open && files->open[which] <= 0)
        files->open[which] = open_file(tid, names[which]);
    return files && files->open[which] > 0 ? read_text(files->open[which], text, room)
                                           : task_read_file(tid, names[which], text, room);
}

void task_files_close(struct task_files *files)
{
    for (size_t i = 0; i < COUNT_OF(files->open); i++)
        if (files->open[i] > 0)
            close(files->open[i]);
    *files = (struct task_files){0};
}

bool task_read_times(uint32_t tid, struct task_files *files, struct task_times *out)
{
    char text[80], *rest;
    if (!read_known(tid, files, FILE_TIMES, text, sizeof text))
        return false;
    out->cpu = strtoll(text, &rest, 10);
    out->queued = strtoll(rest, &rest, 10);
    out->turns = strtoull(rest, NULL, 10);
    return true;
}

// Fields must be asked for in the order of the file.
static uint64_t next_field(const char **rest, const char *label, int base)
{
    const char *found = strstr(*rest, label);
    if (!found)
        return 0;
    *rest = found + strlen(label);
    return strtoull(*rest, NULL, base);
}

bool task_read_status(uint32_t tid, struct task_files *files, struct task_status *out)
{
    char text[STATUS_TEXT_SIZE];
    const char *rest = text;
    if (!read_known(tid, files, FILE_STATUS, text, sizeof text))
        return false;
    next_field(&rest, "\nState:\t", 10);
    out->state = *rest;
    out->pid = (uint32_t)next_field(&rest, "\nTgid:", 10);
    out->parent = (uint32_t)next_field(&rest, "\nPPid:", 10);
    out->tracer = (uint32_t)next_field(&rest, "\nTracerPid:", 10);
    out->pending = next_field(&rest, "\nSigPnd:", 16);
    out->pending |= next_field(&rest, "\nShdPnd:", 16);
    out->blocked = next_field(&rest, "\nSigBlk:", 16);
    out->ignored = next_field(&rest, "\nSigIgn:", 16);
    out->caught = next_field(&rest, "\nSigCgt:", 16);
    out->seccomp_filters = seccomp_filters_in(rest);
    out->gains_no_privileges = next_field(&rest, "\nNoNewPrivs:", 10);
    out->departures = next_field(&rest, "\nvoluntary_ctxt_switches:", 10);
    out->preemptions = next_field(&rest, "\nnonvoluntary_ctxt_switches:", 10);
    out->departures += out->preemptions;
    return out->pid;
}

bool task_read_identity(uint32_t tid, struct task_files *files, struct task_identity *out)
{
    char text[2 * KIB];
    struct stat_line line;
    if (!read_known(tid, files, FILE_IDENTITY, text, sizeof text) || !stat_line_parse(text, &line))
        return false;
    snprintf(out->name, sizeof out->name, "%.*s", line.name_length, line.name);
    out->has_execed = !(line.fields[STAT_FLAGS] & FORKED_WITHOUT_EXEC);
    out->is_kernel_worker = line.fields[STAT_FLAGS] & (IO_WORKER | USER_WORKER);
    out->is_hidden = line.fields[STAT_EXIT_SIGNAL] != SIGCHLD;
    out->birth = line.fields[STAT_BIRTH];
    out->stack_start = line.fields[STAT_STACK_START];
    out->code_start = line.fields[STAT_CODE_START];
    return true;
}

uint64_t task_auxiliary_value(uint32_t tid, uint64_t type)
{
    uint64_t pairs[64][2];
    size_t count = task_read_file(tid, "auxv", (char *)pairs, sizeof pairs) / sizeof *pairs;
    for (size_t i = 0; i < count; i++)
        if (pairs[i][0] == type)
            return pairs[i][1];
    return 0;
}

bool task_has_children(uint32_t tid)
{
    char text[4];
    return task_read_file(tid, "children", text, sizeof text);
}

int64_t task_process_cpu_time(uint32_t pid)
{
    clockid_t clock;
    struct timespec time;
    return clock_getcpuclockid((pid_t)pid, &clock) == 0 && clock_gettime(clock, &time) == 0
               ? nanoseconds_of(time)
               : -1;
}

uint32_t task_newest_id(int *kept_open)
{
    // Both end with it. Some containers fake the second, and some kernels lack the first.
    if (*kept_open <= 0)
        *kept_open = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (*kept_open < 0)
        *kept_open = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char text[96];
    read_text(*kept_open, text, sizeof text);
    const char *space = strrchr(text, ' ');
    return (uint32_t)strtoul(space ? space : text, NULL, 10);
}

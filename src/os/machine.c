#include "os/machine.h"

#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// The first line of a file, which the caller frees, or NULL.
static char *read_line(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *line = NULL;
    size_t size = 0;
    bool has_line = getline(&line, &size, file) > 0;
    fclose(file);
    if (has_line)
        return line;
    free(line);
    return NULL;
}

int64_t machine_setting(const char *name, int64_t fallback)
{
    AUTO_FREE char *path = text_format("/proc/sys/kernel/%s", name);
    AUTO_FREE char *line = read_line(path);
    return line ? strtoll(line, NULL, 10) : fallback;
}

void machine_online_cpus(u32_vector *cpus)
{
    AUTO_FREE char *list = read_line("/sys/devices/system/cpu/online"); // "0-3,8"
    if (!list)
        list = text_format("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    char *rest = list;
    do {
        uint32_t first = (uint32_t)strtoul(rest, &rest, 10);
        uint32_t last = *rest == '-' ? (uint32_t)strtoul(rest + 1, &rest, 10) : first;
        for (uint32_t cpu = first; cpu <= last; cpu++)
            VECTOR_PUSH(cpus, cpu);
    } while (*rest++ == ',');
}

bool machine_shows_kernel_addresses(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return false;
    AUTO_FREE char *line = NULL;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, symbols) > 0;)
        found = strstr(line, " T ");
    fclose(symbols);
    return found && strtoull(line, NULL, 16);
}

bool machine_has_seccomp_filter(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

void machine_raise_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

void machine_make_thread_prompt(void)
{
    // The kernel's struct sched_attr, which glibc did not declare before 2.41.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {.size = sizeof attributes, .policy = SCHED_OTHER};
    // Since Linux 6.12 anyone may ask for a short time slice, and with it preempts longer ones on waking.
    // This one is just under the shortest default: a thread that outruns its slice may wait for a whole tick.
    attributes.runtime = 650 * MICROSECOND;
    attributes.nice = -10;
    if (syscall(SYS_sched_setattr, 0, &attributes, 0) != 0) {
        attributes.nice = getpriority(PRIO_PROCESS, 0);
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
    prctl(PR_SET_TIMERSLACK, 1);
}

void machine_make_thread_patient(void)
{
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

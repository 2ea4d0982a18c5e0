#include "os/machine.h"

#include <ctype.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

char *machine_read_line(const char *path)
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
    AUTO_FREE char *line = machine_read_line(path);
    return line ? strtoll(line, NULL, 10) : fallback;
}

char *machine_interrupt_name(uint32_t line)
{
    AUTO_FREE char *path = text_format("/sys/kernel/irq/%u/actions", line);
    char *name = machine_read_line(path);
    if (name)
        name[strcspn(name, "\n")] = '\0';
    return name;
}

static bool parse_cpu(char **rest, unsigned long *cpu)
{
    if (!isdigit((unsigned char)**rest))
        return false;
    *cpu = strtoul(*rest, rest, 10);
    return *cpu < UINT16_MAX;
}

bool machine_parse_cpus(const char *list, u32_vector *cpus)
{
    for (char *rest = (char *)list;; rest++) {
        unsigned long first, last;
        if (!parse_cpu(&rest, &first))
            return false;
        last = first;
        if (*rest == '-') {
            rest++;
            if (!parse_cpu(&rest, &last) || last < first)
                return false;
        }
        for (unsigned long cpu = first; cpu <= last; cpu++)
            VECTOR_PUSH(cpus, (uint32_t)cpu);
        if (*rest != ',')
            return !*rest || *rest == '\n';
    }
}

void machine_online_cpus(u32_vector *cpus)
{
    AUTO_FREE char *list = machine_read_line("/sys/devices/system/cpu/online");
    if (!list)
        list = text_format("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    machine_parse_cpus(list, cpus);
}

// The kernel removes this folder with the CPU, and makes a new one when it returns.
uint64_t machine_cpu_life(uint32_t cpu)
{
    AUTO_FREE char *path = text_format("/sys/devices/system/cpu/cpu%u/topology", cpu);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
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

char *machine_clock_source(void)
{
    char *line = machine_read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    if (line)
        line[strcspn(line, "\n")] = '\0';
    return line;
}

int64_t machine_clock_offset(void)
{
    return machine_clock_offset_of(0);
}

static int64_t offset_of(uint32_t pid, const char *clock)
{
    AUTO_FREE char *path =
        pid ? text_format("/proc/%u/timens_offsets", pid) : text_copy("/proc/self/timens_offsets");
    char text[128] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *rest = strstr(text, clock);
    if (!rest)
        return 0;
    int64_t seconds = strtoll(rest + strlen(clock), &rest, 10);
    return seconds * SECOND + strtoll(rest, NULL, 10);
}

int64_t machine_clock_offset_of(uint32_t pid)
{
    return offset_of(pid, "monotonic");
}

int64_t machine_boot_offset_of(uint32_t pid)
{
    return offset_of(pid, "boottime");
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

size_t machine_allow_open_files(size_t wanted)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= wanted)
        return limit.rlim_cur;
    // With room for the threads that are yet to be found, if the kernel's own limit has that.
    for (size_t size = 2 * wanted; size >= wanted; size -= wanted)
        if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){size, size}) == 0)
            return size;
    return limit.rlim_cur;
}

// Since Linux 6.12 anyone may ask for a short time slice, and with it preempts longer ones on waking.
static void ask_for_slice(int64_t slice)
{
    // The kernel's struct sched_attr, which glibc did not declare before 2.41.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {.size = sizeof attributes, .policy = SCHED_OTHER};
    attributes.runtime = (uint64_t)slice;
    attributes.nice = -10;
    if (syscall(SYS_sched_setattr, 0, &attributes, 0) != 0) {
        attributes.nice = getpriority(PRIO_PROCESS, 0);
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

void machine_make_thread_prompt(void)
{
    // Just under the shortest default: a thread that outruns its slice may wait for a whole tick.
    ask_for_slice(650 * MICROSECOND);
    prctl(PR_SET_TIMERSLACK, 1);
}

void machine_make_thread_sudden(void)
{
    ask_for_slice(100 * MICROSECOND); // the shortest there is
}

void machine_make_thread_patient(void)
{
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

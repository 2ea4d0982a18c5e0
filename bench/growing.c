// Usage: growing WHAT COUNT
// A program with COUNT of one thing, and little else.
#include <wick.h>

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { FORK_DEPTH = 20, PAGE = 4096 };

static volatile unsigned long sink;

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void spin(long microseconds)
{
    for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        for (int i = 0; i < 20000; i++)
            sink++;
}

static void descend(long depth, unsigned long path, void (*leaf)(void));

#define STEP(name, increment)                                                                      \
    static __attribute__((noinline)) void name(long depth, unsigned long path, void (*leaf)(void)) \
    {                                                                                              \
        descend(depth - 1, path >> 1 | path << 63, leaf);                                          \
        sink += (increment);                                                                       \
    }
STEP(left, 1)
STEP(right, 2)

// Each `path` gives another stack.
static void descend(long depth, unsigned long path, void (*leaf)(void))
{
    if (depth == 0)
        leaf();
    else
        (path & 1 ? left : right)(depth, path, leaf);
}

static void spin_briefly(void)
{
    spin(100);
}

static void spin_long(void)
{
    spin(100000);
}

static void leak(void)
{
    sink += (unsigned long)malloc(16 + sink % 64);
}

static void samples(long count)
{
    spin(100 * count);
}

static void stacks(long count)
{
    for (long i = 0; i < count; i++)
        descend(FORK_DEPTH, (unsigned long)random(), spin_briefly);
}

static void depth(long count)
{
    descend(count, 0x9e3779b97f4a7c15, spin_long);
}

static void *work_and_meet(void *barrier)
{
    spin_briefly();
    pthread_barrier_wait(barrier);
    return NULL;
}

static void threads(long count)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_t *all = calloc((size_t)count, sizeof *all);
    for (long i = 0; i < count; i++)
        if (pthread_create(&all[i], &small, work_and_meet, &barrier))
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
    free(all);
}

static void processes(long count)
{
    char *arguments[] = {"growing", "samples", "1", NULL};
    for (long i = 0; i < count; i++) {
        pid_t child;
        if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ))
            exit(1);
        waitpid(child, NULL, 0);
    }
}

static void mappings(long count)
{
    int program = open("/proc/self/exe", O_RDONLY);
    for (long i = 0; i < count; i++) {
        if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0) == MAP_FAILED)
            exit(1);
        spin(10);
    }
}

static void nap(void)
{
    usleep(1);
}

static void waits(long count)
{
    for (long i = 0; i < count; i++)
        descend(FORK_DEPTH, (unsigned long)random(), nap);
}

static void zones(long count)
{
    for (long i = 0; i < count / 2; i++) {
        WICK_ZONE("outer");
        WICK_ZONE("inner");
    }
}

static void names(long count)
{
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "request %ld", i);
        WICK_ZONE("named");
        wick_zone_name(name);
        wick_message(name);
    }
}

static void locks(long count)
{
    char *all = malloc((size_t)count);
    for (long i = 0; i < count; i++) {
        wick_lock_waiting(all + i, "row", WICK_EXCLUSIVE);
        wick_lock_acquired(all + i, "row", WICK_EXCLUSIVE);
        wick_lock_released(all + i);
    }
    free(all);
}

static void allocations(long count)
{
    for (long i = 0; i < count; i++)
        descend(FORK_DEPTH / 2, (unsigned long)random(), leak);
}

static void allocators(long count)
{
    for (long i = 0; i < count; i++)
        descend(FORK_DEPTH, (unsigned long)random(), leak);
}

static const struct {
    const char *name;
    void (*run)(long count);
} kinds[] = {
    {"samples", samples},     {"stacks", stacks},           {"depth", depth},           {"threads", threads},
    {"processes", processes}, {"mappings", mappings},       {"waits", waits},           {"zones", zones},
    {"names", names},         {"allocations", allocations}, {"allocators", allocators}, {"locks", locks},
};

int main(int count, char **arguments)
{
    for (size_t i = 0; count == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(arguments[1], kinds[i].name) == 0) {
            kinds[i].run(strtol(arguments[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}

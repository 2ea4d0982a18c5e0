// Programs to attach to. Each says "ready", and those that wait go on at a line of input.
// Usage: running NAME [ARGUMENT...]
#define _GNU_SOURCE
#include "spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char **arguments;
static pthread_barrier_t start, finish;

static long argument(int at)
{
    return strtol(arguments[at], NULL, 10);
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void wait_for_line(void)
{
    for (int letter = 0; letter != '\n';)
        if ((letter = getchar()) == EOF)
            exit(1);
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    if (pthread_create(&thread, &attributes, run, argument) != 0)
        exit(2);
    return thread;
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void add_sleepers(long count)
{
    while (count--)
        start_thread(sleep_on, NULL);
}

// Spins until it is killed, beside that many threads that sleep.
static FRAME void crowd(void)
{
    add_sleepers(argument(0));
    say_ready();
    spin(600);
    STAY();
}

static FRAME void *old_hand(void *name)
{
    prctl(PR_SET_NAME, name);
    pthread_barrier_wait(&start);
    pthread_barrier_wait(&start);
    spin(0.1);
    STAY();
    return NULL;
}

static FRAME void *newcomer(void *unused)
{
    prctl(PR_SET_NAME, "newcomer");
    spin(0.1);
    STAY();
    return unused;
}

static FRAME void offspring(void)
{
    spin(0.1);
    STAY();
}

// Works for 0.1 s in each of two old threads, a new one and a new process.
static FRAME void family(void)
{
    pthread_barrier_init(&start, NULL, 3);
    pthread_t first = start_thread(old_hand, "first hand"), second = start_thread(old_hand, "second hand");
    pthread_barrier_wait(&start);
    prctl(PR_SET_NAME, "renamed");
    say_ready();
    wait_for_line();
    pthread_barrier_wait(&start);
    pthread_join(start_thread(newcomer, NULL), NULL);
    if (fork() == 0) {
        offspring();
        _exit(0);
    }
    wait(NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

static void move_to_cpu(long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static void *vanish(void *unused)
{
    return unused;
}

static FRAME void *relay_runner(void *left)
{
    prctl(PR_SET_NAME, "runner");
    pthread_detach(start_thread(vanish, NULL));
    if (left)
        start_thread(relay_runner, (char *)left - 1);
    pthread_barrier_wait(&start);
    for (char **cpu = arguments + 2; *cpu; cpu++) {
        move_to_cpu(strtol(*cpu, NULL, 10));
        spin(0.004);
    }
    pthread_barrier_wait(&finish);
    return NULL;
}

// Once somebody lists its threads, starts that many runners, each from the one before, and as many threads
// that end at once. On a line of input, each runner works for 4 ms on each of the given CPUs.
static FRAME void relay(void)
{
    long runners = argument(1);
    pthread_barrier_init(&start, NULL, (unsigned)runners + 1);
    pthread_barrier_init(&finish, NULL, (unsigned)runners + 1);
    add_sleepers(argument(0));
    open("/proc/self/task", O_PATH); // keeps the inode that is watched
    int watch = inotify_init();
    inotify_add_watch(watch, "/proc/self/task", IN_OPEN);
    say_ready();
    char event[sizeof(struct inotify_event) + 256];
    sink += (uint64_t)read(watch, event, sizeof event);
    start_thread(relay_runner, (void *)(runners - 1));
    wait_for_line();
    pthread_barrier_wait(&start);
    pthread_barrier_wait(&finish);
}

// Stays in the kernel for long stretches, until it is killed.
static FRAME void in_kernel(void)
{
    enum { SIZE = 64 << 20 };
    char *block = malloc(SIZE);
    int source = open("/dev/urandom", O_RDONLY);
    say_ready();
    for (;;)
        sink += (uint64_t)read(source, block, SIZE);
}

static FRAME void *survivor(void *unused)
{
    say_ready();
    spin(600);
    STAY();
    return unused;
}

static FRAME void headless(void)
{
    start_thread(survivor, NULL);
    pthread_exit(NULL);
}

static FRAME void before_exec(void)
{
    say_ready();
    wait_for_line();
    spin(0.02);
    execv(arguments[0], arguments);
}

static FRAME void descend(long depth)
{
    if (depth) {
        descend(depth - 1);
    } else {
        say_ready();
        spin(600);
    }
    STAY();
}

static FRAME void deep(void)
{
    descend(argument(0));
    STAY();
}

// Works at each line of input. The second time, the work is in a library that it loads in between.
static FRAME void visitor(void)
{
    say_ready();
    wait_for_line();
    spin(0.1);
    say_ready();
    wait_for_line();
    void (*work)(void) = (void (*)(void))dlsym(dlopen(arguments[0], RTLD_NOW), "work");
    say_ready();
    wait_for_line();
    work();
    say_ready();
    wait_for_line();
}

static FRAME void brief(void)
{
    spin(strtod(arguments[0], NULL));
    STAY();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"crowd", crowd},         {"family", family},     {"relay", relay},
                  {"in_kernel", in_kernel}, {"headless", headless}, {"before_exec", before_exec},
                  {"deep", deep},           {"visitor", visitor},   {"brief", brief}};
    arguments = words + 2;
    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].run();
            return 0;
        }
    return 2;
}

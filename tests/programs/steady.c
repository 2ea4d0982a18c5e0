// A program for wick to go wrong around. It works until its input ends, checks every result as it goes, and
// says how many signals it got.
//
//   steady [storm|crowded|child]
//
// With `storm` it forks without pause, 24 at a time. With `crowded` it keeps using up its descriptors.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef WICK_ZONE
#define WICK_ZONE(name)
#endif
#define EXPECT(condition) ((condition) ? (void)0 : complain(#condition))

enum { STATUS = 7, CHILD_STATUS = 9, STORM_WIDTH = 24, BLOCKS = 300, MOST_DESCRIPTORS = 400 };

static atomic_int signals;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void complain(const char *condition)
{
    dprintf(STDOUT_FILENO, "harmed: %s (%s)\n", condition, strerror(errno));
}

static void count_signal(int number)
{
    signals += number == SIGRTMIN ? 1 : 1000;
    if (number != SIGRTMIN)
        (void)!write(STDOUT_FILENO, "interrupted\n", 12);
}

static void *work(void *unused)
{
    WICK_ZONE("work");
    unsigned char *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        WICK_ZONE("fill");
        EXPECT(blocks[i] = malloc(1 + i * 7));
        memset(blocks[i], (unsigned char)i, 1 + i * 7);
    }
    pthread_mutex_lock(&lock);
    for (volatile int i = 0; i < 400000; i++)
        continue;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < BLOCKS; i++) {
        EXPECT(blocks[i][i * 7] == (unsigned char)i);
        free(blocks[i]);
    }
    return unused;
}

static void start_children(char *self, int count)
{
    pid_t children[STORM_WIDTH];
    for (int i = 0; i < count; i++) {
        EXPECT((children[i] = fork()) >= 0 || errno == EAGAIN);
        if (children[i])
            continue;
        WICK_ZONE("forked");
        if (i % 4 == 0)
            execl(self, self, "child", NULL);
        _exit(CHILD_STATUS);
    }
    for (int i = 0, status; i < count; i++)
        EXPECT(children[i] < 0 ||
               (waitpid(children[i], &status, 0) == children[i] && status == CHILD_STATUS << 8));
}

static void work_in_threads(void)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, work, NULL);
    EXPECT(!failure || failure == EAGAIN);
    work(NULL);
    if (!failure)
        pthread_join(thread, NULL);
}

static void work_without_descriptors(void)
{
    int taken[MOST_DESCRIPTORS], count = 0;
    while (count < MOST_DESCRIPTORS && (taken[count] = dup(STDIN_FILENO)) >= 0)
        count++;
    work_in_threads();
    while (count)
        EXPECT(close(taken[--count]) == 0);
}

static double cpu_seconds(int whose)
{
    struct rusage usage;
    getrusage(whose, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "child") == 0)
        return work(NULL), CHILD_STATUS;
    const int caught[] = {SIGRTMIN, SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGIO, SIGXFSZ, SIGTRAP};
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        sigaction(caught[i], &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART}, NULL);
    if (strcmp(mode, "crowded") == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS});
    int marks = open(getenv("WICK_MARKS") ?: "/dev/null", O_WRONLY | O_APPEND | O_CLOEXEC);
    EXPECT(marks >= 0);
    dprintf(STDOUT_FILENO, "started %d\n", getpid());

    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 2) != 1) {
        WICK_ZONE("round");
        (strcmp(mode, "crowded") == 0 ? work_without_descriptors : work_in_threads)();
        start_children(argv[0], strcmp(mode, "storm") == 0 ? STORM_WIDTH : 1);
        EXPECT(write(marks, "mark round\n", 11) == 11);
    }
    dprintf(STDOUT_FILENO, "ended with %d signals after %.3f s\n", signals,
            cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
    return STATUS;
}

// Never repeats itself: new stacks, threads, processes and program files, for a number of seconds.
// Usage: churn SECONDS. It writes its copies in the working folder.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { DEPTH = 100, ROUNDS_PER_PROCESS = 8, ROUNDS_PER_FILE = 32 };

static volatile uint64_t sink;

static __attribute__((noipa)) void right(uint64_t path, int depth);

static __attribute__((noipa)) void left(uint64_t path, int depth)
{
    path = path * 6364136223846793005 + 1442695040888963407;
    for (int i = 0; !depth && i < 20000; i++)
        sink += path;
    if (depth)
        (path >> 63 ? left : right)(path, depth - 1);
    sink++;
}

static void right(uint64_t path, int depth)
{
    left(path, depth);
    sink--;
}

static __attribute__((noipa)) void *wander(void *round)
{
    char name[16];
    snprintf(name, sizeof name, "t%u", (unsigned)(uintptr_t)round);
    prctl(PR_SET_NAME, name);
    for (uint64_t i = 0; i < 40; i++)
        left((uintptr_t)round * 40 + i, DEPTH);
    return NULL;
}

static void run_child(uintptr_t round)
{
    char name[32];
    snprintf(name, sizeof name, "./churn-%u", (unsigned)round);
    if (fork() != 0) {
        wait(NULL);
        unlink(name);
        return;
    }
    if (round % ROUNDS_PER_FILE == 0) {
        int copy = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
        sendfile(copy, open("/proc/self/exe", O_RDONLY), NULL, 1 << 30);
        close(copy);
        execl(name, name, (char *)NULL);
    }
    wander((void *)~round);
    _exit(0);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        for (uintptr_t i = 0; i < 8; i++)
            wander((void *)((uintptr_t)getpid() << 32 | i));
        return 0;
    }
    puts("ready");
    fflush(stdout);
    time_t end = time(NULL) + strtol(argv[1], NULL, 10);
    for (uintptr_t round = 1; time(NULL) < end; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, wander, (void *)round) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
        if (round % ROUNDS_PER_PROCESS == 0)
            run_child(round);
    }
    return 0;
}

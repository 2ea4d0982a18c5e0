// Usage: stamp FILE COMMAND...
// Runs a command and writes to FILE when it started and ended, in nanoseconds on the monotonic clock.
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
    int64_t start = now();
    FILE *file = argc > 2 ? fopen(argv[1], "we") : NULL;
    pid_t child;
    int status;
    if (!file || posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) ||
        waitpid(child, &status, 0) < 0) {
        fputs("usage: stamp FILE COMMAND..., where FILE can be written and COMMAND can be run\n", stderr);
        return 125;
    }
    fprintf(file, "%" PRId64 " %" PRId64 "\n", start, now());
    return fclose(file) == 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 125;
}

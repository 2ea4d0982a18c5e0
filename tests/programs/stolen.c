// Reads the clock in a tight loop, and prints the share of its time that short interruptions took. Longer
// ones are other programs' turns on the CPU, and are left out. Usage: stolen KILOBYTES_OF_STACK SECONDS
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST_GAP 2e-6
#define LONGEST_GAP 1e-3

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static __attribute__((noipa)) double watch(int frames, double seconds)
{
    volatile char locals[240];
    locals[0] = 0;
    if (frames > 1)
        return watch(frames - 1, seconds) + locals[0];
    double own = 0, stolen = 0;
    for (double last = now(), next; own < seconds; last = next) {
        double gap = (next = now()) - last;
        if (gap < SHORTEST_GAP)
            own += gap;
        else if (gap < LONGEST_GAP)
            stolen += gap;
    }
    return stolen / (own + stolen);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    fprintf(stderr, "truth stolen_percent %.3f\n", 100 * watch(4 * atoi(argv[1]), atof(argv[2])));
    return 0;
}

// Uses up CPU time, in a frame of its own.
#pragma once

#include <stdint.h>
#include <time.h>

#define FRAME __attribute__((noinline))
#define STAY() __asm__ volatile("" ::: "memory") // keeps the call before it from becoming a jump

static volatile uint64_t sink;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static FRAME void spin(double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int i = 0; i < 50000; i++)
            sink += (uint64_t)i;
}

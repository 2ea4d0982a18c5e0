// Two callers take turns over one deep, identical middle, so the innermost 64 KB of stack never say which is
// calling. Only the leaf does: caller_a above leaf_b is a wrong stack.
// Usage: turns TURN_A_US TURN_B_US SECONDS
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

enum { DEPTH = 200, FRAME_SIZE = 1024 };

static volatile uint64_t sink;
static void (*volatile leaf)(void);
static int64_t turn_end;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static FRAME void leaf_a(void)
{
    while (now() < turn_end)
        sink += 1;
}

static FRAME void leaf_b(void)
{
    while (now() < turn_end)
        sink += 2;
}

static FRAME void middle(int depth) // NOLINT(misc-no-recursion)
{
    volatile char locals[FRAME_SIZE];
    locals[0] = (char)depth;
    if (depth)
        middle(depth - 1);
    else
        leaf();
    sink += (uint64_t)locals[0];
}

static FRAME void caller_a(void)
{
    leaf = leaf_a;
    middle(DEPTH);
    sink += 1;
}

static FRAME void caller_b(void)
{
    leaf = leaf_b;
    middle(DEPTH);
    sink += 2;
}

// The turns keep to the clock, which is the hardest case for a sampler with a rhythm of its own. After a
// pause they start afresh rather than hurry.
static void begin_turn(int64_t length)
{
    int64_t time = now();
    turn_end = (time - turn_end > length / 2 ? time : turn_end) + length;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: turns TURN_A_US TURN_B_US SECONDS\n", stderr);
        return 2;
    }
    int64_t turn_a = (int64_t)(strtod(argv[1], NULL) * 1e3), turn_b = (int64_t)(strtod(argv[2], NULL) * 1e3);
    int64_t end = now() + (int64_t)(strtod(argv[3], NULL) * 1e9);
    for (turn_end = now(); turn_end < end;) {
        begin_turn(turn_a);
        caller_a();
        begin_turn(turn_b);
        caller_b();
    }
    return 0;
}

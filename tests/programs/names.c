// Functions of every kind that is hard to name. It is only read, never run for long.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline, used))

static volatile int sink;

static inline __attribute__((always_inline)) void innermost(int n)
{
    sink = sink * 3 + n; // the innermost line
}

static inline __attribute__((always_inline)) void middle(int n)
{
    for (int i = 0; i < n; i++)
        innermost(i); // the middle line
}

KEEP __attribute__((cold)) static void complain(void)
{
    fputs("rare\n", stderr);
}

KEEP void exported(int n)
{
    middle(n); // the outer line
    if (sink == 12345) {
        complain();
        sink = sink * 7 + n;
        complain();
    }
}

KEEP static void hidden_one(void)
{
    middle(sink);
}

KEEP static void hidden_two(void)
{
    middle(sink + 2);
    puts("two");
}

KEEP void public_name(void)
{
    sink = 5;
}
extern __typeof__(public_name) __private_public_name __attribute__((alias("public_name")));

int main(int argc, char **argv)
{
    exported(argc);
    hidden_one();
    hidden_two();
    void (*volatile release)(void *) = free;
    free(strdup(argv[0]));
    release(NULL);
    return (int)strlen(argv[0]) == 3;
}

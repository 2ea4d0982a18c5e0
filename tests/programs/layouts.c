// Stacks that are hard to copy. Usage: layouts NAME [NUMBER]
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { KB = 1024, MB = 1024 * KB };

static long number;

// Touches only the two ends of each frame.
static FRAME void descend(long depth, size_t frame_size, void (*leaf)(void))
{
    volatile char locals[frame_size];
    locals[0] = 1;
    if (depth > 1)
        descend(depth - 1, frame_size, leaf);
    else
        leaf();
    sink += (uint64_t)locals[0];
}

static FRAME void work(void)
{
    spin(0.15);
    STAY();
}

static FRAME void sparse(void)
{
    descend(100, 20 * KB, work);
    STAY();
}

// The second stack's return addresses lie in pages that the first one never touched.
static FRAME void refill(void)
{
    descend(1, MB, work);
    descend(1100, KB, work);
    STAY();
}

static FRAME void fault(void)
{
    for (int i = 0; i < 600; i++) {
        char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap(page, 1);
        spin(0.0003);
    }
}

static FRAME void faulting(void)
{
    descend(1, MB, fault);
    STAY();
}

static FRAME void enter_kernel(void)
{
    for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;)
        munmap(mmap(NULL, MB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), MB);
}

static FRAME void in_kernel(void)
{
    descend(300, KB, enter_kernel);
    STAY();
}

static FRAME void on_signal(int signal_number)
{
    work();
    sink += (uint64_t)signal_number;
}

static FRAME void raise_signal(void)
{
    raise(SIGUSR1);
    STAY();
}

static FRAME void signalled(void)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(50001), .ss_size = 50001}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    descend(300, KB, raise_signal);
    STAY();
}

static FRAME void in_coroutine(void)
{
    descend(number, KB, work);
    STAY();
}

static FRAME void coroutine(void)
{
    ucontext_t inner, outer;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = malloc(MB), .ss_size = MB};
    inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    swapcontext(&outer, &inner);
}

// NUMBER is the stack's size in KB.
static FRAME void large(void)
{
    descend(number, KB - 48, work);
    STAY();
}

static void *start(void *scene)
{
    ((void (*)(void))scene)();
    STAY();
    return NULL;
}

// Each scene runs on the main stack, and then in a thread.
int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"sparse", sparse},      {"refill", refill},       {"faulting", faulting},
                  {"large", large},        {"in_kernel", in_kernel}, {"signalled", signalled},
                  {"coroutine", coroutine}};
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        pthread_t thread;
        scenes[i].run();
        pthread_create(&thread, NULL, start, (void *)scenes[i].run);
        return pthread_join(thread, NULL);
    }
    return 2;
}

// For libraries to preload, which stand in for perf_event_open by defining `open_event`.
#pragma once

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

// `words` are the call's arguments.
static long open_event(const struct perf_event_attr *event, const long words[6]);

static long ask_kernel(long number, const long words[6])
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

long syscall(long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    return number == SYS_perf_event_open ? open_event((const struct perf_event_attr *)words[0], words)
                                         : ask_kernel(number, words);
}

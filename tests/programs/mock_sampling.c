// A library to preload, which has the kernel take each hardware event as its silent software one, at any
// precision. One that copies stacks adds a line to the file $MOCK_LOG: CONFIG PRECISION STACK_SIZE.
#include "mock_perf.h"

#include <stdio.h>
#include <stdlib.h>

static long open_event(const struct perf_event_attr *asked, const long words[6])
{
    if (asked->type != PERF_TYPE_HARDWARE)
        return ask_kernel(SYS_perf_event_open, words);
    struct perf_event_attr event = *asked;
    FILE *log = fopen(getenv("MOCK_LOG"), "a");
    if (event.sample_stack_user)
        fprintf(log, "%llu %d %u\n", event.config, event.precise_ip, event.sample_stack_user);
    fclose(log);
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_DUMMY;
    event.precise_ip = 0;
    return ask_kernel(SYS_perf_event_open, (long[6]){(long)&event, words[1], words[2], words[3], words[4]});
}

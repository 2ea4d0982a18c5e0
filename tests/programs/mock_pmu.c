// A library to preload, which answers perf_event_open in the kernel's place.
//
// $MOCK_READINGS has lines of: TYPE CONFIG CPU VALUE ENABLED RUNNING. The first that matches gives what the
// counter reads; CPU -2 matches any. With no match the call fails with ENOENT, and with EINVAL for a group of
// more than $MOCK_COUNTERS, or for a share of top-down that slots does not lead. Each counter that is opened
// adds a line to the file $MOCK_LOG.
#include "mock_perf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { ANY_CPU = -2, MOST_DESCRIPTORS = 1024, SLOTS = 0x400, FIRST_SHARE = 0x8000 };

static int members[MOST_DESCRIPTORS], types[MOST_DESCRIPTORS], is_slots[MOST_DESCRIPTORS];

static int find_reading(const struct perf_event_attr *event, int cpu, unsigned long long *reading)
{
    const char *rest = getenv("MOCK_READINGS");
    unsigned long long type, config;
    for (int at, size; sscanf(rest, "%llu %llu %d %llu %llu %llu%n", &type, &config, &at, &reading[0],
                              &reading[1], &reading[2], &size) == 6;
         rest += size)
        if (type == event->type && config == (event->config ? event->config : event->config2) &&
            (at == ANY_CPU || at == cpu))
            return 1;
    return 0;
}

static long refuse(int code)
{
    errno = code;
    return -1;
}

static long open_counter(const struct perf_event_attr *event, int pid, int cpu, int leader)
{
    unsigned long long reading[3];
    int ends[2];
    if (!find_reading(event, cpu, reading))
        return refuse(ENOENT);
    if (leader >= 0 && ++members[leader] > atoi(getenv("MOCK_COUNTERS")))
        return refuse(EINVAL);
    if (event->type == PERF_TYPE_RAW && (event->config & ~0x700ULL) == FIRST_SHARE &&
        (leader < 0 || !is_slots[leader]))
        return refuse(EINVAL);
    if (pipe(ends) != 0 || write(ends[1], reading, sizeof reading) < 0)
        return -1;
    close(ends[1]);
    members[ends[0]] = 1;
    types[ends[0]] = event->type;
    is_slots[ends[0]] = event->config == SLOTS;
    FILE *log = fopen(getenv("MOCK_LOG"), "a");
    fprintf(log, "%u %llu %llu %llu %d %d %d %d %d\n", event->type, event->config, event->config1,
            event->config2, pid > 0, cpu, leader < 0 ? -1 : types[leader], event->exclude_user,
            event->exclude_kernel);
    fclose(log);
    return ends[0];
}

static long open_event(const struct perf_event_attr *event, const long words[6])
{
    return open_counter(event, (int)words[1], (int)words[2], (int)words[3]);
}

// A library to preload, with which an inherited event cannot have its own count in samples, as before
// Linux 6.12.
#include "mock_perf.h"

#include <errno.h>

static long open_event(const struct perf_event_attr *event, const long words[6])
{
    if (!event->inherit || !(event->sample_type & PERF_SAMPLE_READ))
        return ask_kernel(SYS_perf_event_open, words);
    errno = EINVAL;
    return -1;
}

// For the runtime and the recorder, which must count alike.
#pragma once

#include "base/digits.h"

#include <stdbool.h>
#include <string.h>

enum {
    // For the text of /proc/TID/status. The filters come after the user's groups, which can be thousands.
    STATUS_TEXT_SIZE = 64 * 1024,
    // Before Linux 5.9 the text says only whether there is a filter. But a program without privilege must
    // set NoNewPrivs to add one of its own to a container's.
    SOME_FILTERS = 1 << 24,
    SOME_FILTERS_AND_NO_PRIVILEGES,
};

// How many seccomp filters that text shows, for comparison with another such number.
static inline uint32_t seccomp_filters_in(const char *status)
{
    const char *mode = strstr(status, "\nSeccomp:\t"), *count = strstr(status, "\nSeccomp_filters:\t");
    if (!mode || strchr(mode, '\t')[1] == '0')
        return 0;
    if (strchr(mode, '\t')[1] == '1') // the strict mode allows next to nothing
        return UINT32_MAX;
    if (!count)
        return strstr(status, "\nNoNewPrivs:\t1") ? SOME_FILTERS_AND_NO_PRIVILEGES : SOME_FILTERS;
    const char *digits = strchr(count, '\t') + 1;
    return digits_take(&digits);
}

// Whether a filter has been added since a library counted `at_load`.
static inline bool seccomp_filters_have_grown(uint32_t at_load, uint32_t now)
{
    // An older library says 1 wherever the kernel does not count.
    return now > (at_load == 1 && now >= SOME_FILTERS ? SOME_FILTERS_AND_NO_PRIVILEGES : at_load);
}

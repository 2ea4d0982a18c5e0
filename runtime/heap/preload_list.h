// Takes this library out of a value of LD_PRELOAD, in place.
#pragma once

#include "base/stack_layout.h"

#include <string.h>

// Spaces part the entries, as colons do.
static inline void preload_list_leave(char *list)
{
    char *name = strstr(list, HEAP_LIBRARY);
    for (char *end = name ? name + strlen(HEAP_LIBRARY) : list; end != list && !strchr(": ", end[-1]);)
        *--end = ' ';
}

#include "record/debuggers.h"

#include "os/task_state.h"

#include <ctype.h>

bool is_debugger(const char *name)
{
    static const char *const beginnings[] = {"gdb",      "lldb", "strace", "ltrace", "gcore", "gstack",
                                             "eu-stack", "dlv",  "py-spy", "rbspy",  "criu"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

bool debugger_targets(uint32_t pid, u32_vector *ids)
{
    char line[4 * KIB];
    size_t size = task_read_file(pid, "cmdline", line, sizeof line);
    if (!is_debugger(basename(line)))
        return size;
    for (char *next = line; next < line + size; next++)
        if (isdigit((unsigned char)*next))
            VECTOR_PUSH(ids, (uint32_t)strtoul(next, &next, 10));
    return true;
}

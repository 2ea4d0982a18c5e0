// A library to preload into wick. Each time wick starts on a file's DWARF, it adds a line to the file
// $MOCK_LOG, and then waits for as long as the file $MOCK_HOLD exists.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *dwarf_begin_elf(void *elf, int command, void *group)
{
    FILE *log = fopen(getenv("MOCK_LOG"), "a");
    fputs("begun\n", log);
    fclose(log);
    while (getenv("MOCK_HOLD") && access(getenv("MOCK_HOLD"), F_OK) == 0)
        usleep(1000);
    void *(*real)(void *, int, void *) = dlsym(RTLD_NEXT, "dwarf_begin_elf");
    return real(elf, command, group);
}

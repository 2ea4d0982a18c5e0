#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#ifdef __linux__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

static void (*on_exhaustion)(void) = abort;

void memory_on_exhaustion(void (*handler)(void))
{
    on_exhaustion = handler;
}

void *memory_checked(void *block)
{
    if (block)
        return block;
    on_exhaustion();
    abort();
}

// Filling a large table through small pages spends more time on page faults than on the table.
static void *prefer_huge_pages(void *block, size_t size)
{
#ifdef __linux__
    if (size >= 8 * MIB) {
        // The advice covers malloc's whole mapping, since realloc cannot move one that was split.
        size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
#endif
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return prefer_huge_pages(memory_checked(calloc(MAX(count, 1), size)), count * size);
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return prefer_huge_pages(memory_checked(reallocarray(block, MAX(count, 1), size)), count * size);
}

char *text_copy(const char *text)
{
    return memory_checked(strdup(text));
}

char *text_vformat(const char *format, va_list arguments)
{
    char *text;
    return memory_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

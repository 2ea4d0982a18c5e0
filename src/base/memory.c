#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#ifdef __linux__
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

void memory_prefault(void *start, size_t size)
{
    // Huge pages would do more, but a virtual machine's host often has to find them afresh, at twice the
    // cost.
#ifdef MADV_POPULATE_WRITE
    size_t lead = (uintptr_t)start % (size_t)getpagesize();
    if (size >= 16 * KIB)
        madvise((char *)start - lead, lead + size, MADV_POPULATE_WRITE);
#else
    (void)start, (void)size;
#endif
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_checked(calloc(MAX(count, 1), size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return memory_checked(reallocarray(block, MAX(count, 1), size));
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

char *hexadecimal(struct bytes bytes)
{
    char *text = memory_zeroed(bytes.size * 2 + 1, 1);
    for (size_t i = 0; i < bytes.size * 2; i++)
        text[i] = "0123456789abcdef"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

// Allocation that never returns NULL. Readers check sizes from outside against their input before they
// allocate, so running out is the machine's fault and ends the process.
#pragma once

#include "base/compiler.h"

#include <stdarg.h>
#include <stdlib.h>

// `handler` must not return. Without one, running out of memory aborts.
void memory_on_exhaustion(void (*handler)(void));
// For what a library allocated: NULL counts as running out.
__attribute__((returns_nonnull)) void *memory_checked(void *block);

MUST_USE __attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
// As reallocarray. New bytes are not initialised.
MUST_USE __attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
MUST_USE __attribute__((returns_nonnull)) char *text_copy(const char *text);
MUST_USE PRINTF(1, 2) char *text_format(const char *format, ...);
MUST_USE PRINTF(1, 0) char *text_vformat(const char *format, va_list arguments);
MUST_USE char *hexadecimal(struct bytes bytes); // in lower case

// For new bytes that are all about to be written: one request for their pages spares a fault for each.
void memory_prefault(void *start, size_t size);

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))

static inline void memory_release(void *pointer_to_block)
{
    free(*(void **)pointer_to_block);
}

// Frees a pointer variable at the end of its scope.
#define AUTO_FREE CLEANUP(memory_release)

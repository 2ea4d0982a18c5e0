// Bytes being written: the counterpart of a cursor. Zero is an empty buffer.
#pragma once

#include "base/vector.h"

typedef VECTOR(uint8_t) byte_buffer;

static inline void buffer_append(byte_buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(VECTOR_EXTEND(buffer, size), data, size);
}

static inline void buffer_text(byte_buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

PRINTF(2, 3) void buffer_format(byte_buffer *buffer, const char *format, ...);

static inline void buffer_uleb(byte_buffer *buffer, uint64_t value)
{
    VECTOR_RESERVE(buffer, buffer->count + 10);
    for (; value >= 0x80; value >>= 7)
        buffer->items[buffer->count++] = (uint8_t)(value | 0x80);
    buffer->items[buffer->count++] = (uint8_t)value;
}

static inline void buffer_free(byte_buffer *buffer)
{
    VECTOR_FREE(buffer);
}

// Checked reading of bytes from outside. Failure sticks and later reads give 0, so test `failed` once a
// record and in every loop. `position` stays at the bad offset. Numbers are little-endian.
#pragma once

#include "base/compiler.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "wick runs on little-endian machines");

struct cursor {
    const uint8_t *data; // borrowed
    size_t size, position;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.data = bytes.data, .size = bytes.size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->size - cursor->position;
}

// Returns NULL if fewer than `size` bytes are left.
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(cursor->failed || size > cursor->size - cursor->position)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->position += size;
    return cursor->data ? cursor->data + (cursor->position - size) : NULL;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t position)
{
    if (position > cursor->size)
        cursor->failed = true;
    else if (!cursor->failed)
        cursor->position = position;
}

// An unsigned number of `size` bytes, at most 8.
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    uint64_t value = 0;
    if (start)
        memcpy(&value, start, size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (LIKELY(byte < 0x80)) {
            if (is_signed && (byte & 0x40) && shift + 7 < 64)
                value |= UINT64_MAX << (shift + 7);
            return cursor->failed ? 0 : value;
        }
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}

// Bytes that follow their count in LEB128, or none on failure.
static inline struct bytes cursor_leb_bytes(struct cursor *cursor)
{
    uint64_t size = cursor_uleb(cursor);
    const uint8_t *data = cursor_take(cursor, size);
    return (struct bytes){data, data ? size : 0};
}

// A text that ends with a zero byte, or "" on failure.
static inline const char *cursor_text(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->data + cursor->position, left) : 0;
    const uint8_t *start = cursor_take(cursor, length + 1);
    return start ? (const char *)start : "";
}

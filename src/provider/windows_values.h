// The texts, GUIDs and dates in Windows' events.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/profile.h"

enum { GUID_SIZE = 16 };

// The bytes of a GUID, from the groups in which it is written. The last two groups are one number.
#define GUID_BYTES(a, b, c, d)                                                                              \
    {                                                                                                       \
        (a) & 255, (a) >> 8 & 255, (a) >> 16 & 255, (a) >> 24, (b)&255, (b) >> 8, (c)&255, (c) >> 8,        \
            (d) >> 56, (d) >> 48 & 255, (d) >> 40 & 255, (d) >> 32 & 255, (d) >> 24 & 255, (d) >> 16 & 255, \
            (d) >> 8 & 255, (d)&255                                                                         \
    }

static inline bool guid_equals(const uint8_t *a, const uint8_t *b)
{
    return memcmp(a, b, GUID_SIZE) == 0;
}

// A number of 1, 2, 4 or 8 bytes. Each size is one load, where cursor_uint would call memcpy.
static inline uint64_t number_sized(const uint8_t *start, size_t size)
{
    const union __attribute__((packed, may_alias)) {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } *number = (const void *)start;
    return size == 8 ? number->u64 : size == 4 ? number->u32 : size == 2 ? number->u16 : *start;
}

static inline uint64_t cursor_sized(struct cursor *cursor, size_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    return start ? number_sized(start, size) : 0;
}

// Takes UTF-16 up to a zero unit, which it leaves out, or else to the end.
struct bytes cursor_utf16(struct cursor *cursor);
// The same for text of single bytes.
struct bytes cursor_narrow(struct cursor *cursor);
// Takes a security identifier.
struct bytes cursor_sid(struct cursor *cursor);
// Takes the kernel's form of a user, and gives the identifier in it, if there is one.
struct bytes cursor_user(struct cursor *cursor, size_t pointer_size);

// These append UTF-8 with no zero byte.
void put_utf16(byte_buffer *text, struct bytes wide);
// In hexadecimal. More than 4 KiB end in an ellipsis.
void put_shown_bytes(byte_buffer *text, struct bytes bytes);
void put_guid(byte_buffer *text, const uint8_t *guid);
void put_sid(byte_buffer *text, struct bytes sid);
// `ticks` are of 100 ns, since 1601.
void put_file_time(byte_buffer *text, uint64_t ticks);

string_id add_utf16(struct profile *profile, struct bytes wide);
string_id add_buffer(struct profile *profile, const byte_buffer *text);

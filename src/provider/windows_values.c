#include "provider/windows_values.h"

#include "profile/builder.h"

#include <time.h>

struct bytes cursor_utf16(struct cursor *cursor)
{
    const uint64_t ones = 0x0001000100010001;
    size_t left = cursor_left(cursor) & ~(size_t)1, size = 0;
    const uint8_t *start = left ? cursor->data + cursor->position : NULL;
    for (uint64_t units; size + sizeof units <= left; size += sizeof units) {
        memcpy(&units, start + size, sizeof units);
        if ((units - ones) & ~units & ones << 15)
            break;
    }
    while (size < left && (start[size] | start[size + 1]))
        size += 2;
    cursor_take(cursor, size < left ? size + 2 : cursor_left(cursor));
    return (struct bytes){start, size};
}

struct bytes cursor_narrow(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    const uint8_t *start = left ? cursor->data + cursor->position : (const uint8_t *)"";
    size_t size = strnlen((const char *)start, left);
    cursor_take(cursor, MIN(size + 1, left));
    return (struct bytes){start, size};
}

struct bytes cursor_sid(struct cursor *cursor)
{
    struct cursor ahead = *cursor;
    size_t size = 8 + 4 * (size_t)(cursor_u16(&ahead) >> 8);
    const uint8_t *start = cursor_take(cursor, size);
    return (struct bytes){start, start ? size : 0};
}

struct bytes cursor_user(struct cursor *cursor, size_t pointer_size)
{
    if (!cursor_u32(cursor))
        return (struct bytes){0};
    cursor_take(cursor, 2 * pointer_size - sizeof(uint32_t));
    return cursor_sid(cursor);
}

static uint8_t *put_character(uint8_t *to, uint32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more--)
        *to++ = 0x80 | (code >> 6 * more & 0x3f);
    return to;
}

// Most of a trace is such text, which iconv converts at a fraction of this speed. It also refuses the lone
// surrogates that Windows allows in names.
void put_utf16(byte_buffer *text, struct bytes wide)
{
    const uint64_t ones = 0x0001000100010001;
    VECTOR_RESERVE(text, text->count + wide.size / 2 * 3);
    uint8_t *to = text->items + text->count;
    for (struct cursor units = cursor_over(wide); cursor_left(&units) >= 2;) {
        struct cursor ahead = units;
        uint64_t four = cursor_u64(&ahead);
        if (!((four | (four - ones)) & ones * 0xff80)) {
            four = (four | four >> 8) & 0x0000ffff0000ffff;
            uint32_t ascii = (uint32_t)(four | four >> 16);
            memcpy(to, &ascii, sizeof ascii);
            to += sizeof ascii;
            units = ahead;
            continue;
        }
        uint32_t code = cursor_u16(&units);
        if (!code)
            break;
        ahead = units;
        uint32_t low = code >> 10 == 0xd800 >> 10 ? cursor_u16(&ahead) : 0;
        if (low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            units = ahead;
        }
        to = put_character(to, code >> 11 == 0xd800 >> 11 ? 0xfffd : code);
    }
    text->count = (size_t)(to - text->items);
}

static void put_hexadecimal(byte_buffer *text, struct bytes bytes)
{
    uint8_t *to = VECTOR_EXTEND(text, 2 * bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        *to++ = (uint8_t) "0123456789abcdef"[bytes.data[i] >> 4];
        *to++ = (uint8_t) "0123456789abcdef"[bytes.data[i] & 15];
    }
}

void put_shown_bytes(byte_buffer *text, struct bytes bytes)
{
    put_hexadecimal(text, (struct bytes){bytes.data, MIN(bytes.size, 4 * KIB)});
    if (bytes.size > 4 * KIB)
        buffer_text(text, "…");
}

void put_guid(byte_buffer *text, const uint8_t *guid)
{
    static const uint8_t order[GUID_SIZE] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < GUID_SIZE; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            VECTOR_PUSH(text, '-');
        put_hexadecimal(text, (struct bytes){guid + order[i], 1});
    }
}

void put_sid(byte_buffer *text, struct bytes sid)
{
    struct cursor parts = cursor_over(sid);
    uint64_t head = cursor_u64(&parts);
    if (!parts.failed)
        buffer_format(text, "S-%u-%llu", (uint8_t)head,
                      (unsigned long long)(__builtin_bswap64(head) << 16 >> 16));
    while (cursor_left(&parts))
        buffer_format(text, "-%u", cursor_u32(&parts));
}

void put_file_time(byte_buffer *text, uint64_t ticks)
{
    const uint64_t per_second = 10000000;
    const int64_t seconds_to_1970 = 11644473600;
    time_t seconds = (int64_t)(ticks / per_second) - seconds_to_1970;
    struct tm date;
    if (seconds < 0 || !gmtime_r(&seconds, &date))
        buffer_format(text, "%llu", (unsigned long long)ticks);
    else
        buffer_format(text, "%04d-%02d-%02dT%02d:%02d:%02d.%07uZ", date.tm_year + 1900, date.tm_mon + 1,
                      date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec, (unsigned)(ticks % per_second));
}

string_id add_buffer(struct profile *profile, const byte_buffer *text)
{
    return profile_add_string(profile, (const char *)text->items, MIN(text->count, PROFILE_MAX_NAME_SIZE));
}

string_id add_utf16(struct profile *profile, struct bytes wide)
{
    CLEANUP(buffer_free) byte_buffer text = {0};
    put_utf16(&text, wide);
    return add_buffer(profile, &text);
}

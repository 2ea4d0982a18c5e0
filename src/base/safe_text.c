#include "base/safe_text.h"

#include "base/buffer.h"
#include "base/character.h"

#include <stdio.h>

// One character as it will be shown.
struct glyph {
    char text[12];
    size_t consumed; // bytes of the source
    size_t columns;
};

static bool reorders_or_hides(uint32_t c)
{
    return c == 0x61c || (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2060 && c <= 0x206f) || c == 0xfeff || (c >= 0xe0000 && c <= 0xe007f);
}

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~';
}

static struct glyph next_glyph(const char *text)
{
    if (is_plain(*text))
        return (struct glyph){.text = {*text}, .consumed = 1, .columns = 1};

    struct character read = character_read(text);
    uint32_t character = read.code;
    size_t length = read.size;
    int width = read.columns;

    bool is_sequence = length >= 2 && length <= 4 && character <= 0x10ffff;
    struct glyph glyph = {.consumed = is_sequence ? length : 1};
    if (!is_sequence) {
        glyph.columns = (size_t)snprintf(glyph.text, sizeof glyph.text, "\\x%02x", (unsigned char)*text);
    } else if (width < 0 || reorders_or_hides(character)) {
        glyph.columns = (size_t)snprintf(glyph.text, sizeof glyph.text,
                                         character > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)character);
    } else {
        memcpy(glyph.text, text, length);
        glyph.columns = (size_t)width;
    }
    return glyph;
}

char *text_safe(const char *text, size_t most_columns, size_t *columns)
{
    byte_buffer safe = {0};
    size_t width = 0;
    while (width + 1 < most_columns && is_plain(text[width]))
        width++;
    buffer_append(&safe, text, width);
    text += width;
    size_t cut_size = width, cut_width = width; // the longest start that leaves room for the ellipsis
    while (*text && width <= most_columns) {
        struct glyph glyph = next_glyph(text);
        buffer_text(&safe, glyph.text);
        text += glyph.consumed;
        width += glyph.columns;
        if (width < most_columns) {
            cut_size = safe.count;
            cut_width = width;
        }
    }
    if (width > most_columns) {
        safe.count = cut_size;
        buffer_text(&safe, most_columns ? "…" : "");
        width = cut_width + (most_columns > 0);
    }
    if (columns)
        *columns = width;
    VECTOR_PUSH(&safe, 0);
    return (char *)safe.items;
}

char *text_repair(const char *text)
{
    byte_buffer repaired = {0};
    const char *copied = text;
    while (*text) {
        if ((unsigned char)*text < 0x80) {
            text++;
            continue;
        }
        struct glyph glyph = next_glyph(text);
        if (glyph.consumed == 1) {
            buffer_append(&repaired, copied, (size_t)(text - copied));
            buffer_text(&repaired, glyph.text);
            copied = text + 1;
        }
        text += glyph.consumed;
    }
    if (repaired.count)
        buffer_append(&repaired, copied, strlen(copied) + 1);
    return (char *)repaired.items;
}

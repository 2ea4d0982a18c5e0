// Taking apart a line of text that is borrowed and does not end in a zero.
#pragma once

#include "base/compiler.h"
#include "base/slice.h"

#include <string.h>

static inline struct bytes slice_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline struct bytes slice_before(struct bytes text, size_t at)
{
    return (struct bytes){text.data, at};
}

static inline struct bytes slice_from(struct bytes text, size_t at)
{
    return (struct bytes){text.data + at, text.size - at};
}

static inline bool is_space_or_tab(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

// 16 or more for any other byte.
static inline unsigned digit_value(uint8_t byte)
{
    unsigned decimal = (unsigned)byte - '0', letter = ((unsigned)byte | 0x20) - 'a';
    return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 16;
}

static inline size_t slice_indent(struct bytes text)
{
    size_t at = 0;
    while (at < text.size && is_space_or_tab(text.data[at]))
        at++;
    return at;
}

static inline struct bytes slice_trim_end(struct bytes text)
{
    while (text.size && (is_space_or_tab(text.data[text.size - 1]) || text.data[text.size - 1] == '\r'))
        text.size--;
    return text;
}

static inline struct bytes slice_trim(struct bytes text)
{
    return slice_trim_end(slice_from(text, slice_indent(text)));
}

static inline bool slice_ends(struct bytes text, const char *end)
{
    return text.size >= strlen(end) && memcmp(text.data + text.size - strlen(end), end, strlen(end)) == 0;
}

// Takes `end` off, if it is there.
static inline bool slice_drop(struct bytes *text, const char *end)
{
    bool is_there = slice_ends(*text, end);
    text->size -= is_there ? strlen(end) : 0;
    return is_there;
}

// These two give the text's size if it is not there.
static inline size_t slice_find(struct bytes text, const char *part)
{
    size_t at = 0;
    while (at < text.size && (text.data[at] != (uint8_t)*part || !slice_starts(slice_from(text, at), part)))
        at++;
    return at;
}

static inline size_t slice_find_last(struct bytes text, char byte)
{
    for (size_t at = text.size; at--;)
        if (text.data[at] == (uint8_t)byte)
            return at;
    return text.size;
}

static inline bool slice_has(struct bytes text, const char *part)
{
    return slice_find(text, part) < text.size;
}

// Whether it is all digits, of base 10 or 16, and fits.
static inline bool slice_number(struct bytes text, unsigned base, uint64_t *out)
{
    uint64_t number = 0;
    for (size_t at = 0; at < text.size; at++) {
        unsigned digit = digit_value(text.data[at]);
        if (digit >= base || __builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    *out = number;
    return text.size;
}

// These two take a word off either end, with the blanks on its outer side. It is empty if none is left.
static inline struct bytes slice_take_word(struct bytes *text)
{
    size_t start = slice_indent(*text), end = start;
    while (end < text->size && !is_space_or_tab(text->data[end]))
        end++;
    struct bytes word = {text->data + start, end - start};
    *text = slice_from(*text, end);
    return word;
}

static inline struct bytes slice_take_last_word(struct bytes *text)
{
    struct bytes all = slice_trim_end(*text);
    for (text->size = all.size; text->size && !is_space_or_tab(text->data[text->size - 1]);)
        text->size--;
    return slice_from(all, text->size);
}

// Takes a line off text that is not empty, and gives it without the blanks at its end.
static inline struct bytes slice_take_line(struct bytes *text)
{
    const uint8_t *newline = memchr(text->data, '\n', text->size);
    struct bytes line = slice_before(*text, newline ? (size_t)(newline - text->data) : text->size);
    *text = slice_from(*text, line.size + !!newline);
    return slice_trim_end(line);
}

// The position of the "(" that the last byte closes, or the text's size if there is none.
static inline size_t slice_find_last_group(struct bytes text)
{
    size_t depth = 0;
    for (size_t at = slice_ends(text, ")") ? text.size : 0; at--;) {
        depth += text.data[at] == ')';
        if (text.data[at] == '(' && !--depth)
            return at;
    }
    return text.size;
}

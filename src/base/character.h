// One character of UTF-8, as the system's library sees it.
#pragma once

#include "base/compiler.h"

struct character {
    uint32_t code;
    size_t size; // in bytes; not from 1 to 4 if they are no character
    int columns; // in a terminal; negative if it cannot be printed
};

struct character character_read(const char *text);

// The start of the character that has the byte at `place`, for cutting a text there.
static inline size_t character_start(const char *text, size_t place)
{
    for (int left = 3; left && place && (text[place] & 0xc0) == 0x80; left--)
        place--;
    return place;
}

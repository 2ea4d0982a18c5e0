#include "binary/elf_note.h"

#include <string.h>

struct bytes elf_note_find(struct bytes notes, size_t alignment, const char *owner, uint32_t type)
{
    struct cursor cursor = cursor_over(notes);
    while (cursor_left(&cursor)) {
        uint32_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor), its_type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, name_size);
        cursor_take(&cursor, -cursor.position % alignment);
        const uint8_t *content = cursor_take(&cursor, size);
        if (name && content && its_type == type && name_size == strlen(owner) + 1 &&
            memcmp(name, owner, name_size) == 0)
            return (struct bytes){content, size};
        cursor_take(&cursor, -cursor.position % alignment);
    }
    return (struct bytes){0};
}

// The notes of an ELF segment or section.
#pragma once

#include "base/cursor.h"

// The content of the first note with this owner and type. Empty if there is none.
struct bytes elf_note_find(struct bytes notes, size_t alignment, const char *owner, uint32_t type);

// Reads the objects of V8's heap in another process, which runs on meanwhile. Any word may be stale or
// nonsense, so every reading can fail. One thread at a time may use a memory.
#pragma once

#include "base/buffer.h"
#include "runtimes/v8_layout.h"

// Set the first three, and leave the rest zero.
struct v8_memory {
    const struct v8_layout *layout;
    uint32_t pid;
    size_t (*read)(uint32_t pid, uint64_t address, void *into, size_t size); // as process_read
    struct v8_known_map {
        uint64_t map;
        uint32_t type;
    } maps[256];
    uint64_t lasting; // an address that can be read while the process lives, or 0
};

enum { V8_WORD = 8, V8_OBJECT_WORDS = 10, V8_ARRAY_HEADER = 16, V8_NO_TYPE = 1 << 16 };

// The start of an object.
struct v8_object {
    uint64_t address;
    uint32_t type; // V8_NO_TYPE if it is no object
    uint64_t words[V8_OBJECT_WORDS];
};

// A word is a small integer, in its upper half, or else an object's address plus one.
static inline bool v8_is_object(uint64_t word)
{
    return word % V8_WORD == 1 && word > 1 << 16 && !(word >> 48);
}

static inline bool v8_is_integer(uint64_t word)
{
    return !(uint32_t)word;
}

static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_field(const struct v8_object *object, size_t offset)
{
    return object->words[offset / V8_WORD];
}

static inline uint32_t v8_half_field(const struct v8_object *object, size_t offset)
{
    return (uint32_t)(v8_field(object, offset) >> offset % V8_WORD * 8);
}

static inline bool v8_is(const struct v8_memory *memory, const struct v8_object *object,
                         enum v8_constant type)
{
    return object->type == memory->layout->constants[type];
}

bool v8_read(const struct v8_memory *memory, uint64_t address, void *into, size_t size);
bool v8_has_ended(const struct v8_memory *memory);
// These three give 0 on failure.
uint64_t v8_read_word(const struct v8_memory *memory, uint64_t address);
uint64_t v8_read_field(const struct v8_memory *memory, uint64_t object, uint64_t offset);
uint64_t v8_read_element(const struct v8_memory *memory, const struct v8_object *array, uint64_t index);

// The type of the objects whose first word is `map`.
uint32_t v8_type_of_map(struct v8_memory *memory, uint64_t map);
struct v8_object v8_load(struct v8_memory *memory, uint64_t word);
// Replaces `*out` with the bytes of an array of bytes, which start at `header`. Empty on failure.
void v8_read_bytes(struct v8_memory *memory, uint64_t array, size_t header, byte_buffer *out);

// Characters that lie side by side, in Latin-1 or UTF-16.
struct v8_characters {
    uint64_t address;
    uint32_t count; // 0 on failure
    bool is_wide;
};

// Negative if it is no string.
int32_t v8_string_length(const struct v8_object *string);
// A string may be in pieces. This gives what follows the character at `from` in one of them.
struct v8_characters v8_string_piece(struct v8_memory *memory, const struct v8_object *string, uint32_t from);
// Replaces `*out` with the string in UTF-8, and a zero. Returns false, with an empty text, if it is no
// string.
bool v8_read_text(struct v8_memory *memory, uint64_t string, byte_buffer *out);

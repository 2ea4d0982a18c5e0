#include "runtimes/v8_memory.h"

#include "base/index.h"
#include "provider/windows_values.h"

enum {
    MAP_TYPE = 12,
    FIRST_SCRIPT_OBJECT_TYPE = 1024, // the maps of V8's own types, which are below this, never move or die
    ARRAY_LENGTH = 8,
    LARGEST_ARRAY = 4 << 20,
    LONGEST_TEXT = 100000,
    MOST_STRING_STEPS = 64,
    MOST_TEXT_PIECES = 256,
};

// The bits of a string's type, and its fields.
enum { FIRST_OTHER_TYPE = 128, SHAPE_MASK = 7, IS_NARROW = 8, LACKS_DATA_POINTER = 16 };
enum { SHAPE_FLAT = 0, SHAPE_PAIR = 1, SHAPE_EXTERNAL = 2, SHAPE_SLICE = 3 }; // others forward to a string
enum { STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24 };

bool v8_read(const struct v8_memory *memory, uint64_t address, void *into, size_t size)
{
    return memory->read(memory->pid, address, into, size) == size;
}

uint64_t v8_read_word(const struct v8_memory *memory, uint64_t address)
{
    uint64_t word;
    return address && v8_read(memory, address, &word, sizeof word) ? word : 0;
}

bool v8_has_ended(const struct v8_memory *memory)
{
    return !v8_read_word(memory, memory->lasting);
}

uint64_t v8_read_field(const struct v8_memory *memory, uint64_t object, uint64_t offset)
{
    return v8_is_object(object) ? v8_read_word(memory, object - 1 + offset) : 0;
}

uint64_t v8_read_element(const struct v8_memory *memory, const struct v8_object *array, uint64_t index)
{
    const uint64_t weak_bit = 2;
    if ((int64_t)index < 0 || (int64_t)index >= v8_integer(v8_field(array, ARRAY_LENGTH)))
        return 0;
    uint64_t offset = V8_ARRAY_HEADER + index * V8_WORD;
    return (offset < sizeof array->words ? v8_field(array, offset)
                                         : v8_read_word(memory, array->address + offset)) &
           ~weak_bit;
}

uint32_t v8_type_of_map(struct v8_memory *memory, uint64_t map)
{
    if (!v8_is_object(map))
        return V8_NO_TYPE;
    struct v8_known_map *known = &memory->maps[hash_u64(map) % COUNT_OF(memory->maps)];
    if (known->map == map)
        return known->type;
    struct v8_object start;
    if (!v8_read(memory, map - 1, start.words, MAP_TYPE + sizeof(uint16_t) + 2))
        return V8_NO_TYPE;
    // A map's own map has a map that is its own.
    uint64_t meta = v8_read_field(memory, start.words[0], 0);
    if (!meta || (meta != start.words[0] && meta != v8_read_field(memory, meta, 0)))
        return V8_NO_TYPE;
    uint32_t type = (uint16_t)v8_half_field(&start, MAP_TYPE);
    if (type < FIRST_SCRIPT_OBJECT_TYPE) {
        *known = (struct v8_known_map){map, type};
        memory->lasting = map - 1;
    }
    return type;
}

struct v8_object v8_load(struct v8_memory *memory, uint64_t word)
{
    struct v8_object object = {.address = word - 1};
    if (v8_is_object(word))
        memory->read(memory->pid, object.address, object.words, sizeof object.words);
    object.type = v8_type_of_map(memory, object.words[0]);
    if (object.type == V8_NO_TYPE)
        memset(object.words, 0, sizeof object.words);
    return object;
}

void v8_read_bytes(struct v8_memory *memory, uint64_t array, size_t header, byte_buffer *out)
{
    out->count = 0;
    struct v8_object object = v8_load(memory, array);
    uint64_t length = v8_field(&object, ARRAY_LENGTH);
    size_t size = (uint32_t)v8_integer(length);
    if (v8_is_integer(length) && size && size <= LARGEST_ARRAY &&
        !v8_read(memory, object.address + header, VECTOR_EXTEND(out, size), size))
        out->count = 0;
}

int32_t v8_string_length(const struct v8_object *string)
{
    return string->type < FIRST_OTHER_TYPE ? (int32_t)v8_half_field(string, STRING_LENGTH) : -1;
}

struct v8_characters v8_string_piece(struct v8_memory *memory, const struct v8_object *string, uint32_t from)
{
    struct v8_object at = *string;
    uint32_t count = UINT32_MAX;
    for (int step = 0; step < MOST_STRING_STEPS && (int64_t)from < v8_string_length(&at); step++) {
        count = MIN(count, (uint32_t)v8_string_length(&at) - from);
        bool is_wide = !(at.type & IS_NARROW);
        uint32_t shape = at.type & SHAPE_MASK;
        uint64_t second = v8_field(&at, STRING_SECOND), skipped = (uint64_t)from << is_wide;
        if (shape == SHAPE_FLAT)
            return (struct v8_characters){at.address + STRING_FIRST + skipped, count, is_wide};
        if (shape == SHAPE_EXTERNAL)
            return (struct v8_characters){second + skipped, at.type & LACKS_DATA_POINTER ? 0 : count,
                                          is_wide};
        at = v8_load(memory, v8_field(&at, STRING_FIRST));
        int32_t first_length = v8_string_length(&at);
        if (shape == SHAPE_SLICE) {
            from += (uint32_t)v8_integer(second);
        } else if (shape == SHAPE_PAIR && first_length >= 0 && from >= (uint32_t)first_length) {
            from -= (uint32_t)first_length;
            at = v8_load(memory, second);
        }
    }
    return (struct v8_characters){0};
}

static bool read_units(struct v8_memory *memory, const struct v8_object *string, uint16_t *units,
                       uint32_t length)
{
    uint32_t done = 0;
    for (int pieces = 0; done < length && pieces < MOST_TEXT_PIECES; pieces++) {
        struct v8_characters piece = v8_string_piece(memory, string, done);
        uint32_t count = MIN(piece.count, length - done);
        if (!count || !v8_read(memory, piece.address, units + done, (size_t)count << piece.is_wide))
            return false;
        for (size_t i = count; !piece.is_wide && i--;)
            units[done + i] = ((const uint8_t *)(units + done))[i];
        done += count;
    }
    return done == length;
}

bool v8_read_text(struct v8_memory *memory, uint64_t string, byte_buffer *out)
{
    struct v8_object object = v8_load(memory, string);
    int32_t length = MIN(v8_string_length(&object), LONGEST_TEXT);
    AUTO_FREE uint16_t *units = length > 0 ? NEW_ARRAY(uint16_t, (size_t)length) : NULL;
    bool is_read = units && read_units(memory, &object, units, (uint32_t)length);
    out->count = 0;
    if (is_read)
        put_utf16(out, (struct bytes){(const uint8_t *)units, (size_t)length * sizeof *units});
    VECTOR_PUSH(out, 0);
    return is_read || !length;
}

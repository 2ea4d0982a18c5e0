#include "runtimes/python_code.h"

#include "base/cursor.h"

#include <iconv.h>

enum { HEAD_ROOM = 320, LONGEST_TEXT = 4096, INSTRUCTION_SIZE = 2 };
#define LARGEST_LINE_TABLE MIB

// The start of an object.
struct head {
    uint8_t bytes[HEAD_ROOM];
};

static uint64_t word_at(const struct head *head, size_t offset)
{
    uint64_t word;
    memcpy(&word, head->bytes + offset, sizeof word);
    return word;
}

// The allocators put a pointer or zero in place of a freed object's count of references.
static bool is_alive(const struct python_objects *objects, const struct head *head)
{
    enum { LOCAL_COUNT = 12, SHARED_COUNT = 16, SHARED_FLAG_BITS = 2 };
    if (objects->is_free_threaded)
        return (uint32_t)word_at(head, LOCAL_COUNT) || word_at(head, SHARED_COUNT) >> SHARED_FLAG_BITS;
    uint64_t count = word_at(head, 0);
    return (uint32_t)count && !(uint16_t)(count >> 32);
}

// A type is known by its name, since a program that embeds Python may hold the copy that counts.
static bool has_type(const struct python_heap *heap, const struct head *head, const char *name,
                     uint64_t *known)
{
    const struct python_objects *objects = &heap->build->objects;
    uint64_t type = word_at(head, objects->type), name_address;
    char found[8];
    size_t size = strlen(name) + 1;
    if (!*known && heap->read(heap->context, type + objects->size + 8, &name_address, sizeof name_address) &&
        heap->read(heap->context, name_address, found, size) && memcmp(found, name, size) == 0)
        *known = type;
    return type && type == *known;
}

static bool read_head(const struct python_heap *heap, uint64_t address, size_t size, struct head *head)
{
    *head = (struct head){0};
    return heap->read(heap->context, address, head->bytes, size) && is_alive(&heap->build->objects, head);
}

static char *encode(const uint8_t *characters, size_t length, size_t width)
{
    uint32_t codes[LONGEST_TEXT];
    for (size_t i = 0; i < length; i++) {
        uint32_t code = 0;
        memcpy(&code, characters + i * width, width);
        codes[i] = code && (code < 0xd800 || (code > 0xdfff && code <= 0x10ffff)) ? code : 0xfffd;
    }
    size_t left = length * sizeof *codes, room = left;
    char *text = NEW_ARRAY(char, room + 1), *from = (char *)codes, *to = text;
    iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    return text;
}

// The caller frees the result, which is NULL on failure.
static char *read_text(struct python_heap *heap, uint64_t address)
{
    enum { KIND = 7, IS_COMPACT = 8, IS_ASCII = 16, OTHER_THAN_ASCII = 16 };
    const struct python_objects *objects = &heap->build->objects;
    struct head head;
    if (!read_head(heap, address, objects->text_ascii, &head) ||
        !has_type(heap, &head, "str", &heap->text_type))
        return NULL;
    uint64_t state = word_at(&head, objects->text_state) >> objects->text_kind_shift;
    size_t width = state & KIND, length = MIN(word_at(&head, objects->text_length), LONGEST_TEXT);
    uint64_t start = address + objects->text_ascii + (state & IS_ASCII ? 0 : OTHER_THAN_ASCII);
    uint8_t characters[LONGEST_TEXT * sizeof(uint32_t)];
    if (!(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        !heap->read(heap->context, start, characters, length * width))
        return NULL;
    return encode(characters, length, width);
}

static void read_lines(struct python_heap *heap, uint64_t address, byte_buffer *lines)
{
    const struct python_objects *objects = &heap->build->objects;
    struct head head;
    if (!read_head(heap, address, objects->bytes_data, &head) ||
        !has_type(heap, &head, "bytes", &heap->bytes_type))
        return;
    size_t size = MIN(word_at(&head, objects->size), LARGEST_LINE_TABLE);
    if (!heap->read(heap->context, address + objects->bytes_data, VECTOR_EXTEND(lines, size), size))
        lines->count = 0;
}

static bool read_code_head(struct python_heap *heap, uint64_t address, uint32_t version, struct head *head)
{
    return read_head(heap, address, heap->build->objects.code_instructions, head) &&
           has_type(heap, head, "code", &heap->code_type) &&
           (uint32_t)word_at(head, heap->build->layout.code_version) == version;
}

bool python_code_read(struct python_heap *heap, uint64_t address, uint32_t version, struct python_code *code)
{
    const struct python_objects *objects = &heap->build->objects;
    struct head head;
    *code = (struct python_code){.instructions = address + objects->code_instructions};
    if (!read_code_head(heap, address, version, &head))
        return false;
    code->first_line = (uint32_t)word_at(&head, objects->code_first_line);
    code->name = read_text(heap, word_at(&head, objects->code_name));
    code->file = read_text(heap, word_at(&head, objects->code_file));
    read_lines(heap, word_at(&head, objects->code_lines), &code->lines);
    // While it lives, so does all that was read.
    return code->name && code->file && read_code_head(heap, address, version, &head);
}

void python_code_free(struct python_code *code)
{
    free(code->name);
    free(code->file);
    buffer_free(&code->lines);
    *code = (struct python_code){0};
}

// Six bits a byte, the lowest first; the lowest of all is the sign.
static uint32_t read_line_change(struct cursor cursor)
{
    enum { MORE = 64 };
    uint32_t number = 0, byte = MORE;
    for (unsigned shift = 0; byte & MORE && shift < 32; shift += 6) {
        byte = cursor_u8(&cursor);
        number |= (byte & (MORE - 1)) << shift;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

// An entry starts with the only byte that has its top bit set, which gives its form and how many instructions
// it covers.
uint32_t python_code_line(const struct python_code *code, uint64_t instruction)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    if (instruction + INSTRUCTION_SIZE == code->instructions) // how 3.12 marks a frame that has yet to run
        return code->first_line;
    uint64_t wanted = (instruction - code->instructions) / INSTRUCTION_SIZE, covered = 0;
    uint32_t line = code->first_line;
    for (struct cursor cursor = cursor_over((struct bytes){code->lines.items, code->lines.count});
         cursor_left(&cursor);) {
        uint8_t first = cursor_u8(&cursor), form = first >> 3 & 15;
        if (first < 0x80)
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_line_change(cursor);
        else if (form > SAME_LINE && form != NO_LINE)
            line += (uint32_t)(form - SAME_LINE);
        covered += (first & 7U) + 1;
        if (wanted < covered)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

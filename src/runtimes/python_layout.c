#include "runtimes/python_layout.h"

#include "base/cursor.h"
#include "binary/linking.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define RUNTIME_SECTION ".PyRuntime"
#define LOOP "_PyEval_EvalFrameDefault"

enum { VERSION_AFTER_FIRST_LINE = 24, LARGEST_OBJECT_OFFSET = 256 };

// The offsets that are needed.
enum place {
    INTERPRETERS,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    THREAD_NEXT,
    THREAD_FRAME,
    THREAD_ID,
    FRAME_CODE,
    FRAME_PREVIOUS,
    FRAME_INSTRUCTION,
    FRAME_OWNER,
    CODE_FILE,
    CODE_NAME,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_INSTRUCTIONS,
    OBJECT_TYPE,
    OBJECT_SIZE,
    BYTES_DATA,
    TEXT_STATE,
    TEXT_LENGTH,
    TEXT_ASCII,
    PLACE_COUNT
};

// Since 3.13 the runtime's state starts with a table of offsets, and a row says where in that each one is.
// For 3.12 it has the offsets themselves.
static const struct release {
    uint8_t minor;
    bool has_table;
    uint16_t places[PLACE_COUNT];
} releases[] = {
    {12, false, {40, 0, 72, 8, 56, 144, 0, 8, 56, 70, 112, 128, 136, 68, 192, 8, 16, 32, 32, 16, 40}},
    {13, true, {40,  64,  72,  168, 184, 200, 240, 232, 248, 264, 280,
                296, 304, 312, 344, 360, 520, 528, 544, 552, 560}},
    {14, true, {40,  64,  72,  192, 208, 224, 264, 256, 272, 288, 320,
                336, 344, 352, 384, 408, 600, 608, 624, 632, 640}},
};

static struct elf_symbol find_symbol(const struct image *image, const char *name)
{
    struct elf_symbols exported = elf_symbols_dynamic(image), all = elf_symbols_static(image);
    struct elf_symbol symbol = elf_symbol_named(&exported, name);
    return symbol.section ? symbol : elf_symbol_named(&all, name);
}

bool python_is_in(const char *file_name, const struct image *image)
{
    // The section came with 3.10.
    bool is_named = fnmatch("python*", file_name, 0) == 0 || fnmatch("libpython*", file_name, 0) == 0;
    return image_section(image, RUNTIME_SECTION).bytes.size ||
           (is_named && find_symbol(image, "PyEval_EvalFrameEx").section);
}

static uint64_t word_at(struct bytes bytes, size_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_take(&cursor, offset);
    return cursor_u64(&cursor);
}

// Returns false if one is not as the readers need it.
static bool find_offsets(const struct release *release, struct bytes table, uint32_t offsets[PLACE_COUNT])
{
    if (release->has_table && (table.size < 8 || memcmp(table.data, "xdebugpy", 8) != 0))
        return false;
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        uint64_t offset = release->has_table ? word_at(table, release->places[i]) : release->places[i];
        if (offset > (i <= THREAD_ID ? UINT16_MAX : LARGEST_OBJECT_OFFSET))
            return false;
        offsets[i] = (uint32_t)offset;
    }
    return offsets[FRAME_CODE] == 0 && offsets[FRAME_PREVIOUS] == 8 &&
           offsets[FRAME_INSTRUCTION] < PYTHON_FRAME_SIZE && offsets[FRAME_OWNER] < PYTHON_FRAME_SIZE;
}

static void lay_out(const struct release *release, struct image_region runtime, const uint32_t *at,
                    struct python_build *build)
{
    enum { FREE_THREADED_AT = 16 };
    bool is_free_threaded = release->has_table && word_at(runtime.bytes, FREE_THREADED_AT);
    build->layout = (struct python_layout){
        .interpreters = runtime.address + at[INTERPRETERS],
        .interpreter_next = at[INTERPRETER_NEXT],
        .interpreter_threads = at[INTERPRETER_THREADS],
        .thread_next = (uint16_t)at[THREAD_NEXT],
        .thread_id = (uint16_t)at[THREAD_ID],
        .thread_frame = (uint16_t)at[THREAD_FRAME],
        .frame_instruction = (uint16_t)at[FRAME_INSTRUCTION],
        .frame_owner = (uint16_t)at[FRAME_OWNER],
        .code_version = (uint16_t)(at[CODE_FIRST_LINE] + VERSION_AFTER_FIRST_LINE),
        .is_frame_indirect = !release->has_table,
    };
    build->objects = (struct python_objects){
        .is_free_threaded = is_free_threaded,
        .type = (uint16_t)at[OBJECT_TYPE],
        .size = (uint16_t)at[OBJECT_SIZE],
        .code_file = (uint16_t)at[CODE_FILE],
        .code_name = (uint16_t)at[CODE_NAME],
        .code_lines = (uint16_t)at[CODE_LINES],
        .code_first_line = (uint16_t)at[CODE_FIRST_LINE],
        .code_instructions = (uint16_t)at[CODE_INSTRUCTIONS],
        .bytes_data = (uint16_t)at[BYTES_DATA],
        .text_length = (uint16_t)at[TEXT_LENGTH],
        .text_state = (uint16_t)at[TEXT_STATE],
        .text_ascii = (uint16_t)at[TEXT_ASCII],
        .text_kind_shift = is_free_threaded && release->minor >= 14 ? 8 : 2,
    };
}

bool python_build_read(const struct image *image, struct python_build *build)
{
    enum { CANDIDATE = 0xc }; // from then on, a release keeps its layout
    *build = (struct python_build){0};
    struct elf_symbol symbol = find_symbol(image, "Py_Version"), loop = find_symbol(image, LOOP);
    struct cursor cursor = cursor_over(image_bytes_at(image, symbol.address));
    uint32_t version = symbol.section ? cursor_u32(&cursor) : 0;
    uint8_t major = (uint8_t)(version >> 24), minor = (uint8_t)(version >> 16);
    if (version)
        snprintf(build->version, sizeof build->version, "%u.%u.%u", major, minor, version >> 8 & 0xff);
    if (major != 3 || (version >> 4 & 0xf) < CANDIDATE || image_word_size(image) != 8 || !loop.section)
        return false;
    build->loop_start = loop.address;
    build->loop_end = loop.address + loop.size;
    struct image_region runtime = image_section(image, RUNTIME_SECTION);
    uint32_t offsets[PLACE_COUNT];
    for (size_t i = 0; runtime.address && i < COUNT_OF(releases); i++)
        if (releases[i].minor == minor && find_offsets(&releases[i], runtime.bytes, offsets)) {
            lay_out(&releases[i], runtime, offsets, build);
            return true;
        }
    return false;
}

// V8's heap, as a process that wick records may make it up. Each two bytes of the input stand for a word, so
// that small changes give pointers, types and lengths.
#include "fuzz.h"
#include "runtimes/v8_codes.h"

enum { HEAP = 1 << 20, MAPS = 2 << 20, MAP_SIZE = 16, TYPE_COUNT = 256, HEAP_SIZE = 4096 };

static uint64_t heap[HEAP_SIZE / V8_WORD], maps[TYPE_COUNT][MAP_SIZE / V8_WORD];

static size_t read_memory(uint32_t pid, uint64_t address, void *into, size_t size)
{
    bool is_map = address >= MAPS;
    uint64_t offset = address - (is_map ? MAPS : HEAP), whole = is_map ? sizeof maps : sizeof heap;
    size = offset < whole ? MIN(size, whole - offset) : 0;
    if (size)
        memcpy(into, (is_map ? (const char *)maps : (const char *)heap) + offset, size);
    return size;
}

static uint64_t word_of(const uint8_t *cell, size_t left)
{
    uint64_t value = cell[1], raw = 0;
    memcpy(&raw, cell + 1, MIN(left - 1, sizeof raw));
    const uint64_t choices[] = {HEAP + value * V8_WORD + 1,
                                MAPS + value * MAP_SIZE + 1,
                                value << 32,
                                value,
                                raw,
                                HEAP + value * V8_WORD,
                                0x6d736100,
                                (0x7000 | value) * 0x100000001};
    return choices[cell[0] % COUNT_OF(choices)];
}

static void check(const struct v8_code *code)
{
    if (!code || code->tier > V8_WASM)
        return;
    struct symbol_place places[V8_MOST_PLACES];
    VECTOR_EACH (position, &code->positions)
        for (size_t i = v8_code_places(code, v8_code_position(code, position->offset), places); i--;)
            REQUIRE(strlen(places[i].function) && strlen(places[i].file));
    REQUIRE(code->function.name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t versions[][2] = {{10, 2}, {11, 3}, {12, 4}, {14, 6}};
    if (size < 2)
        return 0;
    struct v8_layout layout = {.version =
                                   v8_version_find(versions[data[0] % 4][0], versions[data[0] % 4][1])};
    for (uint32_t i = 0; i < V8_CONSTANT_COUNT; i++)
        layout.constants[i] = 128 + i;
    layout.constants[V8_BASELINE_KIND] = 10;
    layout.constants[V8_BYTECODE_HEADER] = 56;
    memset(layout.bytecode_sizes, 2, sizeof layout.bytecode_sizes);
    for (uint64_t type = 0; type < TYPE_COUNT; type++)
        memcpy(maps[type], (uint64_t[]){MAPS + 1, type << 32}, MAP_SIZE);
    size_t count = MIN(size / 2, COUNT_OF(heap));
    memset(heap, 0, sizeof heap);
    for (size_t i = 0; i < count; i++)
        heap[i] = word_of(data + 2 * i, size - 2 * i);

    struct v8_codes codes = {.functions.memory = {.layout = &layout, .read = read_memory}};
    for (int64_t i = 0; i < (int64_t)MIN(count, 64); i++) {
        struct v8_moment moment = {2 * i, 2 * i + 1, INT64_MAX, data[1] & 1 ? V8_QUIET : V8_UNWATCHED};
        uint64_t object = HEAP + (uint64_t)i * V8_WORD + 1;
        struct v8_function function;
        v8_function_read(&codes.functions, object, &function);
        check(v8_codes_find_bytecode(&codes, &moment, object, HEAP + 1));
        check(v8_codes_find(&codes, &moment, object - 1, (struct v8_clues){.closure = HEAP + 1}));
        check(v8_codes_find(&codes, &moment, object - 1, (struct v8_clues){.wasm_instance = HEAP + 1}));
    }
    v8_codes_free(&codes);
    return 0;
}

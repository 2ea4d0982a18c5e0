#include "runtimes/v8_code.h"

#include "base/cursor.h"
#include "base/order.h"
#include "base/zigzag.h"

enum { SHARED_DATA = 8, WRAPPED = 8, STREAM_CODE = 8, CODE_START = 40, KIND_MASK = 15 };
enum { CODE_ALIGNMENT = 32, SEARCH_STEP = 4096, LARGEST_CODE = 4 << 20, LONGEST_FRAMELESS = 128 };
enum { INLINED_CALL_SIZE = 16, MOST_INLINED = 4096 };

void v8_code_free(struct v8_code *code)
{
    VECTOR_FREE(&code->positions);
    VECTOR_FREE(&code->inlined);
}

bool v8_code_read_header(struct v8_memory *memory, uint64_t start, struct v8_code *code)
{
    const struct v8_version *version = memory->layout->version;
    struct v8_object object = v8_load(memory, start - version->code_header + 1);
    if (!v8_is(memory, &object, V8_STREAM_TYPE))
        return false;
    if (!v8_is(memory, &object, V8_CODE_TYPE)) {
        object = v8_load(memory, v8_field(&object, STREAM_CODE));
        if (!v8_is(memory, &object, V8_CODE_TYPE) || v8_field(&object, CODE_START) != start)
            return false;
    }
    uint32_t kind = v8_half_field(&object, version->code_flags) & KIND_MASK;
    uint32_t baseline = memory->layout->constants[V8_BASELINE_KIND];
    *code = (struct v8_code){.start = start,
                             .size = v8_half_field(&object, version->code_size),
                             .tier = kind > baseline                ? V8_OPTIMIZED
                                     : kind == baseline             ? V8_BASELINE
                                     : kind == version->regexp_kind ? V8_REGEXP
                                                                    : V8_STUB,
                             .data = v8_field(&object, version->code_data),
                             .position_table = v8_field(&object, version->code_positions)};
    return code->size <= LARGEST_CODE;
}

// Nothing leads from an address to its code, but each code starts with a word that gives its type.
bool v8_code_search(struct v8_memory *memory, uint64_t address, struct v8_code *code)
{
    uint64_t header = memory->layout->version->code_header, words[SEARCH_STEP / V8_WORD];
    uint64_t start = address - address % CODE_ALIGNMENT, page = 1;
    for (; address - start < LARGEST_CODE; start -= CODE_ALIGNMENT) {
        uint64_t at = start - header;
        if (at - at % SEARCH_STEP != page) {
            page = at - at % SEARCH_STEP;
            if (!v8_read(memory, page, words, sizeof words))
                break;
        }
        if (v8_type_of_map(memory, words[(at - page) / V8_WORD]) ==
                memory->layout->constants[V8_STREAM_TYPE] &&
            v8_code_read_header(memory, start, code))
            return true;
    }
    *code = (struct v8_code){.start = start};
    return false;
}

// With --interpreted-frames-native-stack, bytecode comes wrapped.
static uint64_t unwrap_bytecode(struct v8_memory *memory, struct v8_object object)
{
    if (v8_is(memory, &object, V8_INTERPRETER_DATA_TYPE))
        object = v8_load(memory, v8_field(&object, WRAPPED));
    return v8_is(memory, &object, V8_BYTECODE_TYPE) ? object.address + 1 : 0;
}

uint64_t v8_bytecode_of(struct v8_memory *memory, const struct v8_object *shared)
{
    if (!v8_is(memory, shared, V8_SHARED_TYPE))
        return 0;
    struct v8_object data = v8_load(memory, v8_field(shared, SHARED_DATA));
    if (v8_is(memory, &data, V8_CODE_TYPE))
        data = v8_load(memory, v8_field(&data, memory->layout->version->code_data));
    return unwrap_bytecode(memory, data);
}

uint64_t v8_optimized_function(struct v8_memory *memory, const struct v8_code *code)
{
    struct v8_object tables = v8_load(memory, code->data);
    struct v8_object shared =
        v8_load(memory, v8_read_element(memory, &tables, memory->layout->version->deopt_shared));
    return v8_is(memory, &shared, V8_SHARED_TYPE) ? shared.address + 1 : v8_field(&shared, WRAPPED);
}

// V8 packs a flag for positions in its own C++, an offset in the script and the number of an inlined call.
// `most_inlined` bounds the last.
static struct v8_position unpack_position(const struct v8_code *code, uint64_t packed, size_t most_inlined)
{
    uint32_t inlined = (uint16_t)(packed >> 31);
    if (packed & 1 || inlined > most_inlined)
        return (struct v8_position){0};
    const struct v8_function *function =
        inlined ? &code->inlined.items[inlined - 1].function : &code->function;
    int64_t position = (int64_t)(packed >> 1 & 0x3fffffff) - 1;
    return (struct v8_position){.line = v8_script_line(function->script, position), .inlined = inlined};
}

static void read_positions(struct v8_memory *memory, uint64_t table, struct v8_code *code)
{
    CLEANUP(buffer_free) byte_buffer bytes = {0};
    v8_read_bytes(memory, table, V8_ARRAY_HEADER, &bytes);
    struct cursor cursor = cursor_over((struct bytes){bytes.items, bytes.count});
    uint64_t offset = 0, packed = 0; // the offset plus one, since a function's entry is at -1
    while (cursor_left(&cursor)) {
        offset += cursor_uleb(&cursor) >> (memory->layout->version->positions_have_two_flags ? 2 : 1);
        packed += unzigzag(cursor_uleb(&cursor));
        if (cursor.failed || offset > UINT32_MAX)
            break;
        struct v8_position position = unpack_position(code, packed, code->inlined.count);
        position.offset = (uint32_t)(offset ? offset - 1 : 0);
        if (code->positions.count && VECTOR_LAST(&code->positions).offset == position.offset)
            code->positions.count--;
        VECTOR_PUSH(&code->positions, position);
    }
}

static bool read_inlined(struct v8_functions *functions, struct v8_code *code)
{
    struct v8_memory *memory = &functions->memory;
    const struct v8_version *version = memory->layout->version;
    struct v8_object tables = v8_load(memory, code->data);
    struct v8_object literals = v8_load(memory, v8_read_element(memory, &tables, version->deopt_literals));
    CLEANUP(buffer_free) byte_buffer calls = {0};
    v8_read_bytes(memory, v8_read_element(memory, &tables, version->deopt_shared + 1), V8_ARRAY_HEADER,
                  &calls);
    struct cursor cursor = cursor_over((struct bytes){calls.items, calls.count});
    while (cursor_left(&cursor) >= INLINED_CALL_SIZE && code->inlined.count < MOST_INLINED) {
        struct v8_inlined inlined = {code->function,
                                     unpack_position(code, cursor_u64(&cursor), code->inlined.count)};
        int32_t literal = (int32_t)cursor_u64(&cursor); // negative if the function is inlined into itself
        if (literal >= 0 &&
            !v8_function_read(functions, v8_read_element(memory, &literals, (uint64_t)literal),
                              &inlined.function))
            return false;
        VECTOR_PUSH(&code->inlined, inlined);
    }
    return true;
}

// 0 if it is unknown.
static size_t bytecode_size(const struct v8_layout *layout, const uint8_t *at, size_t left)
{
    enum { PREFIX_COUNT = 4 }; // for wide and extra wide operands, and the same two for the debugger
    if (at[0] >= PREFIX_COUNT)
        return layout->bytecode_sizes[0][at[0]];
    size_t size = left > 1 ? layout->bytecode_sizes[1 + at[0] % 2][at[1]] : 0;
    return size ? 1 + size : 0;
}

// Baseline code lists how many bytes its prologue takes, and then each bytecode.
static void translate_positions(struct v8_memory *memory, uint64_t bytecode, struct v8_code *code)
{
    const struct v8_layout *layout = memory->layout;
    CLEANUP(v8_code_free) struct v8_code source = {.function = code->function};
    read_positions(memory, v8_read_field(memory, bytecode, layout->version->bytecode_positions), &source);
    CLEANUP(buffer_free) byte_buffer sizes = {0};
    CLEANUP(buffer_free) byte_buffer bytecodes = {0};
    v8_read_bytes(memory, code->position_table, V8_ARRAY_HEADER, &sizes);
    v8_read_bytes(memory, bytecode, layout->constants[V8_BYTECODE_HEADER], &bytecodes);
    struct cursor cursor = cursor_over((struct bytes){sizes.items, sizes.count});
    uint32_t offset = (uint32_t)cursor_uleb(&cursor), line = code->function.line;
    size_t at = 0;
    for (size_t size = 1; size && at < bytecodes.count && cursor_left(&cursor); at += size) {
        struct v8_position position = v8_code_position(&source, at);
        position.offset = offset;
        if (position.line != line)
            VECTOR_PUSH(&code->positions, position);
        line = position.line;
        offset += (uint32_t)cursor_uleb(&cursor);
        size = bytecode_size(layout, bytecodes.items + at, bytecodes.count - at);
    }
    if (at != bytecodes.count)
        code->positions.count = 0;
}

// Optimised code makes its frame itself, unless it takes over a running loop's. Baseline code starts with a
// call that makes it.
static uint32_t measure_frameless(const struct v8_memory *memory, const struct v8_code *code)
{
#ifdef __x86_64__
    static const char make_frame[] = "\x55\x48\x89\xe5"; // push %rbp; mov %rsp, %rbp
    static const char pass_bytecode[] = "\x49\xbc";      // mov $ADDRESS, %r12, which the call follows
    enum { CALL_SIZE = 5 };
    bool is_baseline = code->tier == V8_BASELINE;
    const char *wanted = is_baseline ? pass_bytecode : make_frame;
    uint8_t start[LONGEST_FRAMELESS];
    size_t size = MIN(code->size, sizeof start),
           rest = strlen(wanted) + (is_baseline ? V8_WORD + CALL_SIZE : 0);
    const uint8_t *found =
        v8_read(memory, code->start, start, size) ? memmem(start, size, wanted, strlen(wanted)) : NULL;
    return found ? (uint32_t)((size_t)(found - start) + rest) : 0;
#else
    (void)memory, (void)code;
    return 0;
#endif
}

bool v8_code_read_function(struct v8_functions *functions, uint64_t shared, struct v8_code *code)
{
    struct v8_memory *memory = &functions->memory;
    struct v8_object object = v8_load(memory, shared);
    uint64_t bytecode = code->tier == V8_BYTECODE   ? code->start
                        : code->tier == V8_BASELINE ? unwrap_bytecode(memory, v8_load(memory, code->data))
                                                    : 0;
    bool is_its_own = bytecode ? v8_bytecode_of(memory, &object) == bytecode
                               : code->tier == V8_OPTIMIZED && v8_optimized_function(memory, code) == shared;
    if (!is_its_own || !v8_function_read(functions, shared, &code->function))
        return false;
    code->shared = shared;
    code->fingerprint = v8_function_fingerprint(memory, &object);
    if (code->tier == V8_BYTECODE) {
        read_positions(memory, v8_read_field(memory, bytecode, memory->layout->version->bytecode_positions),
                       code);
        return true;
    }
    code->frameless_size = measure_frameless(memory, code);
    if (code->tier == V8_BASELINE)
        translate_positions(memory, bytecode, code);
    else if (read_inlined(functions, code))
        read_positions(memory, code->position_table, code);
    else
        return false;
    return true;
}

struct v8_position v8_code_position(const struct v8_code *code, uint64_t offset)
{
    size_t begun = COUNT_BEFORE(i, code->positions.count, code->positions.items[i].offset <= offset);
    return begun ? code->positions.items[begun - 1] : (struct v8_position){.line = code->function.line};
}

static struct symbol_place place_in(const struct v8_function *function, uint32_t line)
{
    return (struct symbol_place){function->name, function->script ? function->script->file : NULL, line};
}

size_t v8_code_places(const struct v8_code *code, struct v8_position position,
                      struct symbol_place places[V8_MOST_PLACES])
{
    size_t count = 0;
    for (; position.inlined; position = code->inlined.items[position.inlined - 1].call)
        if (count < V8_MOST_PLACES - 1)
            places[count++] = place_in(&code->inlined.items[position.inlined - 1].function, position.line);
    places[count++] = place_in(&code->function, position.line);
    return count;
}

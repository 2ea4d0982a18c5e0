#include "runtimes/v8_layout.h"

#include "base/cursor.h"
#include "binary/linking.h"

#include <string.h>

// No file with V8 in it is smaller.
enum { SMALLEST_FILE = 16 << 20 };

#define BEFORE_13                                                                                          \
    .shared_scope = 16, .shared_script = 32, .function_scope_type = 2, .code_flags = 48, .regexp_kind = 3, \
    .deopt_literals = 2, .deopt_shared = 6
#define BEFORE_12 \
    .closure_shared = 24, .bytecode_positions = 32, .code_data = 16, .code_positions = 24, .wasm_module = 208
#define SINCE_12                                                                                             \
    .closure_shared = 32, .bytecode_positions = 24, .code_header = 32, .code_data = 8, .code_positions = 16, \
    .wasm_module = 32
#define SINCE_13                                                                                           \
    .shared_scope = 24, .shared_script = 40, .function_scope_type = 4, .scope_starts_with_position = true, \
    .code_flags = 52, .code_size = 56, .deopt_literals = 3, .deopt_shared = 7, .wasm_code_size = 32,       \
    .wasm_code_index = 56

// A major version of Node.js keeps one version of V8 for life.
static const struct v8_version versions[] = {
    {.major = 10,
     .minor = 2,
     .node = 18,
     BEFORE_12,
     BEFORE_13,
     .code_header = 128,
     .code_size = 40,
     .wasm_code_size = 32,
     .wasm_code_index = 48},
    {.major = 11,
     .minor = 3,
     .node = 20,
     BEFORE_12,
     BEFORE_13,
     .code_header = 16,
     .code_size = 56,
     .wasm_code_size = 24,
     .wasm_code_index = 44},
    {.major = 12,
     .minor = 4,
     .node = 22,
     SINCE_12,
     BEFORE_13,
     .code_size = 52,
     .wasm_instance = 160,
     .wasm_code_size = 24,
     .wasm_code_index = 44},
    {.major = 13, .minor = 6, .node = 24, SINCE_12, SINCE_13, .regexp_kind = 3, .wasm_instance = 152},
    {.major = 14,
     .minor = 1,
     .node = 25,
     SINCE_12,
     SINCE_13,
     .regexp_kind = 3,
     .wasm_instance = 152,
     .positions_have_two_flags = true},
    {.major = 14,
     .minor = 6,
     .node = 26,
     SINCE_12,
     SINCE_13,
     .regexp_kind = 4,
     .wasm_instance = 104,
     .positions_have_two_flags = true},
};

#define INTERNAL "_ZN2v88internal"

static const char *const constant_names[V8_CONSTANT_COUNT] = {
    [V8_TAGGED_SIZE] = "v8dbg_TaggedSize",
    [V8_SHARED_TYPE] = "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
    [V8_SCOPE_TYPE] = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
    [V8_SCRIPT_TYPE] = "v8dbg_type_Script__SCRIPT_TYPE",
    [V8_DEBUG_INFO_TYPE] = "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE",
    [V8_BYTECODE_TYPE] = "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
    [V8_INTERPRETER_DATA_TYPE] = "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE",
    [V8_CODE_TYPE] = "v8dbg_type_Code__CODE_TYPE",
    [V8_WASM_MODULE_TYPE] = "v8dbg_type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE",
    [V8_BASELINE_KIND] = "v8dbg_CodeKindBaseline",
    [V8_BYTECODE_HEADER] = "v8dbg_class_BytecodeArray__data__uintptr_t",
    [V8_WASM_FRAME] = "v8dbg_frametype_WasmFrame",
    [V8_BYTECODE_REGISTER] = "v8dbg_InterpreterBytecodeArrayRegister",
    [V8_OFFSET_REGISTER] = "v8dbg_InterpreterBytecodeOffsetRegister",
    [V8_MAJOR] = "_ZN2v88internal7Version6major_E",
    [V8_MINOR] = "_ZN2v88internal7Version6minor_E",
    [V8_STREAM_TYPE] = "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
};

// Up to the parameters, which change between versions. Each is called from another source file than its own,
// and so is not inlined.
static const char *const landmark_names[V8_LANDMARK_COUNT] = {
    [V8_PAUSE_BEGINS] = INTERNAL "8GCTracer20StartObservablePauseE",
    [V8_PAUSE_ENDS] = INTERNAL "8GCTracer19StopObservablePauseE",
    [V8_FULL_COLLECTION] = INTERNAL "20MarkCompactCollector14CollectGarbageE",
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

const struct v8_version *v8_version_find(uint32_t major, uint32_t minor)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (versions[i].major == major && versions[i].minor == minor)
            return &versions[i];
    return NULL;
}

bool v8_is_in(const struct image *image)
{
    if (image_bytes(image).size < SMALLEST_FILE)
        return false;
    struct elf_symbols symbols = elf_symbols_dynamic(image);
    return elf_symbol_named(&symbols, "_ZN4node5StartEiPPc").section;
}

static void take_bytecode_sizes(struct bytes table, uint64_t size, struct v8_layout *layout)
{
    size_t widths = COUNT_OF(layout->bytecode_sizes), count = size / widths;
    if (size > table.size || size > sizeof layout->bytecode_sizes)
        return;
    for (size_t width = 0; count && width < widths; width++)
        memcpy(layout->bytecode_sizes[width], table.data + width * count, count);
}

static void take_symbols(const struct image *image, struct elf_symbols symbols, struct v8_layout *layout)
{
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_symbol_name(&symbols, i);
        // A dot marks a part that the compiler has split off.
        if ((!starts_with(name, "v8dbg_") && !starts_with(name, INTERNAL)) || strchr(name, '.'))
            continue;
        struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        for (size_t k = 0; symbol.size == sizeof(uint32_t) && k < V8_CONSTANT_COUNT; k++)
            if (strcmp(name, constant_names[k]) == 0) {
                struct cursor value = cursor_over(image_bytes_at(image, symbol.address));
                layout->constants[k] = cursor_u32(&value);
            }
        for (size_t k = 0; k < V8_LANDMARK_COUNT; k++)
            if (starts_with(name, landmark_names[k]))
                layout->landmarks[k] = symbol.address;
        if (strcmp(name, INTERNAL "11interpreter9Bytecodes14kBytecodeSizesE") == 0)
            take_bytecode_sizes(image_bytes_at(image, symbol.address), symbol.size, layout);
    }
}

void v8_layout_read(const struct image *image, struct v8_layout *layout)
{
    *layout = (struct v8_layout){0};
    take_symbols(image, elf_symbols_dynamic(image), layout);
    if (!layout->landmarks[V8_PAUSE_BEGINS]) // newer builds export less
        take_symbols(image, elf_symbols_static(image), layout);
    uint32_t *constants = layout->constants;
    if (!constants[V8_STREAM_TYPE])
        constants[V8_STREAM_TYPE] = constants[V8_CODE_TYPE];
    // With compressed pointers, as in Electron, every offset is another.
    bool is_readable = constants[V8_TAGGED_SIZE] == sizeof(uint64_t) && constants[V8_SHARED_TYPE];
    layout->version = is_readable ? v8_version_find(constants[V8_MAJOR], constants[V8_MINOR]) : NULL;
}

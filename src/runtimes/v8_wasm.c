#include "runtimes/v8_wasm.h"

#include "base/cursor.h"
#include "symbol/demangle.h"

// From a module object to the C++ object behind it.
enum { MODULE_MANAGED = 24, MANAGED_OWNER = 8, OWNER_POINTER = 24 };
// A node of a std::map, in words.
enum { NODE_LEFT = 2, NODE_RIGHT = 3, NODE_KEY = 4, NODE_VALUE = 5, NODE_WORDS = 6, DEEPEST_TREE = 64 };
// A map is followed by a vector: from the map's root to the vector's start, in words.
enum { ROOT_TO_LIST = 4, MODULE_WORDS = 96 };
enum { SECTION_CUSTOM = 0, SECTION_EXPORTS = 7, FUNCTION_NAMES = 1, LONGEST_SECTION_HEADER = 16 };
enum { MOST_MODULES = 16, MOST_SECTIONS = 256, MOST_FUNCTIONS = 1 << 20, LARGEST_SECTION = 32 << 20 };

struct compiled {
    uint64_t record, start;
    uint32_t size, index;
};

struct v8_wasm_module {
    uint64_t address, bytes, size; // of V8's NativeModule, and of the module as it was loaded
    uint64_t object;               // that last led here
    struct arena arena;
    text_vector names;              // by function; some are NULL
    size_t root_at;                 // the word that has the root of its map of code, or 0 until that is known
    VECTOR(struct compiled) listed; // what has been read of its list of new code
};

static void destroy_module(struct v8_wasm_module *module)
{
    arena_free(&module->arena);
    VECTOR_FREE(&module->names);
    VECTOR_FREE(&module->listed);
    free(module);
}

void v8_wasm_free(struct v8_wasm *wasm)
{
    VECTOR_EACH (module, &wasm->modules)
        destroy_module(*module);
    VECTOR_FREE(&wasm->modules);
}

static void set_name(struct v8_wasm_module *module, uint64_t index, struct bytes name)
{
    if (index >= MOST_FUNCTIONS || !name.size)
        return;
    VECTOR_COVER(&module->names, index + 1);
    module->names.items[index] = arena_text(&module->arena, (const char *)name.data, name.size);
}

static void take_exports(struct v8_wasm_module *module, struct cursor *section)
{
    for (uint64_t count = cursor_uleb(section); count && !section->failed; count--) {
        struct bytes name = cursor_leb_bytes(section);
        bool is_function = cursor_u8(section) == 0;
        uint64_t index = cursor_uleb(section);
        if (is_function && !section->failed)
            set_name(module, index, name);
    }
}

static void take_names(struct v8_wasm_module *module, struct cursor *section)
{
    cursor_leb_bytes(section);
    while (cursor_left(section) && !section->failed) {
        bool has_functions = cursor_u8(section) == FUNCTION_NAMES;
        struct cursor part = cursor_over(cursor_leb_bytes(section));
        for (uint64_t count = has_functions ? cursor_uleb(&part) : 0; count && !part.failed; count--) {
            uint64_t index = cursor_uleb(&part);
            set_name(module, index, cursor_leb_bytes(&part));
        }
    }
}

// The section of names comes after that of exports, and so replaces its names.
static void read_names(const struct v8_memory *memory, struct v8_wasm_module *module)
{
    static const char title[] = "\4name";
    uint64_t at = V8_WORD;
    for (int count = 0; count < MOST_SECTIONS && at < module->size; count++) {
        uint8_t start[LONGEST_SECTION_HEADER];
        struct cursor header = cursor_over(
            (struct bytes){start, memory->read(memory->pid, module->bytes + at, start, sizeof start)});
        uint8_t kind = cursor_u8(&header);
        uint64_t size = cursor_uleb(&header);
        at += header.position;
        if (header.failed || at > module->size || size > module->size - at)
            return;
        const uint8_t *name = kind == SECTION_CUSTOM ? cursor_take(&header, strlen(title)) : NULL;
        bool has_names = name && memcmp(name, title, strlen(title)) == 0;
        if ((has_names || kind == SECTION_EXPORTS) && size && size <= LARGEST_SECTION) {
            AUTO_FREE uint8_t *bytes = memory_resize(NULL, size, 1);
            struct cursor section = cursor_over((struct bytes){bytes, size});
            if (v8_read(memory, module->bytes + at, bytes, size))
                (has_names ? take_names : take_exports)(module, &section);
        }
        if (has_names)
            return;
        at += size;
    }
}

// Where a NativeModule has its fields depends on the C++ library, so they are known by what they lead to.
static bool find_bytes(const struct v8_memory *memory, struct v8_wasm_module *module)
{
    uint64_t words[MODULE_WORDS], vector[2];
    if (!v8_read(memory, module->address, words, sizeof words))
        return false;
    for (size_t i = 0; i < MODULE_WORDS; i++) {
        char magic[4];
        if (words[i] > UINT16_MAX && v8_read(memory, words[i], vector, sizeof vector) &&
            v8_read(memory, vector[0], magic, sizeof magic) && memcmp(magic, "\0asm", sizeof magic) == 0) {
            module->bytes = vector[0];
            module->size = vector[1];
            return true;
        }
    }
    return false;
}

static struct v8_wasm_module *find_module(struct v8_wasm *wasm, struct v8_memory *memory, uint64_t instance)
{
    const struct v8_version *version = memory->layout->version;
    if (version->wasm_instance)
        instance = v8_read_field(memory, instance, version->wasm_instance);
    struct v8_object object = v8_load(memory, v8_read_field(memory, instance, version->wasm_module));
    if (!v8_is(memory, &object, V8_WASM_MODULE_TYPE))
        return NULL;
    uint64_t owner = v8_read_field(memory, v8_field(&object, MODULE_MANAGED), MANAGED_OWNER);
    struct v8_wasm_module wanted = {.address =
                                        v8_read_word(memory, v8_read_word(memory, owner + OWNER_POINTER)),
                                    .object = object.address};
    struct v8_wasm_module *module = NULL;
    size_t at = 0;
    while (at < wasm->modules.count && wasm->modules.items[at]->address != wanted.address)
        at++;
    if (at == MOST_MODULES)
        at = 0;
    if (at < wasm->modules.count) {
        module = wasm->modules.items[at];
        memmove(wasm->modules.items + at, wasm->modules.items + at + 1,
                (--wasm->modules.count - at) * sizeof(struct v8_wasm_module *));
    }
    // Another module may have taken the address of one that is gone.
    if (module && (module->address != wanted.address || module->object != wanted.object)) {
        destroy_module(module);
        module = NULL;
    }
    if (!module) {
        if (!find_bytes(memory, &wanted))
            return NULL;
        module = NEW(struct v8_wasm_module);
        *module = wanted;
        read_names(memory, module);
    }
    VECTOR_PUSH(&wasm->modules, module);
    return module;
}

// Its `start` is 0 unless the record is one of that module's.
static struct compiled read_compiled(const struct v8_memory *memory, uint64_t module, uint64_t record)
{
    const struct v8_version *version = memory->layout->version;
    struct v8_object fields;
    if (!record || !v8_read(memory, record, fields.words, sizeof fields.words) || fields.words[0] != module)
        return (struct compiled){.record = record};
    return (struct compiled){record, fields.words[1], v8_half_field(&fields, version->wasm_code_size),
                             v8_half_field(&fields, version->wasm_code_index)};
}

static bool holds(struct compiled compiled, uint64_t address)
{
    return compiled.start && address - compiled.start < compiled.size;
}

// The map is known by a node whose key is its code's start. While it is empty, all code is in the list.
static size_t find_root(const struct v8_memory *memory, uint64_t module, const uint64_t *words)
{
    for (size_t i = 1; i + ROOT_TO_LIST + 1 < MODULE_WORDS; i++) {
        uint64_t node[NODE_WORDS], own_header = module + (i - 1) * V8_WORD;
        bool is_empty_map = !words[i] && words[i + 1] == own_header && words[i + 2] == own_header;
        if (is_empty_map
                ? read_compiled(memory, module, v8_read_word(memory, words[i + ROOT_TO_LIST])).start
                : words[i] > UINT16_MAX && v8_read(memory, words[i], node, sizeof node) && node[NODE_KEY] &&
                      read_compiled(memory, module, node[NODE_VALUE]).start == node[NODE_KEY])
            return i;
    }
    return 0;
}

static struct compiled search_map(const struct v8_memory *memory, uint64_t module, uint64_t at,
                                  uint64_t address)
{
    uint64_t node[NODE_WORDS], record = 0;
    for (int depth = 0; at && depth < DEEPEST_TREE && v8_read(memory, at, node, sizeof node); depth++) {
        bool is_before = node[NODE_KEY] <= address;
        record = is_before ? node[NODE_VALUE] : record;
        at = node[is_before ? NODE_RIGHT : NODE_LEFT];
    }
    return read_compiled(memory, module, record);
}

static struct compiled search_list(const struct v8_memory *memory, struct v8_wasm_module *module,
                                   const uint64_t bounds[2], uint64_t address)
{
    size_t count = (bounds[1] - bounds[0]) / V8_WORD;
    if (!count || count > MOST_FUNCTIONS)
        return (struct compiled){0};
    AUTO_FREE uint64_t *records = NEW_ARRAY(uint64_t, count);
    if (!v8_read(memory, bounds[0], records, count * V8_WORD))
        return (struct compiled){0};
    for (size_t i = 0; i < count; i++) {
        // The list grows, until it is emptied into the map.
        if (i >= module->listed.count || module->listed.items[i].record != records[i]) {
            module->listed.count = i;
            VECTOR_PUSH(&module->listed, read_compiled(memory, module->address, records[i]));
        }
        if (holds(module->listed.items[i], address))
            return read_compiled(memory, module->address, records[i]);
    }
    return (struct compiled){0};
}

bool v8_wasm_find(struct v8_wasm *wasm, struct v8_functions *functions, uint64_t instance, uint64_t address,
                  struct v8_code *code)
{
    struct v8_memory *memory = &functions->memory;
    struct v8_wasm_module *module = instance              ? find_module(wasm, memory, instance)
                                    : wasm->modules.count ? VECTOR_LAST(&wasm->modules)
                                                          : NULL;
    uint64_t words[MODULE_WORDS];
    if (!module || !v8_read(memory, module->address, words, sizeof words))
        return false;
    if (!module->root_at && !(module->root_at = find_root(memory, module->address, words)))
        return false;
    struct compiled found = search_map(memory, module->address, words[module->root_at], address);
    if (!holds(found, address))
        found = search_list(memory, module, words + module->root_at + ROOT_TO_LIST, address);
    if (!holds(found, address) || found.index >= MOST_FUNCTIONS) // jump tables have no index
        return false;
    const char *name = found.index < module->names.count ? module->names.items[found.index] : NULL;
    AUTO_FREE char *made = name ? NULL : text_format("wasm-function[%u]", found.index);
    if (name && symbol_is_mangled(name))
        name = demangle(name, &module->arena);
    *code = (struct v8_code){.start = found.start,
                             .size = found.size,
                             .tier = V8_WASM,
                             .data = found.record,
                             .shared = module->address,
                             .fingerprint = found.index,
                             .function = {.name = v8_functions_keep_text(functions, name ? name : made)}};
    return true;
}

bool v8_wasm_is_unchanged(const struct v8_memory *memory, const struct v8_code *code)
{
    struct compiled now = read_compiled(memory, code->shared, code->data);
    return now.start == code->start && now.size == code->size && now.index == code->fingerprint;
}

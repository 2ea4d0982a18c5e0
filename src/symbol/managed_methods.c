// Two tables lead from methods to rows of the image's table of functions. The rows that follow a method's own
// are its exception handlers.
#include "symbol/managed_methods.h"

#include "binary/cli_metadata.h"

enum { ARRAY_BLOCK = 16, DEEPEST_TYPE = 32, MOST_TYPES = 1024 };

enum method_flag {
    IS_GENERIC = 0x04,
    IS_SLOT = 0x08,
    IS_REFERENCE = 0x10,
    IS_CONSTRAINED = 0x20,
    HAS_OWNER = 0x40,
    IS_FOREIGN = 0x80,
};

enum element {
    POINTER = 0x0f,
    BY_REFERENCE,
    VALUE_TYPE,
    CLASS,
    ARRAY = 0x14,
    INSTANCE,
    VECTOR = 0x1d,
    IN_MODULE = 0x3f,
};

static const char *const primitives[IN_MODULE] = {[0x01] = "Void",   "Boolean", "Char",
                                                  "SByte",           "Byte",    "Int16",
                                                  "UInt16",          "Int32",   "UInt32",
                                                  "Int64",           "UInt64",  "Single",
                                                  "Double",          "String",  [0x16] = "TypedReference",
                                                  [0x18] = "IntPtr", "UIntPtr", [0x1c] = "Object",
                                                  [0x3e] = "__Canon"};

struct method {
    uint32_t definition; // its row in the metadata, or else
    uint32_t signature;  // where its instance is described
    uint32_t first;      // the row of functions that starts the method, which this one may be a handler of
    const char *name;    // once it is needed
};

struct managed_methods {
    const struct pe_image *image;
    struct cli_metadata metadata;
    struct method *rows;
    size_t count;
    bool lacks_some;
    struct pe_range thunks;
    struct arena names;
};

// The low bits of its first byte say how long it is.
static uint32_t take_number(struct cursor *cursor, bool is_signed)
{
    uint32_t first = cursor_u8(cursor), more = (uint32_t)__builtin_ctz(~first);
    if (more >= 4)
        return cursor_u32(cursor);
    uint32_t number = (first | (uint32_t)cursor_uint(cursor, more) << 8) >> (more + 1);
    uint32_t sign = is_signed ? UINT32_C(1) << (7 * (more + 1) - 1) : 0;
    return (number ^ sign) - sign;
}

static struct cursor cursor_at(const struct managed_methods *methods, uint32_t address)
{
    return cursor_over(pe_image_bytes_at(methods->image, address));
}

static void add_entry(struct managed_methods *methods, struct cursor *entry, struct method method)
{
    uint32_t code = take_number(entry, false), row = code >> (code & 1 ? 2 : 1);
    if (entry->failed || row >= methods->count)
        methods->lacks_some = true;
    else
        methods->rows[row] = method;
}

// Each block of the array is a binary tree over the low bits of the index.
static bool descend(struct cursor *tree, uint32_t index)
{
    for (uint32_t bit = ARRAY_BLOCK / 2; bit; bit /= 2) {
        size_t start = tree->position;
        uint32_t node = take_number(tree, false);
        if (index & bit && node & 2)
            cursor_seek(tree, start + (node >> 2));
        else if (index & bit || !(node & 1))
            return node == index % ARRAY_BLOCK << 2;
    }
    return true;
}

static void add_definitions(struct managed_methods *methods)
{
    struct cursor array =
        cursor_at(methods, ready_to_run_section(methods->image, READY_TO_RUN_METHODS).start);
    uint32_t header = take_number(&array, false);
    size_t width = (size_t)1 << MIN(header & 3, 2);
    for (uint32_t index = 0; index < header >> 2; index++) {
        struct cursor entry = array;
        cursor_take(&entry, index / ARRAY_BLOCK * width);
        cursor_seek(&entry, array.position + cursor_uint(&entry, width));
        if (descend(&entry, index))
            add_entry(methods, &entry, (struct method){.definition = index + 1});
        if (entry.failed) {
            methods->lacks_some = true;
            return;
        }
    }
}

struct spelling {
    const struct cli_metadata *metadata;
    struct cursor signature;
    byte_buffer *name; // NULL to pass over a type
    int types;
    bool is_incomplete; // part of it is named in another assembly
};

static void put(struct spelling *spelling, const char *text)
{
    if (spelling->name)
        buffer_text(spelling->name, text);
}

static void take_array_shape(struct spelling *spelling)
{
    uint32_t rank = cli_take_number(&spelling->signature);
    for (int list = 0; rank && list < 2; list++) // sizes, then lower bounds
        for (uint32_t left = cli_take_number(&spelling->signature); left && !spelling->signature.failed;
             left--)
            cli_take_number(&spelling->signature);
    put(spelling, "[");
    for (uint32_t i = 1; i < MIN(rank, DEEPEST_TYPE); i++)
        put(spelling, ",");
    put(spelling, "]");
}

// NOLINTBEGIN(misc-no-recursion): bounded by DEEPEST_TYPE
static void take_type(struct spelling *spelling, int depth, bool is_foreign);

static void take_arguments(struct spelling *spelling, int depth)
{
    put(spelling, "[");
    for (uint32_t left = cli_take_number(&spelling->signature); left && !spelling->signature.failed; left--) {
        take_type(spelling, depth, false);
        put(spelling, left > 1 ? "," : "]");
    }
}

static void take_type(struct spelling *spelling, int depth, bool is_foreign)
{
    struct cursor *signature = &spelling->signature;
    signature->failed |= ++depth > DEEPEST_TYPE || ++spelling->types > MOST_TYPES;
    uint8_t element = cursor_u8(signature);
    if (element < IN_MODULE && primitives[element]) {
        put(spelling, "System.");
        put(spelling, primitives[element]);
    } else if (element == VALUE_TYPE || element == CLASS) {
        uint32_t token = cli_take_number(signature);
        if (spelling->name && (is_foreign || !cli_put_type(spelling->metadata, token, spelling->name)))
            put(spelling, "?");
    } else if (element == IN_MODULE) {
        cli_take_number(signature);
        take_type(spelling, depth, true);
    } else if (element == INSTANCE) {
        take_type(spelling, depth, is_foreign);
        take_arguments(spelling, depth);
    } else if (element == ARRAY) {
        take_type(spelling, depth, is_foreign);
        take_array_shape(spelling);
    } else if (element == POINTER || element == BY_REFERENCE || element == VECTOR) {
        take_type(spelling, depth, is_foreign);
        put(spelling, element == POINTER ? "*" : element == VECTOR ? "[]" : "&");
    } else {
        signature->failed = true;
    }
}
// NOLINTEND(misc-no-recursion)

static void put_method(struct spelling *spelling, uint32_t row, uint32_t flags)
{
    const char *own = cli_method_name(spelling->metadata, row, flags & IS_REFERENCE);
    if (!(flags & HAS_OWNER))
        spelling->is_incomplete |=
            flags & IS_REFERENCE ||
            !cli_put_type(spelling->metadata, cli_method_owner(spelling->metadata, row), spelling->name);
    spelling->is_incomplete |= !*own || flags & (IS_FOREIGN | IS_SLOT);
    buffer_format(spelling->name, ".%.1000s", own);
}

// The runtime's events leave out a method's own type arguments, so the names here do too.
static void take_instance(struct spelling *spelling)
{
    struct cursor *signature = &spelling->signature;
    uint32_t flags = cli_take_number(signature);
    if (flags & IS_FOREIGN)
        cli_take_number(signature);
    if (flags & HAS_OWNER) {
        struct cursor owner = *signature;
        flags |= cursor_u8(&owner) == IN_MODULE ? IS_FOREIGN : 0;
        take_type(spelling, 0, false);
    }
    uint32_t row = cli_take_number(signature);
    if (spelling->name)
        put_method(spelling, row, flags);
    spelling->name = NULL;
    if (flags & IS_GENERIC)
        take_arguments(spelling, 0);
    if (flags & IS_CONSTRAINED)
        take_type(spelling, 0, false);
}

// A hash table, whose buckets follow each other. An entry is a byte of its hash and the way to its value.
static void add_instances(struct managed_methods *methods)
{
    uint32_t start = ready_to_run_section(methods->image, READY_TO_RUN_INSTANCES).start;
    struct cursor table = cursor_at(methods, start);
    uint8_t header = cursor_u8(&table);
    size_t width = (size_t)1 << MIN(header & 3, 2);
    uint64_t first = 1 + cursor_uint(&table, width);
    cursor_seek(&table, 1 + ((uint64_t)width << MIN(header >> 2, 32)));
    uint64_t end = 1 + cursor_uint(&table, width);
    cursor_seek(&table, first);
    // A method may be listed under several instances that share its code.
    for (size_t left = 4 * methods->count; left && table.position < end && cursor_take(&table, 1); left--) {
        uint32_t address = start + (uint32_t)table.position;
        address += take_number(&table, true);
        struct spelling spelling = {.signature = cursor_at(methods, address)};
        take_instance(&spelling);
        add_entry(methods, &spelling.signature, (struct method){.signature = address});
    }
    methods->lacks_some |= start && table.position != end;
}

struct managed_methods *managed_methods_create(const struct pe_image *image)
{
    struct managed_methods *methods = NEW(struct managed_methods);
    methods->image = image;
    methods->count = pe_image_function_count(image);
    methods->rows = NEW_ARRAY(struct method, methods->count + 1);
    methods->thunks = ready_to_run_section(image, READY_TO_RUN_THUNKS);
    if (cli_metadata_read(ready_to_run_metadata(image), &methods->metadata)) {
        add_definitions(methods);
        add_instances(methods);
    }
    // If a method is missing, or parts of methods lie elsewhere, its neighbour's name would be a guess.
    bool has_handlers = !methods->lacks_some && !ready_to_run_section(image, READY_TO_RUN_COLD_PARTS).start;
    for (uint32_t row = 0, first = 0; row < methods->count; row++) {
        const struct method *method = &methods->rows[row], *owner = &methods->rows[first];
        if (method->definition || method->signature || !has_handlers ||
            !(owner->definition || owner->signature))
            first = row;
        methods->rows[row].first = first;
    }
    return methods;
}

void managed_methods_destroy(struct managed_methods *methods)
{
    if (!methods)
        return;
    arena_free(&methods->names);
    free(methods->rows);
    free(methods);
}

static const char *spell(struct managed_methods *methods, const struct method *method)
{
    CLEANUP(buffer_free) byte_buffer name = {0};
    struct spelling spelling = {&methods->metadata, cursor_at(methods, method->signature), .name = &name};
    if (method->signature)
        take_instance(&spelling);
    else
        put_method(&spelling, method->definition, 0);
    return spelling.is_incomplete ? NULL : arena_text(&methods->names, (const char *)name.items, name.count);
}

const char *managed_methods_name(struct managed_methods *methods, uint32_t address)
{
    struct pe_function function;
    if (!pe_image_find_function(methods->image, address, &function))
        return address >= methods->thunks.start && address < methods->thunks.end ? "[.NET stub]" : NULL;
    size_t row = pe_image_functions_up_to(methods->image, address) - 1;
    struct method *method = &methods->rows[methods->rows[row].first];
    if (!method->name && (method->definition || method->signature))
        method->name = spell(methods, method);
    return method->name;
}

struct pe_range managed_methods_bounds(const struct managed_methods *methods, uint32_t address)
{
    const struct pe_image *image = methods->image;
    size_t next = pe_image_functions_up_to(image, address);
    struct pe_function function = {0};
    if (!pe_image_find_function(image, address, &function))
        return (struct pe_range){function.range.end, next < methods->count
                                                         ? pe_image_function(image, next).range.start
                                                         : address + 1};
    uint32_t first = methods->rows[next - 1].first;
    while (next < methods->count && methods->rows[next].first == first)
        next++;
    return (struct pe_range){pe_image_function(image, first).range.start,
                             pe_image_function(image, next - 1).range.end};
}

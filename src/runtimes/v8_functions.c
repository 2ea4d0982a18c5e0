#include "runtimes/v8_functions.h"

#include "base/order.h"

#include <ctype.h>

enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_FIRST_LINE = 24, SCRIPT_ID = 64, DEBUG_INFO_SCRIPT = 24 };
enum { SCOPE_FLAGS = 8, SCOPE_LOCAL_COUNT = 24, SCOPE_REST = 32, MOST_LISTED_LOCALS = 74 };
enum { SCOPE_TYPE_MASK = 15, HAS_CLASS_VARIABLE = 1 << 10, HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
// In all; later scripts have none. A long line counts as several, since it takes as long to read.
enum { MOST_LINES = 32 << 20, USUAL_LINE = 64 };
enum { LONGEST_SOURCE = 128 << 20, CHUNK = 1 << 16, MOST_SOURCE_CHUNKS = 2 * LONGEST_SOURCE / CHUNK };

void v8_functions_free(struct v8_functions *functions)
{
    VECTOR_EACH (script, &functions->scripts) {
        VECTOR_FREE(&(*script)->line_ends);
        free(*script);
    }
    VECTOR_FREE(&functions->scripts);
    VECTOR_FREE(&functions->texts);
    index_free(&functions->script_index);
    index_free(&functions->text_index);
    buffer_free(&functions->text);
    arena_free(&functions->arena);
}

const char *v8_functions_keep_text(struct v8_functions *functions, const char *text)
{
    size_t length = strlen(text);
    uint32_t hash = hash_bytes(text, length);
    INDEX_PROBE (slot, &functions->text_index, hash)
        if (strcmp(functions->texts.items[slot->id - 1], text) == 0)
            return functions->texts.items[slot->id - 1];
    VECTOR_PUSH(&functions->texts, arena_text(&functions->arena, text, length));
    index_add(&functions->text_index, hash, (uint32_t)functions->texts.count);
    return VECTOR_LAST(&functions->texts);
}

// `previous` is the character before the chunk; the last of the chunk is returned.
static uint16_t find_line_ends(const uint16_t *chunk, struct v8_characters piece, uint32_t position,
                               uint16_t previous, u32_vector *ends)
{
    const uint8_t *narrow = (const uint8_t *)chunk, *end = narrow + piece.count;
    if (!piece.is_wide && previous != '\r' && !memchr(narrow, '\r', piece.count)) {
        for (const uint8_t *at = narrow; (at = memchr(at, '\n', (size_t)(end - at))); at++)
            VECTOR_PUSH(ends, position + (uint32_t)(at - narrow));
        return end[-1];
    }
    for (uint32_t i = 0; i < piece.count; i++) {
        uint16_t unit = piece.is_wide ? chunk[i] : narrow[i];
        if (unit == '\n' && previous == '\r' && ends->count)
            VECTOR_LAST(ends)++;
        else if (unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029)
            VECTOR_PUSH(ends, position + i);
        previous = unit;
    }
    return previous;
}

// V8 counts a script's lines only when it needs them itself.
static bool read_line_ends(struct v8_memory *memory, const struct v8_object *source, struct v8_script *script)
{
    if (script->length < 0 || script->length > LONGEST_SOURCE)
        return false;
    AUTO_FREE uint16_t *chunk = memory_resize(NULL, CHUNK, sizeof *chunk);
    uint16_t previous = 0;
    for (uint32_t done = 0, chunks = 0; done < (uint32_t)script->length; chunks++) {
        struct v8_characters piece = v8_string_piece(memory, source, done);
        piece.count = MIN(piece.count, CHUNK);
        if (!piece.count || chunks == MOST_SOURCE_CHUNKS || script->line_ends.count > MOST_LINES ||
            !v8_read(memory, piece.address, chunk, (size_t)piece.count << piece.is_wide))
            return false;
        previous = find_line_ends(chunk, piece, done, previous, &script->line_ends);
        done += piece.count;
    }
    return true;
}

uint32_t v8_script_line(const struct v8_script *script, int64_t position)
{
    if (!script->has_lines || position < 0 || position > script->length)
        return 0;
    size_t before = COUNT_BEFORE(i, script->line_ends.count, script->line_ends.items[i] < position);
    int64_t line = (int64_t)before + script->first_line + 1;
    return line > 0 ? (uint32_t)line : 0;
}

// ES modules are named by URL.
static void make_path(char *name)
{
    static const char scheme[] = "file://";
    if (strncmp(name, scheme, strlen(scheme)) != 0)
        return;
    for (const char *from = name + strlen(scheme); *from && *from != '?' && *from != '#'; name++) {
        bool is_escape = from[0] == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2]);
        *name = (char)(is_escape ? strtol((char[]){from[1], from[2], 0}, NULL, 16) : *from);
        from += is_escape ? 3 : 1;
    }
    *name = 0;
}

static struct v8_object load_script(struct v8_memory *memory, const struct v8_object *shared)
{
    struct v8_object script = v8_load(memory, v8_field(shared, memory->layout->version->shared_script));
    return v8_is(memory, &script, V8_DEBUG_INFO_TYPE) ? v8_load(memory, v8_field(&script, DEBUG_INFO_SCRIPT))
                                                      : script;
}

// Scripts move, so they are known by their number, length and name.
static const struct v8_script *find_script(struct v8_functions *functions, const struct v8_object *object)
{
    struct v8_memory *memory = &functions->memory;
    struct v8_object source = v8_load(memory, v8_field(object, SCRIPT_SOURCE));
    v8_read_text(memory, v8_field(object, SCRIPT_NAME), &functions->text);
    char *name = (char *)functions->text.items;
    make_path(name);
    struct v8_script wanted = {.file = v8_functions_keep_text(functions, *name ? name : "[eval]"),
                               .id = v8_integer(v8_field(object, SCRIPT_ID)),
                               .length = v8_string_length(&source),
                               .first_line = v8_integer(v8_field(object, SCRIPT_FIRST_LINE))};
    uint32_t hash = hash_pair((uint32_t)wanted.id, (uint32_t)wanted.length);
    INDEX_PROBE (slot, &functions->script_index, hash) {
        const struct v8_script *known = functions->scripts.items[slot->id - 1];
        if (known->id == wanted.id && known->length == wanted.length && known->file == wanted.file)
            return known;
    }
    struct v8_script *script = NEW(struct v8_script);
    *script = wanted;
    script->has_lines = functions->line_count < MOST_LINES && read_line_ends(memory, &source, script);
    functions->line_count += MAX(script->line_ends.count, (size_t)MAX(script->length, 0) / USUAL_LINE);
    VECTOR_PUSH(&functions->scripts, script);
    index_add(&functions->script_index, hash, (uint32_t)functions->scripts.count);
    return script;
}

// Leaves the name in `*name`, which is empty for a function without one.
static bool read_scope(struct v8_memory *memory, const struct v8_object *scope, byte_buffer *name,
                       int32_t *position)
{
    const struct v8_version *version = memory->layout->version;
    bool is_new = version->scope_starts_with_position;
    uint32_t flags = v8_half_field(scope, SCOPE_FLAGS + (is_new ? 0 : sizeof(uint32_t)));
    *position = 0;
    if ((flags & SCOPE_TYPE_MASK) != version->function_scope_type) { // the top level of a script
        name->count = 0;
        VECTOR_PUSH(name, 0);
        return true;
    }
    uint64_t locals = (uint32_t)v8_integer(v8_field(scope, SCOPE_LOCAL_COUNT));
    uint64_t skipped = (is_new ? 2 : 0) + (locals > MOST_LISTED_LOCALS ? 1 : locals) + locals +
                       !!(flags & HAS_CLASS_VARIABLE);
    uint64_t rest[4];
    size_t inferred_at = 2, position_at = inferred_at + !!(flags & HAS_INFERRED_NAME);
    if (!(flags & HAS_NAME) ||
        !v8_read(memory, scope->address + SCOPE_REST + skipped * V8_WORD, rest, sizeof rest))
        return false;
    *position = v8_integer(is_new ? v8_field(scope, SCOPE_REST) : rest[position_at]);
    if (!v8_read_text(memory, rest[0], name) && !v8_is_integer(rest[0]))
        return false;
    if (!name->items[0] && flags & HAS_INFERRED_NAME)
        v8_read_text(memory, rest[inferred_at], name);
    return true;
}

bool v8_function_read(struct v8_functions *functions, uint64_t shared, struct v8_function *out)
{
    struct v8_memory *memory = &functions->memory;
    struct v8_object object = v8_load(memory, shared);
    if (!v8_is(memory, &object, V8_SHARED_TYPE))
        return false;
    struct v8_object script = load_script(memory, &object);
    if (!v8_is(memory, &script, V8_SCRIPT_TYPE))
        return false;
    struct v8_object scope = v8_load(memory, v8_field(&object, memory->layout->version->shared_scope));
    int32_t position;
    if (!v8_is(memory, &scope, V8_SCOPE_TYPE))
        return false;
    out->script = find_script(functions, &script);
    if (!read_scope(memory, &scope, &functions->text, &position))
        return false;
    out->line = v8_script_line(out->script, position);
    const char *name = (const char *)functions->text.items, *slash = strrchr(out->script->file, '/');
    const char *file = slash ? slash + 1 : out->script->file;
    AUTO_FREE char *made = *name      ? NULL
                           : position ? text_format("(anonymous) %s:%u", file, out->line)
                                      : text_format("(top level) %s", file);
    out->name = v8_functions_keep_text(functions, made ? made : name);
    return true;
}

uint64_t v8_function_fingerprint(struct v8_memory *memory, const struct v8_object *shared)
{
    if (!v8_is(memory, shared, V8_SHARED_TYPE))
        return 0;
    struct v8_object script = load_script(memory, shared);
    uint64_t parts[] = {v8_field(shared, memory->layout->version->shared_scope), script.address,
                        v8_field(&script, SCRIPT_ID)};
    return hash_bytes_64(parts, sizeof parts, 0) | 1;
}

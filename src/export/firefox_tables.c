#include "export/firefox_tables.h"

#include "base/numbering.h"

struct firefox_tables {
    struct story *story;
    uint32_t *places; // by stack
    u32_vector stacks;
    struct numbering frames;    // an extract's frame, and how deeply it is inlined
    struct numbering functions; // a function, and a file
    struct numbering resources; // a module
    text_vector strings;
    struct index string_index;
};

// From 0, in the order in which pairs are first met. The key holds both ids, to be read back.
static uint32_t number_of(struct numbering *numbering, uint32_t high, uint32_t low)
{
    return numbering_add(numbering, (uint64_t)high << 32 | low) - 1;
}

void firefox_write_categories(struct json *json)
{
    static const struct {
        const char *name, *colour;
    } categories[] = {
        [CODE_UNKNOWN] = {"Other", "grey"},   [CODE_PROGRAM] = {"Program", "yellow"},
        [CODE_LIBRARY] = {"Library", "blue"}, [CODE_KERNEL] = {"Kernel", "orange"},
        [CODE_JIT] = {"JIT", "green"},        [CODE_MARKER] = {"Marker", "darkgray"},
    };
    json_open_array(json, "categories");
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        json_open_object(json, NULL);
        json_text(json, "name", categories[i].name);
        json_text(json, "color", categories[i].colour);
        json_open_array(json, "subcategories");
        json_text(json, NULL, "Other");
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
}

void firefox_write_libraries(const struct story *story)
{
    struct json *json = story->json;
    const struct profile *profile = story->profile;
    json_open_array(json, "libs");
    for (module_id id = 1; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        json_open_object(json, NULL);
        json_text(json, "name", profile_text(profile, module->name));
        json_text(json, "debugName", profile_text(profile, module->name));
        json_text(json, "path", profile_text(profile, module->path));
        json_text(json, "debugPath", profile_text(profile, module->path));
        json_text(json, "breakpadId", "");
        json_text(json, "codeId", module->build_id ? profile_text(profile, module->build_id) : NULL);
        json_text(json, "arch", "");
        json_close_object(json);
    }
    json_close_array(json);
}

struct firefox_tables *firefox_tables_create(struct story *story)
{
    struct firefox_tables *tables = NEW(struct firefox_tables);
    tables->story = story;
    tables->places = NEW_ARRAY(uint32_t, story->extract.stacks.count);
    return tables;
}

void firefox_tables_destroy(struct firefox_tables *tables)
{
    free(tables->places);
    free(tables);
}

double firefox_stack(const struct firefox_tables *tables, stack_id stack)
{
    return stack ? tables->places[stack] - 1.0 : NAN;
}

double firefox_string(struct firefox_tables *tables, const char *text)
{
    uint32_t hash = hash_bytes(text, strlen(text));
    INDEX_PROBE (slot, &tables->string_index, hash)
        if (strcmp(tables->strings.items[slot->id - 1], text) == 0)
            return slot->id - 1;
    VECTOR_PUSH(&tables->strings, text);
    index_add(&tables->string_index, hash, (uint32_t)tables->strings.count);
    return (double)tables->strings.count - 1;
}

// NAN gives null.
static void write_constant(struct story *story, const char *key, size_t count, double value)
{
    FIREFOX_COLUMN (story, key, i, count)
        json_number(story->json, NULL, value);
}

static void open_table(struct json *json, const char *key, size_t count)
{
    json_open_object(json, key);
    json_number(json, "length", (double)count);
}

static void write_stack_table(struct firefox_tables *tables)
{
    struct story *story = tables->story;
    const struct extract *extract = &story->extract;
    const uint32_t *ids = tables->stacks.items;
    size_t count = tables->stacks.count;
    AUTO_FREE uint32_t *depths = NEW_ARRAY(uint32_t, count + 1); // by place plus one
    open_table(story->json, "stackTable", count);
    FIREFOX_COLUMN (story, "prefix", i, count)
        json_number(story->json, NULL, firefox_stack(tables, extract->stacks.items[ids[i]].parent));
    FIREFOX_COLUMN (story, "frame", i, count) {
        struct stack stack = extract->stacks.items[ids[i]];
        if (extract->frames.items[stack.frame].label->inlined)
            depths[i + 1] = depths[tables->places[stack.parent]] + 1;
        json_number(story->json, NULL, number_of(&tables->frames, stack.frame, depths[i + 1]));
    }
    FIREFOX_COLUMN (story, "category", i, count)
        json_number(story->json, NULL,
                    extract->frames.items[extract->stacks.items[ids[i]].frame].label->kind);
    write_constant(story, "subcategory", count, 0);
    json_close_object(story->json);
}

static const struct extract_frame *frame_at(const struct firefox_tables *tables, size_t place)
{
    return &tables->story->extract.frames.items[tables->frames.keys.items[place] >> 32];
}

// Gives the first frame of each function. The caller frees the vector.
static u32_vector write_frame_table(struct firefox_tables *tables)
{
    struct story *story = tables->story;
    size_t count = tables->frames.keys.count;
    u32_vector first_frames = {0};
    open_table(story->json, "frameTable", count);
    FIREFOX_COLUMN (story, "func", i, count) {
        uint32_t function =
            number_of(&tables->functions, frame_at(tables, i)->label->function, frame_at(tables, i)->file);
        if (function == first_frames.count)
            VECTOR_PUSH(&first_frames, (uint32_t)i);
        json_number(story->json, NULL, function);
    }
    FIREFOX_COLUMN (story, "inlineDepth", i, count)
        json_number(story->json, NULL, (uint32_t)tables->frames.keys.items[i]);
    FIREFOX_COLUMN (story, "category", i, count)
        json_number(story->json, NULL, frame_at(tables, i)->label->kind);
    FIREFOX_COLUMN (story, "line", i, count)
        json_number(story->json, NULL, frame_at(tables, i)->line ? (double)frame_at(tables, i)->line : NAN);
    write_constant(story, "address", count, -1);
    write_constant(story, "subcategory", count, 0);
    write_constant(story, "innerWindowID", count, 0);
    write_constant(story, "nativeSymbol", count, NAN);
    write_constant(story, "implementation", count, NAN);
    write_constant(story, "column", count, NAN);
    json_close_object(story->json);
    return first_frames;
}

static void write_function_table(struct firefox_tables *tables, const u32_vector *frames)
{
    struct story *story = tables->story;
    size_t count = frames->count;
    open_table(story->json, "funcTable", count);
    FIREFOX_COLUMN (story, "name", i, count)
        json_number(story->json, NULL,
                    firefox_string(tables, frame_at(tables, frames->items[i])->label->name));
    FIREFOX_COLUMN (story, "resource", i, count) {
        module_id module = frame_at(tables, frames->items[i])->label->module;
        json_number(story->json, NULL, module ? (double)number_of(&tables->resources, 0, module) : -1);
    }
    FIREFOX_COLUMN (story, "fileName", i, count) {
        string_id file = frame_at(tables, frames->items[i])->file;
        json_number(story->json, NULL,
                    file ? firefox_string(tables, profile_text(story->profile, file)) : NAN);
    }
    FIREFOX_COLUMN (story, "isJS", i, count)
        json_bool(story->json, NULL, false);
    FIREFOX_COLUMN (story, "relevantForJS", i, count)
        json_bool(story->json, NULL, false);
    write_constant(story, "lineNumber", count, NAN);
    write_constant(story, "columnNumber", count, NAN);
    json_close_object(story->json);
}

static void write_resource_table(struct firefox_tables *tables)
{
    enum { RESOURCE_LIBRARY = 1 };
    struct story *story = tables->story;
    const uint64_t *modules = tables->resources.keys.items;
    size_t count = tables->resources.keys.count;
    open_table(story->json, "resourceTable", count);
    FIREFOX_COLUMN (story, "lib", i, count)
        json_number(story->json, NULL, (module_id)modules[i] - 1);
    FIREFOX_COLUMN (story, "name", i, count)
        json_number(story->json, NULL,
                    firefox_string(tables, profile_text(story->profile,
                                                        story->profile->modules.items[modules[i]].name)));
    write_constant(story, "host", count, NAN);
    write_constant(story, "type", count, RESOURCE_LIBRARY);
    json_close_object(story->json);
}

void firefox_write_stacks(struct firefox_tables *tables, const struct chapter *chapter)
{
    static const char *const symbol_columns[] = {"libIndex", "address", "name", "functionSize"};
    tables->stacks = story_list_stacks(tables->story, chapter, tables->places);
    write_stack_table(tables);
    u32_vector first_frames = write_frame_table(tables);
    write_function_table(tables, &first_frames);
    VECTOR_FREE(&first_frames);
    write_resource_table(tables);
    open_table(tables->story->json, "nativeSymbols", 0);
    for (size_t i = 0; i < COUNT_OF(symbol_columns); i++)
        write_constant(tables->story, symbol_columns[i], 0, 0);
    json_close_object(tables->story->json);
}

void firefox_write_strings(struct firefox_tables *tables)
{
    FIREFOX_COLUMN (tables->story, "stringArray", i, tables->strings.count)
        json_text(tables->story->json, NULL, tables->strings.items[i]);
    VECTOR_FREE(&tables->strings);
    index_free(&tables->string_index);
    numbering_free(&tables->frames);
    numbering_free(&tables->functions);
    numbering_free(&tables->resources);
    story_forget_stacks(&tables->stacks, tables->places);
}

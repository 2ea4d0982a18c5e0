#include "ingest/modules.h"

#include "ingest/mapped_file.h"

#include <inttypes.h>

// A build or a test suite runs thousands of programs once each. Their files are let go, but only after the
// samples that wait to be joined have been passed on.
enum { MOST_KEPT_OPEN = 256 };
#define IDLE_BEFORE_RETIRING (2 * SECOND)

static const struct cfi_section *find_frame(struct unwind_module *module, uint64_t offset,
                                            struct cfi_range *range)
{
    return frame_tables_find(&code_module_of(module)->tables, offset, range);
}

static struct bytes code_at(struct unwind_module *module, uint64_t offset)
{
    return image_bytes_at(code_module_of(module)->image, offset);
}

static const struct unwind_module_methods image_methods = {find_frame, code_at};

static struct code_module *add_module(struct modules *modules, const char *path, enum code_kind kind)
{
    struct code_module *module = NEW(struct code_module);
    module->unwind.id = (uint32_t)modules->all.count;
    module->path = text_copy(path);
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
    module->kind = kind;
    VECTOR_PUSH(&modules->all, module);
    return module;
}

void modules_init(struct modules *modules)
{
    *modules = (struct modules){0};
    VECTOR_PUSH(&modules->all, NULL);
    modules->kernel = add_module(modules, "[kernel]", CODE_KERNEL);
    modules->anonymous = add_module(modules, "[generated code]", CODE_JIT);
    modules->unknown = add_module(modules, "[unknown code]", CODE_UNKNOWN);
}

void modules_free(struct modules *modules)
{
    VECTOR_EACH (module, &modules->open) {
        frame_tables_free(&(*module)->tables);
        image_destroy((*module)->image);
    }
    for (size_t id = 1; id < modules->all.count; id++) {
        struct code_module *module = modules->all.items[id];
        free(module->path);
        free(module->identity);
        free(module->problem);
        free(module->key);
        free(module);
    }
    VECTOR_FREE(&modules->all);
    VECTOR_FREE(&modules->open);
    index_free(&modules->by_key);
}

static struct index_slot *find_key(const struct modules *modules, const char *key)
{
    uint32_t hash = hash_bytes(key, strlen(key));
    INDEX_PROBE (slot, &modules->by_key, hash)
        if (strcmp(modules->all.items[slot->id]->key, key) == 0)
            return slot;
    return NULL;
}

static bool is_library(const char *name)
{
    const char *suffix = strstr(name, ".so");
    return name[0] == '[' || (suffix && (!suffix[3] || suffix[3] == '.'));
}

static struct code_module *open_module(struct modules *modules, uint32_t pid, int64_t time,
                                       const struct process_mapping *mapping)
{
    struct code_module *module = add_module(modules, mapping->path, CODE_PROGRAM);
    if (is_library(module->name))
        module->kind = CODE_LIBRARY;
    struct error *error = mapped_file_open(pid, time, mapping, &module->image, &module->identity);
    if (error) {
        module->problem = text_copy(error->message);
        error_free(error);
        return module;
    }
    module->tables.image = module->image;
    module->unwind.methods = &image_methods;
    module->unwind.entry = image_entry(module->image);
    VECTOR_PUSH(&modules->open, module);
    return module;
}

static struct code_module *find_module(struct modules *modules, uint32_t pid, int64_t time,
                                       const struct process_mapping *mapping)
{
    AUTO_FREE char *build_id = hexadecimal(mapping->build_id);
    char *key = text_format("%s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s", build_id, mapping->device,
                            mapping->inode, mapping->generation, mapping->path);
    struct index_slot *slot = find_key(modules, key);
    if (slot) {
        struct code_module *known = modules->all.items[slot->id];
        // What could not be opened through an earlier process may be within reach through this one.
        if (known->image ? !image_changed(known->image) : known->users > 0) {
            free(key);
            return known;
        }
        index_remove(&modules->by_key, slot);
    }
    struct code_module *module = open_module(modules, pid, time, mapping);
    module->key = key;
    index_add(&modules->by_key, hash_bytes(key, strlen(key)), module->unwind.id);
    return module;
}

struct unwind_mapping modules_map(struct modules *modules, uint32_t pid, int64_t time,
                                  const struct process_mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    AUTO_FREE char *path = text_copy(mapping->path);
    size_t length = strlen(path);
    if (length >= sizeof deleted && strcmp(path + length - (sizeof deleted - 1), deleted) == 0)
        path[length - (sizeof deleted - 1)] = '\0';
    struct process_mapping file = *mapping;
    file.path = path;

    bool is_own_vdso = strcmp(path, "[vdso]") == 0 && mapping->start > UINT32_MAX;
    bool is_file = path[0] == '/' && path[1] != '/' && strcmp(path, "/dev/zero") != 0;
    struct code_module *module =
        is_file || is_own_vdso ? find_module(modules, pid, time, &file) : modules->anonymous;
    uint64_t address = mapping->offset;
    if (module->image && !image_code_address(module->image, mapping->offset, &address))
        module = modules->anonymous; // data that the program has made executable
    module->idle_since = 0;
    return (struct unwind_mapping){mapping->start, mapping->end, mapping->start - address, &module->unwind};
}

struct code_module *modules_retire_one(struct modules *modules, int64_t now)
{
    if (modules->open.count <= MOST_KEPT_OPEN)
        return NULL;
    VECTOR_EACH (place, &modules->open) {
        struct code_module *module = *place;
        if (!module->users && !module->idle_since)
            module->idle_since = now;
        if (module->users || now - module->idle_since < IDLE_BEFORE_RETIRING)
            continue;
        *place = modules->open.items[--modules->open.count];
        struct index_slot *slot = find_key(modules, module->key);
        if (slot && slot->id == module->unwind.id)
            index_remove(&modules->by_key, slot);
        frame_tables_free(&module->tables);
        return module;
    }
    return NULL;
}

#include "ingest/modules.h"

#include "binary/debug_file.h"
#include "binary/pe_image.h"
#include "ingest/mapped_file.h"
#include "os/clock.h"

#include <inttypes.h>

// A build or a test suite runs thousands of programs once each. Their files are let go, but only after the
// samples that wait to be joined have been passed on. A container's files keep its mounts busy, and so
// go as soon as that allows.
enum { MOST_KEPT_OPEN = 256 };
#define SHORTEST_IDLE (2 * SECOND)
#define LONGEST_IDLE (60 * SECOND)

static const struct cfi_section *find_frame(struct unwind_module *module, uint64_t offset,
                                            struct cfi_range *range)
{
    return frame_tables_find(&code_module_of(module)->tables, offset, range);
}

static struct bytes code_at(struct unwind_module *module, uint64_t offset)
{
    return image_bytes_at(code_module_of(module)->image, offset);
}

static const struct go_table *go_table(struct unwind_module *module)
{
    return frame_tables_go(&code_module_of(module)->tables);
}

static const struct unwind_module_methods image_methods = {
    .find_frame = find_frame, .code_at = code_at, .go_table = go_table};

static struct bytes assembly_bytes_at(struct pe_unwind_module *module, uint64_t offset)
{
    return code_at(&module->unwind, offset);
}

static void use_assembly(struct code_module *module, const struct pe_image *assembly)
{
    module->kind = CODE_LIBRARY;
    struct pe_range table = assembly->directories[PE_EXCEPTIONS];
    if (assembly->machine == PE_MACHINE_X86_64)
        module->assembly = (struct pe_unwind_module){{&pe_unwind_methods, module->unwind.id, 0},
                                                     assembly_bytes_at,
                                                     table.start,
                                                     table.end - table.start};
}

static void free_texts(struct code_module *module)
{
    free(module->path);
    free(module->identity);
    free(module->problem);
    free(module->key);
}

static struct code_module *find_place(struct modules *modules)
{
    VECTOR_EACH (place, &modules->retired) {
        struct code_module *module = *place;
        if (!module->is_released)
            continue;
        *place = modules->retired.items[--modules->retired.count];
        free_texts(module);
        *module = (struct code_module){.unwind.id = module->unwind.id};
        return module;
    }
    struct code_module *module = NEW(struct code_module);
    module->unwind.id = (uint32_t)modules->all.count;
    VECTOR_PUSH(&modules->all, module);
    return module;
}

static struct code_module *add_module(struct modules *modules, const char *path, enum code_kind kind)
{
    struct code_module *module = find_place(modules);
    module->path = text_copy(path);
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
    module->kind = kind;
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
    for (size_t id = 1; id < modules->all.count; id++) {
        struct code_module *module = modules->all.items[id];
        frame_tables_free(&module->tables);
        image_destroy(module->image);
        file_root_release(module->root);
        free_texts(module);
        free(module);
    }
    VECTOR_FREE(&modules->all);
    VECTOR_FREE(&modules->open);
    VECTOR_FREE(&modules->retired);
    process_roots_free(&modules->roots);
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

bool is_library_name(const char *name)
{
    const char *suffix = strstr(name, ".so");
    return name[0] == '[' || (suffix && (!suffix[3] || suffix[3] == '.'));
}

static struct code_module *open_module(struct modules *modules, const struct mapped_file *file)
{
    struct code_module *module = add_module(modules, file->mapping->path, CODE_PROGRAM);
    VECTOR_PUSH(&modules->open, module);
    if (is_library_name(module->name))
        module->kind = CODE_LIBRARY;
    struct binary_finder finder = modules->finder;
    struct error *error = finder.open
                              ? finder.open(finder.context, file->mapping, &module->image, &module->identity)
                              : mapped_file_open(file, &module->image, &module->identity);
    if (error) {
        module->lacks_addresses = module->identity;
        module->problem = text_copy(error->message);
        error_free(error);
        return module;
    }
    module->is_foreign = image_root(module->image) != NULL;
    module->tables.image = module->image;
    module->unwind.methods = &image_methods;
    module->unwind.entry = image_entry(module->image);
    if (image_assembly(module->image))
        use_assembly(module, image_assembly(module->image));
    return module;
}

// The root is part of it, since each has its own debug files, and its own mounts to be let go of.
static char *key_of(const struct process_mapping *mapping, const struct file_root *root)
{
    AUTO_FREE char *build_id = hexadecimal(mapping->build_id);
    return text_format("%p %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s", (const void *)root, build_id,
                       mapping->device, mapping->inode, mapping->generation, mapping->path);
}

// News comes late and in bursts, so one look at the system serves all the mappings that were made before it.
static bool needs_look(int64_t *latest_look, int64_t time, const struct process_mapping *mapping)
{
    if (!mapping->is_listed && time < *latest_look)
        return false;
    *latest_look = clock_now();
    return true;
}

static struct code_module *find_known(struct modules *modules, const struct mapped_file *file,
                                      const struct file_root *root)
{
    AUTO_FREE char *key = key_of(file->mapping, root);
    struct index_slot *slot = find_key(modules, key);
    if (!slot)
        return NULL;
    struct code_module *known = modules->all.items[slot->id];
    // What could not be opened through an earlier process may be within reach through this one.
    if (known->image
            ? !needs_look(&known->check_time, file->time, file->mapping) || !image_changed(known->image)
            : known->users > 0)
        return known;
    index_remove(&modules->by_key, slot);
    return NULL;
}

static struct code_module *find_module(struct modules *modules, struct mapped_file file)
{
    struct code_module *module = find_known(modules, &file, file.root);
    // Many services have a mount namespace of their own, and yet the host's files, which are read once.
    file.is_shared_with_host = !module && file.root &&
                               file_root_adds_nothing(file.root, file.mapping->path) &&
                               file_root_adds_nothing(file.root, SYSTEM_DEBUG_FOLDER);
    if (file.is_shared_with_host && (module = find_known(modules, &file, NULL)) && !module->image)
        module = NULL;
    if (module)
        return module;
    module = open_module(modules, &file);
    bool is_the_hosts = file.is_shared_with_host && module->image && !module->is_foreign;
    module->root = file_root_share(is_the_hosts ? NULL : file.root);
    module->key = key_of(file.mapping, module->root);
    struct index_slot *unread = find_key(modules, module->key);
    if (unread)
        index_remove(&modules->by_key, unread);
    index_add(&modules->by_key, hash_bytes(module->key, strlen(module->key)), module->unwind.id);
    return module;
}

// The kernel gives these names to memory that is no file's. .NET maps its memfd thousands of times.
static bool is_plain_memory(const char *path)
{
    static const char *const starts[] = {"//", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:doublemapper"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

// Compilers map such a file twice, to write and to run. Programs are run from them too.
static bool is_shared_memory(const char *path)
{
    return strncmp(path, "/memfd:", strlen("/memfd:")) == 0 ||
           strncmp(path, "/dev/shm/", strlen("/dev/shm/")) == 0;
}

struct unwind_mapping modules_map(struct modules *modules, uint32_t pid, struct file_root **root,
                                  int64_t time, const struct process_mapping *mapping)
{
    AUTO_FREE char *path = text_copy(mapping->path);
    bool is_deleted = process_path_trim_deleted(path);
    struct process_mapping file = *mapping;
    file.path = path;

    bool is_own_vdso = strcmp(path, "[vdso]") == 0 && (mapping->start > UINT32_MAX || modules->finder.open);
    bool is_file = path[0] == '/' && !is_plain_memory(path);
    if (modules->root_check.pid != pid)
        modules->root_check = (typeof(modules->root_check)){pid, 0};
    if (is_file && !modules->finder.open && needs_look(&modules->root_check.time, time, mapping))
        process_roots_update(&modules->roots, pid, root);
    struct file_root *file_root = is_file ? *root : NULL;
    struct mapped_file wanted = {pid, time, &file, file_root, &modules->roots, is_deleted, false};
    struct code_module *module = is_file || is_own_vdso ? find_module(modules, wanted) : modules->anonymous;
    if (!module->image && !module->identity && !mapping->build_id.size && is_shared_memory(path))
        module = modules->anonymous;
    uint64_t address = mapping->offset;
    if (module->image &&
        !image_mapping_address(module->image, mapping->offset, mapping->end - mapping->start, &address))
        module = modules->anonymous; // data that the program has made executable
    module->idle_since = 0;
    return (struct unwind_mapping){mapping->start, mapping->end, mapping->start - address, &module->unwind};
}

static bool is_due(const struct modules *modules, struct code_module *module, int64_t now)
{
    if (module->users)
        return false;
    if (!module->idle_since)
        module->idle_since = now;
    bool is_in_the_way = module->root || module->is_foreign || modules->open.count > MOST_KEPT_OPEN;
    return now - module->idle_since >= (is_in_the_way ? SHORTEST_IDLE : LONGEST_IDLE);
}

void modules_retire(struct modules *modules, int64_t now, module_vector *retired)
{
    for (size_t i = modules->open.count; i--;) {
        struct code_module *module = modules->open.items[i];
        if (!is_due(modules, module, now))
            continue;
        modules->open.items[i] = modules->open.items[--modules->open.count];
        struct index_slot *slot = find_key(modules, module->key);
        if (slot && slot->id == module->unwind.id)
            index_remove(&modules->by_key, slot);
        frame_tables_free(&module->tables);
        file_root_release(module->root);
        module->root = NULL;
        VECTOR_PUSH(&modules->retired, module);
        VECTOR_PUSH(retired, module);
    }
    process_roots_prune(&modules->roots);
}

void code_module_release(struct code_module *module)
{
    image_destroy(module->image);
    module->image = NULL;
    module->is_released = true;
}

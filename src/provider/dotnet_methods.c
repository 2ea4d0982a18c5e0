#include "provider/dotnet_methods.h"

#include "profile/builder.h"
#include "profile/module_name.h"
#include "provider/windows_values.h"

// In the rundown, the same two ids are for its start and its end, and those of modules are one higher.
enum { METHOD_LOADED = 143, METHOD_UNLOADED = 144, MODULE_LOADED = 152, MODULE_UNLOADED = 153 };

static bool is_of_method(uint32_t id)
{
    return id == METHOD_LOADED || id == METHOD_UNLOADED;
}

bool dotnet_tells_of_code(enum dotnet_provider provider, uint32_t id)
{
    uint32_t own_id = id - (provider == DOTNET_RUNDOWN);
    return (provider == DOTNET_RUNTIME || provider == DOTNET_RUNDOWN) &&
           (is_of_method(id) || own_id == MODULE_LOADED || own_id == MODULE_UNLOADED);
}

struct dotnet_code dotnet_code_of(enum dotnet_provider provider, uint32_t id, struct bytes payload)
{
    struct cursor fields = cursor_over(payload);
    struct dotnet_code code = {is_of_method(id), .module = cursor_u64(&fields)};
    code.news = provider == DOTNET_RUNDOWN                   ? RANGE_PRESENT
                : id == METHOD_LOADED || id == MODULE_LOADED ? RANGE_CAME
                                                             : RANGE_WENT;
    if (!code.is_method) {
        cursor_take(&fields, 16);
        code.names = cursor_utf16(&fields);
        return code;
    }
    code.module = cursor_u64(&fields);
    code.start = cursor_u64(&fields);
    code.size = cursor_u32(&fields);
    cursor_take(&fields, 8);
    size_t first = fields.position;
    cursor_utf16(&fields);
    cursor_utf16(&fields);
    if (fields.position > first)
        code.names = (struct bytes){payload.data + first, fields.position - first};
    return code;
}

void dotnet_put_method_name(byte_buffer *name, struct bytes names)
{
    struct cursor parts = cursor_over(names);
    size_t start = name->count;
    put_utf16(name, cursor_utf16(&parts));
    if (name->count - start == strlen("NULL") && memcmp(name->items + start, "NULL", strlen("NULL")) == 0)
        name->count = start; // the runtime's own helpers have no type
    buffer_text(name, name->count > start ? "." : "");
    put_utf16(name, cursor_utf16(&parts));
}

static struct bytes keep(struct dotnet_methods *methods, struct bytes names)
{
    return (struct bytes){
        names.size ? (const uint8_t *)arena_text(&methods->names, (const char *)names.data, names.size)
                   : NULL,
        names.size};
}

static void learn_module(struct dotnet_methods *methods, const struct dotnet_code *code, uint32_t process)
{
    uint32_t number = numbering_add(&methods->modules, numbering_key(process, code->module));
    VECTOR_COVER(&methods->paths, number);
    struct bytes *known = &methods->paths.items[number - 1], path = code->names;
    // Once a module is unloaded, its id may serve another, and then neither can be told from it.
    if (!known->data)
        *known = keep(methods, path);
    else if (known->size != path.size || (path.size && memcmp(known->data, path.data, path.size) != 0))
        known->size = 0;
}

void dotnet_methods_learn(struct dotnet_methods *methods, enum dotnet_provider provider, uint32_t id,
                          struct bytes payload, uint32_t process, int64_t time)
{
    struct dotnet_code code = dotnet_code_of(provider, id, payload);
    struct timed_range range = {code.start, code.size, process, .value = (uint32_t)methods->methods.count};
    if (!code.is_method)
        learn_module(methods, &code, process);
    else if (code.names.size && timed_ranges_add(&methods->ranges, range, code.news, time))
        VECTOR_PUSH(&methods->methods, {keep(methods, code.names), .module = code.module});
}

void dotnet_methods_finish(struct dotnet_methods *methods)
{
    timed_ranges_finish(&methods->ranges);
}

static frame_id add_frame(const struct dotnet_methods *methods, const struct dotnet_method *method,
                          uint32_t process)
{
    struct profile *profile = methods->profile;
    CLEANUP(buffer_free) byte_buffer name = {0};
    dotnet_put_method_name(&name, method->names);

    uint32_t number = numbering_find(&methods->modules, numbering_key(process, method->module));
    struct module module = {.path = number ? add_utf16(profile, methods->paths.items[number - 1]) : 0,
                            .kind = CODE_JIT};
    module.name = module.path ? module_name_of(profile, module.path) : profile_add_text(profile, "[.NET]");
    struct function function = {name.count ? add_buffer(profile, &name)
                                           : profile_add_text(profile, "(anonymous)"),
                                profile_add_module(profile, module), CODE_JIT};
    struct site site = {.function = profile_add_function(profile, function)};
    return profile_add_frame(profile, (struct frame){.site = profile_add_site(profile, site)});
}

frame_id dotnet_methods_find(struct dotnet_methods *methods, uint32_t process, uint64_t address, int64_t time,
                             int64_t *until)
{
    const struct timed_range *range = timed_ranges_find(&methods->ranges, process, address, time, until);
    if (!range)
        return 0;
    struct dotnet_method *method = &methods->methods.items[range->value];
    if (!method->frame)
        method->frame = add_frame(methods, method, process);
    return method->frame;
}

void dotnet_methods_free(struct dotnet_methods *methods)
{
    timed_ranges_free(&methods->ranges);
    VECTOR_FREE(&methods->methods);
    numbering_free(&methods->modules);
    VECTOR_FREE(&methods->paths);
    arena_free(&methods->names);
}

#include "cli/nameless.h"

#include "os/debuginfod.h"

enum { MOST_SHOWN = 20 };

struct nameless_module {
    const char *name, *path;
    const char *build_id; // NULL if it has none
    uint32_t addresses;
    bool is_of_windows;
};

typedef VECTOR(struct nameless_module) nameless_list;

static int most_first(const void *left, const void *right)
{
    const struct nameless_module *a = left, *b = right;
    return a->addresses != b->addresses ? ORDER(b->addresses, a->addresses) : strcmp(a->path, b->path);
}

static nameless_list list_nameless(const struct profile *profile)
{
    nameless_list list = {0};
    AUTO_FREE uint32_t *counts = profile_count_nameless(profile);
    for (module_id id = 1; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        const char *build_id = profile_text(profile, module->build_id);
        if (counts[id])
            VECTOR_PUSH(&list, {profile_text(profile, module->name), profile_text(profile, module->path),
                                is_build_id(build_id) || (module->pe && build_id[0]) ? build_id : NULL,
                                counts[id], module->pe != 0});
    }
    VECTOR_SORT(&list, most_first);
    return list;
}

void print_nameless(const struct sheet *sheet, const struct profile *profile)
{
    nameless_list list = list_nameless(profile);
    if (!list.count)
        return;
    sheet_gap(sheet);
    size_t with_id = 0, of_windows = 0;
    VECTOR_EACH (module, &list) {
        with_id += module->build_id && !module->is_of_windows;
        of_windows += module->is_of_windows;
        if (module - list.items < MOST_SHOWN)
            sheet_line(sheet, module == list.items ? "No names" : "", STYLE_YELLOW, "%s, %s%s",
                       module->path[0] ? module->path : module->name,
                       module->build_id ? "build id " : "no build id",
                       module->build_id ? module->build_id : "");
    }
    if (list.count > MOST_SHOWN)
        sheet_line(sheet, "", STYLE_PLAIN, "and %zu more, which --json lists", list.count - MOST_SHOWN);
    if (with_id)
        sheet_line(
            sheet, "To get them", STYLE_PLAIN,
            "add --symbols PATH, a file or a folder with these builds' debug files or unstripped copies, "
            "or set DEBUGINFOD_URLS. 'wick export --symbols PATH -o named.wick' keeps the names. "
            "For a distribution's code, install its debug package, such as libc6-dbg, and give "
            "/usr/lib/debug; later recordings find it by themselves.");
    if (of_windows)
        sheet_line(
            sheet, with_id ? "" : "To get them", STYLE_PLAIN,
            "add --symbols PATH, a file or a folder with these builds' PDBs or images, or name a symbol "
            "server in _NT_SYMBOL_PATH. 'wick export -o named.wick' then keeps the names.");
    if (with_id + of_windows < list.count)
        sheet_line(sheet, with_id || of_windows ? "" : "To get them", STYLE_PLAIN,
                   "Without a build id, record again with a copy that has symbols and that wick may read.");
    VECTOR_FREE(&list);
}

bool print_nameless_cue(const struct sheet *sheet, const struct call_label *label)
{
    if (!label || !label->module || !label_is_offset(label))
        return false;
    sheet_line(sheet, "Offsets", STYLE_PLAIN,
               "stand for functions without symbols, as in %s; 'wick info' says "
               "how to name them",
               label->module_name);
    return true;
}

void print_nameless_row_cue(const struct sheet *sheet, const struct table *table, size_t count)
{
    for (size_t i = 0; i < MIN(count, table->rows.count) && table->kind != TABLE_MODULE; i++)
        if (print_nameless_cue(sheet, table->rows.items[i].label))
            return;
}

void json_nameless(struct json *json, const struct profile *profile)
{
    nameless_list list = list_nameless(profile);
    json_open_array(json, "modules_without_names");
    VECTOR_EACH (module, &list) {
        json_open_object(json, NULL);
        json_text(json, "name", module->name);
        json_text(json, "path", module->path);
        json_text(json, "build_id", module->build_id);
        json_number(json, "addresses", module->addresses);
        json_close_object(json);
    }
    json_close_array(json);
    VECTOR_FREE(&list);
}

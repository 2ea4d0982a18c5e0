#include "ingest/jit_sites.h"

#include "ingest/jit_state.h"
#include "profile/builder.h"
#include "symbol/sites.h"

enum { LONGEST_RIVAL_NAME = 200 };

static module_id add_module(struct profile *profile, const char *path)
{
    path = path && *path ? path : JIT_UNNAMED;
    const char *slash = strrchr(path, '/');
    struct module row = {.name = profile_add_text(profile, slash ? slash + 1 : path), .kind = CODE_JIT};
    row.path = profile_add_text(profile, path);
    return profile_add_module(profile, row);
}

module_id jit_module_row(struct profile *profile, const struct jit_code *code)
{
    return add_module(profile, code ? code->module : NULL);
}

static site_id add_plain_site(struct profile *profile, const char *name)
{
    struct symbol_place place = {.function = name};
    return sites_add(profile, jit_module_row(profile, NULL), (struct symbol_answer){&place, 1, 0});
}

static site_id add_doubt(struct jit_reader *reader, struct profile *profile, struct jit_answer answer)
{
    jit_reader_open(reader, answer.entry->code);
    AUTO_FREE char *one = text_copy(reader->own.function);
    jit_reader_open(reader, answer.rival->code);
    const char *other = reader->own.function;
    bool is_ordered = strcmp(one, other) < 0;
    AUTO_FREE char *name = text_format("[%.*s or %.*s]", LONGEST_RIVAL_NAME, is_ordered ? one : other,
                                       LONGEST_RIVAL_NAME, is_ordered ? other : one);
    profile_add_note(profile, "Some generated code was replaced at a time that is not known exactly. Frames "
                              "that may be of either are named like [f or g], or [replaced code].");
    return add_plain_site(profile, answer.has_more_rivals ? "[replaced code]" : name);
}

site_id jit_add_site(struct jit_reader *reader, struct profile *profile, const struct jit_process *process,
                     struct jit_answer answer, uint64_t address)
{
    const char *rest = process->rest_name;
    if (!answer.entry)
        return add_plain_site(profile, rest ? rest : JIT_UNNAMED);
    if (answer.rival)
        return add_doubt(reader, profile, answer);
    jit_reader_open(reader, answer.entry->code);
    const struct jit_code *code = answer.entry->code;
    struct symbol_answer found = jit_reader_find(reader, address - answer.entry->start);
    // A raw name's file is part of the name, whatever file its lines are in.
    const char *own_module = code->is_raw && !code->module ? reader->own.file : code->module;
    site_id site = 0;
    for (const struct symbol_place *place = found.places + found.count; place-- > found.places;) {
        bool is_by_file = process->has_file_modules && !code->is_raw && place->file;
        module_id module = add_module(profile, is_by_file ? place->file : own_module);
        struct function function = {profile_add_text(profile, place->function), module, CODE_JIT};
        function_id id = function.name ? profile_add_function(profile, function)
                                       : profile_add_nameless(profile, module, address);
        site = profile_add_site(
            profile, (struct site){id, profile_add_text(profile, place->file), place->line, site, site != 0});
    }
    return site;
}

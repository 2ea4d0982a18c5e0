#include "import/pprof_code.h"

#include "import/folded_syntax.h"
#include "import/pprof_fields.h"
#include "import/printed_frames.h"
#include "import/slices.h"
#include "profile/builder.h"
#include "query/figures.h"
#include "symbol/sites.h"

#include <inttypes.h>
#include <strings.h>

enum { MOST_SEARCHES = 2000, LONGEST_BUILD_ID = 256 };

static const char *last_part(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if ((*path == '/' || *path == '\\') && path[1])
            name = path + 1;
    return name;
}

static enum code_kind kind_of(const struct pprof_code *code, const char *path)
{
    const char *name = last_part(path);
    if (strcmp(name, PPROF_JIT_MAPPING) == 0 || strcmp(name, "jit") == 0 || strcmp(path, "//anon") == 0)
        return CODE_JIT;
    if (strcmp(name, PPROF_MARKER_MAPPING) == 0)
        return CODE_MARKER;
    enum code_kind kind = printed_module_kind(slice_of(name));
    return kind == CODE_PROGRAM && code->mappings.count ? CODE_LIBRARY : kind; // the program comes first
}

void pprof_code_add_mapping(struct pprof_code *code, struct pprof_mapping mapping, const char *given_path,
                            const char *build_id)
{
    AUTO_FREE char *path = text_format("%.4096s", given_path);
    struct profile *profile = code->profile;
    struct module module = {.name = profile_add_text(profile, last_part(path)), .kind = kind_of(code, path)};
    module.path = profile_add_text(profile, path);
    module.build_id = profile_add_string(profile, build_id, strnlen(build_id, LONGEST_BUILD_ID));
    mapping.module = *path ? profile_add_module(profile, module) : 0;
    VECTOR_PUSH(&code->mappings, mapping);
}

// Without a build id, nothing says that a file is the one that ran, unless the user does.
static bool try_binary(struct pprof_code *code, struct pprof_mapping *mapping, const char *path,
                       bool is_vouched_for)
{
    const struct module *module = &code->profile->modules.items[mapping->module];
    const char *wanted = profile_text(code->profile, module->build_id);
    struct image *image = NULL;
    if (*wanted || is_vouched_for)
        error_free(image_open_path(NULL, path, &image));
    if (!image)
        return false;
    AUTO_FREE char *id = hexadecimal(image_build_id(image));
    bool is_same = !*wanted || strcasecmp(id, wanted) == 0;
    if (!is_same && is_vouched_for)
        profile_add_note(code->profile, "%s is of another build than the profile's, and gave no names.",
                         path);
    if (!is_same || !image_code_address(image, mapping->offset, &mapping->image_start)) {
        image_destroy(image);
        return false;
    }
    if (!*wanted)
        profile_add_note(code->profile,
                         "The profile has no build id for %s, so its names are right only if that file is "
                         "the one that ran.",
                         path);
    mapping->image = image;
    mapping->symbolizer = symbolizer_create(image, code->symbol_paths);
    return true;
}

static void find_binary(struct pprof_code *code, struct pprof_mapping *mapping)
{
    struct module module = code->profile->modules.items[mapping->module];
    const char *name = profile_text(code->profile, module.name);
    mapping->was_looked_for = true;
    if (!mapping->module || ++code->searches > MOST_SEARCHES)
        return;
    VECTOR_EACH (place, code->symbol_paths) {
        AUTO_FREE char *inside = text_format("%s/%s", *place, name);
        bool is_namesake = strcmp(last_part(*place), name) == 0;
        if (try_binary(code, mapping, *place, is_namesake) || try_binary(code, mapping, inside, true))
            return;
    }
    try_binary(code, mapping, profile_text(code->profile, module.path), false);
}

frame_id pprof_code_frame_at(struct pprof_code *code, struct pprof_mapping *mapping, uint64_t address)
{
    struct profile *profile = code->profile;
    if (mapping && !mapping->was_looked_for)
        find_binary(code, mapping);
    if (mapping && mapping->symbolizer) {
        uint64_t offset = address - mapping->start + mapping->image_start;
        site_id site = sites_add(profile, mapping->module, symbolizer_find(mapping->symbolizer, offset));
        return profile_add_frame(profile, (struct frame){offset, mapping->module, site});
    }
    // The frame gets no module: a mapping gives an offset in the file, and only the binary says what address
    // that is.
    struct site site = {0};
    if (mapping && mapping->module) {
        site.function =
            profile_add_nameless(profile, mapping->module, address - mapping->start + mapping->offset);
    } else {
        AUTO_FREE char *name = text_format("0x%" PRIx64, address);
        site.function =
            profile_add_function(profile, (struct function){.name = profile_add_text(profile, name)});
    }
    size_t known = profile->frames.count;
    frame_id frame = profile_add_frame(profile, (struct frame){.site = profile_add_site(profile, site)});
    code->nameless += frame == known;
    return frame;
}

site_id pprof_code_site(struct pprof_code *code, const struct pprof_mapping *mapping, string_id function,
                        string_id file, uint64_t line, site_id caller)
{
    struct profile *profile = code->profile;
    module_id module = mapping ? mapping->module : 0;
    struct function named = {function, module, profile->modules.items[module].kind};
    struct string name = profile->strings.items[function];
    if (!module && folded_marker_quality((struct bytes){(const uint8_t *)name.text, name.length}))
        named.kind = CODE_MARKER;
    if (named.kind == CODE_MARKER)
        named.module = 0;
    return profile_add_site(profile,
                            (struct site){profile_add_function(profile, named), file,
                                          line <= INT32_MAX ? (uint32_t)line : 0, caller, caller != 0});
}

void pprof_code_finish(const struct pprof_code *code)
{
    if (code->nameless)
        profile_add_note(
            code->profile,
            "The file has no names for %s of its addresses, so each is shown as a function of "
            "its own. If it lists their binaries, --symbols with those or their folder names them.",
            figure_count((double)code->nameless).text);
}

void pprof_code_free(struct pprof_code *code)
{
    VECTOR_EACH (mapping, &code->mappings) {
        symbolizer_destroy(mapping->symbolizer);
        image_destroy(mapping->image);
    }
    VECTOR_FREE(&code->mappings);
}

#include "code/binaries.h"

#include "base/path.h"
#include "binary/build_search.h"
#include "code/pe_binary.h"
#include "code/routine_reader.h"
#include "ingest/identity.h"
#include "os/debuginfod.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_OR_EMBED "name a copy of the recorded build with --symbols, or record with --embed code"
#define VDSO "[vdso]"
enum { MOST_KEPT_OPEN = 64 };

struct binary {
    char *path, *identity; // as the profile has them
    struct image *image;
    struct symbolizer *symbolizer;
    struct pe_symbolizer *pe; // in place of those two
    uint16_t machine;
    struct disassembler *disassembler;
    struct error *problem; // why there is no image
};

static void binary_destroy(struct binary *binary)
{
    disassembler_destroy(binary->disassembler);
    symbolizer_destroy(binary->symbolizer);
    pe_symbolizer_destroy(binary->pe);
    image_destroy(binary->image);
    error_free(binary->problem);
    free(binary->path);
    free(binary->identity);
    free(binary);
}

static struct error *open_file(const char *path, struct image **out, char **identity)
{
    int descriptor = file_root_open(NULL, path);
    struct stat status;
    if (descriptor < 0 && errno == ENODEV)
        return error_new(ERROR_UNSUPPORTED, "cannot read %s: it is not a regular file", path);
    if (descriptor < 0)
        return error_os(errno, "cannot read %s", path);
    if (fstat(descriptor, &status) != 0)
        status = (struct stat){0};
    TRY(image_open(descriptor, path, out));
    *identity = image_identity(*out, &status);
    return NULL;
}

// Some tools pad a build id with zeros.
static bool is_same_build(const char *wanted, const char *found)
{
    size_t length = strlen(found);
    if (!is_build_id(wanted))
        return !*wanted || strcmp(wanted, found) == 0;
    return strncmp(wanted, found, length) == 0 && !wanted[length + strspn(wanted + length, "0")];
}

static struct error *try_path(struct binary *binary, const char *path)
{
    AUTO_FREE char *identity = NULL;
    bool is_vdso = strcmp(path, VDSO) == 0;
    TRY(is_vdso ? image_open_own_vdso(&binary->image, &identity)
                : open_file(path, &binary->image, &identity));
    if (identity && is_same_build(binary->identity, identity))
        return NULL;
    image_destroy(binary->image);
    binary->image = NULL;
    if (is_vdso)
        return error_new(ERROR_CORRUPT, "the vDSO has changed since the recording: this is another kernel");
    return error_new(ERROR_CORRUPT, "%s has changed since the recording: %s", path,
                     is_build_id(binary->identity) ? "its build id differs"
                                                   : "it has no build id, and its size or date differs");
}

static struct error *find_image(const struct binaries *binaries, struct binary *binary, const char *name,
                                bool is_foreign)
{
    struct error *problem = is_foreign ? error_new(ERROR_NOT_FOUND, "%s is in a container", binary->path)
                            : path_is_remote(binary->path)
                                ? error_new(ERROR_NOT_FOUND, "%s is on another machine", binary->path)
                                : try_path(binary, binary->path);
    if (!problem || !is_build_id(binary->identity))
        return error_hint(problem, "build and record again, with --embed code to keep the code");
    struct build_search search = {.wants_code = true};
    build_search_want(&search, binary->identity, name, binary->path);
    build_search_run(&search, binaries->paths, NULL);
    if (search.builds.items->found) {
        error_free(problem);
        problem = try_path(binary, search.builds.items->found);
    }
    build_search_free(&search);
    return error_hint(problem, NAME_OR_EMBED);
}

static bool is_trusted(const struct binary *binary)
{
    return binary->pe ? pe_symbolizer_is_trusted(binary->pe)
                      : !binary->symbolizer || symbolizer_is_trusted(binary->symbolizer);
}

static void forget(struct binaries *binaries, size_t position)
{
    binary_destroy(binaries->open.items[position]);
    binaries->open.items[position] = binaries->open.items[--binaries->open.count];
}

static struct binary *find_binary(struct binaries *binaries, const struct profile *profile,
                                  const struct module *module, bool is_foreign)
{
    const char *path = profile_text(profile, module->path ? module->path : module->name);
    const char *identity = profile_text(profile, module->build_id ? module->build_id : module->pe);
    for (size_t i = 0; i < binaries->open.count; i++) {
        struct binary *known = binaries->open.items[i];
        if (strcmp(known->path, path) != 0 || strcmp(known->identity, identity) != 0)
            continue;
        if (is_trusted(known))
            return known;
        forget(binaries, i);
        break;
    }
    if (binaries->open.count == MOST_KEPT_OPEN)
        forget(binaries, 0);
    struct binary *binary = NEW(struct binary);
    *binary = (struct binary){.path = text_copy(path), .identity = text_copy(identity)};
    binary->problem =
        module->pe ? pe_binary_open(binaries, profile, module, binary->path, &binary->pe, &binary->machine)
                   : find_image(binaries, binary, profile_text(profile, module->name), is_foreign);
    if (binary->image) {
        binary->symbolizer = symbolizer_create(binary->image, binaries->paths);
        binary->machine = image_machine(binary->image);
    }
    VECTOR_PUSH(&binaries->open, binary);
    return binary;
}

// Another tool's addresses may be counted from elsewhere than the file's.
static struct error *check_name(const struct binary *binary, const struct profile *profile, frame_id id)
{
    struct frame frame = profile->frames.items[id];
    if (binary->pe || profile_fact(profile, "recorder") || profile_frame_is_nameless(profile, id))
        return NULL;
    const char *wanted =
        profile_text(profile, profile->functions.items[frame_compiled_function(profile, id)].name);
    struct symbol_answer answer = symbolizer_find(binary->symbolizer, frame.offset);
    const char *found = answer.places[answer.count - 1].function;
    if (found ? strcmp(found, wanted) == 0 : *binary->identity)
        return NULL;
    return error_hint(
        error_new(ERROR_CORRUPT, "the profile places %.200s at 0x%" PRIx64 ", but %s has %.200s there",
                  wanted, frame.offset, image_path(binary->image), found ? found : "no name"),
        "the file has changed, or the profile's addresses are not the file's; record with wick");
}

struct error *binaries_read(struct binaries *binaries, const struct profile *profile, frame_id id,
                            bool is_foreign, bool is_whole, struct listing *out)
{
    struct frame frame = profile->frames.items[id];
    const struct module *module = &profile->modules.items[frame.module];
    const char *name = profile_text(profile, module->name);
    if (module->kind == CODE_JIT)
        return error_hint(error_new(ERROR_UNSUPPORTED, "the profile does not hold this generated code"),
                          "record with --embed code");
    if ((module->kind == CODE_KERNEL && !module->pe) || (name[0] == '[' && strcmp(name, VDSO) != 0))
        return error_new(ERROR_UNSUPPORTED, "wick cannot read the code of %s", name);
    struct binary *binary = find_binary(binaries, profile, module, is_foreign);
    if (binary->problem)
        return error_copy(binary->problem);
    TRY(check_name(binary, profile, id));
    if (is_whole && !binary->disassembler)
        TRY(disassembler_create(binary->machine, &binary->disassembler));
    struct routine_reader reader = {binary->image, name, binary->symbolizer, binary->disassembler,
                                    .pe = binary->pe};
    TRY(routine_read_pieces(&reader, frame.offset, out));
    if (is_whole)
        routine_read_instructions(&reader, out);
    if (!is_trusted(binary))
        return error_hint(error_new(ERROR_CORRUPT, "%s has changed while it was read", binary->path),
                          NAME_OR_EMBED);
    return NULL;
}

void binaries_free(struct binaries *binaries)
{
    while (binaries->open.count)
        forget(binaries, 0);
    VECTOR_FREE(&binaries->open);
}

#include "import/import.h"

#include "import/bpftrace.h"
#include "import/dtrace.h"
#include "import/etl.h"
#include "import/folded.h"
#include "import/json_import.h"
#include "import/nettrace_file.h"
#include "import/page.h"
#include "import/perf_data.h"
#include "import/perf_script.h"
#include "import/pprof.h"
#include "import/text_input.h"
#include "import/unpack.h"
#include "import/wpa.h"
#include "profile/builder.h"
#include "profile/file.h"

struct import_format {
    const char *name; // for the list of known formats
    import_recogniser *recognise;
    import_reader *read;
};

static struct error *wick_read(struct input *input, const struct import_options *options,
                               struct profile **out)
{
    return file_read_watched(input_all(input), options->progress, out);
}

// The first that recognises a file reads it. These see its first BINARY_START_SIZE bytes as they are.
#define BINARY_START_SIZE (64 * KIB)
static const struct import_format binary_formats[] = {
    {".wick", file_is_wick, wick_read},
    {"perf.data", perf_data_recognise, perf_data_read},
    {"ETL", etl_recognise, etl_read},
    {".nettrace", nettrace_recognise, nettrace_read},
    {"gperftools CPU profiles", pprof_cpu_recognise, pprof_cpu_read},
    {"pprof", pprof_recognise, pprof_read}, // it has no signature, so it stays last
    {0},
};

static const struct import_format archived_formats[] = {
    {"ETL", etl_recognise_in_archive, etl_read},
    {0},
};

// These see only text. Folded stacks have no signature, so they stay last.
static const struct import_format text_formats[] = {
    {"pprof's text forms", pprof_text_recognise, pprof_text_read},
    {"its own HTML", page_recognise, page_read},
    {"JSON (Chrome traces, .cpuprofile, speedscope, Firefox, samply, WindowsPerf)", json_import_recognise,
     json_import_read},
    {"bpftrace stacks", bpftrace_recognise, bpftrace_read},
    {"perf script text", perf_script_recognise, perf_script_read},
    {"DTrace stacks", dtrace_recognise, dtrace_read},
    {"WPA's CSV", wpa_recognise, wpa_read},
    {"folded stacks", folded_recognise, folded_read},
    {0},
};

// Files that are mistaken for something wick reads, so that the error can say what they are.
static const struct {
    const char *signature, *what, *hint;
} strangers[] = {
    {"\177ELF", "a program, not a profile", "to profile it, run: wick record -- PROGRAM"},
    {"<", "a picture or a page, not a profile", "give the profile that it was made from"},
    {"{", "JSON of a kind that wick does not know", NULL},
};

static bool is_binary(struct bytes start)
{
    return memchr(start.data, 0, MIN(start.size, 4 * KIB));
}

static struct error *hint_at_formats(struct error *error)
{
    CLEANUP(buffer_free) byte_buffer names = {0};
    const struct import_format *tables[] = {binary_formats, text_formats};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct import_format *format = tables[i]; format->name; format++)
            buffer_format(&names, "%s%s", names.count ? ", " : "", format->name);
    return error_hint(error, "wick reads %.*s", (int)names.count, names.items);
}

static struct error *unknown_format(struct bytes start)
{
    if (!start.size)
        return error_hint(error_new(ERROR_CORRUPT, "it is empty"), "check the command that wrote it");
    const char *what = is_binary(start) ? "binary data in a format that wick does not know"
                                        : "text in a format that wick does not know";
    const char *hint = NULL;
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        size_t length = strlen(strangers[i].signature);
        if (start.size >= length && memcmp(start.data, strangers[i].signature, length) == 0) {
            what = strangers[i].what;
            hint = strangers[i].hint;
        }
    }
    struct error *error = error_new(ERROR_UNSUPPORTED, "it is %s", what);
    return hint ? error_hint(error, "%s", hint) : hint_at_formats(error);
}

static const struct import_format *find_among(const struct import_format *format, struct input *input,
                                              size_t start_size)
{
    struct bytes start = input_peek(input, start_size);
    start.size = MIN(start.size, start_size);
    while (format->name && !(start.size && format->recognise(start)))
        format++;
    return format->name ? format : NULL;
}

// A file on its way to being read.
struct import {
    struct input *input;
    bool was_packed;
    const struct import_format *format;
};

static struct error *recognise(struct import *import, struct input *file)
{
    import->input = unpack(file);
    import->was_packed = import->input != file;
    import->format = find_among(binary_formats, import->input, BINARY_START_SIZE);
    if (!import->format && unpack_archive_of(import->input) == import->input)
        import->format = find_among(archived_formats, import->input, BINARY_START_SIZE);
    if (import->format)
        return NULL;
    import->input = text_input(import->input, IMPORT_START_SIZE);
    struct bytes start = input_peek(import->input, IMPORT_START_SIZE);
    if (!is_binary(start))
        import->format = find_among(text_formats, import->input, IMPORT_START_SIZE);
    return import->format ? NULL : unknown_format(start);
}

// An archive holds one file, unless it is of ETL files, which come with logs and symbols in any order. If the
// first file was something else, this goes on to the first of them.
static struct error *look_past_first_file(struct import *import, struct error *error, bool *has_moved)
{
    struct input *archive = unpack_archive_of(import->input);
    bool is_etl = import->format && import->format->read == etl_read;
    for (struct bytes rest; archive && !is_etl && input_block(archive, &rest);) {
    }
    if (!unpack_has_more_files(import->input) || (is_etl && error))
        return error;
    error_free(error);
    *has_moved = !is_etl && unpack_find_file(archive, etl_recognise_in_archive);
    if (!*has_moved)
        return error_hint(error_new(ERROR_UNSUPPORTED, "it is an archive of several files"),
                          "unpack it, and name the one to read");
    while (import->input != archive) {
        struct input *layer = import->input;
        import->input = layer->below;
        layer->below = NULL;
        input_destroy(layer);
    }
    import->format = archived_formats;
    return NULL;
}

// A failure to read is the cause of whatever the format's reader made of it.
static struct error *conclude(struct import *import, struct error *error)
{
    struct error *cause = input_take_error(import->input);
    if (cause) {
        error_free(error);
        error = cause;
    } else if (error && import->input->is_cut) {
        error = error_hint(error_wrap(error, "it is cut short"), "copy or save the file again");
    } else if (import->was_packed) {
        error = error_wrap(error, "once unpacked");
    }
    input_destroy(import->input);
    return error;
}

static struct error *read_recognised(struct import *import, const struct import_options *options,
                                     struct profile **out)
{
    TRY(import->format->read(import->input, options, out));
    // Checksums, and further files of an archive, come after all that a reader needs.
    for (struct input *layer = import->input; layer->below; layer = layer->below)
        for (struct bytes rest; input_block(layer, &rest);) {
        }
    if (import->input->is_cut)
        profile_add_note(*out, "The file is cut short, so the profile holds only what came before the cut.");
    return NULL;
}

struct error *import_stream(struct input_source source, struct bytes whole,
                            const struct import_options *options, struct profile **out)
{
    struct import import;
    AUTO_PROFILE struct profile *profile = NULL;
    struct error *error = recognise(&import, input_create(source, whole, options->progress));
    bool has_moved = false;
    error = look_past_first_file(&import, error ? error : read_recognised(&import, options, &profile),
                                 &has_moved);
    if (has_moved) {
        profile_destroy(profile);
        profile = NULL;
        error = read_recognised(&import, options, &profile);
    }
    TRY(conclude(&import, error));
    *out = profile;
    profile = NULL;
    return NULL;
}

struct error *import_profile(struct bytes file, struct profile **out)
{
    return import_stream((struct input_source){0}, file, &(struct import_options){0}, out);
}

struct error *import_check(struct bytes file)
{
    struct import import;
    struct error *error = recognise(&import, input_create((struct input_source){0}, file, NULL));
    bool has_moved = false;
    return conclude(&import, error ? look_past_first_file(&import, error, &has_moved) : NULL);
}

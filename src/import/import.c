#include "import/import.h"

#include "import/folded.h"
#include "import/unpack.h"
#include "profile/file.h"

struct import_format {
    // Sees at least IMPORT_START_SIZE bytes of a file that has as many.
    bool (*recognise)(struct bytes start);
    struct error *(*read)(struct bytes file, struct progress *progress, struct profile **out);
};

// Formats with a signature come first; folded stacks have none.
static const struct import_format formats[] = {
    {file_is_wick, file_read_watched},
    {folded_recognise, folded_read},
};

// Files that are mistaken for something wick reads, so that the error can say what they are.
static const struct {
    const char *signature, *what, *hint;
} strangers[] = {
    {"PERFILE2", "a perf.data file, which wick does not read",
     "fold it first: perf script | stackcollapse-perf.pl | wick flame -"},
    {"\177ELF", "a program, not a profile", "to profile it, run: wick record -- PROGRAM"},
    {"<", "a picture or a page, not a profile", "give the profile that it was made from"},
    {"{", "JSON, which wick does not read", NULL},
};

static const struct import_format *find_format(struct bytes file)
{
    struct bytes start = {file.data, MIN(file.size, IMPORT_START_SIZE)};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].recognise(start))
            return &formats[i];
    return NULL;
}

static struct error *unknown_format(struct bytes file)
{
    if (!file.size)
        return error_hint(error_new(ERROR_CORRUPT, "it is empty"), "check the command that wrote it");
    bool is_binary = memchr(file.data, 0, MIN(file.size, 4 * KIB));
    const char *what =
        is_binary ? "binary data in a format that wick does not know" : "text, but not folded stacks";
    const char *hint = NULL;
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        size_t length = strlen(strangers[i].signature);
        if (file.size >= length && memcmp(file.data, strangers[i].signature, length) == 0) {
            what = strangers[i].what;
            hint = strangers[i].hint;
        }
    }
    return error_hint(error_new(ERROR_UNSUPPORTED, "it is %s", what), "%s",
                      hint ? hint
                           : "wick reads its own .wick files, and folded stacks: lines such as "
                             "\"main;parse;read 12\"");
}

struct error *import_check_start(struct bytes start)
{
    return unpack_recognise(start) || find_format(start) ? NULL : unknown_format(start);
}

static struct error *read_plain(struct bytes file, struct progress *progress, struct profile **out)
{
    const struct import_format *format = find_format(file);
    return format ? format->read(file, progress, out) : unknown_format(file);
}

struct error *import_profile(struct bytes file, struct progress *progress, struct profile **out)
{
    if (!unpack_recognise(file))
        return read_plain(file, progress, out);
    CLEANUP(buffer_free) byte_buffer plain = {0};
    struct unpack_limits limits = {IMPORT_MAX_STREAM_SIZE, IMPORT_START_SIZE, import_check_start};
    TRY(unpack(file, limits, &plain));
    return error_wrap(read_plain((struct bytes){plain.items, plain.count}, progress, out), "once unpacked");
}

#include "import/unpack.h"

#include "os/shared_library.h"

#include <archive.h>
#include <archive_entry.h>

// Linking libarchive would make every run of wick load libxml2 and ICU, so it is loaded on first need.
#define LIBARCHIVE "libarchive.so.13"
#define LIBARCHIVE_FUNCTIONS(X)            \
    X(archive_, read_new)                  \
    X(archive_, read_support_filter_gzip)  \
    X(archive_, read_support_filter_zstd)  \
    X(archive_, read_support_filter_xz)    \
    X(archive_, read_support_filter_bzip2) \
    X(archive_, read_support_format_zip)   \
    X(archive_, read_support_format_tar)   \
    X(archive_, read_support_format_raw)   \
    X(archive_, read_support_format_empty) \
    X(archive_, read_open_memory)          \
    X(archive_, read_next_header)          \
    X(archive_, read_data)                 \
    X(archive_, read_free)                 \
    X(archive_, entry_filetype)            \
    X(archive_, entry_pathname)            \
    X(archive_, error_string)

struct libarchive {
    LIBARCHIVE_FUNCTIONS(SHARED_FUNCTION)
};

bool unpack_recognise(struct bytes start)
{
    static const char *const signatures[] = {
        "\x1f\x8b", "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18", "\3757zXZ", "BZh", "PK\3\4"};
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t length = strlen(signatures[i]);
        if (start.size >= length && memcmp(start.data, signatures[i], length) == 0)
            return true;
    }
    return false;
}

static struct error *damaged(const struct libarchive *library, struct archive *archive)
{
    const char *cause = library->error_string(archive);
    return error_hint(error_new(ERROR_CORRUPT, "cannot unpack it: %s", cause ? cause : "it is cut short"),
                      "copy or compress the file again");
}

static struct error *read_entry(const struct libarchive *library, struct archive *archive,
                                struct unpack_limits limits, byte_buffer *out)
{
    for (bool checked = false;;) {
        VECTOR_RESERVE(out, out->count + MIB);
        la_ssize_t got = library->read_data(archive, out->items + out->count, MIB);
        if (got <= 0)
            return got ? damaged(library, archive) : NULL;
        out->count += (size_t)got;
        if (out->count > limits.max_size)
            return error_hint(
                error_new(ERROR_LIMIT, "it unpacks to more than %zu MiB", limits.max_size / MIB),
                "unpack it into a file first; plain files have no such limit");
        if (!checked && out->count >= limits.check_size) {
            checked = true;
            TRY(error_wrap(limits.check((struct bytes){out->items, out->count}), "once unpacked"));
        }
    }
}

// Folders, and what macOS adds to an archive, do not count.
static bool is_content(const struct libarchive *library, struct archive_entry *entry)
{
    const char *path = library->entry_pathname(entry);
    const char *slash = path ? strrchr(path, '/') : NULL, *name = slash ? slash + 1 : path;
    return library->entry_filetype(entry) == AE_IFREG &&
           !(name && (strncmp(name, "._", 2) == 0 || strcmp(name, ".DS_Store") == 0));
}

static struct error *read_only_file(const struct libarchive *library, struct archive *archive,
                                    struct unpack_limits limits, byte_buffer *out)
{
    for (bool found = false;;) {
        struct archive_entry *entry;
        int status = library->read_next_header(archive, &entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        if (status < ARCHIVE_WARN)
            return damaged(library, archive);
        if (!is_content(library, entry))
            continue;
        if (found)
            return error_hint(error_new(ERROR_UNSUPPORTED, "it is an archive of several files"),
                              "unpack it, and name the one to read");
        found = true;
        TRY(read_entry(library, archive, limits, out));
    }
}

struct error *unpack(struct bytes file, struct unpack_limits limits, byte_buffer *out)
{
    struct libarchive library;
    if (!SHARED_LIBRARY_LOAD(&library, LIBARCHIVE, LIBARCHIVE_FUNCTIONS))
        return error_hint(error_new(ERROR_UNSUPPORTED, "it is compressed, and " LIBARCHIVE " is missing"),
                          "install libarchive, or unpack the file first");
    struct archive *archive = library.read_new();
    library.read_support_filter_gzip(archive);
    library.read_support_filter_zstd(archive);
    library.read_support_filter_xz(archive);
    library.read_support_filter_bzip2(archive);
    library.read_support_format_zip(archive);
    library.read_support_format_tar(archive);
    library.read_support_format_raw(archive);
    library.read_support_format_empty(archive);
    struct error *error = library.read_open_memory(archive, file.data, file.size) == ARCHIVE_OK
                              ? read_only_file(&library, archive, limits, out)
                              : damaged(&library, archive);
    library.read_free(archive);
    return error;
}

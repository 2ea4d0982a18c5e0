#include "import/unpack.h"

#include "import/slices.h"
#include "os/shared_library.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

// Linking libarchive would make every run of wick load libxml2 and ICU, so it is loaded on first need.
#define LIBARCHIVE SHARED_LIBRARY_NAME("libarchive.so.13", "archive.dll")
#define LIBARCHIVE_FUNCTIONS(X)            \
    X(archive_, read_new)                  \
    X(archive_, read_support_filter_zstd)  \
    X(archive_, read_support_filter_xz)    \
    X(archive_, read_support_filter_bzip2) \
    X(archive_, read_support_format_zip)   \
    X(archive_, read_support_format_tar)   \
    X(archive_, read_support_format_raw)   \
    X(archive_, read_support_format_empty) \
    X(archive_, read_open)                 \
    X(archive_, read_next_header)          \
    X(archive_, read_data)                 \
    X(archive_, read_free)                 \
    X(archive_, entry_filetype)            \
    X(archive_, entry_pathname)            \
    X(archive_, error_string)

struct libarchive {
    LIBARCHIVE_FUNCTIONS(SHARED_FUNCTION)
};

struct unpacker {
    struct input *packed;
    const struct input *file; // at the bottom of all layers
    uint64_t size;            // of what has come out
    struct error *(*read)(struct unpacker *unpacker, uint8_t *to, size_t room, size_t *got, bool *is_cut);
    z_stream gzip;
    bool is_between_members;
    struct libarchive library;
    struct archive *archive;
    char *name, *next_name; // of the file in hand, and of one that was found after its end
};

static bool has_at(struct bytes start, size_t at, const char *signature)
{
    return start.size >= at && slice_starts(slice_from(start, at), signature);
}

static bool is_gzip(struct input *input)
{
    return has_at(input_peek(input, 2), 0, "\x1f\x8b");
}

static bool is_archive(struct input *input)
{
    enum { TAR_SIGNATURE_AT = 257, TAR_HEADER_SIZE = 512 };
    static const char *const signatures[] = {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18", "\3757zXZ", "PK\3\4"};
    struct bytes start = input_peek(input, TAR_HEADER_SIZE);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (has_at(start, 0, signatures[i]))
            return true;
    return (has_at(start, 0, "BZh") && has_at(start, 4, "1AY&SY")) ||
           (has_at(start, TAR_SIGNATURE_AT, "ustar") && memchr(start.data, 0, TAR_SIGNATURE_AT));
}

static struct error *damaged(const char *cause)
{
    return error_hint(error_new(ERROR_CORRUPT, "cannot unpack it: %.*s", (int)strcspn(cause, "\n"), cause),
                      "copy or compress the file again");
}

// libarchive reads gzip too, but does not check its checksum.
static struct error *read_gzip(struct unpacker *unpacker, uint8_t *to, size_t room, size_t *got, bool *is_cut)
{
    z_stream *gzip = &unpacker->gzip;
    while (!*got) {
        if (unpacker->is_between_members && !is_gzip(unpacker->packed))
            return NULL;
        struct bytes packed = input_peek(unpacker->packed, 1);
        gzip->next_in = (uint8_t *)packed.data;
        gzip->avail_in = (uInt)packed.size;
        gzip->next_out = to;
        gzip->avail_out = (uInt)room;
        int status = inflate(gzip, Z_NO_FLUSH);
        input_skip(unpacker->packed, packed.size - gzip->avail_in);
        *got = room - gzip->avail_out;
        unpacker->is_between_members = status == Z_STREAM_END;
        if (status == Z_STREAM_END) {
            inflateReset(gzip);
        } else if (status == Z_BUF_ERROR) {
            *is_cut = true;
            return NULL;
        } else if (status != Z_OK) {
            return damaged(gzip->msg ? gzip->msg : zError(status));
        }
    }
    return NULL;
}

static la_ssize_t give_packed(struct archive *archive, void *packed, const void **data)
{
    (void)archive;
    struct bytes block;
    input_block(packed, &block);
    *data = block.data;
    return (la_ssize_t)block.size;
}

// libarchive tells an early end from other damage by its message alone.
static struct error *archive_failure(const struct unpacker *unpacker, bool *is_cut)
{
    const char *cause = unpacker->library.error_string(unpacker->archive);
    *is_cut = !cause || strcasestr(cause, "truncated") || strstr(cause, "No progress is possible") ||
              strstr(cause, "decompression failed (-5)");
    return *is_cut ? NULL : damaged(cause);
}

// Folders, and what macOS adds to an archive, do not count.
static bool is_content(const struct libarchive *library, struct archive_entry *entry)
{
    const char *path = library->entry_pathname(entry);
    const char *slash = path ? strrchr(path, '/') : NULL, *name = slash ? slash + 1 : path;
    return library->entry_filetype(entry) == AE_IFREG &&
           !(name && (strncmp(name, "._", 2) == 0 || strcmp(name, ".DS_Store") == 0));
}

static struct error *find_file(struct unpacker *unpacker, bool *is_found, bool *is_cut)
{
    for (*is_found = false; !*is_found;) {
        struct archive_entry *entry;
        int status = unpacker->library.read_next_header(unpacker->archive, &entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        if (status < ARCHIVE_WARN)
            return archive_failure(unpacker, is_cut);
        *is_found = is_content(&unpacker->library, entry);
        const char *path = unpacker->library.entry_pathname(entry);
        if (*is_found)
            *(unpacker->name ? &unpacker->next_name : &unpacker->name) = text_copy(path ? path : "");
    }
    return NULL;
}

static struct error *open_archive(struct unpacker *unpacker, bool *is_found, bool *is_cut)
{
    struct libarchive *library = &unpacker->library;
    if (!SHARED_LIBRARY_LOAD(library, LIBARCHIVE, LIBARCHIVE_FUNCTIONS))
        return error_hint(error_new(ERROR_UNSUPPORTED, "it is compressed, and " LIBARCHIVE " is missing"),
                          "install libarchive, or unpack the file first");
    struct archive *archive = unpacker->archive = library->read_new();
    library->read_support_filter_zstd(archive);
    library->read_support_filter_xz(archive);
    library->read_support_filter_bzip2(archive);
    library->read_support_format_zip(archive);
    library->read_support_format_tar(archive);
    library->read_support_format_raw(archive);
    library->read_support_format_empty(archive);
    return library->read_open(archive, unpacker->packed, NULL, give_packed, NULL) == ARCHIVE_OK
               ? find_file(unpacker, is_found, is_cut)
               : archive_failure(unpacker, is_cut);
}

static struct error *read_archive(struct unpacker *unpacker, uint8_t *to, size_t room, size_t *got,
                                  bool *is_cut)
{
    bool is_found = unpacker->archive;
    if (!is_found)
        TRY(open_archive(unpacker, &is_found, is_cut));
    if (!is_found)
        return NULL;
    // A larger request that meets an early end would lose what it had gathered.
    la_ssize_t size = unpacker->library.read_data(unpacker->archive, to, MIN(room, 64 * KIB));
    if (size < 0)
        return archive_failure(unpacker, is_cut);
    *got = (size_t)size;
    return size ? NULL : find_file(unpacker, &is_found, is_cut);
}

static struct error *refuse_layer(struct unpacker *unpacker, uint8_t *to, size_t room, size_t *got,
                                  bool *is_cut)
{
    (void)unpacker, (void)to, (void)room, (void)got, (void)is_cut;
    return error_hint(error_new(ERROR_LIMIT, "it is packed more than %d times over", UNPACK_MAX_LAYERS),
                      "unpack it first");
}

struct error *unpack_check_size(uint64_t size, uint64_t packed_size)
{
    if (size <= UNPACK_FREE_SIZE + UNPACK_MAX_RATIO * packed_size)
        return NULL;
    return error_hint(error_new(ERROR_LIMIT, "it unpacks to more than %zu MiB and %d times its size",
                                UNPACK_FREE_SIZE / MIB, UNPACK_MAX_RATIO),
                      "if it really is a profile, unpack it into a file or a pipe first");
}

struct error *unpack_check_entries(const struct input *input, uint64_t count)
{
    while (input->below)
        input = input->below;
    if (count <= UNPACK_FREE_ENTRIES + UNPACK_ENTRIES_PER_BYTE * MAX(input->whole.size, input->offset))
        return NULL;
    return error_hint(error_new(ERROR_LIMIT, "a list has too many entries for a file of this size"),
                      "if it really is a profile, unpack it into a file or a pipe first");
}

static struct error *read_unpacked(void *context, uint8_t *to, size_t room, size_t *got, bool *is_cut)
{
    struct unpacker *unpacker = context;
    TRY(unpacker->read(unpacker, to, room, got, is_cut));
    unpacker->size += *got;
    return unpack_check_size(unpacker->size, unpacker->file->offset);
}

static void close_unpacker(void *context)
{
    struct unpacker *unpacker = context;
    if (unpacker->archive)
        unpacker->library.read_free(unpacker->archive);
    inflateEnd(&unpacker->gzip);
    free(unpacker->name);
    free(unpacker->next_name);
    free(unpacker);
}

struct input *unpack(struct input *input)
{
    enum { GZIP_FRAMING = 16 };
    const struct input *file = input;
    for (int layers = 0; is_gzip(input) || is_archive(input); layers++) {
        struct unpacker *unpacker = NEW(struct unpacker);
        *unpacker = (struct unpacker){.packed = input, .file = file, .read = read_archive};
        if (layers == UNPACK_MAX_LAYERS)
            unpacker->read = refuse_layer;
        else if (is_gzip(input) && inflateInit2(&unpacker->gzip, MAX_WBITS + GZIP_FRAMING) == Z_OK)
            unpacker->read = read_gzip;
        input = input_create_over(input, (struct input_source){read_unpacked, close_unpacker, unpacker});
    }
    return input;
}

// Returns NULL unless a file of an archive is read there.
static struct unpacker *archive_at(const struct input *input)
{
    struct unpacker *unpacker = input->source.read == read_unpacked ? input->source.context : NULL;
    return unpacker && unpacker->name ? unpacker : NULL;
}

struct input *unpack_archive_of(struct input *input)
{
    while (input && !archive_at(input))
        input = input->below;
    return input;
}

const char *unpack_file_name(const struct input *archive)
{
    return archive_at(archive)->name;
}

bool unpack_has_more_files(const struct input *input)
{
    while (input && !(archive_at(input) && archive_at(input)->next_name))
        input = input->below;
    return input;
}

bool unpack_find_file(struct input *archive, bool (*recognise)(struct bytes start))
{
    struct unpacker *unpacker = archive_at(archive);
    for (struct bytes start;;) {
        while (input_block(archive, &start)) {
        }
        if (!unpacker->next_name || archive->error)
            return false;
        free(unpacker->name);
        unpacker->name = unpacker->next_name;
        unpacker->next_name = NULL;
        input_restart(archive);
        start = input_peek(archive, 4 * KIB);
        if (start.size && recognise(start))
            return true;
    }
}

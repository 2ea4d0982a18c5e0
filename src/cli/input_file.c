#include "cli/input_file.h"

#include "binary/mapping.h"
#include "import/import.h"
#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *input_file_name(const char *path)
{
    return !path ? DEFAULT_PROFILE : strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

struct error *input_file_failure(const struct input_file *file, struct error *error)
{
    return error_wrap(error, "cannot read %s", input_file_name(file->path));
}

static struct error *open_failure(const char *path, int code)
{
    struct error *error = error_os(code, "cannot read %s", input_file_name(path));
    if (code == ENOENT && !path)
        return error_hint(error, "make one with: wick record -- COMMAND; or name another file");
    if (code == EACCES)
        return error_hint(error, "a profile is private to the user who made it; ls -l shows who that is");
    return error;
}

static struct error *inspect(struct input_file *file)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return error_os(errno, "reading failed");
    if (S_ISDIR(status.st_mode))
        return error_hint(error_new(ERROR_UNSUPPORTED, "it is a folder"), "name the profile inside it");
    if (isatty(file->descriptor))
        return error_hint(error_new(ERROR_USAGE, "it is a terminal"), "pipe a profile in, or name a file");

    file->is_regular = S_ISREG(status.st_mode);
    if (file->is_regular && status.st_size && lseek(file->descriptor, 0, SEEK_CUR) == 0)
        error_free(mapping_open(stream_copy(file->descriptor), &file->mapped));
    if (file->mapped)
        file->mapping = mapping_bytes(file->mapped);
    return NULL;
}

struct error *input_file_open(const char *path, struct input_file *file)
{
    *file = (struct input_file){
        .path = path,
        .descriptor =
            is_standard(path) ? STDIN_FILENO : open(input_file_name(path), O_RDONLY | O_CLOEXEC | O_NOCTTY),
    };
    return file->descriptor < 0 ? open_failure(path, errno) : input_file_failure(file, inspect(file));
}

void input_file_close(struct input_file *file)
{
    mapping_close(file->mapped);
    if (file->descriptor >= 0 && !is_standard(file->path))
        close(file->descriptor);
    buffer_free(&file->content);
    *file = (struct input_file){.path = file->path, .descriptor = -1};
}

static struct error *read_descriptor(struct input_file *file, uint8_t *to, size_t room, size_t *got)
{
    ssize_t size = file->has_ended ? 0 : TEMP_FAILURE_RETRY(read(file->descriptor, to, room));
    if (size < 0)
        return error_os(errno, "reading failed");
    *got = (size_t)size;
    file->size_read += *got;
    file->has_ended = !size;
    return NULL;
}

struct error *input_file_read_more(struct input_file *file, struct progress *progress)
{
    byte_buffer *content = &file->content;
    VECTOR_RESERVE(content, content->count + MIB);
    size_t got = 0;
    TRY(read_descriptor(file, content->items + content->count, MIB, &got));
    content->count += got;
    progress_set(progress, file->size_read, 0);
    return NULL;
}

// What was read ahead comes first.
static struct error *read_for_import(void *context, uint8_t *to, size_t room, size_t *got, bool *is_cut)
{
    (void)is_cut;
    struct input_file *file = context;
    byte_buffer *content = &file->content;
    if (!content->count)
        return read_descriptor(file, to, room, got);
    *got = MIN(room, content->count);
    memcpy(to, content->items, *got);
    memmove(content->items, content->items + *got, content->count -= *got);
    return NULL;
}

struct error *input_file_import(struct input_file *file, const struct arguments *arguments,
                                struct progress *progress, struct profile **out)
{
    struct import_options options = {
        .path = file->is_regular && !is_standard(file->path) ? input_file_name(file->path) : NULL,
        .symbols = arguments ? arguments->values[OPTION_SYMBOLS] : (text_vector){0},
        .progress = progress,
    };
    struct profile *profile = NULL;
    struct error *error = import_stream((struct input_source){.read = read_for_import, .context = file},
                                        file->mapping, &options, &profile);
    if (file->mapped && mapping_has_shrunk(file->mapped)) {
        error_free(error);
        profile_destroy(profile);
        return error_hint(error_new(ERROR_CORRUPT, "it was overwritten while wick read it"),
                          "try again once it is complete");
    }
    if (!error)
        *out = profile;
    return error;
}

struct error *input_file_load(const char *path, const struct arguments *arguments, struct profile **out)
{
    CLEANUP(input_file_close) struct input_file file;
    TRY(input_file_open(path, &file));
    return input_file_failure(&file, input_file_import(&file, arguments, NULL, out));
}

#include "cli/input_file.h"

#include "base/buffer.h"
#include "cli/arguments.h"
#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *input_file_name(const char *path)
{
    return !path ? DEFAULT_PROFILE : strcmp(path, "-") == 0 ? "standard input" : path;
}

static struct error *load_stream(int descriptor, struct profile **out)
{
    CLEANUP(buffer_free) byte_buffer content = {0};
    for (bool checked = false;;) {
        VECTOR_RESERVE(&content, content.count + MIB);
        ssize_t got = read(descriptor, content.items + content.count, MIB);
        if (got < 0 && errno != EINTR)
            return error_os(errno, "reading failed");
        content.count += (size_t)MAX(got, 0);
        struct bytes so_far = {content.items, content.count};
        if (!got)
            return import_profile(so_far, out);
        if (content.count > IMPORT_MAX_STREAM_SIZE)
            return error_hint(
                error_new(ERROR_LIMIT, "the stream is longer than %zu MiB", IMPORT_MAX_STREAM_SIZE / MIB),
                "save it as a file first; plain files have no such limit");
        if (!checked && content.count >= IMPORT_START_SIZE) {
            checked = true;
            TRY(import_check_start(so_far));
        }
    }
}

static struct error *load_descriptor(int descriptor, struct profile **out)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_os(errno, "reading failed");
    if (S_ISDIR(status.st_mode))
        return error_hint(error_new(ERROR_UNSUPPORTED, "it is a folder"), "name the profile inside it");
    if (isatty(descriptor))
        return error_hint(error_new(ERROR_USAGE, "it is a terminal"), "pipe a profile in, or name a file");

    size_t size = (size_t)status.st_size;
    void *mapping = S_ISREG(status.st_mode) && size && lseek(descriptor, 0, SEEK_CUR) == 0
                        ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                        : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return load_stream(descriptor, out);
    struct error *error = import_profile((struct bytes){mapping, size}, out);
    munmap(mapping, size);
    return error;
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

struct error *input_file_load(const char *path, struct profile **out)
{
    bool is_standard = path && strcmp(path, "-") == 0;
    int descriptor =
        is_standard ? STDIN_FILENO : open(input_file_name(path), O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return open_failure(path, errno);
    struct error *error = load_descriptor(descriptor, out);
    if (!is_standard)
        close(descriptor);
    return error_wrap(error, "cannot read %s", input_file_name(path));
}

#include "os/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static struct error *read_text(int descriptor, size_t size, byte_buffer *text)
{
    VECTOR_RESERVE(text, size + 1);
    for (ssize_t got = 1; got && text->count < size; text->count += (size_t)got) {
        got = TEMP_FAILURE_RETRY(read(descriptor, text->items + text->count, size - text->count));
        if (got < 0)
            return error_os(errno, "reading failed");
    }
    text->items[text->count] = '\0';
    return memchr(text->items, 0, text->count) ? error_new(ERROR_UNSUPPORTED, "it is not text") : NULL;
}

// `handle` refers to the file without having opened it.
static struct error *read_handle(int handle, size_t max_size, struct source_file *out)
{
    struct stat status;
    struct statfs system;
    if (fstat(handle, &status) != 0 || fstatfs(handle, &system) != 0)
        return error_os(errno, "reading failed");
    if (!S_ISREG(status.st_mode) || system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC)
        return error_new(ERROR_UNSUPPORTED, "it is not a regular file");
    if ((uint64_t)status.st_size > max_size)
        return error_new(ERROR_LIMIT, "it is larger than %zu MiB", max_size / MIB);

    AUTO_FREE char *same_file = text_format("/proc/self/fd/%d", handle);
    int descriptor = open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_os(errno, "opening failed");
    struct source_file file = {.changed = status.st_mtime};
    struct error *error = read_text(descriptor, (size_t)status.st_size, &file.text);
    close(descriptor);
    if (error)
        buffer_free(&file.text);
    else
        *out = file;
    return error;
}

struct error *source_file_read(const char *path, size_t max_size, struct source_file *out)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return error_os(errno, "cannot read %s", path);
    struct error *error = read_handle(handle, max_size, out);
    close(handle);
    return error_wrap(error, "cannot read %s", path);
}

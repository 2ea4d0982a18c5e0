#include "cli/output_file.h"

#include "base/memory.h"
#include "base/path.h"
#include "os/draft.h"
#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output_file {
    int descriptor;
    bool is_standard, keeps_previous;
    char *name;   // for messages
    char *target; // the path to take, links followed; NULL if it is taken, or the file is written in place
    struct draft draft; // the file until then
};

static struct error *write_failure(const struct output_file *file, int code)
{
    if (code == EBUSY && PATH_HAS_DRIVES)
        return error_hint(error_new(ERROR_OS, "cannot write %s: another program has it open", file->name),
                          "close the program, or give -o another name");
    struct error *error = error_os(code, "cannot write %s", file->name);
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        return error_hint(error, "make room, or write to another disk with -o");
    if (code == EACCES || code == EPERM || code == EROFS || code == ENOENT || code == EISDIR)
        return error_hint(error, "give -o a file in a folder that exists and that you may write to");
    return error;
}

static struct error *open_draft(struct output_file *file, const char *path)
{
    file->target = draft_target(path);
    file->descriptor = draft_open(file->target, &file->draft);
    return file->descriptor < 0 ? write_failure(file, errno) : NULL;
}

// The descriptor of ours that `path` names, or -1. Opening it again would lose its position.
static int named_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t length = strlen(folders[i]);
        char *end;
        long number = strncmp(path, folders[i], length) == 0 ? strtol(path + length, &end, 10) : -1;
        if (number >= 0 && number < INT_MAX && end > path + length && !*end)
            return (int)number;
    }
    return -1;
}

static struct error *open_path(struct output_file *file, const char *path)
{
    int named = named_descriptor(path);
    struct stat status;
    if (named >= 0) {
        file->is_standard = named == STDOUT_FILENO;
        file->descriptor = stream_copy(named);
    } else if (stat(path, &status) != 0) {
        if (errno == ENOENT && *path_name(path))
            return open_draft(file, path);
    } else if (!S_ISREG(status.st_mode)) {
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else if (access(path, W_OK) == 0) {
        return open_draft(file, path);
    }
    return file->descriptor < 0 ? write_failure(file, errno) : NULL;
}

struct error *output_file_create(const char *path, struct output_file **out)
{
    struct output_file *file = NEW(struct output_file);
    file->descriptor = -1;
    file->name = text_copy(strcmp(path, "-") == 0 ? "standard output" : path);
    struct error *error = open_path(file, path);
    if (error)
        output_file_destroy(file);
    else
        *out = file;
    return error;
}

struct error *output_file_write(struct output_file *file, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(file->descriptor, (const char *)data + done, size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN) // another user of the same pipe made it non-blocking
            stream_room(file->descriptor, true);
        else if (errno != EINTR)
            return write_failure(file, errno);
    }
    return NULL;
}

struct error *output_file_offer(struct output_file *file, struct bytes bytes, size_t *done)
{
    for (size_t size; *done < bytes.size && (size = stream_room(file->descriptor, false)); *done += size) {
        size = MIN(size, bytes.size - *done);
        TRY(output_file_write(file, bytes.data + *done, size));
    }
    return NULL;
}

static struct error *prepare_draft(struct output_file *file)
{
    return draft_keep(file->descriptor, file->target, &file->draft) ? NULL : write_failure(file, errno);
}

static struct error *take_name(struct output_file *file)
{
    if (rename(file->draft.path, file->target) != 0)
        return write_failure(file, errno);
    free(file->draft.path);
    free(file->target);
    file->draft.path = file->target = NULL;
    return NULL;
}

// Neither the previous file nor the new one may be lost.
static struct error *take_spare_name(struct output_file *file, struct error *reason)
{
    const char *dot = strrchr(path_name(file->name), '.');
    AUTO_FREE char *name = text_format("wick-%d%s", getpid(), dot ? dot : "");
    free(file->name);
    file->name = path_beside(file->target, name);
    free(file->target);
    file->target = text_copy(file->name);
    struct error *error = take_name(file);
    if (!error)
        return error_hint(reason, "The new one is %s instead.", file->name);
    error_free(error);
    return reason;
}

struct error *output_file_retire_previous(struct output_file *file)
{
    AUTO_FREE char *old = file->target ? text_format("%s.old", file->target) : NULL;
    if (!old || access(file->target, F_OK) != 0 || rename(file->target, old) == 0)
        return NULL;
    return error_os(errno, "cannot keep the previous %s as %s", file->name, old);
}

void output_file_keep_previous(struct output_file *file)
{
    file->keeps_previous = true;
}

struct error *output_file_publish(struct output_file *file)
{
    if (!file->target)
        return NULL;
    TRY(prepare_draft(file));
    struct error *error = output_file_retire_previous(file);
    return error ? take_spare_name(file, error) : take_name(file);
}

struct error *output_file_finish(struct output_file *file)
{
    if (file->target)
        TRY(prepare_draft(file));
    // Network file systems report a full disk only now.
    int closed = close(file->descriptor);
    file->descriptor = -1;
    if (closed != 0 && errno != EINTR)
        return write_failure(file, errno);
    if (file->keeps_previous)
        error_free(output_file_retire_previous(file));
    return file->target ? take_name(file) : NULL;
}

void output_file_destroy(struct output_file *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    draft_drop(&file->draft);
    free(file->name);
    free(file->target);
    free(file);
}

const char *output_file_name(const struct output_file *file)
{
    return file->name;
}

bool output_file_is_published(const struct output_file *file)
{
    return !file->target;
}

static bool is_same_folder(const char *a, const char *b)
{
    AUTO_FREE char *folder_a = path_beside(a, ".");
    AUTO_FREE char *folder_b = path_beside(b, ".");
    struct stat status_a, status_b;
    return stat(folder_a, &status_a) == 0 && stat(folder_b, &status_b) == 0 &&
           status_a.st_dev == status_b.st_dev && status_a.st_ino == status_b.st_ino;
}

bool output_file_is_same(const struct output_file *a, const struct output_file *b)
{
    if (!a->target || !b->target)
        return (a->is_standard && b->is_standard) || strcmp(a->name, b->name) == 0;
    return (PATH_HAS_DRIVES ? strcasecmp : strcmp)(path_name(a->target), path_name(b->target)) == 0 &&
           is_same_folder(a->target, b->target);
}

bool output_file_is_terminal(const struct output_file *file)
{
    return isatty(file->descriptor);
}

bool output_file_is_standard(const struct output_file *file)
{
    return file->is_standard;
}

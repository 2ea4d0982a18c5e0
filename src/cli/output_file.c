#include "cli/output_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output_file {
    int descriptor;
    bool is_standard;
    char *name;   // for messages
    char *target; // the path to take, links followed; NULL if it is taken, or the file is written in place
    char *draft;  // the file's path until then; NULL while it has none
};

static struct error *write_failure(const struct output_file *file, int code)
{
    struct error *error = error_os(code, "cannot write %s", file->name);
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        return error_hint(error, "make room, or write to another disk with -o");
    if (code == EACCES || code == EPERM || code == EROFS || code == ENOENT || code == EISDIR)
        return error_hint(error, "give -o a file in a folder that exists and that you may write to");
    return error;
}

// The path of `name` in the folder that holds `path`.
static char *sibling(const char *path, const char *name)
{
    AUTO_FREE char *copy = text_copy(path);
    return text_format("%s/%s", dirname(copy), name);
}

// Unlike realpath, this follows a link to a file that does not exist yet.
static char *follow_links(const char *path)
{
    enum { MOST_LINKS = 40 };
    char *current = text_copy(path), link[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(current, link, sizeof link - 1)) > 0; i++) {
        link[length] = 0;
        char *next = link[0] == '/' ? text_copy(link) : sibling(current, link);
        free(current);
        current = next;
    }
    return current;
}

static long sudo_id(const char *variable)
{
    const char *text = getenv(variable);
    char *end;
    long id = text && *text ? strtol(text, &end, 10) : -1;
    return id >= 0 && id < UINT32_MAX && !*end ? id : -1;
}

static struct error *open_draft(struct output_file *file, const char *path)
{
    file->target = follow_links(path);
    // A file without a name leaves nothing behind when wick is killed, but needs /proc to get one.
    AUTO_FREE char *folder = sibling(file->target, ".");
    if (access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file->descriptor < 0) {
        AUTO_FREE char *draft = sibling(file->target, ".wick-XXXXXX");
        file->descriptor = mkostemp(draft, O_CLOEXEC);
        if (file->descriptor < 0)
            return write_failure(file, errno);
        file->draft = text_copy(draft);
    }
    return NULL;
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
        file->descriptor = fcntl(named, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else if (stat(path, &status) != 0) {
        if (errno == ENOENT && *path && path[strlen(path) - 1] != '/')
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
            poll(&(struct pollfd){.fd = file->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return write_failure(file, errno);
    }
    return NULL;
}

struct error *output_file_offer(struct output_file *file, byte_buffer *bytes)
{
    // The descriptor may be shared, so it cannot be made non-blocking. A pipe that is ready takes PIPE_BUF
    // bytes.
    struct stat status;
    bool is_regular = fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    struct pollfd ready = {.fd = file->descriptor, .events = POLLOUT};
    size_t done = 0;
    for (size_t size; done < bytes->count && poll(&ready, 1, 0) == 1; done += size) {
        size = is_regular ? bytes->count : MIN(bytes->count - done, PIPE_BUF);
        TRY(output_file_write(file, bytes->items + done, size));
    }
    if (done) {
        bytes->count -= done;
        memmove(bytes->items, bytes->items + done, bytes->count);
    }
    return NULL;
}

// Gives the draft a name, from which it can be renamed, and its owner.
static struct error *prepare_draft(struct output_file *file)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return write_failure(file, errno);
    if (!file->draft) {
        AUTO_FREE char *name = text_format(".wick-%d-%ju", getpid(), (uintmax_t)status.st_ino);
        AUTO_FREE char *draft = sibling(file->target, name);
        AUTO_FREE char *nameless = text_format("/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0)
            return write_failure(file, errno);
        file->draft = text_copy(draft);
    }
    // A file system without owners refuses, which is no reason to lose the profile.
    long user = sudo_id("SUDO_UID");
    if (geteuid() == 0 && user >= 0 &&
        fchown(file->descriptor, (uid_t)user, (gid_t)sudo_id("SUDO_GID")) != 0 && errno == EDQUOT)
        return write_failure(file, errno);
    return NULL;
}

static struct error *take_name(struct output_file *file)
{
    if (rename(file->draft, file->target) != 0)
        return write_failure(file, errno);
    free(file->draft);
    free(file->target);
    file->draft = file->target = NULL;
    return NULL;
}

// Neither the previous file nor the new one may be lost.
static struct error *take_spare_name(struct output_file *file, struct error *reason)
{
    const char *dot = strrchr(file->name, '.');
    AUTO_FREE char *name = text_format("wick-%d%s", getpid(), dot && !strchr(dot, '/') ? dot : "");
    free(file->name);
    file->name = sibling(file->target, name);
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
    return file->target ? take_name(file) : NULL;
}

void output_file_destroy(struct output_file *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->draft)
        unlink(file->draft);
    free(file->name);
    free(file->target);
    free(file->draft);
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
    AUTO_FREE char *folder_a = sibling(a, ".");
    AUTO_FREE char *folder_b = sibling(b, ".");
    struct stat status_a, status_b;
    return stat(folder_a, &status_a) == 0 && stat(folder_b, &status_b) == 0 &&
           status_a.st_dev == status_b.st_dev && status_a.st_ino == status_b.st_ino;
}

bool output_file_is_same(const struct output_file *a, const struct output_file *b)
{
    if (!a->target || !b->target)
        return (a->is_standard && b->is_standard) || strcmp(a->name, b->name) == 0;
    const char *slash_a = strrchr(a->target, '/'), *slash_b = strrchr(b->target, '/');
    return strcmp(slash_a ? slash_a + 1 : a->target, slash_b ? slash_b + 1 : b->target) == 0 &&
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

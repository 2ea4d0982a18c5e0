// Windows lets no one shorten a file that is mapped.
#include "base/memory.h"
#include "binary/mapping.h"

#include <sys/mman.h>

enum { PAGE_SIZE = 4096 };

struct mapping {
    int fd;
    struct stat status;
    uint8_t *start;
    bool is_copy;
};

static struct error *map_file(struct mapping *mapping)
{
    if (fstat(mapping->fd, &mapping->status) != 0)
        return error_os(errno, "reading its size");
    if (!S_ISREG(mapping->status.st_mode))
        return error_new(ERROR_UNSUPPORTED, "not a regular file");
    size_t size = (size_t)mapping->status.st_size;
    void *view = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, mapping->fd, 0) : NULL;
    if (view == MAP_FAILED)
        return error_os(errno, "mapping it");
    // A view cannot be longer than its file, so a zero follows only where the last page has room.
    mapping->is_copy = size % PAGE_SIZE == 0;
    mapping->start = mapping->is_copy ? memory_zeroed(size + 1, 1) : view;
    if (mapping->is_copy && size) {
        memcpy(mapping->start, view, size);
        munmap(view, size);
    }
    return NULL;
}

struct error *mapping_open(int fd, struct mapping **out)
{
    struct mapping *mapping = NEW(struct mapping);
    mapping->fd = fd;
    struct error *error = map_file(mapping);
    if (error)
        mapping_close(mapping);
    else
        *out = mapping;
    return error;
}

void mapping_close(struct mapping *mapping)
{
    if (!mapping)
        return;
    if (mapping->is_copy)
        free(mapping->start);
    else if (mapping->start)
        munmap(mapping->start, (size_t)mapping->status.st_size);
    close(mapping->fd);
    free(mapping);
}

struct bytes mapping_bytes(const struct mapping *mapping)
{
    return (struct bytes){mapping->start, (size_t)mapping->status.st_size};
}

bool mapping_changed(const struct mapping *mapping)
{
    struct stat now;
    const struct stat *then = &mapping->status;
    return fstat(mapping->fd, &now) != 0 || now.st_size != then->st_size || now.st_mtime != then->st_mtime ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

bool mapping_has_shrunk(const struct mapping *mapping)
{
    (void)mapping;
    return false;
}

#include "ingest/mapped_file.h"

#include "base/memory.h"
#include "os/clock.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, MAX_SEGMENTS = 64, MAX_PAGES_OF_SHIFT = 4 };
#define LARGEST_COPY (512 * MIB)

char *hexadecimal(struct bytes bytes)
{
    char *text = memory_zeroed(bytes.size * 2 + 1, 1);
    for (size_t i = 0; i < bytes.size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes.data[i]);
    return text;
}

static bool has_build_id(const struct image *image, struct bytes wanted)
{
    struct bytes own = image_build_id(image);
    return own.size == wanted.size && memcmp(own.data, wanted.data, own.size) == 0;
}

// Device numbers are not compared: overlayfs and btrfs give stat others than they give the mapping. An
// inode's number is reused, and its content can be overwritten, hence the time.
static bool is_same_inode(const struct stat *status, const struct process_mapping *mapping, int64_t time)
{
    int64_t now = clock_read(CLOCK_REALTIME), mapped = now - (clock_now() - time);
    int64_t modified = nanoseconds_of(status->st_mtim);
    return status->st_ino == mapping->inode && (modified <= mapped || modified > now);
}

static struct image *open_by_route(uint32_t pid, int64_t time, const struct process_mapping *mapping,
                                   int route, struct stat *status, struct error **problem)
{
    int fd = process_open_mapped(pid, mapping, route);
    if (fd < 0)
        return NULL;
    if (fstat(fd, status) != 0 || (!mapping->build_id.size && !is_same_inode(status, mapping, time))) {
        close(fd);
        return NULL;
    }
    struct image *image = NULL;
    error_free(*problem);
    *problem = image_open(fd, mapping->path, &image);
    if (!image || !mapping->build_id.size || has_build_id(image, mapping->build_id))
        return image;
    image_destroy(image);
    return NULL;
}

// Puts a file back together from its segments, given where its header is. Section headers are not loaded, so
// this gives whole stacks but only exported names. The vDSO is mapped whole.
static struct image *copy_from_memory(uint32_t pid, uint64_t base, const char *path, size_t whole_size)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (process_read(pid, base, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MAX_SEGMENTS)
        return NULL;
    size_t count = process_read(pid, base + header.e_phoff, segments, header.e_phnum * sizeof *segments) /
                   sizeof *segments;
    uint64_t size = MAX(whole_size, sizeof header), bias = base;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset > LARGEST_COPY || segment->p_filesz > LARGEST_COPY)
            return NULL;
        size = MAX(size, segment->p_offset + segment->p_filesz);
        if (!segment->p_offset)
            bias = base - segment->p_vaddr;
    }
    uint8_t *block = memory_zeroed(size, 1);
    bool is_whole = count > 0;
    if (whole_size) {
        is_whole = process_read(pid, base, block, whole_size) == whole_size;
    } else {
        for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
            if (segment->p_type == PT_LOAD)
                is_whole &= process_read(pid, bias + segment->p_vaddr, block + segment->p_offset,
                                         segment->p_filesz) == segment->p_filesz;
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        memcpy(block, &header, sizeof header);
    }
    struct image *image = NULL;
    if (is_whole)
        error_free(image_from_memory(block, size, path, &image));
    else
        free(block);
    return image;
}

// Without a build id, nothing shows that the memory still holds what was announced.
static struct image *open_in_memory(uint32_t pid, const struct process_mapping *mapping)
{
    // Some linkers load code a few pages further from the header than it lies in the file.
    for (uint64_t shift = 0; mapping->build_id.size && shift < MAX_PAGES_OF_SHIFT; shift++) {
        struct image *image =
            copy_from_memory(pid, mapping->start - mapping->offset - shift * PAGE, mapping->path, 0);
        if (image && has_build_id(image, mapping->build_id))
            return image;
        image_destroy(image);
    }
    return NULL;
}

struct error *mapped_file_open(uint32_t pid, int64_t time, const struct process_mapping *mapping,
                               struct image **out, char **identity)
{
    struct image *image = NULL;
    struct error *problem = NULL;
    struct stat status = {0};
    if (strcmp(mapping->path, "[vdso]") == 0) {
        // All 64-bit processes have the same one, and wick's own cannot have gone.
        image = copy_from_memory((uint32_t)getpid(), getauxval(AT_SYSINFO_EHDR), mapping->path,
                                 mapping->end - mapping->start);
    } else {
        for (int route = 0; route < PROCESS_FILE_ROUTES && !image; route++)
            image = open_by_route(pid, time, mapping, route, &status, &problem);
        if (!image)
            image = open_in_memory(pid, mapping);
    }
    if (!image)
        return problem ? problem
                       : error_new(ERROR_NOT_FOUND, "%s: unreadable, or gone before wick could open it",
                                   mapping->path);
    error_free(problem);
    *out = image;
    *identity = image_build_id(image).size ? hexadecimal(image_build_id(image))
                                           : text_format("%" PRId64 "@%" PRId64, (int64_t)status.st_size,
                                                         nanoseconds_of(status.st_mtim));
    return NULL;
}

#include "binary/mapping.h"

#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// The signal handler walks all mappings without a lock, so they are reused and never freed.
struct mapping {
    struct mapping *next, *next_unused;
    _Atomic(uint8_t *) start; // NULL while unused
    atomic_size_t size;
    atomic_bool lost_pages;
    int fd;
    struct timespec modified;
};

static _Atomic(struct mapping *) all_mappings;
static struct mapping *unused_mappings;
static pthread_mutex_t unused_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction previous_action;
static size_t page_size;

static bool replace_with_zeros(uint8_t *address)
{
    for (struct mapping *mapping = all_mappings; mapping; mapping = mapping->next) {
        uint8_t *start = mapping->start;
        size_t offset = (uintptr_t)address - (uintptr_t)start, size = mapping->size;
        if (!start || offset > size)
            continue;
        if (offset < size)
            mapping->lost_pages = true;
        offset -= offset % page_size;
        return mmap(start + offset, size + 1 - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                    0) != MAP_FAILED;
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    bool is_fault = info->si_code > 0;
    if (!is_fault || !replace_with_zeros(info->si_addr)) {
        // A fault recurs by itself, now under the handler that was there before.
        sigaction(number, &previous_action, NULL);
        if (!is_fault)
            (void)raise(number);
    }
    errno = saved_errno;
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &previous_action);
}

static struct mapping *take_unused(void)
{
    pthread_mutex_lock(&unused_lock);
    struct mapping *mapping = unused_mappings;
    if (mapping) {
        unused_mappings = mapping->next_unused;
    } else {
        mapping = NEW(struct mapping);
        mapping->next = all_mappings;
        all_mappings = mapping;
    }
    pthread_mutex_unlock(&unused_lock);
    return mapping;
}

static struct error *map_file(int fd, struct mapping **out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_os(errno, "reading its size");
    if (!S_ISREG(status.st_mode))
        return error_new(ERROR_UNSUPPORTED, "not a regular file");
    void *start = mmap(NULL, (size_t)status.st_size + 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return error_os(errno, "mapping it");

    struct mapping *mapping = take_unused();
    mapping->fd = fd;
    mapping->modified = status.st_mtim;
    mapping->lost_pages = false;
    mapping->size = (size_t)status.st_size;
    mapping->start = start;
    *out = mapping;
    return NULL;
}

struct error *mapping_open(int fd, struct mapping **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    struct error *error = map_file(fd, out);
    if (error)
        close(fd);
    return error;
}

void mapping_close(struct mapping *mapping)
{
    if (!mapping)
        return;
    munmap(atomic_exchange(&mapping->start, NULL), mapping->size + 1);
    close(mapping->fd);
    pthread_mutex_lock(&unused_lock);
    mapping->next_unused = unused_mappings;
    unused_mappings = mapping;
    pthread_mutex_unlock(&unused_lock);
}

struct bytes mapping_bytes(const struct mapping *mapping)
{
    return (struct bytes){mapping->start, mapping->size};
}

bool mapping_changed(const struct mapping *mapping)
{
    struct stat status;
    return mapping->lost_pages || fstat(mapping->fd, &status) != 0 ||
           (size_t)status.st_size != mapping->size || status.st_mtim.tv_sec != mapping->modified.tv_sec ||
           status.st_mtim.tv_nsec != mapping->modified.tv_nsec;
}

bool mapping_has_shrunk(const struct mapping *mapping)
{
    struct stat status;
    return mapping->lost_pages ||
           (fstat(mapping->fd, &status) == 0 && (size_t)status.st_size < mapping->size);
}

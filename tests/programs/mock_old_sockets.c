// A library to preload, with which all Unix sockets have one protocol's name, as before Linux 5.15.
#define _GNU_SOURCE
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    ssize_t length = syscall(SYS_getxattr, path, name, value, size);
    if (size && length == sizeof "UNIX-STREAM" && memcmp(value, "UNIX-STREAM", (size_t)length) == 0) {
        strncpy(value, "UNIX", (size_t)length);
        return sizeof "UNIX";
    }
    return length;
}

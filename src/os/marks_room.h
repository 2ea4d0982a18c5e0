// Room on the disk for the next lines of $WICK_MARKS, so that appending them works though the disk fills.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef FALLOC_FL_KEEP_SIZE
#include <sys/resource.h>

// Returns false if the disk is full already.
static inline bool marks_room_reserve(int fd, uint64_t offset)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return true; // passing it would bring SIGXFSZ
    return fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, 128 << 10) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}
#endif

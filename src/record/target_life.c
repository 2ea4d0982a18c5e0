#include "record/target_life.h"

#include "os/process_list.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

void target_life_open(const struct record_target *target, struct target_life *life)
{
    *life = (struct target_life){.target = target};
    if (target->kind == TARGET_PROCESSES)
        VECTOR_EACH (pid, &target->pids)
            VECTOR_PUSH(&life->handles, (int)syscall(SYS_pidfd_open, *pid, 0));
}

void target_life_close(struct target_life *life)
{
    VECTOR_EACH (handle, &life->handles)
        if (*handle >= 0)
            close(*handle);
    VECTOR_FREE(&life->handles);
}

int target_life_fd(const struct target_life *life)
{
    return life->ended < life->handles.count ? life->handles.items[life->ended] : -1;
}

static bool has_next_ended(const struct target_life *life)
{
    struct pollfd handle = {.fd = target_life_fd(life), .events = POLLIN};
    return handle.fd >= 0 ? poll(&handle, 1, 0) > 0
                          : !process_live_thread(life->target->pids.items[life->ended]);
}

bool target_life_is_over(struct target_life *life)
{
    if (life->target->kind == TARGET_CGROUP)
        return access(life->target->cgroup, F_OK) != 0 && errno == ENOENT;
    while (life->ended < life->handles.count && has_next_ended(life))
        life->ended++;
    return life->ended && life->ended == life->handles.count;
}

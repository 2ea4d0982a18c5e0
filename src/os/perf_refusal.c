#include "os/perf_refusal.h"

#include "os/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

struct error *perf_refusal(int code)
{
    struct error *error = error_os(code, "the kernel refuses to sample the program (perf_event_open)");
    int64_t paranoia = machine_setting("perf_event_paranoid", 2);
    bool is_denied = code == EACCES || code == EPERM;
    if (code == EMFILE)
        return error;
    if (code == EACCES && paranoia > 2)
        return error_hint(error,
                          "kernel.perf_event_paranoid is %" PRId64 ", which forbids it to ordinary users.\n"
                          "Run wick with sudo, or allow it: sudo sysctl kernel.perf_event_paranoid=2",
                          paranoia);
    if ((is_denied || code == ENOSYS) && machine_has_seccomp_filter())
        return error_hint(error, "A seccomp filter, such as a container's, forbids the call.\n"
                                 "With Docker or Podman, allow it: --cap-add PERFMON");
    if (is_denied)
        return error_hint(error,
                          "kernel.perf_event_paranoid (%" PRId64 ") allows it, so a security module such as "
                          "SELinux forbids it, or the program is not yours to watch. Run wick with sudo.",
                          paranoia);
    return error_hint(error, "wick needs Linux 5.4 or later, built with CONFIG_PERF_EVENTS.");
}

struct error *perf_wide_refusal(int code, uint32_t cpu, const char *cgroup)
{
    if (code == ENODEV)
        return error_hint(error_os(code, "CPU %" PRIu32 " has just gone offline", cpu), "Try again.");
    if (cgroup && (code == ENOENT || code == EBADF || code == EINVAL))
        return error_hint(
            error_os(code, "the kernel cannot sample the cgroup %s", cgroup),
            "It has been removed, the kernel was built without CONFIG_CGROUP_PERF, or cgroup v2 "
            "has never had a controller enabled at its root.\nAttach to its processes with -p.");
    if (code != EACCES)
        return perf_refusal(code);
    return error_hint(
        error_os(code, "recording %s needs privilege", cgroup ? "a cgroup" : "the whole system"),
        "Run wick with sudo (in a container: --cap-add PERFMON), or record processes of your "
        "own with -p.\n"
        "To allow it to every user: sudo sysctl kernel.perf_event_paranoid=0");
}

struct error *perf_trace_refusal(int code, const char *name)
{
    if (code == EMFILE || (!name && code != EACCES))
        return perf_refusal(code);
    if (code == EINVAL || code == ENOENT || code == ENOMEM || (code == EPERM && !geteuid()))
        return error_hint(error_os(code, "the kernel refuses to record the event %s", name), "Leave it out.");
    return error_hint(error_os(code, "recording %s needs privilege", name ? name : "events"),
                      "Run wick with sudo (in a container: --cap-add PERFMON).");
}

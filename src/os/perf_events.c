#include "os/perf_events.h"

#include "os/clock.h"
#include "os/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// A ring reserves a sample's full size however little of the stack there is, so the size of the copy decides
// how long the reader may be away. Stacks past the copy can still be joined; lost samples are gone.
enum { LARGEST_STACK = 65528, SMALLEST_STACK = 8192, FEWEST_SAMPLES = 4 };
#define WANTED_SLACK (60 * MILLISECOND)
#define LEAST_SLACK (12 * MILLISECOND)
#define SMALLEST_BUFFER (64 * KIB)
#define LARGEST_CHOSEN_BUFFER (64 * MIB)
#define LARGEST_CHOSEN_TOTAL (1024 * MIB)
#define LARGEST_CHANGES_BUFFER (256 * KIB)

static size_t round_up_to_power_of_two(size_t size)
{
    size_t power = SMALLEST_BUFFER;
    while (power < size)
        power *= 2;
    return power;
}

static size_t choose_buffer_size(const struct perf_request *request, size_t cpu_count)
{
    if (request->buffer_size)
        return round_up_to_power_of_two(request->buffer_size);
    size_t samples = (size_t)MAX(WANTED_SLACK / request->period, 32);
    size_t size = MIN(round_up_to_power_of_two(samples * PERF_MAX_RECORD_SIZE), LARGEST_CHOSEN_BUFFER);
    while (size > MIB && size * cpu_count > LARGEST_CHOSEN_TOTAL)
        size /= 2;
    return size;
}

static size_t choose_stack_size(const struct perf_request *request, size_t buffer_size)
{
    size_t samples = (size_t)MAX(LEAST_SLACK / request->period, FEWEST_SAMPLES);
    size_t size = MIN(buffer_size / samples, LARGEST_STACK);
    return MAX(size, SMALLEST_STACK) & ~(size_t)7;
}

static struct perf_event_attr common_attributes(size_t buffer_size)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID,
        .sample_id_all = 1,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = RECORDING_CLOCK,
        // Waking the reader interrupts the program, so it is only a safety net under the reader's own timer.
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(buffer_size / 4),
    };
}

static int open_event(struct perf_event_attr *attributes, uint32_t pid, uint32_t cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, (pid_t)pid, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_samples(const struct perf_request *request, const struct perf_events *events, uint32_t cpu)
{
    struct perf_event_attr attributes = common_attributes(events->buffer_size);
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = (uint64_t)request->period;
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = request->register_mask;
    attributes.sample_stack_user = (uint32_t)events->stack_size;
    attributes.context_switch = 1;
    if (events->has_kernel) {
        attributes.exclude_kernel = 0;
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attributes.exclude_callchain_user = 1;
    }
    return open_event(&attributes, request->pid, cpu);
}

static int open_changes(const struct perf_request *request, size_t buffer_size, uint32_t cpu)
{
    struct perf_event_attr attributes = common_attributes(buffer_size);
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
    attributes.build_id = 1;
    int fd = open_event(&attributes, request->pid, cpu);
    if (fd >= 0 || errno != EINVAL)
        return fd;
    attributes.build_id = 0; // before Linux 5.12
    return open_event(&attributes, request->pid, cpu);
}

static struct error *explain_refusal(int code)
{
    struct error *error = error_os(code, "the kernel refuses to sample the program (perf_event_open)");
    int64_t paranoia = machine_setting("perf_event_paranoid", 2);
    bool is_denied = code == EACCES || code == EPERM;
    if (code == EMFILE)
        return error_hint(error, "wick needs two open files for each CPU. Raise the limit: ulimit -n 4096");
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
    return error_hint(error, "wick needs Linux 4.3 or later, built with CONFIG_PERF_EVENTS.");
}

// Sets `*is_too_large`, and returns no error, if the rings do not fit in the memory that may be locked.
static struct error *open_cpu(const struct perf_request *request, struct perf_events *events,
                              struct perf_cpu *cpu, bool *is_too_large)
{
    int fd = open_samples(request, events, cpu->number);
    if (fd < 0 && events->has_kernel && (errno == EACCES || errno == EPERM) && cpu == events->cpus.items) {
        events->has_kernel = false;
        fd = open_samples(request, events, cpu->number);
    }
    if (fd < 0)
        return explain_refusal(errno);
    ioctl(fd, PERF_EVENT_IOC_ID, &cpu->first_timer);
    *is_too_large = perf_ring_map(fd, events->buffer_size, &cpu->samples) != 0;
    if (*is_too_large)
        return NULL;

    size_t changes_size = MIN(events->buffer_size / 2, LARGEST_CHANGES_BUFFER);
    fd = open_changes(request, changes_size, cpu->number);
    if (fd < 0)
        return explain_refusal(errno);
    *is_too_large = perf_ring_map(fd, changes_size, &cpu->changes) != 0;
    return NULL;
}

static void close_rings(struct perf_events *events)
{
    VECTOR_EACH (cpu, &events->cpus) {
        perf_ring_close(&cpu->samples);
        perf_ring_close(&cpu->changes);
    }
}

static struct error *check_rate(int64_t period)
{
    int64_t rate = SECOND / period, highest = machine_setting("perf_event_max_sample_rate", INT64_MAX);
    if (rate <= highest)
        return NULL;
    return error_hint(
        error_new(ERROR_LIMIT, "the kernel allows at most %" PRId64 " samples a second", highest),
        "Lower -F, or raise the limit: sudo sysctl kernel.perf_event_max_sample_rate=%" PRId64, rate);
}

struct error *perf_events_open(const struct perf_request *request, struct perf_events *events)
{
    *events = (struct perf_events){.has_kernel = true};
    TRY(check_rate(request->period));
    u32_vector numbers = {0};
    machine_online_cpus(&numbers);
    VECTOR_EACH (number, &numbers)
        VECTOR_PUSH(&events->cpus, {.number = *number});
    VECTOR_FREE(&numbers);

    // What is left of the allowance cannot be read, since the user's other recordings draw on it too.
    events->wanted_buffer_size = choose_buffer_size(request, events->cpus.count);
    for (size_t size = events->wanted_buffer_size; size >= SMALLEST_BUFFER; size /= 2) {
        events->buffer_size = size;
        events->stack_size = choose_stack_size(request, size);
        bool is_too_large = false;
        for (size_t i = 0; i < events->cpus.count && !is_too_large; i++)
            TRY(open_cpu(request, events, &events->cpus.items[i], &is_too_large));
        if (!is_too_large)
            return NULL;
        close_rings(events);
    }
    return error_hint(error_new(ERROR_LIMIT, "no locked memory is left for the kernel's sample buffers"),
                      "End your other recordings, raise ulimit -l, or allow more: "
                      "sudo sysctl kernel.perf_event_mlock_kb=8192");
}

void perf_events_stop(struct perf_events *events)
{
    VECTOR_EACH (cpu, &events->cpus) {
        ioctl(cpu->samples.fd, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(cpu->changes.fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

void perf_events_close(struct perf_events *events)
{
    close_rings(events);
    VECTOR_FREE(&events->cpus);
}

int64_t perf_cpu_time(const struct perf_cpu *cpu)
{
    int64_t time;
    return read(cpu->samples.fd, &time, sizeof time) == sizeof time ? time : 0;
}

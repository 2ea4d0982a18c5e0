#include "os/perf_events.h"

#include "os/clock.h"
#include "os/machine.h"
#include "os/perf_refusal.h"
#include "os/perf_traces.h"

#include <errno.h>
#include <fcntl.h>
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
#define SMALLEST_BUFFER_BESIDE_COPIER (256 * KIB)
#define LARGEST_CHOSEN_BUFFER (64 * MIB)
#define LARGEST_CHOSEN_TOTAL (1024 * MIB)
#define LARGEST_CHANGES_BUFFER (256 * KIB)
#define LARGEST_SWITCHES_BUFFER MIB
// A call chain takes its room from the copy, and systems that profile Java often allow very long ones.
enum { LONGEST_CHAIN = 200 };
enum { RINGS_PER_CPU = 4 };
enum { SPARE_FILES = 128 }; // for the programs and libraries that samples fall in

static size_t round_up_to_power_of_two(size_t size)
{
    size_t power = SMALLEST_BUFFER;
    while (power < size)
        power *= 2;
    return power;
}

static size_t choose_buffer_size(const struct perf_request *request, size_t cpu_count)
{
    if (request->copier) // its own rings take what is large
        return MAX(stack_copier_figures(request->copier).ring_size / 8, SMALLEST_BUFFER_BESIDE_COPIER);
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

static struct perf_event_attr common_attributes(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID,
        .sample_id_all = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = RECORDING_CLOCK,
    };
}

// When a thread gives its CPU to its child or sibling, the kernel trades their timers rather than restart
// one. A part-run timer then dies with a short-lived child, and its parent is sampled too seldom. Since
// Linux 6.12, one inherited event that asks for its own count in samples stops the trading, even if it never
// takes any.
static struct perf_event_attr keeping_timers(struct perf_event_attr attributes)
{
    attributes.inherit = 1;
    attributes.sample_type |= PERF_SAMPLE_READ;
    return attributes;
}

// An event of wick's own thread that records nothing. Returns -1 on failure.
static int open_silent(struct perf_event_attr attributes, int cpu)
{
    attributes.disabled = 1;
    return (int)syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// Returns errno, or 0.
static int try_opening(struct perf_event_attr attributes)
{
    int fd = open_silent(attributes, -1);
    return fd < 0 ? errno : close(fd);
}

static bool is_allowed(struct perf_event_attr attributes)
{
    return !try_opening(attributes);
}

// A ring belongs to an event of wick's own, so that it outlives any thread that writes to it. Sets
// `*is_too_large`, and returns no error, if it does not fit in the memory that may be locked.
static struct error *open_ring(uint32_t cpu, size_t size, struct perf_ring *ring, bool *is_too_large)
{
    struct perf_event_attr attributes = common_attributes();
    // Waking the reader interrupts the program, so it is only a safety net under the reader's own timer.
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)(size / 4);
    int fd = open_silent(attributes, (int)cpu);
    if (fd < 0)
        return perf_refusal(errno);
    *is_too_large |= perf_ring_map(fd, size, ring) != 0;
    return NULL;
}

static struct error *open_rings(struct perf_events *events, bool *is_too_large)
{
    size_t changes_size = MAX(MIN(events->buffer_size / 2, LARGEST_CHANGES_BUFFER), (size_t)getpagesize());
    size_t switches_size =
        events->request.scope == PERF_WIDE ? MIN(events->buffer_size, LARGEST_SWITCHES_BUFFER) : changes_size;
    VECTOR_EACH (cpu, &events->cpus) {
        if (cpu->is_sampled)
            TRY(open_ring(cpu->number, events->buffer_size, &cpu->samples, is_too_large));
        if (cpu->is_sampled && events->request.tracepoints)
            TRY(open_ring(cpu->number, events->trace_buffer_size, &cpu->traces, is_too_large));
        VECTOR_COVER(&cpu->counter_rings, events->counters.count);
        for (size_t i = 0; cpu->is_sampled && i < events->counters.count; i++)
            if (sampled_counter_part(&events->counters.items[i], cpu->number))
                TRY(open_ring(cpu->number, events->trace_buffer_size, &cpu->counter_rings.items[i],
                              is_too_large));
        if (events->request.wants_every_switch && (!cpu->is_sampled || events->request.scope == PERF_WIDE))
            TRY(open_ring(cpu->number, switches_size, &cpu->switches, is_too_large));
        TRY(open_ring(cpu->number, changes_size, &cpu->changes, is_too_large));
        if (*is_too_large)
            break;
    }
    return NULL;
}

static void close_rings(struct perf_events *events)
{
    VECTOR_EACH (cpu, &events->cpus) {
        perf_ring_close(&cpu->samples);
        perf_ring_close(&cpu->changes);
        perf_ring_close(&cpu->traces);
        perf_ring_close(&cpu->switches);
        VECTOR_EACH (ring, &cpu->counter_rings)
            perf_ring_close(ring);
        VECTOR_FREE(&cpu->counter_rings);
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

static void list_cpus(struct perf_events *events)
{
    u32_vector online = {0};
    machine_online_cpus(&online);
    const u32_vector *chosen = events->request.cpus;
    VECTOR_EACH (number, &online)
        VECTOR_PUSH(&events->cpus,
                    {.number = *number, .is_sampled = !chosen->count || u32_vector_has(chosen, *number)});
    VECTOR_FREE(&online);
}

struct error *perf_events_open(const struct perf_request *request, struct perf_events *events)
{
    struct perf_event_attr with_kernel = common_attributes(), with_build_ids = with_kernel;
    with_kernel.exclude_kernel = 0;
    with_build_ids.build_id = 1; // since Linux 5.12
    *events = (struct perf_events){.request = *request, .clock_offset = machine_clock_offset()};
    TRY(check_rate(request->period));
    events->has_kernel = is_allowed(with_kernel);
    events->longest_chain = machine_setting("perf_event_max_stack", 0) > LONGEST_CHAIN ? LONGEST_CHAIN : 0;
    events->has_build_ids = is_allowed(with_build_ids);
    events->keeps_timers = is_allowed(keeping_timers(common_attributes()));
    if (request->tracepoints && !events->has_kernel)
        return perf_trace_refusal(try_opening(with_kernel), NULL);
    events->counts_losses =
        (request->tracepoints || request->counters) && is_allowed(perf_counting_losses(common_attributes()));
    list_cpus(events);
    TRY(perf_counters_choose(events, common_attributes()));

    // What is left of the allowance cannot be read, since the user's other recordings draw on it too.
    size_t cpu_count = request->cpus->count ? request->cpus->count : events->cpus.count;
    events->wanted_buffer_size = choose_buffer_size(request, cpu_count);
    size_t trace_rings = cpu_count * ((request->tracepoints != NULL) + events->counters.count);
    size_t trace_size =
        trace_rings ? round_up_to_power_of_two(perf_traces_buffer_size(request, trace_rings)) : 0;
    for (size_t most = MAX(events->wanted_buffer_size, trace_size); most >= SMALLEST_BUFFER; most /= 2) {
        events->buffer_size = MIN(events->wanted_buffer_size, most);
        events->stack_size = request->copier ? 0 : choose_stack_size(request, events->buffer_size);
        events->trace_buffer_size = MIN(trace_size, most);
        events->trace_stack_size = perf_traces_stack_size(events->trace_buffer_size);
        bool is_too_large = false;
        TRY(open_rings(events, &is_too_large));
        if (!is_too_large)
            return NULL;
        close_rings(events);
    }
    return error_hint(error_new(ERROR_LIMIT, "no locked memory is left for the kernel's sample buffers"),
                      "End your other recordings, raise ulimit -l, or allow more: "
                      "sudo sysctl kernel.perf_event_mlock_kb=8192");
}

// Whom an event is for, in the terms of perf_event_open.
struct subject {
    pid_t pid;
    unsigned long flags;
};

static bool is_thread(struct subject subject)
{
    return subject.pid >= 0 && !(subject.flags & PERF_FLAG_PID_CGROUP);
}

static int open_into(const struct perf_events *events, struct perf_event_attr attributes,
                     struct subject subject, uint32_t cpu, const struct perf_ring *ring)
{
    attributes.inherit = is_thread(subject);
    if (is_thread(subject) && !attributes.disabled)
        attributes.disabled = attributes.enable_on_exec = events->request.scope == PERF_FROM_EXEC;
    return (int)syscall(SYS_perf_event_open, &attributes, subject.pid, (int)cpu, ring->fd,
                        subject.flags | PERF_FLAG_FD_CLOEXEC | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
}

static int open_samples(const struct perf_events *events, struct subject subject, const struct perf_cpu *cpu)
{
    const struct perf_request *request = &events->request;
    struct perf_event_attr attributes = common_attributes();
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = (uint64_t)request->period;
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = request->register_mask;
    attributes.sample_stack_user = (uint32_t)events->stack_size;
    attributes.context_switch = is_thread(subject);
    attributes.exclude_idle = !is_thread(subject);
    // Without a copier, the user's part of the chain is the only way from the stack of Go's runtime to a
    // goroutine's.
    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_user = request->copier || UNWIND_HOST_HAS_LINK_REGISTER;
    attributes.sample_max_stack = attributes.exclude_callchain_user ? 0 : events->longest_chain;
    attributes.exclude_kernel = attributes.exclude_callchain_kernel = !events->has_kernel;
    return open_into(events, attributes, subject, cpu->number, &cpu->samples);
}

static int open_changes(const struct perf_events *events, struct subject subject, const struct perf_cpu *cpu)
{
    struct perf_event_attr attributes = common_attributes();
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
    attributes.build_id = events->has_build_ids;
    if (events->keeps_timers)
        attributes = keeping_timers(attributes);
    return open_into(events, attributes, subject, cpu->number, &cpu->changes);
}

static int open_switches(const struct perf_events *events, struct subject subject, const struct perf_cpu *cpu)
{
    struct perf_event_attr attributes = common_attributes();
    attributes.context_switch = 1;
    return open_into(events, attributes, subject, cpu->number, &cpu->switches);
}

static int open_stand_in(const struct perf_events *events, struct subject subject, const struct perf_cpu *cpu)
{
    struct perf_event_attr attributes = common_attributes();
    attributes.context_switch = attributes.disabled = 1;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return open_into(events, attributes, subject, cpu->number, &cpu->samples);
}

// Returns errno, or 0. `*fd` is -1 if the event could not be opened.
static int open_timer(const struct perf_events *events, struct subject subject, const struct perf_cpu *cpu,
                      int *fd, uint64_t *id)
{
    const struct stack_copier *copier = events->request.copier;
    *fd = open_samples(events, subject, cpu);
    bool has_failed = *fd < 0 || ioctl(*fd, PERF_EVENT_IOC_ID, id) != 0 ||
                      (copier && ioctl(*fd, PERF_EVENT_IOC_SET_BPF, stack_copier_program(copier)) != 0);
    return has_failed ? errno : 0;
}

static int open_traces(struct perf_events *events, struct subject subject, const struct perf_cpu *cpu,
                       u32_vector *fds)
{
    VECTOR_EACH (place, &events->request.tracepoints->opened) {
        const struct tracepoint *tracepoint = &events->request.tracepoints->list.items[*place];
        int fd = open_into(events, perf_traces_attributes(events, tracepoint, common_attributes()), subject,
                           cpu->number, &cpu->traces);
        if (fd < 0) {
            // The watch's first event has just been allowed, so any other cause lies in the tracepoint.
            events->refused = errno == ESRCH || errno == ENODEV || errno == EACCES ? NULL : tracepoint;
            return errno;
        }
        perf_traces_filter(events, tracepoint, fd);
        VECTOR_PUSH(fds, (uint32_t)fd);
    }
    return 0;
}

static int open_counters(struct perf_events *events, struct subject subject, const struct perf_cpu *cpu,
                         struct perf_watch *watch)
{
    for (size_t i = 0; i < events->counters.count; i++) {
        VECTOR_PUSH(&watch->counters, -1);
        if (!perf_cpu_samples_counter(cpu, i))
            continue;
        const struct sampled_counter *counter = &events->counters.items[i];
        struct perf_event_attr attributes = sampled_counter_part(counter, cpu->number)->attributes;
        attributes.sample_stack_user = sampled_counter_stack_size(events, counter);
        watch->counters.items[i] =
            open_into(events, attributes, subject, cpu->number, &cpu->counter_rings.items[i]);
        if (watch->counters.items[i] < 0) {
            events->refused_counter = errno == ESRCH || errno == EACCES ? NULL : counter;
            return errno;
        }
    }
    return 0;
}

// NULL if the last watch failed for the sake of no one event.
static struct error *refusal_of_event(const struct perf_events *events, int failure)
{
    return events->refused           ? perf_trace_refusal(failure, events->refused->name)
           : events->refused_counter ? perf_counter_refusal(failure, events->refused_counter)
                                     : NULL;
}

// Returns errno, or 0. The samples come last, so that no thread inherits them without the rest.
static int watch(struct perf_events *events, struct subject subject, struct perf_cpu *cpu)
{
    struct perf_watch watch = {.samples = -1,
                               .switches = -1,
                               .stand_in = -1,
                               .changes = open_changes(events, subject, cpu),
                               .tid = (uint32_t)subject.pid};
    if (watch.changes < 0)
        return errno;
    int failure = cpu->traces.control ? open_traces(events, subject, cpu, &watch.traces) : 0;
    if (!failure)
        failure = open_counters(events, subject, cpu, &watch);
    if (cpu->switches.control && !failure) {
        watch.switches = open_switches(events, subject, cpu);
        failure = watch.switches < 0 ? errno : 0;
    }
    if (cpu->is_sampled && perf_events_can_share_timers(events) && !failure) {
        watch.stand_in = open_stand_in(events, subject, cpu);
        failure = watch.stand_in < 0 ? errno : 0;
    }
    if (cpu->is_sampled && !failure)
        failure = open_timer(events, subject, cpu, &watch.samples, &watch.id);
    VECTOR_PUSH(&cpu->watches, watch);
    return failure;
}

struct error *perf_events_reserve(const struct perf_events *events, size_t thread_count)
{
    size_t each = 0, traced = events->request.tracepoints ? events->request.tracepoints->opened.count : 0;
    traced += events->counters.count;
    VECTOR_EACH (cpu, &events->cpus)
        each += 1 + (cpu->switches.control != NULL) +
                cpu->is_sampled * (1 + perf_events_can_share_timers(events) + traced);
    size_t needed = thread_count * each + events->cpus.count * (RINGS_PER_CPU + events->counters.count) +
                    SPARE_FILES,
           limit = machine_allow_open_files(needed);
    if (needed <= limit)
        return NULL;
    if (traced)
        return error_hint(error_new(ERROR_LIMIT,
                                    "recording these events takes %zu open files, and the limit is %zu",
                                    needed, limit),
                          "Each takes one for each thread and CPU. Choose fewer events, or with -C fewer "
                          "CPUs, or record a cgroup, which counts as one thread.");
    return error_hint(
        error_new(ERROR_LIMIT, "watching %zu threads on %zu CPUs takes %zu open files, and the limit is %zu",
                  thread_count, events->cpus.count, needed, limit),
        "Run wick with sudo, or raise this shell's limit: sudo prlimit --pid $$ --nofile=%zu", needed * 2);
}

struct error *perf_events_watch_thread(struct perf_events *events, uint32_t tid)
{
    VECTOR_EACH (cpu, &events->cpus) {
        int failure = watch(events, (struct subject){.pid = (pid_t)tid}, cpu);
        if (failure) {
            TRY(refusal_of_event(events, failure));
            return perf_refusal(failure);
        }
    }
    return NULL;
}

struct error *perf_events_watch_all(struct perf_events *events, const char *cgroup)
{
    struct subject subject = {.pid = -1};
    if (events->request.copier)
        stack_copier_take_everyone(events->request.copier);
    if (cgroup) {
        subject = (struct subject){open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC), PERF_FLAG_PID_CGROUP};
        if (subject.pid < 0)
            return error_os(errno, "opening the cgroup %s", cgroup);
    }
    struct error *error = NULL;
    for (size_t i = 0; i < events->cpus.count && !error; i++) {
        int failure = watch(events, subject, &events->cpus.items[i]);
        if (failure && !(error = refusal_of_event(events, failure)))
            error = perf_wide_refusal(failure, events->cpus.items[i].number, cgroup);
    }
    if (cgroup)
        close(subject.pid);
    return error;
}

static void close_watch(struct perf_watch *watch)
{
    int *all[] = {&watch->samples, &watch->changes, &watch->switches, &watch->stand_in};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (*all[i] >= 0)
            close(*all[i]);
        *all[i] = -1;
    }
    VECTOR_EACH (fd, &watch->traces)
        close((int)*fd);
    VECTOR_FREE(&watch->traces);
    VECTOR_EACH (fd, &watch->counters)
        if (*fd >= 0)
            close(*fd);
    VECTOR_FREE(&watch->counters);
}

static void turn(int fd, bool is_on)
{
    if (fd >= 0)
        ioctl(fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool perf_cpu_start_timer(const struct perf_events *events, struct perf_cpu *cpu)
{
    if (cpu->timer_id) {
        turn(cpu->timer, true);
    } else if (open_timer(events, (struct subject){.pid = -1}, cpu, &cpu->timer, &cpu->timer_id)) {
        if (cpu->timer >= 0)
            close(cpu->timer);
        cpu->timer_id = 0;
    }
    return cpu->timer_id;
}

void perf_cpu_stop_timer(const struct perf_cpu *cpu)
{
    turn(cpu->timer, false);
}

void perf_cpu_use_own_timers(const struct perf_cpu *cpu, bool is_on)
{
    VECTOR_EACH (watch, &cpu->watches)
        turn(watch->samples, is_on);
}

void perf_cpu_use_stand_ins(const struct perf_cpu *cpu, bool is_on)
{
    VECTOR_EACH (watch, &cpu->watches)
        turn(watch->stand_in, is_on);
}

void perf_cpu_unwatch(struct perf_cpu *cpu, uint64_t id)
{
    for (size_t i = cpu->watches.count; i--;)
        if (cpu->watches.items[i].id == id) {
            close_watch(&cpu->watches.items[i]);
            return;
        }
}

void perf_events_stop(struct perf_events *events)
{
    perf_traces_stop(events);
    VECTOR_EACH (cpu, &events->cpus) {
        VECTOR_EACH (watch, &cpu->watches)
            close_watch(watch);
        VECTOR_FREE(&cpu->watches);
        if (cpu->timer_id)
            close(cpu->timer);
        cpu->timer_id = 0;
    }
}

void perf_events_close(struct perf_events *events)
{
    perf_events_stop(events);
    close_rings(events);
    VECTOR_FREE(&events->cpus);
    perf_counters_free(events);
}

static int64_t time_of(const struct perf_watch *watch)
{
    int64_t time;
    return read(watch->samples, &time, sizeof time) == sizeof time ? time : 0;
}

int64_t perf_cpu_time(const struct perf_cpu *cpu)
{
    int64_t time = 0;
    VECTOR_EACH (watch, &cpu->watches) {
        struct {
            int64_t count, running;
        } stand_in;
        time += time_of(watch);
        if (cpu->timer_id && read(watch->stand_in, &stand_in, sizeof stand_in) == sizeof stand_in)
            time += stand_in.running;
    }
    return time;
}

const struct perf_watch *perf_cpu_running(const struct perf_cpu *cpu)
{
    VECTOR_EACH (watch, &cpu->watches) {
        int64_t before = time_of(watch);
        if (before && time_of(watch) > before)
            return watch;
    }
    return NULL;
}

#include "os/perf_counters.h"

#include "os/machine.h"
#include "os/perf_refusal.h"
#include "os/perf_traces.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_COUNTERS = 64 };
#define SHORTEST_CLOCK_PERIOD (10 * MICROSECOND) // the kernel would lengthen a shorter one in silence
// The kernel cuts a stack to fill a record's 64 KB, and then adds the interrupt's registers unchecked: the
// size wraps around. This leaves room for them, and for the kernel's call chain.
#define LARGEST_PRECISE_STACK (56 * KIB)

static bool is_software(const struct counter_part *part)
{
    return part->attributes.type == PERF_TYPE_SOFTWARE || part->attributes.type == PERF_TYPE_BREAKPOINT;
}

static struct error *choose_pace(const struct perf_request *request, struct sampled_counter *counter)
{
    const struct counter_event *event = counter->event;
    uint64_t frequency =
        event->frequency ? event->frequency : (uint64_t)((SECOND + request->period / 2) / request->period);
    counter->is_hardware = !is_software(event->parts.items);
    counter->period = event->period;
    if (!counter->period && event->nature == COUNTER_CLOCK)
        counter->period = event->frequency ? MAX(SECOND / frequency, 1) : (uint64_t)request->period;
    if (!counter->period && !event->frequency && event->parts.items->attributes.type == PERF_TYPE_BREAKPOINT)
        counter->period = 1;
    counter->frequency = counter->period ? 0 : frequency;
    // Asked to tell its period, a software event with a fixed one would sample every occurrence.
    counter->tells_period = counter->is_hardware || !counter->period;
    if (event->nature == COUNTER_CLOCK && counter->period < SHORTEST_CLOCK_PERIOD)
        return error_hint(error_new(ERROR_USAGE, "the period of %s is too short", event->name),
                          "It is in nanoseconds, and at least 10000: %s/1000000 samples each millisecond.",
                          event->name);
    int64_t highest = machine_setting("perf_event_max_sample_rate", INT64_MAX);
    if (counter->frequency > (uint64_t)highest)
        return error_hint(error_new(ERROR_LIMIT, "the kernel allows %s at most %" PRId64 " samples a second",
                                    event->name, highest),
                          "Lower its freq=, or give it a period.");
    return NULL;
}

static struct perf_event_attr sampling_attributes(const struct perf_events *events,
                                                  const struct sampled_counter *counter,
                                                  const struct counter_part *part,
                                                  struct perf_event_attr common)
{
    struct perf_event_attr attributes = part->attributes;
    attributes.sample_id_all = attributes.use_clockid = 1;
    attributes.clockid = common.clockid;
    attributes.freq = !counter->period;
    attributes.sample_period = counter->period ? counter->period : counter->frequency;
    attributes.exclude_user = !counter->has_user;
    attributes.exclude_kernel = !counter->has_kernel;
    attributes.exclude_hv |= !counter->has_kernel;
    attributes.exclude_idle |= events->request.scope == PERF_WIDE && is_software(part);
    attributes.exclude_callchain_user = 1;
    attributes.sample_type = common.sample_type | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                             (counter->tells_period ? PERF_SAMPLE_PERIOD : 0) |
                             (counter->has_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
    attributes.sample_regs_user = events->request.register_mask;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return events->counts_losses ? perf_counting_losses(attributes) : attributes;
}

// Returns errno, or 0.
static int try_part(struct perf_event_attr attributes, uint32_t cpu)
{
    attributes.disabled = attributes.inherit = 1;
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? errno : close(fd);
}

// For an event that asks for no precision.
static unsigned usual_precision(const struct perf_events *events)
{
    const struct counter_events *wanted = events->request.counters;
    // AMD's precise address comes with the registers of a later interrupt, from which no stack can be walked.
    VECTOR_EACH (pmu, &wanted->pmus.list)
        if (strcmp(pmu->name, "ibs_op") == 0)
            return 0;
    // Intel has one counter of the highest level, at which events would take turns. The next is as exact.
    bool is_taken = false;
    VECTOR_EACH (event, &wanted->list)
        is_taken |= event->parts.count && event->parts.items->attributes.precise_ip == MOST_PRECISE;
    VECTOR_EACH (counter, &events->counters)
        VECTOR_EACH (part, &counter->parts)
            is_taken |= part->attributes.precise_ip == MOST_PRECISE;
    return MOST_PRECISE - is_taken;
}

static int try_precisions(const struct perf_events *events, const struct sampled_counter *counter,
                          struct perf_event_attr *attributes, uint32_t cpu)
{
    unsigned most = !counter->is_hardware           ? 0
                    : counter->event->has_precision ? (unsigned)attributes->precise_ip
                                                    : usual_precision(events);
    for (unsigned precision = most; precision; precision--) {
        // Without these, a precise address may come with the stack pointer of the interrupt that followed.
        struct perf_event_attr precise = *attributes;
        precise.precise_ip = precision & MOST_PRECISE;
        precise.sample_type |= PERF_SAMPLE_REGS_INTR;
        precise.sample_regs_intr = precise.sample_regs_user;
        if (!try_part(precise, cpu)) {
            *attributes = precise;
            return 0;
        }
    }
    attributes->precise_ip = 0;
    return try_part(*attributes, cpu);
}

static const struct perf_cpu *first_cpu_of(const struct perf_events *events, const struct counter_part *part)
{
    VECTOR_EACH (cpu, &events->cpus)
        if (cpu->is_sampled && counter_part_takes_cpu(part, cpu->number))
            return cpu;
    return NULL;
}

static char *explain_failure(int code)
{
    if (code == ENOENT || code == ENODEV || code == ENXIO)
        return text_copy("this machine has no such counter, as many virtual machines do not");
    if (code == EACCES || code == EPERM)
        return text_copy("it needs privilege; run wick with sudo");
    if (code == EOPNOTSUPP || code == EINVAL)
        return text_copy("the kernel does not sample it as it was given; 'wick stat' may count it");
    return text_format("the kernel refuses it (%s)", strerror(code));
}

// Returns why no part can be sampled, for the caller to free, or NULL.
static char *choose_parts(struct perf_events *events, struct sampled_counter *counter,
                          struct perf_event_attr common)
{
    const struct counter_event *event = counter->event;
    counter->has_user = !event->parts.items->attributes.exclude_user;
    counter->has_kernel = !event->parts.items->attributes.exclude_kernel && events->has_kernel;
    counter->precision = MOST_PRECISE;
    if (counter_event_is_uncore(event))
        return text_copy("its unit belongs to no thread; 'wick stat -a' counts it");
    if (!events->has_kernel && (!counter->has_user || event->nature == COUNTER_KERNEL_ONLY))
        return text_copy("it occurs in the kernel; run wick with sudo, or allow it: "
                         "sudo sysctl kernel.perf_event_paranoid=1");
    int failure = 0;
    VECTOR_EACH (part, &event->parts) {
        const struct perf_cpu *cpu = first_cpu_of(events, part);
        if (!cpu)
            continue;
        struct counter_part tried = {sampling_attributes(events, counter, part, common), part->pmu};
        int code = try_precisions(events, counter, &tried.attributes, cpu->number);
        if (code) {
            failure = code;
            continue;
        }
        counter->precision = MIN(counter->precision, (unsigned)tried.attributes.precise_ip);
        VECTOR_PUSH(&counter->parts, tried);
    }
    if (counter->parts.count)
        return NULL;
    return failure ? explain_failure(failure) : text_copy("none of the chosen CPUs has it");
}

static struct error *check_names(const struct counter_events *wanted)
{
    if (wanted->list.count > MOST_COUNTERS)
        return error_new(ERROR_LIMIT, "at most %d counters can be sampled at once", MOST_COUNTERS);
    VECTOR_EACH (event, &wanted->list) {
        bool is_taken = strcmp(event->name, "cpu") == 0 || strcmp(event->name, "samples") == 0;
        for (const struct counter_event *other = wanted->list.items; other < event; other++)
            is_taken |= strcmp(other->name, event->name) == 0;
        if (is_taken)
            return error_hint(error_new(ERROR_USAGE, "two measures would be named %s", event->name),
                              "Give each event once, or name it: -e 'cycles/name=OTHER/'");
    }
    return NULL;
}

struct error *perf_counters_choose(struct perf_events *events, struct perf_event_attr common)
{
    const struct counter_events *wanted = events->request.counters;
    if (!wanted)
        return NULL;
    TRY(check_names(wanted));
    VECTOR_EACH (event, &wanted->list) {
        struct sampled_counter counter = {.event = event};
        if (event->parts.count)
            TRY(choose_pace(&events->request, &counter));
        AUTO_FREE char *cause =
            event->parts.count ? choose_parts(events, &counter, common) : explain_failure(ENOENT);
        if (cause)
            VECTOR_PUSH(
                &events->left_out,
                text_format("%s is not sampled: %s. CPU time is sampled by the clock.", event->name, cause));
        else
            VECTOR_PUSH(&events->counters, counter);
    }
    return NULL;
}

void perf_counters_free(struct perf_events *events)
{
    VECTOR_EACH (counter, &events->counters)
        VECTOR_FREE(&counter->parts);
    VECTOR_FREE(&events->counters);
    VECTOR_FREE_ALL(&events->left_out);
}

const struct counter_part *sampled_counter_part(const struct sampled_counter *counter, uint32_t cpu)
{
    VECTOR_EACH (part, &counter->parts)
        if (counter_part_takes_cpu(part, cpu))
            return part;
    return NULL;
}

// Page faults come microseconds apart, and each sample takes the copy's full size in the ring. A stack past
// the copy still has its inner frames, and may be joined; a lost sample has nothing.
uint32_t sampled_counter_stack_size(const struct perf_events *events, const struct sampled_counter *counter)
{
    enum { SHORT_PERIOD = 100, SAMPLES_IN_A_BURST = 1024, SMALLEST_STACK = 8192 };
    const char *key = counter->event->key;
    bool comes_in_bursts = counter->period && counter->period < SHORT_PERIOD &&
                           (strcmp(key, "page-faults") == 0 || strcmp(key, "minor-faults") == 0);
    size_t for_bursts = MAX(events->trace_buffer_size / SAMPLES_IN_A_BURST, SMALLEST_STACK);
    size_t most = comes_in_bursts ? for_bursts : counter->is_hardware ? LARGEST_PRECISE_STACK : SIZE_MAX;
    return (uint32_t)MIN(most, events->trace_stack_size);
}

struct error *perf_counter_refusal(int code, const struct sampled_counter *counter)
{
    if (code == ENOSPC)
        return error_hint(error_new(ERROR_LIMIT, "the CPU has no register left for %s", counter->event->name),
                          "Most have four for breakpoints, and a debugger may hold some. Give fewer.");
    return code == EMFILE
               ? perf_refusal(code)
               : error_hint(error_os(code, "the kernel refuses to sample %s", counter->event->name),
                            "Leave it out.");
}

struct sampled_counter_reading perf_cpu_read_counter(const struct perf_cpu *cpu, size_t counter)
{
    struct sampled_counter_reading sum = {0};
    VECTOR_EACH (watch, &cpu->watches) {
        struct sampled_counter_reading own = {0};
        if (counter >= watch->counters.count || watch->counters.items[counter] < 0 ||
            read(watch->counters.items[counter], &own, sizeof own) <= 0)
            continue;
        sum = (struct sampled_counter_reading){sum.count + own.count, sum.running + own.running,
                                               sum.lost + own.lost};
    }
    return sum;
}

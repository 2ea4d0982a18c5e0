#include "record/perf_sampler.h"

#include "ingest/clients.h"
#include "os/bpf/layout.h"
#include "os/clock.h"
#include "os/machine.h"
#include "os/process_list.h"
#include "profile/builder.h"
#include "record/counter_description.h"
#include "record/cpu_watch.h"
#include "record/perf_reader.h"

#include <inttypes.h>

// The reader sets its own pace, since being woken by the kernel would cost the program an interrupt. A young
// program is looked at more often: the pause is a share of its age.
struct pace {
    int64_t age_per_pause, longest_busy_pause, fewest_wide_periods;
};
// A stack that turns deep is cut until the reader has looked, and a runtime's code may be freed at any time.
static const struct pace watchful = {64, 12 * MILLISECOND, 1};
// For copies that hold all there is to know, while new processes announce themselves. Memory is still read.
static const struct pace relaxed = {2, 20 * MILLISECOND, 1};
// The same copies on a whole system. Each turn starts with cold caches, which is most of its cost.
static const struct pace steady = {64, LONGEST_SEARCH_DELAY, SEARCH_DELAY_PERIODS};
#define SHORTEST_PAUSE MILLISECOND
#define IDLE_PAUSE (50 * MILLISECOND)

// What the bpf kind adds.
struct bpf_parts {
    struct stack_copier *copier;
    struct wait_tracer *tracer;
    struct error *tracer_refusal; // why waits are recorded as with perf
};

struct perf_sampler {
    struct sampler base;
    struct perf_events events;
    struct bpf_parts bpf;
    struct perf_reader *reader;
    struct attachment *attachment; // for running processes
    struct cpu_watch cpus;
    const struct record_target *target;
    bool has_adopted;
    bool was_given_size;
    int64_t opened;
};

static struct perf_sampler *perf_of(const struct sampler *sampler)
{
    return (struct perf_sampler *)sampler;
}

const struct perf_events *perf_sampler_events(const struct sampler *sampler)
{
    return &perf_of(sampler)->events;
}

static void close_sampler(struct sampler *sampler)
{
    perf_reader_destroy(perf_of(sampler)->reader);
    attachment_destroy(perf_of(sampler)->attachment);
    cpu_watch_free(&perf_of(sampler)->cpus);
    perf_events_close(&perf_of(sampler)->events);
    wait_tracer_destroy(perf_of(sampler)->bpf.tracer);
    stack_copier_destroy(perf_of(sampler)->bpf.copier);
    error_free(perf_of(sampler)->bpf.tracer_refusal);
    ingest_destroy(sampler->ingest);
    VECTOR_FREE(&sampler->descriptors);
    VECTOR_FREE(&sampler->warnings);
    free(sampler);
}

static void catch_up(void *context)
{
    perf_reader_read(((struct perf_sampler *)context)->reader, clock_now());
}

static struct error *watch_target(struct perf_sampler *perf)
{
    const struct record_target *target = perf->target;
    if (target->kind == TARGET_PROCESSES)
        perf->attachment = attachment_create(&perf->events, &target->pids, catch_up, perf);
    perf->reader = perf_reader_create(&perf->events, UNWIND_HOST_CPU, perf->attachment, perf->base.ingest);
    if ((perf->events.request.tracepoints || perf->events.counters.count) && !perf->attachment)
        TRY(perf_events_reserve(&perf->events, 1));
    if (target->kind == TARGET_CGROUP)
        ingest_expect_absences(perf->base.ingest);
    TRY(target_is_wide(target) ? perf_events_watch_all(&perf->events, target->cgroup)
        : perf->attachment     ? attachment_begin(perf->attachment)
                               : perf_events_watch_thread(&perf->events, target->pids.items[0]));
    perf_reader_start(perf->reader, clock_now());
    return NULL;
}

static enum perf_scope scope_of(const struct record_target *target)
{
    return target_is_wide(target)           ? PERF_WIDE
           : target->kind == TARGET_COMMAND ? PERF_FROM_EXEC
                                            : PERF_FROM_NOW;
}

// The kernel lowers its limit by itself where sampling is slow, as in some virtual machines. It enforces the
// limit tick by tick, and so also pauses an event that only comes near it.
static int64_t usual_rate(void)
{
    return MIN(MAX(machine_setting("perf_event_max_sample_rate", INT64_MAX) / 2, 1), DEFAULT_RATE);
}

static int64_t period_of(const struct sampler_request *request)
{
    return period_of_rate(request->rate ? request->rate : usual_rate());
}

// Takes `bpf`, which may be empty.
static struct error *open_sampler(const struct sampler_request *request, struct bpf_parts bpf,
                                  struct sampler **out)
{
    struct perf_sampler *perf = NEW(struct perf_sampler);
    struct sampler *sampler = &perf->base;
    struct stack_copier *copier = bpf.copier;
    perf->bpf = bpf;
    sampler->kind = copier ? &bpf_sampler : &perf_sampler;
    sampler->period = period_of(request);
    sampler->ingest = ingest_create(UNWIND_HOST_CPU, sampler->period);
    perf->target = request->target;
    struct perf_request events = {.scope = scope_of(request->target),
                                  .cpus = &request->target->cpus,
                                  .period = sampler->period,
                                  .buffer_size = request->buffer_size,
                                  .register_mask = perf_register_mask(UNWIND_HOST_CPU),
                                  .wants_every_switch = !request->no_waits,
                                  .copier = copier,
                                  .tracer = bpf.tracer,
                                  .tracepoints = request->tracepoints,
                                  .counters = request->counters,
                                  .pids = &request->target->pids};
    struct error *error = perf_events_open(&events, &perf->events);
    if (!error)
        error = watch_target(perf);
    if (error) {
        close_sampler(sampler);
        return error;
    }
    if (!request->no_waits)
        perf_reader_follow_states(perf->reader, request->target,
                                  bpf.tracer ? STATES_FROM_WAKEUPS : STATES_FROM_SWITCHES);
    perf->was_given_size = request->buffer_size;
    perf->opened = clock_now();
    perf->cpus.target = request->target;
    VECTOR_EACH (cpu, &perf->events.cpus) {
        VECTOR_PUSH(&perf->cpus.online, cpu->number);
        if (cpu->is_sampled)
            VECTOR_PUSH(&sampler->descriptors, cpu->samples.fd);
        VECTOR_PUSH(&sampler->descriptors, cpu->changes.fd);
        if (cpu->traces.control)
            VECTOR_PUSH(&sampler->descriptors, cpu->traces.fd);
        if (cpu->switches.control)
            VECTOR_PUSH(&sampler->descriptors, cpu->switches.fd);
        VECTOR_EACH (ring, &cpu->counter_rings)
            if (ring->control)
                VECTOR_PUSH(&sampler->descriptors, ring->fd);
    }
    VECTOR_EACH (sentence, &perf->events.left_out)
        VECTOR_PUSH(&sampler->warnings, *sentence);
    if (copier)
        VECTOR_PUSH(&sampler->descriptors, stack_copier_bell(copier));
    *out = sampler;
    return NULL;
}

static struct error *open_perf(const struct sampler_request *request, struct sampler **out)
{
    return open_sampler(request, (struct bpf_parts){0}, out);
}

static struct error *open_tracer(const struct sampler_request *request, struct bpf_parts *bpf)
{
    const struct record_target *target = request->target;
    enum bpf_suite suite = target->cgroup ? SUITE_CGROUP_TRACER : SUITE_TRACER;
    TRY(stack_copier_create(suite, period_of(request), request->buffer_size, &bpf->copier));
    struct tracer_request whom = {&target->pids, target->cgroup, &target->cpus, period_of(request)};
    return wait_tracer_create(bpf->copier, &whom, &bpf->tracer);
}

static struct error *open_bpf(const struct sampler_request *request, struct sampler **out)
{
    struct bpf_parts bpf = {0};
    if (!request->no_waits)
        bpf.tracer_refusal = open_tracer(request, &bpf);
    struct error *error =
        bpf.copier ? NULL
                   : stack_copier_create(SUITE_COPIER, period_of(request), request->buffer_size, &bpf.copier);
    if (!error)
        return open_sampler(request, bpf, out);
    error_free(bpf.tracer_refusal);
    return error;
}

// Where the stacks arrive.
static struct copier_figures stack_rings(const struct perf_sampler *perf)
{
    if (perf->bpf.copier)
        return stack_copier_figures(perf->bpf.copier);
    size_t stack_size = perf->events.stack_size + 8;
    return (struct copier_figures){
        .ring_size = perf->events.buffer_size, .largest_size = stack_size, .usual_size = stack_size};
}

static void describe_tracepoints(const struct perf_events *events, struct profile *profile)
{
    AUTO_FREE char *choices = tracepoints_describe(events->request.tracepoints);
    AUTO_FREE char *text = text_format("%s; %zu KB of buffer a CPU, %zu KB of stack an event", choices,
                                       events->trace_buffer_size / KIB, events->trace_stack_size / KIB);
    profile_set_fact(profile, "tracepoints", text);
}

static void describe_wakers(const struct bpf_parts *bpf, struct profile *profile)
{
    AUTO_FREE char *refusal =
        bpf->tracer_refusal
            ? text_format("not known, and waits are recorded as with perf: %s", bpf->tracer_refusal->message)
            : NULL;
    if (refusal || bpf->tracer)
        profile_set_fact(profile, "wakers", refusal ? refusal : "from the scheduler's tracepoints");
}

static void describe(const struct sampler *sampler, struct profile *profile)
{
    const struct perf_events *events = perf_sampler_events(sampler);
    profile_set_fact(profile, "event",
                     events->has_kernel ? "cpu-clock, user and kernel" : "cpu-clock, user only");
    struct copier_figures rings = stack_rings(perf_of(sampler));
    AUTO_FREE char *buffers =
        text_format("%zu KB on each of %zu CPUs, %zu KB of stack a sample", rings.ring_size / KIB,
                    events->request.cpus->count ? events->request.cpus->count : events->cpus.count,
                    rings.largest_size / KIB);
    profile_set_fact(profile, "buffers", buffers);
    describe_wakers(&perf_of(sampler)->bpf, profile);
    if (events->request.tracepoints)
        describe_tracepoints(events, profile);
    describe_counters(events, profile);
    if (perf_of(sampler)->was_given_size && events->buffer_size < events->wanted_buffer_size)
        profile_add_note(
            profile,
            "The buffers are %zu KB, less than --buffer asks, for want of locked memory (ulimit -l).",
            events->buffer_size / KIB);
}

static void attend_to_attachment(struct perf_sampler *perf, int64_t now)
{
    struct ingest *ingest = perf->base.ingest;
    // A process may sleep, work for a moment and end, all between two readings.
    for (size_t i = 0; !perf->has_adopted && i < perf->target->pids.count; i++) {
        uint32_t pid = perf->target->pids.items[i], tid = process_live_thread(pid);
        if (tid)
            ingest_adopt(ingest, (struct event_origin){.time = now, .pid = pid, .tid = tid});
    }
    perf->has_adopted = true;
    struct error *error = attachment_follow_up(perf->attachment, now);
    if (error)
        ingest_note(ingest, "Threads that started during the attach may be missing: %s.", error->message);
    error_free(error);
}

static int64_t choose_pause(const struct perf_sampler *perf, struct perf_activity activity, int64_t now)
{
    const struct sampler *sampler = &perf->base;
    const struct perf_request *request = &perf->events.request;
    bool is_wide = target_is_wide(perf->target);
    bool needs_no_look =
        perf->bpf.tracer && !sampler->has_runtimes && !request->tracepoints && !request->counters;
    bool is_relaxed = needs_no_look && !is_wide;
    struct pace pace = !needs_no_look ? watchful : is_wide ? steady : relaxed;
    struct copier_figures rings = stack_rings(perf);
    int64_t samples_in_ring = (int64_t)(rings.ring_size / rings.usual_size);
    int64_t longest = now - activity.last_sample > IDLE_PAUSE
                          ? IDLE_PAUSE
                          : MIN(sampler->period * samples_in_ring / 5, pace.longest_busy_pause);
    // On a whole system some program is always young.
    int64_t shortest = MAX(is_wide ? sampler->period * pace.fewest_wide_periods : 0, SHORTEST_PAUSE);
    int64_t birth = MAX(MAX(activity.last_birth, perf->opened), is_relaxed ? activity.last_fork : 0);
    int64_t pause = MIN(MAX((now - birth) / pace.age_per_pause, shortest), longest);
    if (perf->bpf.tracer)
        wait_tracer_announce_processes(perf->bpf.tracer, is_relaxed && pause > SHORTEST_PAUSE);
    return pause;
}

static int64_t read_rings(struct sampler *sampler, int64_t now)
{
    struct perf_sampler *perf = perf_of(sampler);
    if (perf->bpf.copier)
        stack_copier_silence(perf->bpf.copier);
    struct perf_activity activity = perf_reader_read(perf->reader, now);
    if (perf->attachment)
        attend_to_attachment(perf, now);
    cpu_watch_check(&perf->cpus, sampler->ingest, now);
    return choose_pause(perf, activity, now);
}

static void stop(struct sampler *sampler)
{
    perf_reader_finish(perf_of(sampler)->reader);
    cpu_watch_check(&perf_of(sampler)->cpus, sampler->ingest, INT64_MAX);
    struct copier_figures rings = stack_rings(perf_of(sampler));
    if (rings.over_budget)
        ingest_note(sampler->ingest,
                    "%" PRIu64
                    " stacks were copied only in part, and are joined or cut. Copying may take %d%% "
                    "of a thread's time and %zu KB a sample; a lower -F and a larger --buffer allow more.",
                    rings.over_budget, COPY_BUDGET_PERCENT, rings.largest_size / KIB);
}

static void conclude(const struct sampler *sampler, struct profile *profile)
{
    conclude_counters(perf_sampler_events(sampler), perf_reader_counters(perf_of(sampler)->reader), profile);
}

const struct sampler_kind perf_sampler = {
    .name = "perf",
    .open = open_perf,
    .describe = describe,
    .read = read_rings,
    .stop = stop,
    .close = close_sampler,
    .conclude = conclude,
};

const struct sampler_kind bpf_sampler = {
    .name = "bpf",
    .shares_timers = true,
    .open = open_bpf,
    .describe = describe,
    .read = read_rings,
    .stop = stop,
    .close = close_sampler,
    .conclude = conclude,
};

#include "record/perf_sampler.h"

#include "os/clock.h"
#include "profile/builder.h"
#include "record/perf_reader.h"

// The reader sets its own pace, since being woken by the kernel would cost the program an interrupt. A stack
// that turns deep is cut until the reader has looked, and a file may be deleted soon after it is mapped, so a
// young program is looked at often: the pause is this share of its age.
enum { AGE_PER_PAUSE = 64 };
#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_BUSY_PAUSE (12 * MILLISECOND)
#define IDLE_PAUSE (50 * MILLISECOND)

struct perf_sampler {
    struct sampler base;
    struct perf_events events;
    struct perf_reader *reader;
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
    perf_events_close(&perf_of(sampler)->events);
    ingest_destroy(sampler->ingest);
    VECTOR_FREE(&sampler->descriptors);
    free(sampler);
}

static struct error *open_sampler(const struct sampler_request *request, struct sampler **out)
{
    struct perf_sampler *perf = NEW(struct perf_sampler);
    struct sampler *sampler = &perf->base;
    sampler->kind = &perf_sampler;
    sampler->period = period_of_rate(request->rate ? request->rate : DEFAULT_RATE);
    struct perf_request events = {request->target->pids.items[0], sampler->period, request->buffer_size,
                                  perf_register_mask(UNWIND_HOST_CPU)};
    struct error *error = perf_events_open(&events, &perf->events);
    if (error) {
        close_sampler(sampler);
        return error;
    }
    sampler->ingest = ingest_create(UNWIND_HOST_CPU, sampler->period);
    perf->reader = perf_reader_create(&perf->events, UNWIND_HOST_CPU, sampler->period, sampler->ingest);
    perf->was_given_size = request->buffer_size;
    perf->opened = clock_now();
    VECTOR_EACH (cpu, &perf->events.cpus) {
        VECTOR_PUSH(&sampler->descriptors, cpu->samples.fd);
        VECTOR_PUSH(&sampler->descriptors, cpu->changes.fd);
    }
    *out = sampler;
    return NULL;
}

static void describe(const struct sampler *sampler, struct profile *profile)
{
    const struct perf_events *events = perf_sampler_events(sampler);
    profile_set_fact(profile, "event",
                     events->has_kernel ? "cpu-clock, user and kernel" : "cpu-clock, user only");
    AUTO_FREE char *buffers =
        text_format("%zu KB on each of %zu CPUs, %zu KB of stack a sample", events->buffer_size / KIB,
                    events->cpus.count, (events->stack_size + 8) / KIB);
    profile_set_fact(profile, "buffers", buffers);
    if (perf_of(sampler)->was_given_size && events->buffer_size < events->wanted_buffer_size)
        profile_add_note(
            profile,
            "The buffers are %zu KB, less than --buffer asks, for want of locked memory (ulimit -l).",
            events->buffer_size / KIB);
}

static int64_t read_rings(struct sampler *sampler, int64_t now)
{
    struct perf_sampler *perf = perf_of(sampler);
    struct perf_activity activity = perf_reader_read(perf->reader, now);
    int64_t samples_in_ring = (int64_t)(perf->events.buffer_size / perf->events.stack_size);
    int64_t longest = now - activity.last_sample > IDLE_PAUSE
                          ? IDLE_PAUSE
                          : MIN(sampler->period * samples_in_ring / 5, LONGEST_BUSY_PAUSE);
    int64_t age = now - MAX(activity.last_birth, perf->opened),
            pause = MAX(age / AGE_PER_PAUSE, SHORTEST_PAUSE);
    return MIN(pause, longest);
}

static void stop(struct sampler *sampler)
{
    struct perf_sampler *perf = perf_of(sampler);
    perf_events_stop(&perf->events);
    int64_t stopped = clock_now();
    perf_reader_read(perf->reader, stopped);
    perf_reader_finish(perf->reader, stopped);
}

const struct sampler_kind perf_sampler = {"perf", open_sampler, describe, read_rings, stop, close_sampler};

#include "record/counter_reader.h"

#include "ingest/ingest_events.h"
#include "os/clock.h"
#include "os/process_list.h"
#include "record/counter_scale.h"

#include <math.h>

#define READING_INTERVAL (20 * MILLISECOND)
// A reading visits every watched thread, and so may take long.
enum { REST_PER_READING_TIME = 100, LONGEST_REST_IN_INTERVALS = 50, MOST_SLICES = 64 };

// What has been read of one ring.
struct ring_state {
    struct event_origin last;
    uint64_t last_event, last_period;
    uint64_t lost; // as the ring has told
};

struct counter_state {
    struct counter_tally tally;
    struct counter_scale scale;
    uint64_t last_count;
    double rate;
    char *track;
};

struct counter_reader {
    const struct perf_events *events;
    struct ingest *ingest;
    struct counter_state *counters;
    struct ring_state *rings; // by CPU and counter
    int64_t start, last_reading, next_reading;
    bool sees_every_task;
};

struct counter_reader *counter_reader_create(const struct perf_events *events, struct ingest *ingest)
{
    size_t count = events->counters.count;
    if (!count)
        return NULL;
    struct counter_reader *reader = NEW(struct counter_reader);
    *reader = (struct counter_reader){.events = events,
                                      .ingest = ingest,
                                      .counters = NEW_ARRAY(struct counter_state, count),
                                      .rings = NEW_ARRAY(struct ring_state, count * events->cpus.count),
                                      .start = INT64_MAX,
                                      .next_reading = INT64_MAX,
                                      .sees_every_task = process_sees_every_task()};
    for (size_t i = 0; i < count; i++)
        reader->counters[i] =
            (struct counter_state){.tally.running = 1,
                                   .scale.factor = 1,
                                   .track = text_format("%s/s", events->counters.items[i].event->name)};
    return reader;
}

void counter_reader_destroy(struct counter_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->events->counters.count; i++)
        free(reader->counters[i].track);
    free(reader->counters);
    free(reader->rings);
    free(reader);
}

static struct ring_state *ring_at(const struct counter_reader *reader, struct counter_place place)
{
    const struct perf_events *events = reader->events;
    return &reader->rings[(size_t)(place.cpu - events->cpus.items) * events->counters.count + place.counter];
}

static uint64_t read_count(struct counter_reader *reader, size_t counter)
{
    bool is_hardware = reader->events->counters.items[counter].is_hardware;
    uint64_t count = 0;
    double running = 0, wanted = 0;
    VECTOR_EACH (cpu, &reader->events->cpus) {
        if (!perf_cpu_samples_counter(cpu, counter))
            continue;
        // An event's own time enabled includes what its thread spent on other CPUs. The timer's count does
        // not.
        wanted += is_hardware ? (double)perf_cpu_time(cpu) : 0;
        struct sampled_counter_reading reading = perf_cpu_read_counter(cpu, counter);
        count += reading.count;
        running += (double)reading.running;
    }
    struct counter_state *state = &reader->counters[counter];
    if (wanted >= READING_INTERVAL) {
        state->tally.running = MIN(running / wanted, 1);
        counter_scale_update(&state->scale, wanted, running);
    }
    return count;
}

void counter_reader_start(struct counter_reader *reader, int64_t now)
{
    if (!reader)
        return;
    reader->start = reader->last_reading = now;
    reader->next_reading = now + READING_INTERVAL;
    for (size_t i = 0; i < reader->events->counters.count; i++) {
        reader->counters[i].last_count = read_count(reader, i);
        VECTOR_EACH (cpu, &reader->events->cpus)
            ring_at(reader, (struct counter_place){cpu, i})->last.time = now;
    }
}

// Returns false for a sample of what is not recorded.
static bool place_in_thread(const struct counter_reader *reader, struct raw_sample *raw)
{
    const struct perf_request *request = &reader->events->request;
    struct event_origin *origin = &raw->origin;
    if (!origin->tid) // idle, or outside wick's PID namespace
        return false;
    if (origin->tid == REAPED_ID || origin->pid == REAPED_ID) {
        origin->pid = origin->tid = 0;
        raw->registers = NULL;
        return request->scope != PERF_WIDE || reader->sees_every_task;
    }
    // The first program is being loaded, and has no name yet.
    return request->scope != PERF_FROM_EXEC || origin->pid != request->pids->items[0] ||
           ingest_knows_process(reader->ingest, origin->pid);
}

void counter_reader_add(struct counter_reader *reader, struct counter_place place, struct raw_sample *raw,
                        uint64_t event, uint64_t period)
{
    struct ring_state *ring = ring_at(reader, place);
    // A thread that was born during an attach may have two watches for a moment.
    bool is_double = raw->origin.tid == ring->last.tid && event > ring->last_event && ring->last_event;
    if (raw->origin.time < reader->start || is_double)
        return;
    ring->last = raw->origin;
    ring->last_event = event;
    ring->last_period = period = period ? period : reader->events->counters.items[place.counter].period;
    if (!place_in_thread(reader, raw))
        return;
    struct counter_state *state = &reader->counters[place.counter];
    state->tally.samples++;
    state->tally.weight += (double)period;
    ingest_counter_sample(reader->ingest, raw, (uint16_t)(place.counter + 1),
                          round((double)period * state->scale.factor));
}

// Spread over the gap, so that the gap does not look quiet. They are a thread's only if it has the samples on
// both sides.
static void add_lost(struct counter_reader *reader, struct counter_place place, struct event_origin origin,
                     uint64_t count)
{
    const struct sampled_counter *counter = &reader->events->counters.items[place.counter];
    struct ring_state *ring = ring_at(reader, place);
    struct counter_state *state = &reader->counters[place.counter];
    double period = (double)MAX(counter->period ? counter->period : ring->last_period, 1);
    int64_t length = MAX(origin.time - ring->last.time, 0);
    // Where periods vary, a row is one sample.
    uint64_t rows =
        counter->tells_period ? count : MIN(count, (uint64_t)MIN(length / MILLISECOND + 1, MOST_SLICES));
    struct sample sample = {
        .thread = origin.tid == ring->last.tid ? ingest_find_thread(reader->ingest, origin.tid) : 0,
        .cpu = (uint16_t)place.cpu->number,
        .measure = (uint16_t)(place.counter + 1),
        .quality = QUALITY_LOST};
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t share = count / rows + (row < count % rows);
        sample.time = ring->last.time + length / (int64_t)rows * (int64_t)(row + 1);
        sample.weight = round((double)share * period * state->scale.factor);
        ingest_unsampled(reader->ingest, sample);
    }
    ring->last.time = origin.time;
    state->tally.lost += count;
    state->tally.weight += (double)count * period;
}

void counter_reader_lose(struct counter_reader *reader, struct counter_place place,
                         struct event_origin origin, uint64_t count)
{
    ring_at(reader, place)->lost += count;
    if (origin.time >= reader->start)
        add_lost(reader, place, origin, count);
}

void counter_reader_throttle(struct counter_reader *reader, struct counter_place place)
{
    reader->counters[place.counter].tally.throttles++;
}

// A value holds from its time on, so a rate goes at the start of the stretch that it is of.
static void take_readings(struct counter_reader *reader, int64_t now, bool is_last)
{
    for (size_t i = 0; i < reader->events->counters.count; i++) {
        struct counter_state *state = &reader->counters[i];
        uint64_t count = read_count(reader, i);
        double growth = count > state->last_count ? (double)(count - state->last_count) : 0;
        double rate =
            round(growth * state->scale.factor * SECOND / (double)MAX(now - reader->last_reading, 1));
        enum unit unit =
            reader->events->counters.items[i].event->nature == COUNTER_CLOCK ? UNIT_NANOSECONDS : UNIT_COUNT;
        state->last_count = count;
        state->tally.count += growth;
        if (rate != state->rate)
            ingest_value(reader->ingest, state->track, unit, reader->last_reading, rate);
        if (is_last && state->tally.count > 0)
            ingest_value(reader->ingest, state->track, unit, now, 0);
        state->rate = rate;
    }
    reader->last_reading = now;
}

void counter_reader_settle(struct counter_reader *reader, int64_t now)
{
    if (!reader || now < reader->next_reading)
        return;
    int64_t began = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    take_readings(reader, began, false);
    int64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - used) * REST_PER_READING_TIME;
    reader->next_reading =
        began + MAX(READING_INTERVAL, MIN(rest, LONGEST_REST_IN_INTERVALS * READING_INTERVAL));
}

// A ring tells of a loss only with its next record.
static void add_untold_loss(struct counter_reader *reader, struct counter_place place, int64_t end)
{
    const struct ring_state *ring = ring_at(reader, place);
    uint64_t lost = perf_cpu_read_counter(place.cpu, place.counter).lost;
    if (lost > ring->lost)
        add_lost(reader, place, (struct event_origin){end, .tid = ring->last.tid}, lost - ring->lost);
}

void counter_reader_finish(struct counter_reader *reader, int64_t end)
{
    if (!reader)
        return;
    take_readings(reader, end, true);
    for (size_t i = 0; i < reader->events->counters.count; i++)
        VECTOR_EACH (cpu, &reader->events->cpus)
            add_untold_loss(reader, (struct counter_place){cpu, i}, end);
}

const struct counter_tally *counter_reader_tally(const struct counter_reader *reader, size_t counter)
{
    return &reader->counters[counter].tally;
}

// An event is in its ring before anything that it causes can happen: a mapping before the first sample in it,
// a fork before the child runs. So what is stamped before a moment, and in the rings after it, can be merged
// and used at once, with no waiting for stragglers.
#include "record/perf_reader.h"

#include "ingest/interpreter.h"
#include "os/clock.h"
#include "os/process_list.h"
#include "record/perf_records.h"

#include <limits.h>

#define SETTLE_INTERVAL (100 * MILLISECOND)
#define AUDIT_INTERVAL (20 * MILLISECOND)
// A CPU that a hypervisor has paused for this long is taken to have been in the kernel.
#define SETTLE_DELAY (100 * MILLISECOND)

enum { SAMPLE_OVERHEAD = 2048 };

uint64_t perf_register_mask(const struct unwind_cpu *cpu)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < cpu->perf_register_count; i++)
        mask |= UINT64_C(1) << cpu->perf_registers[i].bit;
    return mask;
}

static void add_unsampled(void *ingest, struct sample sample)
{
    ingest_unsampled(ingest, sample);
}

static bool is_alive(void *ingest, uint32_t tid, uint32_t thread)
{
    return ingest_thread_is_alive(ingest, tid, thread);
}

// Nothing in a ring has been used yet, so all that it holds is still to come.
static bool ring_replaces(struct perf_ring *ring, uint32_t pid, uint64_t start, uint64_t end)
{
    perf_ring_refresh(ring);
    const struct perf_event_header *header;
    for (size_t at = 0; at < ring->head - ring->tail; at += header->size) {
        header = perf_ring_peek(ring, at);
        if (*(const uint32_t *)perf_ring_peek(ring, at + HEADER_SIZE) != pid)
            continue;
        if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
            return true;
        if (header->type != PERF_RECORD_MMAP2)
            continue;
        uint64_t address = *(const uint64_t *)perf_ring_peek(ring, at + HEADER_SIZE + 8);
        uint64_t size = *(const uint64_t *)perf_ring_peek(ring, at + HEADER_SIZE + 16);
        if (address < end && start < address + size)
            return true;
    }
    return false;
}

static bool will_replace(void *context, uint32_t pid, uint64_t start, uint64_t end)
{
    struct perf_events *events = context;
    VECTOR_EACH (cpu, &events->cpus)
        if (ring_replaces(&cpu->changes, pid, start, end))
            return true;
    return false;
}

static bool follow_python(void *context, uint32_t pid, const struct python_layout *layout)
{
    struct perf_reader *reader = context;
    if (!reader->catcher)
        return stack_copier_follow_python(reader->events->request.copier, pid, layout);
    catcher_follow(reader->catcher, pid, layout);
    return true;
}

static void forget_python(void *context, uint32_t pid)
{
    struct perf_reader *reader = context;
    if (reader->catcher)
        catcher_forget(reader->catcher, pid);
}

struct perf_reader *perf_reader_create(struct perf_events *events, const struct unwind_cpu *cpu,
                                       struct attachment *attachment, struct ingest *ingest)
{
    struct perf_reader *reader = NEW(struct perf_reader);
    reader->events = events;
    reader->cpu = cpu;
    reader->ingest = ingest;
    reader->attachment = attachment;
    reader->start = reader->traces_start = attachment ? INT64_MAX : 0;
    reader->states = NEW_ARRAY(struct cpu_state, events->cpus.count);
    if (events->request.scope == PERF_WIDE)
        reader->wide = wide_ledger_create(ingest, events->request.period, process_sees_every_task());
    reader->traces = trace_reader_create(events, ingest);
    reader->counters = counter_reader_create(events, ingest);
    if (events->request.tracer)
        reader->news = news_reader_create(events, ingest);
    if (!events->request.copier)
        reader->catcher = catcher_create(events, cpu);
    ingest_set_python_followers(ingest, (struct python_followers){follow_python, forget_python, reader});
    ingest_set_foresight(ingest, will_replace, events);
    reader->ledger = (struct tick_ledger){.period = events->request.period,
                                          .samples_kernel = events->has_kernel,
                                          .sink = {add_unsampled, is_alive, process_thread_cpu_time, ingest}};
    return reader;
}

void perf_reader_destroy(struct perf_reader *reader)
{
    if (!reader)
        return;
    catcher_destroy(reader->catcher);
    timer_keeper_stop(&reader->keeper);
    ledger_free(&reader->ledger);
    wide_ledger_destroy(reader->wide);
    trace_reader_destroy(reader->traces);
    counter_reader_destroy(reader->counters);
    perf_switches_destroy(reader->switches);
    news_reader_destroy(reader->news);
    VECTOR_FREE(&reader->heap);
    free(reader->states);
    free(reader);
}

void perf_reader_start(struct perf_reader *reader, int64_t now)
{
    if (reader->attachment)
        reader->start = now;
    reader->traces_start = now;
    counter_reader_start(reader->counters, now);
    if (reader->traces)
        trace_reader_start(reader->traces, now);
}

void perf_reader_follow_states(struct perf_reader *reader, const struct record_target *target,
                               enum state_source source)
{
    int64_t since = reader->attachment ? reader->start : clock_now();
    reader->switches = perf_switches_create(reader->events, target, reader->ingest, source, since);
    if (reader->news)
        news_reader_start(reader->news, since);
}

// Returns false if the ring has nothing more up to `now`.
static bool peek_time(struct source *source, int64_t now)
{
    if (perf_ring_is_empty(source->ring))
        return false;
    const struct perf_event_header *header = perf_ring_peek(source->ring, 0);
    size_t stamp_at = header->type == PERF_RECORD_SAMPLE ? HEADER_SIZE : (size_t)header->size - TRAILER_SIZE;
    memcpy(&source->time, perf_ring_peek(source->ring, stamp_at + 8), sizeof source->time);
    source->time += source->clock_offset;
    return source->time <= now;
}

static void watch_for_overflow(struct perf_reader *reader, const struct source *source)
{
    const struct perf_event_header *next = perf_ring_peek(source->ring, 0);
    bool is_blind = perf_ring_is_empty(source->ring) ? source->was_full : next->type == PERF_RECORD_LOST;
    uint16_t cpu = (uint16_t)source->cpu->number;
    if (source->ring == &source->cpu->switches || source->counter)
        return;
    if (source->ring == &source->cpu->changes) {
        if (is_blind)
            ingest_lose_changes(reader->ingest);
    } else if (source->ring == &source->cpu->traces) {
        trace_reader_set_blind(reader->traces, source->cpu, is_blind);
    } else if (reader->wide) {
        wide_ledger_set_blind(reader->wide, cpu, is_blind);
    } else {
        ledger_set_blind(&reader->ledger, cpu, is_blind);
    }
}

static void sift_down(struct source *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (heap[at].time <= heap[child].time)
            break;
        struct source earlier = heap[child];
        heap[child] = heap[at];
        heap[at] = earlier;
    }
}

static void add_source(struct perf_reader *reader, struct perf_cpu *cpu, struct perf_ring *ring, int64_t now)
{
    perf_ring_refresh(ring);
    perf_switches_note_refresh(reader->switches, cpu, ring);
    if (perf_ring_is_empty(ring))
        return;
    size_t largest = SAMPLE_OVERHEAD + (ring == &cpu->samples  ? reader->events->stack_size
                                        : ring == &cpu->traces ? reader->events->trace_stack_size
                                                               : PATH_MAX);
    struct source source = {.ring = ring,
                            .cpu = cpu,
                            .clock_offset = reader->events->clock_offset,
                            .was_full = ring->size - (ring->head - ring->tail) < largest};
    watch_for_overflow(reader, &source);
    if (peek_time(&source, now))
        VECTOR_PUSH(&reader->heap, source);
}

static void add_counter_sources(struct perf_reader *reader, struct perf_cpu *cpu, int64_t now)
{
    for (size_t i = 0; i < cpu->counter_rings.count; i++) {
        if (!perf_cpu_samples_counter(cpu, i))
            continue;
        struct source source = {.ring = &cpu->counter_rings.items[i],
                                .cpu = cpu,
                                .counter = &reader->events->counters.items[i],
                                .clock_offset = reader->events->clock_offset};
        perf_ring_refresh(source.ring);
        if (peek_time(&source, now))
            VECTOR_PUSH(&reader->heap, source);
    }
}

static bool peek_news(struct perf_reader *reader, struct source *source, int64_t now)
{
    source->time = news_reader_peek(reader->news, source->cpu->number);
    return source->time <= now;
}

static void add_news_source(struct perf_reader *reader, struct perf_cpu *cpu, int64_t now)
{
    struct source source = {.cpu = cpu};
    news_reader_refresh(reader->news, cpu->number);
    if (peek_news(reader, &source, now))
        VECTOR_PUSH(&reader->heap, source);
}

// Returns false if the source has nothing more up to `now`.
static bool read_first(struct perf_reader *reader, struct source *source, int64_t now)
{
    if (!source->ring) {
        news_reader_take(reader->news, source->cpu->number);
        return peek_news(reader, source, now);
    }
    struct stack_copier *copier = reader->events->request.copier;
    struct bytes record = perf_ring_first(source->ring, reader->scratch);
    perf_records_read(reader, record, source);
    if (copier && source->ring == &source->cpu->samples &&
        ((const struct perf_event_header *)(const void *)record.data)->type == PERF_RECORD_SAMPLE)
        stack_copier_release(copier, source->cpu->number, source->time - source->clock_offset);
    perf_ring_drop(source->ring, record.size);
    watch_for_overflow(reader, source);
    perf_switches_note_drop(reader->switches, source->cpu, source->ring, source->time);
    return peek_time(source, now);
}

struct perf_activity perf_reader_read(struct perf_reader *reader, int64_t now)
{
    VECTOR_EACH (cpu, &reader->events->cpus) {
        if (cpu->is_sampled)
            add_source(reader, cpu, &cpu->samples, now);
        add_source(reader, cpu, &cpu->changes, now);
        if (cpu->traces.control)
            add_source(reader, cpu, &cpu->traces, now);
        add_counter_sources(reader, cpu, now);
        if (cpu->switches.control)
            add_source(reader, cpu, &cpu->switches, now);
        if (reader->news)
            add_news_source(reader, cpu, now);
    }
    struct source *heap = reader->heap.items;
    for (size_t i = reader->heap.count / 2; i--;)
        sift_down(heap, reader->heap.count, i);
    while (reader->heap.count) {
        if (!read_first(reader, heap, now))
            *heap = heap[--reader->heap.count];
        sift_down(heap, reader->heap.count, 0);
    }
    perf_switches_settle(reader->switches, now);
    if (reader->catcher)
        catcher_attend(reader->catcher);
    VECTOR_EACH (cpu, &reader->events->cpus)
        if (perf_events_can_share_timers(reader->events) && now > reader->start)
            rush_review(&state_of(reader, cpu)->rush, reader->events, cpu, now);
    if (now >= reader->settle_time) {
        ledger_settle(&reader->ledger, now - SETTLE_DELAY);
        if (reader->wide)
            wide_ledger_settle(reader->wide, now);
        reader->settle_time = now + SETTLE_INTERVAL;
    }
    if (reader->traces)
        trace_reader_settle(reader->traces, now);
    counter_reader_settle(reader->counters, now);
    if (reader->news)
        news_reader_settle(reader->news, now);
    if (now >= reader->audit_time) {
        ledger_audit(&reader->ledger, now);
        reader->audit_time = now + AUDIT_INTERVAL;
    }
    return reader->activity;
}

// A thread that has been in the kernel ever since the attach has left no record at all.
static void meet_silent_runner(struct perf_reader *reader, const struct perf_cpu *cpu)
{
    const struct perf_watch *watch = state_of(reader, cpu)->has_runner ? NULL : perf_cpu_running(cpu);
    if (!watch)
        return;
    perf_reader_read(reader, clock_now()); // it may only just have been given the CPU
    struct event_origin origin = {
        .pid = process_of_thread(watch->tid), .tid = watch->tid, .cpu = (uint16_t)cpu->number};
    if (origin.pid)
        perf_records_meet_runner(reader, cpu, (struct stamp){origin, watch->id, watch->id}, true);
}

void perf_reader_finish(struct perf_reader *reader)
{
    struct perf_events *events = reader->events;
    VECTOR_EACH (cpu, &events->cpus)
        if (reader->attachment && !events->has_kernel && cpu->is_sampled)
            meet_silent_runner(reader, cpu);
    int64_t now = clock_now();
    perf_reader_read(reader, now);
    ingest_take_last_look(reader->ingest, now);
    // Stopping thousands of threads takes a while, in which the profile would favour the last.
    int64_t end = clock_now();
    perf_reader_read(reader, end);
    VECTOR_EACH (cpu, &events->cpus) {
        if (reader->wide)
            wide_ledger_lose_rest(reader->wide, (uint16_t)cpu->number, end, perf_cpu_time(cpu));
        else
            ledger_lose_rest(&reader->ledger, (uint16_t)cpu->number, end, perf_cpu_time(cpu));
    }
    ledger_close(&reader->ledger, end);
    if (reader->news)
        news_reader_finish(reader->news, end);
    ingest_close_states(reader->ingest, end);
    if (reader->traces)
        trace_reader_finish(reader->traces, end);
    counter_reader_finish(reader->counters, end);
    timer_keeper_stop(&reader->keeper);
    perf_events_stop(events);
}

const struct counter_reader *perf_reader_counters(const struct perf_reader *reader)
{
    return reader->counters;
}

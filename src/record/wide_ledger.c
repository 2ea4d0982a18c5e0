#include "record/wide_ledger.h"

#include "os/clock.h"

#define LINGERING_TIME SECOND

struct wide_cpu {
    int64_t last_time, accounted;
    bool is_blind, was_throttled;
};

struct ended_thread {
    struct event_origin origin;
    uint32_t number;
};

struct wide_ledger {
    struct ingest *ingest;
    int64_t period, start;
    bool sees_every_task;
    VECTOR(struct wide_cpu) cpus;
    VECTOR(struct ended_thread) ended; // the earliest first
};

struct wide_ledger *wide_ledger_create(struct ingest *ingest, int64_t period, bool sees_every_task)
{
    struct wide_ledger *ledger = NEW(struct wide_ledger);
    *ledger = (struct wide_ledger){
        .ingest = ingest, .period = period, .start = clock_now(), .sees_every_task = sees_every_task};
    return ledger;
}

void wide_ledger_destroy(struct wide_ledger *ledger)
{
    if (!ledger)
        return;
    VECTOR_FREE(&ledger->cpus);
    VECTOR_FREE(&ledger->ended);
    free(ledger);
}

static struct wide_cpu *cpu_of(struct wide_ledger *ledger, uint16_t cpu)
{
    while (ledger->cpus.count <= cpu)
        VECTOR_PUSH(&ledger->cpus, {.last_time = ledger->start});
    return &ledger->cpus.items[cpu];
}

void wide_ledger_sample(struct wide_ledger *ledger, const struct raw_sample *raw)
{
    struct wide_cpu *cpu = cpu_of(ledger, raw->origin.cpu);
    cpu->last_time = raw->origin.time;
    cpu->accounted += ledger->period;
    struct raw_sample sample = *raw;
    if (raw->origin.tid == REAPED_ID || raw->origin.pid == REAPED_ID) {
        if (!ledger->sees_every_task) // it may be from outside
            return;
        sample.origin.pid = sample.origin.tid = 0;
        sample.registers = NULL;
    }
    ingest_sample(ledger->ingest, &sample);
}

void wide_ledger_exit(struct wide_ledger *ledger, struct event_origin origin)
{
    uint32_t number = ingest_find_thread(ledger->ingest, origin.tid);
    if (number)
        VECTOR_PUSH(&ledger->ended, {origin, number});
}

void wide_ledger_settle(struct wide_ledger *ledger, int64_t now)
{
    size_t kept = 0;
    VECTOR_EACH (thread, &ledger->ended) {
        if (now - thread->origin.time < LINGERING_TIME)
            ledger->ended.items[kept++] = *thread;
        else if (ingest_thread_is_alive(ledger->ingest, thread->origin.tid, thread->number))
            ingest_exit(ledger->ingest, thread->origin);
    }
    ledger->ended.count = kept;
}

// One row for each lost sample, spread over the gap, so that the gap does not look idle.
void wide_ledger_lose(struct wide_ledger *ledger, uint16_t cpu, int64_t time, int64_t count)
{
    struct wide_cpu *state = cpu_of(ledger, cpu);
    for (int64_t i = 1; i <= count; i++) {
        struct sample sample = {.time = state->last_time + (time - state->last_time) / count * i,
                                .weight = (double)ledger->period,
                                .thread = ingest_thread_number(ledger->ingest, (struct event_origin){0}),
                                .cpu = cpu,
                                .quality = QUALITY_LOST};
        ingest_unsampled(ledger->ingest, sample);
        state->accounted += ledger->period;
    }
    state->last_time = time;
}

void wide_ledger_set_blind(struct wide_ledger *ledger, uint16_t cpu, bool is_blind)
{
    cpu_of(ledger, cpu)->is_blind = is_blind;
}

void wide_ledger_lose_rest(struct wide_ledger *ledger, uint16_t cpu, int64_t time, int64_t cpu_time)
{
    const struct wide_cpu *state = cpu_of(ledger, cpu);
    if (state->is_blind)
        wide_ledger_lose(ledger, cpu, time,
                         MIN(cpu_time - state->accounted, time - state->last_time) / ledger->period);
}

void wide_ledger_throttle(struct wide_ledger *ledger, uint16_t cpu)
{
    struct wide_cpu *state = cpu_of(ledger, cpu);
    if (!state->was_throttled)
        ingest_note(ledger->ingest, "The kernel paused the sampling for being too frequent, so times are too "
                                    "low. Lower -F.");
    state->was_throttled = true;
}

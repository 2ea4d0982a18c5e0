#include "record/trace_reader.h"

#include "ingest/ingest_events.h"
#include "os/clock.h"
#include "os/process_list.h"
#include "query/figures.h"

#include <math.h>

#define SETTLE_INTERVAL (500 * MILLISECOND)
enum { MOST_SLICES = 64 }; // of one gap

// A moment in a stretch when the ring was full, and about how many records were lost around it.
struct gap {
    int64_t time;
    double weight;
};

struct tally {
    uint64_t seen, lost; // records
};

struct traced_cpu {
    int64_t last_time;
    VECTOR(struct gap) gaps; // whose losses have not been passed on
    struct tally *tallies;   // by opened tracepoint
    bool is_blind;
    // The last record that was kept, and the last that was taken for its double.
    byte_buffer fields;
    uint32_t tid;
    uint64_t event, own_event, dropped_event;
};

struct trace_reader {
    const struct perf_events *events;
    const struct tracepoints *tracepoints;
    struct ingest *ingest;
    struct traced_cpu *cpus; // in the order of the events' CPUs
    u32_vector places;       // by the kernel's id: the place among the opened, plus one
    uint32_t *types;         // by tracepoint: its number in the batches, once it has one
    byte_buffer values;
    double recorded, lost; // occurrences
    int64_t settle_time;
    bool sees_every_task, was_throttled;
};

static const struct tracepoint *opened_at(const struct trace_reader *reader, size_t place)
{
    return &reader->tracepoints->list.items[reader->tracepoints->opened.items[place]];
}

struct trace_reader *trace_reader_create(const struct perf_events *events, struct ingest *ingest)
{
    const struct tracepoints *tracepoints = events->request.tracepoints;
    if (!tracepoints)
        return NULL;
    struct trace_reader *reader = NEW(struct trace_reader);
    *reader = (struct trace_reader){.events = events,
                                    .tracepoints = tracepoints,
                                    .ingest = ingest,
                                    .cpus = NEW_ARRAY(struct traced_cpu, events->cpus.count),
                                    .types = NEW_ARRAY(uint32_t, tracepoints->list.count),
                                    .sees_every_task = process_sees_every_task()};
    for (size_t i = 0; i < events->cpus.count; i++)
        reader->cpus[i] = (struct traced_cpu){.last_time = clock_now(),
                                              .tallies = NEW_ARRAY(struct tally, tracepoints->opened.count)};
    for (uint32_t place = 0; place < tracepoints->opened.count; place++) {
        uint32_t id = opened_at(reader, place)->id;
        VECTOR_COVER(&reader->places, (size_t)id + 1);
        reader->places.items[id] = place + 1;
    }
    return reader;
}

void trace_reader_destroy(struct trace_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->events->cpus.count; i++) {
        VECTOR_FREE(&reader->cpus[i].gaps);
        buffer_free(&reader->cpus[i].fields);
        free(reader->cpus[i].tallies);
    }
    free(reader->cpus);
    free(reader->types);
    VECTOR_FREE(&reader->places);
    buffer_free(&reader->values);
    free(reader);
}

static struct traced_cpu *state_of(const struct trace_reader *reader, const struct perf_cpu *cpu)
{
    return &reader->cpus[cpu - reader->events->cpus.items];
}

void trace_reader_start(struct trace_reader *reader, int64_t now)
{
    VECTOR_EACH (cpu, &reader->events->cpus) {
        struct traced_cpu *state = state_of(reader, cpu);
        state->last_time = now;
        for (size_t place = 0; place < reader->tracepoints->opened.count && reader->events->counts_losses;
             place++)
            state->tallies[place].lost = perf_cpu_lost(cpu, place);
    }
}

static uint32_t type_of(struct trace_reader *reader, const struct tracepoint *tracepoint)
{
    size_t place = (size_t)(tracepoint - reader->tracepoints->list.items);
    if (reader->types[place])
        return reader->types[place];
    const char *names[EVENT_MAX_FIELDS];
    enum field_kind kinds[EVENT_MAX_FIELDS];
    size_t count = 0;
    VECTOR_EACH (field, &tracepoint->layout.fields) {
        names[count] = field->name;
        kinds[count++] = field->kind;
    }
    return reader->types[place] =
               ingest_add_tracepoint(reader->ingest, tracepoint->name, names, kinds, count);
}

// The scheduler's tracepoints also go to the events of the thread that they are about.
static bool may_cross_threads(const struct tracepoint *tracepoint)
{
    return strncmp(tracepoint->name, "sched:", strlen("sched:")) == 0;
}

// One occurrence comes twice in a row if its thread has two watches, as one born during an attach may. So
// does one of the scheduler's that is about another watched thread, such as its wake-up.
static bool is_double(struct traced_cpu *state, const struct tracepoint *tracepoint,
                      const struct trace_record *record)
{
    bool is_alike = state->tid == record->sample.origin.tid && state->fields.count == record->fields.size &&
                    state->own_event != record->own_event && state->dropped_event != record->own_event &&
                    memcmp(state->fields.items, record->fields.data, record->fields.size) == 0;
    if (is_alike && (state->event != record->event || may_cross_threads(tracepoint))) {
        state->dropped_event = record->own_event;
        return true;
    }
    state->fields.count = 0;
    buffer_append(&state->fields, record->fields.data, record->fields.size);
    state->tid = record->sample.origin.tid;
    state->event = record->event;
    state->own_event = record->own_event;
    state->dropped_event = 0;
    return false;
}

// Takes the thread away from an occurrence in an idle CPU's interrupt, or in a task that is not recorded but
// woke one that is. Returns false for one from outside the PID namespace whose tasks are recorded.
static bool place_in_thread(const struct trace_reader *reader, const struct tracepoint *tracepoint,
                            struct event_origin *origin)
{
    const struct perf_request *request = &reader->events->request;
    bool is_nobody = !origin->tid || origin->tid == REAPED_ID || origin->pid == REAPED_ID;
    if (request->scope == PERF_WIDE && is_nobody && !reader->sees_every_task)
        return false;
    // The first program is being loaded, and has no name yet.
    if (request->scope == PERF_FROM_EXEC && u32_vector_has(request->pids, origin->pid))
        return ingest_knows_process(reader->ingest, origin->pid);
    if (is_nobody ||
        (request->scope != PERF_WIDE && may_cross_threads(tracepoint) &&
         !ingest_knows_process(reader->ingest, origin->pid) && !u32_vector_has(request->pids, origin->pid)))
        origin->pid = origin->tid = 0;
    return true;
}

// What a carrier's record stands for, or NULL. A 32-bit program's calls have other numbers, and no
// tracepoints.
static const struct tracepoint *unload(const struct trace_reader *reader, const struct tracepoint *opened,
                                       const struct trace_record *record)
{
    if (!opened->carried.count)
        return opened;
    struct cursor fields = cursor_over(record->fields);
    cursor_seek(&fields, opened->call_offset);
    uint64_t number = cursor_u64(&fields);
    uint32_t place =
        number < opened->carried.count && !record->sample.is_foreign ? opened->carried.items[number] : 0;
    return place ? &reader->tracepoints->list.items[place - 1] : NULL;
}

void trace_reader_add(struct trace_reader *reader, const struct perf_cpu *cpu, struct trace_record *record)
{
    struct cursor start = cursor_over(record->fields);
    uint16_t id = cursor_u16(&start);
    if (id >= reader->places.count || !reader->places.items[id])
        return;
    size_t place = reader->places.items[id] - 1;
    const struct tracepoint *tracepoint = unload(reader, opened_at(reader, place), record);
    struct traced_cpu *state = state_of(reader, cpu);
    state->last_time = record->sample.origin.time;
    state->tallies[place].seen++;
    if (!tracepoint || is_double(state, tracepoint, record) ||
        !place_in_thread(reader, tracepoint, &record->sample.origin))
        return;
    reader->values.count = 0;
    tracepoint_layout_pack(&tracepoint->layout, record->fields, &reader->values);
    ingest_tracepoint(reader->ingest, &record->sample, type_of(reader, tracepoint), tracepoint->period,
                      (struct bytes){reader->values.items, reader->values.count});
    reader->recorded += tracepoint->period;
}

// Spread over the gap, so that the gap does not look quiet.
static void add_gap(struct traced_cpu *state, int64_t end, double weight)
{
    int64_t length = MAX(end - state->last_time, 0), slices = MIN(length / MILLISECOND + 1, MOST_SLICES);
    for (int64_t i = 0; i < slices; i++)
        VECTOR_PUSH(&state->gaps,
                    {state->last_time + length * (2 * i + 1) / (2 * slices), weight / (double)slices});
    state->last_time = end;
}

void trace_reader_lose(struct trace_reader *reader, const struct perf_cpu *cpu, int64_t time, uint64_t count)
{
    add_gap(state_of(reader, cpu), time, (double)count);
}

void trace_reader_set_blind(struct trace_reader *reader, const struct perf_cpu *cpu, bool is_blind)
{
    state_of(reader, cpu)->is_blind = is_blind;
}

void trace_reader_throttle(struct trace_reader *reader)
{
    if (!reader->was_throttled)
        ingest_note(reader->ingest, "The kernel paused an event for being too frequent, so its count is too "
                                    "low. Give it a longer period.");
    reader->was_throttled = true;
}

static double weight_of_gaps(const struct traced_cpu *state)
{
    double weight = 0;
    VECTOR_EACH (gap, &state->gaps)
        weight += gap->weight;
    return weight;
}

// The ring says only how many records it lost, and the kernel counts them by event since Linux 6.0. Before
// that, they are taken to have been like those that were seen. Fills `losses`, and returns their sum.
static double count_losses(struct trace_reader *reader, const struct perf_cpu *cpu, uint64_t *losses)
{
    struct traced_cpu *state = state_of(reader, cpu);
    size_t count = reader->tracepoints->opened.count;
    double all = weight_of_gaps(state), seen = 0, seen_so_far = 0, sum = 0;
    for (size_t place = 0; place < count; place++)
        seen += (double)state->tallies[place].seen;
    for (size_t place = 0; place < count; place++) {
        struct tally *tally = &state->tallies[place];
        seen_so_far += (double)tally->seen;
        if (reader->events->counts_losses)
            losses[place] = MAX(perf_cpu_lost(cpu, place), tally->lost) - tally->lost;
        else
            losses[place] = (uint64_t)(round(seen > 0 ? all * seen_so_far / seen : all) - sum);
        tally->lost += losses[place];
        sum += (double)losses[place];
    }
    return sum;
}

static void spread_loss(struct trace_reader *reader, const struct perf_cpu *cpu, size_t place, uint64_t loss)
{
    const struct traced_cpu *state = state_of(reader, cpu);
    uint32_t period = opened_at(reader, place)->period;
    double all = weight_of_gaps(state), so_far = 0;
    uint64_t placed = 0;
    VECTOR_EACH (gap, &state->gaps) {
        so_far += gap->weight;
        uint64_t due = (uint64_t)round((double)loss * so_far / all);
        ingest_lose_tracepoint(reader->ingest, (struct event_origin){gap->time, .cpu = (uint16_t)cpu->number},
                               type_of(reader, opened_at(reader, place)), (due - placed) * period);
        placed = due;
    }
    reader->lost += (double)loss * period;
}

static void settle_cpu(struct trace_reader *reader, const struct perf_cpu *cpu, int64_t now)
{
    struct traced_cpu *state = state_of(reader, cpu);
    AUTO_FREE uint64_t *losses = NEW_ARRAY(uint64_t, reader->tracepoints->opened.count);
    // A ring tells of a loss only with its next record.
    double untold = count_losses(reader, cpu, losses) - round(weight_of_gaps(state));
    if (untold > 0)
        add_gap(state, now, untold);
    for (size_t place = 0; place < reader->tracepoints->opened.count; place++)
        if (losses[place])
            spread_loss(reader, cpu, place, losses[place]);
    state->gaps.count = 0;
}

void trace_reader_settle(struct trace_reader *reader, int64_t now)
{
    if (now < reader->settle_time)
        return;
    reader->settle_time = now + SETTLE_INTERVAL;
    VECTOR_EACH (cpu, &reader->events->cpus)
        if (state_of(reader, cpu)->gaps.count)
            settle_cpu(reader, cpu, now);
}

static void tell_of_silence(struct trace_reader *reader)
{
    const struct tracepoints *tracepoints = reader->tracepoints;
    AUTO_FREE bool *is_silent = NEW_ARRAY(bool, tracepoints->choices.count);
    VECTOR_EACH (tracepoint, &tracepoints->list)
        is_silent[tracepoint->choice] = true;
    for (size_t place = 0; place < tracepoints->list.count; place++)
        is_silent[tracepoints->list.items[place].choice] &= !reader->types[place];
    for (size_t i = 0; i < tracepoints->choices.count; i++)
        if (is_silent[i])
            ingest_note(reader->ingest, "The event %s did not occur%s in what was recorded.",
                        tracepoints->choices.items[i].pattern,
                        tracepoints->choices.items[i].period > 1 ? " often enough for its period" : "");
}

void trace_reader_finish(struct trace_reader *reader, int64_t end)
{
    bool is_blind = false;
    VECTOR_EACH (cpu, &reader->events->cpus) {
        settle_cpu(reader, cpu, end);
        is_blind |= state_of(reader, cpu)->is_blind;
    }
    bool is_vague = !reader->events->counts_losses;
    if (reader->lost > 0)
        ingest_note(
            reader->ingest,
            "%s events (%s) came faster than wick could read them, and are counted under [lost].%s Record "
            "fewer, give a period as in -e EVENT/100, or raise --buffer.",
            figure_count(reader->lost).text, figure_share(reader->lost, reader->lost + reader->recorded).text,
            is_vague && reader->tracepoints->opened.count > 1 ? " Their kinds are estimated." : "");
    if (is_vague && is_blind)
        ingest_note(reader->ingest,
                    "The buffer for events was full at the end, and a kernel before Linux 6.0 "
                    "does not say how many were lost then.");
    tell_of_silence(reader);
}

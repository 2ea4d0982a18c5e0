#include "ingest/ingest_events.h"

#include "ingest/ingest_state.h"

uint32_t ingest_add_tracepoint(struct ingest *ingest, const char *name, const char *const *field_names,
                               const enum field_kind *field_kinds, size_t field_count)
{
    struct event_field fields[EVENT_MAX_FIELDS];
    for (size_t i = 0; i < field_count; i++)
        fields[i] = (struct event_field){batch_add_text(&ingest->batch, field_names[i]), field_kinds[i]};
    return ingest_add_event_type(ingest, name, EVENT_TRACEPOINT, fields, field_count);
}

void ingest_tracepoint(struct ingest *ingest, const struct raw_sample *raw, uint32_t type, uint32_t count,
                       struct bytes values)
{
    struct event_origin origin = raw->origin;
    struct raw_sample kernel_side = {origin, .kernel = raw->kernel, .kernel_count = raw->kernel_count};
    enum quality quality = ingest_walk_stack(ingest, origin.tid || raw->chain ? raw : &kernel_side);
    struct task_thread *thread = origin.tid ? ingest_thread_of(ingest, origin) : &ingest->nobody;
    if (origin.tid && raw->registers)
        ingest_note_uninterpreted(ingest, thread->process);
    struct event event = {.time = origin.time,
                          .fields = ingest->batch.texts.count,
                          .count = count,
                          .type = type,
                          .thread = thread->number,
                          .stack = ingest_put_stack(ingest, thread, LANE_EVENT),
                          .cpu = origin.cpu,
                          .quality = (uint8_t)quality};
    size_t size = values.size <= EVENT_MAX_FIELDS_SIZE ? values.size : 0;
    buffer_append(&ingest->batch.texts, values.data, size);
    VECTOR_PUSH(&ingest->batch.events, {event, (uint32_t)size});
}

void ingest_lose_tracepoint(struct ingest *ingest, struct event_origin origin, uint32_t type, uint64_t count)
{
    struct event event = {.time = origin.time, .type = type, .cpu = origin.cpu, .quality = QUALITY_LOST};
    for (; count; count -= event.count) {
        event.count = (uint32_t)MIN(count, UINT32_MAX);
        VECTOR_PUSH(&ingest->batch.events, {.event = event});
    }
}

void ingest_value(struct ingest *ingest, const char *track, enum unit unit, int64_t time, double number)
{
    VECTOR_PUSH(&ingest->batch.values, {time, number, {batch_add_text(&ingest->batch, track), 0, unit}});
}

bool ingest_knows_process(const struct ingest *ingest, uint32_t pid)
{
    return tasks_find_process(&ingest->tasks, pid);
}

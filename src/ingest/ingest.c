// An ingest's life, and the work that it does between events.
#include "ingest/clients.h"
#include "ingest/ingest_heap.h"
#include "ingest/ingest_jit.h"
#include "ingest/ingest_zones.h"
#include "ingest/timeline.h"
#include "os/clock.h"

// Reading stacks may take a third of the time; the rings need the rest.
enum { REST_PER_READING_TIME = 2 };

#define NUMBER_REST SECOND // a sampler may still be accounting for the time of a thread that has ended

struct ingest *ingest_create(const struct unwind_cpu *cpu, int64_t period)
{
    struct ingest *ingest = NEW(struct ingest);
    ingest->period = period;
    ingest->tasks.batch = &ingest->batch;
    ingest->timeline = timeline_create();
    modules_init(&ingest->modules);
    stack_walker_init(&ingest->walker, cpu);
    return ingest;
}

void ingest_destroy(struct ingest *ingest)
{
    if (!ingest)
        return;
    clients_destroy(ingest->clients);
    ingest_free_zones(ingest);
    waits_free(ingest);
    tasks_free(&ingest->tasks);
    ingest_jit_free(ingest);
    modules_free(&ingest->modules);
    stack_walker_free(&ingest->walker);
    held_stack_free(&ingest->held);
    VECTOR_FREE(&ingest->nobody.lanes[LANE_EVENT].stack);
    ingest_heap_free(&ingest->heap);
    batch_free(&ingest->batch);
    VECTOR_FREE(&ingest->stack);
    VECTOR_FREE(&ingest->copied);
    VECTOR_FREE(&ingest->watched);
    timeline_destroy(ingest->timeline);
    free(ingest);
}

struct timeline *ingest_timeline(const struct ingest *ingest)
{
    return ingest->timeline;
}

void ingest_set_python_followers(struct ingest *ingest, struct python_followers followers)
{
    ingest->python_followers = followers;
}

void ingest_unsampled(struct ingest *ingest, struct sample sample)
{
    VECTOR_PUSH(&ingest->batch.samples, {.sample = sample});
}

uint32_t ingest_add_event_type(struct ingest *ingest, const char *name, enum event_kind kind,
                               const struct event_field *fields, size_t count)
{
    struct batch *batch = &ingest->batch;
    VECTOR_PUSH(&batch->event_types, {batch_add_text(batch, name), kind, (uint32_t)count});
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&batch->event_fields, fields[i]);
    return ++ingest->event_type_count;
}

void ingest_note(struct ingest *ingest, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VECTOR_PUSH(&ingest->batch.notes, text_vformat(format, arguments));
    va_end(arguments);
}

static void retire_modules(struct ingest *ingest, int64_t now)
{
    if (now < ingest->retire_time)
        return;
    ingest->retire_time = now + SECOND / 2;
    size_t before = ingest->batch.retired.count;
    modules_retire(&ingest->modules, now, &ingest->batch.retired);
    if (ingest->batch.retired.count == before)
        return;
    // Other modules will take their addresses and ids.
    ingest->retirements++;
    memset(ingest->walker.cache, 0, sizeof *ingest->walker.cache);
    memset(ingest->held.confirmed, 0, sizeof ingest->held.confirmed);
}

void ingest_copy_ahead(struct ingest *ingest, int64_t now)
{
    if (!ingest->watched.count || now < ingest->no_reading_before)
        return;
    VECTOR_EACH (thread, &ingest->watched) {
        struct join_context context = ingest_join_context(ingest, *thread);
        joiner_copy_ahead(&(*thread)->joiner, &context, now);
    }
    ingest->copying_time = clock_now() - now;
}

void ingest_attend(struct ingest *ingest, int64_t now)
{
    retire_modules(ingest, now);
    memory_tracks_attend(ingest, now);
    waits_attend(ingest, now);
    if (!ingest->watched.count)
        return;
    int64_t began = clock_now();
    if (began >= ingest->no_reading_before) {
        VECTOR_EACH (thread, &ingest->watched) {
            struct join_context context = ingest_join_context(ingest, *thread);
            joiner_read(&(*thread)->joiner, &context, now);
        }
        began -= ingest->copying_time;
        ingest->no_reading_before = began + (clock_now() - began) * (1 + REST_PER_READING_TIME);
        ingest->copying_time = 0;
    }
    for (size_t i = ingest->watched.count; i--;) {
        struct task_thread *thread = ingest->watched.items[i];
        ingest_emit_judged(ingest, thread, now, false);
        thread->is_watched = !joiner_rest(&thread->joiner, now);
        if (!thread->is_watched)
            ingest->watched.items[i] = ingest->watched.items[--ingest->watched.count];
    }
}

int64_t ingest_next_attention(const struct ingest *ingest, int64_t now)
{
    // A reading should follow a sample at once, so the news of a rest is taken before it ends.
    int64_t next = INT64_MAX, from = MAX(now, ingest->no_reading_before - ingest->period);
    VECTOR_EACH (thread, &ingest->watched) {
        int64_t wanted =
            joiner_next_reading(&(*thread)->joiner, ingest->period, from, hash_u64((uint64_t)now));
        next = MIN(next, wanted);
    }
    return ingest->waits.look_time ? MIN(next, ingest->waits.look_time) : next;
}

void ingest_finish(struct ingest *ingest)
{
    VECTOR_EACH (thread, &ingest->watched)
        ingest_emit_judged(ingest, *thread, INT64_MAX, false);
    ingest_finish_heap(ingest);
    memory_tracks_finish(ingest);
    ingest_jit_finish(ingest);
}

void ingest_swap_batch(struct ingest *ingest, struct batch *batch)
{
    ingest_pass_zones(ingest);
    ingest_jit_pass_ended(ingest);
    struct batch gathered = ingest->batch;
    ingest->batch = *batch;
    *batch = gathered;
    int64_t now = clock_now();
    batch->jit = ingest->jit;
    batch->end_time = now;
    if (now >= ingest->recycle_time) {
        tasks_recycle_numbers(&ingest->tasks);
        ingest->recycle_time = now + NUMBER_REST;
    }
}

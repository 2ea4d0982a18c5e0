// The turns in which rings and marks are read, from the first to the last.
#include "ingest/client_state.h"
#include "ingest/ingest_heap.h"
#include "os/clock.h"

// The largest ring holds 4 ms of the most that a thread can write.
#define BUSY_PAUSE MILLISECOND
#define IDLE_PAUSE (4 * MILLISECOND)
#define SAMPLED_HEAP_PAUSE (12 * MILLISECOND)
#define BLOCKED_PAUSE (200 * MICROSECOND)
#define BUSY_SPELL (200 * MILLISECOND)
// Threads come in crowds, and each spins until it has its permission.
#define QUESTION_PAUSE (100 * MICROSECOND)
#define QUESTION_SPELL (5 * MILLISECOND)
#define CHECK_INTERVAL (50 * MILLISECOND)
// For this long, programs wait for a recorder that cannot pass its batches on. Then they drop their records.
#define LONGEST_BLOCKAGE SECOND
#define LONGEST_EXACT_BLOCKAGE (30 * SECOND) // with --heap, where a table of blocks may take long to grow
#define LONGEST_LAST_READING (5 * SECOND)

enum { BUSY_WORDS = SMALLEST_RING_SIZE / sizeof(uint64_t) / 4 }; // in one pass
enum { PLENTY_ROWS = 1 << 15, MOST_ROWS = 1 << 17, PLENTY_TEXT = 2 << 20, MOST_TEXT = 8 << 20 };

struct clients *clients_create(struct ingest *ingest, struct client_plan *plan, const u32_vector *pids)
{
    struct clients *clients = ingest->clients = NEW(struct clients);
    *clients = (struct clients){
        .ingest = ingest, .plan = plan, .end = INT64_MAX, .clock.is_slow = plan->mode & MODE_SLOW_CLOCK};
    tick_clock_read(&clients->clock);
    clients->start = clients->unblocked_time = clients->clock.readings.items[0].time;
    clients->marks = (struct marks){&client_marks_listener, clients, clients->start, .end = INT64_MAX};
    for (size_t i = 0; pids && i < pids->count; i++)
        VECTOR_PUSH(&clients->first_pids, pids->items[i]);
    if (plan->problem)
        ingest_note(ingest, "$WICK_MARKS and the zones of short-lived programs were not recorded: %s.",
                    plan->problem->message);
    return clients;
}

void clients_start(struct clients *clients, int descriptors[CLIENT_DESCRIPTORS])
{
    struct meeting_place *place = &clients->plan->place;
    clients->has_marks = place->folder;
    descriptors[0] = place->folder ? place->socket : -1;
    descriptors[1] = place->folder ? meeting_place_watch_marks(place) : -1;
}

static bool is_backed_up(const struct ingest *ingest, size_t rows, size_t text)
{
    const struct batch *batch = &ingest->batch;
    return batch->events.count + batch->values.count + batch->stacks.count / 4 > rows ||
           batch->texts.count > text || ingest_zones_are_backed_up(ingest) ||
           ingest_heap_is_backed_up(ingest);
}

bool clients_have_plenty(const struct clients *clients)
{
    return (clients->all.count || clients->marks.offset) &&
           (ingest_heap_is_plentiful(clients->ingest) ||
            is_backed_up(clients->ingest, PLENTY_ROWS, PLENTY_TEXT));
}

static void end_pass(struct clients *clients, int64_t time)
{
    if (clients->ingest->zones)
        zone_nester_settle(ingest_zones(clients->ingest), time);
    clients->ingest->batch.heap.complete_until = time;
}

// Returns whether there may be more.
static bool read_marks(struct clients *clients)
{
    return clients->has_marks && marks_read(&clients->marks, clients->plan->place.marks);
}

// Each waking costs as much as reading thousands of words, so rings that fill slowly are left for longer.
static int64_t pause_for_rings(struct clients *clients, int64_t now, uint64_t words)
{
    const struct ingest_heap *heap = &clients->ingest->heap;
    // Programs wait for their answers, and for a recorder that must look for their code itself.
    bool is_awaited = clients->has_had_question || !clients->ingest->will_replace;
    bool has_only_samples = !is_awaited && !clients->has_zones && heap->is_expected && !heap->needs_all;
    if (words > (is_awaited ? 0 : has_only_samples ? 16 * BUSY_WORDS : BUSY_WORDS))
        clients->busy_time = now;
    return now - clients->busy_time < BUSY_SPELL ? BUSY_PAUSE
           : has_only_samples                    ? SAMPLED_HEAP_PAUSE
                                                 : IDLE_PAUSE;
}

int64_t clients_attend(struct clients *clients, int64_t now, int64_t budget, bool was_called)
{
    int64_t deadline = clock_now() + budget;
    const struct meeting_place *place = &clients->plan->place;
    // A place that was opened late has no descriptor among those that the thread waits for.
    bool may_have_news = was_called || !clients->has_marks || place->watch < 0;
    if (was_called && clients->has_marks && place->watch >= 0)
        meeting_place_acknowledge(place);
    if (may_have_news || place->callers.count)
        clients_admit(clients, false);
    int64_t pause = clients_search(clients, now) - now;
    VECTOR_EACH (client, &clients->all)
        client_answer(clients, *client, now);
    if (now - clients->question_time < QUESTION_SPELL)
        pause = MIN(pause, QUESTION_PAUSE);
    bool is_blocked = is_backed_up(clients->ingest, MOST_ROWS, MOST_TEXT);
    int64_t longest_blockage = clients->ingest->heap.needs_all ? LONGEST_EXACT_BLOCKAGE : LONGEST_BLOCKAGE;
    clients->unblocked_time = is_blocked ? clients->unblocked_time : now;
    for (size_t i = 0; now - clients->unblocked_time < longest_blockage && i < clients->all.count; i++)
        atomic_store_explicit(&clients->all.items[i]->file.header->heartbeat, (uint64_t)now,
                              memory_order_relaxed);
    if (is_blocked && (clients->all.count || clients->marks.offset))
        return BLOCKED_PAUSE;

    // A mark must be read before the records that came after it, even if its news is still on the way.
    bool has_more_marks = false;
    if (may_have_news || clients->all.count || clients->marks.offset || marks_absence(&clients->marks, now))
        has_more_marks = read_marks(clients);
    else
        clients->marks.read_time = now;
    int64_t until = clients->pass_time = clients->pass_time ? clients->pass_time : now;
    if (clients->all.count && !clients_read_until(clients, ANY_PROCESS, 0, until, deadline))
        return 0;
    clients->pass_time = 0;
    if (has_more_marks)
        return 0;
    end_pass(clients, until);
    if (until >= clients->check_time) {
        clients_check_lives(clients, until);
        clients->check_time = clock_now() + CHECK_INTERVAL;
    }
    if (clients->all.count) {
        int64_t ring_pause = pause_for_rings(clients, now, clients->work - clients->work_at_pass);
        pause = MIN(pause, ring_pause);
    }
    clients->work_at_pass = clients->work;
    if (place->callers.count || (clients->has_marks && place->watch < 0))
        pause = MIN(pause, place->callers.count ? BUSY_PAUSE : IDLE_PAUSE);
    clients->marks.pause = pause;
    pause -= clock_now() - until;
    return MAX(pause, 0);
}

void clients_stop(struct clients *clients)
{
    clients->is_stopped = true;
    clients_withdraw_invitations(clients);
    clients->end = clients->marks.end = MIN(clients->end, clock_now());
    VECTOR_EACH (client, &clients->all) {
        (*client)->file.header->mode = 0;
        (*client)->file.header->socket[0] = '\0';
    }
}

void clients_finish(struct clients *clients)
{
    clients_admit(clients, true);
    bool has_more_marks = true;
    for (int64_t deadline = clock_now() + LONGEST_LAST_READING; has_more_marks && clock_now() < deadline;)
        has_more_marks = read_marks(clients);
    if (has_more_marks) {
        clients->marks.line.count = 0; // the start of one could read as another number
        ingest_note(clients->ingest,
                    "The last lines of $WICK_MARKS are missing: they came faster than wick reads.");
    }
    int64_t now = clock_now();
    marks_finish(&clients->marks, now);
    clients_read_until(clients, ANY_PROCESS, 0, now, INT64_MAX);
    end_pass(clients, now);
    // A program that goes on gets its memory back.
    VECTOR_EACH (reader, &clients->bound)
        if ((*reader)->source.thread) {
            (*reader)->death_time =
                thread_is_gone((*reader)->client->pid, (*reader)->source.thread->tid) ? now : 0;
            ring_read_remains(clients, *reader, now);
            ring_unbind(clients, *reader, now);
            shared_file_clear((*reader)->ring, RING_HEADER_SIZE);
        }
    while (clients->all.count)
        clients_close(clients, 0, now);
    clients_explain(clients);
    meeting_place_retire(&clients->plan->place);
    VECTOR_EACH (entry, &clients->ingest->tasks.processes.entries)
        if (entry->task && clients->has_marks && clients->plan->is_for_command)
            VECTOR_PUSH(&clients->plan->survivors, entry->id);
}

void clients_destroy(struct clients *clients)
{
    if (!clients)
        return;
    clients_stop(clients);
    while (clients->all.count)
        clients_close(clients, 0, 0);
    VECTOR_FREE(&clients->all);
    VECTOR_FREE(&clients->bound);
    VECTOR_FREE(&clients->waiting);
    VECTOR_FREE(&clients->told);
    VECTOR_FREE(&clients->first_pids);
    VECTOR_FREE(&clients->searches);
    VECTOR_FREE(&clients->clock.readings);
    annotations_free(&clients->annotations);
    marks_free(&clients->marks);
    free(clients);
}

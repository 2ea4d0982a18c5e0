#include "record/attachment.h"

#include "os/clock.h"
#include "os/process_list.h"

#include <errno.h>

// No call that makes a thread lasts this long.
#define FOLLOW_UP_TIME SECOND
enum { MOST_SWEEPS_AT_ONCE = 6, WATCHES_PER_CATCH_UP = 256 };

enum coverage {
    UNCOVERED, // as far as is known
    WATCHED,   // but it may have been in the middle of making a thread
    COVERED,   // and so are its children from now on
    OUT_OF_REACH,
};

struct known_thread {
    uint32_t tid;
    enum coverage coverage;
    int64_t watched_since;
};

struct attachment {
    struct perf_events *events;
    u32_vector pids; // those asked for, then children whose inheritance is in doubt
    void (*catch_up)(void *context);
    void *context;
    VECTOR(struct known_thread) threads;
    struct index index; // by position plus one
    size_t watched_count;
    bool has_doubts, is_over;
    int64_t end;
};

struct attachment *attachment_create(struct perf_events *events, const u32_vector *pids,
                                     void (*catch_up)(void *context), void *context)
{
    struct attachment *attachment = NEW(struct attachment);
    *attachment = (struct attachment){.events = events, .catch_up = catch_up, .context = context};
    VECTOR_EACH (pid, pids)
        VECTOR_PUSH(&attachment->pids, *pid);
    return attachment;
}

void attachment_destroy(struct attachment *attachment)
{
    if (!attachment)
        return;
    VECTOR_FREE(&attachment->pids);
    VECTOR_FREE(&attachment->threads);
    index_free(&attachment->index);
    free(attachment);
}

static struct known_thread *find_thread(const struct attachment *attachment, uint32_t tid)
{
    uint32_t hash = hash_u64(tid);
    INDEX_PROBE (slot, &attachment->index, hash)
        if (attachment->threads.items[slot->id - 1].tid == tid)
            return &attachment->threads.items[slot->id - 1];
    return NULL;
}

// The result lasts until the next call.
static struct known_thread *thread_of(struct attachment *attachment, uint32_t tid)
{
    struct known_thread *thread = find_thread(attachment, tid);
    if (thread)
        return thread;
    VECTOR_PUSH(&attachment->threads, {.tid = tid});
    index_add(&attachment->index, hash_u64(tid), (uint32_t)attachment->threads.count);
    return &VECTOR_LAST(&attachment->threads);
}

void attachment_note_birth(struct attachment *attachment, struct event_origin child, uint32_t parent_tid)
{
    if (attachment->is_over)
        return;
    struct known_thread *parent = thread_of(attachment, parent_tid);
    bool has_inherited = parent->coverage == COVERED;
    // A thread makes one call at a time, so its next one begins after this.
    if (parent->coverage == WATCHED && child.time > parent->watched_since)
        parent->coverage = COVERED;
    struct known_thread *thread = thread_of(attachment, child.tid);
    if (thread->watched_since > child.time)
        return;
    *thread = (struct known_thread){.tid = child.tid, .coverage = has_inherited ? COVERED : UNCOVERED};
    attachment->has_doubts |= !has_inherited;
    if (!has_inherited && !u32_vector_has(&attachment->pids, child.pid))
        VECTOR_PUSH(&attachment->pids, child.pid);
}

int64_t attachment_watched_since(const struct attachment *attachment, uint32_t tid)
{
    const struct known_thread *thread = find_thread(attachment, tid);
    return thread ? thread->watched_since : 0;
}

static struct error *watch_thread(struct attachment *attachment, uint32_t tid, bool is_asked_for)
{
    struct error *error = perf_events_watch_thread(attachment->events, tid);
    // A child may have become a setuid program, which nobody may watch.
    if (error && (error->os_code == ESRCH || (error->os_code == EACCES && !is_asked_for))) {
        error_free(error);
        thread_of(attachment, tid)->coverage = OUT_OF_REACH;
        return NULL;
    }
    TRY(error);
    *thread_of(attachment, tid) = (struct known_thread){tid, WATCHED, clock_now()};
    attachment->watched_count++;
    return NULL;
}

static struct error *watch_uncovered(struct attachment *attachment, const u32_vector *tids, bool is_first)
{
    if (is_first)
        TRY(perf_events_reserve(attachment->events, tids->count));
    size_t unread = 0;
    VECTOR_EACH (tid, tids) {
        if (thread_of(attachment, *tid)->coverage != UNCOVERED)
            continue;
        // It may have had children before its watch.
        attachment->has_doubts = true;
        TRY(watch_thread(attachment, *tid, is_first));
        unread += attachment->events->cpus.count;
        if (unread >= WATCHES_PER_CATCH_UP) {
            attachment->catch_up(attachment->context);
            unread = 0;
        }
    }
    return NULL;
}

static struct error *sweep(struct attachment *attachment, bool is_first)
{
    attachment->has_doubts = false;
    u32_vector tids = {0};
    VECTOR_EACH (pid, &attachment->pids)
        process_list_threads(*pid, &tids);
    attachment->catch_up(attachment->context);
    struct error *error = watch_uncovered(attachment, &tids, is_first);
    VECTOR_FREE(&tids);
    return error;
}

struct error *attachment_begin(struct attachment *attachment)
{
    TRY(sweep(attachment, true));
    if (!attachment->watched_count)
        return error_new(ERROR_NOT_FOUND, "the process ended before wick could attach to it");
    for (int count = 1; attachment->has_doubts && count < MOST_SWEEPS_AT_ONCE; count++)
        TRY(sweep(attachment, false));
    attachment->catch_up(attachment->context);
    attachment->end = clock_now() + FOLLOW_UP_TIME;
    return NULL;
}

struct error *attachment_follow_up(struct attachment *attachment, int64_t now)
{
    // The last sweep is for a thread that the listings skipped, as they may while others end.
    bool is_last = now >= attachment->end;
    if (attachment->is_over || !(attachment->has_doubts || is_last))
        return NULL;
    struct error *error = sweep(attachment, false);
    attachment->is_over = is_last || error;
    return error;
}

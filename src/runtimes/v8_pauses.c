#include "runtimes/v8_pauses.h"

#include "os/breakpoints.h"
#include "os/clock.h"
#include "os/machine.h"

#include <errno.h>

enum { MOST_THREADS = 256, KEPT_UPSETS = 64 };

#define SWEEP_INTERVAL (100 * MILLISECOND)

_Static_assert((int)V8_LANDMARK_COUNT <= (int)MOST_BREAKPOINTS, "each has a breakpoint");

struct watch {
    uint32_t tid;
    struct breakpoints breakpoints;
    int64_t began; // the pause that it is in, or 0
    bool is_full;
};

struct v8_pauses {
    const struct runtime_process *process;
    uint64_t landmarks[V8_LANDMARK_COUNT];
    int64_t clock_offset, sweep_time;
    VECTOR(struct watch) watches;
    bool is_blind; // some thread could not be watched, and no more are tried
    // The latest moments at which code may have moved, and the latest of those that were pushed out.
    int64_t upsets[KEPT_UPSETS], forgotten;
    int64_t collected; // the end of the latest full collection
    size_t upset_count;
};

static void go_blind(struct v8_pauses *pauses, const char *reason)
{
    pauses->is_blind = true;
    timeline_note(pauses->process->timeline, "Node.js's GC pauses are missing from the timeline: %s.",
                  reason);
}

struct v8_pauses *v8_pauses_create(const struct runtime_process *process,
                                   const uint64_t landmarks[V8_LANDMARK_COUNT])
{
    struct v8_pauses *pauses = NEW(struct v8_pauses);
    pauses->process = process;
    pauses->clock_offset = machine_clock_offset();
    memcpy(pauses->landmarks, landmarks, sizeof pauses->landmarks);
    for (size_t i = 0; i < V8_LANDMARK_COUNT && !pauses->is_blind; i++)
        if (!landmarks[i])
            go_blind(pauses, "this build lacks the symbols of V8's collector");
    return pauses;
}

static void add_upset(struct v8_pauses *pauses, int64_t time)
{
    int64_t *oldest = &pauses->upsets[pauses->upset_count++ % KEPT_UPSETS];
    pauses->forgotten = MAX(pauses->forgotten, *oldest);
    *oldest = time;
}

void v8_pauses_watch(struct v8_pauses *pauses, uint32_t tid)
{
    VECTOR_EACH (watch, &pauses->watches)
        if (watch->tid == tid)
            return;
    if (pauses->is_blind)
        return;
    struct watch watch = {.tid = tid};
    int failure = pauses->watches.count == MOST_THREADS
                      ? EMFILE
                      : breakpoints_open(tid, pauses->landmarks, V8_LANDMARK_COUNT, &watch.breakpoints);
    add_upset(pauses, clock_now());
    if (!failure) {
        VECTOR_PUSH(&pauses->watches, watch);
    } else if (failure != ESRCH) {
        AUTO_FREE char *reason = text_format("a hardware breakpoint was refused (%s)", strerror(failure));
        go_blind(pauses, reason);
    }
}

static void end_pause(struct v8_pauses *pauses, struct watch *watch, int64_t time)
{
    if (watch->is_full || !watch->began) {
        add_upset(pauses, time);
        pauses->collected = MAX(pauses->collected, time);
    }
    struct timeline_zone zone = {.name = GC_PAUSE_ZONE,
                                 .text = watch->is_full ? "whole heap" : "young generation",
                                 .is_of_thread = true};
    struct event_origin origin = {.time = watch->began, .pid = pauses->process->pid, .tid = watch->tid};
    if (watch->began)
        timeline_span(pauses->process->timeline, origin, time, &zone);
    watch->began = 0;
    watch->is_full = false;
}

static void drain(struct v8_pauses *pauses, struct watch *watch)
{
    for (struct breakpoint_hit hit; breakpoints_next(&watch->breakpoints, &hit);) {
        int64_t time = hit.time + pauses->clock_offset;
        if (hit.address == pauses->landmarks[V8_PAUSE_BEGINS]) {
            watch->began = time;
        } else if (hit.address == pauses->landmarks[V8_FULL_COLLECTION]) {
            watch->is_full = true;
        } else if (hit.address == pauses->landmarks[V8_PAUSE_ENDS]) {
            end_pause(pauses, watch, time);
        } else {
            watch->began = 0;
            end_pause(pauses, watch, clock_now());
            timeline_note(pauses->process->timeline,
                          "Some of Node.js's GC pauses are missing from the timeline: wick fell behind.");
        }
    }
}

void v8_pauses_attend(struct v8_pauses *pauses, int64_t now)
{
    bool is_sweep = now >= pauses->sweep_time;
    if (is_sweep)
        pauses->sweep_time = now + SWEEP_INTERVAL;
    for (size_t i = pauses->watches.count; i--;) {
        struct watch *watch = &pauses->watches.items[i];
        bool has_ended = is_sweep && breakpoints_thread_has_ended(&watch->breakpoints);
        drain(pauses, watch);
        if (has_ended) {
            breakpoints_close(&watch->breakpoints);
            *watch = pauses->watches.items[--pauses->watches.count];
        }
    }
}

struct v8_moment v8_pauses_moment(struct v8_pauses *pauses, int64_t time)
{
    struct v8_moment moment = {
        .time = time, .now = clock_now(), .quiet_from = INT64_MAX, .since = V8_UNWATCHED};
    if (pauses->is_blind)
        return moment;
    VECTOR_EACH (watch, &pauses->watches)
        drain(pauses, watch);
    moment.quiet_from = pauses->forgotten;
    bool is_quiet = pauses->forgotten <= time;
    for (size_t i = 0; i < MIN(pauses->upset_count, KEPT_UPSETS); i++)
        if (pauses->upsets[i] > time)
            is_quiet = false;
        else
            moment.quiet_from = MAX(moment.quiet_from, pauses->upsets[i]);
    moment.since = pauses->collected > time ? V8_COLLECTED : is_quiet ? V8_QUIET : V8_UNWATCHED;
    return moment;
}

void v8_pauses_destroy(struct v8_pauses *pauses)
{
    if (!pauses)
        return;
    VECTOR_EACH (watch, &pauses->watches) {
        drain(pauses, watch);
        breakpoints_close(&watch->breakpoints);
    }
    VECTOR_FREE(&pauses->watches);
    free(pauses);
}

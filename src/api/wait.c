// The request `wait`: one wait of one thread, with its stack and its waker's.
#include "api/frames.h"
#include "api/session.h"
#include "query/waits.h"
#include "query/wake_links.h"

#include <math.h>

enum { MOST_FRAMES = 128 };
enum step { STEP_NONE, STEP_BACK, STEP_FORWARD };

// Innermost first.
static void write_stack(struct frames *frames, stack_id stack)
{
    const struct profile *profile = frames->request->query->profile;
    struct json *json = frames->request->json;
    size_t depth = 0;
    json_open_array(json, "stack");
    for (; stack; stack = profile->stacks.items[stack].parent)
        for (site_id site = profile->frames.items[profile->stacks.items[stack].frame].site; site;
             site = profile->sites.items[site].caller)
            if (depth++ < MOST_FRAMES)
                json_number(json, NULL, frames_place(frames, site_label(&profile->sites.items[site])));
    json_close_array(json);
    json_number(json, "depth", (double)depth);
}

static void write_thread(struct json *json, const struct profile *profile, thread_id id, const char *name)
{
    const struct thread *thread = &profile->threads.items[id];
    json_number(json, "tid", thread->tid ? (double)thread->tid : NAN);
    json_number(json, "pid", thread->process ? (double)profile->processes.items[thread->process].pid : NAN);
    json_short_text(json, "name", name ? name : name_or_unknown(profile, thread->name));
}

static void write_wait(struct frames *frames, const struct span *span)
{
    const struct query *query = frames->request->query;
    const struct profile *profile = query->profile;
    const struct wait *wait = &profile->waits.items[span->wait];
    const struct span *tail = span->state == STATE_BLOCKED ? wait_tail(query, span) : NULL;
    struct json *json = frames->request->json;
    json_open_object(json, "wait");
    write_thread(json, profile, span->thread, NULL);
    json_number(json, "start", (double)span->start);
    json_number(json, "end", (double)span->end);
    json_number(json, "runnable", tail ? (double)(tail->end - tail->start) : 0);
    json_text(json, "state", state_names[span->state]);
    json_text(json, "reason", wait->reason ? reason_names[wait->reason] : NULL);
    json_number(json, "cpu", span->cpu == NO_CPU ? NAN : (double)span->cpu);
    json_bool(json, "estimated", span->flags & SPAN_ESTIMATED);
    json_bool(json, "open", span->flags & SPAN_OPEN);
    json_bool(json, "merged", span->flags & SPAN_MERGED);
    json_short_text(json, "lock", wait_lock_name(profile, wait));
    write_stack(frames, wait->stack);
    if (wait->holder) {
        json_open_object(json, "holder");
        write_thread(json, profile, wait->holder, NULL);
        json_close_object(json);
    }
    if (wait->waker_kind != WAKER_UNKNOWN) {
        json_open_object(json, "waker");
        write_thread(json, profile, wait->waker, wait_waker_name(profile, wait));
        write_stack(frames, wait->waker_stack);
        json_close_object(json);
    }
    json_close_object(json);
}

void answer_wait(struct request *request)
{
    const char *text = request_text(request, "thread");
    if (!text)
        request_check(request, "thread", error_new(ERROR_USAGE, "it is missing"));
    struct track thread = request_parse_thread(request, "thread", text ? text : "0");
    int64_t time = request_integer(request, "time", 0, INT64_MAX / 2, REQUIRED);
    int64_t slack = request_integer(request, "slack", 0, INT64_MAX / 4, 0);
    enum step step = (enum step)request_choice(request, "step", CHOICES("none", "back", "forward"));
    if (!request_read_selection(request))
        return;
    const struct span *span = wait_near(request->query, thread, time, slack);
    if (span && step != STEP_NONE)
        span = (step == STEP_BACK ? wait_before_wake : wait_ended_next)(request->query, span);
    struct frames frames = frames_start(request, NULL);
    if (span)
        write_wait(&frames, span);
    else
        json_text(request->json, "wait", NULL);
    frames_finish(&frames);
}

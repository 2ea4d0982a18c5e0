// The path is found backwards from its end.
#include "query/critical_path.h"

#include "base/order.h"
#include "query/phases.h"

// A child's last moments, and its parent's wait for a CPU, lie between its end and the end of that wait.
#define LONGEST_FAREWELL (20 * MILLISECOND)
// A waker that ends within this much work of its own was finishing a job.
#define LAST_WORK (2 * MILLISECOND)
// By so much can a child seem to outlast the wait that it ended, where both times are estimates.
#define ESTIMATE_ERROR (2 * MILLISECOND)
enum { MOST_SPANS_SEARCHED = 256 };

struct kin {
    thread_id creator;     // which started it or, before an exec, its process
    thread_id predecessor; // itself before its exec
    bool has_successor;
    int64_t left_at; // when the path last left it for a waker, plus one
};

struct ending {
    process_id parent;
    thread_id thread;
    int64_t time;
};

// A thread that the path is in, or will return to. It stays there back to `floor` at most.
struct visit {
    thread_id thread;
    int64_t floor;
};

struct walk {
    const struct profile *profile;
    const struct lives *lives;
    struct critical_path *path;
    struct kin *kin;               // by thread
    VECTOR(struct ending) endings; // by parent, then time
    VECTOR(struct visit) visits;
    int64_t now;
    size_t first_step;   // of the range in hand
    enum path_link link; // for the next step to be made
};

static const struct span *first_span(const struct walk *walk, thread_id thread)
{
    return walk->lives->of[thread].count ? lives_span(walk->lives, thread, 0) : NULL;
}

static const struct span *last_span(const struct walk *walk, thread_id thread)
{
    size_t count = walk->lives->of[thread].count;
    return count ? lives_span(walk->lives, thread, count - 1) : NULL;
}

static const struct wait *wait_of(const struct walk *walk, const struct span *span)
{
    return &walk->profile->waits.items[span->wait];
}

static process_id process_of(const struct walk *walk, thread_id thread)
{
    return walk->profile->threads.items[thread].process;
}

static int by_parent_and_time(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    return a->parent != b->parent ? ORDER(a->parent, b->parent) : ORDER(a->time, b->time);
}

// The latest thread before `thread` with its id, which `index` then forgets in favour of `thread`.
static thread_id swap_latest(const struct profile *profile, struct index *index, thread_id thread)
{
    uint32_t tid = profile->threads.items[thread].tid, hash = hash_u64(tid);
    INDEX_PROBE (slot, index, hash)
        if (profile->threads.items[slot->id].tid == tid) {
            thread_id earlier = slot->id;
            slot->id = thread;
            return earlier;
        }
    index_add(index, hash, thread);
    return 0;
}

static void find_kin(struct walk *walk)
{
    struct index latest = {0};
    walk->kin = NEW_ARRAY(struct kin, walk->profile->threads.count);
    for (thread_id thread = 1; thread < walk->profile->threads.count; thread++) {
        const struct span *first = first_span(walk, thread), *last = last_span(walk, thread);
        if (!first)
            continue;
        struct kin *kin = &walk->kin[thread];
        thread_id earlier = swap_latest(walk->profile, &latest, thread);
        if (earlier && llabs(first->start - last_span(walk, earlier)->end) <= MILLISECOND) {
            *kin = (struct kin){.creator = walk->kin[earlier].creator, .predecessor = earlier};
            walk->kin[earlier].has_successor = true;
        } else if (first->state != STATE_BLOCKED) {
            kin->creator = wait_of(walk, first)->waker;
        }
        int64_t end = last->end - (first->flags & last->flags & SPAN_ESTIMATED ? ESTIMATE_ERROR : 0);
        if (kin->creator && !(last->flags & SPAN_OPEN))
            VECTOR_PUSH(&walk->endings, {process_of(walk, kin->creator), thread, end});
    }
    VECTOR_SORT(&walk->endings, by_parent_and_time);
    index_free(&latest);
}

// The child of the waiter's process that ended last in the wait, had that lasted until `end`.
static thread_id find_ended_child(const struct walk *walk, const struct span *span, int64_t end)
{
    enum wait_reason reason = wait_of(walk, span)->reason;
    bool is_for_child = reason == REASON_CHILD || reason == REASON_THREAD;
    if (span->flags & SPAN_OPEN || !(is_for_child || reason == REASON_POLL || reason == REASON_SIGNAL ||
                                     reason == REASON_NETWORK_OR_PIPE || reason == REASON_UNKNOWN))
        return 0;
    struct ending wanted = {.parent = process_of(walk, span->thread), .time = end};
    size_t low =
        COUNT_BEFORE(i, walk->endings.count, by_parent_and_time(&walk->endings.items[i], &wanted) <= 0);
    for (size_t searched = 0; low && searched < MOST_SPANS_SEARCHED; searched++) {
        const struct ending *ending = &walk->endings.items[--low];
        if (ending->parent != wanted.parent || ending->time <= span->start ||
            (!is_for_child && span->end - ending->time > LONGEST_FAREWELL))
            break;
        const struct span *first = first_span(walk, ending->thread);
        if (first->flags & SPAN_ESTIMATED && first->start - span->start > span->end - first->start)
            continue; // the waiter started it afterwards
        // A join waits for a thread of the process, and the others for another process. Only vfork waits for
        // exec.
        bool is_own = process_of(walk, ending->thread) == wanted.parent;
        bool is_exec = walk->kin[ending->thread].has_successor;
        if ((reason == REASON_UNKNOWN || is_own == (reason == REASON_THREAD)) &&
            (!is_exec || reason == REASON_UNKNOWN || reason == REASON_CHILD))
            return ending->thread;
    }
    return 0;
}

// Without a recorded waker. Where the time from the wake-up on is an estimate, the wait may have had all of
// it.
static thread_id infer_waker(const struct walk *walk, const struct span *span)
{
    thread_id child = find_ended_child(walk, span, span->end);
    size_t count = walk->lives->of[span->thread].count;
    for (size_t place = child ? count : lives_find(walk->lives, span->thread, span->end);
         !child && place < count; place++) {
        const struct span *next = lives_span(walk->lives, span->thread, place);
        if (next->state != STATE_RUNNABLE || !(next->flags & SPAN_ESTIMATED))
            break;
        child = find_ended_child(walk, span, next->end);
    }
    return child;
}

static bool ends_soon_after(const struct walk *walk, thread_id thread, int64_t time)
{
    const struct span *last = last_span(walk, thread);
    if (last->flags & SPAN_OPEN || last->end - time > SECOND)
        return false;
    struct state_times rest = lives_within(walk->lives, thread, (struct time_range){time, INT64_MAX});
    return rest.in[STATE_RUNNING] + rest.in[STATE_BLOCKED] + rest.in[STATE_UNKNOWN] <= LAST_WORK;
}

// When `waker` last woke `woken` within `range`, as far as a short search shows; or -1.
static int64_t last_wake(const struct walk *walk, thread_id waker, thread_id woken, struct time_range range)
{
    size_t place = lives_find(walk->lives, woken, range.end);
    for (size_t searched = 0; place && searched < MOST_SPANS_SEARCHED; searched++) {
        const struct span *span = lives_span(walk->lives, woken, --place);
        int64_t time = span->state == STATE_BLOCKED ? span->end : span->start;
        if (time < range.start)
            break;
        if ((span->state == STATE_BLOCKED || !place) && wait_of(walk, span)->waker == waker)
            return time;
    }
    return -1;
}

// Whether the waker was finishing a job, all of which then counts, and not only the part during the wait.
static bool is_end_of_job(const struct walk *walk, const struct span *span, thread_id waker)
{
    enum wait_reason reason = wait_of(walk, span)->reason;
    if (reason == REASON_LOCK || reason == REASON_FILE_LOCK)
        return false;
    if (ends_soon_after(walk, waker, span->end))
        return true;
    int64_t given = last_wake(walk, span->thread, waker, (struct time_range){0, span->end});
    return given >= 0 && last_wake(walk, waker, span->thread, (struct time_range){given, span->start}) < 0;
}

// Gives the time from `start` to now to the thread in hand. `span` is NULL for a gap in its record.
static void charge(struct walk *walk, int64_t start, const struct span *span)
{
    struct critical_path *path = walk->path;
    thread_id thread = VECTOR_LAST(&walk->visits).thread;
    int64_t length = walk->now - start;
    if (length <= 0)
        return;
    if (path->steps.count == walk->first_step || VECTOR_LAST(&path->steps).thread != thread)
        VECTOR_PUSH(&path->steps, {.time.end = walk->now, .thread = thread, .link = walk->link});
    struct path_step *step = &VECTOR_LAST(&path->steps);
    enum thread_state state = span ? span->state : STATE_UNKNOWN;
    step->time.start = walk->now = start;
    step->states.in[state] += length;
    path->states.in[state] += length;
    walk->link = LINK_NONE;
    if (state == STATE_BLOCKED && length > step->longest_wait_time) {
        step->longest_wait = span->wait;
        step->longest_wait_time = length;
    }
}

static void keep_wait(struct walk *walk, int64_t start, const struct span *span)
{
    const struct wait *wait = wait_of(walk, span);
    if (span->flags & SPAN_MERGED)
        walk->path->too_brief += walk->now - start;
    else if (wait->waker_kind == WAKER_UNKNOWN && wait->reason != REASON_SLEEP &&
             wait->reason != REASON_DISK && wait->reason != REASON_PAGE_FAULT)
        walk->path->without_waker += walk->now - start;
    charge(walk, start, span);
}

static void follow_wait(struct walk *walk, int64_t start, const struct span *span)
{
    const struct wait *wait = wait_of(walk, span);
    bool is_inferred = wait->waker_kind == WAKER_UNKNOWN;
    thread_id waker = span->flags & SPAN_MERGED ? 0 : is_inferred ? infer_waker(walk, span) : wait->waker;
    struct kin *kin = &walk->kin[span->thread];
    // The path comes back here at the same time only if the waker could tell no more.
    if (!last_span(walk, waker) || waker == span->thread || kin->left_at == walk->now + 1 ||
        last_span(walk, waker)->end <= start || first_span(walk, waker)->start >= span->end) {
        keep_wait(walk, start, span);
        return;
    }
    charge(walk, MIN(walk->now, last_span(walk, waker)->end), span);
    kin->left_at = walk->now + 1;
    bool is_job = is_inferred || is_end_of_job(walk, span, waker);
    VECTOR_PUSH(&walk->visits, {waker, is_job ? VECTOR_LAST(&walk->visits).floor : start});
    walk->link = is_inferred ? LINK_ENDED : LINK_WOKE;
}

static const struct span *span_before_now(const struct walk *walk, thread_id thread)
{
    size_t place = lives_find(walk->lives, thread, walk->now - 1);
    const struct span *span =
        place < walk->lives->of[thread].count ? lives_span(walk->lives, thread, place) : NULL;
    return span && span->start < walk->now ? span : NULL;
}

// The thread in hand did not exist before now.
static void follow_birth(struct walk *walk)
{
    struct visit *visit = &VECTOR_LAST(&walk->visits);
    struct kin *kin = &walk->kin[visit->thread];
    thread_id origin = kin->predecessor ? kin->predecessor : kin->creator;
    // The subject's own path starts with its life.
    if ((walk->visits.count == 1 && !kin->predecessor) || !first_span(walk, origin) ||
        kin->left_at == walk->now + 1) {
        walk->visits.count--;
        return;
    }
    kin->left_at = walk->now + 1;
    bool is_estimated = !kin->predecessor && first_span(walk, visit->thread)->flags & SPAN_ESTIMATED;
    visit->thread = origin;
    walk->link = kin->predecessor ? LINK_EXECUTED : LINK_STARTED;
    // An estimated birth can fall just inside the creator's next wait, whose end has nothing to do with it.
    const struct span *span = is_estimated ? span_before_now(walk, origin) : NULL;
    if (span && span->state == STATE_BLOCKED && walk->now - span->start < span->end - walk->now)
        charge(walk, MAX(span->start, visit->floor), span);
}

static void step_back(struct walk *walk)
{
    struct visit visit = VECTOR_LAST(&walk->visits);
    if (walk->now <= visit.floor) {
        walk->visits.count--;
        walk->link = LINK_NONE;
        return;
    }
    size_t place;
    const struct span *span = span_before_now(walk, visit.thread);
    if (span && span->state == STATE_BLOCKED)
        follow_wait(walk, MAX(span->start, visit.floor), span);
    else if (span)
        charge(walk, MAX(span->start, visit.floor), span);
    else if ((place = lives_find(walk->lives, visit.thread, walk->now - 1)))
        charge(walk,
               MAX(MIN(lives_span(walk->lives, visit.thread, place - 1)->end, walk->now - 1), visit.floor),
               NULL);
    else
        follow_birth(walk);
}

static void add_range(struct walk *walk, thread_id thread, struct time_range range)
{
    struct critical_path *path = walk->path;
    if (!last_span(walk, thread))
        return;
    walk->now = MIN(range.end, last_span(walk, thread)->end);
    walk->first_step = path->steps.count;
    walk->link = LINK_NONE;
    VECTOR_PUSH(&walk->visits, {thread, range.start});
    while (walk->visits.count)
        step_back(walk);
    for (size_t low = walk->first_step, high = path->steps.count; low + 1 < high; low++, high--) {
        struct path_step step = path->steps.items[low];
        path->steps.items[low] = path->steps.items[high - 1];
        path->steps.items[high - 1] = step;
    }
}

static void walk_free(struct walk *walk)
{
    free(walk->kin);
    VECTOR_FREE(&walk->endings);
    VECTOR_FREE(&walk->visits);
}

// The first of the threads that lived in `time`, as the last program that it became.
static void choose_subject(struct walk *walk, const bool *threads, struct time_range time)
{
    struct critical_path *path = walk->path;
    for (thread_id thread = 1; thread < walk->profile->threads.count; thread++) {
        if (!threads[thread] || !first_span(walk, thread) || first_span(walk, thread)->start >= time.end ||
            last_span(walk, thread)->end <= time.start)
            continue;
        thread_id predecessor = walk->kin[thread].predecessor;
        if (!path->subject || predecessor == path->subject)
            path->subject = thread;
        else
            path->other_subjects += !predecessor || !threads[predecessor];
    }
}

static void add_zones(struct walk *walk, thread_id thread, const range_vector *zones, struct time_range time)
{
    for (size_t i = ranges_find(zones, time.start); i < zones->count && zones->items[i].start < time.end; i++)
        add_range(walk, thread, range_clip(zones->items[i], time));
}

// Each iteration of a benchmark may be a process of its own.
static void add_iterations(struct walk *walk, const bool *threads, const range_vector *iterations,
                           struct time_range time)
{
    VECTOR_EACH (iteration, iterations) {
        struct time_range range = range_clip(*iteration, time);
        walk->path->subject = 0;
        if (range_length(range))
            choose_subject(walk, threads, range);
        if (walk->path->subject)
            add_range(walk, walk->path->subject, range);
    }
    walk->path->subject = 0;
    walk->path->other_subjects = 0;
}

struct error *critical_path_find(const struct profile *profile, const struct lives *lives,
                                 const bool *threads, struct time_range time, const struct stretches *zones,
                                 struct critical_path *out)
{
    if (!profile->activity.spans.count || !profile->has_times)
        return error_hint(error_new(ERROR_UNSUPPORTED,
                                    "--critical-path needs the states of threads over time, "
                                    "which this profile lacks"),
                          "record to a .wick file, without --no-waits");
    CLEANUP(walk_free) struct walk walk = {.profile = profile, .lives = lives, .path = out};
    find_kin(&walk);
    choose_subject(&walk, threads, time);
    if (!zones) {
        add_range(&walk, out->subject, time);
    } else if (stretches_of(zones, EVERY_THREAD)->count && profile_has_phases(profile)) {
        add_iterations(&walk, threads, stretches_of(zones, EVERY_THREAD), time);
    } else if (stretches_of(zones, EVERY_THREAD)->count) { // marks, which belong to the whole recording
        add_zones(&walk, out->subject, stretches_of(zones, EVERY_THREAD), time);
    } else {
        out->subject = 0;
        out->other_subjects = 0;
        for (thread_id thread = 1; thread < profile->threads.count; thread++)
            if (threads[thread])
                add_zones(&walk, thread, stretches_of(zones, thread), time);
    }
    return out->steps.count
               ? NULL
               : error_hint(error_new(ERROR_NOT_FOUND, "no chosen thread was alive in the chosen time"),
                            "wick report --measure wall --by thread lists the threads");
}

struct stretches critical_path_stretches(const struct critical_path *path)
{
    struct stretches stretches = {0};
    VECTOR_EACH (step, &path->steps)
        stretches_add(&stretches, step->thread, step->time);
    stretches_finish(&stretches);
    return stretches;
}

void critical_path_free(struct critical_path *path)
{
    VECTOR_FREE(&path->steps);
}

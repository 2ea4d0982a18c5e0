// The request `tracks`: the timeline's rows as a virtual list.
#include "api/frames.h"
#include "api/session.h"
#include "query/critical_path.h"

#include <math.h>

// A thread is idle if it has less than this of the weight of its process's heaviest. A process shows so many
// notable ones all the same.
static const double idle_share = 0.01;
enum { MOST_NOTABLE = 12 };

enum grouping { BY_PROCESS, BY_THREAD, BY_CPU };

struct lister {
    struct request *request;
    const struct roster *roster;
    struct page page;
    const char *filter;
    bool is_folded;
    track_vector toggled, hidden; // sorted
    size_t count;
    struct track wanted; // the thread to reveal, or TRACK_ALL
    double revealed;
};

// The row that stands for the idle threads of a process is of no kind of track. The kind of an extra track is
// its letter.
static struct track row_code(unsigned kind, uint32_t id)
{
    return (struct track){(enum track_kind)kind, .id = id};
}

static void read_codes(struct request *request, const char *name, track_vector *codes)
{
    struct track track;
    for (const char **text = request_list(request, name, MOST_LIST_ITEMS); *text; text++)
        if (**text == 'i' || extra_tracks_have_letter(**text))
            VECTOR_PUSH(codes,
                        row_code(**text == 'i' ? TRACK_KIND_COUNT : (unsigned)**text,
                                 (uint32_t)request_parse_integer(request, name, *text + 1, 0, UINT32_MAX)));
        else if (request_parse_track(request, name, *text, &track))
            VECTOR_PUSH(codes, track);
}

static bool is_among(const track_vector *codes, struct track code)
{
    return codes->count && bsearch(&code, codes->items, codes->count, sizeof code, track_compare);
}

static bool is_hidden(const struct lister *lister, const struct runner *runner)
{
    return is_among(&lister->hidden, runner->track) ||
           (runner->process && is_among(&lister->hidden, row_code(TRACK_PROCESS, runner->pid)));
}

static bool is_wanted(const struct lister *lister, const struct runner *runner)
{
    struct track wanted = lister->wanted;
    return wanted.kind == TRACK_THREAD && runner->track.kind == TRACK_THREAD &&
           runner->track.id == wanted.id && (!wanted.has_pid || runner->pid == wanted.pid);
}

static bool passes_filter(const struct lister *lister, const struct runner *runner)
{
    return !lister->filter || (runner->name && strcasestr(runner->name, lister->filter)) ||
           strstr(track_key(runner->track).text + 1, lister->filter);
}

static const struct runner *thread_of(const struct lister *lister, const struct runner *process,
                                      uint32_t place)
{
    return &lister->roster->threads.items[lister->roster->grouped.items[process->first_thread + place]];
}

// What the page is told of a row.
struct row {
    const char *key, *kind;
    const struct runner *runner;
    double tid;
    uint32_t line, lines;
    bool folds, is_open;
};

static bool takes_row(struct lister *lister)
{
    size_t place = lister->count++;
    return place >= lister->page.offset && place < lister->page.end;
}

static void write_row(struct request *request, const struct row *row)
{
    struct json *json = request->json;
    const struct runner *runner = row->runner;
    json_open_object(json, NULL);
    json_text(json, "key", row->key);
    json_text(json, "kind", row->kind);
    json_number(json, "id", runner->track.id);
    json_short_text(json, "name",
                    runner->name ? runner->name
                                 : request_keep(request, text_format("CPU %u", runner->track.id)));
    json_number(json, "pid", runner->process ? (double)runner->pid : NAN);
    json_short_text(json, "process", runner->process);
    json_number(json, "tid", row->tid);
    json_number(json, "weight", runner->weight);
    json_number(json, "threads", runner->thread_count);
    json_number(json, "line", row->line);
    json_number(json, "lines", row->lines);
    json_bool(json, "folds", row->folds);
    json_bool(json, "open", row->is_open);
    json_close_object(json);
}

static void add_row(struct lister *lister, const struct runner *runner, bool folds, bool is_open)
{
    static const char *const kinds[] = {[TRACK_PROCESS] = "process",
                                        [TRACK_THREAD] = "thread",
                                        [TRACK_CPU] = "cpu",
                                        [TRACK_KIND_COUNT] = "idle"};
    struct track track = runner->track;
    const struct runner *thread =
        track.kind == TRACK_PROCESS && runner->thread_count == 1 ? thread_of(lister, runner, 0) : runner;
    if (is_wanted(lister, thread))
        lister->revealed = (double)lister->count;
    if (!takes_row(lister))
        return;
    char *key =
        track.kind == TRACK_KIND_COUNT ? text_format("i%u", track.id) : text_copy(track_key(track).text);
    write_row(lister->request,
              &(struct row){request_keep(lister->request, key), kinds[track.kind], runner,
                            thread->track.kind == TRACK_THREAD ? (double)thread->track.id : NAN, 0, 1, folds,
                            is_open});
}

static void add_extra(struct lister *lister, const struct extra_track *extra)
{
    const struct profile *profile = lister->request->query->profile;
    const struct process *process = &profile->processes.items[extra->process];
    struct runner runner = {{TRACK_ALL, .id = extra->id},
                            extra->name,
                            0,
                            process->pid,
                            .process = extra->process ? name_or_unknown(profile, process->name) : NULL};
    for (uint32_t line = 0, lines = MAX(extra->lines, 1); line < lines; line++)
        if (takes_row(lister)) {
            AUTO_FREE char *key = text_format("%c%u", extra->provider->letter, extra->id);
            write_row(lister->request,
                      &(struct row){key, extra->provider->kind, &runner,
                                    extra->thread ? (double)profile->threads.items[extra->thread].tid : NAN,
                                    line, .lines = lines});
        }
}

enum followers { FOLLOWERS_FIRST = 1, FOLLOWERS_LAST = 2, FOLLOWERS_ALL = 3 };

static void add_followers(struct lister *lister, struct track leader, enum followers which)
{
    size_t count;
    const struct follower *followers = roster_followers(lister->roster, leader, &count);
    for (size_t i = 0; i < count; i++) {
        const struct extra_track *extra = followers[i].extra;
        bool passes = leader.kind != TRACK_ALL || !lister->filter || strcasestr(extra->name, lister->filter);
        if (passes && which & (extra->is_first ? FOLLOWERS_FIRST : FOLLOWERS_LAST) &&
            !is_among(&lister->hidden, row_code((unsigned)extra->provider->letter, extra->id)))
            add_extra(lister, extra);
    }
}

static bool has_followers(const struct lister *lister, const struct runner *runner)
{
    size_t count;
    return roster_followers(lister->roster, runner->track, &count);
}

static void add_with_followers(struct lister *lister, const struct runner *runner)
{
    add_row(lister, runner, false, false);
    if (runner->track.kind == TRACK_THREAD)
        add_followers(lister, runner->track, FOLLOWERS_ALL);
}

// By place among the process's threads. The caller frees it. `*idle` becomes the row that stands for them.
static bool *find_idle(const struct lister *lister, const struct runner *process, struct runner *idle)
{
    *idle = (struct runner){{TRACK_KIND_COUNT, .id = process->track.id},
                            "idle threads",
                            0,
                            process->track.id,
                            .process = process->name};
    bool *is_idle = NEW_ARRAY(bool, process->thread_count);
    double least = thread_of(lister, process, 0)->weight * idle_share;
    for (uint32_t i = 1, notable = 0; i < process->thread_count && !lister->filter; i++) {
        const struct runner *thread = thread_of(lister, process, i);
        is_idle[i] = !is_wanted(lister, thread) && (thread->weight < least || least <= 0) &&
                     !has_followers(lister, thread) && !is_hidden(lister, thread) &&
                     !(thread->is_notable && notable++ < MOST_NOTABLE);
        idle->weight += is_idle[i] ? thread->weight : 0;
        idle->thread_count += is_idle[i];
    }
    return is_idle;
}

static void add_threads(struct lister *lister, const struct runner *process)
{
    struct runner idle;
    AUTO_FREE bool *is_idle = find_idle(lister, process, &idle);
    bool passes = passes_filter(lister, process), folds = idle.thread_count > 1;
    for (uint32_t i = 0; i < process->thread_count; i++) {
        const struct runner *thread = thread_of(lister, process, i);
        if (!(folds && is_idle[i]) && !is_hidden(lister, thread) && (passes || passes_filter(lister, thread)))
            add_with_followers(lister, thread);
    }
    if (!folds)
        return;
    bool shows_idle = is_among(&lister->toggled, idle.track);
    add_row(lister, &idle, true, shows_idle);
    for (uint32_t i = 0; i < process->thread_count && shows_idle; i++)
        if (is_idle[i])
            add_row(lister, thread_of(lister, process, i), false, false);
}

static void add_process(struct lister *lister, const struct runner *process)
{
    bool passes = passes_filter(lister, process);
    for (uint32_t i = 0; i < process->thread_count && !passes; i++)
        passes = passes_filter(lister, thread_of(lister, process, i));
    if (!passes || is_hidden(lister, process))
        return;
    // The row of a process stands for its only thread.
    const struct runner *only = process->thread_count == 1 ? thread_of(lister, process, 0) : NULL;
    bool folds =
        process->thread_count > 1 || has_followers(lister, process) || (only && has_followers(lister, only));
    bool is_open = folds && lister->is_folded == is_among(&lister->toggled, process->track);
    for (uint32_t i = 0; i < process->thread_count && !only; i++)
        is_open |= is_wanted(lister, thread_of(lister, process, i));
    add_row(lister, process, folds, is_open);
    if (!is_open)
        return;
    add_followers(lister, process->track, FOLLOWERS_FIRST);
    if (only)
        add_followers(lister, only->track, FOLLOWERS_ALL);
    else if (process->thread_count)
        add_threads(lister, process);
    add_followers(lister, process->track, FOLLOWERS_LAST);
}

static void add_pinned(struct lister *lister, struct track code)
{
    const struct roster *roster = lister->roster;
    const runner_vector *runners = code.kind == TRACK_PROCESS  ? &roster->processes
                                   : code.kind == TRACK_THREAD ? &roster->threads
                                                               : &roster->cpus;
    VECTOR_EACH (runner, runners)
        if (runner->track.kind == code.kind && runner->track.id == code.id &&
            (!code.has_pid || runner->track.pid == code.pid))
            add_row(lister, runner, false, false);
    VECTOR_EACH (extra, &roster->extras)
        if ((unsigned)extra->provider->letter == code.kind && extra->id == code.id)
            add_extra(lister, extra);
}

// The threads that the path passes through, in its order, each weighing its time on it.
static void add_path(struct lister *lister, const struct critical_path *path)
{
    const struct profile *profile = lister->request->query->profile;
    runner_vector threads = {0};
    struct index known = {0};
    VECTOR_EACH (step, &path->steps) {
        const struct thread *thread = &profile->threads.items[step->thread];
        const struct process *process = &profile->processes.items[thread->process];
        struct track track = lister->roster->thread_tracks.items[step->thread];
        uint32_t place = 0, hash = hash_pair(track.id, track.pid);
        INDEX_PROBE (slot, &known, hash)
            place = track_compare(&threads.items[slot->id - 1].track, &track) ? place : slot->id;
        if (!place) {
            VECTOR_PUSH(&threads, {track, .pid = process->pid});
            index_add(&known, hash, place = (uint32_t)threads.count);
        }
        struct runner *runner = &threads.items[place - 1];
        runner->name = name_or_unknown(profile, thread->name); // the latest, after any exec
        runner->process = name_or_unknown(profile, process->name);
        runner->weight += (double)range_length(step->time);
    }
    VECTOR_EACH (thread, &threads)
        if (!is_hidden(lister, thread) && passes_filter(lister, thread))
            add_with_followers(lister, thread);
    VECTOR_FREE(&threads);
    index_free(&known);
}

static void add_all(struct lister *lister, enum grouping grouping)
{
    const struct roster *roster = lister->roster;
    bool by_process = grouping == BY_PROCESS && roster->processes.count;
    const runner_vector *runners = by_process           ? &roster->processes
                                   : grouping == BY_CPU ? &roster->cpus
                                                        : &roster->threads;
    add_followers(lister, (struct track){TRACK_ALL, .id = 0}, FOLLOWERS_ALL);
    VECTOR_EACH (runner, runners)
        if (by_process)
            add_process(lister, runner);
        else if (!is_hidden(lister, runner) && passes_filter(lister, runner))
            add_with_followers(lister, runner);
    if (!runners->count && !lister->count)
        request_set_empty(lister->request, EMPTY_NOT_RECORDED,
                          grouping == BY_CPU
                              ? "This profile does not say which CPUs ran. 'wick record' makes one that does."
                              : "This profile has no threads. 'wick record' makes one that has.");
    else if (!lister->count)
        request_set_empty(lister->request, EMPTY_NO_MATCH, "Every track is hidden or filtered out.");
}

void answer_tracks(struct request *request)
{
    struct lister lister = {request, &request->session->roster, .page = request_page(request)};
    lister.filter = request_text(request, "filter");
    const char *wanted = request_text(request, "reveal");
    if (wanted)
        lister.wanted = request_parse_thread(request, "reveal", wanted);
    lister.revealed = NAN;
    lister.is_folded = request_flag(request, "folded", false);
    enum grouping grouping =
        (enum grouping)request_choice(request, "by", CHOICES("process", "thread", "cpu"));
    track_vector pinned = {0};
    read_codes(request, "track", &pinned);
    read_codes(request, "toggle", &lister.toggled);
    read_codes(request, "hide", &lister.hidden);
    VECTOR_SORT(&lister.toggled, track_compare);
    VECTOR_SORT(&lister.hidden, track_compare);
    if (request_read_selection(request)) {
        request->total = query_total(request->query, &request->everything.measure);
        bool has_path = request->selection.is_critical_path && request_select(request);
        const struct critical_path *path = has_path ? answer_filter(request->answer)->path : NULL;
        mtx_lock(&request->session->listing);
        roster_update(&request->session->roster, request->query, &request->everything);
        if (!path && measure_is_of_spans(&request->everything.measure))
            request->total = lister.roster->total;
        json_open_array(request->json, "rows");
        VECTOR_EACH (code, &pinned)
            add_pinned(&lister, *code);
        if (!pinned.count && path)
            add_path(&lister, path);
        else if (!pinned.count)
            add_all(&lister, grouping);
        json_close_array(request->json);
        mtx_unlock(&request->session->listing);
        json_number(request->json, "count", (double)lister.count);
        json_number(request->json, "revealed", lister.revealed);
        json_number(request->json, "offset", (double)lister.page.offset);
    }
    VECTOR_FREE(&pinned);
    VECTOR_FREE(&lister.toggled);
    VECTOR_FREE(&lister.hidden);
}

#include "api/roster.h"

#include "base/order.h"

static int compare_ids(const void *left, const void *right)
{
    const struct runner *a = left, *b = right;
    int order = track_compare(&a->track, &b->track);
    return order ? order : ORDER(b->weight, a->weight);
}

static int compare_weights(const void *left, const void *right)
{
    const struct runner *a = left, *b = right;
    return a->weight != b->weight ? ORDER(b->weight, a->weight) : track_compare(&a->track, &b->track);
}

// Of those with one id, the heaviest gives the name.
static void merge_and_rank(runner_vector *runners)
{
    VECTOR_SORT(runners, compare_ids);
    size_t count = 0;
    VECTOR_EACH (runner, runners)
        if (count && !track_compare(&runners->items[count - 1].track, &runner->track)) {
            runners->items[count - 1].weight += runner->weight;
            runners->items[count - 1].is_notable |= runner->is_notable;
        } else {
            runners->items[count++] = *runner;
        }
    runners->count = count;
    VECTOR_SORT(runners, compare_weights);
}

static struct runner *find_process(struct roster *roster, const struct index *by_pid, uint32_t pid)
{
    INDEX_PROBE (slot, by_pid, hash_u64(pid))
        if (roster->processes.items[slot->id - 1].track.id == pid)
            return &roster->processes.items[slot->id - 1];
    return NULL;
}

static void group_threads(struct roster *roster)
{
    struct index by_pid = {0};
    for (uint32_t i = 0; i < roster->processes.count; i++)
        index_add(&by_pid, hash_u64(roster->processes.items[i].track.id), i + 1);
    VECTOR_EACH (thread, &roster->threads) {
        struct runner *process = find_process(roster, &by_pid, thread->pid);
        if (process)
            process->thread_count++;
    }
    uint32_t place = 0;
    VECTOR_EACH (process, &roster->processes)
        process->first_thread = place += process->thread_count;
    VECTOR_COVER(&roster->grouped, place);
    for (uint32_t i = (uint32_t)roster->threads.count; i--;) {
        struct runner *process = find_process(roster, &by_pid, roster->threads.items[i].pid);
        if (process)
            roster->grouped.items[--process->first_thread] = i;
    }
    index_free(&by_pid);
}

struct presence {
    double weight;
    bool is_listed, is_notable;
    struct track track; // of a thread
};

// A thread's track has its pid only where another process has a thread with the same tid.
static void choose_tracks(const struct profile *profile, struct presence *threads)
{
    struct index by_tid = {0};
    AUTO_FREE thread_id *firsts = NEW_ARRAY(thread_id, profile->threads.count);
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        uint32_t pid = profile->processes.items[thread->process].pid;
        threads[id].track = (struct track){TRACK_THREAD, .id = thread->tid, .pid = pid};
        firsts[id] = id;
        INDEX_PROBE (slot, &by_tid, hash_u64(thread->tid))
            firsts[id] = threads[slot->id].track.id == thread->tid ? slot->id : firsts[id];
        if (firsts[id] == id)
            index_add(&by_tid, hash_u64(thread->tid), id);
        threads[firsts[id]].track.has_pid |= threads[firsts[id]].track.pid != pid;
    }
    for (thread_id id = 1; id < profile->threads.count; id++) {
        struct track *track = &threads[id].track;
        track->has_pid = threads[firsts[id]].track.has_pid;
        track->pid = track->has_pid ? track->pid : 0;
    }
    index_free(&by_tid);
}

static void list_tasks(struct roster *roster, const struct profile *profile, const struct presence *threads)
{
    AUTO_FREE struct presence *processes = NEW_ARRAY(struct presence, profile->processes.count);
    VECTOR_EACH (extra, &roster->extras)
        processes[extra->process].is_listed = true;
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        const struct process *process = &profile->processes.items[thread->process];
        if (threads[id].weight <= 0 && !threads[id].is_listed)
            continue;
        processes[thread->process].weight += threads[id].weight;
        processes[thread->process].is_listed = true;
        VECTOR_PUSH(&roster->threads,
                    {threads[id].track, name_or_unknown(profile, thread->name), threads[id].weight,
                     process->pid, thread->process ? name_or_unknown(profile, process->name) : NULL,
                     .is_notable = threads[id].is_notable});
    }
    for (process_id id = 1; id < profile->processes.count; id++) {
        const struct process *process = &profile->processes.items[id];
        if (processes[id].is_listed)
            VECTOR_PUSH(&roster->processes, {{TRACK_PROCESS, .id = process->pid},
                                             name_or_unknown(profile, process->name),
                                             .weight = processes[id].weight});
    }
    merge_and_rank(&roster->threads);
    merge_and_rank(&roster->processes);
    group_threads(roster);
}

static int compare_followers(const void *left, const void *right)
{
    const struct follower *a = left, *b = right;
    int order = track_compare(&a->leader, &b->leader);
    return order ? order : ORDER(a->extra, b->extra);
}

static void list_followers(struct roster *roster, const struct profile *profile, struct presence *threads)
{
    roster->extras = extra_tracks_list(profile);
    VECTOR_EACH (extra, &roster->extras) {
        struct track leader = {TRACK_ALL, .id = 0};
        if (extra->thread) {
            leader = threads[extra->thread].track;
            extra->process = profile->threads.items[extra->thread].process;
            threads[extra->thread].is_listed = threads[extra->thread].is_notable = true;
        } else if (extra->process) {
            leader = (struct track){TRACK_PROCESS, .id = profile->processes.items[extra->process].pid};
        }
        VECTOR_PUSH(&roster->followers, {leader, extra});
    }
    VECTOR_SORT(&roster->followers, compare_followers);
}

const struct follower *roster_followers(const struct roster *roster, struct track leader, size_t *count)
{
    const struct follower *followers = roster->followers.items;
    size_t low = COUNT_BEFORE(i, roster->followers.count, track_compare(&followers[i].leader, &leader) < 0);
    size_t high = low;
    while (high < roster->followers.count && !track_compare(&followers[high].leader, &leader))
        high++;
    *count = high - low;
    return *count ? followers + low : NULL;
}

// Whatever the measure, a thread that ran or waited has a track.
static void list_living(const struct query *query, struct presence *threads)
{
    const struct census *spans = query_census(query, &(struct measure_spec){.origin = ROWS_WAITS});
    VECTOR_EACH (class, &spans->classes)
        threads[class->like.thread].is_listed = threads[class->like.thread].is_notable = true;
    VECTOR_EACH (class, &spans->classes)
        threads[class->like.thread].is_notable &= !class->is_idle;
    VECTOR_EACH (class, &query_census(query, &(struct measure_spec){.origin = ROWS_EVENTS})->classes)
        threads[class->like.thread].is_listed = true;
    if (query->census.origin == ROWS_SAMPLES)
        return;
    VECTOR_EACH (class, &query_census(query, &(struct measure_spec){.origin = ROWS_SAMPLES})->classes)
        threads[class->like.thread].is_listed = true;
}

void roster_update(struct roster *roster, const struct query *query, const struct filter *filter)
{
    if (roster->measure == filter->measure.name)
        return;
    roster_free(roster);
    roster->measure = filter->measure.name;
    AUTO_FREE double *class_weights = weigh_whole_classes(query, filter);
    AUTO_FREE struct presence *threads = NEW_ARRAY(struct presence, query->profile->threads.count);
    AUTO_FREE double *cpu_weights = NEW_ARRAY(double, NO_CPU + 1);
    for (size_t id = 0; id < query->census.classes.count; id++) {
        const struct row_class *class = &query->census.classes.items[id];
        threads[class->like.thread].weight += class->is_idle ? 0 : class_weights[id];
        roster->total += class->is_idle ? 0 : class_weights[id];
        cpu_weights[class->like.cpu] += class->is_span ? 0 : class_weights[id];
    }
    choose_tracks(query->profile, threads);
    for (thread_id id = 0; id < query->profile->threads.count; id++)
        VECTOR_PUSH(&roster->thread_tracks, threads[id].track);
    list_living(query, threads);
    list_followers(roster, query->profile, threads);
    list_tasks(roster, query->profile, threads);
    for (uint32_t cpu = 0; cpu < NO_CPU; cpu++)
        if (cpu_weights[cpu] > 0)
            VECTOR_PUSH(&roster->cpus, {{TRACK_CPU, .id = cpu}, .weight = cpu_weights[cpu]});
}

void roster_free(struct roster *roster)
{
    VECTOR_FREE(&roster->processes);
    VECTOR_FREE(&roster->threads);
    VECTOR_FREE(&roster->cpus);
    VECTOR_FREE(&roster->grouped);
    VECTOR_FREE(&roster->thread_tracks);
    VECTOR_FREE(&roster->extras);
    VECTOR_FREE(&roster->followers);
    roster->measure = NULL;
    roster->total = 0;
}

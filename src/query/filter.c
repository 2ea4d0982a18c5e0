#include "query/filter.h"

#include "query/choices.h"
#include "query/critical_path.h"
#include "query/event_search.h"
#include "query/path_filter.h"
#include "query/phases.h"
#include "query/shape.h"
#include "query/wait_filter.h"
#include "query/zone_stretches.h"

static struct error *narrow_to_given(const struct query *query, const struct selection *selection,
                                     struct filter *filter)
{
    (void)query;
    if (!selection->within)
        return NULL;
    struct stretches own = stretches_intersect(selection->within, selection->within);
    filter_keep_within(filter, &own);
    return NULL;
}

// Each looks at its own part of the selection, and calls filter_keep_within if that is set.
static struct error *(*const narrowers[])(const struct query *query, const struct selection *selection,
                                          struct filter *filter) = {
    narrow_to_given,
    filter_narrow_to_benchmark,
    filter_narrow_to_phase,
    filter_narrow_to_zone,
    event_search_narrow,
    path_narrow, // last
    NULL,
};

static struct error *cannot_apply(const struct profile *profile, const char *option, const char *missing)
{
    return error_hint(error_new(ERROR_UNSUPPORTED, "%s cannot apply: this %s profile has no %s", option,
                                profile->format, missing),
                      "leave the option out, or make a profile with 'wick record'");
}

// A thread, or the process that it belongs to.
struct task {
    uint32_t row, id;
    string_id name;
};

static struct task task_of(const struct profile *profile, thread_id id, bool as_process)
{
    const struct thread *thread = &profile->threads.items[id];
    const struct process *process = &profile->processes.items[thread->process];
    return as_process ? (struct task){thread->process, process->pid, process->name}
                      : (struct task){id, thread->tid, thread->name};
}

static struct error *no_such_task(const struct profile *profile, const bool *candidates, bool as_process,
                                  const char *wanted)
{
    struct choices choices = {0};
    AUTO_FREE bool *listed = NEW_ARRAY(bool, MAX(profile->threads.count, profile->processes.count));
    for (thread_id thread = 0; thread < profile->threads.count; thread++) {
        struct task task = task_of(profile, thread, as_process);
        if (candidates[thread] && task.row && !listed[task.row])
            choices_add(&choices, "%s (%u)", name_or_unknown(profile, task.name), task.id);
        listed[task.row] |= candidates[thread];
    }
    return choices_hint(&choices, "there are samples of:",
                        error_new(ERROR_NOT_FOUND, "no %s with samples has the name or id '%s'",
                                  as_process ? "process" : "thread", wanted));
}

// Clears the threads that match none of `wanted`, in `known` and in `threads`, which has only those with
// rows. One that has none in this measure may be among those wanted, as long as another has some.
static struct error *narrow_threads(const struct profile *profile, const text_vector *wanted, bool as_process,
                                    bool *known, bool *threads)
{
    if (!wanted->count)
        return NULL;
    if ((as_process ? profile->processes.count : profile->threads.count) == 1)
        return as_process ? cannot_apply(profile, "--process", "processes")
                          : cannot_apply(profile, "--thread", "threads");

    AUTO_FREE bool *matched = NEW_ARRAY(bool, profile->threads.count);
    bool has_rows = false;
    VECTOR_EACH (text, wanted) {
        bool found = false;
        for (thread_id thread = 0; thread < profile->threads.count; thread++) {
            struct task task = task_of(profile, thread, as_process);
            const char *name = name_or_unknown(profile, task.name);
            if (known[thread] &&
                (task.row ? task_is_called(*text, task.id, name) : strcmp(name, *text) == 0)) {
                found = matched[thread] = true;
                has_rows |= threads[thread];
            }
        }
        if (!found)
            return no_such_task(profile, threads, as_process, *text);
    }
    if (!has_rows)
        return no_such_task(profile, threads, as_process, wanted->items[0]);
    for (thread_id thread = 0; thread < profile->threads.count; thread++) {
        known[thread] = matched[thread];
        threads[thread] &= matched[thread];
    }
    return NULL;
}

// A CPU that happened to be idle may be among those chosen, as long as one is not.
static struct error *choose_cpus(const struct profile *profile, const struct census *census,
                                 const u32_vector *wanted, struct filter *filter)
{
    if (!wanted->count)
        return NULL;
    if (census && census->origin == ROWS_COMPUTED)
        return error_hint(error_new(ERROR_UNSUPPORTED, "allocations are not recorded by CPU"),
                          "choose with --thread instead");
    if (census && !memchr(census->cpu_sampled, true, NO_CPU))
        return cannot_apply(profile, "--cpu", "CPU numbers");
    filter->cpus = NEW_ARRAY(bool, NO_CPU + 1);
    bool found = false;
    VECTOR_EACH (cpu, wanted) {
        filter->cpus[*cpu] = true;
        found |= census && census->cpu_sampled[*cpu];
    }
    if (found || !census)
        return NULL;

    struct choices choices = {0};
    for (unsigned cpu = 0; cpu < NO_CPU; cpu++)
        if (census->cpu_sampled[cpu])
            choices_add(&choices, "%u", cpu);
    return choices_hint(&choices, "CPUs with samples:",
                        error_new(ERROR_NOT_FOUND, "no sample was taken on CPU %u", wanted->items[0]));
}

struct error *filter_make(const struct profile *profile, const struct census *census,
                          const struct selection *selection, struct filter *out)
{
    out->threads = memset(NEW_ARRAY(bool, profile->threads.count), true, profile->threads.count);
    if (census)
        memcpy(out->threads, census->thread_sampled, profile->threads.count * sizeof(bool));
    out->time = selection->time_text ? selection->time : (struct time_range){0, INT64_MAX};
    TRY(selection_measure(profile, selection, &out->measure));
    TRY(filter_choose_waits(profile, selection, out));
    if (census && !census->classes.count)
        return NULL; // that is the thing to tell, rather than what each filter misses

    AUTO_FREE bool *known = memset(NEW_ARRAY(bool, profile->threads.count), true, profile->threads.count);
    TRY(narrow_threads(profile, &selection->processes, true, known, out->threads));
    TRY(narrow_threads(profile, &selection->threads, false, known, out->threads));
    TRY(choose_cpus(profile, census, &selection->cpus, out));
    return selection->time_text && !profile->has_times ? cannot_apply(profile, "--time", "times") : NULL;
}

struct error *filter_narrow(const struct query *query, const struct selection *selection,
                            struct filter *filter)
{
    for (size_t i = 0; narrowers[i]; i++)
        TRY(narrowers[i](query, selection, filter));
    return NULL;
}

void filter_keep_within(struct filter *filter, struct stretches *stretches)
{
    stretches_finish(stretches);
    if (filter->stretches) {
        AUTO_STRETCHES struct stretches earlier = *filter->stretches;
        AUTO_STRETCHES struct stretches added = *stretches;
        *filter->stretches = stretches_intersect(&earlier, &added);
    } else {
        filter->stretches = NEW(struct stretches);
        *filter->stretches = *stretches;
    }
    *stretches = (struct stretches){0};
}

bool filter_passes_measure(const struct filter *filter, const struct row_class *class)
{
    const struct measure_spec *measure = &filter->measure;
    if (class->is_span)
        return filter_passes_span(filter, class);
    if (measure->origin == ROWS_WALL)
        return class->like.measure == measure->id && filter->states >> STATE_RUNNING & 1 &&
               filter->idle != IDLE_ONLY;
    return measure->origin == ROWS_COMPUTED || class->like.measure == measure->id ||
           measure->id == MEASURE_COUNT_SAMPLES;
}

bool *filter_processes(const struct filter *filter, const struct profile *profile)
{
    bool *processes = NEW_ARRAY(bool, profile->processes.count);
    for (thread_id id = 0; id < profile->threads.count; id++)
        processes[profile->threads.items[id].process] |= !id || filter->threads[id];
    return processes;
}

void filter_free(struct filter *filter)
{
    free(filter->threads);
    free(filter->cpus);
    free(filter->waits);
    free(filter->points);
    if (filter->stretches)
        stretches_free(filter->stretches);
    free(filter->stretches);
    if (filter->path)
        critical_path_free(filter->path);
    free(filter->path);
}

bool filter_passes_event(const struct filter *filter, const struct profile *profile,
                         const struct event *event)
{
    return filter_passes_moment(filter, event->thread, event->time) &&
           (!filter->points || filter->points[event - profile->activity.events.items] ||
            event->quality == QUALITY_LOST) &&
           (!event->thread || filter->threads[event->thread]) && (!filter->cpus || filter->cpus[event->cpu]);
}

bool filter_next_part(const struct filter *filter, thread_id thread, struct time_range range, size_t *place,
                      struct time_range *part)
{
    range = range_clip(range, filter->time);
    const range_vector whole = {&range, 1, 0};
    const range_vector *ranges = filter->stretches ? stretches_of(filter->stretches, thread) : &whole;
    if (!*place)
        *place = ranges_find(ranges, range.start);
    if (*place >= ranges->count)
        return false;
    *part = range_clip(range, ranges->items[(*place)++]);
    return part->start < part->end;
}

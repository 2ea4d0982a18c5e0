#include "query/filter.h"

#include "query/choices.h"
#include "query/shape.h"

static int find_measure(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->measures.count; i++)
        if (strcmp(profile_text(profile, profile->measures.items[i].name), name) == 0)
            return (int)i;
    return FILTER_COUNT_SAMPLES;
}

static struct error *choose_measure(const struct profile *profile, const char *name, struct filter *filter)
{
    filter->measure = find_measure(profile, name ? name : "cpu");
    if (filter->measure == FILTER_COUNT_SAMPLES && !name && profile->measures.count)
        filter->measure = 0;
    if (filter->measure != FILTER_COUNT_SAMPLES) {
        const struct measure *measure = &profile->measures.items[filter->measure];
        filter->measure_name = profile_text(profile, measure->name);
        filter->unit = measure->unit;
        return NULL;
    }
    filter->measure_name = "samples";
    filter->unit = UNIT_COUNT;
    if (!name || strcmp(name, "samples") == 0)
        return NULL;

    struct choices choices = {0};
    VECTOR_EACH (measure, &profile->measures)
        choices_add(&choices, "%s", profile_text(profile, measure->name));
    if (find_measure(profile, "samples") == FILTER_COUNT_SAMPLES)
        choices_add(&choices, "samples");
    return choices_hint(&choices,
                        "it has:", error_new(ERROR_NOT_FOUND, "the profile has no measure '%s'", name));
}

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

// Clears the threads that match none of `wanted`.
static struct error *narrow_threads(const struct profile *profile, const text_vector *wanted, bool as_process,
                                    bool *threads)
{
    if (!wanted->count)
        return NULL;
    if ((as_process ? profile->processes.count : profile->threads.count) == 1)
        return as_process ? cannot_apply(profile, "--process", "processes")
                          : cannot_apply(profile, "--thread", "threads");

    AUTO_FREE bool *matched = NEW_ARRAY(bool, profile->threads.count);
    VECTOR_EACH (text, wanted) {
        char *end;
        unsigned long long id = strtoull(*text, &end, 10);
        bool is_id = end != *text && !*end, found = false;
        for (thread_id thread = 0; thread < profile->threads.count; thread++) {
            struct task task = task_of(profile, thread, as_process);
            if (threads[thread] && ((is_id && task.row && task.id == id) ||
                                    strcmp(name_or_unknown(profile, task.name), *text) == 0))
                found = matched[thread] = true;
        }
        if (!found)
            return no_such_task(profile, threads, as_process, *text);
    }
    memcpy(threads, matched, profile->threads.count * sizeof *threads);
    return NULL;
}

// A CPU that happened to be idle may be among those chosen, as long as one is not.
static struct error *choose_cpus(const struct profile *profile, const struct census *census,
                                 const u32_vector *wanted, struct filter *filter)
{
    if (!wanted->count)
        return NULL;
    if (!memchr(census->cpu_sampled, true, NO_CPU))
        return cannot_apply(profile, "--cpu", "CPU numbers");
    filter->cpus = NEW_ARRAY(bool, NO_CPU + 1);
    bool found = false;
    VECTOR_EACH (cpu, wanted) {
        filter->cpus[*cpu] = true;
        found |= census->cpu_sampled[*cpu];
    }
    if (found)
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
    TRY(choose_measure(profile, selection->measure, out));
    out->threads = NEW_ARRAY(bool, profile->threads.count);
    memcpy(out->threads, census->thread_sampled, profile->threads.count * sizeof(bool));
    out->time = selection->time_text ? selection->time : (struct time_range){0, INT64_MAX};
    if (!profile->samples.count)
        return NULL; // that is the thing to tell, rather than what each filter misses

    TRY(narrow_threads(profile, &selection->processes, true, out->threads));
    TRY(narrow_threads(profile, &selection->threads, false, out->threads));
    TRY(choose_cpus(profile, census, &selection->cpus, out));
    return selection->time_text && !profile->has_times ? cannot_apply(profile, "--time", "times") : NULL;
}

void filter_free(struct filter *filter)
{
    free(filter->threads);
    free(filter->cpus);
}

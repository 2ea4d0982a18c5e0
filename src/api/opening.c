#include "api/opening.h"

#include "api/request.h"
#include "base/order.h"
#include "query/phases.h"
#include "query/zone_stretches.h"

static void sort_distinct(u32_vector *ids)
{
    VECTOR_SORT(ids, compare_u32);
    size_t count = 0;
    VECTOR_EACH (id, ids)
        if (!count || *id != ids->items[count - 1])
            ids->items[count++] = *id;
    ids->count = count;
}

static bool admits(const u32_vector *ids, uint32_t id)
{
    return !ids->count || bsearch(&id, ids->items, ids->count, sizeof id, compare_u32);
}

// A process keeps its id across exec, and ids are used again.
static bool ids_choose_more(const struct profile *profile, const struct opening *opening)
{
    AUTO_FILTER struct filter named = {0};
    error_free(filter_make(profile, NULL, opening->selection, &named)); // it is known to apply
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        if (!named.threads[id] && admits(&opening->tids, thread->tid) &&
            admits(&opening->pids, profile->processes.items[thread->process].pid))
            return true;
    }
    return false;
}

struct opening opening_make(const struct profile *profile, const struct selection *selection)
{
    struct opening opening = {.selection = selection};
    if (!selection->measure && !selection->processes.count && !selection->threads.count &&
        !selection->cpus.count && !selection->time_text && !selection->zone && !selection->phase &&
        !selection->benchmark && !selection_implied_measure(selection))
        return opening;
    struct measure_spec measure;
    error_free(selection_measure(profile, selection, &measure)); // filter_make gives it again
    CLEANUP(census_free) struct census census = census_take(profile, &measure);
    CLEANUP(filter_free) struct filter filter = {0};
    opening.problem = filter_make(profile, &census, selection, &filter);
    if (!opening.problem && (selection->zone || selection->phase || selection->benchmark))
        opening.problem = zone_check(profile, selection);
    if (!opening.problem && selection->benchmark) {
        AUTO_QUERY struct query *query = query_create(profile, ROOTS_BY_NAME);
        opening.problem = phase_find_benchmark(query, selection->benchmark, &opening.benchmark);
    }
    for (thread_id id = 0; !opening.problem && id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        if (filter.threads[id] && selection->processes.count)
            VECTOR_PUSH(&opening.pids, profile->processes.items[thread->process].pid);
        if (filter.threads[id] && selection->threads.count)
            VECTOR_PUSH(&opening.tids, thread->tid);
    }
    sort_distinct(&opening.pids);
    sort_distinct(&opening.tids);
    opening.needs_names = (opening.pids.count || opening.tids.count) && ids_choose_more(profile, &opening);
    return opening;
}

void opening_free(struct opening *opening)
{
    VECTOR_FREE(&opening->pids);
    VECTOR_FREE(&opening->tids);
    error_free(opening->problem);
    opening->problem = NULL;
}

static void json_ids(struct json *json, const char *key, const u32_vector *ids)
{
    if (!ids->count)
        return;
    json_open_array(json, key);
    VECTOR_EACH (id, ids)
        json_number(json, NULL, *id);
    json_close_array(json);
}

static void json_texts(struct json *json, const char *key, const text_vector *texts)
{
    if (!texts->count)
        return;
    json_open_array(json, key);
    VECTOR_EACH (text, texts)
        json_text(json, NULL, *text);
    json_close_array(json);
}

static void json_wait_filters(struct json *json, const struct selection *selection)
{
    json_texts(json, "state", &selection->states);
    for (size_t i = 0; i < WAIT_FILTER_COUNT; i++)
        json_texts(json, wait_filter_words[i], &selection->wait_filters[i]);
    if (selection->idle != IDLE_USUAL)
        json_text(json, "idle", idle_choice_names[selection->idle - IDLE_SHOW]);
    if (selection->shows_wakers)
        json_bool(json, "wakers", true);
    if (selection->is_critical_path)
        json_bool(json, "path", true);
}

// All terms of a search must match, so several are one.
static void json_event_search(struct json *json, const text_vector *searches)
{
    CLEANUP(buffer_free) byte_buffer terms = {0};
    VECTOR_EACH (search, searches)
        buffer_format(&terms, "%s%s", terms.count ? " " : "", *search);
    VECTOR_PUSH(&terms, 0);
    if (searches->count)
        json_text(json, "where", (char *)terms.items);
}

static void json_filters(struct json *json, const struct opening *opening)
{
    const struct selection *selection = opening->selection;
    const char *measure = selection->measure ? selection->measure : selection_implied_measure(selection);
    if (measure)
        json_text(json, "measure", measure);
    json_wait_filters(json, selection);
    json_event_search(json, &selection->event_searches);
    if (selection->time_text)
        json_number(json, "start", (double)selection->time.start);
    if (selection->time_text && selection->time.end < INT64_MAX)
        json_number(json, "end", (double)selection->time.end);
    if (selection->zone)
        json_text(json, "zone", selection->zone);
    if (selection->phase)
        json_text(json, "phase", selection->phase);
    if (opening->benchmark)
        json_text(json, "benchmark", opening->benchmark);
    if (!opening->needs_names && opening->pids.count <= MOST_IDS)
        json_ids(json, "pid", &opening->pids);
    else
        json_texts(json, "process_name", &selection->processes);
    if (!opening->needs_names && opening->tids.count <= MOST_IDS)
        json_ids(json, "tid", &opening->tids);
    else
        json_texts(json, "thread_name", &selection->threads);
    json_ids(json, "cpu", &selection->cpus);
}

static void json_transforms(struct json *json, const struct selection *selection)
{
    json_open_array(json, "transform");
    VECTOR_EACH (transform, &selection->transforms) {
        AUTO_FREE char *text = api_transform_text(transform);
        json_text(json, NULL, text);
    }
    json_close_array(json);
}

void json_opening(struct json *json, const char *key, const struct opening *opening)
{
    json_open_object(json, key);
    json_open_object(json, "selection");
    if (!opening->problem)
        json_filters(json, opening);
    if (opening->selection->roots == ROOTS_BY_PID)
        json_bool(json, "split", true);
    if (opening->selection->transforms.count)
        json_transforms(json, opening->selection);
    json_close_object(json);
    json_bool(json, "invert", opening->selection->invert);
    json_problem(json, "problem", opening->problem);
    json_close_object(json);
}

#include "export/story.h"

#include "base/numbering.h"
#include "base/order.h"
#include "profile/event_measure.h"
#include "json/answer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const double latest_time = 0x1p62;

// Zones and events are worth writing even where no sample is.
static struct error *ask(struct story *story, const struct selection *selection)
{
    TRY(filter_make(story->profile, NULL, selection, &story->filter));
    TRY(filter_narrow(story->query, selection, &story->filter));
    TRY(episodes_list(story->query, selection, &story->filter, &story->episodes));
    struct error *error = export_select(story->query, selection, story->sink, &story->answer);
    bool has_more = story->episodes.all.count ||
                    (!story->profile->samples.count && story->profile->activity.values.count);
    if (!error || error->kind != ERROR_NOT_FOUND || !has_more || selection->transforms.count)
        return error;
    error_free(error);
    answer_free(&story->answer);
    story->answer = query_select_nothing(story->query, selection);
    return NULL;
}

// Fractions of nanoseconds and bytes come from estimates, and would only make the file longer.
static void round_weights(struct extract *extract)
{
    double carry = 0;
    size_t kept = 0;
    VECTOR_EACH (row, &extract->rows) {
        carry += row->weight;
        row->weight = floor(carry + 0.5);
        carry -= row->weight;
        if (row->weight > 0)
            extract->rows.items[kept++] = *row;
    }
    extract->rows.count = kept;
}

// pprof's heaps label each sample with the size of its blocks. These formats' viewers show one thread at a
// time, so one size would pass for the whole heap.
static bool threads_are_sizes(const struct profile *profile)
{
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const char *name = profile_text(profile, profile->threads.items[id].name);
        if (strncmp(name, "bytes=", strlen("bytes=")) != 0 || strchr(name, ' '))
            return false;
    }
    return !profile->has_times && profile->processes.count == 1;
}

static void list_chapters(struct story *story)
{
    const struct profile *profile = story->profile;
    const struct extract_row *row = story->extract.rows.items, *rows_end = row + story->extract.rows.count;
    VECTOR_RESERVE(&story->episodes.all, 1);
    const struct episode *episode = story->episodes.all.items,
                         *episodes_end = episode + story->episodes.all.count;
    while (row < rows_end || episode < episodes_end) {
        thread_id id =
            MIN(row < rows_end ? row->thread : UINT32_MAX,
                episode < episodes_end ? episode_subject(&story->episodes, episode)->thread : UINT32_MAX);
        const struct thread *thread = &profile->threads.items[id];
        const struct process *process = &profile->processes.items[thread->process];
        struct chapter chapter = {id,
                                  process->pid,
                                  thread->tid,
                                  profile_text(profile, process->name),
                                  profile_text(profile, thread->name),
                                  .rows = row,
                                  .episodes = episode};
        while (row < rows_end && row->thread == id)
            row++;
        while (episode < episodes_end && episode_subject(&story->episodes, episode)->thread == id)
            episode++;
        chapter.rows_end = row;
        chapter.episodes_end = episode;
        VECTOR_PUSH(&story->chapters, chapter);
    }
}

static bool *find_repeated_pids(const struct profile *profile)
{
    bool *repeats = NEW_ARRAY(bool, profile->processes.count);
    CLEANUP(numbering_free) struct numbering pids = {0};
    for (process_id id = 1; id < profile->processes.count; id++) {
        repeats[id] = numbering_find(&pids, profile->processes.items[id].pid);
        numbering_add(&pids, profile->processes.items[id].pid);
    }
    return repeats;
}

static void story_free(struct story *story)
{
    VECTOR_FREE(&story->chapters);
    extract_free(&story->extract);
    episodes_free(&story->episodes);
    answer_free(&story->answer);
    filter_free(&story->filter);
    query_destroy(story->query);
    buffer_free(&story->pending);
    free(story->processes);
    free(story->repeats_pid);
}

struct error *story_write(const struct export_request *request, const struct export_sink *sink,
                          unsigned options, void (*tell)(struct story *story))
{
    CLEANUP(story_free)
    struct story story = {.profile = request->profile,
                          .title = export_title(request),
                          .query = query_create(request->profile, request->selection->roots),
                          .sink = sink};
    TRY(ask(&story, request->selection));
    story.extract =
        extract_make(&story.answer, options | (request->selection->invert ? EXTRACT_INVERTED : 0));
    if (story.answer.unit != UNIT_COUNT)
        round_weights(&story.extract);
    if (threads_are_sizes(story.profile))
        VECTOR_EACH (row, &story.extract.rows)
            row->thread = 0;
    story.processes = export_plotted_processes(story.profile, request->selection, &story.filter);
    story.repeats_pid = find_repeated_pids(story.profile);
    list_chapters(&story);
    story.json = json_start_buffer(&story.pending);
    tell(&story);
    json_finish(story.json);
    VECTOR_PUSH(&story.pending, '\n');
    return story.error ? story.error : export_flush(sink, &story.pending);
}

void story_flush(struct story *story)
{
    if (story->pending.count < 256 * KIB)
        return;
    if (!story->error)
        story->error = export_flush(story->sink, &story->pending);
    story->pending.count = 0;
}

void story_remark(const struct story *story, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    story->sink->remark(story->sink->context, text);
}

void story_json_measure(const struct story *story)
{
    json_text(story->json, "measure", story->answer.measure);
    json_text(story->json, "measureUnit", unit_name(story->answer.unit));
    json_number(story->json, "period", answer_filter(&story->answer)->measure.period);
}

void story_json_metadata(const struct story *story)
{
    const struct profile *profile = story->profile;
    json_open_object(story->json, "metadata");
    json_text(story->json, "title", story->title);
    json_facts(story->json, profile);
    json_open_array(story->json, "notes");
    VECTOR_EACH (note, &profile->notes)
        json_text(story->json, NULL, profile_text(profile, *note));
    json_close_array(story->json);
    if (profile_lost_samples(profile))
        json_number(story->json, "lostSamples", (double)profile_lost_samples(profile));
    json_close_object(story->json);
}

void story_json_frame(const struct story *story, const struct extract_frame *frame)
{
    struct call_label label = *frame->label;
    label.state = 0;
    json_label_origin(story->json, &label);
    if (label.inlined)
        json_bool(story->json, "inlined", true);
}

u32_vector story_list_stacks(const struct story *story, const struct chapter *chapter, uint32_t *places)
{
    u32_vector stacks = {0};
    for (const struct extract_row *row = chapter->rows; row < chapter->rows_end; row++)
        for (stack_id id = row->stack; id && !places[id]; id = story->extract.stacks.items[id].parent) {
            places[id] = 1;
            VECTOR_PUSH(&stacks, id);
        }
    VECTOR_SORT(&stacks, compare_u32);
    for (uint32_t place = 0; place < stacks.count; place++)
        places[stacks.items[place]] = place + 1;
    return stacks;
}

void story_forget_stacks(u32_vector *stacks, uint32_t *places)
{
    VECTOR_EACH (id, stacks)
        places[*id] = 0;
    VECTOR_FREE(stacks);
}

static int compare_values(const void *left, const void *right)
{
    const struct value *a = left, *b = right;
    return a->track != b->track ? ORDER(a->track, b->track) : ORDER(a->time, b->time);
}

value_vector story_values(const struct story *story)
{
    value_vector values = {0};
    VECTOR_EACH (value, &story->profile->activity.values)
        if (filter_passes_time(&story->filter, value->time) &&
            story->processes[story->profile->tracks.items[value->track].process])
            VECTOR_PUSH(&values, *value);
    VECTOR_SORT(&values, compare_values);
    return values;
}

// How long a sample lasts whose weight is no time.
static double usual_gap(const struct chapter *chapter)
{
    size_t count = (size_t)(chapter->rows_end - chapter->rows);
    AUTO_FREE uint32_t *gaps = NEW_ARRAY(uint32_t, count);
    for (size_t i = 1; i < count; i++)
        gaps[i] =
            (uint32_t)MIN(chapter->rows[i].time.start - chapter->rows[i - 1].time.start, 100 * MILLISECOND);
    qsort(gaps, count, sizeof *gaps, compare_u32);
    return count > 1 ? gaps[count / 2] : MILLISECOND;
}

slot_vector story_lay_out(const struct story *story, const struct chapter *chapter, double scale)
{
    slot_vector slots = {0};
    bool weighs_time = scale > 0 || story->answer.unit == UNIT_NANOSECONDS;
    double at = 0, gap = weighs_time ? 0 : usual_gap(chapter);
    for (const struct extract_row *row = chapter->rows; row < chapter->rows_end; row++) {
        double start = scale > 0 ? at : (double)row->time.start;
        double length = !weighs_time ? gap : scale > 0 ? row->weight * scale : row->weight;
        // Ticks come a little late or early, so a gap of under half a period is no pause.
        bool follows_pause = slots.count && start - at > length / 2;
        if (follows_pause)
            VECTOR_PUSH(&slots, {(int64_t)at, NULL});
        if (follows_pause || !slots.count || !weighs_time)
            at = MIN(start, latest_time);
        VECTOR_PUSH(&slots, {(int64_t)at, row});
        at = MIN(at + length, latest_time);
    }
    if (slots.count)
        VECTOR_PUSH(&slots, {(int64_t)at, NULL});
    return slots;
}

double story_scale(const struct story *story)
{
    enum unit unit = story->answer.unit;
    double scale = unit == UNIT_NANOSECONDS ? 1 : unit == UNIT_BYTES ? MICROSECOND : MILLISECOND;
    while (scale * story->answer.total > 1e15)
        scale /= 1000;
    return scale;
}

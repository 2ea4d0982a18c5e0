// A profile, or the samples of it that the filters choose, as a .wick file.
#include "export/wick_zones.h"
#include "export/writers.h"
#include "profile/builder.h"
#include "profile/file.h"
#include "profile/heap_cut.h"
#include "profile/heap_page.h"
#include "query/filter.h"

// Spans are cut to the chosen time and stretches.
static void choose_span(const struct filter *filter, const struct span *span, struct activity *out)
{
    size_t place = 0;
    for (struct time_range kept; filter_next_part(filter, span->thread, span_time(span), &place, &kept);) {
        struct span part = *span;
        part.start = kept.start;
        part.end = kept.end;
        part.flags &= part.end < span->end ? ~SPAN_OPEN : SPAN_FLAGS;
        VECTOR_PUSH(&out->spans, part);
    }
}

static bool is_chosen(const struct filter *filter, const struct sample *sample)
{
    const struct measure_spec *measure = &filter->measure;
    return (measure->origin != ROWS_SAMPLES || measure->id == MEASURE_COUNT_SAMPLES ||
            measure->id == sample->measure) &&
           filter_passes_place(filter, sample->thread, sample->cpu) &&
           filter_passes_moment(filter, sample->thread, sample->time);
}

// A choice of CPUs leaves out what was on none.
static void choose_activity(const struct profile *profile, const struct selection *selection,
                            const struct filter *filter, struct activity *out)
{
    const struct activity *all = &profile->activity;
    VECTOR_EACH (span, &all->spans)
        if (filter_passes_place(filter, span->thread, span->cpu))
            choose_span(filter, span, out);
    VECTOR_EACH (event, &all->events)
        if (filter_passes_event(filter, profile, event))
            activity_add_event(out, *event, event_packed_values(profile, all, event));
    AUTO_FREE bool *is_plotted = export_plotted_processes(profile, selection, filter);
    VECTOR_EACH (value, &all->values)
        if (filter_passes_time(filter, value->time) &&
            is_plotted[profile->tracks.items[value->track].process])
            VECTOR_PUSH(&out->values, *value);
}

// A peak is that of a whole process, so a heap can be cut only by process and by time. Returns the processes
// whose heaps are kept, for the caller to free.
static bool *choose_heaps(const struct profile *profile, const struct filter *filter, bool *are_all_kept)
{
    bool *is_whole = NEW_ARRAY(bool, profile->processes.count);
    *are_all_kept = !filter->cpus && !filter->stretches;
    for (thread_id id = 1; *are_all_kept && id < profile->threads.count; id++)
        is_whole[profile->threads.items[id].process] |= filter->threads[id];
    VECTOR_EACH (origin, &profile->heap->origins) {
        bool *whole = &is_whole[profile->threads.items[origin->thread].process];
        *are_all_kept &= !*whole || filter->threads[origin->thread];
        *whole &= filter->threads[origin->thread];
    }
    return is_whole;
}

static void write_heap(struct file_writer *writer, const struct profile *profile, const struct filter *filter,
                       byte_buffer *out)
{
    CLEANUP(heap_pages_free) heap_page_vector part = {0};
    bool are_all_kept;
    AUTO_FREE bool *processes = filter ? choose_heaps(profile, filter, &are_all_kept) : NULL;
    if (filter)
        heap_cut(profile->heap,
                 &(struct heap_cut){filter->time.start, filter->time.end, .processes = processes}, &part);
    file_writer_add_heap(writer, filter ? &part : &profile->heap->pages, out);
}

// `filter` is the selection's, or NULL for all of the profile.
static struct error *write_samples(const struct profile *profile, const struct selection *selection,
                                   const struct filter *filter, const struct export_sink *sink)
{
    enum { BATCH = 1 << 18 };
    struct file_writer *writer = file_writer_create(profile);
    CLEANUP(buffer_free) byte_buffer pending = {0};
    VECTOR(struct sample) batch = {0};
    struct error *error = NULL;
    for (size_t next = 0; !error && next < profile->samples.count;) {
        for (batch.count = 0; next < profile->samples.count && batch.count < BATCH; next++)
            if (!filter || is_chosen(filter, &profile->samples.items[next]))
                VECTOR_PUSH(&batch, profile->samples.items[next]);
        file_writer_add(writer, batch.items, batch.count, &pending);
        error = export_flush(sink, &pending);
    }
    if (!error) {
        CLEANUP(activity_free) struct activity chosen = {0};
        if (filter)
            choose_activity(profile, selection, filter, &chosen);
        file_writer_add_activity(writer, filter ? &chosen : &profile->activity, &pending);
        error = export_wick_zones(profile, filter, writer, sink, &pending);
    }
    if (!error) {
        if (profile->heap)
            write_heap(writer, profile, filter, &pending);
        file_writer_end(writer, &pending);
        error = export_flush(sink, &pending);
    }
    VECTOR_FREE(&batch);
    file_writer_destroy(writer);
    return error;
}

// The part says that it is one, so that nobody takes it for the whole run.
static struct error *write_part(const struct profile *whole, const struct selection *selection,
                                const struct filter *filter, const char *options,
                                const struct export_sink *sink)
{
    struct profile part = *whole; // borrows all but these two tables
    part.strings = (typeof(part.strings)){0};
    part.notes = (typeof(part.notes)){0};
    VECTOR_EACH (string, &whole->strings)
        VECTOR_PUSH(&part.strings, *string);
    VECTOR_EACH (note, &whole->notes)
        VECTOR_PUSH(&part.notes, *note);
    bool has_all_heaps = true;
    if (whole->heap)
        free(choose_heaps(whole, filter, &has_all_heaps));
    AUTO_FREE char *note =
        text_format("This is the part of a profile that was chosen with %s.%s", options,
                    has_all_heaps ? "" : " It lacks the heap, which can be cut only by process and by time.");
    VECTOR_PUSH(&part.notes, (string_id)part.strings.count);
    VECTOR_PUSH(&part.strings, {note, (uint32_t)strlen(note)});
    struct error *error = write_samples(&part, selection, filter, sink);
    VECTOR_FREE(&part.strings);
    VECTOR_FREE(&part.notes);
    return error;
}

struct error *export_wick(const struct export_request *request, const struct export_sink *sink)
{
    const struct selection *selection = request->selection;
    const char *refused = selection->invert ? "--invert"
                          : selection->transforms.count
                              ? transform_option(selection->transforms.items[0].kind)
                          : selection->idle == IDLE_HIDE ? "--idle hide"
                                                         : selection_wait_option(selection);
    if (refused)
        return error_hint(error_new(ERROR_USAGE,
                                    "%s does not apply to the wick format, which keeps stacks as they are",
                                    refused),
                          "give the option to the command that reads the file, or use --format folded");

    AUTO_FREE char *filters = selection_describe(selection);
    if (!*filters && !selection->measure)
        return write_samples(request->profile, selection, NULL, sink);

    // The query refuses a filter that leaves nothing, and says what there is to choose from.
    AUTO_QUERY struct query *query = query_create(request->profile, request->selection->roots);
    AUTO_ANSWER struct answer answer = {0};
    struct selection widest = *selection;
    if (!widest.measure && request->profile->activity.spans.count)
        widest.measure = "wall";
    TRY(export_run_query(query, &widest, sink, &answer));
    AUTO_FILTER struct filter filter = {0};
    TRY(filter_make(request->profile, NULL, selection, &filter));
    TRY(filter_narrow(query, selection, &filter));
    if (!selection->measure)
        filter.measure = (struct measure_spec){.id = MEASURE_COUNT_SAMPLES};
    AUTO_FREE char *options =
        selection->measure ? text_format("--measure %s%s%s", selection->measure, *filters ? " " : "", filters)
                           : text_copy(filters);
    return write_part(request->profile, selection, &filter, options, sink);
}

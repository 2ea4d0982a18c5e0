// pprof's profile.proto, in gzip. Each measure is a sample type. As in Go's own CPU profiles, a count of
// samples goes first and what they measure last.
#include "base/protobuf.h"
#include "export/pprof_tables.h"
#include "export/writers.h"
#include "import/pprof_fields.h"
#include "profile/builder.h"
#include "profile/event_measure.h"
#include "query/filter.h"
#include "json/answer.h"

#include <libdeflate.h>
#include <math.h>
#include <time.h>

enum { MOST_TYPES = 64, COMPRESSION_LEVEL = 3 };

static bool is_named(const struct measure_spec *measure, const char *name)
{
    return strcmp(measure->name, name) == 0;
}

// Wall time and the sum of all events only repeat others.
static bool adds_something(const struct query *query, const struct measure_spec *measure)
{
    bool is_sum = (measure->origin == ROWS_SAMPLES || measure->origin == ROWS_EVENTS) &&
                  measure->id == MEASURE_COUNT_SAMPLES;
    return !is_sum && measure->origin != ROWS_WALL && query_total(query, measure) > 0;
}

// Sets `*counts_rows` if the first is a count of the chosen measure's rows, and no measure of the profile.
static measure_vector choose_types(const struct query *query, const struct answer *answer, bool wants_all,
                                   const struct export_sink *sink, bool *counts_rows)
{
    const struct measure_spec *own = &answer_filter(answer)->measure;
    measure_vector all = measures_list(answer->profile), types = {0};
    VECTOR_EACH (measure, &all)
        if (is_named(measure, "samples") && !is_named(own, "samples") && own->origin == ROWS_SAMPLES &&
            !profile_is_of_sums(answer->profile)) {
            VECTOR_PUSH(&types, *measure);
            *counts_rows = measure->id == MEASURE_COUNT_SAMPLES;
        }
    bool goes_last = types.count;
    if (!goes_last)
        VECTOR_PUSH(&types, *own);
    for (size_t i = 0; wants_all && i < all.count; i++) {
        const struct measure_spec *measure = &all.items[i];
        if (is_named(measure, own->name) || is_named(measure, "samples") || !adds_something(query, measure))
            continue;
        if (types.count + goes_last == MOST_TYPES) {
            sink->remark(sink->context,
                         "only the first 64 measures are written; choose another with --measure");
            break;
        }
        VECTOR_PUSH(&types, *measure);
    }
    if (goes_last)
        VECTOR_PUSH(&types, *own);
    VECTOR_FREE(&all);
    return types;
}

static void put_type(struct pprof_tables *tables, uint32_t field, const struct measure_spec *measure,
                     byte_buffer *out)
{
    CLEANUP(buffer_free) byte_buffer type = {0};
    wire_put_number(&type, PPROF_TYPE_NAME, profile_add_text(tables->texts, measure->name));
    wire_put_number(&type, PPROF_TYPE_UNIT, profile_add_text(tables->texts, unit_name(measure->unit)));
    wire_put_part(out, field, &type);
}

static void put_comment(struct pprof_tables *tables, const char *prefix, const char *text, byte_buffer *out)
{
    AUTO_FREE char *comment = text && *text ? text_format("%s%s", prefix, text) : NULL;
    wire_put_number(out, PPROF_COMMENT, profile_add_text(tables->texts, comment));
}

// In nanoseconds since 1970, or 0.
static int64_t start_of(const struct profile *profile)
{
    const char *text = profile_fact(profile, "started");
    struct tm parts = {0};
    time_t seconds = text && strptime(text, "%F %T UTC", &parts) ? timegm(&parts) : 0;
    return seconds > 0 && seconds < INT64_MAX / 2 / SECOND ? seconds * SECOND : 0;
}

static void describe(struct pprof_tables *tables, const struct selection *selection,
                     const struct answer *answer, byte_buffer *out)
{
    const struct profile *profile = answer->profile;
    const struct filter *filter = answer_filter(answer);
    struct time_range time = range_clip((struct time_range){0, profile->duration}, filter->time);
    int64_t start = start_of(profile);
    wire_put_number(out, PPROF_TIME, start ? (uint64_t)start + (uint64_t)time.start : 0);
    wire_put_number(out, PPROF_DURATION, (uint64_t)range_length(time));
    put_type(tables, PPROF_PERIOD_TYPE, &filter->measure, out);
    wire_put_number(out, PPROF_PERIOD, (uint64_t)MIN(MAX(round(filter->measure.period), 1), 0x1p62));
    wire_put_number(out, PPROF_DEFAULT_TYPE, profile_add_text(tables->texts, answer->measure));
    AUTO_FREE char *options = selection_describe(selection);
    put_comment(tables, "Command: ", profile_fact(profile, "command"), out);
    put_comment(tables, "Chosen by: ", options, out);
    AUTO_FREE char *lost = text_format("%llu", (unsigned long long)profile_lost_samples(profile));
    put_comment(tables, PPROF_LOST_PREFIX, profile_lost_samples(profile) ? lost : NULL, out);
    VECTOR_EACH (note, &profile->notes)
        put_comment(tables, PPROF_NOTE_PREFIX, profile_text(profile, *note), out);
}

// Returns whether any weight has a fraction.
static bool add_answer(struct pprof_tables *tables, const struct answer *answer, bool is_inverted, int type,
                       int count_type)
{
    AUTO_EXTRACT struct extract extract =
        extract_make(answer, EXTRACT_LINES | (is_inverted ? EXTRACT_INVERTED : 0));
    pprof_tables_add(tables, &extract, is_inverted, type, count_type);
    VECTOR_EACH (row, &extract.rows)
        if (row->weight != floor(row->weight))
            return true;
    return false;
}

static struct error *write_gzip(const byte_buffer *plain, const struct export_sink *sink)
{
    struct libdeflate_compressor *compressor = memory_checked(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    size_t size = libdeflate_gzip_compress_bound(compressor, plain->count);
    AUTO_FREE void *packed = memory_resize(NULL, size, 1);
    size = libdeflate_gzip_compress(compressor, plain->items, plain->count, packed, size);
    libdeflate_free_compressor(compressor);
    return sink->write(sink->context, packed, size);
}

struct error *export_pprof(const struct export_request *request, const struct export_sink *sink)
{
    struct selection selection = *request->selection;
    AUTO_QUERY struct query *query = query_create(request->profile, selection.roots);
    AUTO_ANSWER struct answer answer = {0};
    TRY(export_select(query, &selection, sink, &answer));
    bool counts_rows = false, wants_all = !selection.measure && !selection_implied_measure(&selection);
    measure_vector types = choose_types(query, &answer, wants_all, sink, &counts_rows);
    CLEANUP(pprof_tables_free)
    struct pprof_tables tables = {request->profile, profile_create("pprof"), .type_count = types.count};

    int own = is_named(types.items, answer.measure) ? 0 : (int)types.count - 1;
    if (add_answer(&tables, &answer, selection.invert, own, counts_rows ? 0 : PPROF_NO_TYPE) &&
        answer.unit == UNIT_COUNT)
        sink->remark(sink->context, "pprof holds only whole numbers, so fractions are rounded");
    for (int type = counts_rows; type < (int)types.count; type++) {
        if (type == own)
            continue;
        AUTO_ANSWER struct answer other = {0};
        selection.measure = types.items[type].name;
        // The selection is known to apply, so an error only says that it leaves nothing of this measure.
        error_free(query_select(query, &selection, &other));
        if (other.total > 0)
            add_answer(&tables, &other, selection.invert, type, PPROF_NO_TYPE);
    }

    CLEANUP(buffer_free) byte_buffer plain = {0};
    VECTOR_EACH (type, &types)
        put_type(&tables, PPROF_SAMPLE_TYPE, type, &plain);
    VECTOR_FREE(&types);
    describe(&tables, request->selection, &answer, &plain);
    pprof_tables_write(&tables, &plain);
    return write_gzip(&plain, sink);
}

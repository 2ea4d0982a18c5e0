#include "import/etl_trace.h"

#include "base/radix.h"
#include "binary/msf.h"
#include "binary/pe_image.h"
#include "import/etl_siblings.h"
#include "import/unpack.h"
#include "profile/builder.h"

#include <math.h>

enum { MAX_FILES = 1000 };
#define TICKS_A_SECOND 1e7

static double seconds_between(uint64_t from, uint64_t to)
{
    return (double)(int64_t)(to - from) / TICKS_A_SECOND;
}

// Whether the stamps of both count from the same moment, at the same rate.
static bool share_clock(const struct etl_session *a, const struct etl_session *b)
{
    const double drift = 5;
    double stamped = (double)(int64_t)(b->stamp - a->stamp) * a->tick / SECOND;
    return a->tick == b->tick && fabs(stamped - seconds_between(a->start, b->start)) < drift;
}

// A rundown is a session of its own, which starts as the others end.
static bool are_of_one_run(const struct etl_session *a, const struct etl_session *b)
{
    const double longest_gap = 30;
    return (!a->end || seconds_between(a->end, b->start) < longest_gap) &&
           (!b->end || seconds_between(b->end, a->start) < 0.1 * longest_gap) &&
           (a->tick != b->tick || share_clock(a, b));
}

// Merging puts the records of all parts in one file, and the parts may still lie beside it.
static bool is_merged(const struct etl_file *file)
{
    return file->counts[ETL_IMAGE_ID] && file->counts[ETL_IMAGE];
}

// Takes `file`.
static struct error *add_file(struct etl_trace *trace, struct etl_file file, struct progress *progress)
{
    VECTOR_PUSH(&trace->files, file);
    if (trace->files.count > MAX_FILES)
        return error_hint(error_new(ERROR_LIMIT, "it is in more than %d ETL files", MAX_FILES),
                          "merge them first, with 'wpr -merge'");
    TRY(etl_file_read_session(&VECTOR_LAST(&trace->files)));
    return etl_file_list_records(&VECTOR_LAST(&trace->files), progress);
}

static struct error *add_input(struct etl_trace *trace, struct input *input, const char *name,
                               struct progress *progress)
{
    if (input->whole.size)
        return add_file(trace, (struct etl_file){.name = text_copy(name), .bytes = input_all(input)},
                        progress);
    struct etl_file file = {0};
    TRY(input_copy_rest(input, &file.storage));
    file.name = text_copy(name);
    file.bytes = (struct bytes){file.storage.items, file.storage.count};
    return add_file(trace, file, NULL);
}

static void drop_file(struct etl_trace *trace, size_t position)
{
    struct etl_file *file = &trace->files.items[position];
    etl_file_free(file);
    memmove(file, file + 1, (--trace->files.count - position) * sizeof *file);
}

// A copy, such as "NAME.kernel - Copy.etl", is named like another part and is of the same run.
static bool is_last_a_copy(const struct etl_trace *trace)
{
    const struct etl_file *last = &VECTOR_LAST(&trace->files);
    for (const struct etl_file *file = trace->files.items; file < last; file++)
        if (file->bytes.size == last->bytes.size && last->bytes.size &&
            memcmp(file->bytes.data, last->bytes.data, last->bytes.size) == 0)
            return true;
    return false;
}

bool etl_trace_wants(struct bytes start)
{
    return etl_file_recognise(start) || msf_is_one(start);
}

static struct error *add_archive(struct etl_trace *trace, struct input *input, struct profile *profile)
{
    do {
        const char *name = windows_file_name(unpack_file_name(input));
        if (!etl_file_recognise(input_peek(input, KIB))) {
            byte_buffer pdb;
            TRY(error_wrap(input_copy_rest(input, &pdb), "%s", name));
            VECTOR_PUSH(&trace->pdbs, pdb);
            continue;
        }
        TRY(error_wrap(add_input(trace, input, name, NULL), "%s", name));
        if (is_last_a_copy(trace))
            drop_file(trace, trace->files.count - 1);
    } while (unpack_find_file(input, etl_trace_wants));
    if (!trace->files.count)
        return error_hint(error_new(ERROR_UNSUPPORTED, "it holds symbols, and no trace"),
                          "unpack it, and give its folder to --symbols");

    const struct etl_file *files = trace->files.items, *first = files, *merged = NULL;
    VECTOR_EACH (file, &trace->files)
        first = file->session.start < first->session.start ? file : first;
    VECTOR_EACH (file, &trace->files) {
        if (!are_of_one_run(&first->session, &file->session) || (merged && is_merged(file)))
            return error_hint(error_new(ERROR_UNSUPPORTED,
                                        "it is an archive of several recordings, such as %s and %s",
                                        merged && is_merged(file) ? merged->name : first->name, file->name),
                              "unpack it, and name the one to read");
        merged = is_merged(file) ? file : merged;
    }
    if (merged && trace->files.count > 1)
        profile_add_note(profile, "Of the archive's ETL files only %s was read, since it is already merged.",
                         merged->name);
    for (size_t i = trace->files.count; merged && i--;)
        if (!is_merged(&files[i]))
            drop_file(trace, i);
    return NULL;
}

static void add_sibling(struct etl_trace *trace, const char *path, struct profile *profile)
{
    struct etl_file file = {.name = text_copy(windows_file_name(path))};
    struct error *error = etl_sibling_read(path, &file.storage);
    file.bytes = (struct bytes){file.storage.items, file.storage.count};
    struct error *content_error = add_file(trace, file, NULL);
    const struct etl_file *added = &VECTOR_LAST(&trace->files);
    const struct etl_session *named = &trace->files.items[0].session, *other = &added->session;
    const char *objection =
        error                   ? error->message
        : content_error         ? content_error->message
        : is_last_a_copy(trace) ? "it is a copy of another part"
        : is_merged(added)      ? "it is already merged, and can be opened by itself"
        : !(named->start <= other->start ? are_of_one_run(named, other) : are_of_one_run(other, named))
            ? "it is of another recording"
            : NULL;
    if (objection) {
        profile_add_note(profile, "%s lies beside the trace, and was left out: %s.", added->name, objection);
        drop_file(trace, trace->files.count - 1);
    }
    error_free(error);
    error_free(content_error);
}

static void set_clocks(struct etl_trace *trace)
{
    const struct etl_session *first = &trace->files.items[0].session;
    VECTOR_EACH (file, &trace->files)
        first = file->session.start < first->start ? &file->session : first;
    trace->start = first->start;
    VECTOR_EACH (file, &trace->files) {
        const struct etl_session *session = &file->session;
        double offset = fmin(seconds_between(first->start, session->start) * SECOND, 0x1p59);
        VECTOR_PUSH(&trace->clocks,
                    share_clock(first, session)
                        ? (struct etl_clock){first->stamp, 0, first->tick}
                        : (struct etl_clock){session->stamp, (int64_t)fmax(offset, 0), session->tick});
    }
}

// The header of a trace that was kept in memory may be younger than its records.
static void start_at_first_happening(struct etl_trace *trace)
{
    double earliest = 0;
    for (size_t i = 0; i < trace->files.count; i++)
        VECTOR_EACH (entry, &trace->files.items[i].entries)
            if (entry->key && (entry->role == ETL_EVENT || entry->role >= ETL_TIMER_SAMPLE)) {
                double time = etl_clock_exact_time(&trace->clocks.items[i], entry->key);
                earliest = MIN(earliest, time);
            }
    int64_t shift = (int64_t)fmin(-earliest, 0x1p59);
    trace->start -= (uint64_t)shift / 100;
    VECTOR_EACH (clock, &trace->clocks)
        clock->offset += shift;
}

static void merge(struct etl_trace *trace)
{
    set_clocks(trace);
    start_at_first_happening(trace);
    for (size_t i = 0; i < trace->files.count; i++) {
        struct etl_file *file = &trace->files.items[i];
        for (size_t role = 0; role < ETL_ROLE_COUNT; role++)
            trace->counts[role] += file->counts[role];
        VECTOR_EACH (entry, &file->entries) {
            entry->key = (uint64_t)etl_clock_time(&trace->clocks.items[i], entry->key);
            entry->file = (uint16_t)i;
        }
        if (!i) {
            trace->entries = file->entries;
            file->entries = (etl_entry_vector){0};
        }
        VECTOR_EACH (entry, &file->entries)
            VECTOR_PUSH(&trace->entries, *entry);
        VECTOR_FREE(&file->entries);
    }
    radix_sort(trace->entries.items, trace->entries.count, sizeof *trace->entries.items);
}

struct error *etl_trace_open(struct etl_trace *trace, struct input *input,
                             const struct import_options *options, struct profile *profile)
{
    if (unpack_archive_of(input) == input) {
        TRY(add_archive(trace, input, profile));
    } else {
        TRY(add_input(trace, input, options->path ? windows_file_name(options->path) : "the trace",
                      options->progress));
        text_vector paths =
            options->path && !is_merged(trace->files.items) ? etl_siblings(options->path) : (text_vector){0};
        VECTOR_EACH (path, &paths) {
            add_sibling(trace, *path, profile);
            free((char *)*path);
        }
        VECTOR_FREE(&paths);
    }
    merge(trace);
    return NULL;
}

void etl_trace_free(struct etl_trace *trace)
{
    VECTOR_EACH (file, &trace->files)
        etl_file_free(file);
    VECTOR_EACH (pdb, &trace->pdbs)
        buffer_free(pdb);
    VECTOR_FREE(&trace->pdbs);
    VECTOR_FREE(&trace->files);
    VECTOR_FREE(&trace->clocks);
    VECTOR_FREE(&trace->entries);
}

// A trace tells of names, stacks and schemas long after their use, so it is gone through three times: to
// learn those, to survey the samples and switches, and to fill the profile.
#include "import/etl.h"

#include "import/etl_description.h"
#include "import/etl_events.h"
#include "import/etl_samples.h"
#include "import/etl_waits.h"
#include "import/timed_run.h"
#include "ingest/pe_names.h"
#include "profile/event_measure.h"

#define ROLE(role) (1U << (role))
#define SAMPLING_ROLES (ROLE(ETL_INTERVAL) | ROLE(ETL_TIMER_SAMPLE) | ROLE(ETL_COUNTER_SAMPLE))

struct reader {
    struct timed_run run;
    struct etl_trace trace;
    struct etl_tasks tasks;
    struct etl_images images;
    struct dotnet_methods methods;
    struct etl_stacks stacks;
    struct etl_samples samples;
    struct etl_batches batches;
    size_t batched_switches_done;
    struct etl_waits waits;
    struct etl_events events;
};

bool etl_recognise(struct bytes start)
{
    return etl_file_recognise(start);
}

bool etl_recognise_in_archive(struct bytes start)
{
    return etl_trace_wants(start);
}

// `roles` has a bit for each that `visit` wants.
static inline void visit_records(struct reader *reader, uint32_t roles,
                                 void (*visit)(struct reader *, const struct etl_record *))
{
    enum { AHEAD = 8 };
    const struct etl_entry *entries = reader->trace.entries.items;
    size_t count = reader->trace.entries.count;
    etl_tasks_rewind(&reader->tasks);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && roles & ROLE(entries[i + AHEAD].role))
            __builtin_prefetch(entries[i + AHEAD].start);
        if (!(roles & ROLE(entries[i].role)))
            continue;
        struct etl_record record;
        etl_trace_record(&reader->trace, &entries[i], &record);
        visit(reader, &record);
    }
}

static void learn(struct reader *reader, const struct etl_record *record)
{
    switch (record->role) {
    case ETL_PROCESS:
    case ETL_THREAD:
    case ETL_THREAD_NAME:
        return etl_tasks_learn(&reader->tasks, record);
    case ETL_IMAGE:
    case ETL_IMAGE_ID:
    case ETL_VOLUME:
        return etl_images_learn(&reader->images, record);
    case ETL_STACK:
    case ETL_STACK_BY_KEY:
    case ETL_KEY_DEFINITION:
        return etl_stacks_learn(&reader->stacks, record);
    case ETL_FILE_NAME:
        return etl_events_learn_file(&reader->events, record);
    case ETL_SWITCH_BATCH:
        return etl_batches_add(&reader->batches, record);
    default:
        return etl_schemas_learn(&reader->events.schemas, record);
    }
}

static void survey(struct reader *reader, const struct etl_record *record)
{
    if (record->role == ETL_SWITCH) {
        struct etl_switch change = etl_switch_read(record);
        etl_waits_survey(&reader->waits, &change);
    } else if (record->role != ETL_MANAGED_CODE) {
        etl_samples_survey(&reader->samples, record);
    } else if (etl_kind_of(&reader->events.schemas, record)->type) {
        dotnet_methods_learn(&reader->methods, dotnet_provider_of(record->provider), record->id,
                             record->payload, etl_process_at(&reader->tasks, record->pid, record->time),
                             record->time);
    }
}

static void add_batched_switches(struct reader *reader, int64_t time)
{
    const struct etl_switch *switches = reader->batches.switches.items;
    for (size_t *done = &reader->batched_switches_done;
         *done < reader->batches.switches.count && switches[*done].time <= time;)
        etl_waits_switch(&reader->waits, &switches[(*done)++]);
}

static void add(struct reader *reader, const struct etl_record *record)
{
    add_batched_switches(reader, record->time);
    if (ROLE(record->role) & SAMPLING_ROLES) {
        etl_samples_add(&reader->samples, record);
    } else if (record->role == ETL_SWITCH) {
        struct etl_switch change = etl_switch_read(record);
        etl_waits_switch(&reader->waits, &change);
    } else if (record->role == ETL_READY) {
        etl_waits_wake(&reader->waits, record);
    } else if ((record->role != ETL_THREAD && record->role != ETL_IMAGE) ||
               (record->opcode != ETL_FIRST_RUNDOWN && record->opcode != ETL_LAST_RUNDOWN)) {
        etl_events_add(&reader->events, record);
    }
}

static void fill_profile(struct reader *reader)
{
    const uint32_t tasks_and_images = ROLE(ETL_PROCESS) | ROLE(ETL_THREAD) | ROLE(ETL_IMAGE);
    const uint32_t happenings =
        SAMPLING_ROLES | ROLE(ETL_SWITCH) | ROLE(ETL_READY) | ROLE(ETL_EVENT) | ROLE(ETL_MANAGED_CODE);
    const struct etl_session *session = &reader->trace.files.items[0].session;
    reader->batches.has_few_reasons = session->major * 10 + session->minor < 62;
    visit_records(reader, ~happenings, learn);
    etl_images_finish(&reader->images);
    timed_ranges_finish(&reader->events.files);
    etl_batches_sort(&reader->batches);

    etl_stacks_rewind(&reader->stacks);
    visit_records(reader, SAMPLING_ROLES | ROLE(ETL_SWITCH) | ROLE(ETL_MANAGED_CODE), survey);
    VECTOR_EACH (change, &reader->batches.switches)
        etl_waits_survey(&reader->waits, change);
    dotnet_methods_finish(&reader->methods);
    etl_samples_add_measures(&reader->samples);

    etl_stacks_rewind(&reader->stacks);
    visit_records(reader, happenings | tasks_and_images, add);
    add_batched_switches(reader, INT64_MAX);
}

static void conclude(struct reader *reader)
{
    struct profile *profile = reader->run.profile;
    etl_describe(profile, &reader->trace);
    profile_set_count(profile, "timer ticks", reader->trace.counts[ETL_TIMER_SAMPLE]);
    profile_set_count(profile, "idle ticks", reader->samples.idle);
    profile_set_count(profile, "idle in DPC", reader->samples.idle_in_interrupts);
    profile_set_count(profile, "switches", reader->waits.switches);
    profile_set_count(profile, "wake-ups", reader->waits.wakes);
    profile_set_count(profile, "PDB ids", reader->images.pdb_records);
    profile_set_count(profile, "raw events", reader->events.raw);
    etl_stacks_explain(&reader->stacks);
    etl_waits_finish(&reader->waits);
    etl_events_finish(&reader->events);

    timed_run_cover(&reader->run, 0);
    timed_run_cover(&reader->run, reader->waits.last);
    if (reader->trace.entries.count)
        timed_run_cover(&reader->run, (int64_t)VECTOR_LAST(&reader->trace.entries).key);
}

static void reader_free(struct reader *reader)
{
    etl_events_free(&reader->events);
    etl_waits_free(&reader->waits);
    etl_batches_free(&reader->batches);
    etl_samples_free(&reader->samples);
    etl_stacks_free(&reader->stacks);
    dotnet_methods_free(&reader->methods);
    etl_images_free(&reader->images);
    etl_tasks_free(&reader->tasks);
    etl_trace_free(&reader->trace);
    timed_run_free(&reader->run);
}

struct error *etl_read(struct input *input, const struct import_options *options, struct profile **out)
{
    CLEANUP(reader_free) struct reader reader = {0};
    timed_run_start(&reader.run, ETL_FORMAT);
    reader.run.overlaps_are_usual = reader.run.has_own_measures = true;
    struct profile *profile = reader.run.profile;
    reader.tasks.profile = reader.methods.profile = reader.events.schemas.profile = profile;
    reader.images.tasks = &reader.tasks;
    reader.stacks = (struct etl_stacks){.images = &reader.images, .methods = &reader.methods};
    reader.samples.stacks = reader.waits.stacks = reader.events.stacks = &reader.stacks;
    reader.events.zones =
        (struct event_zones){reader.run.profile, timed_run_take_zone, .context = &reader.run};

    TRY(etl_trace_open(&reader.trace, input, options, profile));
    fill_profile(&reader);
    conclude(&reader);
    TRY(timed_run_finish(&reader.run, out));
    VECTOR_EACH (pdb, &reader.trace.pdbs)
        pe_names_offer_pdb(*out, (struct bytes){pdb->items, pdb->count});
    profile_finish(*out);
    return NULL;
}

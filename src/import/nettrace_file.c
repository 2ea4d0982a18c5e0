// A trace names most methods at its end, so it is read twice: for the names, and then for what happened.
#include "import/nettrace_file.h"

#include "import/timed_run.h"
#include "profile/event_measure.h"
#include "provider/dotnet_methods.h"
#include "provider/nettrace_events.h"
#include "provider/windows_values.h"

#include <inttypes.h>

#define SAMPLER "Microsoft-DotNETCore-SampleProfiler"

enum { MOST_FRAMES_WRITTEN = 100, CACHED_STACKS = 4096 };

struct cached_stack {
    uint64_t number;
    int64_t until;
    uint32_t pid;
    stack_id stack;
    bool is_named;
};

// The runtime's sampler stops all threads, takes the stack of each, and sleeps: that is a round.
struct rounds {
    uint64_t number;
    int64_t start, length;
    u64_vector of_thread; // the last that saw it
};

struct reader {
    struct timed_run run;
    struct nettrace *stream;
    struct dotnet_methods methods;
    struct nettrace_events events;
    struct numbering pids, tids;
    struct cached_stack *stacks;
    struct rounds rounds;
    uint64_t nameless; // stacks with an address that no method holds
};

bool nettrace_recognise(struct bytes start)
{
    size_t length = strlen(NETTRACE_MAGIC);
    return start.size > length + 1 && memcmp(start.data, NETTRACE_MAGIC, length) == 0 &&
           !start.data[length + 1];
}

static process_id process_of(struct reader *reader, uint32_t pid)
{
    process_id id = numbering_add(&reader->pids, pid);
    if (id == reader->run.profile->processes.count)
        profile_add_process(reader->run.profile, (struct process){.pid = pid});
    return id;
}

static thread_id thread_of(struct reader *reader, const struct nettrace_event *event)
{
    struct profile *profile = reader->run.profile;
    thread_id id = numbering_add(&reader->tids, (uint64_t)event->pid << 32 | event->tid);
    if (id == profile->threads.count)
        profile_add_thread(profile, (struct thread){event->tid, process_of(reader, event->pid),
                                                    profile_add_text(profile, event->thread_name)});
    return id;
}

static void name_process(struct reader *reader, const struct nettrace_event *event)
{
    struct profile *profile = reader->run.profile;
    struct cursor fields = cursor_over(event->payload);
    const char *command = profile_text(profile, add_utf16(profile, cursor_utf16(&fields)));
    profile_set_fact(profile, "command", command);
    const char *path = command + (*command == '"');
    string_id program = profile_add_string(profile, path, strcspn(path, path > command ? "\"" : " "));
    process_id process = process_of(reader, event->pid);
    profile->processes.items[process].name = module_name_of(profile, program);
}

static void learn(void *context, const struct nettrace_event *event)
{
    struct reader *reader = context;
    const struct nettrace_kind *kind = event->kind;
    if (dotnet_tells_of_code(kind->dotnet, kind->id))
        dotnet_methods_learn(&reader->methods, kind->dotnet, kind->id, event->payload, event->pid,
                             event->time);
    else if (!kind->dotnet && strcmp(kind->name, "ProcessInfo") == 0 &&
             strcmp(kind->provider, "Microsoft-DotNETCore-EventPipe") == 0)
        name_process(reader, event);
}

static enum quality quality_of(const struct nettrace_event *event)
{
    return event->stack.size / event->pointer_size == MOST_FRAMES_WRITTEN ? QUALITY_CUT : QUALITY_UNGRADED;
}

static void name_stack(struct reader *reader, const struct nettrace_event *event, struct cached_stack *out)
{
    struct profile *profile = reader->run.profile;
    *out = (struct cached_stack){event->stack_number, INT64_MAX, event->pid,
                                 profile_add_root(profile, quality_of(event)), true};
    for (size_t at = MIN(event->stack.size / event->pointer_size, PROFILE_MAX_DEPTH / 2); at--;) {
        uint64_t address =
            number_sized(event->stack.data + at * event->pointer_size, event->pointer_size) - (at > 0);
        frame_id frame = dotnet_methods_find(&reader->methods, event->pid, address, event->time, &out->until);
        out->is_named &= frame != 0;
        if (!frame)
            frame = add_named_frame(profile, (struct named_frame){profile_add_text(profile, "[unknown code]"),
                                                                  .has_origin = true});
        out->stack = profile_add_stack(profile, out->stack, frame);
    }
}

static stack_id stack_of(struct reader *reader, const struct nettrace_event *event)
{
    if (!event->stack_number)
        return 0;
    struct cached_stack *cached = &reader->stacks[event->stack_number % CACHED_STACKS];
    if (cached->number != event->stack_number || cached->pid != event->pid || cached->until <= event->time)
        name_stack(reader, event, cached);
    reader->nameless += !cached->is_named;
    return cached->stack;
}

// The sampler sleeps longer than it asks for, so a sample stands for the time since the round before.
static int64_t round_length(struct reader *reader, const struct nettrace_event *event, thread_id thread)
{
    struct rounds *rounds = &reader->rounds;
    VECTOR_COVER(&rounds->of_thread, (size_t)thread + 1);
    if (!rounds->number) {
        uint32_t period = nettrace_header(reader->stream)->sample_period;
        rounds->length = period ? period : MILLISECOND;
    } else if (rounds->of_thread.items[thread] == rounds->number && !event->lost_before) {
        rounds->length = MAX(event->time - rounds->start, 1);
    }
    if (rounds->of_thread.items[thread] == rounds->number || event->lost_before) {
        rounds->number++;
        rounds->start = event->time;
    }
    rounds->of_thread.items[thread] = rounds->number;
    return rounds->length;
}

static void add_sample(struct reader *reader, const struct nettrace_event *event, struct event row)
{
    enum { IN_MANAGED_CODE = 2 };
    struct profile *profile = reader->run.profile;
    if (!profile->measures.count)
        profile_add_measure(profile,
                            (struct measure){profile_add_text(profile, "wall"), UNIT_NANOSECONDS, 0});
    struct cursor fields = cursor_over(event->payload);
    if (cursor_u32(&fields) != IN_MANAGED_CODE)
        row.stack = profile_add_stack(profile, row.stack, profile_add_marker(profile, "[native or waiting]"));
    VECTOR_PUSH(&profile->samples, {row.time, (double)round_length(reader, event, row.thread), row.stack,
                                    row.thread, event->cpu, 0, row.quality});
}

static void add(void *context, const struct nettrace_event *event)
{
    struct reader *reader = context;
    struct event row = {event->time, .thread = thread_of(reader, event),
                        .quality = (uint8_t)quality_of(event)};
    if (event->kind->dotnet != DOTNET_RUNDOWN)
        row.stack = stack_of(reader, event);
    if (!event->kind->dotnet && !event->kind->id && strcmp(event->kind->provider, SAMPLER) == 0)
        add_sample(reader, event, row);
    else
        nettrace_events_add(&reader->events, event, row);
}

static struct error *visit_events(struct reader *reader, struct bytes file, nettrace_receiver *receive)
{
    nettrace_destroy(reader->stream);
    reader->stream = nettrace_create(receive, reader);
    struct error *error = nettrace_feed(reader->stream, file);
    nettrace_flush(reader->stream);
    return error;
}

static void describe(struct profile *profile, const struct nettrace_header *header,
                     struct nettrace_totals totals)
{
    const uint16_t *date = header->date;
    AUTO_FREE char *system = text_format("%" PRIu32 "-bit", 8 * header->pointer_size);
    AUTO_FREE char *started = text_format("%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", date[0], date[1], date[3],
                                          date[4], date[5], date[6], date[7]);
    profile_set_fact(profile, "recorder", EVENTPIPE_RECORDER);
    profile_set_fact(profile, "system", system);
    profile_set_fact(profile, "started", started);
    profile_set_count(profile, "CPUs", header->cpus);
    profile_set_count(profile, "version", header->version);
    profile_set_count(profile, "records", totals.events + totals.orphans);
    profile_set_count(profile, "lost events", totals.lost);
    profile->lost = totals.lost;
}

static void explain(struct reader *reader, const struct error *damage)
{
    struct profile *profile = reader->run.profile;
    struct nettrace_totals totals = nettrace_totals(reader->stream);
    if (damage)
        profile_add_note(profile, "The trace could not be read to its end: %s. All before that was read.",
                         damage->message);
    else if (!totals.has_ended)
        profile_add_note(profile,
                         "The trace is cut short, after offset %" PRIu64 ". All before that was read.",
                         totals.offset);
    if (totals.lost)
        profile_add_note(profile,
                         "The runtime dropped %" PRIu64
                         " events, so any total may be too low. A larger buffer loses less: --buffersize for "
                         "dotnet-trace, or DOTNET_EventPipeCircularMB.",
                         totals.lost);
    if (totals.orphans)
        profile_add_note(profile,
                         "Events of a kind that the trace does not describe: %" PRIu64 ". They are left out.",
                         totals.orphans);
    event_note_misfits(profile, reader->events.misfits);
    if (reader->nameless)
        profile_add_note(
            profile,
            "%" PRIu64
            " stacks hold code that the trace does not name. The runtime lists its methods as a trace stops, "
            "so stop the trace before the program is killed, and leave the rundown on.",
            reader->nameless);
    if (profile->samples.count)
        profile_add_note(profile,
                         "The runtime samples every managed thread, running or not, and only at safe points, "
                         "so 'wall' is not CPU time. Time outside managed code is in [native or waiting].");
}

static void reader_free(struct reader *reader)
{
    nettrace_destroy(reader->stream);
    nettrace_events_free(&reader->events);
    dotnet_methods_free(&reader->methods);
    numbering_free(&reader->pids);
    numbering_free(&reader->tids);
    VECTOR_FREE(&reader->rounds.of_thread);
    free(reader->stacks);
    timed_run_free(&reader->run);
}

struct error *nettrace_read(struct input *input, const struct import_options *options, struct profile **out)
{
    (void)options;
    CLEANUP(reader_free) struct reader reader = {.stacks = NEW_ARRAY(struct cached_stack, CACHED_STACKS)};
    timed_run_start(&reader.run, "nettrace");
    reader.run.overlaps_are_usual = reader.run.has_own_measures = true;
    struct profile *profile = reader.methods.profile = reader.run.profile;
    reader.events.zones = (struct event_zones){profile, timed_run_take_zone, .context = &reader.run};

    struct bytes file = input_all(input);
    struct error *damage = visit_events(&reader, file, learn);
    if (damage && !nettrace_totals(reader.stream).events)
        return damage;
    error_free(damage);
    if (!nettrace_header(reader.stream)->version)
        return error_hint(error_new(ERROR_CORRUPT, "it ends inside its header"),
                          "copy or record the trace again");
    dotnet_methods_finish(&reader.methods);

    damage = visit_events(&reader, file, add);
    event_zones_finish(&reader.events.zones);
    describe(profile, nettrace_header(reader.stream), nettrace_totals(reader.stream));
    explain(&reader, damage);
    error_free(damage);
    TRY(timed_run_finish(&reader.run, out));
    profile_finish(*out);
    return NULL;
}

#include "import/perf_tracepoints.h"

#include "ingest/ingest_events.h"
#include "ingest/replay.h"
#include "ingest/waits.h"

#include <inttypes.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>

enum { LONGEST_HEADING = 256, LONGEST_FORMAT = 64 * KIB, SLEEPING_STATES = 0xff };
// In the flags that every tracepoint's record has.
enum { FLAGS_OFFSET = 2, IN_INTERRUPT = 0x08 | 0x10 | 0x40 };

// libtraceevent is made for what the kernel writes, and is given nothing else.
#define NAME "[A-Za-z_][A-Za-z0-9_]*"
#define TYPE NAME "( " NAME "| __attribute__\\(\\([a-z_]+\\)\\)| ?\\*+(const)?)*(\\[])?"
#define FIELD \
    "\tfield:" TYPE " " NAME "(\\[[A-Za-z0-9_ ()+*/-]*])?;\toffset:[0-9]+;\tsize:[0-9]+;\tsigned:[01];\n"
#define FORMAT "^name: [A-Za-z0-9_]+\nID: [0-9]+\nformat:\n(" FIELD ")+\n(" FIELD ")*\nprint fmt: \"\"\n$"

static struct error *parse_format(const char *system, const char *format, struct tracepoint_layout *layout)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    static regex_t usual;
    static bool is_compiled;
    if (!format)
        return error_new(ERROR_NOT_FOUND, "the file lacks their format");
    pthread_mutex_lock(&turn);
    is_compiled = is_compiled || regcomp(&usual, FORMAT, REG_EXTENDED | REG_NOSUB) == 0;
    uint32_t id;
    struct error *error = is_compiled && regexec(&usual, format, 0, NULL, 0) == 0
                              ? tracepoint_layout_parse(system, format, &id, layout)
                              : error_new(ERROR_CORRUPT, "their format is damaged, or of an unusual kind");
    pthread_mutex_unlock(&turn);
    return error;
}

static struct bytes take_file(struct cursor *cursor)
{
    uint64_t size = cursor_u64(cursor);
    const uint8_t *start = cursor_take(cursor, size);
    return (struct bytes){start, start ? size : 0};
}

// The tracing data holds files of tracefs. This returns the format with that id, which the caller frees, or
// NULL. Its rule for printing is left out: it is a program for libtraceevent, and the file is not trusted.
static char *find_format(const byte_buffer *data, uint64_t id, const char **system)
{
    struct cursor cursor = cursor_over((struct bytes){data->items, data->count});
    cursor_text(&cursor);    // the signature and a version
    cursor_take(&cursor, 6); // the byte order, and the sizes of a long and a page
    for (int header = 0; header < 2; header++) {
        cursor_text(&cursor);
        take_file(&cursor);
    }
    for (uint32_t count = cursor_u32(&cursor); count-- && !cursor.failed;)
        take_file(&cursor); // ftrace's own
    char line[32];
    size_t line_size = (size_t)snprintf(line, sizeof line, "\nID: %" PRIu64 "\n", id);
    for (uint32_t systems = cursor_u32(&cursor); systems-- && !cursor.failed;) {
        *system = cursor_text(&cursor);
        for (uint32_t count = cursor_u32(&cursor); count-- && !cursor.failed;) {
            struct bytes text = take_file(&cursor);
            if (!text.size || !memmem(text.data, MIN(text.size, LONGEST_HEADING), line, line_size))
                continue;
            const uint8_t *rule =
                memmem(text.data, MIN(text.size, LONGEST_FORMAT), "print fmt:", strlen("print fmt:"));
            if (rule)
                return text_format("%.*sprint fmt: \"\"\n", (int)(rule - text.data), text.data);
        }
    }
    return NULL;
}

static const struct tracepoint_field *find_number(const struct tracepoint_layout *layout, const char *name)
{
    VECTOR_EACH (field, &layout->fields)
        if (strcmp(field->name, name) == 0 && field->form == FORM_NUMBER)
            return field;
    return NULL;
}

static void find_news(struct recorded_tracepoint *tracepoint, const char *name)
{
    const struct tracepoint_layout *layout = &tracepoint->layout;
    if (strcmp(name, "sched:sched_switch") == 0) {
        tracepoint->thread = find_number(layout, "next_pid");
        tracepoint->state = find_number(layout, "prev_state");
        tracepoint->news = tracepoint->thread && tracepoint->state ? NEWS_SWITCH : NEWS_NONE;
    } else if (strcmp(name, "sched:sched_waking") == 0 || strcmp(name, "sched:sched_wakeup") == 0) {
        tracepoint->thread = find_number(layout, "pid");
        tracepoint->news = tracepoint->thread ? NEWS_WAKEUP : NEWS_NONE;
    }
}

void recorded_tracepoint_prepare(struct recorded_tracepoint *tracepoint, const struct perf_header *header,
                                 const struct recorded_event *event, struct ingest *ingest)
{
    const char *system = NULL;
    AUTO_FREE char *format = find_format(&header->tracing_data, event->attributes.config, &system);
    // Terms may follow the name, as in "sched:sched_switch/period=10/".
    AUTO_FREE char *name = recorded_event_name(event);
    name[strcspn(name, "/")] = '\0';
    if (format && !event->name && strncmp(format, "name: ", strlen("name: ")) == 0) {
        const char *own = format + strlen("name: ");
        free(name);
        name = text_format("%.255s:%.*s", system, (int)strcspn(own, "\n"), own);
    }
    struct error *error = parse_format(system, format, &tracepoint->layout);
    if (error)
        ingest_note(ingest, "The events of %s have no fields: %s.", name, error->message);
    error_free(error);

    const char *names[EVENT_MAX_FIELDS];
    enum field_kind kinds[EVENT_MAX_FIELDS];
    for (size_t i = 0; i < tracepoint->layout.fields.count; i++) {
        names[i] = tracepoint->layout.fields.items[i].name;
        kinds[i] = tracepoint->layout.fields.items[i].kind;
    }
    tracepoint->type = ingest_add_tracepoint(ingest, name, names, kinds, tracepoint->layout.fields.count);
    find_news(tracepoint, name);
}

void recorded_tracepoint_free(struct recorded_tracepoint *tracepoint)
{
    tracepoint_layout_free(&tracepoint->layout);
}

static uint32_t number_at(struct bytes record, size_t offset, size_t size)
{
    struct cursor cursor = cursor_over(record);
    cursor_seek(&cursor, offset);
    return (uint32_t)cursor_uint(&cursor, MIN(size, sizeof(uint32_t)));
}

// A lone address in the scheduler says nothing of a wait.
static const struct raw_sample *stack_of(const struct raw_sample *raw)
{
    return !raw->chain || raw->kernel_count + raw->chain->count > 1 ? raw : NULL;
}

static void replay_switch(const struct recorded_tracepoint *tracepoint, const struct perf_sample *sample,
                          bool makes_switches, struct ingest *ingest)
{
    struct event_origin origin = sample->raw.origin;
    if (is_followed_thread(origin.tid)) {
        ingest_describe_wait(ingest, origin, &(struct raw_wait){.stack = stack_of(&sample->raw)});
        uint32_t state = number_at(sample->fields, tracepoint->state->offset, tracepoint->state->size);
        if (makes_switches)
            ingest_switch_out(ingest, origin, !(state & SLEEPING_STATES));
    }
    origin.tid = number_at(sample->fields, tracepoint->thread->offset, tracepoint->thread->size);
    origin.pid = replay_pid_of(ingest, origin.tid);
    if (makes_switches && origin.pid && is_followed_thread(origin.tid))
        ingest_switch_in(ingest, origin);
}

static void replay_wakeup(const struct recorded_tracepoint *tracepoint, const struct perf_sample *sample,
                          struct ingest *ingest)
{
    struct event_origin origin = sample->raw.origin;
    struct raw_waker waker = {.kind = WAKER_INTERRUPT};
    if (is_followed_thread(origin.tid) && !(number_at(sample->fields, FLAGS_OFFSET, 1) & IN_INTERRUPT))
        waker =
            (struct raw_waker){WAKER_THREAD, ingest_thread_number(ingest, origin), stack_of(&sample->raw)};
    origin.tid = number_at(sample->fields, tracepoint->thread->offset, tracepoint->thread->size);
    ingest_wake(ingest, origin, &waker);
}

void recorded_tracepoint_replay(const struct recorded_tracepoint *tracepoint,
                                const struct perf_sample *sample, bool makes_switches, struct ingest *ingest,
                                byte_buffer *values)
{
    values->count = 0;
    if (sample->fields.size)
        tracepoint_layout_pack(&tracepoint->layout, sample->fields, values);
    ingest_tracepoint(ingest, &sample->raw, tracepoint->type,
                      (uint32_t)MIN(MAX(sample->period, 1), UINT32_MAX),
                      (struct bytes){values->items, values->count});
    if (tracepoint->news == NEWS_SWITCH && sample->fields.size)
        replay_switch(tracepoint, sample, makes_switches, ingest);
    else if (tracepoint->news == NEWS_WAKEUP && sample->fields.size)
        replay_wakeup(tracepoint, sample, ingest);
}

static enum wait_reason reason_of_stack(const struct profile *profile, stack_id stack)
{
    for (; stack; stack = profile->stacks.items[stack].parent) {
        struct site site =
            profile->sites.items[profile->frames.items[profile->stacks.items[stack].frame].site];
        struct function function = profile->functions.items[site.function];
        if (function.kind != CODE_KERNEL)
            break;
        struct wait_cause cause = {.call = UNKNOWN_CALL,
                                   .kernel_function = profile_text(profile, function.name)};
        enum wait_reason reason = wait_reason_of(&cause, 0);
        // Only its arguments tell whether a futex is a lock.
        if (reason)
            return reason == REASON_CONDITION ? REASON_UNKNOWN : reason;
    }
    return REASON_UNKNOWN;
}

void recorded_waits_explain(struct profile *profile)
{
    VECTOR_EACH (wait, &profile->waits)
        if (wait->reason == REASON_UNKNOWN)
            wait->reason = (uint8_t)reason_of_stack(profile, wait->stack);
}

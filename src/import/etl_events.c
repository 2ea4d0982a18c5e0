#include "import/etl_events.h"

#include "import/etl_layouts.h"
#include "profile/builder.h"
#include "provider/windows_values.h"

#include <inttypes.h>

enum { FILE_DELETED = 35, FILE_RUNDOWN = 36, MOST_PATH_SIZE = 4096 };

static struct etl_tasks *tasks_of(const struct etl_events *events)
{
    return events->stacks->images->tasks;
}

void etl_events_learn_file(struct etl_events *events, const struct etl_record *record)
{
    struct cursor fields = cursor_over(record->payload);
    struct timed_range range = {etl_take_pointer(&fields, record), 1,
                                .value = (uint32_t)events->file_names.count};
    struct bytes name = cursor_utf16(&fields);
    name.size = MIN(name.size, MOST_PATH_SIZE);
    enum range_news news = record->opcode == FILE_DELETED                     ? RANGE_WENT
                           : record->opcode && record->opcode != FILE_RUNDOWN ? RANGE_CAME
                                                                              : RANGE_PRESENT;
    if (timed_ranges_add(&events->files, range, news, record->time))
        VECTOR_PUSH(&events->file_names, name);
}

static struct field_value value_of(const struct etl_events *events, const struct provider_event *event,
                                   const char *name)
{
    return event_value_named(tasks_of(events)->profile, event->type, event->values, name);
}

static void put_file_name(struct etl_events *events, const struct provider_event *event, byte_buffer *values)
{
    int64_t until = INT64_MAX;
    const struct timed_range *file = timed_ranges_find(
        &events->files, 0, value_of(events, event, ETL_FILE_KEY).number, event->time, &until);
    if (file)
        etl_images_put_path(events->stacks->images, values, events->file_names.items[file->value]);
    VECTOR_PUSH(values, 0);
}

// Returns false if it had to be kept as bytes.
static bool decode(struct etl_events *events, const struct etl_record *record, struct etl_event_kind *kind,
                   struct provider_event *event)
{
    struct profile *profile = tasks_of(events)->profile;
    byte_buffer *values = &profile->activity.fields;
    size_t start = values->count;
    VECTOR_RESERVE(values, start + 1);
    bool is_decoded = kind->type && event_schema_decode(profile, &kind->schema, record->payload,
                                                        record->pointer_size, values);
    event->type = is_decoded ? kind->type : etl_raw_type(&events->schemas, kind, record);
    event->values = (struct bytes){values->items + start, values->count - start};
    if (!is_decoded)
        event_put_raw_values(record->version, record->opcode, record->payload, values);
    else if (kind->has_file_key)
        put_file_name(events, event, values);
    event->values = (struct bytes){values->items + start, values->count - start};
    events->raw += !is_decoded;
    events->misfits += !is_decoded && kind->type;
    return is_decoded;
}

static struct etl_stack stack_of(struct etl_events *events, const struct etl_record *record, uint32_t thread)
{
    for (uint8_t size = 4; record->extras.size && size <= 8; size += 4) {
        struct cursor item =
            cursor_over(etl_record_extra(record, size == 4 ? ETL_EXTRA_STACK_32 : ETL_EXTRA_STACK_64));
        cursor_u64(&item);
        if (cursor_left(&item))
            return etl_stack_of(events->stacks, thread, record->time, etl_addresses_left(&item, size));
    }
    return thread ? etl_stack_at(events->stacks, thread, record->time, 0) : (struct etl_stack){0};
}

static size_t *last_of_runtime(struct etl_events *events, uint32_t thread)
{
    VECTOR_COVER(&events->last_of_runtime, (size_t)thread + 1);
    return &events->last_of_runtime.items[thread];
}

// Where ETW cannot walk managed frames, the runtime does. Its stack stands in for one that is not whole.
static void add_managed_stack(struct etl_events *events, const struct etl_record *record, uint32_t thread)
{
    size_t *last = last_of_runtime(events, thread);
    struct event *owner = *last ? &tasks_of(events)->profile->activity.events.items[*last - 1] : NULL;
    struct cursor fields = cursor_over(record->payload);
    cursor_take(&fields, DOTNET_STACK_HEADER_SIZE);
    *last = 0;
    if (!owner || owner->quality == QUALITY_EXACT || cursor_left(&fields) < record->pointer_size)
        return;
    owner->stack = etl_managed_stack(events->stacks, thread, record->time,
                                     etl_addresses_left(&fields, record->pointer_size));
    owner->quality = QUALITY_UNGRADED;
}

static void move_focus(struct etl_events *events, struct provider_event event, uint32_t life)
{
    struct profile *profile = tasks_of(events)->profile;
    struct zone_identity focus = {profile_add_text(profile, "focus"), 0};
    if (life == events->focus)
        return;
    events->focus = life;
    event.process = 0;
    event_zones_stop(&events->zones, &event, focus);
    const struct etl_life *process = etl_process(tasks_of(events), life);
    AUTO_FREE char *name =
        text_format("focus: %.255s (%" PRIu32 ")",
                    process->name ? profile_text(profile, process->name) : "process", process->id);
    if (process->id)
        event_zones_start(&events->zones, &event, focus, REACH_RECORDING, profile_add_text(profile, name));
}

static void mark_input(struct etl_events *events, const struct provider_event *event, const char *task)
{
    AUTO_FREE char *name = text_format("input: %.255s", task);
    struct zone_identity input = {profile_add_text(tasks_of(events)->profile, name), 0};
    event_zones_start(&events->zones, event, input, REACH_RECORDING, 0);
    event_zones_stop(&events->zones, event, input);
}

// Windows tells which process has the focus, and UIforETW logs the keys and the mouse.
static void follow_user(struct etl_events *events, const struct etl_event_kind *kind,
                        const struct provider_event *event)
{
    struct etl_tasks *tasks = tasks_of(events);
    const char *provider = profile_text(tasks->profile, kind->schema.provider),
               *task = profile_text(tasks->profile, kind->schema.task);
    if (strcmp(provider, "Multi-Input") == 0)
        mark_input(events, event, kind->schema.step ? profile_text(tasks->profile, kind->schema.step) : task);
    if (strcmp(provider, ETL_WINDOW_PROVIDER) != 0)
        return;
    if (strcmp(task, "FocusedProcessChange") == 0) {
        move_focus(
            events, *event,
            etl_process_at(tasks, (uint32_t)value_of(events, event, "NewProcessId").number, event->time));
    } else if (strcmp(task, "FocusChange") == 0) {
        uint32_t tid = (uint32_t)value_of(events, event, "NewThreadId").number;
        uint32_t thread = etl_thread_at(tasks, tid, ETL_NO_ID, event->time);
        if (!tid || etl_thread(tasks, thread)->process)
            move_focus(events, *event, etl_thread(tasks, thread)->process);
    } else if (strstr(task, "InputMessage")) {
        mark_input(events, event, task);
    }
}

void etl_events_add(struct etl_events *events, const struct etl_record *record)
{
    struct etl_tasks *tasks = tasks_of(events);
    struct profile *profile = tasks->profile;
    struct etl_event_kind *kind = etl_kind_of(&events->schemas, record);
    uint32_t thread = etl_thread_at(tasks, record->tid, record->pid, record->time);
    if (kind->dotnet == DOTNET_RUNTIME && record->id == DOTNET_STACK_ID && !record->version) {
        add_managed_stack(events, record, thread);
        return;
    }
    size_t first_value = profile->activity.fields.count;
    struct provider_event event = {record->time, .id = record->id, .payload = record->payload};
    bool is_decoded = decode(events, record, kind, &event);
    struct etl_stack stack = stack_of(events, record, thread);
    // An I/O ends in an interrupt, on any thread or on none.
    uint64_t issuer =
        is_decoded && record->header == ETL_KERNEL ? value_of(events, &event, "IssuingThreadId").number : 0;
    if (issuer && issuer != record->tid) {
        thread = etl_thread_at(tasks, (uint32_t)issuer, ETL_NO_ID, record->time);
        stack = stack_of(events, record, thread);
    }
    event.thread = etl_thread_row(tasks, thread);
    event.process = profile->threads.items[event.thread].process;
    VECTOR_PUSH(&profile->activity.events, {record->time, first_value, 1, event.type, event.thread, stack.id,
                                            record->cpu, stack.quality, event.values.size > 0});
    if (kind->dotnet == DOTNET_RUNTIME)
        *last_of_runtime(events, thread) = profile->activity.events.count;
    if (!is_decoded || record->header == ETL_KERNEL || dotnet_interpret(&events->zones, kind->dotnet, &event))
        return;
    if (kind->zone && event.thread)
        event_zones_pair(&events->zones, &event, kind->zone, kind->schema.edge, record->activity);
    if (!kind->dotnet)
        follow_user(events, kind, &event);
}

void etl_events_finish(struct etl_events *events)
{
    event_zones_finish(&events->zones);
    event_note_misfits(tasks_of(events)->profile, events->misfits);
}

void etl_events_free(struct etl_events *events)
{
    etl_schemas_free(&events->schemas);
    event_zones_free(&events->zones);
    timed_ranges_free(&events->files);
    VECTOR_FREE(&events->file_names);
    VECTOR_FREE(&events->last_of_runtime);
}

// Reads the chunks of spans, events and values.
#include "profile/builder.h"
#include "profile/file_loader.h"

#include <math.h>

// The times that a chunk's rows may have.
struct bounds {
    uint64_t first, length;
};

static bool is_within(struct bounds bounds, uint64_t time)
{
    return time - bounds.first <= bounds.length;
}

static uint16_t get_cpu(struct column_reader *column)
{
    return (uint16_t)(column_get(column) - 1);
}

static bool load_span_class(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    struct wait wait = {
        .reason = (uint8_t)column_get_choice(&row[CLASS_REASON], REASON_COUNT - 1),
        .quality = (uint8_t)column_get_choice(&row[CLASS_QUALITY], QUALITY_COUNT - 1),
        .waker_kind = (uint8_t)column_get_choice(&row[CLASS_WAKER_KIND], WAKER_KIND_COUNT - 1),
        .waker_quality = (uint8_t)column_get_choice(&row[CLASS_WAKER_QUALITY], QUALITY_COUNT - 1),
        .earlier = (uint32_t)column_get(&row[CLASS_EARLIER]),
    };
    wait.stack = loader_get_stack(loader, &row[CLASS_STACK], &wait.quality);
    wait.waker = loader_find_thread(loader, (uint32_t)column_get_id(&row[CLASS_WAKER]));
    wait.waker_stack = loader_get_stack(loader, &row[CLASS_WAKER_STACK], &wait.waker_quality);
    wait.holder = loader_find_thread(loader, (uint32_t)column_get_id(&row[CLASS_HOLDER]));
    wait.lock = loader_get_row(loader, TABLE_FRAMES, &row[CLASS_LOCK]);
    if (wait.lock == ROW_LOST)
        wait.lock = profile_add_marker(loader->profile, DAMAGED_NAME);
    thread_id thread = loader_find_thread(loader, (uint32_t)column_get_delta(&row[CLASS_THREAD]));
    VECTOR_PUSH(&loader->span_classes,
                {.thread = thread,
                 .wait = profile_add_wait(loader->profile, wait),
                 .cpu = get_cpu(&row[CLASS_CPU]),
                 .state = (uint8_t)column_get_choice(&row[CLASS_STATE], STATE_COUNT - 1),
                 .flags = (uint8_t)(column_get(&row[CLASS_FLAGS]) & SPAN_FLAGS)});
    VECTOR_COVER(&loader->span_ends, (size_t)thread + 1);
    loader->span_ends.items[thread] = bounds.first;
    return true;
}

static bool load_span(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    uint64_t class = column_get_id(&row[SPAN_CLASS]) - 1;
    if (class >= loader->span_classes.count)
        return false;
    struct span span = loader->span_classes.items[class];
    uint64_t *previous = &loader->span_ends.items[span.thread];
    uint64_t start = *previous + unzigzag(column_get(&row[SPAN_GAP]));
    uint64_t end = *previous = start + column_get(&row[SPAN_LENGTH]);
    span.start = (int64_t)start;
    span.end = (int64_t)end;
    VECTOR_PUSH(&loader->activity.spans, span);
    return is_within(bounds, start) && is_within(bounds, end) && start <= end;
}

static bool load_event_field(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    (void)bounds;
    VECTOR_PUSH(&loader->event_fields, {loader_get_name(loader, &row[EVENT_FIELD_NAME]),
                                        column_get_choice(&row[EVENT_FIELD_KIND], FIELD_KIND_COUNT - 1)});
    return true;
}

static bool load_event_type(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    (void)bounds;
    uint64_t count = column_get(&row[EVENT_TYPE_FIELDS]);
    if (count > EVENT_MAX_FIELDS || count > loader->event_fields.count - loader->used_event_fields)
        return false;
    const struct event_field *fields = count ? loader->event_fields.items + loader->used_event_fields : NULL;
    loader->used_event_fields += count;
    string_id name = loader_get_name(loader, &row[EVENT_TYPE_NAME]);
    enum event_kind kind = column_get_choice(&row[EVENT_TYPE_KIND], EVENT_KIND_COUNT - 1);
    VECTOR_PUSH(&loader->event_types, profile_add_event_type(loader->profile, name, kind, fields, count));
    return true;
}

static bool load_event(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    uint64_t type = column_get_id(&row[EVENT_TYPE]) - 1, size = column_get(&row[EVENT_SIZE]);
    uint64_t time = bounds.first + column_get_delta(&row[EVENT_TIME]),
             quality = column_get_delta(&row[EVENT_QUALITY]);
    if (type >= loader->event_types.count || !is_within(bounds, time) || size > EVENT_MAX_FIELDS_SIZE)
        return false;
    struct event event = {.time = (int64_t)time,
                          .fields = loader->activity.fields.count,
                          .count = (uint32_t)column_get_delta(&row[EVENT_COUNT]),
                          .type = loader->event_types.items[type],
                          .thread =
                              loader_find_thread(loader, (uint32_t)column_get_delta(&row[EVENT_THREAD])),
                          .cpu = get_cpu(&row[EVENT_CPU]),
                          .quality = quality < QUALITY_COUNT ? (uint8_t)quality : QUALITY_UNGRADED,
                          .has_fields = size > 0};
    event.stack = loader_get_stack(loader, &row[EVENT_STACK], &event.quality);
    VECTOR_PUSH(&loader->activity.events, event);

    // The column's trailing zeros were left out, and each ends a field of its own.
    struct column_reader *values = &row[EVENT_VALUES];
    size_t stored = values->next ? MIN(size, (size_t)(values->end - values->next)) : 0;
    if (size - stored > loader->profile->event_types.items[event.type].field_count)
        return false;
    buffer_append(&loader->activity.fields, values->next, stored);
    VECTOR_COVER(&loader->activity.fields, event.fields + size);
    if (stored)
        values->next += stored;
    return true;
}

static bool load_track(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    (void)bounds;
    struct value_track track = {
        loader_get_name(loader, &row[TRACK_NAME]),
        loader_find_process(loader, (uint32_t)column_get_delta(&row[TRACK_PROCESS_NUMBER])),
        column_get_choice(&row[TRACK_UNIT], UNIT_BYTES)};
    VECTOR_PUSH(&loader->tracks, profile_add_track(loader->profile, track));
    return true;
}

static bool load_value(struct file_loader *loader, struct column_reader *row, struct bounds bounds)
{
    uint64_t track = column_get_id(&row[VALUE_TRACK]) - 1;
    uint64_t time = bounds.first + column_get_delta(&row[VALUE_TIME]);
    double number = column_get_real(&row[VALUE_NUMBER]);
    if (track >= loader->tracks.count || !is_within(bounds, time) || !isfinite(number))
        return false;
    VECTOR_PUSH(&loader->activity.values, {(int64_t)time, number, loader->tracks.items[track]});
    return true;
}

bool loader_load_activity(struct file_loader *loader, const struct chunk_header *header,
                          struct table_reader *table)
{
    static bool (*const row_loaders[TABLE_KINDS])(struct file_loader *, struct column_reader *,
                                                  struct bounds) = {
        [TABLE_SPAN_CLASSES] = load_span_class,
        [TABLE_SPANS] = load_span,
        [TABLE_EVENT_FIELDS] = load_event_field,
        [TABLE_EVENT_TYPES] = load_event_type,
        [TABLE_EVENTS] = load_event,
        [TABLE_TRACKS] = load_track,
        [TABLE_VALUES] = load_value,
    };
    if (header->first_time > header->last_time || header->last_time >= CHUNK_MAX_TIME)
        return false;
    struct bounds bounds = {header->first_time * MICROSECOND,
                            (header->last_time - header->first_time + 1) * MICROSECOND - 1};
    for (uint64_t i = 0; i < table->rows; i++)
        if (!row_loaders[table->kind](loader, table->columns, bounds))
            return false;
    return true;
}

void loader_end_activity(struct file_loader *loader, bool is_sound)
{
    if (is_sound)
        profile_add_activity(loader->profile, &loader->activity);
    activity_clear(&loader->activity);
    loader->span_classes.count = loader->event_fields.count = loader->used_event_fields = 0;
    loader->event_types.count = loader->tracks.count = 0;
}

#include "runtimes/hotspot_counters.h"

// The format is that of version 2 of the hsperfdata file.
enum { PROLOGUE_SIZE = 32, USED_AT = 8, FIRST_ENTRY_AT = 24, DATA_OFFSET_AT = 16, LARGEST_MEMORY = 2 << 20 };

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void take_collector(struct hotspot_collector *collector, const char *name, uint64_t address,
                           struct cursor value)
{
    if (strcmp(name, "invocations") == 0)
        collector->count = address;
    else if (strcmp(name, "time") == 0)
        collector->time = address;
    else if (strcmp(name, "lastEntryTime") == 0)
        collector->entry = address;
    else if (strcmp(name, "lastExitTime") == 0)
        collector->exit = address;
    const char *text = strcmp(name, "name") == 0 ? cursor_text(&value) : "";
    if (ends_with(text, " pauses"))
        memcpy(collector->name, text, MIN(strlen(text) - strlen(" pauses"), sizeof collector->name - 1));
}

static void take_counter(struct hotspot_counters *counters, const char *name, uint64_t address,
                         struct cursor value)
{
    static const char collector[] = "sun.gc.collector.", generation[] = "sun.gc.generation.";
    if (strcmp(name, "java.cls.unloadedClasses") == 0) {
        counters->unloaded_classes = address;
    } else if (strcmp(name, "sun.rt.createVmBeginTime") == 0) {
        counters->start_date = (int64_t)cursor_u64(&value);
    } else if (strncmp(name, collector, strlen(collector)) == 0) {
        name += strlen(collector);
        if (*name >= '0' && *name < '0' + HOTSPOT_MOST_COLLECTORS && name[1] == '.')
            take_collector(&counters->collectors[*name - '0'], name + 2, address, value);
    } else if (strncmp(name, generation, strlen(generation)) == 0 && ends_with(name, ".used") &&
               counters->space_count < HOTSPOT_MOST_SPACES) {
        counters->spaces[counters->space_count++] = address;
    }
}

static uint32_t number_at(struct bytes bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_seek(&cursor, offset);
    return cursor_u32(&cursor);
}

bool hotspot_counters_find(struct hotspot_counters *counters, const struct hotspot_layout *layout,
                           struct hotspot_memory *memory)
{
    uint64_t start = hotspot_fetch(memory, 0, layout->statics.counters);
    size_t size =
        start ? MIN(hotspot_read_number(memory, start + USED_AT, sizeof(uint32_t)), LARGEST_MEMORY) : 0;
    AUTO_FREE uint8_t *copy = NEW_ARRAY(uint8_t, size + 1);
    *counters = (struct hotspot_counters){0};
    if (size < PROLOGUE_SIZE || !hotspot_read(memory, start, copy, size))
        return false;
    struct bytes all = {copy, size};
    for (uint64_t at = number_at(all, FIRST_ENTRY_AT), length; (length = number_at(all, at)); at += length) {
        struct bytes entry = {copy + at, MIN(length, size - at)};
        struct cursor name = cursor_over(entry), value = name;
        cursor_seek(&name, number_at(entry, sizeof(uint32_t)));
        cursor_seek(&value, number_at(entry, DATA_OFFSET_AT));
        take_counter(counters, cursor_text(&name), start + at + value.position, value);
    }
    return counters->start_date > 0; // it is set when the machine has started
}

// A pause counts itself, stamps its entry, stamps its exit, and then adds to the time.
static bool is_under_way(struct pause_reading reading)
{
    return reading.entry > reading.exit;
}

bool pause_watch_add(struct pause_watch *watch, struct pause_reading reading, struct pause *pause)
{
    struct pause_reading last = watch->last;
    watch->last = reading;
    if (!watch->has_begun) {
        watch->has_begun = true;
        watch->first = reading;
        return false;
    }
    if (reading.exit <= last.exit)
        return false;
    // While another is under way, the one before is known only if it alone has ended since the last reading.
    int64_t ended = (reading.count - is_under_way(reading)) - (last.count - is_under_way(last));
    if (is_under_way(reading) && (ended != 1 || !is_under_way(last)))
        return false;
    *pause = (struct pause){is_under_way(reading) ? last.entry : reading.entry, reading.exit};
    watch->seen_count++;
    watch->seen_time += pause->end - pause->start;
    return true;
}

int64_t pause_watch_missed(const struct pause_watch *watch, int64_t *time)
{
    struct pause_reading first = watch->first, last = watch->last;
    int64_t missed =
        (last.count - is_under_way(last)) - (first.count - is_under_way(first)) - watch->seen_count;
    *time = missed > 0 ? MAX(last.time - first.time - watch->seen_time, 0) : 0;
    return MAX(missed, 0);
}

#include "import/etl_samples.h"

#include "profile/builder.h"
#include "provider/windows_values.h"

enum { TIMER = 0, MOST_SOURCES = 1024, SET_INTERVAL = 72, END_OF_SAMPLING = 74, NO_PERIOD_YET = -1 };
enum { TIMER_UNIT = 100, USUAL_TIMER_INTERVAL = MILLISECOND / TIMER_UNIT };

struct taken {
    uint64_t address;
    uint32_t tid;
    struct etl_source *source; // NULL if its number is not a real one
    bool is_in_interrupt;
};

static struct etl_source *source_numbered(struct etl_samples *samples, uint32_t number)
{
    if (number >= MOST_SOURCES)
        return NULL;
    VECTOR_COVER(&samples->sources, (size_t)number + 1);
    return &samples->sources.items[number];
}

static struct taken read_sample(struct etl_samples *samples, const struct etl_record *record)
{
    enum { IN_DPC = 1, IN_ISR = 2 };
    struct cursor fields = cursor_over(record->payload);
    struct taken taken = {.address = etl_take_pointer(&fields, record)};
    taken.tid = cursor_u32(&fields);
    uint16_t counter = cursor_u16(&fields);
    taken.source = source_numbered(samples, record->role == ETL_TIMER_SAMPLE ? TIMER : counter);
    taken.is_in_interrupt = cursor_u8(&fields) & (IN_DPC | IN_ISR);
    return taken;
}

// Before its first record a source had the interval that this names; a trace in a ring has only the last.
static void read_interval(struct etl_samples *samples, const struct etl_record *record, bool is_survey)
{
    struct cursor fields = cursor_over(record->payload);
    struct etl_source *source = source_numbered(samples, cursor_u32(&fields));
    uint32_t interval = cursor_u32(&fields), before = cursor_u32(&fields);
    if (!source)
        return;
    if (is_survey && !source->name)
        source->name = add_utf16(samples->stacks->images->tasks->profile, cursor_utf16(&fields));
    if (is_survey && !source->interval)
        source->interval = record->opcode == SET_INTERVAL && before ? before : interval;
    if (!is_survey && interval && record->opcode != END_OF_SAMPLING)
        source->interval = interval;
}

void etl_samples_survey(struct etl_samples *samples, const struct etl_record *record)
{
    if (record->role == ETL_INTERVAL) {
        read_interval(samples, record, true);
        return;
    }
    struct taken taken = read_sample(samples, record);
    if (taken.tid && taken.source) {
        taken.source->has_measure = true;
        etl_stacks_check(samples->stacks, taken.tid, record->time, taken.address);
    }
}

static double weight_of(const struct etl_samples *samples, const struct etl_source *source)
{
    if (source == samples->sources.items)
        return (double)TIMER_UNIT * (source->interval ? source->interval : USUAL_TIMER_INTERVAL);
    return MAX(source->interval, 1);
}

void etl_samples_add_measures(struct etl_samples *samples)
{
    struct profile *profile = samples->stacks->images->tasks->profile;
    VECTOR_EACH (source, &samples->sources) {
        size_t number = (size_t)(source - samples->sources.items);
        if (!source->has_measure)
            continue;
        AUTO_FREE char *numbered = text_format("counter %zu", number);
        struct measure measure = {number == TIMER ? profile_add_text(profile, "cpu")
                                  : source->name  ? source->name
                                                  : profile_add_text(profile, numbered),
                                  number == TIMER ? UNIT_NANOSECONDS : UNIT_COUNT, NO_PERIOD_YET};
        source->measure = profile_add_measure(profile, measure);
        if (!source->interval)
            profile_add_note(
                profile, "The trace does not give the interval of '%s', so each sample counts as %s.",
                profile_text(profile, measure.name), number == TIMER ? "1 ms, which is the default" : "1");
    }
}

void etl_samples_add(struct etl_samples *samples, const struct etl_record *record)
{
    if (record->role == ETL_INTERVAL) {
        read_interval(samples, record, false);
        return;
    }
    struct taken taken = read_sample(samples, record);
    bool is_timers = record->role == ETL_TIMER_SAMPLE;
    samples->idle += is_timers && !taken.tid;
    samples->idle_in_interrupts += is_timers && !taken.tid && taken.is_in_interrupt;
    if (!taken.tid || !taken.source)
        return;
    struct etl_tasks *tasks = samples->stacks->images->tasks;
    uint32_t thread = etl_thread_at(tasks, taken.tid, ETL_NO_ID, record->time);
    struct etl_stack stack = etl_stack_at(samples->stacks, thread, record->time, MAX(taken.address, 1));
    double weight = weight_of(samples, taken.source),
           *period = &tasks->profile->measures.items[taken.source->measure].period;
    *period = *period == NO_PERIOD_YET || *period == weight ? weight : 0;
    VECTOR_PUSH(&tasks->profile->samples, {record->time, weight, stack.id, etl_thread_row(tasks, thread),
                                           record->cpu, taken.source->measure, stack.quality});
}

void etl_samples_free(struct etl_samples *samples)
{
    VECTOR_FREE(&samples->sources);
}

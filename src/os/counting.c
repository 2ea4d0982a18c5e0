#include "base/order.h"
#include "os/counting_state.h"

#include "os/process_list.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { AIDS = 2 }; // the clocks and the witnesses

static size_t event_count(const struct counting *counting)
{
    return counting->request.events->list.count;
}

// The events' own, and then the aids.
static counter_vector *counters_at(struct counting *counting, size_t place)
{
    return place < event_count(counting)    ? &counting->events[place].counters
           : place == event_count(counting) ? &counting->clocks
                                            : &counting->witnesses;
}

void counters_close(counter_vector *counters)
{
    VECTOR_EACH (counter, counters)
        close(counter->fd);
    VECTOR_FREE(counters);
}

void counting_close_counters(struct counting *counting)
{
    for (size_t i = 0; i < event_count(counting) + AIDS; i++)
        counters_close(counters_at(counting, i));
}

void counting_close(struct counting *counting)
{
    if (!counting)
        return;
    counting_close_counters(counting);
    for (size_t i = 0; i < event_count(counting); i++) {
        VECTOR_FREE(&counting->events[i].dropped_parts);
        free(counting->events[i].remark);
        free(counting->events[i].starved_remark);
    }
    VECTOR_FREE(&counting->threads);
    VECTOR_FREE(&counting->cpus);
    free(counting->events);
    free(counting);
}

static void switch_counters(struct counting *counting, unsigned long request)
{
    for (size_t i = 0; i < event_count(counting) + AIDS; i++)
        VECTOR_EACH (counter, counters_at(counting, i))
            if (counter->is_switched && (counting->has_started || !counter->starts_at_exec))
                ioctl(counter->fd, request, 0);
}

void counting_start(struct counting *counting)
{
    switch_counters(counting, PERF_EVENT_IOC_ENABLE);
    counting->has_started = true;
    counting->is_stopped = false;
}

void counting_stop(struct counting *counting)
{
    switch_counters(counting, PERF_EVENT_IOC_DISABLE);
    counting->is_stopped = true;
}

// The kernel takes the counters away from a program that gains privilege, before its first instruction.
static bool was_shed(const struct counting *counting)
{
    VECTOR_EACH (witness, &counting->witnesses)
        if (!witness->latest.value &&
            (counting->is_stopped || !process_is_open_to_us((uint32_t)witness->subject.tid)))
            return true;
    return false;
}

void counting_read(struct counting *counting)
{
    for (size_t i = 0; i < event_count(counting) + AIDS; i++)
        VECTOR_EACH (counter, counters_at(counting, i)) {
            counter->previous = counter->latest;
            // A pinned event that lost its counter reads as nothing.
            if (read(counter->fd, &counter->latest, sizeof counter->latest) <= 0 && i < event_count(counting))
                counting->events[i].status = COUNT_NOT_COUNTED;
        }
    counting->was_shed = was_shed(counting);
}

static struct counter_reading reading_of(const struct counter *counter, enum count_span span)
{
    struct counter_reading now = counter->latest,
                           before = span == SINCE_START ? (struct counter_reading){0} : counter->previous;
    return (struct counter_reading){now.value - before.value, now.enabled - before.enabled,
                                    now.running - before.running};
}

// For how long the thread ran where this counter can count.
static uint64_t time_within_reach(const struct counting *counting, const struct counter *counter,
                                  enum count_span span)
{
    const struct counter *clocks = counting->clocks.items;
    size_t first = COUNT_BEFORE(i, counting->clocks.count, clocks[i].subject.tid < counter->subject.tid);
    uint64_t time = 0;
    for (size_t i = first; i < counting->clocks.count && clocks[i].subject.tid == counter->subject.tid; i++) {
        int cpu = clocks[i].subject.cpu;
        if (counter->subject.cpu == EVERY_CPU ? u32_vector_has(&counter->pmu->cpus, (uint32_t)cpu)
                                              : counter->subject.cpu == cpu)
            time += reading_of(&clocks[i], span).running;
    }
    return time;
}

static bool take_turns(const struct counter *a, const struct counter *b)
{
    return a->subject.cpu == EVERY_CPU && b->subject.cpu == EVERY_CPU && a->subject.tid == b->subject.tid;
}

static struct count_sum add_up(const struct counting *counting, const struct counted_event *counted, int cpu,
                               enum count_span span)
{
    struct count_sum sum = {0};
    const struct counter *counters = counted->counters.items;
    for (size_t i = 0; i < counted->counters.count; i++) {
        const struct counter *counter = &counters[i];
        if (cpu != EVERY_CPU && counter->subject.cpu != cpu)
            continue;
        struct counter_reading reading = reading_of(counter, span);
        if (counted->needs_clocks)
            reading.enabled = time_within_reach(counting, counter, span);
        else if (counting->is_split && counter->subject.tid != EVERY_TASK)
            reading.enabled = reading.running; // it never waits for a counter
        while (!counted->needs_clocks && i + 1 < counted->counters.count &&
               take_turns(counter, &counters[i + 1]))
            reading = counter_readings_join(reading, reading_of(&counters[++i], span));
        bool is_pieced = counted->needs_clocks || counter != &counters[i];
        count_sum_add(&sum, is_pieced ? counter_reading_settle(reading) : reading);
    }
    return sum;
}

static unsigned modes_of(const struct counter_event *event, const struct counted_event *counted)
{
    if (!event->parts.count || event->nature == COUNTER_CLOCK)
        return MODE_BOTH;
    const struct perf_event_attr *attributes = &event->parts.items->attributes;
    return (attributes->exclude_user ? 0 : MODE_USER) |
           (attributes->exclude_kernel || counted->lost_kernel ? 0 : MODE_KERNEL);
}

struct count counting_count(const struct counting *counting, size_t event, int cpu, enum count_span span)
{
    const struct counter_event *chosen = &counting->request.events->list.items[event];
    const struct counted_event *counted = &counting->events[event];
    struct count count = {.status = counted->status,
                          .value = NAN,
                          .modes = modes_of(chosen, counted),
                          .remark = counted->remark};
    if (count.status == COUNT_MADE && counting->was_shed && !counter_event_is_uncore(chosen)) {
        count.status = COUNT_NOT_COUNTED;
        count.remark =
            "the kernel drops the counters of a program that is setuid or cannot be read; run wick with sudo";
        return count;
    }
    if (count.status == COUNT_MADE) {
        struct count_sum sum = add_up(counting, counted, cpu, span);
        count.value = count_sum_value(&sum) * chosen->scale;
        count.running = count_sum_running(&sum);
        count.raw = sum.raw;
        count.lacks_cores = counted->dropped_parts.count;
        count.status = isnan(count.value) ? COUNT_NOT_COUNTED : COUNT_MADE;
        count.lost_kernel = counted->lost_kernel && count.modes != MODE_BOTH && count.status == COUNT_MADE;
    }
    if (count.status == COUNT_NOT_COUNTED && counted->counters.count)
        count.remark = counted->starved_remark
                           ? counted->starved_remark
                           : "no counter came free for it; count fewer events, or for longer";
    return count;
}

bool counting_covers(const struct counting *counting, size_t event, uint32_t cpu)
{
    const counter_vector *counters = &counting->events[event].counters;
    VECTOR_EACH (counter, counters)
        if (counter->subject.cpu == (int)cpu)
            return true;
    return false;
}

bool counting_may_miss_threads(const struct counting *counting)
{
    return counting->may_miss_threads;
}

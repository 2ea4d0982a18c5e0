// The thread that watches a Java process's collectors.
#include "os/clock.h"
#include "os/machine.h"
#include "runtimes/hotspot_counters.h"
#include "runtimes/java.h"

#include <inttypes.h>

// Readings are far closer than a collector's pauses have lately been, within these bounds.
#define SHORTEST_INTERVAL (500 * MICROSECOND)
#define USUAL_INTERVAL (4 * MILLISECOND)
#define WIDE_INTERVAL (20 * MILLISECOND)
#define LONGEST_WAIT_FOR_START (200 * MILLISECOND)
#define LONGEST_RUN (INT64_C(1) << 60)

enum { WORD = 8, READINGS_BETWEEN_PAUSES = 16 };

struct follower {
    struct runtime_process *process;
    const struct hotspot_layout *layout;
    struct hotspot_memory memory;
    struct hotspot_counters counters;
    struct pause_watch watches[HOTSPOT_MOST_COLLECTORS];
    int64_t origin; // of the machine's clock, on wick's
    bool is_origin_exact;
    int64_t last_reading, last_pause, pause_gap;
};

// Waits longer and longer, since a program may load the library and never start the machine.
static bool wait_for_start(const struct runtime_process *process)
{
    int64_t now = clock_now(), pause = MAX((now - process->time) / 16, MILLISECOND);
    return runtime_wait(process, -1, 0, now + MIN(pause, LONGEST_WAIT_FOR_START)) != RUNTIME_STOP;
}

// The machine's clock is wick's less the time of its start, unless it is in a time namespace. The date of its
// start is known to a millisecond, unless the date has been changed since.
static void find_origin(struct follower *follower)
{
    int64_t date =
        MIN(follower->counters.start_date, LONGEST_RUN / MILLISECOND) * MILLISECOND + MILLISECOND / 2;
    int64_t guess = clock_now() - (clock_read(CLOCK_REALTIME) - date);
    int64_t stamp = (int64_t)hotspot_read_number(&follower->memory,
                                                 follower->layout->symbols[HOTSPOT_CLOCK_ORIGIN], WORD);
    follower->is_origin_exact = stamp > 0 && stamp > guess - SECOND && stamp < guess + SECOND;
    follower->origin = follower->is_origin_exact ? stamp : guess;
}

static bool read_collector(struct follower *follower, const struct hotspot_collector *collector,
                           struct pause_reading *reading)
{
    enum { WINDOW = 1024 };
    const uint64_t places[] = {collector->count, collector->time, collector->entry, collector->exit};
    uint64_t first = MIN(MIN(places[0], places[1]), MIN(places[2], places[3]));
    uint64_t size = MAX(MAX(places[0], places[1]), MAX(places[2], places[3])) - first + WORD;
    uint8_t copy[WINDOW];
    if (!*collector->name || size > WINDOW || !hotspot_read(&follower->memory, first, copy, size))
        return false;
    int64_t values[COUNT_OF(places)];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        memcpy(&values[i], copy + (places[i] - first), WORD);
        if (values[i] < 0 || values[i] > LONGEST_RUN)
            return false;
    }
    *reading = (struct pause_reading){values[0], values[1], values[2], values[3]};
    return true;
}

static void post_pause(struct follower *follower, const char *collector, struct pause pause, int64_t now)
{
    const struct runtime_process *process = follower->process;
    // It ended between this reading and the last.
    if (!follower->is_origin_exact)
        follower->origin = MIN(MAX(follower->origin, follower->last_reading - pause.end), now - pause.end);
    struct event_origin origin = {MIN(follower->origin + pause.start, now), .pid = process->pid};
    int64_t end = MIN(follower->origin + pause.end, now);
    timeline_span(process->timeline, origin, end, &(struct timeline_zone){GC_PAUSE_ZONE, .text = collector});
    double used = 0;
    for (size_t i = 0; i < follower->counters.space_count; i++)
        used += (double)hotspot_read_number(&follower->memory, follower->counters.spaces[i], WORD);
    origin.time = end;
    if (used > 0)
        timeline_value(process->timeline, origin, "GC heap", UNIT_BYTES, used);
    follower->pause_gap = MIN(follower->pause_gap + follower->pause_gap / 8, now - follower->last_pause);
    follower->last_pause = now;
}

static void read_collectors(struct follower *follower)
{
    int64_t began = clock_now();
    for (size_t i = 0; i < HOTSPOT_MOST_COLLECTORS; i++) {
        const struct hotspot_collector *collector = &follower->counters.collectors[i];
        struct pause_reading reading;
        struct pause pause;
        if (read_collector(follower, collector, &reading) &&
            pause_watch_add(&follower->watches[i], reading, &pause))
            post_pause(follower, collector->name, pause, clock_now());
    }
    follower->last_reading = began;
}

static int64_t next_reading(const struct follower *follower)
{
    int64_t gap = MAX(follower->pause_gap, follower->last_reading - follower->last_pause);
    int64_t longest = follower->process->request->is_wide ? WIDE_INTERVAL : USUAL_INTERVAL;
    return follower->last_reading + MIN(MAX(gap / READINGS_BETWEEN_PAUSES, SHORTEST_INTERVAL), longest);
}

static void explain_missed(const struct follower *follower)
{
    int64_t missed = 0, seen = 0;
    double time = 0;
    bool has_collector = false;
    for (size_t i = 0; i < HOTSPOT_MOST_COLLECTORS; i++) {
        int64_t own_time;
        missed += pause_watch_missed(&follower->watches[i], &own_time);
        seen += follower->watches[i].seen_count;
        time += (double)own_time;
        has_collector |= *follower->counters.collectors[i].name;
    }
    const struct runtime_process *process = follower->process;
    if (missed)
        timeline_note(process->timeline,
                      "%" PRId64 " of the %" PRId64
                      " GC pauses of Java process %u, %.3f ms in all, are not on the "
                      "timeline: the next pause came before wick had read their times.",
                      missed, missed + seen, process->pid, time / MILLISECOND);
    if (!has_collector)
        timeline_note(process->timeline,
                      "Java's GC pauses are not on the timeline, since this collector does not "
                      "count them. G1, Parallel, Serial and ZGC do.");
}

static void watch_pauses(struct follower *follower)
{
    struct runtime_process *process = follower->process;
    ((struct java *)process->state)->unloaded_classes = follower->counters.unloaded_classes;
    find_origin(follower);
    // All the pauses of a machine that started while wick watched are the recording's.
    for (size_t i = 0; i < HOTSPOT_MOST_COLLECTORS; i++)
        follower->watches[i].has_begun = follower->origin > process->time - MILLISECOND;
    follower->last_reading = process->time;
    follower->pause_gap = SECOND;
    do
        read_collectors(follower);
    while (runtime_wait(process, -1, 0, next_reading(follower)) != RUNTIME_STOP);
    read_collectors(follower);
    explain_missed(follower);
}

void java_follow(struct runtime_process *process)
{
    struct java *java = process->state;
    machine_make_thread_prompt();
    while (java->reading == HOTSPOT_NOT_YET && wait_for_start(process))
        continue;
    if (java->reading != HOTSPOT_KNOWN || java->lacks_counters)
        return;
    struct follower follower = {process, &java->layout, .memory = java_memory(&process->pid)};
    while (!hotspot_counters_find(&follower.counters, follower.layout, &follower.memory))
        if (!wait_for_start(process))
            return;
    watch_pauses(&follower);
}

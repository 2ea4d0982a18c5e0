// What the events of .NET mean. Later versions of an event only append fields, so these read the first ones.
#include "provider/dotnet_events.h"

#include "profile/builder.h"
#include "profile/phase.h"
#include "profile/runtime_waits.h"
#include "provider/windows_values.h"

enum {
    GC_START = 1,
    GC_STOP = 2,
    RESTARTED = 3,
    HEAP_STATISTICS = 4,
    SUSPENDING = 9,
    CONTENTION_START = 81,
    CONTENTION_STOP = 91,
    METHOD_LOADED = 141,
    NAMED_METHOD_LOADED = 143,
    COMPILING = 145,
};

static struct zone_identity identity_of(struct event_zones *zones, const char *name, uint64_t key)
{
    return (struct zone_identity){profile_add_text(zones->profile, name), key};
}

static void plot(struct event_zones *zones, const struct provider_event *event, const char *name,
                 enum unit unit, double number)
{
    struct profile *profile = zones->profile;
    track_id track = profile_add_track(
        profile, (struct value_track){profile_add_text(profile, name), event->process, unit});
    VECTOR_PUSH(&profile->activity.values, {event->time, number, track});
}

static void plot_heap(struct event_zones *zones, const struct provider_event *event)
{
    double size = 0;
    for (char name[] = "GenerationSize0", *digit = name + strlen(name) - 1; *digit <= '4'; ++*digit)
        size += (double)event_value_named(zones->profile, event->type, event->values, name).number;
    plot(zones, event, "GC heap", UNIT_BYTES, size);
}

static bool interpret_runtime(struct event_zones *zones, const struct provider_event *event)
{
    enum { FOR_GC = 1, FOR_GC_PREPARATION = 6 };
    struct cursor fields = cursor_over(event->payload);
    switch (event->id) {
    case GC_START: {
        // .NET Framework logs this in two versions. A background collection ends on another thread.
        struct zone_identity collection = identity_of(zones, "GC", cursor_u32(&fields));
        if (!event_zones_is_open(zones, event, collection))
            event_zones_start(zones, event, collection, REACH_PROCESS, 0);
        return true;
    }
    case GC_STOP:
        event_zones_stop(zones, event, identity_of(zones, "GC", cursor_u32(&fields)));
        return true;
    case SUSPENDING: {
        uint32_t reason = cursor_u32(&fields);
        struct zone_identity pause = identity_of(zones, "runtime pause", event->thread);
        bool is_for_gc = reason == FOR_GC || reason == FOR_GC_PREPARATION;
        if (!event_zones_is_open(zones, event, pause))
            event_zones_start(zones, event, pause, REACH_PROCESS,
                              is_for_gc ? profile_add_text(zones->profile, GC_PAUSE_ZONE) : 0);
        return true;
    }
    case RESTARTED: {
        struct zone_identity pause = identity_of(zones, "runtime pause", event->thread);
        if (!event_zones_stop(zones, event, pause))
            event_zones_stop_only(zones, event, pause.name);
        return true;
    }
    case HEAP_STATISTICS:
        plot_heap(zones, event);
        return true;
    case CONTENTION_START:
        event_zones_start(zones, event, identity_of(zones, "monitor contention", event->thread), REACH_THREAD,
                          0);
        return true;
    case CONTENTION_STOP:
        event_zones_stop(zones, event, identity_of(zones, "monitor contention", event->thread));
        return true;
    case COMPILING:
        event_zones_start(zones, event,
                          identity_of(zones, "JIT", numbering_key(event->thread, cursor_u64(&fields))),
                          REACH_THREAD, 0);
        return true;
    case METHOD_LOADED:
    case NAMED_METHOD_LOADED:
        event_zones_stop(zones, event,
                         identity_of(zones, "JIT", numbering_key(event->thread, cursor_u64(&fields))));
        return true;
    default:
        return false;
    }
}

// Each stage has an odd id for its start and the next for its stop. Those that time an empty method are no
// phases of the benchmark.
static bool interpret_benchmark(struct event_zones *zones, const struct provider_event *event)
{
    const char *const stages[] = {BENCHMARK_PREFIX,         "overhead first",        phase_name(PHASE_FIRST),
                                  phase_name(PHASE_PILOT),  "overhead warmup",       "overhead",
                                  phase_name(PHASE_WARMUP), phase_name(PHASE_ACTUAL)};
    uint32_t stage = (event->id - 1) / 2;
    if (stage >= COUNT_OF(stages))
        return false;
    struct zone_identity identity = identity_of(zones, stages[stage], 0);
    struct cursor fields = cursor_over(event->payload);
    if (event->id % 2 == 0) {
        event_zones_stop(zones, event, identity);
    } else if (stage) {
        plot(zones, event, CALLS_PLOT, UNIT_COUNT, (double)cursor_u64(&fields));
        event_zones_start(zones, event, identity, REACH_PROCESS, 0);
    } else {
        CLEANUP(buffer_free) byte_buffer name = {0};
        buffer_text(&name, BENCHMARK_PREFIX);
        put_utf16(&name, cursor_utf16(&fields));
        name.count = MIN(name.count, ZONE_MAX_NAME_SIZE);
        event_zones_start(zones, event, identity, REACH_PROCESS, add_buffer(zones->profile, &name));
    }
    return true;
}

bool dotnet_interpret(struct event_zones *zones, enum dotnet_provider provider,
                      const struct provider_event *event)
{
    return provider == DOTNET_RUNTIME ? interpret_runtime(zones, event)
                                      : provider == DOTNET_BENCHMARK && interpret_benchmark(zones, event);
}

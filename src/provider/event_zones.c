#include "provider/event_zones.h"

#include "provider/windows_values.h"

static uint64_t family_key(const struct provider_event *event, string_id name)
{
    return (uint64_t)event->process << 32 | name;
}

static uint64_t place_key(const struct provider_event *event, struct zone_identity identity)
{
    return numbering_key(family_key(event, identity.name), identity.key);
}

static void add_open(struct event_zones *zones, struct started_zone zone, uint64_t key)
{
    zone.place = numbering_add(&zones->places, key);
    VECTOR_COVER(&zones->latest, (size_t)zone.place + 1);
    VECTOR_COVER(&zones->families, (size_t)zone.family + 1);
    zone.earlier = zones->latest.items[zone.place];
    VECTOR_PUSH(&zones->started, zone);
    uint32_t position = zones->latest.items[zone.place] = (uint32_t)zones->started.count;
    zones->families.items[zone.family].open++;
    zones->families.items[zone.family].positions ^= position;
}

// Forgets all but what is open. A server's requests overlap for ever, and each has a key of its own.
static void sweep(struct event_zones *zones)
{
    enum { FEWEST_STARTS = 1024 };
    typeof(zones->started) started = zones->started;
    struct numbering places = zones->places;
    zones->started = (typeof(started)){0};
    zones->places = (struct numbering){0};
    VECTOR_FREE(&zones->latest);
    VECTOR_EACH (family, &zones->families)
        family->open = family->positions = 0;
    VECTOR_EACH (zone, &started)
        if (zone->is_open)
            add_open(zones, *zone, places.keys.items[zone->place - 1]);
    zones->starts_until_sweep = FEWEST_STARTS + zones->started.count + zones->families.count;
    VECTOR_FREE(&started);
    numbering_free(&places);
}

void event_zones_start(struct event_zones *zones, const struct provider_event *event,
                       struct zone_identity identity, enum zone_reach reach, string_id shown)
{
    struct profile *profile = zones->profile;
    struct started_zone zone = {
        event->time,
        reach == REACH_RECORDING ? 0 : event->thread,
        profile_add_zone_site(profile, (struct zone_site){.name = shown ? shown : identity.name}),
        .family = numbering_add(&zones->names, family_key(event, identity.name)),
        .reach = (uint8_t)(event->thread ? reach : REACH_RECORDING),
        .is_open = true};
    zones->text.count = 0;
    event_values_describe(profile, event->type, event->values, &zones->text);
    VECTOR_PUSH(&zones->text, 0);
    zone.text = text_copy((const char *)zones->text.items);
    add_open(zones, zone, place_key(event, identity));
    if (!zones->starts_until_sweep--)
        sweep(zones);
}

static uint32_t find_open(const struct event_zones *zones, const struct provider_event *event,
                          struct zone_identity identity)
{
    uint32_t place = numbering_find(&zones->places, place_key(event, identity));
    return place ? zones->latest.items[place] : 0;
}

bool event_zones_is_open(const struct event_zones *zones, const struct provider_event *event,
                         struct zone_identity identity)
{
    return find_open(zones, event, identity);
}

static void add_zone(struct event_zones *zones, const struct started_zone *zone, int64_t end,
                     thread_id last_thread)
{
    struct found_zone found = {zone->time,
                               end,
                               zone->thread,
                               zone->site,
                               {(const uint8_t *)zone->text, strlen(zone->text)},
                               zone->reach != REACH_THREAD || zone->thread != last_thread};
    zones->receive(zones->context, &found);
}

// Without an event, the zone is dropped.
static void stop(struct event_zones *zones, const struct provider_event *event, uint32_t position)
{
    struct started_zone *zone = &zones->started.items[position - 1];
    struct zone_family *family = &zones->families.items[zone->family];
    if (event)
        add_zone(zones, zone, event->time, event->thread);
    zone->is_open = false;
    free(zone->text);
    zone->text = NULL;
    zones->latest.items[zone->place] = zone->earlier;
    family->open--;
    family->positions ^= position;
    family->has_stopped |= event != NULL;
    while (zones->started.count && !VECTOR_LAST(&zones->started).is_open)
        zones->started.count--;
}

bool event_zones_stop(struct event_zones *zones, const struct provider_event *event,
                      struct zone_identity identity)
{
    uint32_t position = find_open(zones, event, identity);
    if (position)
        stop(zones, event, position);
    return position;
}

void event_zones_stop_only(struct event_zones *zones, const struct provider_event *event, string_id name)
{
    uint32_t family = numbering_find(&zones->names, family_key(event, name));
    if (family && zones->families.items[family].open == 1)
        stop(zones, event, zones->families.items[family].positions);
}

void event_zones_pair(struct event_zones *zones, const struct provider_event *event, string_id name,
                      enum event_edge edge, const uint8_t *activity)
{
    static const uint8_t none[GUID_SIZE];
    bool has_activity = activity && !guid_equals(activity, none);
    struct zone_identity identity = {name,
                                     has_activity ? hash_bytes_64(activity, GUID_SIZE, 0) : event->thread};
    if (edge == EDGE_START)
        event_zones_start(zones, event, identity, REACH_THREAD, 0);
    else if (!event_zones_stop(zones, event, identity))
        event_zones_stop_only(zones, event, name);
}

void event_zones_forget(struct event_zones *zones, thread_id thread)
{
    for (size_t position = zones->started.count; position;
         position = MIN(position - 1, zones->started.count)) {
        const struct started_zone *zone = &zones->started.items[position - 1];
        bool is_latest = zone->is_open && zones->latest.items[zone->place] == position;
        if (is_latest && (!thread || zone->thread == thread))
            stop(zones, NULL, (uint32_t)position);
    }
}

void event_zones_finish(struct event_zones *zones)
{
    VECTOR_EACH (zone, &zones->started)
        if (zone->is_open && (zone->reach != REACH_THREAD || zones->families.items[zone->family].has_stopped))
            add_zone(zones, zone, INT64_MAX, zone->thread);
}

void event_zones_free(struct event_zones *zones)
{
    VECTOR_EACH (zone, &zones->started)
        free(zone->text);
    VECTOR_FREE(&zones->started);
    numbering_free(&zones->places);
    numbering_free(&zones->names);
    VECTOR_FREE(&zones->latest);
    VECTOR_FREE(&zones->families);
    buffer_free(&zones->text);
}

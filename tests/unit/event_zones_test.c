#include "profile/builder.h"
#include "provider/event_zones.h"

#include <setjmp.h>

#include <cmocka.h>

enum { REQUESTS = 50000, OVERLAP = 10 };

static void note_length(void *length, const struct found_zone *zone)
{
    *(int64_t *)length = zone->end - zone->start;
}

static void keeps_only_what_is_open(void **unused)
{
    (void)unused;
    AUTO_PROFILE struct profile *profile = profile_create("test");
    int64_t length = 0;
    struct event_zones zones = {profile, note_length, .context = &length};
    string_id request = profile_add_text(profile, "request"), run = profile_add_text(profile, "run");
    struct provider_event event = {.thread = 1};
    for (; event.time < 2; event.time++)
        event_zones_start(&zones, &event, (struct zone_identity){run, 0}, REACH_THREAD, 0);
    for (uint64_t key = 0; key < REQUESTS; key++, event.time++) {
        event_zones_start(&zones, &event, (struct zone_identity){request, key}, REACH_THREAD, 0);
        bool has_stopped = event_zones_stop(&zones, &event, (struct zone_identity){request, key - OVERLAP});
        assert_int_equal(has_stopped, key >= OVERLAP);
        assert_int_equal(length, has_stopped ? OVERLAP : 0);
    }
    assert_in_range(zones.started.count + zones.places.keys.count, OVERLAP, REQUESTS / 10);
    assert_true(event_zones_stop(&zones, &event, (struct zone_identity){run, 0}));
    assert_int_equal(length, event.time - 1);
    event_zones_stop_only(&zones, &event, run);
    assert_int_equal(length, event.time);
    event_zones_free(&zones);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_only_what_is_open)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

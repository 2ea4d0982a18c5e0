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

static void does_not_take_a_loss_for_a_stop(void **unused)
{
    (void)unused;
    AUTO_PROFILE struct profile *profile = profile_create("test");
    int64_t length = 0;
    struct event_zones zones = {profile, note_length, .context = &length};
    struct zone_identity endless = {profile_add_text(profile, "endless"), 0};
    struct provider_event event = {.thread = 1};
    event_zones_start(&zones, &event, endless, REACH_THREAD, 0);
    event_zones_forget(&zones, event.thread);
    event_zones_start(&zones, &event, endless, REACH_THREAD, 0);
    event_zones_finish(&zones);
    assert_int_equal(length, 0);
    event_zones_free(&zones);
}

static void shows_that_fields_were_left_out(void **unused)
{
    (void)unused;
    AUTO_PROFILE struct profile *profile = profile_create("test");
    struct event_field fields[17];
    CLEANUP(buffer_free) byte_buffer values = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char name[] = {(char)('a' + i), 0};
        fields[i] = (struct event_field){profile_add_text(profile, name), FIELD_UNSIGNED};
        field_put_number(&values, FIELD_UNSIGNED, i);
    }
    for (size_t count = 16; count <= COUNT_OF(fields); count++) {
        event_type_id type =
            profile_add_event_type(profile, fields[count - 1].name, EVENT_TRACEPOINT, fields, count);
        CLEANUP(buffer_free) byte_buffer text = {0};
        event_values_describe(profile, type, (struct bytes){values.items, values.count}, &text);
        VECTOR_PUSH(&text, 0);
        assert_string_equal(strrchr((const char *)text.items, 'p'), count > 16 ? "p: 15\n…" : "p: 15");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_only_what_is_open),
        cmocka_unit_test(does_not_take_a_loss_for_a_stop),
        cmocka_unit_test(shows_that_fields_were_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "record/counter_scale.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Reads every 20 ms of an event that has a counter for `on` ms in each `cycle`, from `first` on. Returns its
// weighted time as a share of the true one.
static double estimate(int first, int on, int cycle, int length)
{
    struct counter_scale scale = {.factor = 1};
    double running = 0, weighted = 0;
    for (int time = 0; time < length;) {
        bool has_counter = time >= first && (time - first) % cycle < on;
        running += has_counter;
        weighted += has_counter * scale.factor;
        if (++time % 20 == 0)
            counter_scale_update(&scale, time * 1e6, running * 1e6);
    }
    return weighted / length;
}

static void an_event_with_its_own_counter_is_not_scaled(void **state)
{
    (void)state;
    assert_true(estimate(0, 1, 1, 1000) == 1);
}

static void events_that_take_turns_come_out_whole_wherever_their_first_falls(void **state)
{
    (void)state;
    for (int first = 0; first < 24; first++) {
        assert_float_equal(estimate(first, 24, 48, 960), 1, 0.08);
        assert_float_equal(estimate(first % 9, 3, 12, 4800), 1, 0.03);
    }
}

static void an_event_that_gets_a_counter_late_is_not_overrated(void **state)
{
    (void)state;
    assert_float_equal(estimate(4999, 1, 1, 10000), 1, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_with_its_own_counter_is_not_scaled),
        cmocka_unit_test(events_that_take_turns_come_out_whole_wherever_their_first_falls),
        cmocka_unit_test(an_event_that_gets_a_counter_late_is_not_overrated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

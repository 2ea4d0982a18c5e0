#include "record/tick_ledger.h"

#include <setjmp.h>

#include <cmocka.h>

#define PERIOD MILLISECOND
#define AT(tenths) (SECOND + (tenths)*PERIOD / 10)

static const struct ledger_runner first = {.timer = 7, .tid = 100, .thread = 1};
static const struct ledger_runner second = {.timer = 8, .tid = 101, .thread = 2};

static struct tick_ledger ledger;
static int64_t weights[3][QUALITY_COUNT], earliest, latest, charged;
static bool threads_live;

static void add(void *context, struct sample sample)
{
    weights[sample.thread][sample.quality] += (int64_t)sample.weight;
    earliest = MIN(earliest, sample.time);
    latest = MAX(latest, sample.time);
}

static bool is_alive(void *context, uint32_t tid, uint32_t thread)
{
    return threads_live;
}

static int64_t cpu_time(uint32_t tid)
{
    return charged;
}

static int set_up(void **state)
{
    memset(weights, 0, sizeof weights);
    earliest = INT64_MAX;
    latest = charged = 0;
    threads_live = true;
    ledger = (struct tick_ledger){.period = PERIOD,
                                  .sink = {.add = add, .is_alive = is_alive, .cpu_time = cpu_time}};
    return 0;
}

static int tear_down(void **state)
{
    ledger_free(&ledger);
    return 0;
}

static void ticks_without_samples_are_kernel_time_at_their_own_times(void **state)
{
    ledger_switch_in(&ledger, 0, AT(0), first);
    ledger_sample(&ledger, 0, AT(10), first);
    ledger_sample(&ledger, 0, AT(50), first);
    assert_int_equal(weights[1][QUALITY_KERNEL_NOT_SAMPLED], 3 * PERIOD);
    assert_int_equal(earliest, AT(20));
    assert_int_equal(latest, AT(40));
    ledger_close(&ledger, AT(53));
    assert_int_equal(weights[1][QUALITY_TOO_SHORT], 3 * PERIOD / 10);
}

static void sleep_and_late_samples_are_not_kernel_time(void **state)
{
    ledger_switch_in(&ledger, 0, AT(0), first);
    ledger_switch_out(&ledger, 0, AT(4), first.tid);
    ledger_switch_in(&ledger, 0, AT(1000), first);
    ledger_sample(&ledger, 0, AT(1006), first);
    ledger_sample(&ledger, 0, AT(1022), first);
    ledger_sample(&ledger, 0, AT(1026), first);
    ledger_close(&ledger, AT(1026));
    assert_int_equal(latest, 0);
}

static void a_timer_that_threads_trade_misses_no_tick(void **state)
{
    for (int turn = 0; turn < 100; turn++) {
        struct ledger_runner runner = turn % 2 ? second : first;
        runner.timer = first.timer;
        ledger_switch_in(&ledger, 0, AT(5 * turn), runner);
        if (turn % 2)
            ledger_sample(&ledger, 0, AT(5 * turn + 5), runner);
        ledger_switch_out(&ledger, 0, AT(5 * turn + 5), runner.tid);
    }
    ledger_close(&ledger, AT(500));
    assert_int_equal(latest, 0);
}

static void a_long_system_call_shows_before_it_ends(void **state)
{
    ledger_switch_in(&ledger, 1, AT(0), first);
    ledger_settle(&ledger, AT(1007));
    assert_int_equal(weights[1][QUALITY_KERNEL_NOT_SAMPLED], 100 * PERIOD);
}

static void an_ended_thread_leaves_its_remainder_once(void **state)
{
    ledger_switch_in(&ledger, 0, AT(0), second);
    ledger_switch_out(&ledger, 0, AT(7), second.tid);
    ledger_settle(&ledger, AT(8));
    assert_int_equal(latest, 0);
    threads_live = false;
    ledger_settle(&ledger, AT(9));
    ledger_close(&ledger, AT(10));
    assert_int_equal(weights[2][QUALITY_TOO_SHORT], 7 * PERIOD / 10);
}

static void an_overflow_is_lost_and_not_kernel_time(void **state)
{
    ledger_switch_in(&ledger, 0, AT(0), first);
    ledger_set_blind(&ledger, 0, true);
    ledger_settle(&ledger, AT(300));
    ledger_lose(&ledger, 0, AT(500), first, 9000, 0); // most were context switches
    ledger_set_blind(&ledger, 0, false);
    assert_int_equal(weights[1][QUALITY_LOST], 50 * PERIOD);
    assert_int_equal(weights[1][QUALITY_KERNEL_NOT_SAMPLED], 0);
    assert_int_equal(earliest, AT(10));

    ledger_lose(&ledger, 0, AT(1000), first, 9000, 70 * PERIOD); // it slept for most of this gap
    assert_int_equal(weights[1][QUALITY_LOST], 70 * PERIOD);
}

static void time_hidden_in_switches_comes_from_the_scheduler(void **state)
{
    // Each round is charged 20 µs, of which the timer sees 10.
    int64_t time = SECOND;
    for (int audit = 0; audit < 11; audit++) {
        for (int round = 0; round < 1000; round++, time += 20 * MICROSECOND) {
            ledger_switch_in(&ledger, 0, time, first);
            ledger_switch_out(&ledger, 0, time + 10 * MICROSECOND, first.tid);
        }
        charged += 20 * MILLISECOND;
        ledger_audit(&ledger, time);
    }
    ledger_close(&ledger, time);
    // The first audit only sets the baseline.
    assert_in_range(weights[1][QUALITY_KERNEL_NOT_SAMPLED], 205 * PERIOD, 210 * PERIOD);
}

#define LEDGER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEDGER_TEST(ticks_without_samples_are_kernel_time_at_their_own_times),
        LEDGER_TEST(sleep_and_late_samples_are_not_kernel_time),
        LEDGER_TEST(a_timer_that_threads_trade_misses_no_tick),
        LEDGER_TEST(a_long_system_call_shows_before_it_ends),
        LEDGER_TEST(an_ended_thread_leaves_its_remainder_once),
        LEDGER_TEST(an_overflow_is_lost_and_not_kernel_time),
        LEDGER_TEST(time_hidden_in_switches_comes_from_the_scheduler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

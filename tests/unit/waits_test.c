// The state machine, with news that is made up so that every race and loss falls where the test wants it.
#include "ingest/waits.h"

#include "ingest/ingest_state.h"
#include "ingest/jit.h"
#include "os/clock.h"
#include "os/task_wait.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

// Past the highest id that the kernel gives, so that /proc knows none of them.
enum { PARENT = 5000001, FIRST, SECOND_ONE };
#define START (1000 * SECOND)

struct expected {
    int64_t start, end; // microseconds from START
    enum thread_state state;
};

static struct event_origin at(int64_t microseconds, uint32_t tid, uint16_t cpu)
{
    return (struct event_origin){START + microseconds * MICROSECOND, PARENT, tid, cpu};
}

// FIRST is born at 0 and runs on CPU 0 from 10 on.
static struct ingest *begin(enum state_source source)
{
    struct ingest *ingest = ingest_create(UNWIND_HOST_CPU, MILLISECOND);
    ingest_follow_states(ingest, source, START);
    ingest_fork(ingest, at(0, FIRST, 0), PARENT, PARENT);
    ingest_switch_in(ingest, at(10, FIRST, 0));
    return ingest;
}

static struct batch finish(struct ingest *ingest, int64_t time)
{
    struct batch batch = {0};
    ingest_close_states(ingest, time);
    ingest_swap_batch(ingest, &batch);
    ingest_destroy(ingest);
    return batch;
}

static void assert_life(const struct batch *batch, uint32_t thread, const struct expected *life, size_t count)
{
    size_t seen = 0;
    VECTOR_EACH (entry, &batch->spans) {
        if (entry->span.thread != thread)
            continue;
        assert_true(seen < count);
        assert_int_equal(entry->span.start, at(life[seen].start, 0, 0).time);
        assert_int_equal(entry->span.end, at(life[seen].end, 0, 0).time);
        assert_int_equal(entry->span.state, life[seen++].state);
    }
    assert_int_equal(seen, count);
}

#define ASSERT_LIFE(batch, thread, ...) \
    assert_life(batch, thread, (struct expected[]){__VA_ARGS__}, COUNT_OF(((struct expected[]){__VA_ARGS__})))

static void wake(struct ingest *ingest, int64_t time, uint32_t waker)
{
    ingest_wake(ingest, at(time, FIRST, 0), &(struct raw_waker){.kind = WAKER_THREAD, .thread = waker});
}

// The stack is one address in the kernel, or none for 0.
static void describe(struct ingest *ingest, int64_t time, uint64_t address, enum stack_draw draw, double odds)
{
    struct raw_sample stack = {.kernel = &address, .kernel_count = 1};
    struct wait_cause cause = {.call = SYS_nanosleep};
    ingest_describe_wait(ingest, at(time, FIRST, 0),
                         &(struct raw_wait){&cause, address ? &stack : NULL, draw, odds});
}

static void test_a_wakeup_parts_blocked_from_runnable(void **state)
{
    (void)state;
    struct ingest *ingest = begin(STATES_FROM_WAKEUPS);
    uint32_t thread = ingest_find_thread(ingest, FIRST), parent = ingest_find_thread(ingest, PARENT);
    describe(ingest, 99, 0x100, DRAW_NONE, 0);
    ingest_switch_out(ingest, at(100, FIRST, 0), false);
    wake(ingest, 300, parent);
    ingest_switch_in(ingest, at(350, FIRST, 1));
    ingest_switch_out(ingest, at(400, FIRST, 1), true);
    ingest_switch_in(ingest, at(500, FIRST, 1));
    ingest_exit(ingest, at(600, FIRST, 1));
    struct batch batch = finish(ingest, START + SECOND);
    ASSERT_LIFE(&batch, thread, {0, 10, STATE_RUNNABLE}, {10, 100, STATE_RUNNING}, {100, 300, STATE_BLOCKED},
                {300, 350, STATE_RUNNABLE}, {350, 400, STATE_RUNNING}, {400, 500, STATE_RUNNABLE},
                {500, 600, STATE_RUNNING});
    const struct batch_span *spans = batch.spans.items;
    assert_int_equal(spans[0].wait.waker, parent);
    assert_int_equal(spans[2].wait.waker, parent);
    assert_int_equal(spans[2].wait.reason, REASON_SLEEP);
    assert_int_equal(spans[3].wait.reason, REASON_WOKEN);
    assert_int_equal(spans[3].wait.quality, QUALITY_EXACT);
    assert_int_equal(spans[4].span.cpu, 1);
    assert_int_equal(spans[5].wait.reason, REASON_PREEMPTED);
    batch_free(&batch);
}

static void test_a_wakeup_before_the_switch_counts_unless_another_follows(void **state)
{
    (void)state;
    struct ingest *ingest = begin(STATES_FROM_WAKEUPS);
    uint32_t thread = ingest_find_thread(ingest, FIRST);
    wake(ingest, 99, thread);
    ingest_switch_out(ingest, at(100, FIRST, 0), false);
    ingest_switch_in(ingest, at(120, FIRST, 0));
    wake(ingest, 199, thread);
    ingest_switch_out(ingest, at(200, FIRST, 0), false);
    wake(ingest, 900, thread);
    struct batch batch = finish(ingest, at(1000, 0, 0).time);
    ASSERT_LIFE(&batch, thread, {0, 10, STATE_RUNNABLE}, {10, 100, STATE_RUNNING}, {100, 100, STATE_BLOCKED},
                {100, 120, STATE_RUNNABLE}, {120, 200, STATE_RUNNING}, {200, 900, STATE_BLOCKED},
                {900, 1000, STATE_RUNNABLE});
    assert_int_equal(VECTOR_LAST(&batch.spans).span.flags, SPAN_OPEN);
    batch_free(&batch);
}

static void test_a_loss_spares_only_those_who_run_elsewhere(void **state)
{
    (void)state;
    struct ingest *ingest = begin(STATES_FROM_SWITCHES);
    ingest_switch_in(ingest, at(20, SECOND_ONE, 1));
    uint32_t first = ingest_find_thread(ingest, FIRST), second = ingest_find_thread(ingest, SECOND_ONE);
    ingest_switch_out(ingest, at(100, FIRST, 0), false);
    ingest_lose_switches(ingest, 0, at(200, 0, 0).time);
    ingest_switch_out(ingest, at(300, SECOND_ONE, 1), false);
    ingest_regain_switches(ingest, 0, at(5000, 0, 0).time);
    ingest_switch_out(ingest, at(6000, FIRST, 0), true);
    ingest_switch_in(ingest, at(7000, SECOND_ONE, 1));
    struct batch batch = finish(ingest, at(8000, 0, 0).time);
    ASSERT_LIFE(&batch, first, {0, 10, STATE_RUNNABLE}, {10, 100, STATE_RUNNING}, {100, 200, STATE_BLOCKED},
                {200, 5000, STATE_UNKNOWN}, {5000, 6000, STATE_RUNNING}, {6000, 8000, STATE_RUNNABLE});
    ASSERT_LIFE(&batch, second, {20, 300, STATE_RUNNING}, {300, 5000, STATE_UNKNOWN},
                {5000, 7000, STATE_UNKNOWN}, {7000, 8000, STATE_RUNNING});
    batch_free(&batch);
}

static void test_news_that_cannot_follow_shows_that_some_was_missed(void **state)
{
    (void)state;
    struct ingest *ingest = begin(STATES_FROM_SWITCHES);
    uint32_t thread = ingest_find_thread(ingest, FIRST);
    ingest_switch_out(ingest, at(100, FIRST, 0), false);
    ingest_switch_out(ingest, at(9000, FIRST, 0), false);
    ingest_switch_in(ingest, at(9100, FIRST, 0));
    ingest_sample(ingest, &(struct raw_sample){.origin = at(9200, FIRST, 0)});
    ingest_switch_in(ingest, at(9900, SECOND_ONE, 0));
    struct batch batch = finish(ingest, at(10000, 0, 0).time);
    ASSERT_LIFE(&batch, thread, {0, 10, STATE_RUNNABLE}, {10, 100, STATE_RUNNING}, {100, 9000, STATE_UNKNOWN},
                {9000, 9100, STATE_BLOCKED}, {9100, 9200, STATE_RUNNING}, {9200, 10000, STATE_UNKNOWN});
    batch_free(&batch);
}

// Sums the blocked time by the one address of its stack, which is below 3, and checks that no time is
// missing.
static void sum_blocked(const struct batch *batch, int64_t by_address[3], int64_t end)
{
    AUTO_FREE uint64_t *addresses = NEW_ARRAY(uint64_t, batch->stacks.count + 1);
    for (size_t i = 0, used = 0; i < batch->stacks.count; i++)
        addresses[i + 1] =
            batch->stacks.items[i].change.pushed ? batch->stack_locations.items[used++].offset : addresses[i];
    int64_t time = START;
    VECTOR_EACH (entry, &batch->spans) {
        assert_int_equal(entry->span.start, time);
        time = entry->span.end;
        if (entry->span.state == STATE_BLOCKED)
            by_address[addresses[entry->wait.stack]] += entry->span.end - entry->span.start;
    }
    assert_int_equal(time, end);
}

// Waits of 3 and 6 microseconds take turns, each in a place of its own. Every `odds`th pair has stacks.
static size_t rush(int odds, int64_t by_address[3])
{
    struct ingest *ingest = begin(STATES_FROM_WAKEUPS);
    int64_t time = 10;
    for (int i = 0; i < 200000; i++) {
        int place = 1 + i % 2;
        bool is_chosen = i / 2 % odds == 0;
        enum stack_draw draw = odds == 1 ? DRAW_NONE : is_chosen ? DRAW_CHOSEN : DRAW_PASSED_OVER;
        ingest_switch_out(ingest, at(time += 2, FIRST, 0), false);
        describe(ingest, time, is_chosen ? (uint64_t)place : 0, draw, odds);
        ingest_switch_in(ingest, at(time += (int64_t)3 * place, FIRST, 0));
    }
    struct batch batch = finish(ingest, at(time + 1, 0, 0).time);
    sum_blocked(&batch, by_address, at(time + 1, 0, 0).time);
    size_t count = batch.spans.count;
    batch_free(&batch);
    return count;
}

static void test_a_rush_of_short_spans_is_summed_with_exact_totals(void **state)
{
    (void)state;
    int64_t by_address[3] = {0};
    assert_in_range(rush(1, by_address), 4000, 5000);
    assert_int_equal(by_address[1], 300 * MILLISECOND);
    assert_int_equal(by_address[2], 600 * MILLISECOND);
}

static void test_waits_that_were_passed_over_follow_those_that_were_drawn(void **state)
{
    (void)state;
    int64_t by_address[3] = {0};
    rush(100, by_address);
    assert_int_equal(by_address[0], 0);
    assert_in_range(by_address[1], 299 * MILLISECOND, 301 * MILLISECOND);
}

static enum jit_step label_only_frame(void *context, struct jit_frame *frame)
{
    (void)context;
    frame->labels[frame->label_count++] = 1;
    return JIT_FIRST_FRAME;
}

static void note_release(void *is_released)
{
    *(bool *)is_released = true;
}

static void pass_batch(struct ingest *ingest)
{
    struct batch batch = {0};
    ingest_swap_batch(ingest, &batch);
    batch_free(&batch);
}

static void test_a_wakers_generated_code_outlives_its_process(void **state)
{
    (void)state;
    struct ingest *ingest = begin(STATES_FROM_WAKEUPS);
    struct event_origin waker = {at(20, 0, 0).time, SECOND_ONE, SECOND_ONE, 1};
    ingest_fork(ingest, waker, PARENT, PARENT);
    ingest_map(ingest, waker, &(struct process_mapping){.start = 0x1000, .end = 0x2000, .path = "[code]"});
    bool is_released = false;
    struct jit_process *jit = ingest_jit_process(ingest, tasks_find_process(&ingest->tasks, SECOND_ONE));
    jit_add_visitor(jit, (struct jit_visitor){label_only_frame, note_release, &is_released});
    jit_process_release(jit);

    uint64_t registers[64] = {0};
    registers[UNWIND_HOST_CPU->program_counter] = 0x1800;
    ingest_switch_out(ingest, at(100, FIRST, 0), false);
    waker.time = at(200, 0, 0).time;
    ingest_wake(ingest, at(200, FIRST, 0),
                &(struct raw_waker){WAKER_THREAD, ingest_find_thread(ingest, SECOND_ONE),
                                    &(struct raw_sample){.origin = waker, .registers = registers}});
    ingest_exit(ingest, waker);
    pass_batch(ingest);
    assert_false(is_released);

    ingest_exit(ingest, at(300, FIRST, 0));
    ingest_close_states(ingest, START + SECOND);
    assert_false(is_released);
    pass_batch(ingest);
    assert_true(is_released);
    ingest_destroy(ingest);
}

struct sleeper {
    _Atomic uint32_t tid;
    int pipe[2];
};

static void *read_a_byte(void *context)
{
    struct sleeper *sleeper = context;
    char byte;
    sleeper->tid = (uint32_t)gettid();
    return read(sleeper->pipe[0], &byte, 1) == 1 ? sleeper : NULL;
}

// A real thread is looked at while the news, which comes late, has it in its first wait. That wait ends just
// before the look or after it, and a second one follows at once. Gives the reason of each.
static void look_between(bool ends_before, uint8_t reasons[2])
{
    struct sleeper sleeper = {0};
    pthread_t thread;
    assert_int_equal(pipe(sleeper.pipe), 0);
    assert_int_equal(pthread_create(&thread, NULL, read_a_byte, &sleeper), 0);
    for (struct task_wait wait;
         !sleeper.tid || task_read_wait(sleeper.tid, &wait) != TASK_BLOCKED || wait.call != SYS_read;)
        usleep(1000);

    struct ingest *ingest = ingest_create(UNWIND_HOST_CPU, MILLISECOND);
    struct event_origin origin = {clock_now() - MILLISECOND, (uint32_t)getpid(), sleeper.tid, 0};
    ingest_follow_states(ingest, STATES_FROM_SWITCHES, origin.time);
    ingest_switch_out(ingest, origin, false);
    int64_t before = clock_now();
    ingest_attend(ingest, before - 10);
    origin.time = ends_before ? before - 5 : clock_now() + 1;
    ingest_switch_in(ingest, origin);
    origin.time++;
    ingest_switch_out(ingest, origin, false);
    struct batch batch = finish(ingest, clock_now() + MILLISECOND);
    reasons[0] = batch.spans.items[0].wait.reason;
    reasons[1] = VECTOR_LAST(&batch.spans).wait.reason;
    batch_free(&batch);

    assert_int_equal(write(sleeper.pipe[1], "x", 1), 1);
    pthread_join(thread, NULL);
    close(sleeper.pipe[0]);
    close(sleeper.pipe[1]);
}

static void test_a_reading_goes_to_the_wait_that_it_was_taken_in(void **state)
{
    (void)state;
    uint8_t reasons[2];
    look_between(false, reasons);
    assert_memory_equal(reasons, ((uint8_t[]){REASON_NETWORK_OR_PIPE, REASON_UNKNOWN}), 2);
    look_between(true, reasons);
    assert_memory_equal(reasons, ((uint8_t[]){REASON_UNKNOWN, REASON_NETWORK_OR_PIPE}), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_wakeup_parts_blocked_from_runnable),
        cmocka_unit_test(test_a_wakeup_before_the_switch_counts_unless_another_follows),
        cmocka_unit_test(test_a_loss_spares_only_those_who_run_elsewhere),
        cmocka_unit_test(test_news_that_cannot_follow_shows_that_some_was_missed),
        cmocka_unit_test(test_a_rush_of_short_spans_is_summed_with_exact_totals),
        cmocka_unit_test(test_waits_that_were_passed_over_follow_those_that_were_drawn),
        cmocka_unit_test(test_a_wakers_generated_code_outlives_its_process),
        cmocka_unit_test(test_a_reading_goes_to_the_wait_that_it_was_taken_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Whole-CPU sampling of what no test may start: kernel threads, and tasks in their last steps.
#include "record/wide_ledger.h"

#include "os/clock.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Past the highest id that the kernel gives, so that /proc knows none of them.
enum { PARENT = 5000001, CHILD = 5000002 };

struct scene {
    struct ingest *ingest;
    struct wide_ledger *ledger;
    struct batch batch;
};

static struct scene scene_open(bool sees_every_task)
{
    struct ingest *ingest = ingest_create(UNWIND_HOST_CPU, MILLISECOND);
    return (struct scene){.ingest = ingest,
                          .ledger = wide_ledger_create(ingest, MILLISECOND, sees_every_task)};
}

static void scene_close(struct scene *scene)
{
    batch_free(&scene->batch);
    wide_ledger_destroy(scene->ledger);
    ingest_destroy(scene->ingest);
}

static struct event_origin task(uint32_t id)
{
    return (struct event_origin){.time = clock_now(), .pid = id, .tid = id};
}

static void sample_in_kernel(struct scene *scene, uint32_t id)
{
    static const uint64_t chain[] = {0xffffffff81000010, 0xffffffff81000020};
    wide_ledger_sample(scene->ledger,
                       &(struct raw_sample){.origin = task(id), .kernel = chain, .kernel_count = 2});
}

static void a_new_kernel_thread_has_its_own_name_and_whole_stacks(void **state)
{
    (void)state;
    CLEANUP(scene_close) struct scene scene = scene_open(true);
    ingest_fork(scene.ingest, task(CHILD), PARENT, PARENT);
    ingest_rename(scene.ingest, task(CHILD), "kworker/0:2");
    sample_in_kernel(&scene, CHILD);
    ingest_swap_batch(scene.ingest, &scene.batch);
    assert_int_equal(VECTOR_LAST(&scene.batch.processes).pid, CHILD);
    assert_string_equal(VECTOR_LAST(&scene.batch.processes).name, "kworker/0:2");
    assert_int_equal(scene.batch.samples.count, 1);
    assert_int_equal(scene.batch.samples.items[0].sample.quality, QUALITY_EXACT);
    assert_int_equal(scene.batch.locations.count, 2);
}

static void samples_after_a_threads_end_are_still_its_own(void **state)
{
    (void)state;
    CLEANUP(scene_close) struct scene scene = scene_open(true);
    ingest_exec(scene.ingest, task(CHILD), "brief");
    uint32_t number = ingest_find_thread(scene.ingest, CHILD);
    wide_ledger_exit(scene.ledger, task(CHILD));
    sample_in_kernel(&scene, CHILD);
    wide_ledger_settle(scene.ledger, clock_now() + 60 * SECOND);
    ingest_swap_batch(scene.ingest, &scene.batch);
    assert_int_equal(scene.batch.samples.items[0].sample.thread, number);
    assert_int_equal(ingest_process_count(scene.ingest), 0);
}

static void an_end_does_not_take_the_next_task_with_that_id(void **state)
{
    (void)state;
    CLEANUP(scene_close) struct scene scene = scene_open(true);
    ingest_exec(scene.ingest, task(CHILD), "first");
    wide_ledger_exit(scene.ledger, task(CHILD));
    ingest_fork(scene.ingest, task(CHILD), PARENT, PARENT);
    wide_ledger_settle(scene.ledger, clock_now() + 60 * SECOND);
    assert_int_not_equal(ingest_find_thread(scene.ingest, CHILD), 0);
}

static void a_task_without_an_id_counts_only_outside_a_namespace(void **state)
{
    (void)state;
    for (int sees_every_task = 0; sees_every_task <= 1; sees_every_task++) {
        CLEANUP(scene_close) struct scene scene = scene_open(sees_every_task);
        sample_in_kernel(&scene, REAPED_ID);
        ingest_swap_batch(scene.ingest, &scene.batch);
        assert_int_equal(scene.batch.samples.count, sees_every_task);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_kernel_thread_has_its_own_name_and_whole_stacks),
        cmocka_unit_test(samples_after_a_threads_end_are_still_its_own),
        cmocka_unit_test(an_end_does_not_take_the_next_task_with_that_id),
        cmocka_unit_test(a_task_without_an_id_counts_only_outside_a_namespace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

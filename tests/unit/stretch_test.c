#include "ingest/tasks.h"
#include "profile/builder.h"
#include "record/stretch.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { DEPTH = 3, ROUNDS = 3000, ROUNDS_KEPT = 50, ROUNDS_PER_BATCH = 10 };

struct flight {
    struct batch batch;
    struct tasks tasks;
    struct assembler assembler;
};

// Each round is a second, with a process, a thread, a module and a stack of its own.
static void add_round(struct flight *flight, struct code_module *module, uint32_t round)
{
    char name[PROCESS_NAME_SIZE];
    snprintf(name, sizeof name, "%u", round);
    free(module->path);
    module->name = module->path = text_copy(name);
    struct task_thread *thread =
        tasks_add_thread(&flight->tasks, tasks_add_process(&flight->tasks, round, name), round, name);
    for (uint64_t depth = 0; depth < DEPTH; depth++)
        VECTOR_PUSH(&flight->batch.locations, {module, round + depth});
    VECTOR_PUSH(&flight->batch.samples, {.sample = {.time = round * SECOND,
                                                    .weight = round,
                                                    .thread = thread->number,
                                                    .quality = QUALITY_EXACT},
                                         .change.pushed = DEPTH});
    VECTOR_PUSH(&flight->batch.retired, module);
    tasks_remove_thread(&flight->tasks, thread);
}

static void take_batch(struct flight *flight, int64_t now)
{
    struct assembler *assembler = &flight->assembler;
    assembler_add(assembler, &flight->batch);
    batch_clear(&flight->batch);
    tasks_recycle_numbers(&flight->tasks);
    VECTOR_EACH (sample, &assembler->samples)
        VECTOR_PUSH(&assembler->profile->samples, *sample);
    assembler->samples.count = assembler->naming.count = 0;
    profile_add_note(assembler->profile, "note %d", (int)(now / SECOND));
    stretch_forget_before(assembler, now - ROUNDS_KEPT * SECOND);
}

static size_t size_of(const struct flight *flight)
{
    const struct assembler *assembler = &flight->assembler;
    const struct profile *profile = assembler->profile;
    return profile->strings.count + profile->modules.count + profile->frames.count + profile->stacks.count +
           profile->processes.count + profile->threads.count + profile->samples.count + profile->notes.count +
           assembler->previous_stacks.count + assembler->process_ids.count + assembler->thread_ids.count +
           assembler->is_foreign.count;
}

static void assert_is_round(const struct profile *profile, const struct sample *sample, uint32_t round)
{
    const struct thread *thread = &profile->threads.items[sample->thread];
    assert_int_equal(sample->weight, round);
    assert_int_equal(thread->tid, round);
    assert_int_equal(strtoul(profile_text(profile, thread->name), NULL, 10), round);
    assert_int_equal(profile->processes.items[thread->process].pid, round);
    stack_id stack = sample->stack;
    for (uint64_t depth = DEPTH; depth--; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        assert_int_equal(frame->offset, round + depth);
        assert_int_equal(strtoul(profile_text(profile, profile->modules.items[frame->module].name), NULL, 10),
                         round);
    }
    assert_int_equal(stack, 0);
}

static void tables_stay_level_and_a_stretch_is_exact(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("wick");
    profile_add_measure(profile, (struct measure){profile_add_text(profile, "cpu"), UNIT_NANOSECONDS, 1});
    struct flight flight = {.tasks.batch = &flight.batch, .assembler.profile = profile};
    static struct code_module modules[ROUNDS_PER_BATCH];
    size_t early_size = 0;
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        struct code_module *module = &modules[round % ROUNDS_PER_BATCH];
        module->unwind.id = 1 + round % ROUNDS_PER_BATCH;
        add_round(&flight, module, round);
        if (round % ROUNDS_PER_BATCH == 0)
            take_batch(&flight, round * SECOND);
        if (round == ROUNDS / 3)
            early_size = size_of(&flight);
    }
    assert_int_equal(size_of(&flight), early_size);

    AUTO_FREE bool *is_foreign = NULL;
    AUTO_PROFILE struct profile *save =
        stretch_cut(&flight.assembler, (ROUNDS - 5) * SECOND, 20 * SECOND, &is_foreign);
    assert_int_equal(save->duration, 20 * SECOND);
    assert_int_equal(save->samples.count, 21);
    assert_int_equal(save->threads.count, 1 + 21);
    for (uint32_t i = 0; i < save->samples.count; i++) {
        assert_int_equal(save->samples.items[i].time, i * SECOND);
        assert_is_round(save, &save->samples.items[i], ROUNDS - 25 + i);
    }
    tasks_free(&flight.tasks);
    batch_free(&flight.batch);
    assembler_free(&flight.assembler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_stay_level_and_a_stretch_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "fake_hotspot.h"
#include "runtimes/hotspot_counters.h"

#include <setjmp.h>

#include <cmocka.h>

#define MAIN "app.Main.main:12 "
#define WHOLE "app.Work.outer:12>app.Work$$Lambda.inner:10 " MAIN
#define UNKNOWN "[unknown Java code]:0 "

static uint64_t blob, main_method;

static struct unwind_state start(uint32_t version)
{
    fake_start(version, &hotspot_x86_64);
    main_method = fake_method("app/Main", "main");
    blob = fake_compile(0, 1, fake_method("app/Work", "outer"),
                        fake_method("app/Work$$Lambda$14+0x0000000800c01000", "inner"));
    return fake_stack(blob, main_method);
}

static void expect(struct unwind_state state, int64_t lag, const char *frames)
{
    AUTO_FREE char *found = fake_walk(state, NULL, fake.now - lag);
    assert_string_equal(found, frames);
}

static void replace_code(void)
{
    uint64_t other = fake_method("app/Other", "run");
    fake_compile(0, 2, other, other);
}

static void names_frames_in_each_layout(void **unused)
{
    (void)unused;
    for (uint32_t version = 17; version <= 25; version += 4)
        expect(start(version), 0, WHOLE);
}

// A class file has each half of a surrogate pair as a character of its own.
static void names_are_in_utf_8(void **unused)
{
    (void)unused;
    start(21);
    uint64_t method = fake_method("app/\xed\xa1\x82\xed\xbe\xb7野", "한\xed\xa0\xb5\xed\xb2\xbb");
    expect(fake_stack(blob, method), 0, "app.Work.outer:12>app.Work$$Lambda.inner:10 app.𠮷野.한𝒻:12 ");
}

static void finds_the_caller_at_each_instruction(void **unused)
{
    (void)unused;
    const struct unwind_state inside = start(21);
    const uint64_t callers_fp = inside.sp + 256;
    static const struct {
        uint64_t pc, missing; // of the frame's bytes
        bool has_callers_fp;
    } stops[] = {{FAKE_CODE, 24, true},       {FAKE_CODE + 7, 24, true},   {FAKE_CODE + 8, 16, true},
                 {FAKE_CODE + 12, 0, false},  {FAKE_RETURN, 0, false},     {FAKE_RETURN + 4, 16, false},
                 {FAKE_RETURN + 5, 24, true}, {FAKE_RETURN + 9, 24, true}, {FAKE_RETURN + 15, 24, true},
                 {FAKE_CODE + 21, -8, false}};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct unwind_state state = {.pc = blob + stops[i].pc,
                                     .sp = inside.sp + stops[i].missing,
                                     .fp = stops[i].has_callers_fp ? callers_fp : 1};
        fake_word(callers_fp - 8, callers_fp + 16); // its own caller lies beyond the copy
        fake_word(callers_fp, FAKE_SIZE + 64);
        fake_word(callers_fp + 8, FAKE_INTERPRETER + 0x180);
        AUTO_FREE char *found = fake_walk(state, NULL, fake.now);
        assert_non_null(strstr(found, "app.Work.outer:"));
        assert_string_equal(strchr(found, ' ') + 1, MAIN);
    }
}

static void keeps_to_what_is_certain_between_safepoints(void **unused)
{
    (void)unused;
    struct unwind_state state = start(17);
    state.pc = blob + FAKE_CODE + 16;
    state.made_call = false;
    expect(state, 0, "app.Work.outer:12 " MAIN);
    assert_true(fake.vm.has_guessed_inlining);
}

static void doubts_code_that_was_replaced_about_the_samples_time(void **unused)
{
    (void)unused;
    struct unwind_state state = start(25);
    expect(state, 0, WHOLE);
    replace_code();
    fake_word(FAKE_COLLECTIONS, 1);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, UNKNOWN);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, "app.Other.run:12>app.Other.run:10 " MAIN);
}

static void doubts_new_code_that_is_read_long_after_the_sample(void **unused)
{
    (void)unused;
    expect(start(25), 500 * MILLISECOND, UNKNOWN);
}

static void names_nothing_in_freed_code(void **unused)
{
    (void)unused;
    struct unwind_state state = start(17);
    expect(state, 0, WHOLE);
    fake_set(blob - FAKE_BLOCK_HEADER, fake.vm.layout.heap.is_used, 0);
    fake.now += SECOND;
    expect(state, 0, UNKNOWN);
}

static void doubts_a_method_whose_class_was_replaced(void **unused)
{
    (void)unused;
    struct unwind_state state = start(21);
    expect(state, 0, WHOLE);
    fake.spare = main_method;
    fake_method("app/Twin", "main");
    fake_word(FAKE_UNLOADED, 1);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, "app.Work.outer:12>app.Work$$Lambda.inner:10 " UNKNOWN);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, "app.Work.outer:12>app.Work$$Lambda.inner:10 app.Twin.main:12 ");
}

static void is_not_misled_by_what_a_freed_method_left(void **unused)
{
    (void)unused;
    struct unwind_state state = start(21);
    expect(state, 0, WHOLE);
    fake_word(FAKE_UNLOADED, 1);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, WHOLE);
    fake.spare = main_method;
    fake_method("app/Twin", "main");
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, "app.Work.outer:12>app.Work$$Lambda.inner:10 app.Twin.main:12 ");
}

// Another class may have come and gone in between.
static void doubts_a_method_after_several_unloadings(void **unused)
{
    (void)unused;
    struct unwind_state state = start(21);
    expect(state, 0, WHOLE);
    fake_word(FAKE_UNLOADED, 2);
    fake_word(FAKE_COLLECTIONS, 2);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, "app.Work.outer:12>app.Work$$Lambda.inner:10 " UNKNOWN);
}

static void keeps_no_frame_without_its_inlined_methods(void **unused)
{
    (void)unused;
    struct unwind_state state = start(21);
    struct unwind_state in_prologue = {.pc = blob + FAKE_CODE, .sp = state.sp + 24, .fp = state.sp + 256};
    free(fake_walk(in_prologue, NULL, fake.now));
    fake_word(FAKE_UNLOADED, 1);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, UNKNOWN);
    fake.now += 10 * MILLISECOND;
    expect(state, 5 * MILLISECOND, WHOLE);
}

static void says_where_a_virtual_threads_frames_end(void **unused)
{
    (void)unused;
    struct unwind_state state = start(21);
    uint64_t stubs = fake_compile(1, 0, 0, 0);
    fake_set(stubs, fake.vm.layout.blob.name, fake_text("StubRoutines (continuation stubs)"));
    fake_word(state.sp + FAKE_FRAME - 8, stubs + FAKE_CODE + 16);
    expect(state, 0, "app.Work.outer:12>app.Work$$Lambda.inner:10 [virtual thread's frames in the heap]:0 ");
}

static void keeps_its_names_when_the_process_has_ended(void **unused)
{
    (void)unused;
    struct unwind_state state = start(21);
    expect(state, 0, WHOLE);
    fake.has_ended = true;
    fake.now += SECOND;
    expect(state, MILLISECOND, WHOLE);
}

static void counts_pauses_that_fall_between_readings(void **unused)
{
    (void)unused;
    static const struct {
        struct pause_reading reading;
        struct pause pause;
    } readings[] = {
        {{5, 50, 90, 100}, {0}},          // before the recording
        {{6, 60, 110, 120}, {110, 120}},  // one
        {{7, 60, 130, 120}, {0}},         // one is under way
        {{8, 65, 140, 135}, {130, 135}},  // and now the next
        {{10, 75, 160, 163}, {160, 163}}, // that one and another are missed
        {{10, 75, 160, 163}, {0}},
    };
    struct pause_watch watch = {0};
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        struct pause pause = {0};
        assert_int_equal(pause_watch_add(&watch, readings[i].reading, &pause), readings[i].pause.end != 0);
        assert_memory_equal(&pause, &readings[i].pause, sizeof pause);
    }
    int64_t time;
    assert_int_equal(pause_watch_missed(&watch, &time), 2);
    assert_int_equal(time, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_frames_in_each_layout),
        cmocka_unit_test(names_are_in_utf_8),
        cmocka_unit_test(finds_the_caller_at_each_instruction),
        cmocka_unit_test(keeps_to_what_is_certain_between_safepoints),
        cmocka_unit_test(doubts_code_that_was_replaced_about_the_samples_time),
        cmocka_unit_test(doubts_new_code_that_is_read_long_after_the_sample),
        cmocka_unit_test(names_nothing_in_freed_code),
        cmocka_unit_test(doubts_a_method_whose_class_was_replaced),
        cmocka_unit_test(doubts_a_method_after_several_unloadings),
        cmocka_unit_test(is_not_misled_by_what_a_freed_method_left),
        cmocka_unit_test(keeps_no_frame_without_its_inlined_methods),
        cmocka_unit_test(says_where_a_virtual_threads_frames_end),
        cmocka_unit_test(keeps_its_names_when_the_process_has_ended),
        cmocka_unit_test(counts_pauses_that_fall_between_readings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "profile/builder.h"

#include <setjmp.h>

#include <cmocka.h>

static module_id add_library(struct profile *profile, const char *name)
{
    return profile_add_module(profile,
                              (struct module){.name = profile_add_text(profile, name), .kind = CODE_LIBRARY});
}

static site_id add_named_site(struct profile *profile, const char *name)
{
    struct function function = {.name = profile_add_text(profile, name)};
    return profile_add_site(profile, (struct site){.function = profile_add_function(profile, function)});
}

static struct function function_of(const struct profile *profile, frame_id frame)
{
    return profile->functions.items[profile->sites.items[profile->frames.items[frame].site].function];
}

static void equal_strings_share_an_id_and_never_move(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    string_id id = profile_add_text(profile, "main");
    const char *text = profile_text(profile, id);
    for (int i = 0; i < 10000; i++) {
        AUTO_FREE char *other = text_format("main%d", i);
        assert_int_equal(profile_add_text(profile, other), id + 1 + i);
    }
    assert_int_equal(profile_add_string(profile, "main loop", 4), id);
    assert_ptr_equal(profile_text(profile, id), text);
    assert_int_equal(profile_add_text(profile, ""), 0);
    assert_int_equal(profile_add_text(profile, NULL), 0);
}

static void one_name_in_two_modules_is_two_functions(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    struct function init = {profile_add_text(profile, "init"), add_library(profile, "a.so"), CODE_LIBRARY};
    function_id first = profile_add_function(profile, init);
    init.module = add_library(profile, "b.so");
    assert_int_not_equal(profile_add_function(profile, init), first);
    init.module = add_library(profile, "a.so");
    assert_int_equal(profile_add_function(profile, init), first);
}

static void a_frame_keeps_the_first_site_that_it_is_given(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    struct frame frame = {.offset = 0x1000, .module = add_library(profile, "a.so")};
    frame_id id = profile_add_frame(profile, frame);
    frame.site = add_named_site(profile, "first");
    assert_int_equal(profile_add_frame(profile, frame), id);
    frame.site = add_named_site(profile, "second");
    assert_int_equal(profile_add_frame(profile, frame), id);
    assert_string_equal(profile_text(profile, function_of(profile, id).name), "first");
    frame.offset++;
    assert_int_not_equal(profile_add_frame(profile, frame), id);
}

static void frames_without_a_module_are_known_by_their_site(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    frame_id id = profile_add_frame(profile, (struct frame){.site = add_named_site(profile, "a")});
    assert_int_not_equal(profile_add_frame(profile, (struct frame){.site = add_named_site(profile, "b")}),
                         id);
    assert_int_equal(profile_add_frame(profile, (struct frame){.site = add_named_site(profile, "a")}), id);
}

static void deep_stacks_share_their_prefix(void **state)
{
    enum { DEPTH = 100000 };
    AUTO_PROFILE struct profile *profile = profile_create("test");
    frame_id frame = profile_add_marker(profile, "again");
    for (int pass = 0; pass < 2; pass++) {
        stack_id stack = 0;
        for (int depth = 0; depth < DEPTH + pass; depth++) {
            stack_id parent = stack;
            stack = profile_add_stack(profile, parent, frame);
            assert_int_equal(profile->stacks.items[stack].parent, parent);
        }
        assert_int_equal(profile->stacks.count, 1 + DEPTH + pass);
    }
}

static void only_incomplete_stacks_hang_under_a_marker(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    assert_int_equal(profile_add_root(profile, QUALITY_EXACT), 0);
    assert_int_equal(profile_add_root(profile, QUALITY_JOINED), 0);
    stack_id root = profile_add_root(profile, QUALITY_CUT_UNCONFIRMED);
    assert_int_equal(profile_add_root(profile, QUALITY_BROKEN_NO_RULE), root);
    struct function marker = function_of(profile, profile->stacks.items[root].frame);
    assert_string_equal(profile_text(profile, marker.name), "[cut]");
    assert_int_equal(marker.kind, CODE_MARKER);
}

static void a_measure_is_known_by_its_name(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    struct measure cpu = {.name = profile_add_text(profile, "cpu")};
    assert_int_equal(profile_add_measure(profile, cpu), 0);
    assert_int_equal(
        profile_add_measure(profile, (struct measure){.name = profile_add_text(profile, "wait")}), 1);
    assert_int_equal(profile_add_measure(profile, cpu), 0);
}

static void facts_are_replaced_and_notes_kept_once(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    profile_set_fact(profile, "command", "old");
    profile_set_fact(profile, "command", "new");
    assert_string_equal(profile_fact(profile, "command"), "new");
    assert_null(profile_fact(profile, "kernel"));
    for (int i = 0; i < 4; i++)
        profile_add_note(profile, "Chunk %d is damaged.", i % 2);
    assert_int_equal(profile->notes.count, 2);
    assert_string_equal(profile_text(profile, profile->notes.items[1]), "Chunk 1 is damaged.");
}

static void finishing_names_what_is_left_by_module_and_offset(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    module_id module = add_library(profile, "a.so");
    frame_id named =
        profile_add_frame(profile, (struct frame){0x10, module, add_named_site(profile, "known")});
    frame_id nameless = profile_add_frame(profile, (struct frame){.offset = 0xbeef, .module = module});
    profile_finish(profile);
    assert_string_equal(profile_text(profile, function_of(profile, named).name), "known");
    assert_string_equal(profile_text(profile, function_of(profile, nameless).name), "a.so+0xbeef");
    assert_int_equal(function_of(profile, nameless).kind, CODE_LIBRARY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_strings_share_an_id_and_never_move),
        cmocka_unit_test(one_name_in_two_modules_is_two_functions),
        cmocka_unit_test(a_frame_keeps_the_first_site_that_it_is_given),
        cmocka_unit_test(frames_without_a_module_are_known_by_their_site),
        cmocka_unit_test(deep_stacks_share_their_prefix),
        cmocka_unit_test(only_incomplete_stacks_hang_under_a_marker),
        cmocka_unit_test(a_measure_is_known_by_its_name),
        cmocka_unit_test(facts_are_replaced_and_notes_kept_once),
        cmocka_unit_test(finishing_names_what_is_left_by_module_and_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

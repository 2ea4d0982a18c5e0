#include "cli/summary.h"
#include "profile/builder.h"
#include "query/figures.h"
#include "query/table.h"

#include <setjmp.h>

#include <cmocka.h>

static frame_id frame_named(struct profile *profile, const char *name)
{
    function_id function =
        profile_add_function(profile, (struct function){.name = profile_add_text(profile, name)});
    return profile_add_frame(
        profile, (struct frame){.site = profile_add_site(profile, (struct site){.function = function})});
}

// main calls `down`, which calls itself, with one sample at each depth.
static struct profile *recursion(size_t depth)
{
    struct profile *profile = profile_create("test");
    profile_add_measure(profile, (struct measure){profile_add_text(profile, "cpu"), UNIT_NANOSECONDS, 1});
    stack_id stack = profile_add_stack(profile, 0, frame_named(profile, "main"));
    frame_id down = frame_named(profile, "down");
    for (size_t i = 0; i < depth; i++) {
        stack = profile_add_stack(profile, stack, down);
        VECTOR_PUSH(&profile->samples, {.weight = 1, .stack = stack, .quality = QUALITY_EXACT});
    }
    profile_finish(profile);
    return profile;
}

static void inverts_recursion_that_has_weight_at_every_depth(void **state)
{
    (void)state;
    enum { DEPTH = 100000 };
    AUTO_PROFILE struct profile *profile = recursion(DEPTH);
    AUTO_QUERY struct query *query = query_create(profile, ROOTS_BY_NAME);
    AUTO_ANSWER struct answer answer = {0};
    assert_null(query_run(query, &(struct selection){0}, &answer));

    AUTO_CALL_TREE struct call_tree inverted = call_tree_invert(&answer.tree, 0);
    assert_int_equal(inverted.nodes.count, 1 + 2 * DEPTH);
    uint32_t depth = 0;
    for (node_id id = call_tree_next(&inverted, 0, &depth); id; id = call_tree_next(&inverted, id, &depth)) {
        bool is_main = strcmp(call_tree_label(&inverted, id)->name, "main") == 0;
        assert_int_equal(inverted.nodes.items[id].total, is_main ? 1 : DEPTH + 1 - depth);
        assert_int_equal(inverted.nodes.items[id].self, is_main);
    }

    AUTO_CALL_TREE struct call_tree pruned = call_tree_invert(&answer.tree, DEPTH - 9);
    assert_int_equal(pruned.nodes.count, 1 + 10);
}

// So large a profile is indexed by two threads, each with half of the samples.
static void a_large_profile_is_weighed_across_its_halves(void **state)
{
    (void)state;
    enum { DEPTH = 600000, FROM = 1000, TO = 500000 };
    AUTO_PROFILE struct profile *profile = recursion(DEPTH);
    profile->has_times = true;
    for (size_t i = 0; i < DEPTH; i++) {
        profile->samples.items[i].time = (int64_t)i;
        profile->samples.items[i].weight = i < DEPTH / 3 ? 1 : (double)(2 + i % 2);
    }
    AUTO_QUERY struct query *query = query_create(profile, ROOTS_BY_NAME);
    AUTO_ANSWER struct answer answer = {0};
    assert_null(query_run(query, &(struct selection){.time_text = "", .time = {FROM, TO}}, &answer));
    assert_int_equal(answer.tree.nodes.count, 2 + TO);
    for (size_t i = 0; i < TO; i++)
        assert_true(answer.tree.nodes.items[2 + i].self == (i < FROM ? 0 : profile->samples.items[i].weight));
}

static void one_query_answers_selections_independently(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = recursion(10);
    AUTO_QUERY struct query *query = query_create(profile, ROOTS_BY_NAME);
    AUTO_SELECTION struct selection collapsing = {0};
    assert_null(selection_add_transform(&collapsing, TRANSFORM_COLLAPSE_RECURSION, NULL));
    AUTO_ANSWER struct answer collapsed = {0};
    AUTO_ANSWER struct answer whole = {0};
    assert_null(query_run(query, &collapsing, &collapsed));
    assert_null(query_run(query, &(struct selection){0}, &whole));
    assert_int_equal(collapsed.tree.nodes.count, 3);
    assert_int_equal(whole.tree.nodes.count, 12);
    assert_int_equal(collapsed.total, whole.total);
}

static void describes_a_selection_as_a_shell_would_read_it(void **state)
{
    (void)state;
    AUTO_SELECTION struct selection selection = {0};
    VECTOR_PUSH(&selection.threads, "it's mine");
    assert_null(selection_add_transform(&selection, TRANSFORM_HIDE, "^std::"));
    assert_null(selection_add_transform(&selection, TRANSFORM_FOCUS, "main"));
    AUTO_FREE char *text = selection_describe(&selection);
    assert_string_equal(text, "--thread 'it'\\''s mine' --hide '^std::' --focus main");
}

static void a_negative_count_keeps_its_sign_and_its_room(void **state)
{
    (void)state;
    assert_string_equal(figure_count(-123456).text, "-123,456");
    assert_string_equal(figure_count(-1e300).text, "-1e+300");
}

static void a_share_is_not_rounded_to_all_or_nothing(void **state)
{
    (void)state;
    assert_string_equal(figure_share(99999, 100000).text, ">99.9%");
    assert_string_equal(figure_share(1, 100000).text, "<0.1%");
    assert_string_equal(figure_share(7, 7).text, "100.0%");
    assert_string_equal(figure_weight(999.9e6, UNIT_NANOSECONDS).text, "1.00 s");
    assert_string_equal(figure_count(1234567).text, "1,234,567");
}

static void assert_summary(const struct profile *profile, const char *expected)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    print_profile_summary(stream, profile, false);
    fclose(stream);
    assert_string_equal(text, expected);
}

static void summarizes_a_profile(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = recursion(4);
    profile_add_note(profile, "Mind the gap.");
    assert_summary(profile, "Self       %  Total       %  Function\n"
                            "4 ns  100.0%   4 ns  100.0%  down\n"
                            "\n"
                            "CPU time    4 ns\n"
                            "Stacks      100.0% whole, of 4\n"
                            "Note        Mind the gap.\n");
    AUTO_PROFILE struct profile *empty = recursion(0);
    assert_summary(empty, "The profile holds no samples.\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inverts_recursion_that_has_weight_at_every_depth),
        cmocka_unit_test(a_large_profile_is_weighed_across_its_halves),
        cmocka_unit_test(one_query_answers_selections_independently),
        cmocka_unit_test(describes_a_selection_as_a_shell_would_read_it),
        cmocka_unit_test(a_negative_count_keeps_its_sign_and_its_room),
        cmocka_unit_test(a_share_is_not_rounded_to_all_or_nothing),
        cmocka_unit_test(summarizes_a_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Sound .wick files: what is written is what is read.
#include "file_fixture.h"

static void assert_round_trip(const struct profile *profile)
{
    byte_buffer file = write_whole(profile);
    assert_true(file_is_wick(bytes_of(&file)));
    AUTO_PROFILE struct profile *copy = read_or_fail(bytes_of(&file));
    assert_same_profile(profile, copy);
    byte_buffer rewritten = write_whole(copy);
    assert_int_equal(file.count, rewritten.count);
    assert_memory_equal(file.items, rewritten.items, file.count);
    buffer_free(&file);
    buffer_free(&rewritten);
}

static void random_profiles_survive_and_rewrite_to_the_same_bytes(void **state)
{
    for (uint64_t i = 0; i < 40; i++) {
        byte_buffer file = {0};
        AUTO_PROFILE struct profile *profile = record_profile(i << 32, 1 + i % 8, 1 + i * 5, &file);
        AUTO_PROFILE struct profile *copy = read_or_fail(bytes_of(&file));
        assert_same_profile(profile, copy);
        assert_round_trip(profile);
        buffer_free(&file);
    }
}

static void an_empty_profile_survives(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    assert_round_trip(profile);
}

static void extremes_survive(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    profile_add_measure(profile, (struct measure){profile_add_text(profile, "samples"), UNIT_COUNT, 0.1});
    AUTO_FREE char *name = NEW_ARRAY(char, PROFILE_MAX_NAME_SIZE + 1);
    memset(name, 'a', PROFILE_MAX_NAME_SIZE);
    stack_id stack = 0;
    for (size_t i = 0; i < 20; i++) { // more text than one chunk may hold
        name[i] = 'b';
        stack = profile_add_stack(profile, stack, profile_add_marker(profile, name));
    }
    frame_id frame = profile_add_marker(profile, "again");
    for (size_t depth = 20; depth < PROFILE_MAX_DEPTH; depth++)
        stack = profile_append_stack(profile, stack, frame);
    VECTOR_PUSH(&profile->samples, {.time = INT64_MAX, .weight = 1e300, .stack = stack});
    for (unsigned quality = 0; quality < QUALITY_COUNT; quality++)
        VECTOR_PUSH(&profile->samples, {.weight = quality * 0x1p52, .quality = (uint8_t)quality});
    VECTOR_COVER(&profile->samples, 100000); // these compress to nearly nothing
    profile->duration = INT64_MAX;
    profile->lost = UINT64_MAX;
    assert_round_trip(profile);
}

static void late_changes_reach_the_file_without_an_end(void **state)
{
    AUTO_PROFILE struct profile *profile = profile_create("test");
    struct file_writer *writer = file_writer_create(profile);
    byte_buffer file = {0};
    uint64_t seed = 1;
    grow_profile(profile, &seed, 50);
    file_writer_add(writer, profile->samples.items, profile->samples.count, &file);
    name_frames(profile, &seed, 2);
    file_writer_add(writer, NULL, 0, &file);
    file_writer_end_segment(writer);
    name_frames(profile, &seed, 1);
    profile->threads.items[1].name = profile_add_text(profile, "worker");
    profile->processes.items[1].name = profile_add_text(profile, "server");
    file_writer_add(writer, NULL, 0, &file);

    AUTO_PROFILE struct profile *copy = read_or_fail(bytes_of(&file));
    assert_int_equal(copy->samples.count, 50);
    assert_same_samples(profile, 0, copy, true);
    assert_true(has_note(copy, "truncated"));

    size_t size = file.count;
    file_writer_add(writer, NULL, 0, &file);
    assert_int_equal(file.count, size);
    profile->duration += SECOND;
    file_writer_add(writer, NULL, 0, &file);
    assert_in_range(file.count - size, 1, 80);
    file_writer_destroy(writer);
    buffer_free(&file);
}

static void changes_among_very_many_rows_arrive_in_turn(void **state)
{
    enum { MANY = 80000 };
    AUTO_PROFILE struct profile *profile = profile_create("test");
    profile_add_measure(profile, (struct measure){.name = profile_add_text(profile, "samples")});
    module_id module = profile_add_module(profile, (struct module){.name = profile_add_text(profile, "m")});
    for (uint32_t i = 1; i <= MANY; i++) {
        frame_id frame = profile_add_frame(profile, (struct frame){.offset = i, .module = module});
        VECTOR_PUSH(&profile->samples, {.stack = profile_add_stack(profile, 0, frame),
                                        .thread = profile_add_thread(profile, (struct thread){.tid = i})});
    }
    struct file_writer *writer = file_writer_create(profile);
    byte_buffer file = {0};
    file_writer_add(writer, profile->samples.items, MANY, &file);
    uint64_t seed = 1;
    name_frames(profile, &seed, 2);
    for (uint32_t i = 1; i <= MANY; i += 2)
        profile->threads.items[i].name = profile_add_text(profile, "renamed");
    for (int call = 0; call < 6; call++)
        file_writer_add(writer, NULL, 0, &file);
    file_writer_destroy(writer);

    AUTO_PROFILE struct profile *copy = read_or_fail(bytes_of(&file));
    profile_finish(profile);
    assert_int_equal(copy->samples.count, MANY);
    assert_same_samples(profile, 0, copy, true);
    buffer_free(&file);
}

static void each_segment_opens_alone(void **state)
{
    byte_buffer file = {0};
    AUTO_PROFILE struct profile *profile = record_profile(7, 9, 30, &file);
    struct chunk_header header;
    size_t segments = 0;
    for (size_t start = 0, end = 0; next_chunk(&file, &end, &header); start = end) {
        if (header.type != CHUNK_START || !segments++)
            continue;
        AUTO_PROFILE struct profile *tail =
            read_or_fail((struct bytes){file.items + start, file.count - start});
        assert_int_equal(tail->samples.count, 90 * (4 - segments));
        assert_same_samples(profile, 90 * (segments - 1), tail, true);
        assert_true(has_note(tail, "earlier part") && has_note(tail, "Note 0.") &&
                    !has_note(tail, "missing,"));
    }
    assert_int_equal(segments, 3);
    buffer_free(&file);
}

static void a_steady_program_costs_few_bytes_and_little_repetition(void **state)
{
    enum { SAMPLES = 600000 };
    AUTO_PROFILE struct profile *profile = profile_create("test");
    uint64_t seed = 1;
    grow_profile(profile, &seed, 2000);
    name_frames(profile, &seed, 1);
    for (int64_t i = 0; i < SAMPLES; i++) {
        stack_id stack = profile->samples.items[i % 2000].stack;
        VECTOR_PUSH(&profile->samples,
                    {i * PERIOD + random_below(&seed, 4000), PERIOD, stack, 1, 0, 0, QUALITY_EXACT});
    }
    byte_buffer file = write_whole(profile);
    struct chunk_header header;
    size_t stack_rows = 0, first_segment_rows = 0;
    for (size_t offset = 0; next_chunk(&file, &offset, &header);) {
        stack_rows += header.type == CHUNK_STACKS ? header.rows : 0;
        first_segment_rows = header.segment == 1 ? stack_rows : first_segment_rows;
    }
    assert_true(header.segment >= 3);
    assert_in_range(stack_rows - first_segment_rows, 1, SAMPLES / 16 + first_segment_rows);
    assert_in_range(file.count, 1, SAMPLES * 3 / 2);
    AUTO_PROFILE struct profile *copy = read_or_fail(bytes_of(&file));
    assert_same_profile(profile, copy);
    buffer_free(&file);
}

static void a_stream_is_read_as_it_arrives(void **state)
{
    byte_buffer file = {0};
    AUTO_PROFILE struct profile *profile = record_profile(3, 5, 20, &file);
    AUTO_PROFILE struct profile *copy = profile_create("wick");
    struct file_reader *reader = file_reader_create(copy);
    struct bytes input = {file.items, 0};
    size_t growths = 0;
    for (size_t i = 0; i < file.count; i++) {
        size_t before = copy->samples.count;
        input.size++;
        assert_null(file_reader_consume(reader, &input));
        growths += copy->samples.count > before;
    }
    assert_int_equal(growths, 5);
    assert_null(file_reader_finish(reader, input));
    assert_same_profile(profile, copy);
    file_reader_destroy(reader);
    buffer_free(&file);
}

static void a_loaded_profile_still_stores_equal_stacks_once(void **state)
{
    byte_buffer file = {0};
    profile_destroy(record_profile(5, 2, 200, &file));
    AUTO_PROFILE struct profile *copy = read_or_fail(bytes_of(&file));
    for (size_t id = copy->stacks.count - 1; id; id--)
        assert_int_equal(profile_add_stack(copy, copy->stacks.items[id].parent, copy->stacks.items[id].frame),
                         id);
    buffer_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_profiles_survive_and_rewrite_to_the_same_bytes),
        cmocka_unit_test(an_empty_profile_survives),
        cmocka_unit_test(extremes_survive),
        cmocka_unit_test(late_changes_reach_the_file_without_an_end),
        cmocka_unit_test(changes_among_very_many_rows_arrive_in_turn),
        cmocka_unit_test(each_segment_opens_alone),
        cmocka_unit_test(a_steady_program_costs_few_bytes_and_little_repetition),
        cmocka_unit_test(a_stream_is_read_as_it_arrives),
        cmocka_unit_test(a_loaded_profile_still_stores_equal_stacks_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

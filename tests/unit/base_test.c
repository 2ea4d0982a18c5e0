#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/index.h"
#include "base/seccomp_status.h"

#include <errno.h>
#include <setjmp.h>

#include <cmocka.h>

#define CURSOR(...) \
    cursor_over((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

static void vector_keeps_its_items_while_it_grows(void **state)
{
    u32_vector numbers = {0};
    for (uint32_t i = 0; i < 1000; i++)
        VECTOR_PUSH(&numbers, i * 3);
    uint32_t expected = 0;
    VECTOR_EACH (number, &numbers) {
        assert_int_equal(*number, expected);
        expected += 3;
    }
    assert_int_equal(expected, 3000);
    VECTOR_FREE(&numbers);
    assert_int_equal(numbers.count, 0);
}

static void vector_cover_zeroes_only_what_it_adds(void **state)
{
    u32_vector numbers = {0};
    memset(VECTOR_EXTEND(&numbers, 4), 0xff, 4 * sizeof(uint32_t));
    numbers.count = 1;
    VECTOR_COVER(&numbers, 3);
    VECTOR_COVER(&numbers, 2);
    assert_int_equal(numbers.count, 3);
    assert_memory_equal(numbers.items, ((uint32_t[]){UINT32_MAX, 0, 0}), 3 * sizeof(uint32_t));
    VECTOR_FREE(&numbers);
}

static struct index_slot *slot_of(const struct index *index, uint32_t hash, uint32_t id)
{
    INDEX_PROBE (slot, index, hash)
        if (slot->id == id)
            return slot;
    return NULL;
}

// Few distinct hashes, all near the table's end, make long runs that wrap around.
static uint32_t crowded_hash(uint32_t id)
{
    return UINT32_MAX - id % 37;
}

static void index_agrees_with_a_plain_set(void **state)
{
    enum { IDS = 300 };
    bool is_present[IDS + 1] = {0};
    struct index index = {0};
    assert_null(slot_of(&index, 0, 1));
    for (uint32_t step = 0; step < 2000; step++) {
        uint32_t id = hash_u64(step) % IDS + 1;
        if (is_present[id])
            index_remove(&index, slot_of(&index, crowded_hash(id), id));
        else
            index_add(&index, crowded_hash(id), id);
        is_present[id] = !is_present[id];

        uint32_t count = 0;
        for (uint32_t other = 1; other <= IDS; other++) {
            assert_int_equal(slot_of(&index, crowded_hash(other), other) != NULL, is_present[other]);
            count += is_present[other];
        }
        assert_int_equal(index.count, count);
    }
    index_free(&index);
}

static void reserved_index_does_not_move(void **state)
{
    for (uint32_t count = 1; count < 200; count++) {
        struct index index = {0};
        index_reserve(&index, count);
        const struct index_slot *slots = index.slots;
        for (uint32_t id = 1; id <= count; id++)
            index_add(&index, hash_u64(id), id);
        assert_ptr_equal(index.slots, slots);
        index_free(&index);
    }
}

static void arena_aligns_and_never_moves(void **state)
{
    struct arena arena = {0};
    const char *first = arena_text(&arena, "first and more", 5);
    for (size_t size = 1; size < 4 * MIB; size = size * 3 + 1) {
        void *block = arena_take(&arena, size, 16);
        assert_int_equal((uintptr_t)block % 16, 0);
        memset(block, 0xee, size);
    }
    assert_string_equal(first, "first");
    arena_free(&arena);
    assert_string_equal(arena_text(&arena, "again", 5), "again");
    arena_free(&arena);
}

static void cursor_reads_little_endian_and_its_failure_sticks(void **state)
{
    struct cursor cursor = CURSOR(0x34, 0x12, 0x78, 0x56, 0x34, 0x12, 7, 8);
    assert_int_equal(cursor_u16(&cursor), 0x1234);
    assert_int_equal(cursor_u32(&cursor), 0x12345678);
    assert_false(cursor.failed);
    assert_int_equal(cursor_u32(&cursor), 0);
    cursor_seek(&cursor, 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_int_equal(cursor.position, 6);
    assert_int_equal(cursor_left(&cursor), 0);
}

static void cursor_refuses_a_size_that_would_wrap(void **state)
{
    struct cursor cursor = CURSOR(1, 2, 3);
    cursor_seek(&cursor, 2);
    assert_null(cursor_take(&cursor, UINT64_MAX));
    assert_true(cursor.failed);
}

static void cursor_reads_leb128(void **state)
{
    struct cursor cursor = CURSOR(0xb9, 0x64, 0x7e, 0xff, 0x7e, 0xff, 0x00);
    assert_int_equal(cursor_uleb(&cursor), 12857);
    assert_int_equal(cursor_sleb(&cursor), -2);
    assert_int_equal(cursor_sleb(&cursor), -129);
    assert_int_equal(cursor_sleb(&cursor), 127);
    assert_false(cursor.failed);

    struct cursor cut = CURSOR(0xff, 0xff);
    assert_int_equal(cursor_uleb(&cut), 0);
    assert_true(cut.failed);
    struct cursor endless = CURSOR(0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01);
    assert_int_equal(cursor_uleb(&endless), 0);
    assert_true(endless.failed);
}

static void cursor_text_needs_its_terminator(void **state)
{
    struct cursor cursor = CURSOR('o', 'k', 0, 'n', 'o');
    assert_string_equal(cursor_text(&cursor), "ok");
    assert_string_equal(cursor_text(&cursor), "");
    assert_true(cursor.failed);
}

static void leb128_survives_a_round_trip_at_every_width(void **state)
{
    byte_buffer buffer = {0};
    for (unsigned bits = 0; bits < 64; bits++)
        buffer_uleb(&buffer, UINT64_MAX >> bits);
    struct cursor cursor = cursor_over((struct bytes){buffer.items, buffer.count});
    for (unsigned bits = 0; bits < 64; bits++)
        assert_int_equal(cursor_uleb(&cursor), UINT64_MAX >> bits);
    assert_int_equal(cursor.position, buffer.count);
    buffer_free(&buffer);
}

static void error_gathers_context_and_keeps_its_cause(void **state)
{
    struct error *error = error_hint(error_os(ENOENT, "chunk %d", 7), "try %s", "again");
    error = error_wrap(error, "opening %s", "run.wick");
    assert_string_equal(error->message, "opening run.wick: chunk 7: No such file or directory");
    assert_string_equal(error->hint, "try again");
    assert_int_equal(error->kind, ERROR_OS);
    assert_int_equal(error->os_code, ENOENT);
    error_free(error);
    assert_null(error_hint(error_wrap(NULL, "context"), "hint"));
}

static void a_new_filter_shows_also_where_the_kernel_does_not_count_them(void **state)
{
    uint32_t none = seccomp_filters_in("\nNoNewPrivs:\t1\nSeccomp:\t0\n");
    uint32_t containers = seccomp_filters_in("\nNoNewPrivs:\t0\nSeccomp:\t2\n");
    uint32_t own = seccomp_filters_in("\nNoNewPrivs:\t1\nSeccomp:\t2\n");
    assert_true(seccomp_filters_have_grown(none, containers) && seccomp_filters_have_grown(containers, own));
    assert_false(seccomp_filters_have_grown(none, none) || seccomp_filters_have_grown(own, own));
    assert_false(seccomp_filters_have_grown(1, own)); // as an older library counts
    assert_true(seccomp_filters_have_grown(1, seccomp_filters_in("\nSeccomp:\t2\nSeccomp_filters:\t2\n")));
    assert_true(seccomp_filters_have_grown(1, seccomp_filters_in("\nSeccomp:\t1\n")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_keeps_its_items_while_it_grows),
        cmocka_unit_test(vector_cover_zeroes_only_what_it_adds),
        cmocka_unit_test(index_agrees_with_a_plain_set),
        cmocka_unit_test(reserved_index_does_not_move),
        cmocka_unit_test(arena_aligns_and_never_moves),
        cmocka_unit_test(cursor_reads_little_endian_and_its_failure_sticks),
        cmocka_unit_test(cursor_refuses_a_size_that_would_wrap),
        cmocka_unit_test(cursor_reads_leb128),
        cmocka_unit_test(cursor_text_needs_its_terminator),
        cmocka_unit_test(leb128_survives_a_round_trip_at_every_width),
        cmocka_unit_test(error_gathers_context_and_keeps_its_cause),
        cmocka_unit_test(a_new_filter_shows_also_where_the_kernel_does_not_count_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

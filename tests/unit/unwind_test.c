#include "ingest/address_space.h"
#include "ingest/modules.h"
#include "unwind/cfi_row.h"
#include "unwind/go_table.h"
#include "unwind/guide.h"

#include <setjmp.h>

#include <cmocka.h>

static bool get_register(struct cfi_world *world, unsigned number, uint64_t *value)
{
    *value = 0x1000 * number;
    return number != 3;
}

static bool get_word(struct cfi_world *world, uint64_t address, uint64_t *value)
{
    *value = address + 0x1122334400000000;
    return address != 0;
}

static bool evaluate(const char *code, size_t size, uint64_t *result)
{
    struct cfi_rule rule = {.expression = (const uint8_t *)code, .expression_size = (uint32_t)size};
    return cfi_evaluate(&rule, NULL, &(struct cfi_world){get_register, get_word}, result);
}

#define ASSERT_VALUE(code, expected)                            \
    do {                                                        \
        uint64_t result;                                        \
        assert_true(evaluate(code, sizeof(code) - 1, &result)); \
        assert_int_equal(result, expected);                     \
    } while (0)
#define ASSERT_FAULT(code) assert_false(evaluate(code, sizeof(code) - 1, &(uint64_t){0}))

static void expressions_compute(void **state)
{
    ASSERT_VALUE("\x77\x78\x06\x23\x08", 0x1122334400007000);             // *(rsp - 8) + 8
    ASSERT_VALUE("\x77\x08\x80\x0b\x3f\x1a\x3b\x2a\x33\x24\x22", 0x7010); // a PLT entry after its push
    ASSERT_VALUE("\x77\x08\x80\x06\x3f\x1a\x3b\x2a\x33\x24\x22", 0x7008); // and before
    ASSERT_VALUE("\x09\xf8\x32\x1b", (uint64_t)-4);                       // -8 / 2
    ASSERT_VALUE("\x0b\x00\x80\x34\x26", (uint64_t)-2048);                // -32768 >> 4
    ASSERT_VALUE("\x31\x32\x33\x17\x1c\x1e", (uint64_t)-3);               // 1 2 3 rot: 3 * (1 - 2)
    ASSERT_VALUE("\x37\x31\x28\x01\x00\x39", 7);                          // a branch over a 9
    ASSERT_VALUE("\x76\x00\x94\x02", 0x6000);                             // two bytes at rbp
}

static void faulty_expressions_fail(void **state)
{
    ASSERT_FAULT("");
    ASSERT_FAULT("\x22");             // nothing to add
    ASSERT_FAULT("\x31\x30\x1b");     // 1 / 0
    ASSERT_FAULT("\x73\x00");         // an unknown register
    ASSERT_FAULT("\x30\x06");         // unknown memory
    ASSERT_FAULT("\x2f\xfd\xff");     // a loop
    ASSERT_FAULT("\x31\x2f\xfc\xff"); // a loop that pushes
    ASSERT_FAULT("\x0c\x01");         // cut short
}

static void a_new_mapping_replaces_just_what_it_covers(void **state)
{
    enum { SIZE = 64, MODULES = 5 };
    struct code_module modules[MODULES] = {0};
    struct unwind_module *expected[SIZE] = {0};
    address_space space = {0}, copy = {0};
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t start = hash_u64(round) % SIZE, length = 1 + hash_u64(~round) % 12,
                 end = MIN(start + length, SIZE);
        struct unwind_module *module = &modules[round % MODULES].unwind;
        address_space_add(&space, (struct unwind_mapping){start, end, 0, module});
        for (uint64_t address = 0; address < SIZE; address++) {
            expected[address] = address >= start && address < end ? module : expected[address];
            const struct unwind_mapping *found = unwind_space_find(address_space_view(&space), address);
            assert_ptr_equal(found ? found->module : NULL, expected[address]);
        }
    }
    address_space_copy(&copy, &space);
    address_space_clear(&space);
    address_space_clear(&copy);
    for (size_t i = 0; i < MODULES; i++)
        assert_int_equal(modules[i].users, 0);
}

// Of one function, from 0x1000 to 0x1010, which has no frame.
static const struct go_table *one_go_function(struct unwind_module *module)
{
    static const uint32_t functions[14] = {0x1000, 12, 0x1010, /* its record */ 0x1000, [7] = 1};
    static const struct go_table table = {GO_1_20,
                                          .instruction_unit = 1,
                                          .count = 1,
                                          .names = {(const uint8_t *)"main.f", 7},
                                          .values = {(const uint8_t *)"\0\2\x10", 4},
                                          .functions = {(const uint8_t *)functions, sizeof functions}};
    return &table;
}

static struct bytes no_code(struct unwind_module *module, uint64_t offset)
{
    return (struct bytes){0};
}

static enum unwind_end step_as_usual(struct unwind_guide *guide, struct unwind_walk *walk,
                                     struct unwind_state *caller)
{
    return unwind_step(walk, caller);
}

static void a_zero_is_not_the_end_of_a_goroutines_stack(void **state)
{
    static const struct unwind_module_methods methods = {.code_at = no_code, .go_table = one_go_function};
    static const uint64_t stack[] = {0x1008, 0};
    static struct unwind_cache cache;
    struct unwind_mapping mapping = {0x1000, 0x2000, 0, &(struct unwind_module){&methods, .id = 1}};
    struct unwind_guide *guides[] = {NULL, &(struct unwind_guide){step_as_usual}};
    struct unwind_frame frames[2 * UNWIND_GUIDE_ROOM];
    for (size_t i = 0; i < COUNT_OF(guides); i++) {
        struct unwind_walk walk = {.cpu = &unwind_x86_64,
                                   .cache = &cache,
                                   .space = {&mapping, 1, guides[i]},
                                   .memory = {0x8000, {(const uint8_t *)stack, sizeof stack}, NULL},
                                   .frames = frames,
                                   .capacity = COUNT_OF(frames),
                                   .state = {.pc = 0x1004, .sp = 0x8000}};
        assert_int_equal(unwind_walk(&walk), UNWIND_BAD_FRAME);
        assert_int_equal(walk.count, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(faulty_expressions_fail),
        cmocka_unit_test(a_new_mapping_replaces_just_what_it_covers),
        cmocka_unit_test(a_zero_is_not_the_end_of_a_goroutines_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The Arm64 walker on a small program that is laid out here, so that any host can run it.
#include "base/buffer.h"
#include "ingest/stack_walker.h"
#include "unwind/arm64.h"
#include "unwind/frame_search.h"
#include "unwind/link_search.h"

#include <setjmp.h>

#include <cmocka.h>

// Where each function starts, in instructions.
enum {
    START = 1,
    MAIN = START + 4,
    WORK = MAIN + 6,
    LEAF = WORK + 8,
    FAT = LEAF + 2,
    FIRST_STUB = FAT + 7,
    STUB = FIRST_STUB + 5,
    SIGNAL_RETURN = STUB + 5,
    CLONE = SIGNAL_RETURN + 2,
    ENDLESS = CLONE + 8,
    END = ENDLESS + 1,
};

#define CALL(from, to) (0x94000000 | (((to) - (from)) & 0x3ffffff))
#define RET 0xd65f03c0

// clang-format off
static const uint32_t code[END] = {
    [START] = 0xd280001d,       // mov x29, #0
    0xd280001e,                 // mov x30, #0
    CALL(START + 2, MAIN),
    0xd4200000,                 // brk #0
    [MAIN] = 0xa9bd7bfd,        // stp x29, x30, [sp, #-48]!
    0x910003fd,                 // mov x29, sp
    CALL(MAIN + 2, WORK),
    0xd63f0260,                 // blr x19
    0xa8c37bfd,                 // ldp x29, x30, [sp], #48
    RET,
    [WORK] = 0xd503233f,        // paciasp
    0xa9be7bfd,                 // stp x29, x30, [sp, #-32]!
    0x910003fd,                 // mov x29, sp
    CALL(WORK + 3, STUB),
    0x91000400,                 // add x0, x0, #1
    0xa8c27bfd,                 // ldp x29, x30, [sp], #32
    0xd50323bf,                 // autiasp
    RET,
    [LEAF] = ARM64_SVC,
    RET,
    [FAT] = 0xd503233f,         // paciasp
    0xd14403ff,                 // sub sp, sp, #0x100000
    0xf90003fe,                 // str x30, [sp]
    CALL(FAT + 3, LEAF),
    0xf94003fe,                 // ldr x30, [sp]
    0x914403ff,                 // add sp, sp, #0x100000
    0xd65f0bff,                 // retaa
    [FIRST_STUB] = 0xa9bf7bf0,  // stp x16, x30, [sp, #-16]!
    0x90000010,                 // adrp x16, 0
    0xf9440211,                 // ldr x17, [x16, #0x800]
    0x91200210,                 // add x16, x16, #0x800
    0xd61f0220,                 // br x17
    [STUB] = 0x90000010,        // adrp x16, 0
    0xf9440611,                 // ldr x17, [x16, #0x808]
    0x91202210,                 // add x16, x16, #0x808
    0xd61f0220,                 // br x17
    0xd503201f,                 // nop
    [SIGNAL_RETURN] = ARM64_SET_CALL_NUMBER(139),
    ARM64_SVC,
    [CLONE] = ARM64_SVC,
    0xb4000040,                 // cbz x0, .+8
    RET,
    0xa8c103e1,                 // ldp x1, x0, [sp], #16
    0xd63f0020,                 // blr x1
    ARM64_SET_CALL_NUMBER(93),
    ARM64_SVC,
    0,
    [ENDLESS] = 0x14000000,     // b .
};
// clang-format on

#define BASE UINT64_C(0xaaaa00000000)
#define GENERATED UINT64_C(0xffff80000000)
#define TOP UINT64_C(0xfffff0000000)
#define AT(instruction) (BASE + (instruction)*UINT64_C(4))
#define SIGNED(address) ((address) | UINT64_C(0x002b) << 48)
#define MAIN_SP (TOP - 48)
#define WORK_SP (MAIN_SP - 32)

enum tables { NO_TABLES, EXACT_TABLES, BODY_TABLES }; // the last as LLVM wrote them before version 15

static byte_buffer described;
static struct cfi_range ranges[8];
static struct cfi_section section;
static uint64_t stack[(MIB + 8 * KIB) / 8], registers[CFI_REGISTER_COUNT];
static struct stack_walker walker;

static const struct cfi_section *find_frame(struct unwind_module *module, uint64_t offset,
                                            struct cfi_range *range)
{
    return cfi_find_range(&section, offset, range) ? &section : NULL;
}

static struct bytes code_at(struct unwind_module *module, uint64_t offset)
{
    return offset < sizeof code ? (struct bytes){(const uint8_t *)code + offset, sizeof code - offset}
                                : (struct bytes){0};
}

static const struct unwind_module_methods methods = {.find_frame = find_frame, .code_at = code_at};
static struct unwind_module program = {&methods, 1, UINT64_C(4) * START}, generated = {.id = 2};
static const struct unwind_mapping mappings[] = {{BASE, BASE + sizeof code, BASE, &program},
                                                 {GENERATED, GENERATED + KIB, GENERATED, &generated}};
static const struct unwind_space space = {.mappings = mappings, .count = COUNT_OF(mappings)};

static void append(const void *bytes, size_t size)
{
    memcpy(VECTOR_EXTEND(&described, size), bytes, size);
}

static void describe(uint64_t first, uint64_t end, const char *instructions, uint32_t size)
{
    append((uint32_t[]){20 + size, 0}, 8);
    append((uint64_t[]){first * 4, (end - first) * 4}, 16);
    append(instructions, size);
}
#define DESCRIBE(first, end, instructions) describe(first, end, instructions, sizeof(instructions) - 1)

static void put(uint64_t address, uint64_t value)
{
    stack[(address - (TOP - sizeof stack)) / 8] = value;
}

// The thread is in main, which has just called.
static void begin(enum tables tables)
{
    static const char common[] = "\x0c\0\0\0\xff\xff\xff\xff\x01\0\x04\x78\x1e\x0c\x1f\0";
    described.count = 0;
    append(common, sizeof common - 1);
    if (tables != NO_TABLES) {
        DESCRIBE(START, MAIN, "\x07\x1e");
        DESCRIBE(MAIN, WORK, "\x41\x0e\x30\x9d\x06\x9e\x05\x44\xde\xdd\x0e\0");
        if (tables == EXACT_TABLES)
            DESCRIBE(WORK, LEAF, "\x41\x2d\x41\x0e\x20\x9d\x04\x9e\x03\x44\xde\xdd\x0e\0\x41\x2d");
        else
            DESCRIBE(WORK, LEAF, "\x41\x2d\x42\x0c\x1d\x20\x9d\x04\x9e\x03");
        DESCRIBE(LEAF, FAT, "\0");
        DESCRIBE(FAT, FIRST_STUB, "\x41\x2d\x41\x0e\x80\x80\x40\x41\x9e\x80\x80\x08");
    }
    section = (struct cfi_section){
        .bytes = {described.items, described.count}, .is_debug_frame = true, .ranges = ranges};
    for (uint64_t position = 0; cfi_next_range(&section, &position, &ranges[section.range_count]);)
        section.range_count++;
    stack_walker_free(&walker);
    stack_walker_init(&walker, unwind_cpu_of(183));
    memset(stack, 0, sizeof stack);
    memset(registers, 0, sizeof registers);
    put(MAIN_SP + 8, AT(START + 3));
    registers[ARM64_SP] = registers[ARM64_FP] = MAIN_SP;
    registers[ARM64_LR] = AT(MAIN + 3);
}

// And now in work, which has called too.
static void enter_work(void)
{
    put(WORK_SP, MAIN_SP);
    put(WORK_SP + 8, SIGNED(AT(MAIN + 3)));
    registers[ARM64_SP] = registers[ARM64_FP] = WORK_SP;
    registers[ARM64_LR] = AT(WORK + 4);
}

static struct bytes stack_from(uint64_t sp)
{
    return (struct bytes){(const uint8_t *)stack + sizeof stack - (TOP - sp), TOP - sp};
}

// Twice, since the second walk finds its rules in the cache. `pcs` start with the thread's own.
static void assert_walk(enum unwind_end end, const uint64_t *pcs, size_t count)
{
    registers[ARM64_PC] = pcs[0];
    struct unwind_memory memory = {registers[ARM64_SP], stack_from(registers[ARM64_SP]), NULL};
    for (int round = 0; round < 2; round++) {
        struct stack_walk walk =
            stack_walker_walk(&walker, space, memory, unwind_state_of(walker.cpu, registers), registers);
        assert_int_equal(walk.frames.count, count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(walk.frames.items[i].pc, pcs[i]);
        assert_int_equal(walk.end, end);
    }
}
#define ASSERT_WALK(end, ...) \
    assert_walk(end, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))
#define ASSERT_WHOLE(...) ASSERT_WALK(UNWIND_WHOLE, __VA_ARGS__, AT(START + 3))

static void each_instruction_of_a_signed_function_has_its_caller(void **state)
{
    for (enum tables tables = NO_TABLES; tables <= BODY_TABLES; tables++)
        for (int done = 0; done < LEAF - WORK; done++) {
            begin(tables);
            if (done >= 2 && done <= 5)
                enter_work();
            if (done == 2)
                registers[ARM64_FP] = MAIN_SP;
            if (done == 1 || done == 2 || done == 3 || done == 6)
                registers[ARM64_LR] = SIGNED(AT(MAIN + 3));
            ASSERT_WHOLE(AT(WORK + done), AT(MAIN + 3));
        }
}

static void leaves_and_stubs_return_by_the_link_register(void **state)
{
    for (enum tables tables = NO_TABLES; tables <= BODY_TABLES; tables++) {
        begin(tables);
        enter_work();
        ASSERT_WHOLE(AT(LEAF), AT(WORK + 4), AT(MAIN + 3));
        for (int done = 0; done < 4; done++)
            ASSERT_WHOLE(AT(STUB + done), AT(WORK + 4), AT(MAIN + 3));
        for (int done = 0; done < 5; done++) {
            registers[ARM64_SP] = WORK_SP - (done ? 16 : 0);
            ASSERT_WHOLE(AT(FIRST_STUB + done), AT(WORK + 4), AT(MAIN + 3));
        }
    }
}

static void a_frame_too_large_for_the_cache_loses_its_signature_too(void **state)
{
    for (enum tables tables = NO_TABLES; tables <= EXACT_TABLES; tables++) {
        begin(tables);
        registers[ARM64_SP] = MAIN_SP - MIB;
        registers[ARM64_LR] = AT(FAT + 4);
        put(MAIN_SP - MIB, SIGNED(AT(MAIN + 4)));
        ASSERT_WHOLE(AT(LEAF), AT(FAT + 4), AT(MAIN + 4));
    }
}

static void the_signature_starts_where_the_addresses_end(void **state)
{
    for (int bits = 36; bits <= 52; bits++) {
        struct unwind_mapping vdso = {.end = (UINT64_C(1) << bits) - 64 * MIB};
        assert_int_equal(unwind_space_address_mask((struct unwind_space){&vdso, 1, NULL}),
                         (UINT64_C(1) << bits) - 1);
    }
}

static void a_signal_can_interrupt_a_leaf(void **state)
{
    begin(EXACT_TABLES);
    enter_work();
    uint64_t frame = WORK_SP - 4704;
    registers[ARM64_PC] = AT(LEAF + 1);
    for (uint64_t number = 0; number <= ARM64_PC; number++)
        put(frame + 312 + 8 * number, registers[number]);
    registers[ARM64_SP] = frame;
    registers[ARM64_FP] = WORK_SP - 16;
    registers[ARM64_LR] = AT(SIGNAL_RETURN);
    ASSERT_WHOLE(AT(LEAF), AT(SIGNAL_RETURN), AT(LEAF + 1), AT(WORK + 4), AT(MAIN + 3));
    for (int done = 0; done < 2; done++)
        ASSERT_WHOLE(AT(SIGNAL_RETURN + done), AT(LEAF + 1), AT(WORK + 4), AT(MAIN + 3));
}

static void a_new_thread_does_not_have_its_parents_callers(void **state)
{
    begin(EXACT_TABLES);
    ASSERT_WALK(UNWIND_WHOLE, AT(CLONE + 1));
    registers[0] = 1234;
    ASSERT_WHOLE(AT(CLONE + 1), AT(MAIN + 3));
    registers[ARM64_LR] = AT(CLONE + 5);
    ASSERT_WALK(UNWIND_WHOLE, AT(LEAF), AT(CLONE + 5));
}

static void generated_code_may_keep_its_frame_record_anywhere(void **state)
{
    for (enum tables tables = NO_TABLES; tables <= EXACT_TABLES; tables++) {
        begin(tables);
        registers[ARM64_SP] = registers[ARM64_FP] = MAIN_SP - 96;
        registers[ARM64_LR] = GENERATED + 8;
        put(MAIN_SP - 96, MAIN_SP);
        put(MAIN_SP - 88, SIGNED(AT(MAIN + 4)));
        ASSERT_WHOLE(GENERATED + 16, AT(MAIN + 4));
    }
}

static void no_caller_is_passed_over_for_code_that_cannot_be_followed(void **state)
{
    begin(EXACT_TABLES);
    enter_work();
    put(WORK_SP + 8, AT(MAIN + 4)); // called through a pointer, so that the frame pointer looks right
    ASSERT_WALK(UNWIND_NO_RULE, AT(ENDLESS));
}

static uint64_t read_slot(uint32_t tid, uint64_t address)
{
    return address == BASE + 0x808 ? AT(LEAF) : 0;
}

static void a_blocked_leafs_caller_is_found_or_left_open(void **state)
{
    for (enum tables tables = EXACT_TABLES; tables <= BODY_TABLES; tables++) {
        begin(tables);
        enter_work();
        struct unwind_frame leaf = {AT(LEAF + 1), WORK_SP, AT(LEAF + 1) - BASE, &program};
        struct link_search search = {walker.cache, space, leaf, stack_from(WORK_SP), read_slot, 0};
        assert_int_equal(link_search_start(walker.cpu, walker.cache, &leaf), WORK_SP);
        assert_int_equal(link_search_run(&search).link, AT(WORK + 4));

        struct unwind_frame work = {AT(WORK + 4), WORK_SP, AT(WORK + 4) - 1 - BASE, &program};
        struct frame_search plan;
        assert_true(frame_search_plan(walker.cpu, &work, &plan));
        struct bytes place = {stack_from(plan.address).data, plan.size};
        assert_int_equal(frame_search_run(walker.cpu, space, &plan, place), WORK_SP);

        put(WORK_SP + 8, AT(MAIN + 4));
        put(WORK_SP + 24, AT(MAIN + 3)); // left by a call that has returned
        assert_int_equal(link_search_run(&search).link, 0);
    }
}

static int free_all(void **state)
{
    stack_walker_free(&walker);
    buffer_free(&described);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_of_a_signed_function_has_its_caller),
        cmocka_unit_test(leaves_and_stubs_return_by_the_link_register),
        cmocka_unit_test(a_frame_too_large_for_the_cache_loses_its_signature_too),
        cmocka_unit_test(the_signature_starts_where_the_addresses_end),
        cmocka_unit_test(a_signal_can_interrupt_a_leaf),
        cmocka_unit_test(a_new_thread_does_not_have_its_parents_callers),
        cmocka_unit_test(generated_code_may_keep_its_frame_record_anywhere),
        cmocka_unit_test(no_caller_is_passed_over_for_code_that_cannot_be_followed),
        cmocka_unit_test(a_blocked_leafs_caller_is_found_or_left_open),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}

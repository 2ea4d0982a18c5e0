// Each test lays out a function and its unwind codes, then a stack as the CPU would have left it.
#include "unwind/pe_unwind.h"
#include "unwind/walker.h"
#include "unwind/x86_64.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <string.h>

enum { BASE = 0x400000, STACK = 0x7000, TABLE = 0x800, CODES = 0x900, CODES_APART = 0x40 };
// The thread's first function makes one call, and is its only caller.
enum { FIRST = 0x100, RETURN = FIRST + 6, TESTED = 0x200, OTHER = 0x300, DWARF_RBX = 3 };

static uint8_t image[0x1000];
static uint64_t stack[0x400], registers[CFI_REGISTER_COUNT];
static struct unwind_cache cache;

static struct bytes bytes_at(struct pe_unwind_module *module, uint64_t offset)
{
    return offset < sizeof image ? (struct bytes){image + offset, sizeof image - offset} : (struct bytes){0};
}

static struct pe_unwind_module program = {{&pe_unwind_methods, 0, 0}, bytes_at, TABLE, 0};

static uint32_t add_function(uint32_t start, const char *code, size_t size, const char *codes,
                             size_t codes_size)
{
    uint32_t entry[] = {start, start + (uint32_t)size, CODES + program.table_size / 12 * CODES_APART};
    memcpy(image + start, code, size);
    memcpy(image + entry[2], codes, codes_size);
    memcpy(image + TABLE + program.table_size, entry, sizeof entry);
    program.table_size += sizeof entry;
    return entry[2] + (uint32_t)codes_size;
}
#define FUNCTION(start, code, codes) add_function(start, code, sizeof(code) - 1, codes, sizeof(codes) - 1)

static int start_image(void **state)
{
    memset(image, 0xcc, sizeof image);
    program.table_size = 0;
    program.unwind.id++;
    // sub $40, %rsp; call *%rax; int3
    FUNCTION(FIRST, "\x48\x83\xec\x28\xff\xd0\xcc", "\1\4\1\0\4\x42");
    return 0;
}

// The stack has the return address `depth` bytes above the stack pointer, and the first frame above that.
static void lay_stack(uint64_t depth)
{
    memset(stack, 0x77, sizeof stack);
    stack[depth / 8] = BASE + RETURN;
    stack[depth / 8 + 6] = 0;
    registers[DWARF_RSP] = STACK;
}

static struct unwind_frame frames[8];
static struct unwind_walk walk;

static enum unwind_end walk_from(uint64_t offset)
{
    static const struct unwind_mapping mapping = {BASE, BASE + sizeof image, BASE, &program.unwind};
    registers[DWARF_RIP] = BASE + offset;
    walk = (struct unwind_walk){.cpu = &unwind_x86_64,
                                .cache = &cache,
                                .space = {.mappings = &mapping, .count = 1},
                                .memory = {STACK, {(uint8_t *)stack, sizeof stack}, NULL},
                                .registers = registers,
                                .frames = frames,
                                .capacity = COUNT_OF(frames),
                                .state = unwind_state_of(&unwind_x86_64, registers)};
    return unwind_walk(&walk);
}

#define ASSERT_WHOLE(start, frame_count)                              \
    do {                                                              \
        assert_int_equal(walk_from(start), UNWIND_WHOLE);             \
        assert_int_equal(walk.count, frame_count);                    \
        assert_int_equal(frames[(frame_count)-1].offset, RETURN - 1); \
    } while (0)
#define ASSERT_DEPTH(start, depth) \
    do {                           \
        lay_stack(depth);          \
        ASSERT_WHOLE(start, 2);    \
    } while (0)

// push %rsi; push %r12; sub $32, %rsp; nop
#define PROLOGUE "\x56\x41\x54\x48\x83\xec\x20\x90"
#define PROLOGUE_CODES "\7\3\0\7\x32\3\xc0\1\x60"
// add $32, %rsp; pop %r12; pop %rsi
#define EPILOGUE "\x48\x83\xc4\x20\x41\x5c\x5e"

static void every_instruction_finds_its_caller(void **state)
{
    FUNCTION(TESTED, PROLOGUE EPILOGUE "\xc3", "\1" PROLOGUE_CODES);
    static const uint8_t depths[][2] = {{0, 0},  {1, 8},   {3, 16}, {7, 48},
                                        {8, 48}, {12, 16}, {14, 8}, {15, 0}};
    for (size_t i = 0; i < COUNT_OF(depths); i++)
        ASSERT_DEPTH(TESTED + depths[i][0], depths[i][1]);
}

static void epilogues_end_in_many_ways(void **state)
{
    static const char *const ends[] = {"\xf3\xc3", "\x48\xff\xe1", "\xff\x25\1\1\1\1",
                                       "\xeb\x60", "\xeb\xef",     "\xc5\xf8\x77\xc3"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        start_image(state);
        FUNCTION(TESTED, PROLOGUE EPILOGUE "......", "\1" PROLOGUE_CODES);
        memcpy(image + TESTED + 15, ends[i], strlen(ends[i]));
        ASSERT_DEPTH(TESTED + 12, 16);
        ASSERT_DEPTH(TESTED + 15, 0);
    }
}

static void other_jumps_keep_the_frame(void **state)
{
    // Through a register as a switch does, through memory as an interpreter does, back, and to a cold part.
    FUNCTION(TESTED, PROLOGUE "\xff\xe0\xff\x20\xeb\xf9\xe9\xed\0\0\0", "\1" PROLOGUE_CODES);
    FUNCTION(OTHER, "\x90\x0f\x0b", "\1\0\1\0\0\x52");
    for (uint64_t offset = 8; offset <= 14; offset += 2)
        ASSERT_DEPTH(TESTED + offset, 48);
    ASSERT_DEPTH(OTHER, 48);
}

static void large_frames_and_later_versions_are_read(void **state)
{
    FUNCTION(TESTED, "\x90\x90\x90", "\2\1\6\0\1\x16\0\6\1\x68\2\0\1\1\x40\0");
    FUNCTION(OTHER, "\x90\x90\x90", "\1\1\6\0\1\x69\0\0\0\0\1\x11\0\x10\0\0");
    ASSERT_DEPTH(TESTED + 1, 0x200);
    ASSERT_DEPTH(OTHER + 1, 0x1000);
}

static void a_chained_part_adds_to_its_parent(void **state)
{
    FUNCTION(TESTED, PROLOGUE, "\1" PROLOGUE_CODES);
    uint32_t end = FUNCTION(OTHER, "\x53\x90\x90", "\x21\1\1\0\1\x30\0\0"); // push %rbx
    memcpy(image + end, image + TABLE + 12, 12);
    ASSERT_DEPTH(OTHER, 48);
    ASSERT_DEPTH(OTHER + 1, 56);

    // An entry may also point at another in the table.
    program.unwind.id++;
    memcpy(image + TABLE + 32, &(uint32_t){TABLE + 12 + 1}, 4);
    ASSERT_DEPTH(OTHER + 1, 48);
}

// The frame has grown by alloca, and its callee has saved the frame register in its caller's home space.
static void a_frame_register_is_recovered(void **state)
{
    static const uint8_t numbers[][2] = {{5, DWARF_RBP}, {3, DWARF_RBX}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        start_image(state);
        // The register is pushed, 64 bytes are taken, and it then points 32 bytes into those.
        uint32_t end = FUNCTION(TESTED, "\x90\x90\x90\xff\xd0\x90", "\1\3\3\x20\3\3\2\x72\1\0");
        image[end - 7] |= numbers[i][0];
        image[end - 1] = (uint8_t)(numbers[i][0] << 4);
        end = FUNCTION(OTHER, "\x90\x90\x90", "\1\1\3\0\1\4\3\0\1\x12");
        image[end - 5] |= (uint8_t)(numbers[i][0] << 4);
        registers[numbers[i][1]] = STACK + 400 - 40;
        ASSERT_DEPTH(TESTED + 3, 400);

        image[OTHER + 0x80] = 0xc3; // a leaf keeps it
        stack[0] = BASE + TESTED + 5;
        ASSERT_WHOLE(OTHER + 0x80, 3);

        stack[2] = BASE + TESTED + 5;
        stack[3] = registers[numbers[i][1]];
        registers[numbers[i][1]] = 1;
        ASSERT_WHOLE(OTHER + 1, 3);
    }
}

static void a_machine_frame_leads_to_what_was_interrupted(void **state)
{
    for (uint8_t has_code = 0; has_code < 2; has_code++) {
        start_image(state);
        FUNCTION(TESTED, PROLOGUE, "\1" PROLOGUE_CODES);
        image[FUNCTION(OTHER, "\x90\x90\x90", "\1\1\2\0\1\x12\0\x0a") - 1] |= (uint8_t)(has_code << 4);
        lay_stack(200);
        stack[2 + has_code] = BASE + TESTED + 1;
        stack[5 + has_code] = STACK + 192;
        ASSERT_WHOLE(OTHER + 1, 3);
        assert_int_equal(frames[1].offset, TESTED + 1);
    }
}

static void code_without_an_entry_is_traced(void **state)
{
    static const char code[] = "\x51\x50\x90\x58\x59\xc3\xeb\xfe"; // as MinGW's stack probe; then a loop
    memcpy(image + TESTED, code, sizeof code);
    ASSERT_DEPTH(TESTED, 0);
    ASSERT_DEPTH(TESTED + 2, 16);
    ASSERT_DEPTH(TESTED + 6, 0);
    stack[0] = BASE + FIRST + 2; // no call ends there
    assert_int_equal(walk_from(TESTED + 6), UNWIND_NO_RULE);
    assert_int_equal(walk.count, 1);
}

static void damaged_codes_invent_no_caller(void **state)
{
    FUNCTION(TESTED, PROLOGUE, "\3" PROLOGUE_CODES);
    FUNCTION(TESTED + 16, "\x90\x90", "\1\1\1\0\1\x0f");
    FUNCTION(TESTED + 32, "\x90\x90", "\1\1\1\0\1\1");
    uint32_t end = FUNCTION(TESTED + 48, "\x90\x90", "\x21\0\0\0"); // chained to itself
    memcpy(image + end, image + TABLE + 48, 12);
    for (uint64_t offset = 1; offset < 64; offset += 16) {
        lay_stack(0);
        registers[DWARF_RBP] = STACK;
        stack[1] = BASE + RETURN;
        assert_int_equal(walk_from(TESTED + offset), UNWIND_BAD_FRAME);
        assert_int_equal(walk.count, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_instruction_finds_its_caller, start_image),
        cmocka_unit_test_setup(epilogues_end_in_many_ways, start_image),
        cmocka_unit_test_setup(other_jumps_keep_the_frame, start_image),
        cmocka_unit_test_setup(large_frames_and_later_versions_are_read, start_image),
        cmocka_unit_test_setup(a_chained_part_adds_to_its_parent, start_image),
        cmocka_unit_test_setup(a_frame_register_is_recovered, start_image),
        cmocka_unit_test_setup(a_machine_frame_leads_to_what_was_interrupted, start_image),
        cmocka_unit_test_setup(code_without_an_entry_is_traced, start_image),
        cmocka_unit_test_setup(damaged_codes_invent_no_caller, start_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Call frame information: its header, descriptions, instructions and expressions.
#include "fuzz.h"
#include "unwind/cfi_row.h"

static bool get_register(struct cfi_world *world, unsigned number, uint64_t *value)
{
    (void)world;
    *value = (uint64_t)number << 60;
    return number < 17;
}

static bool get_word(struct cfi_world *world, uint64_t address, uint64_t *value)
{
    (void)world;
    *value = ~address;
    return address % 8 == 0;
}

static void evaluate(const struct cfi_rule *rule, const uint64_t *initial)
{
    uint64_t result;
    if (rule->kind == CFI_AT_EXPRESSION || rule->kind == CFI_IS_EXPRESSION)
        cfi_evaluate(rule, initial, &(struct cfi_world){get_register, get_word}, &result);
}

static void interpret(const struct cfi_section *section, const struct cfi_range *range)
{
    struct cfi_row row;
    if (!cfi_find_row(section, range, range->end - 1, &row))
        return;
    REQUIRE(row.return_column < CFI_REGISTER_COUNT);
    evaluate(&row.frame, NULL);
    for (size_t i = 0; i < CFI_REGISTER_COUNT; i++)
        evaluate(&row.registers[i], &range->start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    struct cfi_range range;
    for (int is_debug_frame = 0; is_debug_frame < 2; is_debug_frame++) {
        struct cfi_section section = {.bytes = input, .address = 0x2000, .is_debug_frame = is_debug_frame};
        for (uint64_t position = 0; cfi_next_range(&section, &position, &range);)
            interpret(&section, &range);
    }
    struct cfi_section indexed = {.bytes = input};
    if (cfi_read_header(input, 0x2000, &indexed) && cfi_find_range(&indexed, 0x2100, &range))
        interpret(&indexed, &range);
    evaluate(
        &(struct cfi_rule){.kind = CFI_IS_EXPRESSION, .expression_size = (uint32_t)size, .expression = data},
        NULL);
    return 0;
}

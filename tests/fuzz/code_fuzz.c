// Machine code, as each CPU's walker follows it. The input is the stack too, and a PE image's unwind data.
#include "fuzz.h"
#include "unwind/link_search.h"
#include "unwind/pe_unwind.h"

enum { CODE = 0x10000, STACK = 0x800000, MOST_PLACES = 16, PE_TABLE_SIZE = 36 };

static struct bytes input;
static const struct cfi_section no_tables;

static const struct cfi_section *find_frame(struct unwind_module *module, uint64_t offset,
                                            struct cfi_range *range)
{
    (void)module;
    return cfi_find_range(&no_tables, offset, range) ? &no_tables : NULL;
}

static struct bytes code_at(struct unwind_module *module, uint64_t offset)
{
    (void)module;
    return offset < input.size ? (struct bytes){input.data + offset, input.size - offset} : (struct bytes){0};
}

static uint64_t read_word(uint32_t tid, uint64_t address)
{
    return CODE + (address + tid) % 64;
}

static struct bytes image_bytes_at(struct pe_unwind_module *module, uint64_t offset)
{
    return code_at(&module->unwind, offset);
}

static void follow(const struct unwind_cpu *cpu, struct unwind_module *module, uint64_t offset)
{
    static struct unwind_cache cache;
    static uint32_t id;
    module->id = id = id % (1 << 22) + 1;
    struct unwind_mapping mapping = {CODE, CODE + input.size, CODE, module};
    struct unwind_frame frames[8];
    uint64_t registers[CFI_REGISTER_COUNT] = {0};
    registers[cpu->link_register] = registers[cpu->program_counter] = CODE + offset;
    registers[cpu->stack_pointer] = registers[cpu->frame_pointer] = STACK;
    struct unwind_walk walk = {.cpu = cpu,
                               .cache = &cache,
                               .space = {.mappings = &mapping, .count = 1},
                               .memory = {STACK, input, NULL},
                               .registers = registers,
                               .frames = frames,
                               .capacity = COUNT_OF(frames),
                               .state = unwind_state_of(cpu, registers)};
    unwind_walk(&walk);
    REQUIRE(walk.count >= 1 && walk.count <= COUNT_OF(frames));
    cpu->measure_frame(module, &(struct cfi_range){0, input.size, 0}, offset, &(struct unwind_frame_size){0});
    if (link_search_start(cpu, &cache, frames))
        link_search_run(&(struct link_search){&cache, walk.space, frames[0], input, read_word, 0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct unwind_module_methods methods = {.find_frame = find_frame, .code_at = code_at};
    struct unwind_module plain = {.methods = &methods};
    struct pe_unwind_module image = {{.methods = &pe_unwind_methods}, image_bytes_at, 0, PE_TABLE_SIZE};
    input = (struct bytes){data, size};
    for (uint64_t offset = 0; offset < size; offset += (size / MOST_PLACES | 3) + 1) {
        follow(&unwind_arm64, &plain, offset);
        follow(&unwind_x86_64, &plain, offset);
        follow(&unwind_x86_64, &image.unwind, offset);
    }
    return 0;
}

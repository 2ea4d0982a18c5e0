#include "symbol/kernel_lookup.h"

#include "base/memory.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// The one value of the map through which the program is asked and answers.
struct exchange {
    uint64_t address;
    char text[1016]; // "name+0xOFFSET/0xSIZE [module]", or the address if there is no name
};

struct kernel_lookup {
    int format_map, exchange_map, program;
    struct exchange exchange;
};

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

// The kernel wants every byte that a command does not use to be zero, which an initialiser does not promise.
#define ZEROED_ATTRIBUTES(name) \
    union bpf_attr name;        \
    memset(&(name), 0, sizeof(name))

static int create_map(uint32_t value_size, uint32_t flags)
{
    ZEROED_ATTRIBUTES(map);
    map.map_type = BPF_MAP_TYPE_ARRAY;
    map.key_size = sizeof(uint32_t);
    map.value_size = value_size;
    map.max_entries = 1;
    map.map_flags = flags;
    return bpf(BPF_MAP_CREATE, &map);
}

// Reads or writes the map's value, or with none, freezes the map.
static bool use_map(enum bpf_cmd command, int map, void *value)
{
    static const uint32_t key = 0;
    ZEROED_ATTRIBUTES(element);
    element.map_fd = (uint32_t)map;
    element.key = value ? (uintptr_t)&key : 0;
    element.value = (uintptr_t)value;
    return bpf(command, &element) == 0;
}

#define SET(reg, number)                                                       \
    {                                                                          \
        .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (reg), .imm = (number) \
    }
#define POINT_INTO(reg, map, offset)                                                                      \
    {.code = BPF_LD | BPF_DW | BPF_IMM, .dst_reg = (reg), .src_reg = BPF_PSEUDO_MAP_VALUE, .imm = (map)}, \
    {                                                                                                     \
        .imm = (offset)                                                                                   \
    }

static int load_program(const struct kernel_lookup *lookup)
{
    // bpf_snprintf(exchange.text, sizeof exchange.text, format, &exchange.address, 8); return 0;
    const struct bpf_insn code[] = {
        POINT_INTO(BPF_REG_1, lookup->exchange_map, offsetof(struct exchange, text)),
        SET(BPF_REG_2, sizeof lookup->exchange.text),
        POINT_INTO(BPF_REG_3, lookup->format_map, 0),
        POINT_INTO(BPF_REG_4, lookup->exchange_map, offsetof(struct exchange, address)),
        SET(BPF_REG_5, sizeof lookup->exchange.address),
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf},
        SET(BPF_REG_0, 0),
        {.code = BPF_JMP | BPF_EXIT},
    };
    ZEROED_ATTRIBUTES(program);
    program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT; // never attached, only run on request
    program.insns = (uintptr_t)code;
    program.insn_cnt = COUNT_OF(code);
    program.license = (uintptr_t) "Dual MIT/GPL";
    return bpf(BPF_PROG_LOAD, &program);
}

struct kernel_lookup *kernel_lookup_create(void)
{
    char format[8] = "%pS";
    struct kernel_lookup *lookup = NEW(struct kernel_lookup);
    lookup->format_map = create_map(sizeof format, BPF_F_RDONLY_PROG);
    lookup->exchange_map = create_map(sizeof lookup->exchange, 0);
    bool has_format = use_map(BPF_MAP_UPDATE_ELEM, lookup->format_map, format) &&
                      use_map(BPF_MAP_FREEZE, lookup->format_map, NULL);
    lookup->program = has_format ? load_program(lookup) : -1;
    if (lookup->program >= 0)
        return lookup;
    kernel_lookup_destroy(lookup);
    return NULL;
}

void kernel_lookup_destroy(struct kernel_lookup *lookup)
{
    if (!lookup)
        return;
    const int descriptors[] = {lookup->program, lookup->format_map, lookup->exchange_map};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    free(lookup);
}

const char *kernel_lookup_find(struct kernel_lookup *lookup, uint64_t address, uint64_t *start)
{
    struct exchange *exchange = &lookup->exchange;
    *exchange = (struct exchange){.address = address};
    ZEROED_ATTRIBUTES(run);
    run.test.prog_fd = (uint32_t)lookup->program;
    if (!use_map(BPF_MAP_UPDATE_ELEM, lookup->exchange_map, exchange) || bpf(BPF_PROG_TEST_RUN, &run) != 0 ||
        !use_map(BPF_MAP_LOOKUP_ELEM, lookup->exchange_map, exchange))
        return NULL;
    char *plus = strchr(exchange->text, '+');
    if (!plus)
        return NULL;
    *plus = '\0';
    *start = address - strtoull(plus + 1, NULL, 16);
    return exchange->text;
}

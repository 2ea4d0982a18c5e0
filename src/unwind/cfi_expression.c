// The part of DWARF's expression language that call frame information may use.
#include "base/cursor.h"
#include "unwind/cfi_row.h"

// DW_OP codes.
enum {
    OP_DEREF = 0x06,
    OP_CONST_1U = 0x08, // then 1 signed, 2 unsigned, and so on
    OP_CONST_8S = 0x0f,
    OP_CONST_U,
    OP_CONST_S,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROT,
    OP_ABS = 0x19,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_CONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRANCH,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LITERAL_0,
    OP_LITERAL_31 = 0x4f,
    OP_REGISTER_0 = 0x70,
    OP_REGISTER_31 = 0x8f,
    OP_REGISTER_X = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

enum { STACK_SIZE = 32, MAX_STEPS = 256 };

// Any fault sets `code.failed`.
struct evaluation {
    struct cursor code;
    struct cfi_world *world;
    uint64_t stack[STACK_SIZE];
    size_t depth;
};

static void require(struct evaluation *e, bool condition)
{
    e->code.failed |= !condition;
}

static void push(struct evaluation *e, uint64_t value)
{
    require(e, e->depth < STACK_SIZE);
    if (!e->code.failed)
        e->stack[e->depth++] = value;
}

static uint64_t peek(struct evaluation *e, size_t below_top)
{
    require(e, below_top < e->depth);
    return e->code.failed ? 0 : e->stack[e->depth - 1 - below_top];
}

static uint64_t pop(struct evaluation *e)
{
    uint64_t value = peek(e, 0);
    e->depth -= !e->code.failed;
    return value;
}

static uint64_t combine(struct evaluation *e, uint8_t operation)
{
    uint64_t right = pop(e), left = pop(e);
    int64_t signed_left = (int64_t)left, signed_right = (int64_t)right;
    switch (operation) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_XOR:
        return left ^ right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_DIV:
        require(e, right);
        return signed_right == -1 || !right ? -left : (uint64_t)(signed_left / signed_right);
    case OP_MOD:
        require(e, right);
        return right ? left % right : 0;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_SHRA:
        return (uint64_t)(signed_left >> MIN(right, 63));
    case OP_EQ:
        return left == right;
    case OP_NE:
        return left != right;
    case OP_GE:
        return signed_left >= signed_right;
    case OP_GT:
        return signed_left > signed_right;
    case OP_LE:
        return signed_left <= signed_right;
    case OP_LT:
        return signed_left < signed_right;
    default:
        require(e, false);
        return 0;
    }
}

static uint64_t read_constant(struct evaluation *e, uint8_t operation)
{
    unsigned size = 1U << ((operation - OP_CONST_1U) / 2), unused_bits = 64 - 8 * size;
    uint64_t value = cursor_uint(&e->code, size);
    return operation % 2 ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value;
}

static uint64_t read_register(struct evaluation *e, uint64_t number)
{
    uint64_t value = 0;
    require(e, number < CFI_REGISTER_COUNT && e->world->get_register(e->world, (unsigned)number, &value));
    return value + (uint64_t)cursor_sleb(&e->code);
}

static uint64_t read_memory(struct evaluation *e, unsigned size)
{
    uint64_t address = pop(e), value = 0;
    require(e, !e->code.failed && size && size <= 8 && e->world->get_word(e->world, address, &value));
    return size < 8 ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

// Moves the top value down, under the next `count`.
static void sink(struct evaluation *e, size_t count)
{
    peek(e, count);
    if (e->code.failed)
        return;
    uint64_t *lowest = &e->stack[e->depth - 1 - count], top = lowest[count];
    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

// The operations that end by pushing one value.
static uint64_t compute(struct evaluation *e, uint8_t operation)
{
    switch (operation) {
    case OP_LITERAL_0 ... OP_LITERAL_31:
        return operation - OP_LITERAL_0;
    case OP_CONST_1U ... OP_CONST_8S:
        return read_constant(e, operation);
    case OP_CONST_U:
        return cursor_uleb(&e->code);
    case OP_CONST_S:
        return (uint64_t)cursor_sleb(&e->code);
    case OP_REGISTER_0 ... OP_REGISTER_31:
        return read_register(e, operation - OP_REGISTER_0);
    case OP_REGISTER_X:
        return read_register(e, cursor_uleb(&e->code));
    case OP_DEREF:
        return read_memory(e, 8);
    case OP_DEREF_SIZE:
        return read_memory(e, cursor_u8(&e->code));
    case OP_DUP:
        return peek(e, 0);
    case OP_OVER:
        return peek(e, 1);
    case OP_PICK:
        return peek(e, cursor_u8(&e->code));
    case OP_PLUS_CONST:
        return pop(e) + cursor_uleb(&e->code);
    case OP_NEG:
        return -pop(e);
    case OP_NOT:
        return ~pop(e);
    case OP_ABS: {
        uint64_t value = pop(e);
        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(e, operation);
    }
}

bool cfi_evaluate(const struct cfi_rule *rule, const uint64_t *initial, struct cfi_world *world,
                  uint64_t *result)
{
    struct evaluation e = {.code = {.data = rule->expression, .size = rule->expression_size}, .world = world};
    if (initial)
        push(&e, *initial);
    for (int step = 0; cursor_left(&e.code); step++) {
        require(&e, step < MAX_STEPS);
        uint8_t operation = cursor_u8(&e.code);
        if (operation == OP_SKIP || operation == OP_BRANCH) {
            int16_t distance = (int16_t)cursor_u16(&e.code);
            if (operation == OP_SKIP || pop(&e))
                cursor_seek(&e.code, e.code.position + (uint64_t)distance);
        } else if (operation == OP_SWAP || operation == OP_ROT) {
            sink(&e, operation == OP_SWAP ? 1 : 2);
        } else if (operation == OP_DROP) {
            pop(&e);
        } else if (operation != OP_NOP) {
            push(&e, compute(&e, operation));
        }
    }
    *result = pop(&e);
    return !e.code.failed;
}

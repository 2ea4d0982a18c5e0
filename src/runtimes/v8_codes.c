#include "runtimes/v8_codes.h"

#include "base/order.h"

// More than that are all forgotten, which bounds the memory and the cost of keeping them in order.
enum { MOST_CODES = 1 << 16, MOST_POSITIONS = 1 << 24 };

#define VOID_LIFE (100 * MILLISECOND)

static void forget(struct v8_codes *codes, size_t first, size_t end)
{
    if (first == end)
        return;
    struct v8_code **items = codes->sorted.items;
    for (size_t i = first; i < end; i++) {
        if (codes->forget)
            codes->forget(codes->context, items[i]);
        codes->position_count -= items[i]->positions.count;
        v8_code_free(items[i]);
        free(items[i]);
    }
    memmove(items + first, items + end, (codes->sorted.count - end) * sizeof(struct v8_code *));
    codes->sorted.count -= end - first;
}

void v8_codes_free(struct v8_codes *codes)
{
    codes->forget = NULL;
    forget(codes, 0, codes->sorted.count);
    VECTOR_FREE(&codes->sorted);
    v8_wasm_free(&codes->wasm);
    v8_functions_free(&codes->functions);
}

// The position of the first code that ends after `address`.
static size_t search(const struct v8_codes *codes, uint64_t address)
{
    struct v8_code *const *items = codes->sorted.items;
    return COUNT_BEFORE(i, codes->sorted.count, items[i]->start + items[i]->size <= address);
}

static struct v8_code *recall(const struct v8_codes *codes, uint64_t address)
{
    size_t at = search(codes, address);
    return at < codes->sorted.count && codes->sorted.items[at]->start <= address ? codes->sorted.items[at]
                                                                                 : NULL;
}

// Takes `*found`, in place of all that it overlaps.
static struct v8_code *remember(struct v8_codes *codes, const struct v8_moment *moment, struct v8_code *found)
{
    if (codes->sorted.count == MOST_CODES || codes->position_count > MOST_POSITIONS)
        forget(codes, 0, codes->sorted.count);
    codes->position_count += found->positions.count;
    size_t at = search(codes, found->start), end = at;
    while (end < codes->sorted.count && codes->sorted.items[end]->start < found->start + found->size)
        end++;
    forget(codes, at, end);
    VECTOR_EXTEND(&codes->sorted, 1);
    struct v8_code **place = codes->sorted.items + at;
    memmove(place + 1, place, (codes->sorted.count - 1 - at) * sizeof(struct v8_code *));
    *place = NEW(struct v8_code);
    **place = *found;
    (*place)->seen = moment->now;
    *found = (struct v8_code){0};
    return *place;
}

uint64_t v8_closure_function(struct v8_memory *memory, uint64_t closure)
{
    return v8_read_field(memory, closure, memory->layout->version->closure_shared);
}

// A dead function still points at its bytecode's address, so it takes something alive that points at it.
static bool is_alive(struct v8_memory *memory, const struct v8_code *code, uint64_t closure)
{
    return (code->tier == V8_OPTIMIZED ? v8_optimized_function(memory, code)
                                       : v8_closure_function(memory, closure)) == code->shared;
}

static bool is_unchanged(struct v8_memory *memory, const struct v8_code *code, uint64_t closure)
{
    if (code->tier == V8_WASM)
        return v8_wasm_is_unchanged(memory, code);
    struct v8_code now;
    if (code->tier != V8_BYTECODE &&
        !(v8_code_read_header(memory, code->start, &now) && now.size == code->size &&
          now.tier == code->tier && now.data == code->data))
        return false;
    if (!code->shared)
        return true;
    struct v8_object shared = v8_load(memory, code->shared);
    return v8_function_fingerprint(memory, &shared) == code->fingerprint && is_alive(memory, code, closure) &&
           (code->tier != V8_BYTECODE || v8_bytecode_of(memory, &shared) == code->start);
}

// Frames come in time order. So what was found for an earlier one and is still there was there for this one.
static bool is_current(struct v8_codes *codes, const struct v8_moment *moment, struct v8_code *code,
                       uint64_t closure)
{
    if (moment->time <= code->seen || code->seen > moment->quiet_from)
        return true;
    if (!is_unchanged(&codes->functions.memory, code, closure))
        return false;
    code->seen = moment->now;
    return true;
}

// Where collections are not known, the last frames of a process that has ended could not be named at all. So
// code counts as unchanged if the same closure is running at the same address.
static struct v8_code *keep_if_witnessed(struct v8_codes *codes, const struct v8_moment *moment,
                                         struct v8_code *old, uint64_t closure)
{
    if (!old || (moment->quiet_from == INT64_MAX && closure && old->closure == closure &&
                 v8_has_ended(&codes->functions.memory)))
        return old;
    size_t at = search(codes, old->start);
    forget(codes, at, at + 1);
    return NULL;
}

static bool search_heap(struct v8_codes *codes, const struct v8_moment *moment, uint64_t address,
                        struct v8_code *found)
{
    for (size_t i = 0; i < COUNT_OF(codes->voids); i++)
        if (moment->now < codes->voids[i].until && codes->voids[i].start < address &&
            address <= codes->voids[i].end)
            return false;
    if (v8_code_search(&codes->functions.memory, address, found))
        return address - found->start < found->size;
    codes->voids[codes->next_void++ % COUNT_OF(codes->voids)] =
        (struct v8_void){found->start, address, moment->now + VOID_LIFE};
    return false;
}

static bool read_function(struct v8_codes *codes, const struct v8_moment *moment, uint64_t closure,
                          struct v8_code *found)
{
    struct v8_functions *functions = &codes->functions;
    if (moment->since == V8_COLLECTED) // another function may have both the address and the closure's
        return false;
    if (found->tier >= V8_REGEXP)
        return true;
    if (moment->since == V8_QUIET && found->tier == V8_OPTIMIZED)
        return v8_code_read_function(functions, v8_optimized_function(&functions->memory, found), found);
    if (v8_code_read_function(functions, v8_closure_function(&functions->memory, closure), found))
        return true;
    const struct v8_code *bytecode = found->tier == V8_BASELINE ? recall(codes, found->data) : NULL;
    return moment->since == V8_QUIET && bytecode && bytecode->seen > moment->quiet_from &&
           v8_code_read_function(functions, bytecode->shared, found);
}

struct v8_code *v8_codes_find(struct v8_codes *codes, const struct v8_moment *moment, uint64_t address,
                              struct v8_clues clues)
{
    struct v8_code *known = recall(codes, address);
    if (known && known->tier != V8_BYTECODE && is_current(codes, moment, known, clues.closure))
        return known;
    CLEANUP(v8_code_free) struct v8_code found = {0};
    struct v8_functions *functions = &codes->functions;
    bool is_found;
    if (clues.wasm_instance && v8_wasm_find(&codes->wasm, functions, clues.wasm_instance, address, &found))
        is_found = true;
    else if (search_heap(codes, moment, address, &found))
        is_found = read_function(codes, moment, clues.closure, &found);
    else
        is_found = !clues.wasm_instance && v8_wasm_find(&codes->wasm, functions, 0, address, &found);
    return is_found ? remember(codes, moment, &found)
                    : keep_if_witnessed(codes, moment, known, clues.closure);
}

struct v8_code *v8_codes_find_bytecode(struct v8_codes *codes, const struct v8_moment *moment,
                                       uint64_t bytecode, uint64_t closure)
{
    struct v8_code *known = recall(codes, bytecode);
    if (known && known->tier != V8_BYTECODE)
        known = NULL;
    if (known && is_current(codes, moment, known, closure))
        return known;
    CLEANUP(v8_code_free) struct v8_code found = {.start = bytecode, .size = 1, .tier = V8_BYTECODE};
    found.closure = closure;
    return read_function(codes, moment, closure, &found) ? remember(codes, moment, &found)
                                                         : keep_if_witnessed(codes, moment, known, closure);
}

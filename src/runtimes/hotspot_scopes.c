// What a compiled method says of its own addresses: which method's bytecode each came from, and what that was
// inlined into. A place describes the instructions that end at its address.
#include "base/order.h"
#include "runtimes/hotspot.h"

enum { WORD = 8, DEEPEST_INLINING = 256 };

struct place {
    int64_t offset; // from the start of the code
    uint64_t scope; // 0 for none
};

struct chain {
    struct hotspot_scope scopes[DEEPEST_INLINING]; // innermost first
    uint32_t bytecodes[DEEPEST_INLINING];
    size_t count;
};

static size_t place_count(const struct hotspot *vm, const struct hotspot_blob *blob)
{
    return blob->places.size / vm->layout.sizes.place;
}

static struct place place_at(const struct hotspot *vm, const struct hotspot_blob *blob, size_t index)
{
    if (index >= place_count(vm, blob))
        return (struct place){INT64_MAX, 0};
    struct bytes entry = {blob->places.data + index * vm->layout.sizes.place, vm->layout.sizes.place};
    return (struct place){(int64_t)hotspot_get(entry, vm->layout.place.pc),
                          hotspot_get(entry, vm->layout.place.scope)};
}

// The first at or after `pc`.
static size_t find_place(const struct hotspot *vm, const struct hotspot_blob *blob, uint64_t pc)
{
    return COUNT_BEFORE(i, place_count(vm, blob), place_at(vm, blob, i).offset < (int64_t)(pc - blob->code));
}

// A scope is its caller's scope, a method, a bytecode, and three lists of values, which only safepoints need.
static bool is_bare(const struct hotspot *vm, const struct hotspot_blob *blob, uint64_t scope)
{
    enum { FIRST_LIST = 3, PARTS = 6 };
    struct cursor cursor = cursor_over(blob->scopes);
    cursor_seek(&cursor, scope);
    uint32_t lists = 0;
    for (int part = 0; part < PARTS; part++)
        lists |= hotspot_unpack(&vm->layout, &cursor) * (part >= FIRST_LIST);
    return scope && !lists && !cursor.failed;
}

bool hotspot_has_place(const struct hotspot *vm, const struct hotspot_blob *blob, uint64_t pc)
{
    struct place place = place_at(vm, blob, find_place(vm, blob, pc));
    return place.offset == (int64_t)(pc - blob->code) &&
           !(blob->has_all_places && is_bare(vm, blob, place.scope));
}

bool hotspot_has_all_places(const struct hotspot *vm, const struct hotspot_blob *blob)
{
    for (size_t i = 0; vm->wants_all_places && i < place_count(vm, blob); i++)
        if (is_bare(vm, blob, place_at(vm, blob, i).scope))
            return true;
    return false;
}

// Leaves the chain empty unless all of it can be read.
static void read_chain(struct hotspot *vm, const struct hotspot_blob *blob, uint64_t scope,
                       struct chain *chain)
{
    uint64_t address = 0;
    for (chain->count = 0; scope && chain->count < DEEPEST_INLINING; chain->count++) {
        struct cursor cursor = cursor_over(blob->scopes), methods = cursor_over(blob->metadata);
        cursor_seek(&cursor, scope);
        scope = hotspot_unpack(&vm->layout, &cursor);
        cursor_seek(&methods, ((uint64_t)hotspot_unpack(&vm->layout, &cursor) - 1) * WORD);
        uint32_t bytecode = hotspot_unpack(&vm->layout, &cursor); // plus one, with 0 for the method's entry
        address = cursor_u64(&methods);
        const struct hotspot_method *method = cursor.failed ? NULL : hotspot_method_at(vm, address, false);
        if (!method) {
            chain->count = 0;
            return;
        }
        chain->scopes[chain->count] =
            (struct hotspot_scope){method, hotspot_line_of(method, MAX(bytecode, 1) - 1)};
        chain->bytecodes[chain->count] = bytecode;
    }
    if (scope || address != blob->method)
        chain->count = 0;
}

// Between two safepoints, only what they have in common is known. Returns how many of the inner scopes of
// `after` are not.
static size_t keep_common(const struct chain *before, struct chain *after)
{
    size_t inner = after->count, other = before->count;
    while (inner && other && after->scopes[inner - 1].method == before->scopes[other - 1].method) {
        inner--;
        other--;
        if (after->bytecodes[inner] == before->bytecodes[other])
            continue;
        if (after->scopes[inner].line != before->scopes[other].line)
            after->scopes[inner].line = 0;
        break;
    }
    return inner;
}

uint32_t hotspot_label_compiled(struct hotspot *vm, const struct hotspot_blob *blob, uint64_t pc,
                                bool made_call)
{
    size_t index = find_place(vm, blob, pc + !made_call), first = 0;
    struct place place = place_at(vm, blob, index);
    struct chain chain, before;
    uint64_t scope = pc < blob->stubs ? place.scope : 0;
    read_chain(vm, blob, scope, &chain);
    // The outer method alone would be a stack that lacks the inlined calls.
    if (scope && !chain.count)
        return 0;
    bool is_exact = blob->has_all_places || (made_call && place.offset == (int64_t)(pc - blob->code));
    if (chain.count && !is_exact) {
        read_chain(vm, blob, place_at(vm, blob, index - 1).scope, &before);
        first = keep_common(&before, &chain);
        vm->has_guessed_inlining |= !vm->wants_all_places;
    }
    if (first < chain.count)
        return hotspot_label(vm, chain.scopes + first, chain.count - first);
    const struct hotspot_method *method = hotspot_method_at(vm, blob->method, false);
    return method ? hotspot_label(vm, &(struct hotspot_scope){method, 0}, 1) : 0;
}

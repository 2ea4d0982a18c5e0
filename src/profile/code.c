#include "profile/code.h"

#include "base/order.h"

void profile_add_packed_code(struct profile *profile, module_id module, struct bytes packed)
{
    uint8_t *copy = memcpy(arena_take(&profile->text, packed.size, 1), packed.data, packed.size);
    VECTOR_PUSH(&profile->code, {module, {copy, packed.size}});
}

bool profile_add_code(struct profile *profile, module_id module, const struct listing *listing)
{
    CLEANUP(buffer_free) byte_buffer packed = {0};
    listing_pack(listing, &packed);
    if (!listing->instructions.count || packed.count > PROFILE_MAX_SOURCE_SIZE)
        return false;
    profile_add_packed_code(profile, module, (struct bytes){packed.items, packed.count});
    return true;
}

static int by_address(const void *left, const void *right)
{
    const struct code_address *a = left, *b = right;
    if (a->module != b->module)
        return ORDER(a->module, b->module);
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(a->number, b->number);
}

void addresses_sort(address_vector *addresses)
{
    VECTOR_SORT(addresses, by_address);
}

size_t addresses_search(const address_vector *addresses, module_id module, uint64_t address)
{
    const struct code_address wanted = {address, module, 0};
    return COUNT_BEFORE(i, addresses->count, by_address(&addresses->items[i], &wanted) < 0);
}

struct code_index code_index_make(const struct profile *profile)
{
    struct code_index index = {0};
    VECTOR_EACH (code, &profile->code) {
        AUTO_LISTING struct listing outline = {0};
        if (listing_unpack(code->packed, false, &outline))
            VECTOR_EACH (piece, &outline.pieces)
                VECTOR_PUSH(&index.starts,
                            {piece->start, code->module, (uint32_t)(code - profile->code.items)});
    }
    addresses_sort(&index.starts);
    return index;
}

void code_index_free(struct code_index *index)
{
    VECTOR_FREE(&index->starts);
}

bool code_index_read(const struct code_index *index, const struct profile *profile, module_id module,
                     uint64_t address, bool is_whole, struct listing *out)
{
    size_t after = addresses_search(&index->starts, module, address + 1);
    const struct code_address *start = after ? &index->starts.items[after - 1] : NULL;
    if (start && start->module == module &&
        listing_unpack(profile->code.items[start->number].packed, is_whole, out) &&
        listing_holds(out, address))
        return true;
    listing_free(out);
    return false;
}

#include "ingest/address_space.h"

#include "ingest/modules.h"

static void count_users(const struct unwind_mapping *mappings, size_t count, int change)
{
    for (size_t i = 0; i < count; i++)
        code_module_of(mappings[i].module)->users += (size_t)change;
}

void address_space_add(address_space *space, struct unwind_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    size_t first = unwind_space_search(address_space_view(space), mapping.start), after = first;
    while (after < space->count && space->items[after].start < mapping.end)
        after++;

    // What sticks out of the overlapped mappings, on either side, stays.
    struct unwind_mapping pieces[3];
    size_t count = 0;
    if (first < after && space->items[first].start < mapping.start) {
        pieces[count] = space->items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < after && space->items[after - 1].end > mapping.end) {
        pieces[count] = space->items[after - 1];
        pieces[count++].start = mapping.end;
    }

    size_t following = space->count - after;
    VECTOR_RESERVE(space, first + count + following);
    count_users(space->items + first, after - first, -1);
    count_users(pieces, count, 1);
    memmove(space->items + first + count, space->items + after, following * sizeof *pieces);
    memcpy(space->items + first, pieces, count * sizeof *pieces);
    space->count = first + count + following;
}

void address_space_copy(address_space *empty, const address_space *from)
{
    if (from->count)
        memcpy(VECTOR_EXTEND(empty, from->count), from->items, from->count * sizeof *from->items);
    count_users(empty->items, empty->count, 1);
}

void address_space_clear(address_space *space)
{
    count_users(space->items, space->count, -1);
    VECTOR_FREE(space);
}

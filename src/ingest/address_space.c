#include "ingest/address_space.h"

#include "ingest/modules.h"

static void count_users(const struct unwind_mapping *mappings, size_t count, int change)
{
    for (size_t i = 0; i < count; i++)
        code_module_of(mappings[i].module)->users += (size_t)change;
}

// Leaves room on both sides, since the kernel hands out addresses downwards and /proc lists them upwards.
static void move_to_middle(address_space *space, const struct unwind_mapping *items, size_t count)
{
    size_t margin = count / 2 + 2, capacity = count + 2 * margin;
    struct unwind_mapping *room = memory_resize(NULL, capacity, sizeof *room);
    if (count)
        memcpy(room + margin, items, count * sizeof *room);
    free(space->room);
    *space = (address_space){room + margin, count, room, capacity, space->guide};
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
    ptrdiff_t growth = (ptrdiff_t)count - (ptrdiff_t)(after - first);
    if (!space->room || space->items - space->room < growth ||
        space->room + space->capacity - (space->items + space->count) < growth)
        move_to_middle(space, space->items, space->count);
    count_users(space->items + first, after - first, -1);
    count_users(pieces, count, 1);
    if (first < following) {
        memmove(space->items - growth, space->items, first * sizeof *pieces);
        space->items -= growth;
    } else {
        memmove(space->items + first + count, space->items + after, following * sizeof *pieces);
    }
    memcpy(space->items + first, pieces, count * sizeof *pieces);
    space->count = first + count + following;
}

void address_space_copy(address_space *empty, const address_space *from)
{
    move_to_middle(empty, from->items, from->count);
    count_users(empty->items, empty->count, 1);
}

void address_space_clear(address_space *space)
{
    count_users(space->items, space->count, -1);
    free(space->room);
    *space = (address_space){.guide = space->guide};
}

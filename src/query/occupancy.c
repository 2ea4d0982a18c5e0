#include "query/occupancy.h"

static uint64_t cell_of(const struct occupant *occupant)
{
    return (uint64_t)occupant->track << 32 | occupant->bucket;
}

void occupancy_add(struct occupancy *occupancy, struct occupant occupant)
{
    uint32_t hash = hash_pair(hash_u64(cell_of(&occupant)), occupant.process);
    INDEX_PROBE (slot, &occupancy->known, hash) {
        struct occupant *known = &occupancy->occupants.items[slot->id - 1];
        if (cell_of(known) == cell_of(&occupant) && known->process == occupant.process) {
            known->weight += occupant.weight;
            return;
        }
    }
    VECTOR_PUSH(&occupancy->occupants, occupant);
    index_add(&occupancy->known, hash, (uint32_t)occupancy->occupants.count);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct occupant *a = left, *b = right;
    if (cell_of(a) != cell_of(b))
        return ORDER(cell_of(a), cell_of(b));
    return a->weight != b->weight ? ORDER(b->weight, a->weight) : ORDER(a->process, b->process);
}

static int compare_processes(const void *left, const void *right)
{
    const struct occupant *a = left, *b = right;
    return a->track == b->track && a->process != b->process ? ORDER(a->process, b->process)
                                                            : ORDER(cell_of(a), cell_of(b));
}

void occupancy_finish(struct occupancy *occupancy)
{
    VECTOR_SORT(&occupancy->occupants, compare_ranks);
    struct occupant *kept = occupancy->occupants.items;
    size_t count = 0;
    VECTOR_EACH (occupant, &occupancy->occupants)
        if (count < MOST_OCCUPANTS || cell_of(&kept[count - MOST_OCCUPANTS]) != cell_of(occupant))
            kept[count++] = *occupant;
    occupancy->occupants.count = count;
    VECTOR_SORT(&occupancy->occupants, compare_processes);
}

void occupancy_free(struct occupancy *occupancy)
{
    VECTOR_FREE(&occupancy->occupants);
    index_free(&occupancy->known);
}

#include "symbol/range_table.h"

#include "base/order.h"
#include "base/radix.h"

void range_table_add(range_table *table, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        VECTOR_PUSH(table, (struct range){.start = start, .end = end, .value = value});
}

static const struct range *step_back(const struct range *range)
{
    return range->back ? range - range->back : NULL;
}

static const struct range *first_reaching(const struct range *range, uint64_t address)
{
    while (range && range->end <= address)
        range = step_back(range);
    return range;
}

void range_table_sort(range_table *table)
{
    radix_sort(table->items, table->count, sizeof *table->items);
    VECTOR_EACH (range, table) {
        const struct range *open = range == table->items ? NULL : first_reaching(range - 1, range->start);
        range->back = open ? (uint32_t)(range - open) : 0;
    }
}

const struct range *range_table_floor(const range_table *table, uint64_t address)
{
    size_t begun = COUNT_BEFORE(i, table->count, table->items[i].start <= address);
    return begun ? &table->items[begun - 1] : NULL;
}

const struct range *range_table_find(const range_table *table, uint64_t address)
{
    return first_reaching(range_table_floor(table, address), address);
}

const struct range *range_table_next(const struct range *range, uint64_t address)
{
    return first_reaching(step_back(range), address);
}

uint64_t range_table_reach(const range_table *table, uint64_t address)
{
    uint64_t reach = 0;
    for (const struct range *range = range_table_floor(table, address); range; range = step_back(range))
        reach = MAX(reach, range->end);
    return reach;
}

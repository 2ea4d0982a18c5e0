#include "symbol/range_table.h"

enum { DIGIT_BITS = 9, DIGITS = 1 << DIGIT_BITS };

void range_table_add(range_table *table, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        VECTOR_PUSH(table, (struct range){.start = start, .end = end, .value = value});
}

// On a large symbol table this takes a tenth of the time of qsort, and it is stable.
static void radix_sort(range_table *table, uint64_t varying_bits)
{
    struct range *from = table->items, *to = memory_resize(NULL, table->count, sizeof *to);
    while (varying_bits) {
        int shift = __builtin_ctzll(varying_bits);
        varying_bits &= ~((uint64_t)(DIGITS - 1) << shift);
        uint32_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < table->count; i++)
            places[(from[i].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < table->count; i++)
            to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
        struct range *spare = from;
        from = to;
        to = spare;
    }
    free(to);
    table->items = from;
    table->capacity = table->count;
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
    uint64_t varying_bits = 0;
    bool sorted = true;
    for (size_t i = 1; i < table->count; i++) {
        varying_bits |= table->items[i].start ^ table->items[0].start;
        sorted &= table->items[i - 1].start <= table->items[i].start;
    }
    if (!sorted)
        radix_sort(table, varying_bits);
    VECTOR_EACH (range, table) {
        const struct range *open = range == table->items ? NULL : first_reaching(range - 1, range->start);
        range->back = open ? (uint32_t)(range - open) : 0;
    }
}

const struct range *range_table_floor(const range_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &table->items[low - 1] : NULL;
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

// Finds the address ranges that hold an address. Ranges may nest and overlap. Zero is an empty table.
#pragma once

#include "base/vector.h"

struct range {
    uint64_t start, end;
    uint32_t value;
    uint32_t back; // how far before it the nearest range lies that reaches past its start, or 0
};

typedef VECTOR(struct range) range_table;

// Leaves out a range that is empty. Sort the table before the next search.
void range_table_add(range_table *table, uint64_t start, uint64_t end, uint32_t value);
// Ranges with one start keep the order that they were added in.
void range_table_sort(range_table *table);

// The last range that starts at or before `address`, or NULL.
const struct range *range_table_floor(const range_table *table, uint64_t address);
// The last range that holds `address`, or NULL; and the one before `range` that does.
const struct range *range_table_find(const range_table *table, uint64_t address);
const struct range *range_table_next(const struct range *range, uint64_t address);
// The furthest end of the ranges that start at or before `address`, or 0.
uint64_t range_table_reach(const range_table *table, uint64_t address);

// Names the variants of a stripped library's indirect functions. glibc exports `memmove` as a resolver, which
// picks one of a dozen hidden functions for the CPU; the resolver's code says where those are.
#pragma once

#include "symbol/range_table.h"
#include "symbol/symbol_table.h"

// Set the first two, which it borrows, and leave the rest zero. One thread at a time may use it.
struct variants {
    const struct image *image;
    struct symbol_table *symbols;
    bool is_loaded;
    range_table starts; // each with the index of its resolver's dynamic symbol
};

// The symbol of the indirect function that can resolve to the function at `start`, or NULL.
const char *variants_find(struct variants *variants, uint64_t start);
void variants_free(struct variants *variants);

// Makes the listing of a routine from an ELF or Windows image.
#pragma once

#include "code/disassembler.h"
#include "symbol/jit_code.h"
#include "symbol/pe_symbolizer.h"

// Borrows all. `name` is the module's, for code without names.
struct routine_reader {
    const struct image *image;
    const char *name;
    struct symbolizer *symbolizer;
    struct disassembler *disassembler; // needed only for instructions
    struct pe_symbolizer *pe;          // in place of `image` and `symbolizer`
    // Or else these two, whose one piece the caller adds.
    const struct jit_routine *generated;
    struct jit_reader *generated_names;
};

// Both fill a listing that is empty at first. The second needs the first done.
MUST_USE struct error *routine_read_pieces(const struct routine_reader *reader, uint64_t address,
                                           struct listing *out);
void routine_read_instructions(const struct routine_reader *reader, struct listing *out);

// Turns the functions that other tools print into frames, with the names that wick itself would give them.
#pragma once

#include "profile/profile.h"

// The texts are borrowed, and may be empty.
struct printed_code {
    struct bytes symbol;   // mangled or not, without an offset
    struct bytes module;   // a path or a name
    enum code_kind kind;   // CODE_UNKNOWN leaves it to the module's name
    bool may_list_inlined; // as "outer->inner", which is how maps of Java's code do
    bool is_inlined;
    struct bytes file;
    uint32_t line;
};

frame_id printed_code_add(struct profile *profile, struct printed_code code);
// What the name of a module's file says of its code.
enum code_kind printed_module_kind(struct bytes name);
// The name alone, of native code.
string_id printed_name_add(struct profile *profile, struct bytes symbol);
// `text` may hold any bytes, and is cut at the limit for a name.
string_id printed_text_add(struct profile *profile, struct bytes text);
// Takes "+0x1f" or "+31" off the end.
struct bytes printed_symbol_without_offset(struct bytes symbol, bool may_be_decimal);

// Remembers a number for each text that it is asked about, so that a line is taken apart once. Zero is empty.
struct text_memo {
    VECTOR(struct memo_entry {
        const char *text;
        size_t size;
        uint64_t context;
        uint32_t value;
    }) entries;
    struct index index;
    struct arena texts;
};

// The number for `text` in `context`, which is 0 at first. It may be written to until the next call.
uint32_t *text_memo_find(struct text_memo *memo, struct bytes text, uint64_t context);
void text_memo_free(struct text_memo *memo);

// The lines of a file that were passed over. Zero is none.
struct skipped_lines {
    size_t count, first;
};

static inline void skipped_lines_add(struct skipped_lines *skipped, size_t line)
{
    skipped->first = skipped->count++ ? skipped->first : line;
}

void skipped_lines_note(struct skipped_lines skipped, struct profile *profile);

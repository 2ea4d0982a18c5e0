#include "code/generated_code.h"

#include "code/routine_reader.h"
#include "ingest/jit_sites.h"
#include "profile/code.h"

static int by_offset(const void *left, const void *right)
{
    return ORDER(((const struct jit_routine *)left)->offset, ((const struct jit_routine *)right)->offset);
}

void generated_code_embed(struct profile *profile, const struct jit_naming *naming, uint16_t machine)
{
    VECTOR(struct jit_routine) sorted = {0};
    VECTOR_EACH (routine, &naming->routines)
        if (routine->instructions.size)
            VECTOR_PUSH(&sorted, *routine);
    VECTOR_SORT(&sorted, by_offset);
    struct jit_reader names = {0};
    struct routine_reader reader = {.generated_names = &names};
    if (sorted.count)
        error_free(disassembler_create(machine, &reader.disassembler));
    uint64_t reach = 0;
    for (size_t i = 0; reader.disassembler && i < sorted.count; i++) {
        const struct jit_routine *routine = reader.generated = &sorted.items[i];
        uint64_t end = routine->offset + routine->instructions.size;
        // Code that was named late may share its place with what replaced it.
        bool is_alone = routine->offset >= reach && (i + 1 == sorted.count || routine[1].offset >= end);
        reach = MAX(reach, end);
        if (!is_alone)
            continue;
        AUTO_LISTING struct listing listing = {0};
        jit_reader_open(&names, routine->code);
        listing_add_piece(&listing, routine->offset, end, routine->code->name);
        routine_read_instructions(&reader, &listing);
        profile_add_code(profile, jit_module_row(profile, routine->code), &listing);
    }
    disassembler_destroy(reader.disassembler);
    jit_reader_free(&names);
    VECTOR_FREE(&sorted);
}

#include "code/routine_reader.h"

#include "symbol/routines.h"

#include <inttypes.h>

#define LARGEST_ROUTINE (2 * MIB)

struct reading {
    const struct routine_reader *reader;
    struct listing *listing;
    struct routines *routines;
    // The last instruction's places, outermost first. The next one's are mostly the same.
    VECTOR(struct known_place {
        struct symbol_place place;
        uint32_t number;
    }) chain;
    u64_vector landings; // of jumps forwards
};

static struct bytes bytes_at(const struct routine_reader *reader, uint64_t address)
{
    if (reader->generated)
        return reader->generated->instructions;
    return reader->pe ? pe_image_bytes_at(pe_symbolizer_image(reader->pe), (uint32_t)address)
                      : image_bytes_at(reader->image, address);
}

struct error *routine_read_pieces(const struct routine_reader *reader, uint64_t address, struct listing *out)
{
    piece_vector pieces = {0};
    if (reader->pe)
        pe_symbolizer_pieces(reader->pe, address, &pieces);
    else
        routines_find(symbolizer_routines(reader->symbolizer), address, &pieces);
    uint64_t size = 0;
    VECTOR_EACH (piece, &pieces) {
        uint64_t length = MIN(piece->end - piece->start, bytes_at(reader, piece->start).size);
        if (length)
            listing_add_piece(out, piece->start, piece->start + length, piece->symbol);
        size += length;
    }
    VECTOR_FREE(&pieces);
    if (!listing_holds(out, address) || (reader->image && image_has_data_at(reader->image, address)))
        return error_new(ERROR_NOT_FOUND, "%s has no code at 0x%" PRIx64,
                         reader->image ? image_path(reader->image) : reader->name, address);
    if (size > LARGEST_ROUTINE)
        return error_hint(error_new(ERROR_LIMIT, "the function at 0x%" PRIx64 " in %s is larger than %zu MiB",
                                    address, reader->name, LARGEST_ROUTINE / MIB),
                          "if the file is stripped, name its debug file with --symbols");
    return NULL;
}

static struct symbol_answer find_answer(const struct routine_reader *reader, uint64_t address)
{
    if (reader->generated)
        return jit_reader_find(reader->generated_names, address - reader->generated->offset);
    return reader->pe ? pe_symbolizer_find(reader->pe, address)
                      : symbolizer_find_unchecked(reader->symbolizer, address);
}

static uint32_t find_place(struct reading *reading, uint64_t address)
{
    struct symbol_answer answer = find_answer(reading->reader, address);
    uint32_t number = 0;
    for (size_t depth = 0; depth < answer.count; depth++) {
        struct symbol_place place = answer.places[answer.count - 1 - depth];
        const struct symbol_place *last =
            depth < reading->chain.count ? &reading->chain.items[depth].place : NULL;
        if (!last || last->function != place.function || last->file != place.file ||
            last->line != place.line) {
            struct listing_place own = {listing_add_text(reading->listing, place.function),
                                        .line = place.line, .caller = number};
            own.file = listing_add_text(reading->listing, place.file);
            reading->chain.count = depth;
            VECTOR_PUSH(&reading->chain, {place, listing_add_place(reading->listing, own)});
        }
        number = reading->chain.items[depth].number;
    }
    return number;
}

// What follows a call of one of these is another block, which would seem to be reached from it.
static bool never_returns(const char *name)
{
    static const char *const names[] = {
        "abort",          "exit",           "_exit",       "__stack_chk_fail",
        "__assert_fail",  "_Unwind_Resume", "__cxa_throw", "__cxa_rethrow",
        "std::terminate", "longjmp",        "ExitProcess", "_CxxThrowException"};
    static const char *const families[] = {"std::__throw_", "core::panicking::", "runtime.panic"};
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strncmp(name, families[i], strlen(families[i])) == 0)
            return true;
    return false;
}

static uint32_t find_subject(const struct reading *reading, const struct decoded *decoded)
{
    struct pe_symbolizer *pe = reading->reader->pe;
    if (reading->reader->generated)
        return 0;
    if (decoded->data)
        return listing_add_text(reading->listing, pe ? pe_symbolizer_name_data(pe, decoded->data)
                                                     : routines_name_data(reading->routines, decoded->data));
    if (!decoded->target || (decoded->flow != FLOW_CALL && listing_holds(reading->listing, decoded->target)))
        return 0;
    uint64_t start;
    const char *name = pe ? pe_symbolizer_name(pe, decoded->target, &start)
                          : routines_name(reading->routines, decoded->target, &start);
    if (name && start == decoded->target)
        return listing_add_text(reading->listing, name);
    AUTO_FREE char *inside = text_format("%s+0x%" PRIx64, name ? name : reading->reader->name,
                                         decoded->target - (name ? start : 0));
    return listing_add_text(reading->listing, inside);
}

// After bytes that are no instruction, only a jump shows where the next one starts.
static uint64_t next_landing(struct reading *reading, uint64_t address, uint64_t end)
{
    size_t kept = 0;
    VECTOR_EACH (landing, &reading->landings)
        if (*landing > address) {
            end = MIN(end, *landing);
            reading->landings.items[kept++] = *landing;
        }
    reading->landings.count = kept;
    return end;
}

static void read_piece(struct reading *reading, const struct listing_piece *piece)
{
    const uint8_t *code = bytes_at(reading->reader, piece->start).data;
    for (uint64_t address = piece->start; address < piece->end;) {
        struct decoded decoded;
        struct bytes rest = {code + (address - piece->start), piece->end - address};
        disassembler_decode(reading->reader->disassembler, rest, address, &decoded);
        // An offset means nothing outside generated code, so there the process's address is shown.
        const struct jit_routine *generated = reading->reader->generated;
        if (generated &&
            (decoded.data || (decoded.target && !listing_holds(reading->listing, decoded.target)))) {
            disassembler_decode(reading->reader->disassembler, rest,
                                generated->address + (address - piece->start), &decoded);
            decoded.target = 0;
        }
        if (!decoded.size) {
            decoded = (struct decoded){(uint32_t)(next_landing(reading, address, piece->end) - address),
                                       .flow = FLOW_STOP};
            decoded_append(&decoded, "(%" PRIu32 " bytes that cannot be read as instructions)", decoded.size);
        }
        if (decoded.target > address && decoded.target < piece->end)
            VECTOR_PUSH(&reading->landings, decoded.target);
        struct instruction instruction = {address,
                                          decoded.target,
                                          decoded.text,
                                          decoded.size,
                                          find_place(reading, address),
                                          .flow = (uint8_t)decoded.flow};
        instruction.subject = find_subject(reading, &decoded);
        if (decoded.flow == FLOW_CALL && instruction.subject &&
            never_returns(listing_text(reading->listing, instruction.subject)))
            instruction.flow = FLOW_FINAL_CALL;
        listing_add_instruction(reading->listing, instruction);
        address += decoded.size;
    }
}

void routine_read_instructions(const struct routine_reader *reader, struct listing *out)
{
    struct reading reading = {
        reader, out,
        .routines = reader->pe || reader->generated ? NULL : symbolizer_routines(reader->symbolizer)};
    VECTOR_EACH (piece, &out->pieces)
        read_piece(&reading, piece);
    VECTOR_FREE(&reading.chain);
    VECTOR_FREE(&reading.landings);
}

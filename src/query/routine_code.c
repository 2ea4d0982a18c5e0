#include "query/routine_code.h"

// Without its debug file a binary has no lines, but the profile still has those of its samples.
static uint32_t copy_place(const struct profile *profile, site_id innermost, struct listing *listing)
{
    u32_vector chain = {0};
    for (site_id id = innermost; id; id = profile->sites.items[id].caller)
        VECTOR_PUSH(&chain, id);
    uint32_t place = 0;
    while (chain.count) {
        const struct site *site = &profile->sites.items[chain.items[--chain.count]];
        const char *name = profile_text(profile, profile->functions.items[site->function].name);
        struct listing_place copy = {listing_add_text(listing, name), .line = site->line, .caller = place};
        copy.file = listing_add_text(listing, profile_text(profile, site->file));
        place = listing_add_place(listing, copy);
    }
    VECTOR_FREE(&chain);
    return place;
}

static void list_addresses(const struct annotation *annotation, struct routine_code *code)
{
    listing_free(&code->listing);
    VECTOR_EACH (position, &code->routine->visits) {
        frame_id frame = annotation->spots.items[annotation->visits.items[*position].spot].frame;
        listing_add_instruction(
            &code->listing, (struct instruction){annotation->profile->frames.items[frame].offset, .size = 1});
    }
    listing_gather_fragments(&code->listing);
}

static void read_listing(const struct annotation *annotation, struct routine_code *code)
{
    const struct routine *routine = code->routine;
    const struct module *module = &annotation->profile->modules.items[routine->module];
    code->problem = routine->problem ? error_copy(routine->problem)
                                     : annotation_read_code(annotation, routine->frame, true, &code->listing);
    code->has_text = !code->problem;
    if (code->problem)
        list_addresses(annotation, code);
    else if (!module->build_id && module->kind != CODE_JIT && !code->listing.is_partial)
        code->problem =
            error_hint(error_new(ERROR_UNSUPPORTED,
                                 "the profile has no build id for %s, so this may not be the code that ran",
                                 profile_text(annotation->profile, module->name)),
                       "trust it only if the file has not been rebuilt");
}

static void mark_chosen(const struct annotation *annotation, struct routine_code *code)
{
    const struct profile *profile = annotation->profile;
    const struct listing *listing = &code->listing;
    const char *own = profile_text(profile, profile->functions.items[code->routine->function].name);
    bool is_whole = annotation_has_name(annotation, own);
    AUTO_FREE bool *is_chosen = NEW_ARRAY(bool, listing->places.count + 1);
    for (uint32_t number = 1; !is_whole && number <= listing->places.count; number++) {
        struct listing_place place = listing_place(listing, number);
        is_chosen[number] =
            is_chosen[place.caller] || annotation_has_name(annotation, listing_text(listing, place.function));
    }
    for (size_t at = 0; at < listing->instructions.count; at++)
        code->instructions[at].is_chosen =
            is_whole || code->instructions[at].spot || is_chosen[listing->instructions.items[at].place];
}

// Returns the spot's instruction, or NOWHERE.
static uint32_t place_spot(const struct profile *profile, const struct spot *spot, struct routine_code *code)
{
    struct frame frame = profile->frames.items[spot->frame];
    uint32_t at = flow_graph_find(&code->graph, &code->listing, frame.offset);
    if (at == NOWHERE || !code->listing.instructions.items)
        return NOWHERE;
    struct instruction_cost *row = &code->instructions[at];
    struct instruction *instruction = &code->listing.instructions.items[at];
    if (!row->spot && !listing_place(&code->listing, instruction->place).line)
        instruction->place = copy_place(profile, frame.site, &code->listing);
    if (!row->spot || spot->cost.total > row->spot->cost.total)
        row->spot = spot;
    return at;
}

static void sum_costs(const struct annotation *annotation, struct routine_code *code)
{
    const struct flow_graph *graph = &code->graph;
    VECTOR_EACH (position, &code->routine->visits) {
        const struct visit_cost *visit = &annotation->visits.items[*position];
        uint32_t at = place_spot(annotation->profile, &annotation->spots.items[visit->spot], code);
        if (at == NOWHERE)
            continue;
        uint32_t block = graph->steps[at].block;
        cost_add(&code->instructions[at].cost, visit);
        cost_add(&code->blocks[block], visit);
        for (uint32_t loop = graph->blocks.items[block].loop; loop != NOWHERE;
             loop = graph->loops.items[loop].parent)
            cost_add(&code->loops[loop], visit);
    }
}

static bool is_system_call(const struct instruction *instruction)
{
    return strcmp(instruction->text, "syscall") == 0 ||
           strncmp(instruction->text, "svc ", strlen("svc ")) == 0;
}

// A thread in a system call stands at the next instruction, which would seem to have entered the kernel.
static void charge_system_calls(struct routine_code *code)
{
    const struct instruction *all = code->listing.instructions.items;
    for (size_t at = 1; code->has_text && at < code->listing.instructions.count; at++) {
        struct instruction_cost *next = &code->instructions[at], *call = next - 1;
        if (!next->spot || !next->spot->callee || next->spot->callee->kind != CODE_KERNEL ||
            !is_system_call(&all[at - 1]) || all[at].flow == FLOW_CALL ||
            code->graph.steps[at].block != code->graph.steps[at - 1].block)
            continue;
        call->cost.total += next->cost.total - next->cost.self;
        call->cost.heat += next->cost.heat - next->cost.self;
        call->spot = next->spot;
        next->cost.total = next->cost.heat = next->cost.self;
        next->spot = NULL;
    }
}

struct routine_code routine_code_make(const struct annotation *annotation, const struct routine *routine)
{
    struct routine_code code = {.routine = routine};
    read_listing(annotation, &code);
    code.graph = flow_graph_make(&code.listing);
    code.instructions = NEW_ARRAY(struct instruction_cost, code.listing.instructions.count);
    code.blocks = NEW_ARRAY(struct cost, code.graph.blocks.count);
    code.loops = NEW_ARRAY(struct cost, code.graph.loops.count);
    sum_costs(annotation, &code);
    mark_chosen(annotation, &code);
    charge_system_calls(&code);
    uint32_t hottest = 0;
    for (uint32_t block = 1; block < code.graph.blocks.count; block++)
        if (cost_is_above(&code.blocks[block], &code.blocks[hottest]))
            hottest = block;
    code.hottest = code.graph.blocks.count ? routine_code_peak(&code, hottest) : 0;
    return code;
}

uint32_t routine_code_peak(const struct routine_code *code, uint32_t block)
{
    uint32_t peak = code->graph.blocks.items[block].first;
    for (uint32_t at = peak; at < code->graph.blocks.items[block].end; at++)
        if (cost_is_above(&code->instructions[at].cost, &code->instructions[peak].cost))
            peak = at;
    return peak;
}

const char *routine_code_piece_at(const struct routine_code *code, uint32_t at)
{
    const struct instruction *all = code->listing.instructions.items;
    if (!at || !code->has_text || all[at].address == all[at - 1].address + all[at - 1].size)
        return NULL;
    VECTOR_EACH (piece, &code->listing.pieces)
        if (piece->start == all[at].address && !code->listing.is_partial)
            return piece->symbol;
    return "";
}

void routine_code_free(struct routine_code *code)
{
    listing_free(&code->listing);
    error_free(code->problem);
    flow_graph_free(&code->graph);
    free(code->instructions);
    free(code->blocks);
    free(code->loops);
    *code = (struct routine_code){0};
}

#include "ingest/assembler.h"
#include "profile/builder.h"
#include "profile/zone_block.h"

static void add_sites(struct assembler *assembler, const struct batch *batch)
{
    struct profile *profile = assembler->profile;
    const char *texts = (const char *)batch->texts.items;
    VECTOR_COVER(&assembler->zones.site_ids, 1);
    VECTOR_EACH (entry, &batch->zones.sites) {
        struct zone_site site = *entry;
        site.name = profile_add_text(profile, texts + site.name);
        site.function = profile_add_text(profile, texts + site.function);
        site.file = profile_add_text(profile, texts + site.file);
        VECTOR_PUSH(&assembler->zones.site_ids, profile_add_zone_site(profile, site));
    }
}

static void add_stacks(struct assembler *assembler, const struct batch *batch)
{
    VECTOR_COVER(&assembler->zones.stack_ids, 1);
    VECTOR_EACH (entry, &batch->zones.stacks) {
        assembler->stack_time = entry->time;
        stack_id stack = 0;
        for (uint32_t i = entry->first; i < entry->first + entry->count; i++)
            stack = profile_add_stack(assembler->profile, stack,
                                      assembler_add_frame(assembler, batch->zone_locations.items[i]));
        VECTOR_PUSH(&assembler->zones.stack_ids, stack);
    }
}

static void add_tracks(struct assembler *assembler, const struct batch *batch)
{
    struct zone_assembly *zones = &assembler->zones;
    VECTOR_EACH (entry, &batch->zones.parcel.tracks) {
        struct zone_place place = {entry->place.kind, assembler->thread_ids.items[entry->place.thread],
                                   zones->site_ids.items[entry->place.site]};
        VECTOR_COVER(&zones->track_ids, (size_t)entry->number + 1);
        zones->track_ids.items[entry->number] = profile_add_zone_track(assembler->profile, place);
    }
}

// Takes `block`.
static void add_block(struct assembler *assembler, struct zone_block *block)
{
    struct zone_assembly *zones = &assembler->zones;
    if (block->start < assembler->start) {
        AUTO_FREE struct zone_block *whole = block;
        block = zone_block_cut(whole, assembler->start, ZONE_MAX_TIME);
        if (!block)
            return;
    }
    zone_block_shift(block, -assembler->start);
    block->track = zones->track_ids.items[block->track];
    for (struct zone_tally *tally = block->tallies; tally < block->tallies + block->tally_count; tally++) {
        tally->kind.site = zones->site_ids.items[tally->kind.site];
        tally->kind.stack = zones->stack_ids.items[tally->kind.stack];
        tally->kind.thread = assembler->thread_ids.items[tally->kind.thread];
    }
    VECTOR_PUSH(&zones->blocks, block);
}

void assembler_add_zones(struct assembler *assembler, const struct batch *batch)
{
    add_sites(assembler, batch);
    add_stacks(assembler, batch);
    add_tracks(assembler, batch);
    VECTOR_EACH (block, &batch->zones.parcel.blocks) {
        add_block(assembler, *block);
        *block = NULL;
    }
}

void zone_assembly_move(struct zone_assembly *assembly, struct copier *copier)
{
    VECTOR_EACH (id, &assembly->site_ids)
        *id = copier_zone_site(copier, *id);
    VECTOR_EACH (id, &assembly->stack_ids)
        *id = copier_stack(copier, *id);
    VECTOR_EACH (id, &assembly->track_ids)
        *id = copier_zone_track(copier, *id);
    VECTOR_EACH (block, &assembly->blocks)
        copier_move_zone_block(copier, *block);
}

void zone_assembly_free(struct zone_assembly *assembly)
{
    VECTOR_FREE_ALL(&assembly->blocks);
    VECTOR_FREE(&assembly->site_ids);
    VECTOR_FREE(&assembly->stack_ids);
    VECTOR_FREE(&assembly->track_ids);
}

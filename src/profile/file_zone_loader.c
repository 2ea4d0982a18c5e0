// Checks the summaries of a chunk's blocks, so that queries can rely on their ranges. The packed bytes are
// checked only when they are read.
#include "profile/builder.h"
#include "profile/file_zones.h"
#include "profile/zone_block.h"

struct zone_loader {
    VECTOR(uint32_t) track_numbers; // by the profile's id
    struct index track_index;

    // Of the current chunk.
    u32_vector sites;
    struct table_reader tallies, levels;
    zone_block_vector blocks;
    uint64_t plain_size;
};

static void load_site(struct file_loader *loader, struct column_reader *row)
{
    struct zone_site site = {.name = loader_get_name(loader, &row[ZONE_SITE_NAME]),
                             .line = (uint32_t)column_get(&row[ZONE_SITE_LINE]),
                             .colour = column_get(&row[ZONE_SITE_COLOUR]) & 0xffffff};
    site.function = loader_get_name(loader, &row[ZONE_SITE_FUNCTION]);
    site.file = loader_get_name(loader, &row[ZONE_SITE_FILE]);
    VECTOR_PUSH(&loader->zones->sites, profile_add_zone_site(loader->profile, site));
}

static bool get_site(const struct zone_loader *zones, struct column_reader *column, zone_site_id *site)
{
    uint64_t number = column_get_id(column);
    *site = number && number <= zones->sites.count ? zones->sites.items[number - 1] : 0;
    return number <= zones->sites.count;
}

static bool load_tallies(struct file_loader *loader, struct zone_block *block)
{
    struct column_reader *row = loader->zones->tallies.columns;
    uint64_t left = block->count;
    for (struct zone_tally *tally = block->tallies; tally < block->tallies + block->tally_count; tally++) {
        uint64_t count = column_get(&row[TALLY_COUNT]);
        uint8_t quality = QUALITY_UNGRADED;
        *tally = (struct zone_tally){{.stack = loader_get_stack(loader, &row[TALLY_STACK], &quality),
                                      .flags = column_get(&row[TALLY_FLAGS]) & ZONE_ALL_FLAGS},
                                     (uint32_t)count,
                                     column_get(&row[TALLY_TIME])};
        tally->kind.thread = loader_find_thread(loader, (uint32_t)column_get_id(&row[TALLY_THREAD]));
        if (!get_site(loader->zones, &row[TALLY_SITE], &tally->kind.site) || !count || count > left)
            return false;
        left -= count;
    }
    return !left;
}

static bool load_level(struct column_reader *row, const struct zone_block *block, struct zone_level *level)
{
    uint64_t depth = column_get(&row[LEVEL_DEPTH]), count = column_get(&row[LEVEL_COUNT]);
    uint64_t start = column_get_delta(&row[LEVEL_START]), length = column_get(&row[LEVEL_LENGTH]);
    uint64_t time = column_get(&row[LEVEL_TIME]), gap = column_get(&row[LEVEL_LONGEST_GAP]);
    uint64_t offset = column_get(&row[LEVEL_LONGEST_OFFSET]), longest = column_get(&row[LEVEL_LONGEST_TIME]);
    uint64_t tally = column_get(&row[LEVEL_LONGEST_TALLY]);
    if (depth >= ZONE_MAX_DEPTH || (level > block->levels && depth <= level[-1].depth) || !count ||
        count > ZONE_MAX_DEPTH - block->count || start > ZONE_MAX_TIME || length > ZONE_MAX_TIME - start ||
        time > length || gap > length || offset > length || longest > length - offset ||
        tally >= block->tally_count)
        return false;
    *level = (struct zone_level){(int64_t)start,   (int64_t)(start + length),
                                 (int64_t)time,    (int64_t)(start + offset),
                                 (int64_t)longest, (int64_t)gap,
                                 (uint32_t)tally,  (uint32_t)depth,
                                 (uint32_t)count};
    return true;
}

static bool load_levels(struct zone_loader *zones, struct zone_block *block)
{
    block->start = ZONE_MAX_TIME;
    for (struct zone_level *level = block->levels; level < block->levels + block->level_count; level++) {
        if (!load_level(zones->levels.columns, block, level))
            return false;
        block->count += level->count;
        block->start = MIN(block->start, level->start);
        block->end = MAX(block->end, level->end);
    }
    return true;
}

// A track's first block says what it is.
static bool load_track(struct file_loader *loader, struct column_reader *row, zone_track_id *id)
{
    struct zone_loader *zones = loader->zones;
    uint32_t number = (uint32_t)column_get_delta(&row[BLOCK_TRACK]), hash = hash_u64(number);
    struct zone_place place = {
        .kind = column_get_choice(&row[BLOCK_TRACK_KIND], ZONE_TRACK_KINDS - 1),
        .thread = loader_find_thread(loader, (uint32_t)column_get_delta(&row[BLOCK_THREAD]))};
    if (!get_site(zones, &row[BLOCK_SITE], &place.site))
        return false;
    INDEX_PROBE (slot, &zones->track_index, hash)
        if (zones->track_numbers.items[slot->id] == number) {
            *id = slot->id;
            return true;
        }
    *id = profile_add_zone_track(loader->profile, place);
    VECTOR_COVER(&zones->track_numbers, (size_t)*id + 1);
    zones->track_numbers.items[*id] = number;
    index_add(&zones->track_index, hash, *id);
    return true;
}

static bool load_block(struct file_loader *loader, const struct chunk_header *header,
                       struct column_reader *row)
{
    struct zone_loader *zones = loader->zones;
    struct column_reader *packed = &row[BLOCK_PACKED];
    uint64_t tallies = column_get(&row[BLOCK_TALLIES]), levels = column_get(&row[BLOCK_LEVELS]);
    uint64_t plain_size = column_get(&row[BLOCK_PLAIN_SIZE]), size = column_get(&row[BLOCK_PACKED_SIZE]);
    zones->plain_size += MIN(plain_size, UINT32_MAX);
    if (!tallies || tallies > zones->tallies.rows || !levels || levels > zones->levels.rows || !size ||
        !packed->next || size > (size_t)(packed->end - packed->next) || size > plain_size ||
        plain_size > CHUNK_MAX_SIZE ||
        zones->plain_size > (uint64_t)header->stored_size * CHUNK_PLAIN_PER_BYTE)
        return false;
    zones->tallies.rows -= tallies;
    zones->levels.rows -= levels;

    struct zone_block *block = zone_block_create((uint32_t)tallies, (uint32_t)levels, size);
    VECTOR_PUSH(&zones->blocks, block);
    memcpy((void *)block->packed.data, packed->next, size);
    packed->next += size;
    block->plain_size = (uint32_t)plain_size;
    block->is_open = column_get(&row[BLOCK_IS_OPEN]);
    uint64_t origin = column_get(&row[BLOCK_ORIGIN]);
    if (!load_levels(zones, block) || !load_tallies(loader, block) ||
        origin > (uint64_t)(block->end - block->start) ||
        plain_size < (uint64_t)block->count * ZONE_LEAST_SIZE)
        return false;
    block->origin = block->start + (int64_t)origin;
    return load_track(loader, row, &block->track);
}

bool loader_load_zones(struct file_loader *loader, const struct chunk_header *header,
                       struct table_reader *table)
{
    if (!loader->zones)
        loader->zones = NEW(struct zone_loader);
    if (table->kind == TABLE_ZONE_TALLIES)
        loader->zones->tallies = *table;
    if (table->kind == TABLE_ZONE_LEVELS)
        loader->zones->levels = *table;
    for (uint64_t i = 0; table->kind == TABLE_ZONE_SITES && i < table->rows; i++)
        load_site(loader, table->columns);
    for (uint64_t i = 0; table->kind == TABLE_ZONE_BLOCKS && i < table->rows; i++)
        if (!load_block(loader, header, table->columns))
            return false;
    return true;
}

void loader_end_zones(struct file_loader *loader, bool is_sound)
{
    struct zone_loader *zones = loader->zones;
    if (!zones)
        return;
    VECTOR_EACH (block, &zones->blocks) {
        if (is_sound)
            profile_add_zone_block(loader->profile, *block);
        else
            free(*block);
    }
    zones->blocks.count = zones->sites.count = 0;
    zones->tallies.rows = zones->levels.rows = zones->plain_size = 0;
}

void loader_free_zones(struct file_loader *loader)
{
    struct zone_loader *zones = loader->zones;
    if (!zones)
        return;
    VECTOR_FREE(&zones->track_numbers);
    index_free(&zones->track_index);
    VECTOR_FREE(&zones->sites);
    VECTOR_FREE(&zones->blocks);
    free(zones);
}

#include "profile/zone_block.h"

#include "profile/zone_packer.h"

#include <zstd.h>

static size_t size_for(uint32_t tally_count, uint32_t level_count, size_t packed_size)
{
    return sizeof(struct zone_block) + tally_count * sizeof(struct zone_tally) +
           level_count * sizeof(struct zone_level) + packed_size;
}

static void point_at_arrays(struct zone_block *block)
{
    block->tallies = (struct zone_tally *)(block + 1);
    block->levels = (struct zone_level *)(block->tallies + block->tally_count);
    block->packed.data = (const uint8_t *)(block->levels + block->level_count);
}

struct zone_block *zone_block_create(uint32_t tally_count, uint32_t level_count, size_t packed_size)
{
    struct zone_block *block = memory_resize(NULL, size_for(tally_count, level_count, packed_size), 1);
    *block = (struct zone_block){
        .tally_count = tally_count, .level_count = level_count, .packed.size = packed_size};
    point_at_arrays(block);
    return block;
}

size_t zone_block_size(const struct zone_block *block)
{
    return size_for(block->tally_count, block->level_count, block->packed.size);
}

struct zone_block *zone_block_copy(const struct zone_block *block)
{
    size_t size = zone_block_size(block);
    struct zone_block *copy = memcpy(memory_resize(NULL, size, 1), block, size);
    point_at_arrays(copy);
    return copy;
}

void zone_block_shift(struct zone_block *block, int64_t offset)
{
    block->start += offset;
    block->end += offset;
    block->origin += offset;
    for (struct zone_level *level = block->levels; level < block->levels + block->level_count; level++) {
        level->start += offset;
        level->end += offset;
        level->longest_start += offset;
    }
}

static struct zone_details take_details(struct cursor *cursor)
{
    struct zone_details details = {.name = cursor_leb_bytes(cursor)};
    details.text = cursor_leb_bytes(cursor);
    uint64_t code = cursor_uleb(cursor);
    details.colour = code >> 1 & 0xffffff;
    details.has_value = code & 1;
    details.value = details.has_value ? cursor_uleb(cursor) : 0;
    return details;
}

// Nothing, if the bytes are not what the block says.
static struct bytes decompress(struct zone_reader *reader, const struct zone_block *block)
{
    if (block->packed.size == block->plain_size)
        return block->packed;
    if (!reader->zstd)
        reader->zstd = memory_checked(ZSTD_createDCtx());
    VECTOR_RESERVE(&reader->plain, block->plain_size);
    size_t size = ZSTD_decompressDCtx(reader->zstd, reader->plain.items, block->plain_size,
                                      block->packed.data, block->packed.size);
    return (struct bytes){reader->plain.items, size == block->plain_size ? size : 0};
}

static struct column_reader column_over(struct bytes bytes)
{
    return (struct column_reader){.next = bytes.data, .end = bytes.data + bytes.size};
}

static void find_details(struct zone_reader *reader)
{
    struct cursor cursor = cursor_over(reader->details);
    VECTOR_EACH (zone, &reader->zones) {
        zone->details = (uint32_t)cursor.position;
        if (zone->kind->flags & ZONE_HAS_DETAILS)
            take_details(&cursor);
    }
}

void zone_reader_read(struct zone_reader *reader, const struct zone_block *block)
{
    struct cursor plain = cursor_over(decompress(reader, block));
    struct bytes shape_bytes = cursor_leb_bytes(&plain);
    reader->details = cursor_leb_bytes(&plain);
    reader->zones.count = 0;
    if (plain.failed)
        return;
    struct column_reader shapes = column_over(shape_bytes);
    struct column_reader times =
        column_over((struct bytes){plain.data + plain.position, cursor_left(&plain)});

    const struct zone_block in = *block; // a copy stays in registers
    uint64_t deepest = in.levels[in.level_count - 1].depth, span = (uint64_t)(in.end - in.start);
    uint64_t end = (uint64_t)(in.origin - in.start), previous_depth = 0;
    struct zone *zone = VECTOR_EXTEND(&reader->zones, in.count), *last = zone + in.count;
    for (; zone < last; zone++) {
        uint64_t tally = column_get(&shapes), depth = column_get(&shapes);
        uint64_t gap = unzigzag(column_get(&times)), length = column_get(&times);
        end += gap + (depth < previous_depth ? 0 : length);
        previous_depth = depth;
        if (UNLIKELY(tally >= in.tally_count || depth > deepest || end > span || length > end))
            break;
        *zone = (struct zone){in.start + (int64_t)(end - length), in.start + (int64_t)end,
                              &in.tallies[tally].kind, (uint32_t)depth, 0};
    }
    reader->zones.count = (size_t)(zone - reader->zones.items);
    if (reader->details.size)
        find_details(reader);
}

struct zone_details zone_reader_details(const struct zone_reader *reader, const struct zone *zone)
{
    if (!(zone->kind->flags & ZONE_HAS_DETAILS))
        return (struct zone_details){0};
    struct cursor cursor = cursor_over(reader->details);
    cursor_seek(&cursor, zone->details);
    return take_details(&cursor);
}

void zone_reader_free(struct zone_reader *reader)
{
    VECTOR_FREE(&reader->zones);
    ZSTD_freeDCtx(reader->zstd);
    buffer_free(&reader->plain);
}

struct zone_block *zone_block_edit(const struct zone_block *block, zone_editor *edit, void *context)
{
    AUTO_ZONE_READER struct zone_reader reader = {0};
    CLEANUP(zone_packer_free) struct zone_packer packer = {0};
    CLEANUP(zone_compressor_free) struct zone_compressor compressor = {0};
    zone_reader_read(&reader, block);
    VECTOR_EACH (zone, &reader.zones) {
        struct zone_kind kind = *zone->kind;
        struct zone_details details = zone_reader_details(&reader, zone);
        // Zones that overlap at one depth can only come from a forged file.
        if (edit(context, zone, &kind) &&
            (zone->depth >= packer.levels.count || !packer.levels.items[zone->depth].count ||
             zone->start >= packer.levels.items[zone->depth].end))
            zone_packer_add(&packer, zone->start, zone->end, zone->depth, kind,
                            kind.flags & ZONE_HAS_DETAILS ? &details : NULL);
    }
    struct zone_block *edited = zone_packer_seal(&packer, &compressor, block->track);
    if (edited)
        edited->is_open = block->is_open;
    return edited;
}

struct cut {
    int64_t from, to;
    bool is_open;
};

static bool cut_zone(void *context, struct zone *zone, struct zone_kind *kind)
{
    const struct cut *cut = context;
    if ((zone->end < cut->from && !cut->is_open) || zone->start > cut->to)
        return false;
    kind->flags |= (zone->start < cut->from ? ZONE_CUT : 0) | (zone->end > cut->to ? ZONE_UNFINISHED : 0);
    zone->start = MAX(zone->start, cut->from);
    zone->end = MIN(MAX(zone->end, cut->from), cut->to);
    return true;
}

struct zone_block *zone_block_cut(const struct zone_block *block, int64_t from, int64_t to)
{
    if ((block->end < from && !block->is_open) || block->start > to)
        return NULL;
    if (block->start >= from && block->end <= to)
        return zone_block_copy(block);
    return zone_block_edit(block, cut_zone, &(struct cut){from, to, block->is_open});
}

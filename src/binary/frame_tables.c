#include "binary/frame_tables.h"

#include "binary/debug_file.h"
#include "binary/go_program.h"

#include <elf.h>

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct cfi_range *)a)->start, ((const struct cfi_range *)b)->start);
}

static void list_ranges(struct frame_table *table)
{
    struct cfi_range range;
    for (uint64_t position = 0; cfi_next_range(&table->section, &position, &range);)
        VECTOR_PUSH(&table->ranges, range);
    VECTOR_SORT(&table->ranges, by_start);
    table->section.ranges = table->ranges.items;
    table->section.range_count = table->ranges.count;
}

static void load_eh_frame(const struct image *image, struct frame_table *table)
{
    struct image_region header = image_segment(image, PT_GNU_EH_FRAME);
    if (cfi_read_header(header.bytes, header.address, &table->section)) {
        table->section.bytes = image_bytes_at(image, table->section.address);
    } else { // static programs are often linked without the header
        struct image_region region = image_section(image, ".eh_frame");
        table->section = (struct cfi_section){.bytes = region.bytes, .address = region.address};
    }
    if (!table->section.table.size)
        list_ranges(table);
    table->loaded = true;
}

static void load_debug_frame(struct frame_tables *tables)
{
    size_t size = 0;
    tables->debug_frame_block = image_load_debug_frame(tables->image, &size);
    tables->debug_frame.section = (struct cfi_section){
        .bytes = {tables->debug_frame_block, tables->debug_frame_block ? size : 0}, .is_debug_frame = true};
    list_ranges(&tables->debug_frame);
    tables->debug_frame.loaded = true;
}

const struct cfi_section *frame_tables_find(struct frame_tables *tables, uint64_t address,
                                            struct cfi_range *range)
{
    if (!tables->eh_frame.loaded)
        load_eh_frame(tables->image, &tables->eh_frame);
    if (cfi_find_range(&tables->eh_frame.section, address, range))
        return &tables->eh_frame.section;

    struct cfi_range gap = *range;
    if (!tables->debug_frame.loaded)
        load_debug_frame(tables);
    if (cfi_find_range(&tables->debug_frame.section, address, range))
        return &tables->debug_frame.section;
    range->start = MAX(range->start, gap.start);
    range->end = MIN(range->end, gap.end);
    return NULL;
}

const struct go_table *frame_tables_go(struct frame_tables *tables)
{
    if (!tables->has_sought_go && tables->image)
        tables->go = go_program_table(tables->image);
    tables->has_sought_go = true;
    return tables->go.format ? &tables->go : NULL;
}

void frame_tables_free(struct frame_tables *tables)
{
    VECTOR_FREE(&tables->eh_frame.ranges);
    VECTOR_FREE(&tables->debug_frame.ranges);
    free(tables->debug_frame_block);
    *tables = (struct frame_tables){.image = tables->image};
}

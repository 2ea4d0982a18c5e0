// Writes and reads the chunks of the heap. Each is one page, with the tables of its heaps and origins.
#include "profile/builder.h"
#include "profile/file_loader.h"
#include "profile/file_rows.h"
#include "profile/heap_page.h"

enum { HEAP_PROCESS, HEAP_POOL_KIND, HEAP_POOL_NAME, HEAP_INTERVAL, HEAP_NUMBER };
enum { ORIGIN_HEAP, ORIGIN_THREAD, ORIGIN_STACK, ORIGIN_QUALITY, ORIGIN_SIZE_CLASS, ORIGIN_SIZE };

static void put_heap(struct file_writer *writer, const struct page_heap *entry)
{
    const struct heap_store *store = writer->profile->heap;
    struct heap heap = store->heaps.items[entry->id];
    struct heap_pool pool = store->pools.items[heap.pool];
    struct column_writer *row = file_start_own_row(writer, TABLE_HEAPS);
    file_put_process(writer, heap.process, true);
    column_put_delta(&row[HEAP_PROCESS], heap.process);
    column_put(&row[HEAP_POOL_KIND], pool.kind);
    column_put_id(&row[HEAP_POOL_NAME], file_use_string(writer, pool.name));
    column_put(&row[HEAP_INTERVAL], pool.interval);
    column_put(&row[HEAP_NUMBER], entry->number);
}

static void put_origin(struct file_writer *writer, const struct page_origin *entry,
                       const uint32_t *heap_places)
{
    struct heap_origin origin = writer->profile->heap->origins.items[entry->id];
    struct column_writer *row = file_start_own_row(writer, TABLE_ORIGINS);
    file_put_thread(writer, origin.thread, true);
    column_put_delta(&row[ORIGIN_HEAP], heap_places[origin.heap]);
    column_put_delta(&row[ORIGIN_THREAD], origin.thread);
    column_put_delta(&row[ORIGIN_STACK], file_use_stack(writer, origin.stack));
    column_put_delta(&row[ORIGIN_QUALITY], origin.quality);
    column_put(&row[ORIGIN_SIZE_CLASS], origin.size_class ^ heap_size_class(entry->size));
    column_put(&row[ORIGIN_SIZE], entry->size);
}

static void write_page(struct file_writer *writer, const struct heap_page *page, uint32_t *heap_places,
                       byte_buffer *out)
{
    file_begin_chunk(writer, page->start, page->end, out);
    VECTOR_EACH (heap, &page->heaps) {
        heap_places[heap->id] = writer->tables[TABLE_HEAPS].rows;
        put_heap(writer, heap);
    }
    VECTOR_EACH (origin, &page->origins)
        put_origin(writer, origin, heap_places);
    for (size_t i = 0; i < PAGE_TABLES; i++) {
        struct table_writer *table = &writer->tables[TABLE_SLICES + i];
        writer->new_work += table->rows = (uint32_t)page->tables[i].rows;
        for (size_t at = 0; at < TABLE_MAX_COLUMNS; at++) {
            const struct column_reader *column = &page->tables[i].columns[at];
            buffer_append(&table->columns[at].bytes, column->next, (size_t)(column->end - column->next));
        }
    }
    file_write_waiting_rows(writer);
    file_write_tables(writer, CHUNK_HEAP, TABLE_HEAPS, TABLE_RELEASES);
}

void file_writer_add_heap(struct file_writer *writer, const heap_page_vector *pages, byte_buffer *out)
{
    AUTO_FREE uint32_t *heap_places =
        pages->count ? NEW_ARRAY(uint32_t, writer->profile->heap->heaps.count) : NULL;
    for (size_t i = 0; i < pages->count; i++)
        write_page(writer, pages->items[i], heap_places, out);
}

static bool load_heap(struct file_loader *loader, struct column_reader *row)
{
    struct profile *profile = loader->profile;
    process_id process = loader_find_process(loader, (uint32_t)column_get_delta(&row[HEAP_PROCESS]));
    struct heap_pool pool = {.name = loader_get_row(loader, TABLE_STRINGS, &row[HEAP_POOL_NAME]),
                             .kind = column_get_choice(&row[HEAP_POOL_KIND], POOL_KINDS - 1),
                             .interval = column_get(&row[HEAP_INTERVAL])};
    if (pool.kind != POOL_CUSTOM)
        pool.name = 0;
    if (pool.name == ROW_LOST)
        pool.name = profile_add_text(profile, DAMAGED_NAME);
    if (profile->strings.items[pool.name].length > HEAP_MAX_POOL_NAME_SIZE ||
        (profile->heap && profile->heap->pools.count > HEAP_MAX_POOLS && !profile_find_pool(profile, pool)))
        return false;
    pool_id id = profile_add_pool(profile, pool);
    VECTOR_PUSH(&loader->heap_page->heaps,
                {profile_add_heap(profile, (struct heap){process, id}), column_get(&row[HEAP_NUMBER])});
    return true;
}

static bool load_origin(struct file_loader *loader, struct column_reader *row)
{
    struct heap_page *page = loader->heap_page;
    uint64_t heap = column_get_delta(&row[ORIGIN_HEAP]), size = column_get(&row[ORIGIN_SIZE]);
    uint64_t quality = column_get_delta(&row[ORIGIN_QUALITY]);
    uint64_t size_class = column_get(&row[ORIGIN_SIZE_CLASS]) ^ heap_size_class(size);
    if (heap >= page->heaps.count || size_class >= HEAP_SIZE_CLASSES)
        return false;
    struct heap_origin origin = {
        .heap = page->heaps.items[heap].id,
        .thread = loader_find_thread(loader, (uint32_t)column_get_delta(&row[ORIGIN_THREAD])),
        .quality = quality < QUALITY_COUNT ? (uint8_t)quality : QUALITY_UNGRADED,
        .size_class = (uint8_t)size_class};
    origin.stack = loader_find_stack(loader, column_get_delta(&row[ORIGIN_STACK]), &origin.quality);
    VECTOR_PUSH(&page->origins, {profile_add_origin(loader->profile, origin), size});
    return true;
}

bool loader_load_heap(struct file_loader *loader, struct table_reader *table)
{
    if (!loader->heap_page)
        loader->heap_page = NEW(struct heap_page);
    if (table->kind >= TABLE_SLICES)
        loader->heap_page->tables[table->kind - TABLE_SLICES] = *table;
    for (uint64_t i = 0; table->kind < TABLE_SLICES && i < table->rows; i++)
        if (!(table->kind == TABLE_HEAPS ? load_heap : load_origin)(loader, table->columns))
            return false;
    return true;
}

// Every later reading can then trust the page.
static bool check_page(const struct heap_store *store, const struct chunk_header *header,
                       struct heap_page *page)
{
    AUTO_HEAP_READER struct heap_reader reader = {.pages = &page, .count = 1};
    bool is_sound = true;
    page->start = HEAP_MAX_TIME;
    for (const struct heap_slice *slice; (slice = heap_reader_next(&reader));) {
        page->start = MIN(page->start, slice->start);
        page->end = MAX(page->end, slice->end);
        VECTOR_EACH (change, &slice->changes)
            is_sound &= store->origins.items[change->origin].heap == slice->heap;
        VECTOR_EACH (release, &slice->releases)
            is_sound &= store->origins.items[release->origin].heap == slice->heap;
    }
    return is_sound && !reader.is_malformed && page->start <= page->end &&
           (uint64_t)page->end / MICROSECOND <= header->last_time;
}

bool loader_end_heap(struct file_loader *loader, const struct chunk_header *header, bool is_sound)
{
    struct heap_page *page = loader->heap_page;
    if (!page)
        return is_sound;
    loader->heap_page = NULL;
    if (!is_sound || !check_page(loader->profile->heap, header, page)) {
        heap_page_destroy(page);
        return false;
    }
    heap_page_keep_columns(page);
    VECTOR_PUSH(&loader->profile->heap->pages, page);
    return true;
}

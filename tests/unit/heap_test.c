// Random histories go through the ledger, the pages and the file. Their tallies must equal a count that keeps
// every block.
#include "ingest/heap_ledger.h"
#include "profile/builder.h"
#include "profile/file.h"
#include "profile/heap_cut.h"
#include "profile/heap_page.h"
#include "query/extract.h"
#include "query/heap_callers.h"
#include "query/heap_measures.h"

#include <setjmp.h>

#include <cmocka.h>

enum { EVENTS = 20000, PLACES = 300, STACKS = 20, THREADS = 3, CUTS = 60 };

struct block {
    int64_t born, freed;
    uint64_t size;
    uint32_t stack, thread;
};

struct history {
    struct profile *profile;
    struct heap_packer packer;
    VECTOR(struct block) blocks;
    VECTOR(int64_t) cuts;
};

static uint32_t roll(uint32_t sides)
{
    static uint64_t state;
    return hash_u64(++state) % sides;
}

static void take_slice(void *context, struct heap_slice *slice)
{
    heap_packer_add(&((struct history *)context)->packer, slice);
}

static struct profile *make_profile(void)
{
    struct profile *profile = profile_create("wick");
    profile->has_times = true;
    process_id process = profile_add_process(profile, (struct process){.pid = 1});
    for (uint32_t i = 1; i <= THREADS; i++)
        profile_add_thread(profile, (struct thread){.tid = i, .process = process});
    for (int i = 1; i <= STACKS; i++) {
        AUTO_FREE char *name = text_format("%d", i);
        profile_add_stack(profile, 0, profile_add_marker(profile, name));
    }
    return profile;
}

static struct history make_history(void)
{
    struct history history = {.profile = make_profile()};
    struct heap_ledger ledger = {history.profile, .slicer = {.take = take_slice, .context = &history}};
    size_t holders[PLACES] = {0};
    int64_t time = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        time += 2 + (roll(500) ? roll(20000) : roll(5000000));
        uint32_t place = roll(4) ? roll(8) : roll(PLACES);
        struct heap_event event = {time, 16 + 16 * place, .kind = HEAP_FREE, .thread = 1 + roll(THREADS)};
        if (!roll(EVENTS / CUTS)) {
            event = (struct heap_event){time, .kind = HEAP_CUT};
            VECTOR_PUSH(&history.cuts, time);
        } else if (holders[place]) {
            history.blocks.items[holders[place] - 1].freed = time;
            holders[place] = 0;
        } else {
            event.kind = HEAP_ALLOCATE;
            event.size = 1 + roll(1 << roll(20));
            event.stack = 1 + roll(STACKS);
            VECTOR_PUSH(&history.blocks, {time, INT64_MAX, event.size, event.stack, event.thread});
            holders[place] = history.blocks.count;
        }
        heap_ledger_add(&ledger, &event, 1);
        if (!roll(3000))
            heap_packer_flush(&history.packer);
    }
    heap_slicer_cut(&ledger.slicer);
    heap_ledger_free(&ledger);
    heap_packer_move(&history.packer, &history.profile->heap->pages);
    history.profile->duration = time + 1;
    return history;
}

static void history_free(struct history *history)
{
    profile_destroy(history->profile);
    heap_packer_free(&history->packer);
    VECTOR_FREE(&history->blocks);
    VECTOR_FREE(&history->cuts);
}

struct figures {
    uint64_t by_stack[HEAP_LIVE + 1][STACKS + 1];
};

static int by_time(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t find_peak(const struct history *history, const range_vector *ranges)
{
    struct step {
        int64_t time, bytes;
    };
    VECTOR(struct step) steps = {0};
    VECTOR_EACH (block, &history->blocks) {
        VECTOR_PUSH(&steps, {block->born, (int64_t)block->size});
        VECTOR_PUSH(&steps, {block->freed, -(int64_t)block->size});
    }
    VECTOR_SORT(&steps, by_time);
    int64_t held = 0, most = 0, when = -1;
    for (size_t i = 0; i + 1 < steps.count; i++) {
        held += steps.items[i].bytes;
        VECTOR_EACH (range, ranges)
            if (held > most && steps.items[i].time < range->end && steps.items[i + 1].time > range->start) {
                most = held;
                when = steps.items[i].time;
            }
    }
    VECTOR_FREE(&steps);
    return when;
}

static struct figures count_blocks(const struct history *history, const range_vector *ranges,
                                   thread_id thread)
{
    struct figures figures = {0};
    int64_t peak = find_peak(history, ranges);
    VECTOR_EACH (block, &history->blocks) {
        if (block->born <= peak && block->freed > peak)
            figures.by_stack[HEAP_PEAK][block->stack] += block->size;
        VECTOR_EACH (range, ranges)
            if (block->born >= range->start && block->born < range->end &&
                (!thread || block->thread == thread)) {
                figures.by_stack[HEAP_ALLOC][block->stack] += block->size;
                figures.by_stack[HEAP_LIVE][block->stack] += block->freed >= range->end ? block->size : 0;
            }
    }
    return figures;
}

static struct figures count_slices(const struct profile *profile, struct heap_scope scope)
{
    struct figures figures = {0};
    scope.pool = 1;
    AUTO_HEAP_TALLY struct heap_tally tally = heap_tally_of(profile, scope);
    assert_false(tally.has_gaps);
    assert_memory_equal(&tally.moved, &scope.time, sizeof scope.time);
    for (origin_id id = 1; id < profile->heap->origins.count; id++) {
        frame_id frame = profile->stacks.items[profile->heap->origins.items[id].stack].frame;
        function_id function = profile->sites.items[profile->frames.items[frame].site].function;
        long stack = strtol(profile_text(profile, profile->functions.items[function].name), NULL, 10);
        for (enum heap_measure measure = 0; measure <= HEAP_LIVE; measure++)
            figures.by_stack[measure][stack] += heap_measure_of(&tally, profile, id, measure).bytes;
    }
    return figures;
}

static byte_buffer write_file(const struct profile *profile)
{
    byte_buffer file = {0};
    struct file_writer *writer = file_writer_create(profile);
    file_writer_add_heap(writer, &profile->heap->pages, &file);
    file_writer_end(writer, &file);
    file_writer_destroy(writer);
    return file;
}

static void stretches_between_cuts_and_grid_lines_are_exact(void **state)
{
    (void)state;
    CLEANUP(history_free) struct history history = make_history();
    CLEANUP(buffer_free) byte_buffer file = write_file(history.profile);
    AUTO_PROFILE struct profile *read = NULL;
    assert_null(file_read((struct bytes){file.items, file.count}, &read));
    for (size_t round = 0; round < 40; round++) {
        int64_t a = history.cuts.items[roll((uint32_t)history.cuts.count)];
        int64_t b = HEAP_GRID * roll((uint32_t)(history.profile->duration / HEAP_GRID));
        struct time_range time = round ? (struct time_range){MIN(a, b), MAX(a, b)} : HEAP_WHOLE_SCOPE.time;
        struct figures wanted = count_blocks(&history, &(range_vector){&time, 1, 1}, 0);
        struct figures got = count_slices(read, (struct heap_scope){.time = time});
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

// Each pool has a slice, and then the first has another in a page of its own.
static size_t count_notes_with_pools(uint32_t pools)
{
    CLEANUP(history_free) struct history history = {.profile = make_profile()};
    struct profile *profile = history.profile;
    for (uint32_t i = 0; i <= pools; i++) {
        AUTO_FREE char *name = text_format("pool %u", i % pools);
        pool_id pool = profile_add_pool(profile, (struct heap_pool){.name = profile_add_text(profile, name)});
        struct heap_slice slice = {profile_add_heap(profile, (struct heap){1, pool}), 0, i / pools, i,
                                   .end = i};
        origin_id origin = profile_add_origin(profile, (struct heap_origin){slice.heap, 1, .stack = 1});
        VECTOR_PUSH(&slice.changes, {origin, .allocated = {1, 0}});
        if (i == pools)
            heap_packer_flush(&history.packer);
        heap_packer_add(&history.packer, &slice);
        heap_slice_free(&slice);
    }
    heap_packer_move(&history.packer, &profile->heap->pages);
    CLEANUP(buffer_free) byte_buffer file = write_file(profile);
    AUTO_PROFILE struct profile *read = NULL;
    assert_null(file_read((struct bytes){file.items, file.count}, &read));
    return read->notes.count;
}

static void a_file_may_have_as_many_pools_as_the_limit(void **state)
{
    (void)state;
    assert_int_equal(count_notes_with_pools(HEAP_MAX_POOLS), 0);
    assert_int_not_equal(count_notes_with_pools(HEAP_MAX_POOLS + 1), 0);
}

static void each_occurrence_of_a_zone_is_a_stretch(void **state)
{
    (void)state;
    CLEANUP(history_free) struct history history = make_history();
    for (thread_id thread = 0; thread <= THREADS; thread++) {
        AUTO_STRETCHES struct stretches stretches = {0};
        for (size_t at = roll(5); at + 1 < history.cuts.count; at += 2 + roll(5))
            stretches_add(&stretches, thread,
                          (struct time_range){history.cuts.items[at], history.cuts.items[at + 1]});
        stretches_finish(&stretches);
        struct figures wanted = count_blocks(&history, stretches_of(&stretches, thread), thread);
        struct figures got = count_slices(
            history.profile, (struct heap_scope){.time = {0, INT64_MAX}, .stretches = &stretches});
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

static void exported_rows_keep_to_the_chosen_time_and_stretches(void **state)
{
    (void)state;
    CLEANUP(history_free) struct history history = make_history();
    AUTO_QUERY struct query *query = query_create(history.profile, ROOTS_BY_NAME);
    struct time_range time = {history.cuts.items[5], history.cuts.items[history.cuts.count / 2]};
    AUTO_STRETCHES struct stretches stretches = {0};
    stretches_add(&stretches, 2, time);
    stretches_finish(&stretches);
    const struct selection selections[] = {{"alloc", .time_text = "part", .time = time},
                                           {"allocations", .within = &stretches}};
    for (size_t i = 0; i < COUNT_OF(selections); i++) {
        AUTO_ANSWER struct answer answer = {0};
        assert_null(query_select(query, &selections[i], &answer));
        AUTO_EXTRACT struct extract extract = extract_make(&answer, 0);
        double total = 0;
        VECTOR_EACH (row, &extract.rows)
            total += row->weight;
        assert_true(answer.total > 0);
        assert_int_equal((uint64_t)(total + 0.5), (uint64_t)answer.total);
    }
}

static void forgetting_the_past_keeps_what_is_held(void **state)
{
    (void)state;
    CLEANUP(history_free) struct history history = make_history();
    int64_t from = history.cuts.items[history.cuts.count / 2];
    CLEANUP(copier_free) struct copier copier = copier_start(history.profile);
    AUTO_PROFILE struct profile *part = copier.to;
    copier_copy_heap(&copier, from, INT64_MAX, from);
    struct figures got = count_slices(part, HEAP_WHOLE_SCOPE);
    struct figures wanted = count_slices(history.profile, (struct heap_scope){.time = {from, INT64_MAX}});
    struct figures whole = count_slices(history.profile, HEAP_WHOLE_SCOPE);
    memcpy(wanted.by_stack[HEAP_LIVE], whole.by_stack[HEAP_LIVE], sizeof whole.by_stack[HEAP_LIVE]);
    assert_memory_equal(&got, &wanted, sizeof got);
}

static void a_missing_page_is_noticed(void **state)
{
    (void)state;
    CLEANUP(history_free) struct history history = make_history();
    heap_page_vector *pages = &history.profile->heap->pages;
    assert_true(pages->count > 2);
    heap_page_destroy(pages->items[1]);
    memmove(pages->items + 1, pages->items + 2, (--pages->count - 1) * sizeof(struct heap_page *));
    AUTO_HEAP_TALLY struct heap_tally tally = heap_tally_of(history.profile, HEAP_WHOLE_SCOPE);
    assert_true(tally.has_gaps);
}

// The checksums are right, since the writer makes them after the change.
static void pages_with_any_bytes_are_read_or_refused(void **state)
{
    (void)state;
    CLEANUP(history_free) struct history history = make_history();
    heap_page_vector *pages = &history.profile->heap->pages;
    while (pages->count > 1)
        heap_page_destroy(pages->items[--pages->count]);
    struct heap_page *page = pages->items[0];
    size_t refused = 0, rounds = 300;
    for (size_t round = 0; round < rounds; round++) {
        const struct column_reader *column = &page->tables[roll(PAGE_TABLES)].columns[roll(4)];
        uint8_t *byte =
            page->bytes + (column->next - page->bytes) + roll((uint32_t)(column->end - column->next) + 1);
        uint8_t before = *byte;
        *byte = (uint8_t)roll(256);
        CLEANUP(buffer_free) byte_buffer file = write_file(history.profile);
        *byte = before;
        AUTO_PROFILE struct profile *read = NULL;
        assert_null(file_read((struct bytes){file.items, file.count}, &read));
        refused += !read->heap->pages.count;
        assert_int_equal(read->notes.count > 0, !read->heap->pages.count);
        AUTO_HEAP_TALLY struct heap_tally tally = heap_tally_of(read, HEAP_WHOLE_SCOPE);
        assert_int_equal(tally.origins.count, read->heap->origins.count);
    }
    assert_in_range(refused, 1, rounds - 1);
}

static void wrappers_are_told_from_callers(void **state)
{
    (void)state;
    static const char *const wrappers[] = {"xmalloc",          "zmalloc_usable", "ztrymalloc_usable_internal",
                                           "ngx_alloc",        "ngx_palloc",     "CRYPTO_zalloc",
                                           "_PyObject_Malloc", "palloc"};
    static const char *const callers[] = {
        "", "_usable", "main", "av_frame_alloc", "list_dealloc", "Mesh::alloc", "is_usable", "malloc_stats"};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        assert_true(heap_is_wrapper(wrappers[i]));
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        assert_false(heap_is_wrapper(callers[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stretches_between_cuts_and_grid_lines_are_exact),
        cmocka_unit_test(a_file_may_have_as_many_pools_as_the_limit),
        cmocka_unit_test(each_occurrence_of_a_zone_is_a_stretch),
        cmocka_unit_test(exported_rows_keep_to_the_chosen_time_and_stretches),
        cmocka_unit_test(forgetting_the_past_keeps_what_is_held),
        cmocka_unit_test(a_missing_page_is_noticed),
        cmocka_unit_test(pages_with_any_bytes_are_read_or_refused),
        cmocka_unit_test(wrappers_are_told_from_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

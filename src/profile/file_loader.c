#include "profile/file_loader.h"

#include "profile/builder.h"
#include "profile/file_zones.h"
#include "profile/phase.h"

#include <float.h>

// In `ids`: the flag on a stack that hangs under the stand-in for an unknown one.
#define CUT_OFF (UINT32_C(1) << 31)

enum {
    MAX_INLINE_DEPTH = 4096,
    PREFETCH_ROWS = 32,
    // A file that starts inside a segment has lost rows without a byte to show for them.
    FREE_SKIPPED_ROWS = 1 << 22,
};

static uint32_t find_row(struct file_loader *loader, enum table_kind kind, uint64_t local)
{
    if (LIKELY(local < loader->ids[kind].count))
        return loader->ids[kind].items[local];
    loader->met_lost_rows = true;
    return ROW_LOST;
}

uint32_t loader_get_row(struct file_loader *loader, enum table_kind kind, struct column_reader *column)
{
    return find_row(loader, kind, column_get_id(column));
}

string_id loader_get_name(struct file_loader *loader, struct column_reader *column)
{
    string_id name = loader_get_row(loader, TABLE_STRINGS, column);
    return name == ROW_LOST ? profile_add_text(loader->profile, DAMAGED_NAME) : name;
}

static bool loader_get_text(struct file_loader *loader, struct column_reader *column, string_id *id)
{
    struct bytes text = column_get_text(column);
    if (text.size > PROFILE_MAX_NAME_SIZE)
        return false;
    *id = profile_add_string(loader->profile, (const char *)text.data, text.size);
    return true;
}

static bool is_amount(double real)
{
    return real >= 0 && real <= DBL_MAX;
}

// The builder would search its lists for each fact, note and measure, and a file may have many.
static struct string_use *string_use(struct file_loader *loader, string_id id)
{
    VECTOR_COVER(&loader->string_uses, (size_t)id + 1);
    return &loader->string_uses.items[id];
}

static bool load_totals(struct file_loader *loader, struct column_reader *row)
{
    uint64_t duration = column_get(&row[TOTALS_DURATION]);
    if (duration > INT64_MAX)
        return false;
    loader->profile->duration = (int64_t)duration;
    loader->profile->lost = column_get(&row[TOTALS_LOST]);
    return true;
}

static bool load_fact(struct file_loader *loader, struct column_reader *row)
{
    struct fact fact;
    if (!loader_get_text(loader, &row[FACT_KEY], &fact.key) ||
        !loader_get_text(loader, &row[FACT_VALUE], &fact.value))
        return false;
    struct string_use *use = string_use(loader, fact.key);
    if (!use->fact)
        use->fact = (uint32_t)loader->profile->facts.count + 1;
    VECTOR_COVER(&loader->profile->facts, use->fact);
    loader->profile->facts.items[use->fact - 1] = fact;
    return true;
}

static bool load_note(struct file_loader *loader, struct column_reader *row)
{
    string_id note;
    if (!loader_get_text(loader, &row[NOTE_TEXT], &note))
        return false;
    struct string_use *use = string_use(loader, note);
    if (!use->is_note)
        VECTOR_PUSH(&loader->profile->notes, note);
    use->is_note = true;
    return true;
}

static bool load_source(struct file_loader *loader, struct column_reader *row)
{
    string_id path;
    struct bytes text = column_get_text(&row[SOURCE_TEXT]);
    if (!loader_get_text(loader, &row[SOURCE_PATH], &path) || text.size > PROFILE_MAX_SOURCE_SIZE)
        return false;
    profile_add_source(loader->profile, path, text);
    return true;
}

static bool load_reading(struct file_loader *loader, struct column_reader *row)
{
    uint64_t phase = column_get(&row[READING_PHASE]);
    struct iteration_reading reading = {
        .benchmark = loader_get_row(loader, TABLE_STRINGS, &row[READING_BENCHMARK]),
        .quantity = loader_get_row(loader, TABLE_STRINGS, &row[READING_QUANTITY]),
        .phase = (uint8_t)phase,
        .unit = (uint8_t)column_get_choice(&row[READING_UNIT], UNIT_BYTES),
        .number = column_get_real(&row[READING_NUMBER])};
    if (!is_amount(reading.number))
        return false;
    if (phase < PHASE_COUNT && reading.benchmark != ROW_LOST && reading.quantity != ROW_LOST)
        VECTOR_PUSH(&loader->profile->readings, reading);
    return true;
}

static bool load_measure(struct file_loader *loader, struct column_reader *row)
{
    struct measure measure = {.unit = column_get_choice(&row[MEASURE_UNIT], UNIT_BYTES),
                              .period = column_get_real(&row[MEASURE_PERIOD])};
    if (!loader_get_text(loader, &row[MEASURE_NAME], &measure.name) || !is_amount(measure.period))
        return false;
    struct string_use *use = string_use(loader, measure.name);
    if (!use->measure && loader->profile->measures.count == UINT16_MAX)
        return false;
    if (!use->measure)
        use->measure = (uint32_t)loader->profile->measures.count + 1;
    VECTOR_COVER(&loader->profile->measures, use->measure);
    loader->profile->measures.items[use->measure - 1] = measure;
    VECTOR_PUSH(&loader->measures, use->measure - 1);
    return true;
}

// Returns `new_id` if the number is new.
static uint32_t map_number(struct number_map *map, uint32_t number, size_t new_id)
{
    if (!number)
        return 0;
    uint32_t hash = hash_u64(number);
    INDEX_PROBE (slot, &map->index, hash)
        if (map->numbers.items[slot->id] == number)
            return slot->id;
    VECTOR_COVER(&map->numbers, new_id + 1);
    map->numbers.items[new_id] = number;
    index_add(&map->index, hash, (uint32_t)new_id);
    return (uint32_t)new_id;
}

// A process or thread whose row was lost has a stand-in, until a later segment repeats the row.
static process_id find_process(struct file_loader *loader, uint32_t number, string_id name_if_new)
{
    struct profile *profile = loader->profile;
    process_id id = map_number(&loader->processes, number, profile->processes.count);
    if (id == profile->processes.count)
        profile_add_process(profile, (struct process){.name = name_if_new});
    return id;
}

process_id loader_find_process(struct file_loader *loader, uint32_t number)
{
    return find_process(loader, number, profile_add_text(loader->profile, DAMAGED_NAME));
}

thread_id loader_find_thread(struct file_loader *loader, uint32_t number)
{
    struct profile *profile = loader->profile;
    thread_id id = map_number(&loader->threads, number, profile->threads.count);
    if (id == profile->threads.count) {
        string_id name = profile_add_text(profile, DAMAGED_NAME);
        profile_add_thread(profile, (struct thread){0, find_process(loader, UINT32_MAX, name), name});
        loader->met_lost_rows = true;
    }
    return id;
}

static bool load_process(struct file_loader *loader, struct column_reader *row)
{
    uint32_t number = (uint32_t)column_get_delta(&row[PROCESS_NUMBER]);
    struct process process = {.pid = (uint32_t)column_get_delta(&row[PROCESS_PID])};
    if (!number || !loader_get_text(loader, &row[PROCESS_NAME], &process.name) ||
        !loader_get_text(loader, &row[PROCESS_FILES], &process.files))
        return false;
    process_id id = find_process(loader, number, 0);
    loader->profile->processes.items[id] = process;
    return true;
}

static bool load_thread(struct file_loader *loader, struct column_reader *row)
{
    struct profile *profile = loader->profile;
    uint32_t number = (uint32_t)column_get_delta(&row[THREAD_NUMBER]);
    struct thread thread = {.tid = (uint32_t)column_get_delta(&row[THREAD_TID])};
    if (!number || !loader_get_text(loader, &row[THREAD_NAME], &thread.name))
        return false;
    thread.process = loader_find_process(loader, (uint32_t)column_get_delta(&row[THREAD_PROCESS]));
    thread_id id = map_number(&loader->threads, number, profile->threads.count);
    VECTOR_COVER(&profile->threads, (size_t)id + 1);
    profile->threads.items[id] = thread;
    return true;
}

static bool load_string(struct file_loader *loader, struct column_reader *row)
{
    string_id id;
    if (!loader_get_text(loader, &row[STRING_TEXT], &id))
        return false;
    VECTOR_PUSH(&loader->ids[TABLE_STRINGS], id);
    return true;
}

static bool load_module(struct file_loader *loader, struct column_reader *row)
{
    struct module module = {loader_get_row(loader, TABLE_STRINGS, &row[MODULE_NAME]),
                            loader_get_row(loader, TABLE_STRINGS, &row[MODULE_PATH]),
                            loader_get_row(loader, TABLE_STRINGS, &row[MODULE_BUILD_ID]),
                            column_get_choice(&row[MODULE_KIND], CODE_MARKER),
                            loader_get_row(loader, TABLE_STRINGS, &row[MODULE_PE])};
    bool lost = module.name == ROW_LOST || module.path == ROW_LOST || module.build_id == ROW_LOST ||
                module.pe == ROW_LOST;
    VECTOR_PUSH(&loader->ids[TABLE_MODULES], lost ? ROW_LOST : profile_add_module(loader->profile, module));
    return true;
}

static bool load_function(struct file_loader *loader, struct column_reader *row)
{
    struct function function = {loader_get_row(loader, TABLE_STRINGS, &row[FUNCTION_NAME]),
                                loader_get_row(loader, TABLE_MODULES, &row[FUNCTION_MODULE]),
                                column_get_choice(&row[FUNCTION_KIND], CODE_MARKER)};
    bool lost = function.name == ROW_LOST || function.module == ROW_LOST;
    VECTOR_PUSH(&loader->ids[TABLE_FUNCTIONS],
                lost ? ROW_LOST : profile_add_function(loader->profile, function));
    return true;
}

static bool load_site(struct file_loader *loader, struct column_reader *row)
{
    size_t local = loader->ids[TABLE_SITES].count;
    uint64_t distance = column_get(&row[SITE_CALLER]);
    if (distance >= local)
        return false;
    size_t caller = distance ? local - distance : 0;
    struct site site = {loader_get_row(loader, TABLE_FUNCTIONS, &row[SITE_FUNCTION]),
                        loader_get_row(loader, TABLE_STRINGS, &row[SITE_FILE]),
                        (uint32_t)column_get(&row[SITE_LINE]), find_row(loader, TABLE_SITES, caller),
                        column_get(&row[SITE_INLINED]) || caller};
    VECTOR_COVER(&loader->site_depths, local + 1);
    uint32_t depth = loader->site_depths.items[local] = loader->site_depths.items[caller] + 1;
    bool lost = site.function == ROW_LOST || site.file == ROW_LOST || site.caller == ROW_LOST;
    if (!lost && depth > MAX_INLINE_DEPTH)
        lost = loader->met_lost_rows = true;
    VECTOR_PUSH(&loader->ids[TABLE_SITES], lost ? ROW_LOST : profile_add_site(loader->profile, site));
    return true;
}

static bool load_frame(struct file_loader *loader, struct column_reader *row)
{
    struct frame frame = {column_get_delta(&row[FRAME_OFFSET]),
                          loader_get_row(loader, TABLE_MODULES, &row[FRAME_MODULE]),
                          loader_get_row(loader, TABLE_SITES, &row[FRAME_SITE])};
    bool lost = frame.module == ROW_LOST || (!frame.module && frame.site == ROW_LOST);
    if (frame.site == ROW_LOST)
        frame.site = 0;
    VECTOR_PUSH(&loader->ids[TABLE_FRAMES], lost ? ROW_LOST : profile_add_frame(loader->profile, frame));
    return true;
}

// The row's id if it has been read, or else 0.
static uint32_t peek_row(const struct file_loader *loader, enum table_kind kind, struct column_reader *column)
{
    uint64_t local = column_get_id(column);
    return local < loader->ids[kind].count ? loader->ids[kind].items[local] : 0;
}

// Reads on in a copy of the columns. Most of the time of these tables goes to waiting for the index.
static void expect_row(const struct file_loader *loader, uint64_t kind, struct column_reader *row)
{
    if (kind == TABLE_SITES)
        profile_expect_site(loader->profile,
                            (struct site){peek_row(loader, TABLE_FUNCTIONS, &row[SITE_FUNCTION]),
                                          peek_row(loader, TABLE_STRINGS, &row[SITE_FILE]),
                                          .line = (uint32_t)column_get(&row[SITE_LINE])});
    if (kind == TABLE_FRAMES)
        profile_expect_frame(loader->profile,
                             (struct frame){column_get_delta(&row[FRAME_OFFSET]),
                                            peek_row(loader, TABLE_MODULES, &row[FRAME_MODULE]),
                                            peek_row(loader, TABLE_SITES, &row[FRAME_SITE])});
}

static bool load_naming(struct file_loader *loader, struct column_reader *row)
{
    frame_id id = find_row(loader, TABLE_FRAMES, column_get_delta(&row[NAMING_FRAME]));
    site_id site = loader_get_row(loader, TABLE_SITES, &row[NAMING_SITE]);
    if (id != ROW_LOST && site != ROW_LOST && loader->profile->frames.items[id].module)
        loader->profile->frames.items[id].site = site;
    return true;
}

// "[cut];[damaged]", which stands for the frames that are unknown.
static stack_id damaged_root(struct file_loader *loader)
{
    struct profile *profile = loader->profile;
    loader->met_lost_rows = true;
    stack_id root = profile_add_root(profile, QUALITY_CUT);
    return profile_add_stack(profile, root, profile_add_marker(profile, DAMAGED_NAME));
}

static bool load_stacks(struct file_loader *loader, struct table_reader *table)
{
    u32_vector *ids = &loader->ids[TABLE_STACKS];
    struct column_reader *row = table->columns;
    size_t end = ids->count + table->rows;
    if (loader->profile->stacks.count + table->rows >= CUT_OFF / 2)
        return false;
    VECTOR_RESERVE(ids, end);
    VECTOR_COVER(&loader->stack_depths, end);
    uint32_t *depths = loader->stack_depths.items;
    stack_id stand_in = 0;
    struct column_reader parents_ahead = row[STACK_PARENT];
    for (size_t i = 0; i < PREFETCH_ROWS; i++)
        column_get(&parents_ahead);
    for (size_t local = ids->count; local < end; local++) {
        size_t ahead = local + PREFETCH_ROWS - 1 - column_get(&parents_ahead);
        ahead = MIN(ahead, local);
        __builtin_prefetch(&ids->items[ahead]);
        __builtin_prefetch(&depths[ahead]);
        uint64_t between = column_get(&row[STACK_PARENT]);
        frame_id frame = loader_get_row(loader, TABLE_FRAMES, &row[STACK_FRAME]);
        bool repeated = column_get(&row[STACK_REPEATED]);
        if (between >= local || !frame)
            return false;
        stack_id parent = ids->items[local - 1 - between];
        depths[local] = depths[local - 1 - between] + 1;
        if (UNLIKELY(parent == ROW_LOST || depths[local] > PROFILE_MAX_DEPTH)) {
            stand_in = stand_in ? stand_in : damaged_root(loader);
            parent = stand_in | CUT_OFF;
            depths[local] = 3;
        }
        if (UNLIKELY(frame == ROW_LOST))
            ids->items[local] = ROW_LOST;
        else if (repeated || loader->after_damage || loader->met_lost_rows)
            ids->items[local] =
                profile_add_stack(loader->profile, parent & ~CUT_OFF, frame) | (parent & CUT_OFF);
        else
            ids->items[local] = profile_append_stack(loader->profile, parent, frame);
    }
    ids->count = end;
    return true;
}

static bool load_lane(struct file_loader *loader, struct column_reader *row)
{
    uint64_t measure = column_get(&row[LANE_MEASURE]);
    if (measure >= loader->measures.count)
        return false;
    VECTOR_PUSH(&loader->lanes,
                {.step = column_get(&row[LANE_STEP]),
                 .thread = loader_find_thread(loader, (uint32_t)column_get_delta(&row[LANE_THREAD])),
                 .measure = (uint16_t)loader->measures.items[measure],
                 .cpu = NO_CPU});
    return true;
}

// For a stack that is unknown in whole or in part.
static stack_id mend_stack(struct file_loader *loader, stack_id stack, uint8_t *quality)
{
    if (quality_meanings[*quality].grade == GRADE_NOT_SAMPLED)
        return profile_add_root(loader->profile, *quality);
    *quality = QUALITY_CUT;
    return stack == ROW_LOST ? damaged_root(loader) : stack & ~CUT_OFF;
}

stack_id loader_find_stack(struct file_loader *loader, uint64_t local, uint8_t *quality)
{
    stack_id stack = find_row(loader, TABLE_STACKS, local);
    return UNLIKELY(stack & CUT_OFF) ? mend_stack(loader, stack, quality) : stack;
}

stack_id loader_get_stack(struct file_loader *loader, struct column_reader *column, uint8_t *quality)
{
    return loader_find_stack(loader, column_get_id(column), quality);
}

static void mend_samples(struct file_loader *loader, struct sample *samples, size_t count)
{
    for (struct sample *sample = samples; sample < samples + count; sample++) {
        if (!(sample->stack & CUT_OFF))
            continue;
        sample->stack = mend_stack(loader, sample->stack, &sample->quality);
        loader->cut_samples += sample->quality == QUALITY_CUT;
    }
}

static bool load_samples(struct file_loader *loader, const struct chunk_header *header,
                         struct table_reader table)
{
    struct column_reader *row = table.columns;
    struct loaded_lane *lanes = loader->lanes.items;
    size_t lane_count = loader->lanes.count;
    uint64_t first = header->first_time, span = header->last_time - first;
    if (first > header->last_time || header->last_time > CHUNK_MAX_TIME)
        return false;
    for (size_t i = 0; i < lane_count; i++)
        lanes[i].time = first;

    struct sample *samples = VECTOR_EXTEND(&loader->profile->samples, table.rows),
                  *end = samples + table.rows;
    if (!loader->is_prefaulted)
        memory_prefault(samples, table.rows * sizeof *samples);
    for (struct sample *sample = samples; sample < end; sample++) {
        uint64_t lane_number = column_get(&row[SAMPLE_LANE]);
        if (UNLIKELY(lane_number >= lane_count))
            return false;
        struct loaded_lane *lane = &lanes[lane_number];
        uint64_t time = lane->time += lane->step + unzigzag(column_get(&row[SAMPLE_TIME]));
        uint16_t cpu = lane->cpu ^= (uint16_t)column_get(&row[SAMPLE_CPU]);
        uint64_t stack = column_get_id(&row[SAMPLE_STACK]), quality = column_get_delta(&row[SAMPLE_QUALITY]);
        double weight = column_get_real(&row[SAMPLE_WEIGHT]);
        if (UNLIKELY(time - first > span || !is_amount(weight)))
            return false;
        *sample = (struct sample){.time = (int64_t)time * MICROSECOND,
                                  .weight = weight,
                                  .stack = (stack_id)MIN(stack, ROW_LOST),
                                  .thread = lane->thread,
                                  .cpu = cpu,
                                  .measure = lane->measure,
                                  .quality = quality < QUALITY_COUNT ? (uint8_t)quality : QUALITY_UNGRADED};
    }

    // In a loop of their own, the cache misses of these look-ups overlap.
    u32_vector stacks = loader->ids[TABLE_STACKS];
    uint32_t flags = 0;
    for (struct sample *sample = samples; sample < end; sample++) {
        if (end - sample > PREFETCH_ROWS && sample[PREFETCH_ROWS].stack < stacks.count)
            __builtin_prefetch(&stacks.items[sample[PREFETCH_ROWS].stack]);
        flags |= sample->stack = sample->stack < stacks.count ? stacks.items[sample->stack] : ROW_LOST;
    }
    if (flags & CUT_OFF)
        mend_samples(loader, samples, table.rows);
    return true;
}

// How each kind of table is read, apart from stacks and samples, which are many and have their own loops.
static bool (*const row_loaders[TABLE_KINDS])(struct file_loader *, struct column_reader *) = {
    [TABLE_TOTALS] = load_totals,    [TABLE_FACTS] = load_fact,        [TABLE_NOTES] = load_note,
    [TABLE_MEASURES] = load_measure, [TABLE_PROCESSES] = load_process, [TABLE_THREADS] = load_thread,
    [TABLE_STRINGS] = load_string,   [TABLE_MODULES] = load_module,    [TABLE_FUNCTIONS] = load_function,
    [TABLE_SITES] = load_site,       [TABLE_FRAMES] = load_frame,      [TABLE_NAMINGS] = load_naming,
    [TABLE_LANES] = load_lane,       [TABLE_SOURCES] = load_source,    [TABLE_STAMPS] = loader_load_stamp,
    [TABLE_CODE] = loader_load_code, [TABLE_READINGS] = load_reading,
};

static bool load_rows(struct file_loader *loader, struct table_reader *table)
{
    struct table_reader ahead = *table;
    for (uint64_t i = 0, expected = 0; i < table->rows; i++) {
        for (; expected < MIN(i + PREFETCH_ROWS, table->rows); expected++)
            expect_row(loader, table->kind, ahead.columns);
        if (!row_loaders[table->kind](loader, table->columns))
            return false;
    }
    return true;
}

static bool is_numbered(uint64_t kind)
{
    return kind >= TABLE_STRINGS && kind <= TABLE_STACKS && kind != TABLE_NAMINGS;
}

// Marks as lost the rows between the last that was read and the table's first.
static bool skip_to_table(struct file_loader *loader, const struct table_reader *table)
{
    u32_vector *ids = &loader->ids[table->kind];
    uint64_t allowed = FREE_SKIPPED_ROWS + loader->file_offset * CHUNK_ROWS_PER_BYTE - loader->skipped_rows;
    if (table->first_id < ids->count || table->first_id - ids->count > allowed)
        return false;
    size_t gap = table->first_id - ids->count;
    memset(VECTOR_EXTEND(ids, gap), 0xff, gap * sizeof *ids->items);
    loader->skipped_rows += gap;
    loader->met_lost_rows |= gap > 0;
    return true;
}

static bool load_tables(struct file_loader *loader, const struct chunk_header *header, struct cursor body)
{
    uint64_t rows_left = header->rows, previous_kind = 0;
    while (cursor_left(&body)) {
        struct table_reader table;
        if (!table_unpack(&body, &table) || table.rows > rows_left || table.kind <= previous_kind)
            return false;
        rows_left -= table.rows;
        previous_kind = table.kind;
        if (table.kind >= TABLE_KINDS)
            continue;
        if ((is_numbered(table.kind) && !skip_to_table(loader, &table)) ||
            (table.kind == TABLE_STACKS && !load_stacks(loader, &table)) ||
            (table.kind == TABLE_SAMPLES && !load_samples(loader, header, table)) ||
            (table.kind >= TABLE_ZONE_SITES && table.kind <= TABLE_ZONE_BLOCKS &&
             !loader_load_zones(loader, header, &table)) ||
            (table.kind >= TABLE_HEAPS && table.kind <= TABLE_RELEASES &&
             !loader_load_heap(loader, &table)) ||
            (table.kind >= TABLE_SPAN_CLASSES && table.kind <= TABLE_VALUES &&
             !loader_load_activity(loader, header, &table)))
            return false;
        if (row_loaders[table.kind] && !load_rows(loader, &table))
            return false;
    }
    return rows_left == 0;
}

bool file_loader_load(struct file_loader *loader, const struct chunk_header *header, struct bytes body)
{
    size_t counts[TABLE_KINDS], sample_count = loader->profile->samples.count;
    for (size_t kind = 0; kind < TABLE_KINDS; kind++) {
        if (header->segment != loader->segment)
            loader->ids[kind].count = 0;
        VECTOR_COVER(&loader->ids[kind], 1);
        counts[kind] = loader->ids[kind].count;
    }
    if (header->segment != loader->segment)
        loader->stack_depths.count = loader->site_depths.count = 0;
    loader->segment = header->segment;
    loader->measures.count = loader->lanes.count = 0;

    bool is_sound = loader_end_heap(loader, header, load_tables(loader, header, cursor_over(body)));
    loader_end_activity(loader, is_sound);
    loader_end_zones(loader, is_sound);
    if (is_sound)
        return true;
    for (size_t kind = 0; kind < TABLE_KINDS; kind++)
        loader->ids[kind].count = counts[kind];
    loader->profile->samples.count = sample_count;
    return false;
}

static void number_map_free(struct number_map *map)
{
    VECTOR_FREE(&map->numbers);
    index_free(&map->index);
}

void file_loader_free(struct file_loader *loader)
{
    for (size_t kind = 0; kind < TABLE_KINDS; kind++)
        VECTOR_FREE(&loader->ids[kind]);
    VECTOR_FREE(&loader->stack_depths);
    VECTOR_FREE(&loader->site_depths);
    loader_free_zones(loader);
    number_map_free(&loader->processes);
    number_map_free(&loader->threads);
    VECTOR_FREE(&loader->string_uses);
    VECTOR_FREE(&loader->measures);
    VECTOR_FREE(&loader->lanes);
    activity_free(&loader->activity);
    VECTOR_FREE(&loader->span_classes);
    VECTOR_FREE(&loader->span_ends);
    VECTOR_FREE(&loader->event_fields);
    VECTOR_FREE(&loader->event_types);
    VECTOR_FREE(&loader->tracks);
}

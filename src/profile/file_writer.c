#include "profile/file.h"

#include "profile/file_table.h"

enum {
    BATCH_SAMPLES = 1 << 15, // in one chunk
    FULL_CHUNK = 1 << 18,    // in units of work, at which rows are sent off in a chunk of their own
    // A segment ends once it has this much new work, and that outweighs its repeated work by this factor.
    // A unit of work is a row or four bytes of text.
    SEGMENT_LEAST_WORK = 1 << 17,
    SEGMENT_NEW_PER_REPEATED = 16,
    SWEEP_ROWS = 1 << 15, // of each table that one call looks at for changes
};

#define IN_EARLIER_SEGMENT UINT32_MAX

// The segment's ids for the rows of one of the profile's tables.
struct numbering {
    u32_vector local;   // by the profile's id: 0 if never written, or IN_EARLIER_SEGMENT
    u32_vector members; // the profile's ids, in the segment's order
};

struct written_task {
    uint32_t segment; // 0 if never written
    uint32_t os_id, process;
    string_id name;
};

// What the file last said of each process, or of each thread.
struct roster {
    VECTOR(struct written_task) written;
    size_t known, sweep; // the rows up to `known` were all written once
};

// The samples of one thread and one measure in a chunk, which are coded against each other.
struct lane {
    thread_id thread;
    uint16_t measure, cpu;
    uint64_t time, step;
};

struct file_writer {
    const struct profile *profile;
    byte_buffer *out;           // of the current call
    struct chunk_header header; // the next chunk's number, segment and times
    struct chunk_packer packer;
    struct table_writer tables[TABLE_KINDS];
    size_t waiting_work; // in `tables`

    bool in_segment;
    uint64_t new_work, repeated_work;
    struct numbering numberings[TABLE_KINDS];
    u32_vector path; // rows on their way to being numbered, innermost first

    u32_vector unnamed_frames, renamed_frames;
    size_t frame_sweep;
    struct roster processes, threads;
    VECTOR(struct fact) facts;
    size_t notes, measures;
    int64_t duration;
    uint64_t lost;

    VECTOR(struct lane) lanes;
    struct index lane_index;
};

static void write_chunk(struct file_writer *writer, enum chunk_type type)
{
    writer->header.type = (uint8_t)type;
    writer->header.flags = writer->profile->has_times ? CHUNK_HAS_TIMES : 0;
    chunk_pack(&writer->packer, writer->header, writer->out);
    writer->header.number++;
}

static void write_tables(struct file_writer *writer, enum chunk_type type, enum table_kind first,
                         enum table_kind last)
{
    for (enum table_kind kind = first; kind <= last; kind++)
        table_pack(&writer->tables[kind], kind, &writer->packer);
    if (writer->packer.rows)
        write_chunk(writer, type);
}

static void write_waiting_rows(struct file_writer *writer)
{
    write_tables(writer, CHUNK_RUN, TABLE_TOTALS, TABLE_THREADS);
    write_tables(writer, CHUNK_STACKS, TABLE_STRINGS, TABLE_STACKS);
    writer->waiting_work = 0;
}

// Returns the columns, for the caller to put one value in each. The rows that it refers to come first.
static struct column_writer *start_row(struct file_writer *writer, enum table_kind kind, bool repeated)
{
    if (writer->waiting_work >= FULL_CHUNK)
        write_waiting_rows(writer);
    writer->waiting_work++;
    *(repeated ? &writer->repeated_work : &writer->new_work) += 1;
    writer->tables[kind].rows++;
    return writer->tables[kind].columns;
}

static void put_text(struct file_writer *writer, struct column_writer *column, string_id id, bool repeated)
{
    struct string string = writer->profile->strings.items[id];
    size_t length = MIN(string.length, PROFILE_MAX_NAME_SIZE);
    column_put_text(column, string.text, length);
    writer->waiting_work += length / 4;
    *(repeated ? &writer->repeated_work : &writer->new_work) += length / 4;
}

static uint32_t local_id(const struct file_writer *writer, enum table_kind kind, uint32_t id)
{
    return writer->numberings[kind].local.items[id];
}

static bool is_missing(const struct file_writer *writer, enum table_kind kind, uint32_t id)
{
    uint32_t local = local_id(writer, kind, id);
    return id && (!local || local == IN_EARLIER_SEGMENT);
}

static struct column_writer *start_numbered_row(struct file_writer *writer, enum table_kind kind, uint32_t id)
{
    struct numbering *numbering = &writer->numberings[kind];
    struct column_writer *columns = start_row(writer, kind, numbering->local.items[id]);
    VECTOR_PUSH(&numbering->members, id);
    numbering->local.items[id] = (uint32_t)numbering->members.count;
    if (!writer->tables[kind].first_id)
        writer->tables[kind].first_id = numbering->local.items[id];
    return columns;
}

// Each use_ function returns the segment's id for a row, and writes the row if the segment lacks it.

static uint32_t use_string(struct file_writer *writer, string_id id)
{
    if (is_missing(writer, TABLE_STRINGS, id)) {
        bool repeated = local_id(writer, TABLE_STRINGS, id);
        put_text(writer, &start_numbered_row(writer, TABLE_STRINGS, id)[STRING_TEXT], id, repeated);
    }
    return local_id(writer, TABLE_STRINGS, id);
}

static uint32_t use_module(struct file_writer *writer, module_id id)
{
    if (is_missing(writer, TABLE_MODULES, id)) {
        const struct module *module = &writer->profile->modules.items[id];
        uint32_t name = use_string(writer, module->name), path = use_string(writer, module->path);
        uint32_t build_id = use_string(writer, module->build_id);
        struct column_writer *row = start_numbered_row(writer, TABLE_MODULES, id);
        column_put_id(&row[MODULE_NAME], name);
        column_put_id(&row[MODULE_PATH], path);
        column_put_id(&row[MODULE_BUILD_ID], build_id);
        column_put(&row[MODULE_KIND], module->kind);
    }
    return local_id(writer, TABLE_MODULES, id);
}

static uint32_t use_function(struct file_writer *writer, function_id id)
{
    if (is_missing(writer, TABLE_FUNCTIONS, id)) {
        const struct function *function = &writer->profile->functions.items[id];
        uint32_t module = use_module(writer, function->module), name = use_string(writer, function->name);
        struct column_writer *row = start_numbered_row(writer, TABLE_FUNCTIONS, id);
        column_put_id(&row[FUNCTION_NAME], name);
        column_put_id(&row[FUNCTION_MODULE], module);
        column_put(&row[FUNCTION_KIND], function->kind);
    }
    return local_id(writer, TABLE_FUNCTIONS, id);
}

static uint32_t use_site(struct file_writer *writer, site_id innermost)
{
    const struct site *sites = writer->profile->sites.items;
    size_t base = writer->path.count;
    for (site_id id = innermost; is_missing(writer, TABLE_SITES, id); id = sites[id].caller)
        VECTOR_PUSH(&writer->path, id);
    while (writer->path.count > base) {
        site_id id = writer->path.items[--writer->path.count];
        uint32_t function = use_function(writer, sites[id].function);
        uint32_t file = use_string(writer, sites[id].file);
        uint32_t caller = local_id(writer, TABLE_SITES, sites[id].caller);
        struct column_writer *row = start_numbered_row(writer, TABLE_SITES, id);
        column_put_id(&row[SITE_FUNCTION], function);
        column_put_id(&row[SITE_FILE], file);
        column_put(&row[SITE_LINE], sites[id].line);
        column_put(&row[SITE_CALLER], caller ? local_id(writer, TABLE_SITES, id) - caller : 0);
        column_put(&row[SITE_INLINED], !caller && sites[id].inlined);
    }
    return local_id(writer, TABLE_SITES, innermost);
}

static uint32_t use_frame(struct file_writer *writer, frame_id id)
{
    if (is_missing(writer, TABLE_FRAMES, id)) {
        const struct frame *frame = &writer->profile->frames.items[id];
        if (!frame->site && !local_id(writer, TABLE_FRAMES, id))
            VECTOR_PUSH(&writer->unnamed_frames, id);
        uint32_t module = use_module(writer, frame->module), site = use_site(writer, frame->site);
        struct column_writer *row = start_numbered_row(writer, TABLE_FRAMES, id);
        column_put_id(&row[FRAME_MODULE], module);
        column_put_delta(&row[FRAME_OFFSET], frame->offset);
        column_put_id(&row[FRAME_SITE], site);
    }
    return local_id(writer, TABLE_FRAMES, id);
}

static uint32_t use_stack(struct file_writer *writer, stack_id innermost)
{
    const struct stack *stacks = writer->profile->stacks.items;
    for (stack_id id = innermost; is_missing(writer, TABLE_STACKS, id); id = stacks[id].parent)
        VECTOR_PUSH(&writer->path, id);
    while (writer->path.count) {
        stack_id id = writer->path.items[--writer->path.count];
        bool repeated = local_id(writer, TABLE_STACKS, id);
        uint32_t frame = use_frame(writer, stacks[id].frame);
        struct column_writer *row = start_numbered_row(writer, TABLE_STACKS, id);
        column_put(&row[STACK_PARENT], local_id(writer, TABLE_STACKS, id) - 1 -
                                           local_id(writer, TABLE_STACKS, stacks[id].parent));
        column_put_id(&row[STACK_FRAME], frame);
        column_put(&row[STACK_REPEATED], repeated);
    }
    return local_id(writer, TABLE_STACKS, innermost);
}

static void put_naming(struct file_writer *writer, frame_id id)
{
    uint32_t local_site = use_site(writer, writer->profile->frames.items[id].site);
    struct column_writer *row = start_row(writer, TABLE_NAMINGS, false);
    column_put_delta(&row[NAMING_FRAME], local_id(writer, TABLE_FRAMES, id));
    column_put_id(&row[NAMING_SITE], local_site);
}

// Writes the sites that frames got after they were written, looking at no more than `budget` frames.
static void put_late_names(struct file_writer *writer, size_t budget)
{
    u32_vector *unnamed = &writer->unnamed_frames;
    size_t from = unnamed->count <= budget || writer->frame_sweep >= unnamed->count ? 0 : writer->frame_sweep;
    size_t to = from + MIN(budget, unnamed->count - from), kept = from;
    for (size_t i = from; i < to; i++) {
        frame_id id = unnamed->items[i];
        site_id site = writer->profile->frames.items[id].site;
        if (!site) {
            unnamed->items[kept++] = id;
        } else if (is_missing(writer, TABLE_FRAMES, id)) {
            use_frame(writer, id);
        } else {
            put_naming(writer, id);
        }
    }
    size_t named = to - kept, moved = MIN(named, unnamed->count - to);
    if (moved) // the last ones close the gap
        memcpy(unnamed->items + kept, unnamed->items + unnamed->count - moved, moved * sizeof(frame_id));
    unnamed->count -= named;
    writer->frame_sweep = kept;
}

// Returns whether a process or thread must be written: it has changed, or it is `needed` in this segment.
static bool roster_update(struct roster *roster, uint32_t id, struct written_task now, bool needed,
                          bool *repeated)
{
    struct written_task *written = &roster->written.items[id];
    *repeated = written->segment && written->os_id == now.os_id && written->process == now.process &&
                written->name == now.name;
    if (!id || (*repeated && (!needed || written->segment == now.segment)))
        return false;
    *written = now;
    return true;
}

static void put_process(struct file_writer *writer, process_id id, bool needed)
{
    const struct process *process = &writer->profile->processes.items[id];
    struct written_task now = {writer->header.segment, process->pid, 0, process->name};
    bool repeated;
    if (!roster_update(&writer->processes, id, now, needed, &repeated))
        return;
    struct column_writer *row = start_row(writer, TABLE_PROCESSES, repeated);
    column_put_delta(&row[PROCESS_NUMBER], id);
    column_put_delta(&row[PROCESS_PID], process->pid);
    put_text(writer, &row[PROCESS_NAME], process->name, repeated);
}

static void put_thread(struct file_writer *writer, thread_id id, bool needed)
{
    const struct thread *thread = &writer->profile->threads.items[id];
    struct written_task now = {writer->header.segment, thread->tid, thread->process, thread->name};
    bool repeated, due = roster_update(&writer->threads, id, now, needed, &repeated);
    if (due || needed)
        put_process(writer, thread->process, true);
    if (!due)
        return;
    struct column_writer *row = start_row(writer, TABLE_THREADS, repeated);
    column_put_delta(&row[THREAD_NUMBER], id);
    column_put_delta(&row[THREAD_TID], thread->tid);
    column_put_delta(&row[THREAD_PROCESS], thread->process);
    put_text(writer, &row[THREAD_NAME], thread->name, repeated);
}

// Offers `put` the new rows of a table of `count`, and up to `budget` of the old ones in turn.
static void sweep_roster(struct file_writer *writer, struct roster *roster, size_t count, size_t budget,
                         void (*put)(struct file_writer *, uint32_t, bool))
{
    VECTOR_COVER(&roster->written, count);
    for (size_t left = MIN(budget, roster->known); left; left--) {
        roster->sweep = roster->sweep + 1 < roster->known ? roster->sweep + 1 : 0;
        put(writer, (uint32_t)roster->sweep, false);
    }
    for (; roster->known < count; roster->known++)
        put(writer, (uint32_t)roster->known, false);
}

static void put_measures(struct file_writer *writer)
{
    struct table_writer *table = &writer->tables[TABLE_MEASURES];
    VECTOR_EACH (measure, &writer->profile->measures) {
        struct string name = writer->profile->strings.items[measure->name];
        column_put_text(&table->columns[MEASURE_NAME], name.text, name.length);
        column_put(&table->columns[MEASURE_UNIT], measure->unit);
        column_put_real(&table->columns[MEASURE_PERIOD], measure->period);
        table->rows++;
    }
}

// Writes what has changed about the run as a whole, or `all` of it.
static void put_run(struct file_writer *writer, bool all)
{
    const struct profile *profile = writer->profile;
    if (all || writer->measures != profile->measures.count)
        put_measures(writer);
    writer->measures = profile->measures.count;
    if (all || writer->duration != profile->duration || writer->lost != profile->lost) {
        struct column_writer *row = start_row(writer, TABLE_TOTALS, false);
        column_put(&row[TOTALS_DURATION], writer->duration = profile->duration);
        column_put(&row[TOTALS_LOST], writer->lost = profile->lost);
    }
    VECTOR_COVER(&writer->facts, profile->facts.count);
    for (size_t i = 0; i < profile->facts.count; i++) {
        struct fact fact = profile->facts.items[i];
        bool repeated = memcmp(&fact, &writer->facts.items[i], sizeof fact) == 0;
        if (repeated && !all)
            continue;
        struct column_writer *row = start_row(writer, TABLE_FACTS, repeated);
        put_text(writer, &row[FACT_KEY], fact.key, repeated);
        put_text(writer, &row[FACT_VALUE], fact.value, repeated);
        writer->facts.items[i] = fact;
    }
    for (size_t i = all ? 0 : writer->notes; i < profile->notes.count; i++) {
        bool repeated = i < writer->notes;
        struct column_writer *row = start_row(writer, TABLE_NOTES, repeated);
        put_text(writer, &row[NOTE_TEXT], profile->notes.items[i], repeated);
    }
    writer->notes = profile->notes.count;
}

// Starts a segment if none is open, and catches up with the profile.
static void put_changes(struct file_writer *writer, size_t budget)
{
    const struct profile *profile = writer->profile;
    VECTOR_COVER(&writer->numberings[TABLE_STRINGS].local, profile->strings.count);
    VECTOR_COVER(&writer->numberings[TABLE_MODULES].local, profile->modules.count);
    VECTOR_COVER(&writer->numberings[TABLE_FUNCTIONS].local, profile->functions.count);
    VECTOR_COVER(&writer->numberings[TABLE_SITES].local, profile->sites.count);
    VECTOR_COVER(&writer->numberings[TABLE_FRAMES].local, profile->frames.count);
    VECTOR_COVER(&writer->numberings[TABLE_STACKS].local, profile->stacks.count);
    if (!writer->in_segment) {
        writer->header.segment++;
        write_chunk(writer, CHUNK_START);
    }
    put_run(writer, !writer->in_segment);
    writer->in_segment = true;
    sweep_roster(writer, &writer->processes, profile->processes.count, budget, put_process);
    sweep_roster(writer, &writer->threads, profile->threads.count, budget, put_thread);
    put_late_names(writer, budget);
    VECTOR_EACH (id, &writer->renamed_frames) {
        if (!local_id(writer, TABLE_FRAMES, *id))
            continue;
        use_frame(writer, *id);
        put_naming(writer, *id);
    }
    writer->renamed_frames.count = 0;
}

static uint64_t microseconds(int64_t time)
{
    return (uint64_t)MAX(time, 0) / MICROSECOND;
}

static uint32_t use_lane(struct file_writer *writer, const struct sample *sample)
{
    uint32_t hash = hash_pair(sample->thread, sample->measure);
    INDEX_PROBE (slot, &writer->lane_index, hash) {
        const struct lane *lane = &writer->lanes.items[slot->id - 1];
        if (lane->thread == sample->thread && lane->measure == sample->measure)
            return slot->id - 1;
    }
    const struct measure *measure = &writer->profile->measures.items[sample->measure];
    bool is_periodic = writer->profile->has_times && measure->unit == UNIT_NANOSECONDS &&
                       measure->period > 0 && measure->period < 0x1p62;
    struct lane lane = {sample->thread, sample->measure, NO_CPU, writer->header.first_time,
                        is_periodic ? microseconds((int64_t)measure->period) : 0};
    VECTOR_PUSH(&writer->lanes, lane);
    index_add(&writer->lane_index, hash, (uint32_t)writer->lanes.count);

    put_thread(writer, sample->thread, true);
    struct table_writer *table = &writer->tables[TABLE_LANES];
    column_put_delta(&table->columns[LANE_THREAD], lane.thread);
    column_put(&table->columns[LANE_MEASURE], lane.measure);
    column_put(&table->columns[LANE_STEP], lane.step);
    return table->rows++;
}

static void put_sample(struct file_writer *writer, const struct sample *sample)
{
    struct column_writer *row = writer->tables[TABLE_SAMPLES].columns;
    uint32_t lane_number = use_lane(writer, sample);
    struct lane *lane = &writer->lanes.items[lane_number];
    uint64_t time = microseconds(sample->time);
    column_put(&row[SAMPLE_LANE], lane_number);
    column_put(&row[SAMPLE_TIME], zigzag(time - lane->time - lane->step));
    column_put_id(&row[SAMPLE_STACK], use_stack(writer, sample->stack));
    column_put_real(&row[SAMPLE_WEIGHT], sample->weight);
    column_put(&row[SAMPLE_CPU], sample->cpu ^ lane->cpu);
    column_put_delta(&row[SAMPLE_QUALITY], sample->quality);
    lane->time = time;
    lane->cpu = sample->cpu;
    writer->tables[TABLE_SAMPLES].rows++;
}

static void write_batch(struct file_writer *writer, const struct sample *samples, size_t count, size_t budget)
{
    int64_t first = count ? samples[0].time : writer->profile->duration, last = first;
    for (size_t i = 0; i < count; i++) {
        first = MIN(first, samples[i].time);
        last = MAX(last, samples[i].time);
    }
    writer->header.first_time = microseconds(first);
    writer->header.last_time = microseconds(last);

    put_changes(writer, budget);
    for (size_t i = 0; i < count; i++)
        put_sample(writer, &samples[i]);
    write_waiting_rows(writer);
    if (!count)
        return;
    // Weights mean nothing without their measures, so these travel with them.
    put_measures(writer);
    table_pack(&writer->tables[TABLE_MEASURES], TABLE_MEASURES, &writer->packer);
    write_tables(writer, CHUNK_SAMPLES, TABLE_LANES, TABLE_SAMPLES);
    writer->new_work += count;
    writer->lanes.count = 0;
    index_free(&writer->lane_index);
}

struct file_writer *file_writer_create(const struct profile *profile)
{
    struct file_writer *writer = NEW(struct file_writer);
    writer->profile = profile;
    return writer;
}

void file_writer_destroy(struct file_writer *writer)
{
    if (!writer)
        return;
    chunk_packer_free(&writer->packer);
    for (size_t kind = 0; kind < TABLE_KINDS; kind++) {
        table_writer_free(&writer->tables[kind]);
        VECTOR_FREE(&writer->numberings[kind].local);
        VECTOR_FREE(&writer->numberings[kind].members);
    }
    VECTOR_FREE(&writer->path);
    VECTOR_FREE(&writer->unnamed_frames);
    VECTOR_FREE(&writer->renamed_frames);
    VECTOR_FREE(&writer->processes.written);
    VECTOR_FREE(&writer->threads.written);
    VECTOR_FREE(&writer->facts);
    VECTOR_FREE(&writer->lanes);
    free(writer);
}

void file_writer_rename(struct file_writer *writer, frame_id frame)
{
    VECTOR_PUSH(&writer->renamed_frames, frame);
}

void file_writer_end_segment(struct file_writer *writer)
{
    for (size_t kind = 0; kind < TABLE_KINDS; kind++) {
        struct numbering *numbering = &writer->numberings[kind];
        VECTOR_EACH (id, &numbering->members)
            numbering->local.items[*id] = IN_EARLIER_SEGMENT;
        numbering->members.count = 0;
    }
    writer->new_work = writer->repeated_work = 0;
    writer->in_segment = false;
}

void file_writer_add(struct file_writer *writer, const struct sample *samples, size_t count, byte_buffer *out)
{
    writer->out = out;
    if (!count)
        write_batch(writer, NULL, 0, SWEEP_ROWS);
    for (size_t done = 0; done < count; done += BATCH_SAMPLES) {
        if (writer->new_work >= MAX(SEGMENT_LEAST_WORK, SEGMENT_NEW_PER_REPEATED * writer->repeated_work))
            file_writer_end_segment(writer);
        write_batch(writer, samples + done, MIN(count - done, BATCH_SAMPLES), done ? 0 : SWEEP_ROWS);
    }
}

// Leaves out the files that no written stack passes through.
static void write_sources(struct file_writer *writer)
{
    VECTOR_EACH (source, &writer->profile->sources) {
        if (!local_id(writer, TABLE_STRINGS, source->path))
            continue;
        struct column_writer *row = start_row(writer, TABLE_SOURCES, false);
        put_text(writer, &row[SOURCE_PATH], source->path, false);
        column_put_text(&row[SOURCE_TEXT], source->text.text, source->text.length);
        write_tables(writer, CHUNK_SOURCE, TABLE_SOURCES, TABLE_SOURCES);
    }
}

void file_writer_end(struct file_writer *writer, byte_buffer *out)
{
    writer->out = out;
    write_batch(writer, NULL, 0, SIZE_MAX);
    write_sources(writer);
    write_chunk(writer, CHUNK_END);
}

#include "profile/file.h"

#include "profile/file_rows.h"

enum {
    BATCH_SAMPLES = 1 << 15, // in one chunk
    // A segment ends once it has this much new work, and that outweighs its repeated work by this factor.
    // A unit of work is a row or four bytes of text.
    SEGMENT_LEAST_WORK = 1 << 17,
    SEGMENT_NEW_PER_REPEATED = 16,
    SWEEP_ROWS = 1 << 15, // of each table that one call looks at for changes
};

static void put_naming(struct file_writer *writer, frame_id id)
{
    uint32_t local_site = file_use_site(writer, writer->profile->frames.items[id].site);
    struct column_writer *row = file_start_row(writer, TABLE_NAMINGS, false);
    column_put_delta(&row[NAMING_FRAME], file_local_id(writer, TABLE_FRAMES, id));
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
        } else if (file_lacks(writer, TABLE_FRAMES, id)) {
            file_use_frame(writer, id);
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
        struct column_writer *row = file_start_row(writer, TABLE_TOTALS, false);
        column_put(&row[TOTALS_DURATION], writer->duration = profile->duration);
        column_put(&row[TOTALS_LOST], writer->lost = profile->lost);
    }
    VECTOR_COVER(&writer->facts, profile->facts.count);
    for (size_t i = 0; i < profile->facts.count; i++) {
        struct fact fact = profile->facts.items[i];
        bool repeated = memcmp(&fact, &writer->facts.items[i], sizeof fact) == 0;
        if (repeated && !all)
            continue;
        struct column_writer *row = file_start_row(writer, TABLE_FACTS, repeated);
        file_put_text(writer, &row[FACT_KEY], fact.key, repeated);
        file_put_text(writer, &row[FACT_VALUE], fact.value, repeated);
        writer->facts.items[i] = fact;
    }
    for (size_t i = all ? 0 : writer->notes; i < profile->notes.count; i++) {
        bool repeated = i < writer->notes;
        struct column_writer *row = file_start_row(writer, TABLE_NOTES, repeated);
        file_put_text(writer, &row[NOTE_TEXT], profile->notes.items[i], repeated);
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
        file_write_chunk(writer, CHUNK_START);
    }
    put_run(writer, !writer->in_segment);
    writer->in_segment = true;
    sweep_roster(writer, &writer->processes, profile->processes.count, budget, file_put_process);
    sweep_roster(writer, &writer->threads, profile->threads.count, budget, file_put_thread);
    put_late_names(writer, budget);
    VECTOR_EACH (id, &writer->renamed_frames) {
        if (!file_local_id(writer, TABLE_FRAMES, *id))
            continue;
        file_use_frame(writer, *id);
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

    file_put_thread(writer, sample->thread, true);
    struct table_writer *table = &writer->tables[TABLE_LANES];
    column_put_delta(&table->columns[LANE_THREAD], lane.thread);
    column_put(&table->columns[LANE_MEASURE], lane.measure);
    column_put(&table->columns[LANE_STEP], lane.step);
    return table->rows++;
}

static void put_sample(struct file_writer *writer, const struct sample *sample)
{
    struct column_writer *row = file_start_own_row(writer, TABLE_SAMPLES);
    uint32_t lane_number = use_lane(writer, sample);
    struct lane *lane = &writer->lanes.items[lane_number];
    uint64_t time = microseconds(sample->time);
    column_put(&row[SAMPLE_LANE], lane_number);
    column_put(&row[SAMPLE_TIME], zigzag(time - lane->time - lane->step));
    column_put_id(&row[SAMPLE_STACK], file_use_stack(writer, sample->stack));
    column_put_real(&row[SAMPLE_WEIGHT], sample->weight);
    column_put(&row[SAMPLE_CPU], sample->cpu ^ lane->cpu);
    column_put_delta(&row[SAMPLE_QUALITY], sample->quality);
    lane->time = time;
    lane->cpu = sample->cpu;
}

static void begin(struct file_writer *writer, int64_t first, int64_t last, size_t budget)
{
    writer->header.first_time = microseconds(first);
    writer->header.last_time = microseconds(last);
    put_changes(writer, budget);
}

static void end_full_segment(struct file_writer *writer)
{
    if (writer->new_work >= MAX(SEGMENT_LEAST_WORK, SEGMENT_NEW_PER_REPEATED * writer->repeated_work))
        file_writer_end_segment(writer);
}

void file_begin_chunk(struct file_writer *writer, int64_t first, int64_t last, byte_buffer *out)
{
    writer->out = out;
    end_full_segment(writer);
    begin(writer, first, last, 0);
}

static void write_batch(struct file_writer *writer, const struct sample *samples, size_t count, size_t budget)
{
    int64_t first = count ? samples[0].time : writer->profile->duration, last = first;
    for (size_t i = 0; i < count; i++) {
        first = MIN(first, samples[i].time);
        last = MAX(last, samples[i].time);
    }
    begin(writer, first, last, budget);
    for (size_t i = 0; i < count; i++)
        put_sample(writer, &samples[i]);
    file_write_waiting_rows(writer);
    if (!count)
        return;
    // Weights mean nothing without their measures, so these travel with them.
    put_measures(writer);
    table_pack(&writer->tables[TABLE_MEASURES], TABLE_MEASURES, &writer->packer);
    file_write_tables(writer, CHUNK_SAMPLES, TABLE_LANES, TABLE_SAMPLES);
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
    VECTOR_FREE(&writer->span_ends);
    free(writer);
}

void file_writer_rename(struct file_writer *writer, frame_id frame)
{
    VECTOR_PUSH(&writer->renamed_frames, frame);
}

void file_writer_end_segment(struct file_writer *writer)
{
    for (size_t kind = 0; kind < TABLE_KINDS; kind++) {
        struct local_ids *numbering = &writer->numberings[kind];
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
        end_full_segment(writer);
        write_batch(writer, samples + done, MIN(count - done, BATCH_SAMPLES), done ? 0 : SWEEP_ROWS);
    }
}

// Leaves out the files that no written stack passes through.
static void write_sources(struct file_writer *writer)
{
    VECTOR_EACH (source, &writer->profile->sources) {
        if (!file_local_id(writer, TABLE_STRINGS, source->path))
            continue;
        struct column_writer *row = file_start_row(writer, TABLE_SOURCES, false);
        file_put_text(writer, &row[SOURCE_PATH], source->path, false);
        column_put_text(&row[SOURCE_TEXT], source->text.text, source->text.length);
        file_write_tables(writer, CHUNK_SOURCE, TABLE_SOURCES, TABLE_SOURCES);
    }
}

static void write_readings(struct file_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct table_writer *table = &writer->tables[TABLE_READINGS];
    for (size_t i = 0; i < profile->readings.count; i++) {
        const struct iteration_reading *reading = &profile->readings.items[i];
        column_put_id(&table->columns[READING_BENCHMARK], file_use_string(writer, reading->benchmark));
        column_put_id(&table->columns[READING_QUANTITY], file_use_string(writer, reading->quantity));
        column_put(&table->columns[READING_PHASE], reading->phase);
        column_put(&table->columns[READING_UNIT], reading->unit);
        column_put_real(&table->columns[READING_NUMBER], reading->number);
        if (++table->rows < BATCH_SAMPLES && i + 1 < profile->readings.count)
            continue;
        file_write_waiting_rows(writer);
        file_write_tables(writer, CHUNK_READINGS, TABLE_READINGS, TABLE_READINGS);
    }
}

void file_writer_end(struct file_writer *writer, byte_buffer *out)
{
    writer->out = out;
    write_batch(writer, NULL, 0, SIZE_MAX);
    write_readings(writer);
    write_sources(writer);
    file_write_stamps(writer);
    file_write_code(writer);
    file_write_chunk(writer, CHUNK_END);
}

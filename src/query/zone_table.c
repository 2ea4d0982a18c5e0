#include "query/zone_table.h"

enum { MOST_EXACT_LENGTHS = 4 << 20, LEAST_EXACT_LENGTHS = 1024, MOST_ROWS_SEARCHED = 64 };

struct enclosing {
    struct time_range time;
    uint32_t row;
    int64_t parts_start; // of a mark: the earliest start of those that have been taken out of it
};

// Read backwards, a zone comes before those inside it.
struct tabling {
    const struct zone_scope *scope;
    struct zone_table *table;
    size_t limit;
    struct joint_life joint;

    // Of the current track.
    const struct zone_track *track;
    struct state_cursor cursor;
    VECTOR(struct enclosing) above; // by depth: the last zone there
    VECTOR(struct outermost {
        struct time_range time;
        const struct zone_track *track;
    }) outermost; // by row: the last of its zones that was inside none of them
};

// How many lengths of one name may be kept one by one.
static size_t zone_lengths_limit(const struct profile *profile)
{
    if (zones_total(profile).count <= MOST_EXACT_LENGTHS)
        return MOST_EXACT_LENGTHS;
    return MAX(LEAST_EXACT_LENGTHS, MOST_EXACT_LENGTHS / profile->zones->sites.count);
}

static void start_track(struct tabling *tabling, const struct zone_track *track)
{
    tabling->track = track;
    tabling->cursor = state_cursor_for(tabling->scope, track, &tabling->joint);
    tabling->above.count = 0;
}

static void add_row(struct tabling *tabling, uint32_t number, const struct zone *zone)
{
    struct zone_label label = tabling->table->names.labels.items[number];
    VECTOR_PUSH(&tabling->table->rows, {label.text, label.key, .site = zone->kind->site});
    VECTOR_COVER(&tabling->outermost, tabling->table->rows.count);
}

static inline void count_occurrence(struct zone_row *row, const struct zone *zone, size_t limit)
{
    int64_t length = zone->end - zone->start;
    if (UNLIKELY(row->site != zone->kind->site)) {
        row->has_other_sites = true;
        row->site = length > row->lengths.longest ? zone->kind->site : row->site;
    }
    row->inexact += (zone->kind->flags & ZONE_INEXACT) != 0;
    lengths_add(&row->lengths, length, limit);
}

// Marks may overlap, and may be written after the fact, so their depths do not say which is inside which.
static __attribute__((noinline)) void take_out_of_mark(struct tabling *tabling, const struct zone *zone)
{
    struct enclosing *around = NULL;
    for (size_t depth = 0; depth < MIN(tabling->above.count, MOST_ROWS_SEARCHED); depth++) {
        struct enclosing *other = &tabling->above.items[depth];
        if (zone_is_inside(zone, other->time) &&
            (!around || range_length(other->time) <= range_length(around->time)))
            around = other;
    }
    if (!around || zone->start >= around->parts_start)
        return;
    struct time_range part = range_clip((struct time_range){zone->start, MIN(zone->end, around->parts_start)},
                                        tabling->scope->filter.time);
    around->parts_start = zone->start;
    if (part.end <= part.start)
        return;
    struct state_cursor cursor = tabling->cursor;
    state_cursor_move(&cursor, part);
    state_cursor_add(&cursor, &tabling->table->rows.items[around->row].self, -1);
}

static void add_block(void *context, const struct zone_block *block, const struct zone_reader *reader)
{
    struct tabling *tabling = context;
    struct zone_table *table = tabling->table;
    const struct zone_track *track = zone_track_of(tabling->scope->profile, block);
    if (track != tabling->track)
        start_track(tabling, track);
    while (tabling->above.count <= block->levels[block->level_count - 1].depth)
        VECTOR_PUSH(&tabling->above, {.time = {0, -1}});
    struct state_cursor *cursor = &tabling->cursor;
    bool has_parts = zone_track_has_parts(track), is_of_marks = track->place.kind == ZONE_TRACK_RECORDING;
    struct time_range chosen = tabling->scope->filter.time;

    for (size_t i = reader->zones.count; i--;) {
        const struct zone *zone = &reader->zones.items[i];
        uint32_t number = zone_names_number(&table->names, reader, zone);
        if (UNLIKELY(number == table->rows.count))
            add_row(tabling, number, zone);
        struct zone_row *row = &table->rows.items[number];
        count_occurrence(row, zone, tabling->limit);

        struct time_range whole = {zone->start, zone->end};
        state_cursor_move(cursor, range_clip(whole, chosen));
        state_cursor_add(cursor, &row->self, 1);
        struct enclosing *above = &tabling->above.items[zone->depth];
        if (UNLIKELY(is_of_marks))
            take_out_of_mark(tabling, zone);
        else if (has_parts && zone->depth && zone_is_inside(zone, above[-1].time))
            state_cursor_add(cursor, &table->rows.items[above[-1].row].self, -1);
        *above = (struct enclosing){whole, number, whole.end};

        struct outermost *outermost = &tabling->outermost.items[number];
        if (has_parts && outermost->track == track && zone_is_inside(zone, outermost->time))
            continue;
        *outermost = (struct outermost){whole, track};
        state_cursor_add(cursor, &row->total, 1);
        state_time_add(&row->rough, cursor->rough);
    }
}

struct zone_table zone_table_make(const struct zone_scope *scope)
{
    struct zone_table table = {.names.profile = scope->profile};
    struct tabling tabling = {scope, &table, .limit = zone_lengths_limit(scope->profile)};
    zone_scope_scan(scope, &(struct zone_scan){.is_backwards = true, .visit = add_block, &tabling});
    VECTOR_FREE(&tabling.above);
    joint_life_free(&tabling.joint);
    VECTOR_FREE(&tabling.outermost);
    VECTOR_EACH (row, &table.rows) {
        row->median = lengths_quantile(&row->lengths, 0.5);
        row->p99 = lengths_quantile(&row->lengths, 0.99);
        table.count += row->lengths.count;
        table.inexact += row->inexact;
        for (size_t state = 0; state < STATE_COUNT; state++)
            state_time_add(&table.self.in[state], row->self.in[state]);
    }
    zone_table_sort(&table, STATES_ALL);
    return table;
}

static int by_rank(const void *left, const void *right)
{
    const struct zone_row *a = left, *b = right;
    return a->rank != b->rank ? ORDER(b->rank, a->rank) : strcmp(a->name, b->name);
}

void zone_table_sort_by_rank(struct zone_table *table)
{
    VECTOR_SORT(&table->rows, by_rank);
}

void zone_table_sort(struct zone_table *table, unsigned states)
{
    VECTOR_EACH (row, &table->rows)
        row->rank = time_in(&row->self, states);
    zone_table_sort_by_rank(table);
}

void zone_table_free(struct zone_table *table)
{
    VECTOR_EACH (row, &table->rows)
        lengths_free(&row->lengths);
    VECTOR_FREE(&table->rows);
    zone_names_free(&table->names);
}

#include "query/side_by_side.h"

#include "profile/event_measure.h"
#include "query/source.h"

#include <math.h>

static const double notable_loss = 0.05;

// A line's label is only the heaviest of the functions that share it, which differs from measure to measure.
static bool goes_by_label(const struct table_row *row)
{
    return row->label && !row->file;
}

static uint32_t hash_row(const struct table_row *row)
{
    return hash_pair(hash_bytes(row->name, strlen(row->name)),
                     goes_by_label(row) ? (uint32_t)row->label->module : row->pid + row->tid);
}

static bool is_same_row(enum table_kind kind, const struct table_row *a, const struct table_row *b)
{
    if (goes_by_label(a) && goes_by_label(b) &&
        (kind == TABLE_MODULE ? a->label->module != b->label->module : a->label->key != b->label->key))
        return false;
    return strcmp(a->name, b->name) == 0 && a->pid == b->pid && a->tid == b->tid;
}

static const struct table_row *find_row(const struct table *table, const struct index *index,
                                        const struct table_row *row)
{
    INDEX_PROBE (slot, index, hash_row(row))
        if (is_same_row(table->kind, &table->rows.items[slot->id - 1], row))
            return &table->rows.items[slot->id - 1];
    return NULL;
}

static void index_rows(const struct table *table, struct index *index)
{
    for (uint32_t place = 0; place < table->rows.count; place++)
        index_add(index, hash_row(&table->rows.items[place]), place + 1);
}

static void size_up(struct side *side, const struct answer *answer)
{
    const struct quality_tally *tally = &answer->quality;
    double weight = qualities_sum(tally->weight);
    side->total = answer->total;
    side->samples = qualities_sum(tally->count);
    side->sample_weight = side->samples > 0 && weight != side->samples ? weight / side->samples : 0;
    side->is_incomplete = tally->weight[QUALITY_LOST] > notable_loss * weight;
}

static void add_side(struct side_by_side *all, const struct answer *own, struct selection selection,
                     const struct measure_spec *measure, enum table_kind kind)
{
    struct side side = {.measure = *measure, .sample_weight = measure->period == 1 ? 0 : measure->period};
    selection.measure = measure->name;
    // The selection is known to apply, so an error only says that it leaves nothing of this measure.
    error_free(query_select(own->source->query, &selection, &side.answer));
    if (side.answer.total > 0) {
        size_up(&side, &side.answer);
        error_free(table_make(&side.answer, kind, &side.table));
        index_rows(&side.table, &side.rows);
    }
    VECTOR_PUSH(&all->sides, side);
}

// The side for an event of one of those names, with any modifiers; or SIZE_MAX.
static size_t find_side(const struct side_by_side *all, const char *name, const char *alias)
{
    VECTOR_EACH (side, &all->sides) {
        AUTO_FREE char *own = event_measure_name(side->measure.name);
        own[strcspn(own, ":")] = 0;
        if (strcmp(own, name) == 0 || (alias && strcmp(own, alias) == 0))
            return (size_t)(side - all->sides.items);
    }
    return SIZE_MAX;
}

// The accesses of which a side counts the misses, or SIZE_MAX.
static size_t find_accesses(const struct side_by_side *all, const char *name)
{
    const char *ending = strstr(name, "-misses");
    if (!ending)
        return SIZE_MAX;
    if (strncmp(name, "branch-misses", strlen("branch-misses")) == 0)
        return find_side(all, "branches", "branch-instructions");
    AUTO_FREE char *plural = text_format("%.*ss", (int)(ending - name), name);
    AUTO_FREE char *references = text_format("%.*s-references", (int)(ending - name), name);
    return find_side(all, plural, references);
}

// The same ratios whichever measure is chosen: by what they are usually compared with, or else by time.
static void add_ratio(struct side_by_side *all, size_t above, size_t base)
{
    const struct measure_spec *own = &all->sides.items[above].measure,
                              *basis = &all->sides.items[base].measure;
    size_t cycles = find_side(all, "cycles", "cpu-cycles"),
           instructions = find_side(all, "instructions", NULL);
    size_t accesses = find_accesses(all, own->name);
    struct ratio ratio = {above, base, 1, NULL, false};
    if (above == instructions && cycles != SIZE_MAX)
        ratio = (struct ratio){above, cycles, 1, text_copy("IPC"), false};
    else if (accesses != SIZE_MAX)
        ratio = (struct ratio){above, accesses, 100, text_format("%s %%", own->name), true};
    else if (above == base || (own->unit == UNIT_NANOSECONDS && basis->unit != UNIT_NANOSECONDS))
        return;
    else if (instructions != SIZE_MAX && above != instructions && above != cycles && own->unit == UNIT_COUNT)
        ratio = (struct ratio){above, instructions, 1000, text_format("%s/1k instr", own->name), false};
    else if (basis->unit == UNIT_NANOSECONDS && own->unit != UNIT_NANOSECONDS)
        ratio = (struct ratio){above, base, SECOND, text_format("%s/s", own->name), false};
    else
        ratio.name = text_format("%s/%s", own->name, basis->name);
    VECTOR_PUSH(&all->ratios, ratio);
}

static void add_ratios(struct side_by_side *all)
{
    size_t base = find_side(all, "cpu", "cpu-clock");
    if (base == SIZE_MAX)
        base = find_side(all, "cycles", "cpu-cycles");
    if (base == SIZE_MAX)
        base = all->sides.items[0].measure.id > all->sides.items[1].measure.id;
    for (size_t side = 0; side < all->sides.count; side++)
        add_ratio(all, side, base);
}

static bool is_sampled(const struct measure_spec *measure)
{
    return (measure->origin == ROWS_SAMPLES || measure->origin == ROWS_EVENTS) &&
           measure->id != MEASURE_COUNT_SAMPLES && strcmp(measure->name, "samples") != 0;
}

struct side_by_side side_by_side_make(const struct answer *answer, const struct selection *selection,
                                      enum table_kind kind)
{
    struct side_by_side all = {0};
    const struct measure_spec *own = &answer_filter(answer)->measure;
    if (!is_sampled(own) || kind >= TABLE_STATE || answer->why_empty || selection->event_searches.count)
        return all;
    measure_vector measures = measures_list(answer->profile);
    VECTOR_PUSH(&all.sides, {.measure = *own});
    size_up(all.sides.items, answer);
    // Tracepoints come by the hundred, and '--by event' is for those. ETW has some that nobody asked for.
    bool takes_tracepoints =
        answer->profile->event_types.count <= MOST_SIDES / 2 && !profile_is_from_providers(answer->profile);
    bool are_sums = profile_is_of_sums(answer->profile);
    VECTOR_EACH (measure, &measures) {
        are_sums |= measure->origin == ROWS_SAMPLES && measure->id >= 0 && !is_sampled(measure);
        if (!is_sampled(measure) || measure->name == own->name ||
            (measure->origin == ROWS_EVENTS && !takes_tracepoints))
            continue;
        if (all.sides.count == MOST_SIDES)
            all.left_out++;
        else if (query_total(answer->source->query, measure) > 0)
            add_side(&all, answer, *selection, measure, kind);
    }
    VECTOR_FREE(&measures);
    if (all.sides.count == 1)
        side_by_side_free(&all);
    else if (!are_sums) // or else nothing says how many samples a ratio rests on
        add_ratios(&all);
    return all;
}

void side_by_side_free(struct side_by_side *all)
{
    VECTOR_EACH (side, &all->sides) {
        index_free(&side->rows);
        table_free(&side->table);
        answer_free(&side->answer);
    }
    VECTOR_EACH (ratio, &all->ratios)
        free(ratio->name);
    VECTOR_FREE(&all->sides);
    VECTOR_FREE(&all->ratios);
}

static bool is_in_earlier_side(const struct side_by_side *all, const struct side *side,
                               const struct table_row *row)
{
    for (const struct side *earlier = all->sides.items; earlier < side; earlier++)
        if (find_row(&earlier->table, &earlier->rows, row))
            return true;
    return false;
}

void side_by_side_add_missing(const struct side_by_side *all, const struct table *own, struct table *to)
{
    if (!all->sides.count)
        return;
    struct index known = {0};
    index_rows(own, &known);
    VECTOR_EACH (side, &all->sides)
        VECTOR_EACH (row, &side->table.rows) {
            if (find_row(own, &known, row) || is_in_earlier_side(all, side, row))
                continue;
            VECTOR_PUSH(&to->rows, *row);
            struct table_row *added = &VECTOR_LAST(&to->rows);
            added->self = added->total = added->nameless = 0;
        }
    index_free(&known);
}

const struct table_row *side_by_side_row(const struct side_by_side *all, size_t side,
                                         const struct table_row *row)
{
    static const struct table_row nothing;
    const struct side *other = &all->sides.items[side];
    const struct table_row *found = side ? find_row(&other->table, &other->rows, row) : row;
    return found ? found : &nothing;
}

static bool is_thin(const struct side *side, double weight)
{
    return side->is_incomplete || weight < RATIO_FEWEST_SAMPLES * side->sample_weight;
}

struct ratio_value side_by_side_ratio(const struct side_by_side *all, const struct ratio *ratio,
                                      const struct table_row *row)
{
    const struct side *sides = all->sides.items;
    double above = row ? side_by_side_row(all, ratio->above, row)->self : sides[ratio->above].total;
    double below = row ? side_by_side_row(all, ratio->below, row)->self : sides[ratio->below].total;
    if (below <= 0 || above <= 0 || (row && row->label && row->label->kind == CODE_MARKER))
        return (struct ratio_value){NAN, false};
    return (struct ratio_value){above / below * ratio->scale,
                                is_thin(&sides[ratio->above], above) || is_thin(&sides[ratio->below], below)};
}

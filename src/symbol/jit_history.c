#include "symbol/jit_history.h"

#include "base/order.h"
#include "symbol/jit_names.h"

enum { SMALLEST_CELL_BITS = 10, BITS_PER_SCALE = 3, SCALES = 18 };
// These keep the cost of an entry and of a question from growing with the history of an address.
enum { MOST_PARTIAL = 64, MOST_MOVED = 1 << 13, MOST_CANDIDATES = 256 };

// A writer of lines without times may run its code a moment before it writes.
#define LONGEST_WRITING_DELAY SECOND

static unsigned bits_of(unsigned scale)
{
    return SMALLEST_CELL_BITS + BITS_PER_SCALE * scale;
}

static uint64_t key_of(unsigned scale, uint64_t address)
{
    return (address >> bits_of(scale)) * SCALES + scale;
}

// Returns its position, or 0.
static uint32_t find_cell(const struct jit_history *history, uint64_t key)
{
    INDEX_PROBE (slot, &history->index, hash_u64(key))
        if (history->cells.items[slot->id].key == key)
            return slot->id;
    return 0;
}

// The position of the first entry that came after `time` at the latest.
static uint32_t search(const struct jit_history *history, const struct jit_cell *cell, int64_t time)
{
    return (uint32_t)COUNT_BEFORE(at, cell->count, history->entries.items[cell->ids[at]].time <= time);
}

static uint32_t add_cells(struct jit_history *history, size_t count)
{
    size_t first = MAX(history->cells.count, 1);
    VECTOR_COVER(&history->cells, first + count);
    return (uint32_t)first;
}

static void insert(struct jit_history *history, struct jit_cell *cell, uint32_t id)
{
    if (cell->count == cell->capacity) {
        cell->capacity = MAX(2 * cell->capacity, 4);
        cell->ids = memory_resize(cell->ids, cell->capacity, sizeof id);
    }
    uint32_t at = search(history, cell, history->entries.items[id].time);
    memmove(cell->ids + at + 1, cell->ids + at, (cell->count++ - at) * sizeof id);
    cell->ids[at] = id;
}

static void insert_covering(struct jit_history *history, uint32_t position, uint32_t id)
{
    const struct jit_entry *entries = history->entries.items;
    struct jit_cell *cell = &history->cells.items[position];
    while (cell->count > MOST_MOVED && entries[cell->ids[cell->count - MOST_MOVED]].time > entries[id].time) {
        uint32_t more = cell->more ? cell->more : add_cells(history, 1);
        position = history->cells.items[position].more = more;
        cell = &history->cells.items[position];
    }
    insert(history, cell, id);
}

// NOLINTBEGIN(misc-no-recursion): each level halves the size

static void add_to_cell(struct jit_history *history, uint32_t position, uint64_t start, uint64_t size,
                        uint32_t id);

static void split(struct jit_history *history, uint32_t position, uint64_t start, uint64_t size)
{
    uint32_t halves = add_cells(history, 2);
    struct jit_cell old = history->cells.items[position];
    history->cells.items[position] = (struct jit_cell){old.key, .halves = halves, .more = old.more};
    for (uint32_t i = 0; i < old.count; i++)
        add_to_cell(history, position, start, size, old.ids[i]);
    free(old.ids);
}

// `start` and `size` are the cell's.
static void add_to_cell(struct jit_history *history, uint32_t position, uint64_t start, uint64_t size,
                        uint32_t id)
{
    const struct jit_entry *entry = &history->entries.items[id];
    struct jit_cell *cell = &history->cells.items[position];
    uint64_t last = entry->start + (entry->size - 1), middle = start + size / 2;
    uint32_t halves = cell->halves;
    if (entry->start <= start && last >= start + (size - 1)) {
        insert_covering(history, position, id);
    } else if (halves) {
        if (entry->start < middle)
            add_to_cell(history, halves, start, size / 2, id);
        if (last >= middle)
            add_to_cell(history, halves + 1, middle, size / 2, id);
    } else {
        insert(history, cell, id);
        if (++cell->partial > MOST_PARTIAL)
            split(history, position, start, size);
    }
}

// NOLINTEND(misc-no-recursion)

static void add_at_scale(struct jit_history *history, unsigned scale, uint64_t address, uint32_t id)
{
    uint64_t key = key_of(scale, address), size = UINT64_C(1) << bits_of(scale);
    uint32_t position = find_cell(history, key);
    if (!position) {
        position = add_cells(history, 1);
        history->cells.items[position].key = key;
        index_add(&history->index, hash_u64(key), position);
    }
    add_to_cell(history, position, address & -size, size, id);
}

void jit_history_add(struct jit_history *history, struct jit_entry entry)
{
    unsigned scale = 0;
    while (scale < SCALES && (entry.size - 1) >> bits_of(scale))
        scale++;
    uint64_t last = entry.start + entry.size - 1;
    if (scale == SCALES || last < entry.start)
        return;
    jit_code_share(entry.code);
    VECTOR_COVER(&history->entries, 1);
    uint32_t id = (uint32_t)history->entries.count;
    VECTOR_PUSH(&history->entries, entry);
    history->scales |= 1U << scale;
    add_at_scale(history, scale, entry.start, id);
    if (key_of(scale, last) != key_of(scale, entry.start))
        add_at_scale(history, scale, last, id);
}

void jit_history_move(struct jit_history *history, int64_t earliest, int64_t time, uint64_t from, uint64_t to)
{
    const struct jit_entry *found = jit_history_find(history, from, time, time).entry;
    if (!found || found->start != from)
        return;
    struct jit_entry moved = {to, found->size, earliest, time, found->code};
    jit_history_add(history, (struct jit_entry){from, moved.size, earliest, time, NULL});
    jit_history_add(history, moved);
}

size_t jit_history_version(const struct jit_history *history)
{
    size_t version = 0;
    for (; history; history = history->parent)
        version += history->entries.count;
    return version;
}

void jit_history_free(struct jit_history *history)
{
    VECTOR_EACH (entry, &history->entries)
        jit_code_release(entry->code);
    VECTOR_EACH (cell, &history->cells)
        free(cell->ids);
    VECTOR_FREE(&history->entries);
    VECTOR_FREE(&history->cells);
    index_free(&history->index);
}

struct question {
    uint64_t address;
    int64_t first, last;
    const struct jit_entry *settled;  // the latest that had surely come by `first`
    const struct jit_entry *replaced; // and the one before that
    const struct jit_entry *next;     // the earliest that surely came after `last`
    bool has_gone;                    // between `first` and `last`
    size_t candidates;                // that may have come between them
    struct jit_answer answer;
};

static bool is_later(const struct jit_entry *entry, const struct jit_entry *other)
{
    return entry->time != other->time ? entry->time > other->time : entry > other;
}

static void consider(struct question *question, const struct jit_entry *entry)
{
    struct jit_answer *answer = &question->answer;
    if (!entry->code)
        return;
    if (answer->entry && jit_is_same_function(entry->code, answer->entry->code))
        return;
    if (!answer->entry)
        answer->entry = entry;
    else if (!answer->rival)
        answer->rival = entry;
    else
        answer->has_more_rivals |= !jit_is_same_function(entry->code, answer->rival->code);
}

// A runtime may tell of the same code in its jitdump and, a moment later, in its map, which says less.
static bool is_repetition(const struct jit_entry *entry, const struct jit_entry *before)
{
    return entry->code && entry->earliest != entry->time && before->code &&
           before->earliest == before->time && before->start == entry->start &&
           strcmp(before->code->name, entry->code->name) == 0;
}

// Returns false if it is too early to matter.
static bool settle(struct question *question, const struct jit_entry *entry)
{
    if (!question->settled || is_later(entry, question->settled)) {
        question->replaced = question->settled;
        question->settled = entry;
        return entry->earliest != entry->time;
    }
    if (!question->replaced || is_later(entry, question->replaced))
        question->replaced = entry;
    return false;
}

static void ask_cell(const struct jit_history *history, const struct jit_cell *cell,
                     struct question *question)
{
    uint32_t first_unsettled = search(history, cell, question->first);
    for (uint32_t at = first_unsettled; at--;) {
        const struct jit_entry *entry = &history->entries.items[cell->ids[at]];
        if (question->address - entry->start < entry->size && !settle(question, entry))
            break;
    }
    struct jit_answer *answer = &question->answer;
    for (uint32_t at = first_unsettled; at < cell->count && !answer->has_more_rivals; at++) {
        const struct jit_entry *entry = &history->entries.items[cell->ids[at]];
        if (question->address - entry->start >= entry->size)
            continue;
        if (entry->earliest > question->last) {
            if (!question->next || is_later(question->next, entry))
                question->next = entry;
            break;
        }
        question->has_gone |= !entry->code && entry->earliest == entry->time;
        consider(question, entry);
        if (++question->candidates > MOST_CANDIDATES) {
            answer->rival = answer->rival ? answer->rival : answer->entry;
            answer->has_more_rivals = true;
        }
        answer->from = MAX(answer->from, entry->earliest);
        answer->until = MIN(answer->until, entry->time - 1);
    }
}

static void ask(const struct jit_history *history, struct question *question)
{
    for (uint32_t scales = history->scales; scales; scales &= scales - 1) {
        unsigned scale = (unsigned)__builtin_ctz(scales), bits = bits_of(scale);
        const struct jit_cell *cells = history->cells.items;
        for (uint32_t at = find_cell(history, key_of(scale, question->address)); at;
             at = cells[at].halves ? cells[at].halves + (uint32_t)(question->address >> --bits & 1) : 0)
            for (uint32_t same = at; same; same = cells[same].more)
                ask_cell(history, &cells[same], question);
    }
    if (question->replaced && is_repetition(question->settled, question->replaced))
        question->settled = question->replaced;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as forks without an exec, which the owner limits
struct jit_answer jit_history_find(const struct jit_history *history, uint64_t address, int64_t first,
                                   int64_t last)
{
    struct question question = {address, first, last, .answer = {.from = INT64_MIN, .until = INT64_MAX}};
    ask(history, &question);
    struct jit_answer *answer = &question.answer;
    const struct jit_entry *settled = question.settled, *next = question.next;
    if (settled) {
        answer->from = MAX(answer->from, settled->time);
        consider(&question, settled);
    } else if (history->parent) {
        struct jit_answer old =
            jit_history_find(history->parent, address, history->fork_time, history->fork_time);
        settled = old.entry;
        if (old.entry)
            consider(&question, old.entry);
        if (old.rival)
            consider(&question, old.rival);
        answer->has_more_rivals |= old.has_more_rivals;
    }
    if (next)
        answer->until = MIN(answer->until, next->earliest - 1);
    if (!settled && !answer->entry && next && next->code && next->earliest != next->time) {
        int64_t excused =
            next->earliest - LONGEST_WRITING_DELAY; // it is after `last`, so this cannot overflow
        answer->entry = first >= excused ? next : NULL;
        answer->from = first >= excused ? excused : answer->from;
        answer->until = first >= excused ? answer->until : excused - 1;
    }
    // For a part of the time, it was code that nobody has told of.
    const struct jit_entry *entry = answer->entry;
    bool has_come =
        entry && !(settled && settled->code) && entry->earliest == entry->time && entry->time > first;
    if (has_come || question.has_gone || (answer->has_more_rivals && !answer->rival))
        *answer = (struct jit_answer){.from = INT64_MAX, .until = INT64_MIN};
    return *answer;
}

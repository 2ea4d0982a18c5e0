#include "query/wait_table.h"

#include "base/buffer.h"
#include "query/row_finder.h"
#include "query/source.h"
#include "query/waits.h"

enum { CALLERS_NAMED = 3, MOST_OFFSETS_PASSED = 32 };

struct grouper {
    const struct answer *answer;
    struct table *table;
    struct row_finder finder;
    struct node_key *keys; // by node, for places; a depth of 0 is not worked out yet
    u32_vector unkeyed;
};

struct wait_figures *table_row_figures(struct table *table, struct table_row *row)
{
    if (!row->waits)
        row->waits = memset(arena_take(&table->names, sizeof *row->waits, _Alignof(struct wait_figures)), 0,
                            sizeof *row->waits);
    return row->waits;
}

// For time that the table's subject does not apply to, so that the rows still add up.
static uint32_t find_state_row(struct grouper *grouper, enum thread_state state, enum wait_reason reason)
{
    struct table *table = grouper->table;
    uint32_t place = table_find_row(&grouper->finder, (struct row_key){state, reason, UINT32_MAX});
    struct table_row *row = &table->rows.items[place];
    if (row->name)
        return place;
    struct wait_figures *figures = table_row_figures(table, row);
    if (table->kind == TABLE_STATE || (table->kind == TABLE_REASON && !state_is_waiting(state))) {
        row->name = table_keep_name(table, text_copy(state_name(state, 0).text));
        figures->value = table->kind == TABLE_STATE ? state_names[state] : NULL;
    } else if (table->kind == TABLE_REASON) {
        row->name = figures->value = reason_names[reason];
    } else if (table->kind == TABLE_LOCK && state == STATE_BLOCKED) {
        row->name = reason == REASON_LOCK ? "[unknown lock]" : "[no lock]";
    } else {
        row->name = table_keep_name(table, text_format("[%s]", state_name(state, reason).text));
        figures->value = reason == REASON_PREEMPTED ? reason_names[reason] : NULL;
    }
    return place;
}

// A global has one name in all processes, but is another lock in each. One lock can have several futexes.
static uint32_t find_lock_row(struct grouper *grouper, const struct row_class *class, const struct wait *wait)
{
    const struct profile *profile = grouper->answer->profile;
    const struct process *process =
        &profile->processes.items[profile->threads.items[class->like.thread].process];
    function_id name = profile->sites.items[profile->frames.items[wait->lock].site].function;
    uint32_t place = table_find_row(&grouper->finder, (struct row_key){name, process->pid, 0});
    struct table_row *row = &grouper->table->rows.items[place];
    row->name = table_row_figures(grouper->table, row)->value = wait_lock_name(profile, wait);
    row->process = name_or_unknown(profile, process->name);
    row->pid = process->pid;
    return place;
}

static uint32_t find_waker_row(struct grouper *grouper, const struct wait *wait)
{
    const struct profile *profile = grouper->answer->profile;
    const struct thread *thread = &profile->threads.items[wait->waker];
    const struct process *process = &profile->processes.items[thread->process];
    uint32_t place =
        table_find_row(&grouper->finder, (struct row_key){thread->tid, thread->name, wait->waker_kind});
    struct table_row *row = &grouper->table->rows.items[place];
    if (row->name)
        return place;
    struct wait_figures *figures = table_row_figures(grouper->table, row);
    row->name = figures->value = wait_waker_name(profile, wait);
    if (wait->waker_kind == WAKER_THREAD && thread->tid) {
        figures->value = table_keep_name(grouper->table, text_format("%u", thread->tid));
        row->process = name_or_unknown(profile, process->name);
        row->pid = process->pid;
        row->tid = thread->tid;
    }
    return place;
}

// For a node that is shown.
static struct node_key key_of(struct grouper *grouper, node_id node)
{
    const struct lens *lens = &grouper->answer->source->lens;
    for (; node && !grouper->keys[node].depth; node = lens->above[node])
        VECTOR_PUSH(&grouper->unkeyed, node);
    struct node_key key = node ? grouper->keys[node] : node_key_root(false);
    while (grouper->unkeyed.count) {
        node = grouper->unkeyed.items[--grouper->unkeyed.count];
        key = grouper->keys[node] = node_key_child(key, &lens->shape->labels.items[lens->shape->label[node]]);
    }
    return key;
}

// Offsets tell a reader nothing, so "…" stands for those between the first caller and the next name. The
// first stays, since it tells one place from another.
static const char *list_callers(const struct lens *lens, node_id call, struct arena *texts)
{
    CLEANUP(buffer_free) byte_buffer list = {0};
    size_t listed = 0, passed = 0;
    for (node_id id = lens->above[call]; id && listed < CALLERS_NAMED && passed < MOST_OFFSETS_PASSED;
         id = lens->above[id]) {
        const struct call_label *label = &lens->shape->labels.items[lens->shape->label[id]];
        if (label->is_process)
            break;
        if (listed && label_is_offset(label)) {
            passed++;
            continue;
        }
        buffer_format(&list, "%s%s%s", passed ? " ← …" : "", listed++ ? " ← " : "", label->name);
        passed = 0;
    }
    if (passed)
        buffer_text(&list, " ← …");
    return arena_text(texts, list.count ? (char *)list.items : "", list.count);
}

// If a transform has hidden `function`, the place is called after the innermost call that is left.
static void name_place(struct grouper *grouper, struct table_row *row, node_id call, function_id function)
{
    const struct lens *lens = &grouper->answer->source->lens;
    const struct call_label *labels = lens->shape->labels.items;
    node_id named = call;
    while (named && labels[lens->shape->label[named]].function != function)
        named = lens->above[named];
    named = named ? named : call;
    row->label = &labels[lens->shape->label[named]];
    row->name = row->label->name;
    row->waits->callers = list_callers(lens, named, &grouper->table->names);
}

// One call can block in many of the kernel's functions, and a wait that was read from outside has none.
static node_id user_call(const struct lens *lens, node_id call)
{
    const struct call_label *labels = lens->shape->labels.items;
    node_id user = call;
    while (user && labels[lens->shape->label[user]].kind == CODE_KERNEL)
        user = lens->above[user];
    return user && !labels[lens->shape->label[user]].is_process ? user : call;
}

// The time for which a thread was runnable after a wait has that wait's stack, and so its row.
static uint32_t find_place_row(struct grouper *grouper, size_t class_id, const struct wait *wait)
{
    const struct shape *shape = grouper->answer->source->lens.shape;
    node_id marker = shape->node_of_class[class_id];
    while (!shape->labels.items[shape->label[marker]].state)
        marker = shape->parent[marker];
    node_id call = user_call(&grouper->answer->source->lens, grouper->answer->source->lens.above[marker]);
    struct node_key key = key_of(grouper, call);
    uint32_t place = table_find_row(
        &grouper->finder, (struct row_key){(uint32_t)(key.hash >> 32), (uint32_t)key.hash, key.depth});
    struct table_row *row = &grouper->table->rows.items[place];
    struct wait_figures *figures = table_row_figures(grouper->table, row);
    if (!row->name) {
        figures->node = key;
        name_place(grouper, row, call, waiting_function(grouper->answer->profile, wait->stack));
    }
    figures->reasons |= 1U << wait->reason;
    return place;
}

static uint32_t find_class_row(struct grouper *grouper, size_t id)
{
    const struct row_class *class = &grouper->answer->source->query->census.classes.items[id];
    const struct wait *wait = &grouper->answer->profile->waits.items[class->wait];
    enum table_kind kind = grouper->table->kind;
    enum thread_state state = class_state(class);
    if (kind == TABLE_WAIT && wait->reason == REASON_PREEMPTED) // where that happens is chance
        return find_state_row(grouper, state, REASON_PREEMPTED);
    if (kind == TABLE_WAIT && state_is_waiting(state))
        return find_place_row(grouper, id, wait);
    if (kind == TABLE_WAKER && state == STATE_BLOCKED)
        return find_waker_row(grouper, wait);
    if (kind == TABLE_LOCK && state == STATE_BLOCKED && wait->lock)
        return find_lock_row(grouper, class, wait);
    if (kind == TABLE_REASON && state_is_waiting(state))
        return find_state_row(grouper, STATE_BLOCKED, wait->reason);
    return find_state_row(grouper, state, kind == TABLE_LOCK && wait_is_for_lock(wait) ? REASON_LOCK : 0);
}

// `counted` is by class.
static void find_longest(const struct answer *answer, struct wait_figures *const *counted)
{
    const struct census *census = &answer->source->query->census;
    const struct filter *filter = answer_filter(answer);
    for (size_t block = 0; block < census->span_blocks.count; block++) {
        if (!range_length(range_clip(census->span_blocks.items[block].times, filter->time)))
            continue;
        for (size_t i = block * CENSUS_BLOCK_SIZE, end = block_end(census->span_count, block); i < end; i++) {
            struct wait_figures *figures = counted[census->class_of_span[i]];
            const struct span *span = &census->spans[i];
            if (!figures || span->end - span->start <= figures->longest.length)
                continue;
            int64_t length = filter_overlap(filter, span->thread, span_time(span));
            if (length > figures->longest.length)
                figures->longest =
                    (typeof(figures->longest)){range_clip(span_time(span), filter->time), length,
                                               answer->profile->threads.items[span->thread].tid};
        }
    }
}

struct error *table_group_waits(const struct answer *answer, struct table *table)
{
    const struct answer_source *source = answer->source;
    const struct census *census = &source->query->census;
    if (!census->span_count)
        return error_hint(error_new(ERROR_UNSUPPORTED,
                                    "this table is of waits, and '%s' does not measure those",
                                    answer->measure),
                          "use --measure wait, wall or lock");
    if (table->kind == TABLE_WAKER)
        TRY(waits_require_wakers(answer->profile, "--by waker"));

    struct grouper grouper = {answer, table, .finder = {.table = table}};
    if (table->kind == TABLE_WAIT)
        grouper.keys = NEW_ARRAY(struct node_key, source->query->shape.count);
    AUTO_FREE struct class_sum *sums = source_sum_kept(source);
    AUTO_FREE struct wait_figures **counted = NEW_ARRAY(struct wait_figures *, census->classes.count);
    for (size_t id = 0; id < census->classes.count; id++) {
        const struct row_class *class = &census->classes.items[id];
        double weight = source->chosen->class_weights[id] * sums[id].amount;
        if (weight <= 0)
            continue;
        uint32_t place = find_class_row(&grouper, id);
        struct table_row *row = &table->rows.items[place];
        row->total = row->self += weight;
        row->waits->in_state[class_state(class)] += weight;
        bool is_tail =
            table->kind == TABLE_WAIT && answer->profile->waits.items[class->wait].reason == REASON_WOKEN;
        if (!state_is_waiting(class_state(class)) || is_tail || !answer->profile->has_times)
            continue;
        row->waits->count += sums[id].count;
        row->waits->has_merged |= class->flags & SPAN_MERGED;
        counted[id] = class->flags & SPAN_MERGED ? NULL : row->waits;
    }
    find_longest(answer, counted);
    row_finder_free(&grouper.finder);
    free(grouper.keys);
    VECTOR_FREE(&grouper.unkeyed);
    return NULL;
}

char *wait_figures_reasons(const struct wait_figures *figures)
{
    byte_buffer text = {0};
    unsigned others = figures->reasons & ~(1U << REASON_WOKEN), reasons = others ? others : figures->reasons;
    for (unsigned reason = 0; reason < REASON_COUNT; reason++)
        if (reasons >> reason & 1)
            buffer_format(&text, "%s%s", text.count ? ", " : "", reason_names[reason]);
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

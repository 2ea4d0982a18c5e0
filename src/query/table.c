#include "query/table.h"

#include "query/choices.h"
#include "query/source.h"
#include "query/tree_builder.h"

// What makes labels or samples one row.
struct row_key {
    uint32_t first, second, third;
};

struct row_finder {
    struct table *table;
    VECTOR(struct row_key) keys;
    struct index index;
};

// Returns the row's place in the table. A new row is zero.
static uint32_t find_row(struct row_finder *finder, struct row_key key)
{
    uint32_t hash = hash_pair(hash_pair(key.first, key.second), key.third);
    INDEX_PROBE (slot, &finder->index, hash)
        if (memcmp(&finder->keys.items[slot->id - 1], &key, sizeof key) == 0)
            return slot->id - 1;
    VECTOR_PUSH(&finder->keys, key);
    VECTOR_PUSH(&finder->table->rows, {0});
    index_add(&finder->index, hash, (uint32_t)finder->keys.count);
    return (uint32_t)finder->keys.count - 1;
}

static const char *keep_name(struct table *table, char *name)
{
    const char *kept = arena_text(&table->names, name, strlen(name));
    free(name);
    return kept;
}

static uint32_t find_label_row(struct row_finder *finder, const struct profile *profile,
                               const struct call_label *label)
{
    struct table *table = finder->table;
    bool as_module = table->kind == TABLE_MODULE && label->kind != CODE_MARKER;
    bool as_line = table->kind == TABLE_LINE && label->file;
    uint32_t place = find_row(finder, as_module ? (struct row_key){0, label->module, 0}
                                      : as_line ? (struct row_key){0, label->file, label->line}
                                                : (struct row_key){label->function, 0, 0});
    struct table_row *row = &table->rows.items[place];
    if (row->name)
        return place;
    row->label = label;
    if (as_module)
        row->name = name_or_unknown(profile, profile->modules.items[label->module].name);
    else if (as_line)
        row->name = keep_name(table, text_format("%s:%u", profile_text(profile, label->file), label->line));
    else
        row->name = label->name;
    return place;
}

// A node adds its total to its row only if no node above it has the same row.
static void sum_totals(const struct call_tree *tree, const uint32_t *row_of_label, struct table *table)
{
    const struct call_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count;
    AUTO_FREE struct visit *visits = tree_visits(tree);
    AUTO_FREE uint32_t *counted_until = NEW_ARRAY(uint32_t, table->rows.count);
    for (uint32_t place = 1; place < count; place++) {
        __builtin_prefetch(&nodes[visits[MIN(place + NODES_AHEAD, count - 1)].id]);
        const struct call_node *node = &nodes[visits[place].id];
        uint32_t row = row_of_label[node->label];
        if (place >= counted_until[row]) {
            counted_until[row] = visits[place].end;
            table->rows.items[row].total += node->total;
        }
    }
}

static bool is_nameless(const struct call_label *label)
{
    size_t length = strlen(label->module_name);
    return strcmp(label->name, UNKNOWN_NAME) == 0 || (strncmp(label->name, label->module_name, length) == 0 &&
                                                      strncmp(label->name + length, "+0x", 3) == 0);
}

static void group_labels(const struct answer *answer, struct row_finder *finder)
{
    const struct call_tree *tree = &answer->tree;
    struct table *table = finder->table;
    AUTO_FREE double *self = NEW_ARRAY(double, tree->label_count);
    AUTO_FREE bool *used = NEW_ARRAY(bool, tree->label_count);
    VECTOR_EACH (node, &tree->nodes) {
        self[node->label] += node->self;
        used[node->label] = true;
    }

    // Row 0 takes the processes, and is removed.
    find_row(finder, (struct row_key){UINT32_MAX, 0, 0});
    AUTO_FREE uint32_t *row_of_label = NEW_ARRAY(uint32_t, tree->label_count);
    for (label_id id = 1; id < tree->label_count; id++) {
        if (!used[id] || tree->labels[id].is_process)
            continue;
        row_of_label[id] = find_label_row(finder, answer->profile, &tree->labels[id]);
        struct table_row *row = &table->rows.items[row_of_label[id]];
        row->self += self[id];
        row->nameless += is_nameless(&tree->labels[id]) ? self[id] : 0;
        if (self[id] > self[row->label - tree->labels])
            row->label = &tree->labels[id];
    }
    sum_totals(tree, row_of_label, table);
    table->rows.items[0] = table->rows.items[--table->rows.count];
}

// The chosen weight of each CPU or thread. The caller frees it.
static double *sum_samples_by(const struct answer *answer, bool by_cpu)
{
    const struct profile *profile = answer->profile;
    double *sums = NEW_ARRAY(double, by_cpu ? NO_CPU + 1 : profile->threads.count);
    for (size_t start = 0; start < profile->samples.count; start += CENSUS_BLOCK_SIZE) {
        if (!source_needs_block(answer->source, start / CENSUS_BLOCK_SIZE))
            continue;
        for (size_t i = start; i < MIN(start + CENSUS_BLOCK_SIZE, profile->samples.count); i++) {
            const struct sample *sample = &profile->samples.items[i];
            if (source_keeps(answer->source, i))
                sums[by_cpu ? sample->cpu : sample->thread] +=
                    filter_weight(&answer->source->filter, profile, sample);
        }
    }
    return sums;
}

static void group_cpus(const struct answer *answer, struct table *table)
{
    AUTO_FREE double *sums = sum_samples_by(answer, true);
    for (uint32_t cpu = 0; cpu <= NO_CPU; cpu++)
        if (sums[cpu] > 0) {
            const char *name = cpu == NO_CPU ? UNKNOWN_NAME : keep_name(table, text_format("%u", cpu));
            VECTOR_PUSH(&table->rows, {.name = name, .self = sums[cpu], .total = sums[cpu], .cpu = cpu});
        }
}

// After exec a process is another row, unless it runs a program of the same name.
static void group_threads(const struct answer *answer, struct row_finder *finder)
{
    const struct profile *profile = answer->profile;
    bool by_thread = finder->table->kind == TABLE_THREAD;
    AUTO_FREE double *sums = sum_samples_by(answer, false);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (sums[id] <= 0)
            continue;
        const struct thread *thread = &profile->threads.items[id];
        const struct process *process = &profile->processes.items[thread->process];
        struct row_key key = by_thread ? (struct row_key){process->pid, thread->tid, thread->name}
                                       : (struct row_key){process->pid, 0, process->name};
        uint32_t place = find_row(finder, key);
        struct table_row *row = &finder->table->rows.items[place];
        row->name = name_or_unknown(profile, by_thread ? thread->name : process->name);
        row->process = name_or_unknown(profile, process->name);
        row->pid = process->pid;
        row->tid = by_thread ? thread->tid : 0;
        row->total = row->self += sums[id];
    }
}

// What the profile would need for such a table, or NULL.
static const char *find_missing(const struct answer *answer, enum table_kind kind)
{
    if (answer->why_empty)
        return NULL;
    if (kind == TABLE_PROCESS && answer->profile->processes.count == 1)
        return "processes";
    if (kind == TABLE_THREAD && answer->profile->threads.count == 1)
        return "threads";
    if (kind == TABLE_CPU && !memchr(answer->source->query->census.cpu_sampled, true, NO_CPU))
        return "CPU numbers";
    return NULL;
}

struct error *table_make(const struct answer *answer, enum table_kind kind, struct table *out)
{
    const char *missing = find_missing(answer, kind);
    if (missing)
        return error_hint(error_new(ERROR_UNSUPPORTED, "this %s profile has no %s to group by",
                                    answer->profile->format, missing),
                          "use --by function, or make a profile with 'wick record'");

    *out = (struct table){.kind = kind, .total = answer->total};
    struct row_finder finder = {.table = out};
    VECTOR_RESERVE(&finder.keys, 1);
    if (kind == TABLE_CPU)
        group_cpus(answer, out);
    else if (kind == TABLE_PROCESS || kind == TABLE_THREAD)
        group_threads(answer, &finder);
    else
        group_labels(answer, &finder);
    VECTOR_FREE(&finder.keys);
    index_free(&finder.index);
    table_sort(out);
    return NULL;
}

static int compare_rows(const void *left, const void *right)
{
    const struct table_row *a = left, *b = right;
    int order = ORDER(b->self, a->self);
    if (!order)
        order = ORDER(b->total, a->total);
    if (!order)
        order = strcmp(a->name, b->name);
    if (!order && a->label)
        order = strcmp(a->label->module_name, b->label->module_name);
    if (!order)
        order = ORDER(a->pid, b->pid);
    return order ? order : ORDER(a->tid, b->tid);
}

void table_sort(struct table *table)
{
    VECTOR_SORT(&table->rows, compare_rows);
}

void table_free(struct table *table)
{
    VECTOR_FREE(&table->rows);
    arena_free(&table->names);
}

struct error *table_hint(const struct answer *answer, enum table_kind kind, struct error *error)
{
    AUTO_TABLE struct table table = {0};
    error_free(table_make(answer, kind, &table));
    struct choices choices = {0};
    VECTOR_EACH (row, &table.rows)
        if (kind == TABLE_MODULE ? row->label->module != 0 : row->label->kind != CODE_MARKER)
            choices_add(&choices, "%s", row->name);
    return choices_hint(&choices, kind == TABLE_MODULE ? "the modules are:" : "the functions are:", error);
}

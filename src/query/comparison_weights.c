// The weight of each row of a comparison, on each side and in each batch of iterations.
#include "query/build_names.h"
#include "query/comparison_source.h"
#include "query/incidental.h"
#include "query/label_sums.h"
#include "query/wait_table.h"

// Each batch costs a query. Neighbouring iterations share one, since they share the machine's mood too.
enum { MOST_BATCHES = 16 };

static bool has_task(const struct profile *profile, const char *wanted, bool is_process)
{
    VECTOR_EACH (thread, &profile->threads) {
        const struct process *process = &profile->processes.items[thread->process];
        if (is_process ? task_is_called(wanted, process->pid, profile_text(profile, process->name))
                       : task_is_called(wanted, thread->tid, profile_text(profile, thread->name)))
            return true;
    }
    return false;
}

// Ids and names differ between runs, so each side takes those of the list that are not only the other's.
static void leave_out_other_tasks(text_vector *tasks, const struct profile *own, const struct profile *other,
                                  bool are_processes)
{
    size_t kept = 0;
    VECTOR_EACH (task, tasks)
        if (has_task(own, *task, are_processes) || !has_task(other, *task, are_processes))
            tasks->items[kept++] = *task;
    tasks->count = kept ? kept : tasks->count;
}

// `*emptied` takes the error of a transform that leaves nothing.
static struct error *select_side(struct comparison *comparison, enum diff_side side, struct error **emptied)
{
    struct compared *own = &comparison->source->sides[side];
    const struct profile *profile = own->query->profile,
                         *other = comparison->source->sides[!side].query->profile;
    struct answer *answer = &comparison->source->answers[side];
    if (comparison->source->has_only_times) {
        *answer = query_select_nothing(own->query, &own->selection);
        return NULL;
    }
    if (own->is_unprofiled)
        return error_hint(error_new(ERROR_UNSUPPORTED, "it has times but no profile"),
                          "compare it with another benchmark's times, without filters or --measure");
    leave_out_other_tasks(&own->selection.processes, profile, other, true);
    leave_out_other_tasks(&own->selection.threads, profile, other, false);
    struct error *error = query_select(own->query, &own->selection, answer);
    if (!error || error->kind != ERROR_NOT_FOUND || !own->selection.transforms.count)
        return error;
    *emptied = error;
    struct selection filters = own->selection;
    filters.transforms.count = 0;
    AUTO_ANSWER struct answer untransformed = {0};
    TRY(query_select(own->query, &filters, &untransformed));
    *answer = query_select_nothing(own->query, &own->selection);
    return NULL;
}

static struct error *select_sides(struct comparison *comparison)
{
    struct error *emptied[SIDE_COUNT] = {0}, *error = NULL;
    for (enum diff_side side = 0; side < SIDE_COUNT && !error; side++)
        error = error_wrap(select_side(comparison, side, &emptied[side]), "%s", comparison->names[side]);
    if (!error && emptied[BEFORE] && emptied[AFTER])
        error = error_copy(emptied[AFTER]);
    for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
        if (emptied[side])
            comparison_remark(comparison, "%s: %s, so that side is empty.", comparison->names[side],
                              emptied[side]->message);
        error_free(emptied[side]);
    }
    return error;
}

static void weigh_labels(const struct comparison_source *source, enum diff_side side,
                         const struct answer *answer, weights_vector *weights)
{
    const struct shape *shape = answer->source->lens.shape;
    const uint32_t *rows = source->counterparts.of_label[side];
    AUTO_FREE struct label_sum *sums = NEW_ARRAY(struct label_sum, shape->labels.count);
    AUTO_FREE label_id *firsts = NEW_ARRAY(label_id, source->counterparts.list.count);
    for (label_id id = 1; id < shape->labels.count; id++)
        sums[id].group = firsts[rows[id]] = firsts[rows[id]] ? firsts[rows[id]] : id;
    sum_labels(answer->source, sums);
    VECTOR_RESERVE(weights, source->counterparts.list.count);
    VECTOR_COVER(weights, source->counterparts.list.count);
    for (label_id id = 1; id < shape->labels.count; id++) {
        struct row_weights *row = &weights->items[rows[id]];
        row->self += sums[id].self;
        row->total += sums[id].total;
        if (!row->label || sums[id].self > sums[row->label - shape->labels.items].self)
            row->label = &shape->labels.items[id];
    }
}

// The place of a wait is its call and the caller, unless that has only an offset.
static char *name_across_builds(const struct table_row *row)
{
    const char *callers = row->waits && row->waits->callers ? row->waits->callers : "",
               *arrow = strstr(callers, " ← ");
    AUTO_FREE char *caller =
        text_format("%.*s", (int)(arrow ? (size_t)(arrow - callers) : strlen(callers)), callers);
    return *caller && address_place(caller) < 0 ? text_format("%s ← %s", row->name, caller)
                                                : text_copy(row->name);
}

// Before the rows are paired, this only makes their names known.
static struct error *weigh_names(struct comparison *comparison, enum diff_side side,
                                 const struct answer *answer, weights_vector *weights)
{
    struct file_pairs *names = &comparison->source->named_rows;
    AUTO_TABLE struct table table = {0};
    if (answer->total > 0)
        TRY(error_wrap(table_make(answer, comparison->by, &table), "%s", comparison->names[side]));
    VECTOR_EACH (row, &table.rows) {
        AUTO_FREE char *name = name_across_builds(row);
        uint32_t id = file_pairs_add(names, side, name, comparison->by == TABLE_PROCESS);
        if (!weights)
            continue;
        uint32_t pair = file_pairs_pair(names, id);
        VECTOR_RESERVE(weights, (size_t)pair + 1);
        VECTOR_COVER(weights, (size_t)pair + 1);
        weights->items[pair].self += row->self;
        weights->items[pair].total += row->total;
    }
    if (weights)
        VECTOR_COVER(weights, names->files.count);
    return NULL;
}

static struct error *weigh_rows(struct comparison *comparison, enum diff_side side,
                                const struct answer *answer, weights_vector *weights)
{
    if (!comparison_is_of_labels(comparison))
        return weigh_names(comparison, side, answer, weights);
    weigh_labels(comparison->source, side, answer, weights);
    return NULL;
}

static void weigh_batch(struct comparison *comparison, enum diff_side side,
                        const struct time_range *iterations, size_t count)
{
    struct comparison_source *source = comparison->source;
    AUTO_STRETCHES struct stretches within = {0};
    for (size_t i = 0; i < count; i++)
        stretches_add(&within, EVERY_THREAD, iterations[i]);
    stretches_finish(&within);
    struct selection selection = source->sides[side].selection;
    selection.within = &within;
    AUTO_ANSWER struct answer answer = {0};
    weights_vector batch = {0};
    // The whole selection had no error, so one here says that the batch has no weight.
    struct error *error = query_select(source->sides[side].query, &selection, &answer);
    if (!error && answer.source->lens.shape == source->answers[side].source->lens.shape)
        error = weigh_rows(comparison, side, &answer, &batch);
    error_free(error);

    double scale = comparison->scale[side] * (double)comparison->iterations[side] / (double)count;
    weights_vector *rows = &source->weights[side];
    VECTOR_COVER(&batch, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        moments_add(&rows->items[i].self_batches, batch.items[i].self * scale);
        moments_add(&rows->items[i].total_batches, batch.items[i].total * scale);
    }
    moments_add(&source->total_batches[side], answer.total * scale);
    VECTOR_FREE(&batch);
}

static struct error *weigh_incidental(struct comparison *comparison, enum diff_side side)
{
    struct comparison_source *source = comparison->source;
    AUTO_ANSWER struct answer part = answer_incidental(&source->answers[side]);
    weights_vector parts = {0};
    struct error *error = part.total > 0 ? weigh_rows(comparison, side, &part, &parts) : NULL;
    for (size_t i = 0; i < MIN(parts.count, source->weights[side].count); i++) {
        source->weights[side].items[i].incidental_self = parts.items[i].self * comparison->scale[side];
        source->weights[side].items[i].incidental_total = parts.items[i].total * comparison->scale[side];
    }
    source->incidental[side] = part.total * comparison->scale[side];
    VECTOR_FREE(&parts);
    return error;
}

static struct error *weigh_side(struct comparison *comparison, enum diff_side side)
{
    struct comparison_source *source = comparison->source;
    TRY(weigh_rows(comparison, side, &source->answers[side], &source->weights[side]));
    VECTOR_EACH (row, &source->weights[side]) {
        row->self *= comparison->scale[side];
        row->total *= comparison->scale[side];
    }
    if (comparison->drift > 0)
        TRY(weigh_incidental(comparison, side));
    size_t count = comparison->iterations[side], size = (count + MOST_BATCHES - 1) / MOST_BATCHES;
    source->batch_size[side] = (double)size;
    for (size_t first = 0; count > 1 && !source->has_only_times && first + size <= count; first += size)
        weigh_batch(comparison, side, source->sides[side].iterations + first, size);
    return NULL;
}

struct error *comparison_weigh(struct comparison *comparison)
{
    struct comparison_source *source = comparison->source;
    const struct answer *answers = source->answers;
    TRY(select_sides(comparison));
    if (comparison->is_normalized && answers[BEFORE].total > 0 && answers[AFTER].total > 0)
        comparison->scale[AFTER] = comparison->scale[BEFORE] * answers[BEFORE].total / answers[AFTER].total;
    source->counterparts = counterparts_find(answers, comparison->by == TABLE_MODULE);
    for (enum diff_side side = 0; side < SIDE_COUNT && !comparison_is_of_labels(comparison); side++)
        TRY(weigh_names(comparison, side, &answers[side], NULL));
    if (comparison->by == TABLE_PROCESS || comparison->by == TABLE_THREAD)
        file_pairs_finish(&source->named_rows);
    for (enum diff_side side = 0; side < SIDE_COUNT; side++)
        TRY(weigh_side(comparison, side));
    return NULL;
}

#include "query/inventory.h"

#include "query/source.h"

static struct quality_tally tally_kept(const struct answer *answer)
{
    AUTO_FREE size_t *counts = source_count_kept(answer->source);
    return source_tally(answer->source, counts);
}

// Where a measure is itself named "samples", the others weigh the same stacks again, and are not counted.
static bool is_counted(const struct profile *profile, const struct census *census, size_t measure)
{
    for (size_t i = 0; i < profile->measures.count; i++)
        if (strcmp(profile_text(profile, profile->measures.items[i].name), "samples") == 0 &&
            census->measure_totals[i] > 0)
            return i == measure;
    return true;
}

static void count_measures(const struct answer *answer, struct selection selection,
                           struct inventory *inventory)
{
    const struct profile *profile = answer->profile;
    const struct query *query = answer->source->query;
    struct quality_tally own = inventory->quality = tally_kept(answer);
    memset(inventory->quality.count, 0, sizeof inventory->quality.count);
    for (size_t i = 0; i < profile->measures.count; i++) {
        bool is_own = answer->source->chosen->filter.measure == (int)i;
        selection.measure = profile_text(profile, profile->measures.items[i].name);
        AUTO_ANSWER struct answer other = {0};
        // The selection is known to apply, so an error only says that it leaves nothing of this measure.
        if (!is_own)
            error_free(query_select(query, &selection, &other));
        if (!is_own && !other.source)
            continue;
        inventory->measure_totals[i] = is_own ? answer->total : other.total;
        if (!is_counted(profile, &query->census, i))
            continue;
        struct quality_tally kept = is_own ? own : tally_kept(&other);
        for (size_t quality = 0; quality < QUALITY_COUNT; quality++)
            inventory->quality.count[quality] += kept.count[quality];
    }
}

struct inventory inventory_take(const struct answer *answer, const struct selection *selection)
{
    const struct profile *profile = answer->profile;
    struct inventory inventory = {.measure_totals = NEW_ARRAY(double, profile->measures.count)};
    count_measures(answer, *selection, &inventory);

    // A table is refused only if the profile has nothing to put in it.
    error_free(table_make(answer, TABLE_PROCESS, &inventory.processes));
    error_free(table_make(answer, TABLE_THREAD, &inventory.threads));
    if (profile->modules.count > 1)
        error_free(table_make(answer, TABLE_MODULE, &inventory.modules));
    return inventory;
}

void inventory_free(struct inventory *inventory)
{
    free(inventory->measure_totals);
    table_free(&inventory->processes);
    table_free(&inventory->threads);
    table_free(&inventory->modules);
}

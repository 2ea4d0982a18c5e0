#include "query/inventory.h"

#include "query/source.h"

static struct quality_tally tally_kept(const struct answer *answer)
{
    const struct profile *profile = answer->profile;
    struct quality_tally tally = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        if (source_keeps(answer->source, i)) {
            tally.count[sample->quality] += sample_count(profile, sample);
            tally.weight[sample->quality] += filter_weight(&answer->source->filter, profile, sample);
        }
    }
    return tally;
}

static void count_chosen(const struct answer *answer, struct selection selection, struct inventory *inventory)
{
    const struct profile *profile = answer->profile;
    inventory->quality = tally_kept(answer);
    memset(inventory->quality.count, 0, sizeof inventory->quality.count);
    for (size_t i = 0; i < profile->measures.count; i++) {
        selection.measure = profile_text(profile, profile->measures.items[i].name);
        AUTO_ANSWER struct answer part = {0};
        // The selection is known to apply, so an error only says that it leaves nothing of this measure.
        error_free(query_run(answer->source->query, &selection, &part));
        if (!part.source)
            continue;
        inventory->measure_totals[i] = part.total;
        struct quality_tally kept = tally_kept(&part);
        for (size_t quality = 0; quality < QUALITY_COUNT; quality++)
            inventory->quality.count[quality] += kept.count[quality];
    }
}

struct inventory inventory_take(const struct answer *answer, const struct selection *selection)
{
    const struct profile *profile = answer->profile;
    const struct census *census = &answer->source->query->census;
    struct inventory inventory = {.measure_totals = NEW_ARRAY(double, profile->measures.count)};
    AUTO_FREE char *filters = selection_describe(selection);
    if (*filters) {
        count_chosen(answer, *selection, &inventory);
    } else {
        memcpy(inventory.measure_totals, census->measure_totals, profile->measures.count * sizeof(double));
        memcpy(inventory.quality.count, census->quality_counts, sizeof inventory.quality.count);
        memcpy(inventory.quality.weight, answer->quality.weight, sizeof inventory.quality.weight);
    }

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

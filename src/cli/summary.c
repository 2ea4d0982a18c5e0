#include "cli/summary.h"

#include "cli/hang_report.h"
#include "cli/heap_summary.h"
#include "cli/messages.h"
#include "cli/nameless.h"
#include "cli/report_events.h"
#include "cli/rows.h"
#include "cli/side_columns.h"
#include "cli/trust.h"
#include "cli/wait_summary.h"
#include "cli/zone_report.h"
#include "query/phases.h"
#include "query/wait_digest.h"

enum { HOTTEST_SHOWN = 5, WIDTH_IN_A_LOG = 120 };

// A recording's first measure is CPU time. Returns NULL if no other has a sample.
static const char *first_sampled_counter(const struct profile *profile)
{
    uint16_t first = UINT16_MAX;
    VECTOR_EACH (sample, &profile->samples)
        first = sample->measure ? MIN(first, sample->measure) : first;
    return first == UINT16_MAX ? NULL : profile_text(profile, profile->measures.items[first].name);
}

static struct error *summarize(const struct sheet *sheet, const struct query *query, bool has_waited)
{
    struct selection everything = {0};
    AUTO_ANSWER struct answer answer = {0};
    AUTO_TABLE struct table table = {0};
    TRY(query_select(query, &everything, &answer));
    if (answer.why_empty && (everything.measure = first_sampled_counter(answer.profile))) {
        answer_free(&answer);
        TRY(query_select(query, &everything, &answer));
    }
    TRY(table_make(&answer, TABLE_FUNCTION, &table));
    AUTO_SIDE_BY_SIDE struct side_by_side sides = {0};
    if (first_sampled_counter(answer.profile))
        sides = side_by_side_make(&answer, &everything, TABLE_FUNCTION);

    if (answer.why_empty && has_waited) {
        sheet_line(sheet, "CPU time", STYLE_BOLD, "too little to sample");
    } else if (answer.why_empty) {
        sheet_line(sheet, NULL, STYLE_YELLOW, "%s", answer.why_empty);
    } else {
        size_t shown = MIN(table.rows.count, HOTTEST_SHOWN);
        while (shown && table.rows.items[shown - 1].self <= 0)
            shown--;
        struct sheet bounded = *sheet;
        if (bounded.terminal.columns == UNLIMITED_COLUMNS)
            bounded.terminal.columns = WIDTH_IN_A_LOG;
        print_rows(&bounded, &table,
                   (struct rows_layout){.unit = answer.unit, .limit = shown, .sides = &sides});
        sheet_gap(sheet);
        print_measured(sheet, &answer, &everything);
        print_side_totals(sheet, &sides);
    }
    print_trust(sheet, answer.profile, &answer.quality, answer.unit);
    print_nameless_row_cue(sheet, &table, HOTTEST_SHOWN);
    return NULL;
}

bool print_profile_summary(FILE *stream, const struct profile *profile, bool is_of_system)
{
    struct sheet sheet = sheet_on(stream);
    AUTO_QUERY struct query *query = query_create(profile, ROOTS_BY_NAME);
    struct wait_tally waits = wait_tally_take(query);
    // Most of a system's threads have nothing to do, which is no news.
    bool has_waited = !is_of_system && wait_verdict_of(profile, &waits) != WAITS_DO_NOT_MATTER;
    print_failure(summarize(&sheet, query, has_waited));
    if (has_waited)
        print_wait_summary(&sheet, query, &waits);
    print_event_summary(&sheet, profile);
    print_deadlocks(&sheet, profile);
    print_zone_summary(&sheet, profile);
    if (profile_has_phases(profile))
        sheet_line(&sheet, "Phases", STYLE_PLAIN,
                   "this summary covers them all; reports show 'actual' alone");
    print_heap_summary(&sheet, profile);
    if (profile->heap)
        sheet_gap(&sheet);
    return has_waited;
}

// A comparison as JSON, CSV and Markdown.
#include "base/csv.h"
#include "base/markdown.h"
#include "cli/diff_report.h"
#include "query/comparison_words.h"
#include "json/answer.h"
#include "json/comparison.h"

#include <ctype.h>

void json_culprits(struct json *json, const struct comparison *comparison)
{
    const struct comparison_row *culprits[MOST_CULPRITS];
    size_t count = comparison ? comparison_culprits(comparison, culprits, COUNT_OF(culprits)) : 0;
    json_open_array(json, "culprits");
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, culprits[i]->name);
    json_close_array(json);
}

static void json_check(const struct diff_report *report, struct json *json)
{
    json_open_object(json, "fail_over");
    json_number(json, "limit", report->fail_over);
    json_bool(json, "regressed", report->has_regressed);
    json_culprits(json, report->has_regressed ? report->shown : NULL);
    json_close_object(json);
}

void diff_write_json(const struct diff_report *report, struct json *json)
{
    const struct comparison *comparison = report->shown;
    AUTO_FREE char *filters = selection_describe(report->selection);
    json_text(json, "measure", comparison->measure);
    json_text(json, "unit", unit_name(comparison->unit));
    json_text(json, "selection", filters);
    json_comparison_summary(json, comparison);
    if (report->has_fail_over)
        json_check(report, json);
    if (report->count > 1) {
        json_open_array(json, "benchmarks");
        for (size_t i = 0; i < report->count; i++) {
            json_open_object(json, NULL);
            json_text(json, "name", report->benchmarks[i]);
            json_change(json, comparison_verdict(&report->comparisons[i]));
            json_close_object(json);
        }
        json_close_array(json);
    }
    json_open_array(json, "rows");
    for (size_t i = 0; i < MIN(report->limit, comparison->rows.count); i++) {
        json_open_object(json, NULL);
        const struct comparison_row *row = &comparison->rows.items[i];
        json_text(json, "name", row->name);
        json_text(json, "module", *row->module ? row->module : NULL);
        json_row_changes(json, row);
        json_close_object(json);
    }
    json_close_array(json);
    json_finish(json);
}

static void csv_change(struct csv *csv, const struct change *change)
{
    csv_number(csv, change->weight[BEFORE]);
    csv_number(csv, change->weight[AFTER]);
    csv_number(csv, change_amount(change));
    csv_text(csv, change->is_significant ? "true" : "false");
    csv_number(csv, change->p_value);
}

void diff_write_csv(const struct diff_report *report, byte_buffer *out)
{
    static const char *const heading[] = {"name",          "module",       "presence",
                                          "before",        "after",        "change",
                                          "significant",   "p_value",      "total_before",
                                          "total_after",   "total_change", "total_significant",
                                          "total_p_value", "unit",         NULL};
    struct csv csv = {.out = out};
    csv_heading(&csv, heading);
    for (size_t i = 0; i < MIN(report->limit, report->shown->rows.count); i++) {
        const struct comparison_row *row = &report->shown->rows.items[i];
        csv_text(&csv, row->name);
        csv_text(&csv, row->module);
        csv_text(&csv, presence_names[row->presence]);
        csv_change(&csv, &row->self);
        csv_change(&csv, &row->total);
        csv_text(&csv, unit_name(report->shown->unit));
        csv_end_row(&csv);
    }
}

static void markdown_table_head(byte_buffer *out, const char *noun)
{
    buffer_format(out, "\n| Change | %% | Before | After | Judged | %c%s |\n|--:|--:|--:|--:|---|---|\n",
                  toupper(*noun), noun + 1);
}

static void markdown_table_row(byte_buffer *out, const struct change *change, enum unit unit,
                               const char *judgement, const char *name)
{
    const char *stress = change->is_significant ? "**" : "";
    buffer_format(out, "| %s%s%s | %s | %s | %s | %s | ", stress,
                  figure_difference(change_amount(change), unit).text, stress,
                  figure_growth(change->weight[BEFORE], change->weight[AFTER]).text,
                  figure_weight(change->weight[BEFORE], unit).text,
                  figure_weight(change->weight[AFTER], unit).text, judgement);
    markdown_code(out, name);
    buffer_text(out, " |\n");
}

void markdown_culprits(byte_buffer *out, const struct comparison *comparison)
{
    const struct comparison_row *culprits[MOST_CULPRITS];
    size_t count = comparison_culprits(comparison, culprits, COUNT_OF(culprits));
    buffer_text(out, count ? "\nBehind it:\n\n" : "");
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *change = comparison_describe_culprit(comparison, culprits[i]);
        buffer_text(out, "1. ");
        markdown_code(out, culprits[i]->name);
        buffer_format(out, ": %s\n", change);
    }
}

static void markdown_item(byte_buffer *out, const char *label, const char *text)
{
    buffer_text(out, "- **");
    markdown_text(out, label);
    buffer_text(out, ":** ");
    markdown_text(out, text);
    buffer_text(out, "\n");
}

static void markdown_summary(const struct diff_report *report, byte_buffer *out)
{
    const struct comparison *comparison = report->shown;
    AUTO_FREE char *filters = selection_describe(report->selection);
    AUTO_FREE char *timing = change_describe(&comparison->timing, UNIT_NANOSECONDS);
    AUTO_FREE char *total = comparison_describe_total(comparison);
    AUTO_FREE char *verdict = comparison_describe_verdict(comparison);
    AUTO_FREE char *noise = comparison_describe_noise(comparison);
    if (*filters)
        markdown_item(out, "Chosen by", filters);
    if (comparison->has_timing)
        markdown_item(out, "Median time", timing);
    if (comparison->rows.count || !comparison->has_timing)
        markdown_item(out, comparison->title, total);
    markdown_item(out, "Verdict", verdict);
    if (comparison->rows.count)
        markdown_item(out, "Noise", noise);
    VECTOR_EACH (remark, &comparison->remarks)
        markdown_item(out, "Note", *remark);
}

void diff_write_markdown(const struct diff_report *report, byte_buffer *out)
{
    const struct comparison *comparison = report->shown;
    buffer_text(out, "### ");
    markdown_code(out, comparison->names[BEFORE]);
    buffer_text(out, " → ");
    markdown_code(out, comparison->names[AFTER]);
    buffer_text(out, "\n\n");
    markdown_summary(report, out);
    if (report->has_fail_over) {
        AUTO_FREE char *check = diff_describe_check(report);
        markdown_item(out, report->has_regressed ? "Failed" : "Passed", check);
    }
    if (report->has_regressed)
        markdown_culprits(out, comparison);
    if (report->count > 1)
        markdown_table_head(out, "benchmark");
    for (size_t i = 0; report->count > 1 && i < report->count; i++) {
        const struct comparison *each = &report->comparisons[i];
        markdown_table_row(out, comparison_verdict(each), each->has_timing ? UNIT_NANOSECONDS : each->unit,
                           comparison_verdict(each)->is_significant ? "significant" : "",
                           report->benchmarks[i]);
    }
    if (comparison->rows.count)
        markdown_table_head(out, comparison_row_noun(comparison));
    size_t left_out = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct comparison_row *row = &comparison->rows.items[i];
        if (i < report->limit)
            markdown_table_row(out, &row->self, comparison->unit, comparison_row_judgement(row), row->name);
        left_out += i >= report->limit;
    }
    if (left_out)
        buffer_format(out, "\n%s more changed by less.\n", figure_count((double)left_out).text);
}

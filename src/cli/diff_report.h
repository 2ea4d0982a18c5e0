// What `wick diff` found, and the forms that it writes that in.
#pragma once

#include "base/buffer.h"
#include "cli/sheet.h"
#include "query/comparison.h"
#include "json/json.h"

enum { MOST_CULPRITS = 5 };

// One comparison, or one for each benchmark that two files share.
struct diff_report {
    const struct comparison *comparisons;
    const char *const *benchmarks; // their names, if there are several
    size_t count;
    const struct comparison *shown; // in full: the one that grew most
    const struct selection *selection;
    size_t limit; // rows
    bool has_fail_over, has_regressed;
    double fail_over;
};

void diff_print(const struct diff_report *report, const struct sheet *sheet);
// Only the outcome of --fail-over.
void diff_print_check(const struct diff_report *report, const struct sheet *sheet);
void diff_write_json(const struct diff_report *report, struct json *json);
void diff_write_csv(const struct diff_report *report, byte_buffer *out);
void diff_write_markdown(const struct diff_report *report, byte_buffer *out);
// Whether --fail-over passed or failed, and why. The caller frees it.
MUST_USE char *diff_describe_check(const struct diff_report *report);

// The functions behind a regression, if there are any to name.
void print_culprits(const struct sheet *sheet, const struct comparison *comparison);
void markdown_culprits(byte_buffer *out, const struct comparison *comparison);
// The names of the functions that grew most; none if `comparison` is NULL.
void json_culprits(struct json *json, const struct comparison *comparison);

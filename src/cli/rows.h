// A query's table, as text and as JSON.
#pragma once

#include "cli/sheet.h"
#include "query/side_by_side.h"
#include "json/answer.h"

struct rows_layout {
    enum unit unit;
    size_t limit;       // rows
    const char *advice; // ends the line that counts the rows past the limit; NULL leaves that line out
    bool of_callers;
    bool shows_nameless;              // for modules
    const struct side_by_side *sides; // or NULL
};

void print_rows(const struct sheet *sheet, const struct table *table, struct rows_layout layout);
// An array of the first `limit` rows.
void json_rows(struct json *json, const char *key, const struct profile *profile, const struct table *table,
               size_t limit);
// The same with what other measures have for each.
void json_rows_beside(struct json *json, const char *key, const struct profile *profile,
                      const struct table *table, size_t limit, const struct side_by_side *sides);
// The key `other_rows`, with the rows that only other measures have, if there are sides.
void json_other_rows(struct json *json, const struct profile *profile, const struct table *table,
                     size_t limit, const struct side_by_side *sides);
// The self weight of the rows from `first` on.
double rows_weight_from(const struct table *table, size_t first);

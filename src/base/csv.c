#include "base/csv.h"

#include "base/safe_text.h"

#include <inttypes.h>
#include <math.h>

static void start_cell(struct csv *csv)
{
    if (csv->is_in_row)
        VECTOR_PUSH(csv->out, ',');
    csv->is_in_row = true;
}

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

void csv_text(struct csv *csv, const char *text)
{
    start_cell(csv);
    if (!text)
        return;
    AUTO_FREE char *safe = text_safe(text, SIZE_MAX, NULL);
    bool is_quoted = strpbrk(safe, ",;\"");
    if (is_quoted)
        VECTOR_PUSH(csv->out, '"');
    for (const char *next = safe; *next;) {
        // Where lists are separated by semicolons, a spreadsheet starts a cell after each, even in quotes.
        if ((next == safe || next[-1] == ';') && starts_formula(next))
            VECTOR_PUSH(csv->out, '\'');
        if (*next == '"')
            VECTOR_PUSH(csv->out, '"');
        size_t size = *next == ';' ? 1 : 1 + strcspn(next + 1, ";\"");
        buffer_append(csv->out, next, size);
        next += size;
    }
    if (is_quoted)
        VECTOR_PUSH(csv->out, '"');
}

void csv_number(struct csv *csv, double number)
{
    start_cell(csv);
    if (!isfinite(number))
        return;
    if (fabs(number) < 0x1p63 && number == floor(number)) {
        buffer_format(csv->out, "%" PRId64, (int64_t)number);
        return;
    }
    buffer_format(csv->out, "%.15g", number);
}

void csv_end_row(struct csv *csv)
{
    VECTOR_PUSH(csv->out, '\n');
    csv->is_in_row = false;
}

void csv_heading(struct csv *csv, const char *const *names)
{
    for (; *names; names++)
        csv_text(csv, *names);
    csv_end_row(csv);
}

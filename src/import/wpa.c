// A table is either flat or grouped. In a grouped one, a row's figures include those of the rows below it,
// down to single frames of a call tree, so each row keeps only what those leave of it.
#include "import/wpa.h"

#include "import/csv_rows.h"
#include "import/sample_labels.h"
#include "import/slices.h"
#include "import/sum_columns.h"
#include "import/wpa_columns.h"
#include "import/wpa_stacks.h"
#include "profile/builder.h"

#include <ctype.h>
#include <math.h>

enum { MOST_COLUMNS = 200, MOST_BANNER_LINES = 30, NO_COLUMN = MOST_COLUMNS };
#define HEADER_SEARCH_SIZE (16 * KIB)
// What the rows below leave of a group's figure is taken for rounding, up to this share.
static const double rounding_share = 1e-4;

struct layout {
    struct wpa_column columns[MOST_COLUMNS];
    size_t count;
    size_t of_role[WPA_ROLES]; // the first, or NO_COLUMN
};

// A row whose group may go on.
struct open_row {
    struct sample sample;
    stack_id frames; // from the column of stacks alone
    bool has_time;
    char **keys;     // by column, for a blank, that of its group or else NULL
    double *amounts; // by column: its own, then what is left of them
    size_t depth;
};

struct reader {
    struct profile *profile;
    struct csv_rows rows;
    struct layout layout;
    struct sum_columns sums;
    struct sample_labels labels;
    size_t sum_of_column[MOST_COLUMNS];
    size_t count_column, weight_column; // those of "samples" and "cpu", or NO_COLUMN
    bool is_grouped, is_tree, has_inclusive_paths, lacks_times;
    size_t weightless_rows; // that have a count
    VECTOR(struct open_row) open;
};

static bool read_layout(const struct csv_rows *rows, struct layout *layout)
{
    layout->count = rows->starts.count;
    if (layout->count < 2 || layout->count > MOST_COLUMNS)
        return false;
    const char *last = csv_cell(rows, layout->count - 1);
    if (*last && isdigit((unsigned char)last[strlen(last) - 1])) // as a line of folded stacks does
        return false;
    for (size_t role = 0; role < WPA_ROLES; role++)
        layout->of_role[role] = NO_COLUMN;
    bool has_subject = false;
    for (size_t i = 0; i < layout->count; i++) {
        const char *heading = csv_cell(rows, i);
        struct wpa_column *column = &layout->columns[i];
        *column = wpa_column_of(heading);
        // The same heading again is the same figure summed up in another way, such as by its maximum.
        for (size_t other = 0; other < i && column->role == WPA_AMOUNT; other++)
            if (layout->columns[other].role == WPA_AMOUNT &&
                strcmp(layout->columns[other].measure, column->measure) == 0)
                column->role = WPA_IGNORED;
        layout->of_role[column->role] = MIN(layout->of_role[column->role], i);
        has_subject |= column->role >= WPA_PROCESS;
    }
    return has_subject && layout->of_role[WPA_AMOUNT] != NO_COLUMN;
}

// Leaves `rows` after the header, which a tool's banner may precede.
static bool find_header(struct bytes text, struct csv_rows *rows, struct layout *layout)
{
    size_t searched = MIN(text.size, HEADER_SEARCH_SIZE), start = 0;
    for (size_t line = 0; line < MOST_BANNER_LINES && start < searched; line++) {
        const uint8_t *end = memchr(text.data + start, '\n', searched - start);
        struct bytes header = {text.data + start,
                               end ? (size_t)(end - text.data) + 1 - start : searched - start};
        for (const char *separator = ",;\t"; *separator; separator++) {
            const uint8_t *first = memchr(header.data, *separator, header.size - 1);
            rows->text = cursor_over(header);
            rows->separator = *separator;
            rows->needs_blank = first && *separator == ',' && first[1] == ' ';
            rows->next_line = line;
            if (first && csv_rows_next(rows) && read_layout(rows, layout)) {
                rows->text = cursor_over(text);
                cursor_seek(&rows->text, start + header.size);
                return true;
            }
        }
        start += header.size;
    }
    return false;
}

bool wpa_recognise(struct bytes start)
{
    CLEANUP(csv_rows_free) struct csv_rows rows = {0};
    AUTO_FREE struct layout *layout = NEW(struct layout);
    if (!find_header(start, &rows, layout))
        return false;
    // Folded stacks may have such a heading too, but no "module!function".
    return layout->count > 2 || layout->of_role[WPA_STACK] == NO_COLUMN ||
           memchr(start.data, '!', MIN(start.size, HEADER_SEARCH_SIZE));
}

// The last row of a spreadsheet may add up the others.
static bool is_total(const struct reader *reader)
{
    size_t place = 0;
    while (place + 1 < reader->layout.count && !*csv_cell(&reader->rows, place))
        place++;
    const char *first = csv_cell(&reader->rows, place);
    if (strcasecmp(first, "Total") != 0 && strcasecmp(first, "Grand Total") != 0)
        return false;
    for (size_t i = place + 1; i < reader->layout.count; i++)
        if (reader->layout.columns[i].role >= WPA_PROCESS && *csv_cell(&reader->rows, i))
            return false;
    CLEANUP(csv_rows_free) struct csv_rows rest = {reader->rows.text, .separator = reader->rows.separator};
    return !csv_rows_next(&rest);
}

// Sets `*has_row` to false at the end.
static struct error *next_row(struct reader *reader, bool *has_row)
{
    struct csv_rows *rows = &reader->rows;
    const struct layout *layout = &reader->layout;
    while ((*has_row = csv_rows_next(rows)) && strcmp(csv_cell(rows, 0), "```") == 0) // pasted from a message
        continue;
    if (!*has_row)
        return NULL;
    size_t names = MIN(layout->of_role[WPA_STACK], layout->of_role[WPA_FUNCTION]);
    if (rows->starts.count > layout->count && rows->needs_blank && names != NO_COLUMN)
        csv_rows_join(rows, names, layout->count);
    if (rows->starts.count == layout->count && is_total(reader)) {
        profile_add_note(reader->profile, "Line %zu is taken for the table's total, and is left out.",
                         rows->line);
        *has_row = false;
    }
    if (rows->starts.count == layout->count && !rows->lacks_quote)
        return NULL;
    if (rows->lacks_newline && rows->starts.count <= layout->count) {
        profile_add_note(reader->profile, "The table is cut short in line %zu, which is left out.",
                         rows->line);
        *has_row = false;
        return NULL;
    }
    return error_hint(error_new(ERROR_CORRUPT, "line %zu has %zu cells, and the header has %zu", rows->line,
                                rows->starts.count, layout->count),
                      "a number with a comma needs quotes; export the table again with wpaexporter");
}

static bool is_numeric(const struct wpa_column *column)
{
    return column->role == WPA_AMOUNT || column->role == WPA_TIME;
}

// A column whose own numbers do not tell follows the others.
static struct error *settle_marks(struct reader *reader)
{
    struct layout *layout = &reader->layout;
    unsigned of_file = WPA_EITHER;
    for (const struct wpa_column *column = layout->columns; column < layout->columns + layout->count;
         column++)
        if ((is_numeric(column) || column->role == WPA_IGNORED) && of_file & column->marks)
            of_file &= column->marks;
    for (struct wpa_column *column = layout->columns; column < layout->columns + layout->count; column++) {
        if (column->marks != WPA_EITHER)
            continue;
        column->marks = column->likely_mark ? column->likely_mark : of_file;
        if (column->marks == WPA_EITHER && column->has_commas && is_numeric(column) &&
            reader->rows.separator != ';')
            return error_hint(
                error_new(ERROR_CORRUPT,
                          "nothing says whether the commas in the column of %s are decimal marks or "
                          "part thousands",
                          column->measure),
                "export it with more decimals, as WPA does by default");
        if (column->marks == WPA_EITHER)
            column->marks = column->has_commas ? WPA_COMMA : WPA_POINT;
    }
    return NULL;
}

// The first pass finds out how the numbers and the stacks are written.
static struct error *survey(struct reader *reader)
{
    struct layout *layout = &reader->layout;
    size_t stacks = layout->of_role[WPA_STACK], stack_count = 0;
    bool starts_at_root = false;
    for (bool has_row;;) {
        TRY(next_row(reader, &has_row));
        if (!has_row)
            return settle_marks(reader);
        for (size_t i = 0; i < layout->count; i++)
            wpa_column_see(&layout->columns[i], csv_cell(&reader->rows, i));
        const char *cell = stacks == NO_COLUMN ? "" : csv_cell(&reader->rows, stacks);
        if (!*cell)
            continue;
        bool is_rooted = strncmp(cell, WPA_ROOT, strlen(WPA_ROOT)) == 0;
        if (++stack_count == 1)
            starts_at_root = strcmp(cell, WPA_ROOT) == 0;
        if (stack_count == 2 && starts_at_root)
            reader->has_inclusive_paths =
                is_rooted && strchr(cell, '/') && strchr(cell, '/') == strrchr(cell, '/');
        reader->is_tree |=
            *cell == '|' || (stack_count == 2 && starts_at_root && !is_rooted && strchr(cell, '!'));
    }
}

static bool is_key(const struct wpa_column *column)
{
    return column->role >= WPA_TIME || (column->role == WPA_OTHER && column->has_words);
}

static bool stack_lies_below(const struct reader *reader, const struct open_row *group, const char *cell)
{
    const char *own = group->keys[reader->layout.of_role[WPA_STACK]];
    if (reader->is_tree)
        return wpa_tree_depth(cell) + wpa_tree_continues(cell) > group->depth;
    return reader->has_inclusive_paths && strncmp(cell, own, strlen(own)) == 0 && cell[strlen(own)] == '/';
}

// A row of a group repeats the group's cells or leaves them blank, and says something more.
static bool is_in_group(const struct reader *reader, const struct open_row *group)
{
    bool says_more = false;
    for (size_t i = 0; i < reader->layout.count; i++) {
        const char *cell = csv_cell(&reader->rows, i);
        if (!*cell || !is_key(&reader->layout.columns[i]))
            continue;
        bool is_stack = i == reader->layout.of_role[WPA_STACK];
        if (!group->keys[i] || (is_stack && stack_lies_below(reader, group, cell)))
            says_more = true;
        else if (strcmp(cell, group->keys[i]) != 0)
            return false;
    }
    return says_more;
}

static void free_last_row(struct reader *reader)
{
    struct open_row *row = &reader->open.items[--reader->open.count];
    for (size_t i = 0; i < reader->layout.count; i++)
        if (!reader->open.count || row->keys[i] != row[-1].keys[i])
            free(row->keys[i]);
    free((void *)row->keys);
    free(row->amounts);
}

static void close_last_row(struct reader *reader)
{
    const struct open_row *row = &VECTOR_LAST(&reader->open);
    size_t count = reader->layout.count, known = reader->profile->samples.count;
    bool is_group = false;
    for (size_t i = 0; i < count; i++) {
        double own = row->amounts[i], left = row->amounts[count + i];
        is_group |= left != own;
        if (reader->layout.columns[i].role == WPA_AMOUNT &&
            (left == own || left > (reader->layout.columns[i].is_whole ? 0 : own * rounding_share)))
            sum_columns_put(&reader->sums, reader->sum_of_column[i], row->sample, left);
    }
    if (reader->count_column == NO_COLUMN && !is_group)
        sum_columns_put(&reader->sums, reader->sums.list.count - 1, row->sample, 1);
    reader->lacks_times |= reader->profile->samples.count > known && !row->has_time;
    free_last_row(reader);
}

static const char *key_of(const struct reader *reader, const struct open_row *row, enum wpa_role role)
{
    size_t column = reader->layout.of_role[role];
    return column != NO_COLUMN && row->keys[column] ? row->keys[column] : "";
}

// A process is "name.exe (1234)".
static void place_in_thread(struct reader *reader, struct open_row *row)
{
    AUTO_FREE char *process = text_format("%.1024s", key_of(reader, row, WPA_PROCESS));
    char *open = strrchr(process, '('), *end = NULL;
    int64_t pid = open && open > process ? strtoll(open + 1, &end, 10) : 0;
    if (end && *end == ')')
        open[open[-1] == ' ' ? -1 : 0] = 0;
    VECTOR_PUSH(&reader->labels.list, {"process", process, 0});
    VECTOR_PUSH(&reader->labels.list, {"pid", NULL, pid > 0 && pid <= UINT32_MAX ? pid : 0});
    VECTOR_PUSH(&reader->labels.list, {"thread", key_of(reader, row, WPA_THREAD_NAME), 0});
    static const struct {
        enum wpa_role role;
        const char *key;
    } ids[] = {{WPA_THREAD_ID, "tid"}, {WPA_CPU, "cpu"}};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *cell = key_of(reader, row, ids[i].role);
        double id;
        // A point groups thousands, unless a data frame has made "40.0" of the id.
        if (*cell &&
            (wpa_read_number(cell, strchr(cell, '.') ? WPA_COMMA : WPA_POINT, &id) ||
             wpa_read_number(cell, WPA_POINT, &id)) &&
            id >= 0 && id <= UINT32_MAX)
            VECTOR_PUSH(&reader->labels.list, {ids[i].key, NULL, (int64_t)id});
    }
    sample_labels_apply(&reader->labels, &row->sample);
}

// Without a stack, what the row says of the code, or else of the work, takes its place.
static stack_id stand_in_stack(struct reader *reader, const struct open_row *row)
{
    struct profile *profile = reader->profile;
    const char *module = key_of(reader, row, WPA_MODULE), *function = key_of(reader, row, WPA_FUNCTION);
    if (*module || *function)
        return profile_add_stack(profile, 0, wpa_add_function(profile, slice_of(module), slice_of(function)));
    stack_id stack = 0;
    for (enum wpa_role role = WPA_OPERATION; role <= WPA_FILE; role++)
        if (*key_of(reader, row, role))
            stack = profile_add_stack(
                profile, stack, wpa_add_function(profile, slice_of(""), slice_of(key_of(reader, row, role))));
    return stack;
}

static struct error *read_stack(struct reader *reader, struct open_row *row, const struct open_row *group)
{
    size_t column = reader->layout.of_role[WPA_STACK];
    const char *cell = column == NO_COLUMN ? "" : csv_cell(&reader->rows, column);
    bool is_same = group && (!*cell || (group->keys[column] && !stack_lies_below(reader, group, cell)));
    row->frames = group && (is_same || reader->is_tree) ? group->frames : 0;
    row->depth = is_same ? group->depth : wpa_tree_depth(cell);
    if (reader->open.count > PROFILE_MAX_DEPTH / 8 ||
        (!is_same && !wpa_add_frames(reader->profile, cell, &row->frames)))
        return error_new(ERROR_LIMIT, "line %zu: its stack is too deep", reader->rows.line);
    row->sample.stack = row->frames ? row->frames : stand_in_stack(reader, row);
    return NULL;
}

static struct error *read_numbers(struct reader *reader, struct open_row *row, struct open_row *group)
{
    const struct layout *layout = &reader->layout;
    for (size_t i = 0; i < layout->count; i++) {
        const struct wpa_column *column = &layout->columns[i];
        const char *cell = csv_cell(&reader->rows, i);
        double number, scale;
        if (column->role != WPA_AMOUNT && i != layout->of_role[WPA_TIME])
            continue;
        bool is_number = wpa_read_number(cell, column->marks, &number);
        if (column->role == WPA_TIME) {
            sum_unit_read(column->unit, &(enum unit){0}, &scale);
            row->has_time = is_number && *cell && number >= 0 && number * scale < 0x1p62;
            row->sample.time = row->has_time ? llround(number * scale) : 0;
            reader->profile->duration = MAX(reader->profile->duration, row->sample.time);
            continue;
        }
        if (!is_number && strcmp(cell, "n/a") != 0 && strcmp(cell, "N/A") != 0)
            return error_hint(error_new(ERROR_CORRUPT, "line %zu: '%.40s' is no number like the others of %s",
                                        reader->rows.line, cell, column->measure),
                              "export the table again; all its numbers must have one decimal mark");
        row->amounts[i] = row->amounts[layout->count + i] = number;
        if (group)
            group->amounts[layout->count + i] -= number;
    }
    return NULL;
}

static struct error *open_row(struct reader *reader)
{
    size_t count = reader->layout.count;
    VECTOR_PUSH(&reader->open, {.keys = NEW_ARRAY(char *, count), .amounts = NEW_ARRAY(double, 2 * count)});
    struct open_row *row = &VECTOR_LAST(&reader->open), *group = reader->open.count > 1 ? row - 1 : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *cell = csv_cell(&reader->rows, i);
        if (is_key(&reader->layout.columns[i]))
            row->keys[i] = *cell ? text_copy(cell) : group ? group->keys[i] : NULL;
    }
    place_in_thread(reader, row);
    TRY(read_stack(reader, row, group));
    return read_numbers(reader, row, group);
}

// Rows with blank cells look like groups, so the table is grouped only if the first row is the sum of those
// below it.
static struct error *find_out_if_grouped(struct reader *reader)
{
    reader->is_grouped = reader->is_tree || reader->has_inclusive_paths;
    bool has_row = false, has_member = false;
    if (!reader->is_grouped)
        TRY(next_row(reader, &has_row));
    while (has_row) {
        has_member |= reader->open.count;
        TRY(open_row(reader));
        TRY(next_row(reader, &has_row));
        while (reader->open.count > 1 && !(has_row && is_in_group(reader, &VECTOR_LAST(&reader->open))))
            free_last_row(reader);
        has_row = has_row && is_in_group(reader, &VECTOR_LAST(&reader->open));
    }
    if (has_member) {
        const double *amount = &reader->open.items->amounts[reader->layout.of_role[WPA_AMOUNT]];
        reader->is_grouped =
            *amount > 0 && fabs(amount[reader->layout.count]) <= *amount * rounding_share * 100;
    }
    while (reader->open.count)
        free_last_row(reader);
    return NULL;
}

static bool has_count_but_no_weight(const struct reader *reader)
{
    return reader->count_column != NO_COLUMN && reader->weight_column != NO_COLUMN &&
           VECTOR_LAST(&reader->open).amounts[reader->count_column] > 0 &&
           !strpbrk(csv_cell(&reader->rows, reader->weight_column), "0123456789");
}

static struct error *read_rows(struct reader *reader)
{
    for (bool has_row = true; has_row;) {
        TRY(next_row(reader, &has_row));
        while (reader->open.count &&
               !(has_row && reader->is_grouped && is_in_group(reader, &VECTOR_LAST(&reader->open))))
            close_last_row(reader);
        if (has_row)
            TRY(open_row(reader));
        reader->weightless_rows += has_row && has_count_but_no_weight(reader);
    }
    if (reader->weightless_rows)
        profile_add_note(reader->profile,
                         "Rows that have a count but no weight, and show only with --measure samples: %zu.",
                         reader->weightless_rows);
    return NULL;
}

// The count of samples goes last, so that it is not the measure that a report starts with.
static void add_measures(struct reader *reader)
{
    const struct layout *layout = &reader->layout;
    reader->count_column = reader->weight_column = NO_COLUMN;
    for (int wants_count = 0; wants_count < 2; wants_count++)
        for (size_t i = 0; i < layout->count; i++) {
            const struct wpa_column *column = &layout->columns[i];
            if (column->role != WPA_AMOUNT || (strcmp(column->measure, "samples") == 0) != wants_count)
                continue;
            reader->sum_of_column[i] = reader->sums.list.count;
            sum_columns_add(&reader->sums, column->measure, column->unit);
            if (wants_count) {
                reader->count_column = i;
            } else if (strcmp(column->measure, "cpu") == 0) {
                reader->weight_column = i;
                reader->sums.sampled = reader->sums.list.count;
            }
        }
    if (reader->count_column == NO_COLUMN) // then each row counts once
        sum_columns_add(&reader->sums, "samples", "");
}

static void reader_destroy(struct reader **reader)
{
    while ((*reader)->open.count)
        free_last_row(*reader);
    VECTOR_FREE(&(*reader)->open);
    csv_rows_free(&(*reader)->rows);
    sum_columns_free(&(*reader)->sums);
    sample_labels_free(&(*reader)->labels);
    profile_destroy((*reader)->profile);
    free(*reader);
}

struct error *wpa_read(struct input *input, const struct import_options *options, struct profile **out)
{
    (void)options;
    CLEANUP(reader_destroy) struct reader *reader = NEW(struct reader);
    struct profile *profile = reader->profile = reader->sums.profile = reader->labels.profile =
        profile_create("wpa-csv");
    if (!find_header(input_all_lines(input), &reader->rows, &reader->layout))
        return error_new(ERROR_CORRUPT, "it has no header of a table");
    add_measures(reader);
    struct error *(*const passes[])(struct reader *) = {survey, find_out_if_grouped, read_rows};
    struct csv_rows start = reader->rows;
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        reader->rows.text = start.text;
        reader->rows.next_line = start.next_line;
        TRY(passes[i](reader));
    }
    profile->has_times = profile->samples.count && !reader->lacks_times;
    VECTOR_EACH (sample, &profile->samples)
        sample->time = profile->has_times ? sample->time : 0;
    sum_columns_finish(&reader->sums);
    profile_finish(profile);
    *out = profile;
    reader->profile = NULL;
    return NULL;
}

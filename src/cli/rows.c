#include "cli/rows.h"

#include "cli/side_columns.h"
#include "cli/wait_columns.h"
#include "query/figures.h"
#include "query/key.h"
#include "json/side_by_side.h"
#include "json/waits.h"

#include <math.h>

enum { BAR_WIDTH = 10, COLUMNS_FOR_BARS = 100 };

static bool has_totals(const struct table *table)
{
    return table->kind == TABLE_FUNCTION || table->kind == TABLE_LINE || table->kind == TABLE_MODULE;
}

static enum style label_style(const struct call_label *label)
{
    if (label && label->kind == CODE_MARKER)
        return STYLE_YELLOW;
    return label && label->kind == CODE_KERNEL ? STYLE_CYAN : STYLE_PLAIN;
}

static void add_bar(struct grid *grid, double share)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const char full[] = "██████████";
    int length = share > 0 && share <= 1 ? (int)ceil(share * BAR_WIDTH * 8) : 0;
    int used = (length + 7) / 8;
    grid_cell(grid, STYLE_GREEN, "%.*s%s%*s", length / 8 * (int)strlen("█"), full, eighths[length % 8],
              BAR_WIDTH - used, "");
}

static void add_columns(struct grid *grid, const struct table *table, struct rows_layout layout,
                        const struct side_columns *sides)
{
    static const char *const headings[] = {
        [TABLE_FUNCTION] = "Function", [TABLE_LINE] = "Line",     [TABLE_MODULE] = "Module",
        [TABLE_PROCESS] = "Process",   [TABLE_THREAD] = "Thread", [TABLE_CPU] = "CPU",
        [TABLE_STATE] = "State",       [TABLE_REASON] = "Reason", [TABLE_WAIT] = "Waited in",
        [TABLE_LOCK] = "Lock",         [TABLE_WAKER] = "Waker",
    };
    grid_column(grid, layout.of_callers ? "Via" : "Self", COLUMN_NUMBER);
    grid_column(grid, "%", COLUMN_NUMBER);
    grid_column(grid, "", COLUMN_NUMBER);
    grid_column(grid, layout.of_callers ? "Any call" : "Total", COLUMN_NUMBER);
    grid_column(grid, sides->side_end > 1 ? "Total" : "%", COLUMN_NUMBER);
    grid_column(grid, "Unnamed", COLUMN_NUMBER);
    add_side_columns(grid, sides);
    add_wait_columns(grid);
    grid_column(grid, "PID", COLUMN_NUMBER);
    grid_column(grid, "TID", COLUMN_NUMBER);
    grid_column(grid, layout.of_callers ? "Caller" : headings[table->kind], COLUMN_NAME);
    grid_column(grid,
                table->kind == TABLE_LINE       ? "Function"
                : table->kind == TABLE_WAIT     ? "Reason and callers"
                : table->kind == TABLE_FUNCTION ? "Module"
                                                : "Process",
                COLUMN_DETAIL);
}

static const char *row_detail(const struct table *table, const struct table_row *row)
{
    if (table->kind == TABLE_FUNCTION)
        return row->label->module_name;
    if (table->kind == TABLE_LINE)
        return row->file ? row->label->name : "";
    return table->kind != TABLE_PROCESS && row->process ? row->process : "";
}

static void add_detail(struct grid *grid, const struct table *table, const struct table_row *row)
{
    if (table->kind != TABLE_WAIT || !row->label) {
        grid_cell(grid, STYLE_DIM, "%s", row_detail(table, row));
        return;
    }
    AUTO_FREE char *reasons = wait_figures_reasons(row->waits);
    grid_cell(grid, STYLE_DIM, "%s%s%s", reasons, *row->waits->callers ? "; " : "", row->waits->callers);
}

// On a terminal a long path gives up its first folders, since its end tells most.
static void add_name(struct grid *grid, const struct sheet *sheet, const struct table *table,
                     const struct table_row *row)
{
    const char *name = row->name;
    if (table->kind == TABLE_LINE && row->file)
        while (strlen(name) > sheet->terminal.columns / 3 && strchr(name + 1, '/'))
            name = strchr(name + 1, '/');
    grid_cell(grid, label_style(row->label), "%s%s", name == row->name ? "" : "…", name);
}

static void add_id(struct grid *grid, bool is_shown, uint32_t id)
{
    if (is_shown)
        grid_cell(grid, STYLE_PLAIN, "%u", id);
    else
        grid_cell(grid, STYLE_PLAIN, "%s", "");
}

double rows_weight_from(const struct table *table, size_t first)
{
    double weight = 0;
    for (size_t i = first; i < table->rows.count; i++)
        weight += table->rows.items[i].self;
    return weight;
}

void print_rows(const struct sheet *sheet, const struct table *table, struct rows_layout layout)
{
    size_t shown = MIN(layout.limit, table->rows.count);
    struct side_columns sides = side_columns_fit(sheet, layout.sides);
    bool has_sides = sides.side_end > 1;
    bool shows_bars =
        !has_sides && sheet->terminal.is_interactive && sheet->terminal.columns >= COLUMNS_FOR_BARS;
    // A caller's total differs only through recursion.
    bool shows_totals = has_totals(table) && !layout.of_callers;
    for (size_t i = 0; i < shown && layout.of_callers; i++)
        shows_totals |= table->rows.items[i].total > table->rows.items[i].self;

    struct grid grid = {0};
    add_columns(&grid, table, layout, &sides);
    for (size_t i = 0; i < shown; i++) {
        const struct table_row *row = &table->rows.items[i];
        grid_cell(&grid, STYLE_PLAIN, "%s", figure_weight(row->self, layout.unit).text);
        grid_cell(&grid, STYLE_BOLD, "%s", figure_share(row->self, table->total).text);
        if (shows_bars)
            add_bar(&grid, row->self / table->rows.items[0].self);
        else
            grid_cell(&grid, STYLE_PLAIN, "%s", "");
        grid_cell(&grid, STYLE_DIM, "%s",
                  shows_totals && !has_sides ? figure_weight(row->total, layout.unit).text : "");
        grid_cell(&grid, STYLE_PLAIN, "%s", shows_totals ? figure_share(row->total, table->total).text : "");
        grid_cell(&grid, STYLE_YELLOW, "%s",
                  layout.shows_nameless && row->nameless > 0 ? figure_share(row->nameless, row->self).text
                                                             : "");
        add_side_cells(&grid, &sides, row);
        add_wait_cells(&grid, table, row);
        add_id(&grid, row->process, row->pid);
        add_id(&grid, table->kind == TABLE_THREAD || row->tid, row->tid);
        add_name(&grid, sheet, table, row);
        add_detail(&grid, table, row);
    }
    grid_print(&grid, sheet);
    print_side_legend(sheet, &sides);

    double left = (double)(table->rows.count - shown);
    if (left > 0 && layout.advice)
        sheet_line(sheet, NULL, STYLE_DIM, "%s more row%s with %s in all. %s", figure_count(left).text,
                   plural(left), figure_share(rows_weight_from(table, shown), table->total).text,
                   layout.advice);
}

static void json_row_details(struct json *json, const struct profile *profile, enum table_kind kind,
                             const struct table_row *row)
{
    if (row->label)
        json_label_origin(json, row->label);
    if (row->label && kind == TABLE_FUNCTION)
        json_text(json, "key", row->label->key ? key_text(row->label->key).text : NULL);
    if (row->label && kind == TABLE_LINE) {
        json_text(json, "function", row->label->name);
        json_text(json, "file", row->file ? profile_text(profile, row->file) : NULL);
        json_number(json, "line", row->file ? (double)row->line : NAN);
    }
    if (row->label && kind == TABLE_MODULE) {
        const struct module *module = &profile->modules.items[row->label->module];
        json_text(json, "path", module->path ? profile_text(profile, module->path) : NULL);
        json_text(json, "build_id", module->build_id ? profile_text(profile, module->build_id) : NULL);
        json_number(json, "unnamed", row->nameless);
    }
    if (row->process)
        json_number(json, "pid", row->pid);
    if (kind == TABLE_THREAD || row->tid)
        json_number(json, "tid", row->tid);
    if (kind != TABLE_PROCESS && row->process)
        json_text(json, "process", row->process);
    if (row->waits)
        json_wait_figures(json, kind, row->waits);
    if (kind == TABLE_CPU)
        json_number(json, "cpu", row->cpu == NO_CPU ? NAN : (double)row->cpu);
}

void json_rows(struct json *json, const char *key, const struct profile *profile, const struct table *table,
               size_t limit)
{
    json_rows_beside(json, key, profile, table, limit, &(struct side_by_side){0});
}

void json_rows_beside(struct json *json, const char *key, const struct profile *profile,
                      const struct table *table, size_t limit, const struct side_by_side *sides)
{
    json_open_array(json, key);
    for (size_t i = 0; i < MIN(limit, table->rows.count); i++) {
        const struct table_row *row = &table->rows.items[i];
        json_open_object(json, NULL);
        json_text(json, "name", row->name);
        json_number(json, "self", row->self);
        json_number(json, "total", row->total);
        json_row_details(json, profile, table->kind, row);
        json_row_sides(json, sides, row);
        json_close_object(json);
    }
    json_close_array(json);
}

void json_other_rows(struct json *json, const struct profile *profile, const struct table *table,
                     size_t limit, const struct side_by_side *sides)
{
    if (!sides->sides.count)
        return;
    AUTO_TABLE struct table others = {.kind = table->kind};
    side_by_side_add_missing(sides, table, &others);
    json_rows_beside(json, "other_rows", profile, &others, limit, sides);
}

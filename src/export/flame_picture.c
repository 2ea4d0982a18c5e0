// The still picture of a flame graph, for an <img>, a README or an editor.
#include "base/safe_text.h"
#include "export/flame_page.h"
#include "export/xml.h"
#include "query/comparison_words.h"

enum {
    MARGIN = 16,
    GRAPH_WIDTH = FLAME_PICTURE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 18,
    LINE_HEIGHT = 18,
    MOST_ROWS = 80,
    MOST_BOXES = 1500,
    MOST_NOTE_LINES = 4,
    TITLE_COLUMNS = 84,
    LINE_COLUMNS = 170,
    TOOLTIP_COLUMNS = 300,
};

static const double column_width = 6.63; // of the style sheet's 11px monospace

struct picture {
    const struct flame_page *page;
    byte_buffer *out;
    double scale;     // pixels for each unit of weight
    double narrowest; // pixels
    uint32_t rows;
    int top;         // of the graph
    double *waiting; // by box, or NULL
};

static bool is_wait(const struct flame_label *label)
{
    return label->kind == FLAME_RUNNABLE || label->kind == FLAME_BLOCKED;
}

static double *sum_waiting(const struct flame_tree *tree)
{
    double *waiting = NEW_ARRAY(double, tree->boxes.count);
    AUTO_FREE double *below = NEW_ARRAY(double, tree->boxes.count + 1); // by depth
    for (size_t id = tree->boxes.count; id--;) {
        const struct flame_box *box = &tree->boxes.items[id];
        waiting[id] = is_wait(&tree->labels.items[box->label]) ? box->total : below[box->depth + 1];
        below[box->depth + 1] = 0;
        below[box->depth] += waiting[id];
    }
    return waiting;
}

static size_t count_boxes(const struct picture *picture)
{
    size_t count = 0;
    VECTOR_EACH (box, &picture->page->tree.boxes)
        count += box->depth < picture->rows && box->total * picture->scale >= picture->narrowest;
    return count;
}

// Thin towers would make the picture tall and empty, so it ends a little above the last wide box.
static void choose_detail(struct picture *picture)
{
    enum { WIDE = 16, ROWS_ABOVE_WIDE = 6 };
    uint32_t wide_rows = 0, rows = 0;
    VECTOR_EACH (box, &picture->page->tree.boxes) {
        double width = box->total * picture->scale;
        wide_rows = width >= WIDE ? MAX(wide_rows, box->depth + 1) : wide_rows;
        rows = width >= 1 ? MAX(rows, box->depth + 1) : rows;
    }
    picture->rows = MIN(MIN(rows + 1, wide_rows + ROWS_ABOVE_WIDE), MOST_ROWS);
    for (picture->narrowest = 1; count_boxes(picture) > MOST_BOXES;)
        picture->narrowest *= 1.5;
}

static int row_top(const struct picture *picture, uint32_t depth)
{
    return picture->top + (int)(picture->page->inverted ? depth : picture->rows - 1 - depth) * ROW_HEIGHT;
}

static void write_rectangle(const struct picture *picture, double start, double weight, uint32_t depth)
{
    double width = weight * picture->scale;
    buffer_format(picture->out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>",
                  MARGIN + start * picture->scale, row_top(picture, depth), width - MIN(1, width / 4),
                  ROW_HEIGHT - 1);
}

static size_t columns_of(const char *text, size_t most)
{
    size_t columns;
    free(text_safe(text, most + 2, &columns));
    return columns;
}

// The name, or its own part, and then the module if there is room.
static void write_caption(const struct picture *picture, const char *name, const char *aside, double start,
                          double weight, uint32_t depth)
{
    double room = (weight * picture->scale - 7) / column_width;
    if (room < 3)
        return;
    size_t most = (size_t)room, columns = columns_of(name, most);
    buffer_format(picture->out, "<text x=\"%.1f\" y=\"%d\">", MARGIN + start * picture->scale + 4,
                  row_top(picture, depth) + 12);
    xml_text(picture->out, columns > most ? name + flame_name_tail(name) : name, most);
    if (*aside && columns + 2 + columns_of(aside, most) <= most) {
        buffer_text(picture->out, "<tspan dx=\"10\">");
        xml_text(picture->out, aside, most);
        buffer_text(picture->out, "</tspan>");
    }
    buffer_text(picture->out, "</text>");
}

static char *describe_box(const struct flame_page *page, const struct flame_box *box)
{
    const struct node_change *change = flame_box_change(page, box);
    if (!change) {
        AUTO_FREE char *amount = flame_amount(page, box->total);
        return text_format("%s, %.2f%%", amount, 100 * box->total / page->tree.boxes.items[0].total);
    }
    const double *total = change->total;
    AUTO_FREE char *after = flame_amount(page, total[AFTER]);
    return text_format("%s → %s, %s%s", figure_weight(total[BEFORE], page->unit).text, after,
                       figure_outcome(total).text, change->tone == TONE_NOISE ? ", within the noise" : "");
}

static void write_box(const struct picture *picture, const struct flame_box *box, double start)
{
    const struct flame_tree *tree = &picture->page->tree;
    const struct flame_label *label = &tree->labels.items[box->label];
    const struct flame_name *name = &tree->names.items[label->name];
    AUTO_FREE char *caption =
        label->repeats > 1 ? text_format("%s ×%u", name->text, label->repeats) : text_copy(name->text);
    AUTO_FREE char *description = describe_box(picture->page, box);
    const struct node_change *change = flame_box_change(picture->page, box);
    byte_buffer *out = picture->out;
    buffer_format(out, "<g class=\"%s s%u%s\"><title>",
                  change ? tone_styles[change->tone] : flame_kind_styles[label->kind], flame_name_shade(name),
                  label->inlined ? " inlined" : "");
    xml_text(out, caption, TOOLTIP_COLUMNS);
    buffer_text(out, " (");
    xml_text(out, description, TOOLTIP_COLUMNS);
    buffer_text(out, ")</title>");
    write_rectangle(picture, start, box->total, box->depth);
    double waiting = picture->waiting ? picture->waiting[box - tree->boxes.items] * picture->scale : 0;
    if (waiting >= 2 && !is_wait(label))
        buffer_format(out, "<path class=\"waiting\" d=\"M%.1f %dh%.1fv-2H%.1fz\"/>",
                      MARGIN + start * picture->scale, row_top(picture, box->depth) + ROW_HEIGHT - 1,
                      waiting - 1, MARGIN + start * picture->scale);
    struct figure outcome =
        change && change->tone != TONE_NOISE ? figure_outcome(change->total) : (struct figure){""};
    const char *aside = change                         ? outcome.text
                        : label->kind == FLAME_LIBRARY ? label->module
                        : label->kind == FLAME_KERNEL  ? "kernel"
                        : label->kind == FLAME_JIT     ? "VM"
                                                       : "";
    write_caption(picture, caption, aside, start, box->total, box->depth);
    buffer_text(out, "</g>\n");
}

// Neighbours that are not drawn share one grey box, so that they do not pass for their caller's self weight.
struct filler {
    double start, weight;
    uint32_t depth;
};

static void write_filler(const struct picture *picture, struct filler *filler)
{
    if (filler->weight * picture->scale >= 0.4) {
        buffer_text(picture->out, "<g class=\"omitted\">");
        write_rectangle(picture, filler->start, filler->weight, filler->depth);
        if (filler->depth == picture->rows - 1)
            write_caption(picture, "[deeper frames]", "", filler->start, filler->weight, filler->depth);
        buffer_text(picture->out, "</g>\n");
    }
    filler->weight = 0;
}

static void write_boxes(const struct picture *picture)
{
    double next_start[MOST_ROWS + 1] = {0}; // by depth
    struct filler filler = {0};
    uint32_t hidden_below = UINT32_MAX;
    VECTOR_EACH (box, &picture->page->tree.boxes) {
        if (box->depth > hidden_below)
            continue;
        double start = next_start[box->depth];
        next_start[box->depth] += box->total;
        next_start[box->depth + 1] = start;
        bool is_drawn = box->total * picture->scale >= picture->narrowest && box->depth < picture->rows - 1;
        hidden_below = is_drawn ? UINT32_MAX : box->depth;
        if (is_drawn || box->depth != filler.depth)
            write_filler(picture, &filler);
        if (is_drawn)
            write_box(picture, box, start);
        else
            filler = (struct filler){filler.weight > 0 ? filler.start : start, filler.weight + box->total,
                                     box->depth};
    }
    write_filler(picture, &filler);
}

static void write_line(byte_buffer *out, const char *style, int x, int y, const char *text, size_t columns)
{
    buffer_format(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, x, y);
    xml_text(out, text, columns);
    buffer_text(out, "</text>\n");
}

// Takes up to two lines, and returns the baseline of the last.
static int write_paragraph(byte_buffer *out, const char *style, int y, const char *text)
{
    const char *blank = strlen(text) > LINE_COLUMNS ? memrchr(text, ' ', LINE_COLUMNS) : NULL;
    if (blank) {
        AUTO_FREE char *first = text_format("%.*s", (int)(blank - text), text);
        y += LINE_HEIGHT;
        write_line(out, style, MARGIN, y, first, LINE_COLUMNS);
    }
    write_line(out, style, MARGIN, y + LINE_HEIGHT, blank ? blank + 1 : text, LINE_COLUMNS);
    return y + LINE_HEIGHT;
}

// Returns its height.
static int write_header(const struct flame_page *page, byte_buffer *out)
{
    int y = 30;
    write_line(out, "heading", MARGIN, y, page->title, TITLE_COLUMNS);
    write_line(out, "summary end", FLAME_PICTURE_WIDTH - MARGIN, y, "Open in a browser to zoom and search",
               LINE_COLUMNS);
    y = write_paragraph(out, "summary", y + 2, page->summary);
    size_t shown = page->notes.count > MOST_NOTE_LINES ? MOST_NOTE_LINES - 1 : page->notes.count;
    for (size_t i = 0; i < shown; i++)
        y = write_paragraph(out, "note", y, page->notes.items[i]);
    if (shown < page->notes.count) {
        AUTO_FREE char *rest = text_format("There are %zu more notes.", page->notes.count - shown);
        y = write_paragraph(out, "note", y, rest);
    }
    return y;
}

static void write_legend(const struct flame_page *page, int y, byte_buffer *out)
{
    int x = MARGIN;
    VECTOR_EACH (key, &page->legend) {
        buffer_format(out,
                      "<g class=\"%s\"><rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"3\"/></g>",
                      key->style, x, y - 10);
        write_line(out, "summary", x + 17, y, key->text, LINE_COLUMNS);
        x += 36 + (int)(6.6 * (double)strlen(key->text));
    }
}

int flame_picture_write(const struct flame_page *page, byte_buffer *out)
{
    struct picture picture = {
        .page = page, .out = out, .scale = GRAPH_WIDTH / page->tree.boxes.items[0].total};
    AUTO_FREE double *waiting = page->marks_waiting ? sum_waiting(&page->tree) : NULL;
    picture.waiting = waiting;
    choose_detail(&picture);
    buffer_text(out, "<g id=\"picture\">\n<rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"8\"/>\n");
    picture.top = write_header(page, out) + 12;
    buffer_text(out, "<g class=\"frames\">\n");
    write_boxes(&picture);
    buffer_text(out, "</g>\n");
    int baseline = picture.top + (int)picture.rows * ROW_HEIGHT + 24;
    write_legend(page, baseline, out);
    buffer_text(out, "</g>\n");
    return baseline + MARGIN;
}

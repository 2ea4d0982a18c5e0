// The flame graph's file: what it says about the profile, and the frame around picture, data and script.
#include "export/flame_page.h"
#include "export/writers.h"
#include "export/xml.h"
#include "query/figures.h"
#include "query/filter.h"

#include <ctype.h>
#include <stdio.h>

extern const char flame_script[], flame_style[];

const char *const flame_kind_styles[FLAME_KIND_COUNT] = {
    [FLAME_PROCESS] = "process", [FLAME_PROGRAM] = "program",   [FLAME_LIBRARY] = "library",
    [FLAME_CODE] = "code",       [FLAME_JIT] = "jit",           [FLAME_KERNEL] = "kernel",
    [FLAME_MARKER] = "marker",   [FLAME_RUNNABLE] = "runnable", [FLAME_BLOCKED] = "blocked",
    [FLAME_OMITTED] = "omitted",
};

char *flame_amount(const struct flame_page *page, double weight)
{
    struct figure figure = figure_weight(weight, page->unit);
    if (page->unit != UNIT_COUNT)
        return text_copy(figure.text);
    return text_format("%s %s", figure.text,
                       weight == 1 && strcmp(page->measure, "samples") == 0 ? "sample" : page->measure);
}

size_t flame_name_tail(const char *name)
{
    size_t tail = 0, depth = 0, parts[2] = {0}; // the last two that follow a dot
    for (size_t at = 0; name[at]; at++) {
        if (strchr("<([{", name[at]))
            depth++;
        else if (strchr(">)]}", name[at]))
            depth -= depth > 0;
        else if (!depth && (name[at] == '/' || (name[at] == ':' && at && name[at - 1] == ':')) &&
                 name[at + 1])
            tail = at + 1;
        else if (!depth && name[at] == '.' && at != parts[1])
            parts[0] = parts[1], parts[1] = at + 1;
        if (at == tail && strncmp(name + at, "operator", strlen("operator")) == 0 && !strchr(name + at, ':'))
            break;
    }
    // A method of Java or .NET keeps its class. The capital tells that from libc.so.6 and f.isra.0.
    return !tail && name[parts[0]] >= 'A' && name[parts[0]] <= 'Z' ? parts[0] : tail;
}

unsigned flame_name_shade(const struct flame_name *name)
{
    return hash_bytes(name->text, name->length) % 3;
}

static void add_key(struct flame_page *page, const char *style, const char *meaning, double share)
{
    struct flame_key key = {.style = style};
    if (share <= 0)
        snprintf(key.text, sizeof key.text, "%s", meaning);
    else
        snprintf(key.text, sizeof key.text, "%s %s", meaning, figure_share(share, 1).text);
    VECTOR_PUSH(&page->legend, key);
}

// Lists the kinds that occur, each with its share of the self weight.
static void make_legend(struct flame_page *page, const struct answer *answer,
                        const struct selection *selection)
{
    static const char *const meanings[FLAME_KIND_COUNT] = {
        [FLAME_PROCESS] = "process",           [FLAME_PROGRAM] = "program",
        [FLAME_LIBRARY] = "library",           [FLAME_CODE] = "user code",
        [FLAME_JIT] = "JIT or interpreted",    [FLAME_KERNEL] = "kernel",
        [FLAME_MARKER] = "cut or not sampled", [FLAME_RUNNABLE] = "waiting for a CPU",
        [FLAME_BLOCKED] = "blocked",
    };
    double self[FLAME_KIND_COUNT] = {0};
    bool occurs[FLAME_KIND_COUNT] = {0}, has_inlined = false;
    for (node_id id = 1; id < answer->tree.nodes.count; id++) {
        const struct call_label *label = call_tree_label(&answer->tree, id);
        enum flame_kind kind = flame_kind_of(label);
        self[kind] += answer->tree.nodes.items[id].self;
        occurs[kind] = true;
        has_inlined |= label->inlined;
    }
    // The self weight of a [cut] stack is its code's, so a share for the markers would read as too small.
    self[FLAME_MARKER] = 0;
    // Nor did a waker's code run for as long as the wait above it lasted.
    if (answer_filter(answer)->measure.origin == ROWS_WAITS || selection->shows_wakers)
        memset(self, 0, sizeof self);
    self[FLAME_RUNNABLE] = answer->waits.in_state[STATE_RUNNABLE];
    self[FLAME_BLOCKED] = answer->waits.in_state[STATE_BLOCKED];
    for (size_t kind = 0; kind < FLAME_OMITTED; kind++)
        if (occurs[kind])
            add_key(page, flame_kind_styles[kind], meanings[kind], self[kind] / answer->total);
    if (page->marks_waiting)
        add_key(page, "waiting", "share spent waiting", 0);
    if (has_inlined)
        add_key(page, "program inlined", "inlined", 0);
    add_key(page, flame_kind_styles[FLAME_OMITTED], "too narrow to draw", 0);
}

static char *make_summary(const struct flame_page *page, const struct answer *answer,
                          const struct selection *selection)
{
    byte_buffer text = {0};
    AUTO_FREE char *total = flame_amount(page, answer->total);
    buffer_text(&text, total);
    if (page->unit != UNIT_COUNT && *answer->title)
        buffer_format(&text, " of %c%s",
                      islower((unsigned char)answer->title[1]) ? tolower((unsigned char)*answer->title)
                                                               : *answer->title,
                      answer->title + 1);
    if (answer->is_estimate)
        buffer_text(&text, ", estimated");
    AUTO_FREE char *states = wait_tally_describe_states(&answer->waits);
    if (*states)
        buffer_format(&text, ": %s", states);

    struct selection upright = *selection;
    upright.invert = false;
    AUTO_FREE char *options = selection_describe(&upright);
    if (*options)
        buffer_format(&text, " · %s", options);
    if (answer->total < answer->unfiltered_total * (1 - 1e-9))
        buffer_format(&text, " (%s of the profile)",
                      figure_share(answer->total, answer->unfiltered_total).text);

    double by_grade[GRADE_COUNT], weights[GRADE_COUNT];
    grades_sum(answer->quality.count, by_grade);
    grades_sum(answer->quality.weight, weights);
    if (by_grade[GRADE_UNGRADED] > 0 && by_grade[GRADE_CUT] > 0)
        buffer_format(&text, " · %s of stacks cut",
                      figure_share(by_grade[GRADE_CUT], by_grade[GRADE_CUT] + by_grade[GRADE_UNGRADED]).text);
    else if (grades_whole_share(by_grade) >= 0)
        buffer_format(&text, " · %s of stacks whole", figure_share(grades_whole_share(by_grade), 1).text);
    if (weights[GRADE_NOT_SAMPLED] > 0) {
        AUTO_FREE char *unsampled = flame_amount(page, weights[GRADE_NOT_SAMPLED]);
        buffer_format(&text, " · %s without a stack", unsampled);
    }
    if (answer->profile->lost)
        buffer_format(&text, " · %s lost samples", figure_count((double)answer->profile->lost).text);
    if (page->inverted)
        buffer_text(&text, " · inverted: innermost functions on top, their callers below");
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

static void write_file(const struct flame_page *page, byte_buffer *out)
{
    CLEANUP(buffer_free) byte_buffer picture = {0};
    int width = FLAME_PICTURE_WIDTH, height = flame_picture_write(page, &picture);
    buffer_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"wick\" width=\"%d\" height=\"%d\" "
                  "viewBox=\"0 0 %d %d\">\n",
                  width, height, width, height);
    xml_element(out, "title", page->title);
    buffer_format(out, "<style><![CDATA[%s]]></style>\n", flame_style);
    buffer_text(out, "<defs><pattern id=\"hatch\" width=\"7\" height=\"7\" patternUnits=\"userSpaceOnUse\" "
                     "patternTransform=\"rotate(45)\"><rect width=\"7\" height=\"7\" fill=\"#ecedf0\"/>"
                     "<rect width=\"3\" height=\"7\" fill=\"#cfd2d9\"/></pattern>"
                     "<pattern id=\"dots\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
                     "<rect width=\"6\" height=\"6\" fill=\"#dcf0f2\"/><circle cx=\"3\" cy=\"3\" r=\"1.2\" "
                     "fill=\"#8cc3cb\"/></pattern>"
                     "<pattern id=\"bars\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\">"
                     "<rect width=\"5\" height=\"5\" fill=\"#fdf3bd\"/><rect width=\"2\" height=\"5\" "
                     "fill=\"#ecd063\"/></pattern>"
                     "<pattern id=\"dashes\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\">"
                     "<rect width=\"5\" height=\"5\" fill=\"#dcf0f2\"/><rect width=\"3\" height=\"5\" "
                     "fill=\"#17454d\"/></pattern></defs>\n");
    buffer_append(out, picture.items, picture.count);
    flame_data_write(page, out);

    // Minified script can hold "]]>", which would end the section.
    buffer_text(out, "<script><![CDATA[");
    const char *rest = flame_script;
    for (const char *end; (end = strstr(rest, "]]>")); rest = end + 2) {
        buffer_append(out, rest, (size_t)(end + 2 - rest));
        buffer_text(out, "]]><![CDATA[");
    }
    buffer_format(out, "%s]]></script>\n</svg>\n", rest);
}

void flame_page_finish(struct flame_page *page, byte_buffer *out)
{
    write_file(page, out);
    flame_tree_free(&page->tree);
    VECTOR_FREE(&page->notes);
    VECTOR_FREE(&page->legend);
    free(page->summary);
}

struct error *export_flame_graph(const struct export_request *request, const struct export_sink *sink)
{
    const struct profile *profile = request->profile;
    AUTO_QUERY struct query *query = query_create(profile, request->selection->roots);
    AUTO_ANSWER struct answer answer = {0};
    struct selection selection = *request->selection;
    selection.usually_hides_idle = true;
    TRY(export_run_query(query, &selection, sink, &answer));

    struct flame_page page = {
        .title = export_title(request),
        .tree = flame_tree_create(&answer.tree, request->selection->invert),
        .measure = answer.measure,
        .unit = answer.unit,
        .inverted = request->selection->invert,
    };
    // Frames that were left out take their waits along.
    page.marks_waiting = answer_filter(&answer)->measure.origin == ROWS_WALL && !page.inverted &&
                         page.tree.omitted < answer.total / 50;
    page.summary = make_summary(&page, &answer, request->selection);
    make_legend(&page, &answer, request->selection);
    AUTO_FREE char *idle = wait_tally_describe_idle(&answer.waits);
    AUTO_FREE char *set_aside = idle ? text_format("Set aside: %s. --idle show includes it.", idle) : NULL;
    if (set_aside)
        VECTOR_PUSH(&page.notes, set_aside);
    VECTOR_EACH (note, &profile->notes)
        VECTOR_PUSH(&page.notes, profile_text(profile, *note));
    VECTOR_EACH (remark, &answer.remarks)
        VECTOR_PUSH(&page.notes, *remark);

    CLEANUP(buffer_free) byte_buffer file = {0};
    flame_page_finish(&page, &file);
    return export_flush(sink, &file);
}

// The graph as data for the script. viewer/flame/data.ts reads it, and describes each element.
#include "base/numbering.h"
#include "export/flame_page.h"
#include "export/xml.h"
#include "json/answer.h"

enum { HAS_SELF = 1, STEPS_BACK = 2, FLAG_BITS = 2 };

// Five bits a character, lowest first, in characters that XML need not escape.
static void write_number(byte_buffer *out, size_t number)
{
    for (; number >= 32; number >>= 5)
        VECTOR_PUSH(out, (uint8_t)('?' + 32 + number % 32));
    VECTOR_PUSH(out, (uint8_t)('?' + number));
}

static void write_names(const struct flame_tree *tree, byte_buffer *out)
{
    buffer_text(out, "<names>");
    VECTOR_EACH (name, &tree->names) {
        size_t tail = flame_name_tail(name->text);
        AUTO_FREE char *head = text_format("%.*s", (int)tail, name->text);
        xml_text(out, head, SIZE_MAX);
        buffer_text(out, "\t");
        xml_text(out, name->text + tail, SIZE_MAX);
        if (name->total > 0)
            buffer_format(out, "\t%.15g", name->total);
        buffer_text(out, "\n");
    }
    buffer_text(out, "</names>\n");
}

// From 0, in the order in which they come.
static uint32_t number_of(struct numbering *numbering, uint64_t value, bool *is_new)
{
    size_t known = numbering->keys.count;
    uint32_t number = numbering_add(numbering, value) - 1;
    *is_new = number == known;
    return number;
}

// Ends the table that is being written, and writes the numbers that refer to it.
static void write_after_table(byte_buffer *out, const char *table, const char *name, byte_buffer *numbers)
{
    buffer_format(out, "</%s>\n<%s>", table, name);
    buffer_append(out, numbers->items, numbers->count);
    buffer_format(out, "</%s>\n", name);
    buffer_free(numbers);
}

static void write_labels(const struct flame_tree *tree, byte_buffer *out)
{
    CLEANUP(numbering_free) struct numbering modules = {0};
    byte_buffer numbers = {0};
    buffer_text(out, "<modules>");
    VECTOR_EACH (label, &tree->labels) {
        bool is_new;
        write_number(&numbers, label->name);
        write_number(&numbers, number_of(&modules, *label->module ? (uintptr_t)label->module : 0, &is_new));
        write_number(&numbers, (size_t)label->kind * 2 + label->inlined);
        write_number(&numbers, flame_name_shade(&tree->names.items[label->name]));
        write_number(&numbers, label->repeats);
        if (is_new) {
            xml_text(out, label->module, SIZE_MAX);
            buffer_text(out, "\n");
        }
    }
    write_after_table(out, "modules", "labels", &numbers);
}

// Adds it to `table` if it is new, and its place there to `numbers`.
static void write_weight(double weight, struct numbering *weights, byte_buffer *table, byte_buffer *numbers)
{
    uint64_t bits;
    memcpy(&bits, &weight, sizeof bits);
    bool is_new;
    write_number(numbers, number_of(weights, bits, &is_new));
    if (is_new)
        buffer_format(table, "%.15g\n", weight);
}

static void write_boxes(const struct flame_tree *tree, byte_buffer *out)
{
    CLEANUP(numbering_free) struct numbering weights = {0};
    byte_buffer numbers = {0};
    uint32_t next_depth = 0;
    buffer_text(out, "<weights>");
    VECTOR_EACH (box, &tree->boxes) {
        uint32_t steps = next_depth - box->depth;
        next_depth = box->depth + 1;
        write_number(&numbers, (size_t)box->label << FLAG_BITS | (box->self > 0 ? HAS_SELF : 0) |
                                   (steps ? STEPS_BACK : 0));
        if (steps)
            write_number(&numbers, steps);
        if (box->self > 0)
            write_weight(box->self, &weights, out, &numbers);
    }
    write_after_table(out, "weights", "boxes", &numbers);
}

static void write_changes(const struct flame_page *page, byte_buffer *out)
{
    CLEANUP(numbering_free) struct numbering weights = {0};
    byte_buffer numbers = {0};
    buffer_text(out, "<tones>");
    for (size_t tone = 0; tone < CHANGE_TONE_COUNT; tone++)
        buffer_format(out, "%s\n", tone_styles[tone]);
    buffer_text(out, "</tones>\n<sides>");
    VECTOR_EACH (box, &page->tree.boxes) {
        const struct node_change *change = flame_box_change(page, box);
        write_number(&numbers, change ? change->tone + 1U : 0);
        for (enum diff_side side = 0; change && side < SIDE_COUNT; side++) {
            write_weight(change->total[side], &weights, out, &numbers);
            write_weight(change->self[side], &weights, out, &numbers);
        }
    }
    write_after_table(out, "sides", "changes", &numbers);
}

void flame_data_write(const struct flame_page *page, byte_buffer *out)
{
    buffer_format(
        out, "<metadata><graph xmlns=\"urn:wick:flame\" unit=\"%s\" inverted=\"%d\" unnamed=\"%.15g\">\n",
        unit_name(page->unit), page->inverted, page->tree.unnamed);
    xml_element(out, "heading", page->title);
    xml_element(out, "summary", page->summary);
    xml_element(out, "measure", page->measure);
    VECTOR_EACH (note, &page->notes)
        xml_element(out, "note", *note);
    VECTOR_EACH (key, &page->legend) {
        buffer_format(out, "<key class=\"%s\">", key->style);
        xml_text(out, key->text, SIZE_MAX);
        buffer_text(out, "</key>\n");
    }
    buffer_text(out, "<kinds>");
    for (size_t kind = 0; kind < FLAME_KIND_COUNT; kind++)
        buffer_format(out, "%s\n", flame_kind_styles[kind]);
    buffer_text(out, "</kinds>\n");
    write_names(&page->tree, out);
    write_labels(&page->tree, out);
    write_boxes(&page->tree, out);
    if (page->changes)
        write_changes(page, out);
    buffer_text(out, "</graph></metadata>\n");
}

// The manifests that .NET's EventSource writes. They are made by a program, and only the attributes of a few
// tags matter, so the text is scanned for those.
#include "base/slice.h"
#include "provider/event_descriptions.h"

#include "base/numbering.h"
#include "profile/builder.h"

#include <ctype.h>

struct tag {
    struct bytes name, attributes;
    bool is_end;
};

struct manifest {
    struct profile *profile;
    string_id provider;
    struct numbering names; // of templates
    VECTOR(struct event_schema) templates;
    size_t structure; // the position, plus one, of the one that is open in the last template
    VECTOR(struct tag) events;
};

// Leaves the cursor after that byte, or failed.
static struct bytes take_until(struct cursor *text, int end)
{
    size_t left = cursor_left(text);
    const uint8_t *start = text->data + text->position, *found = left ? memchr(start, end, left) : NULL;
    size_t size = found ? (size_t)(found - start) : left;
    cursor_take(text, size + 1);
    return (struct bytes){start, size};
}

static bool next_tag(struct cursor *xml, struct tag *tag)
{
    take_until(xml, '<');
    struct bytes inside = take_until(xml, '>');
    tag->is_end = inside.size && inside.data[0] == '/';
    size_t end = tag->is_end;
    while (end < inside.size && isalnum(inside.data[end]))
        end++;
    tag->name = (struct bytes){inside.data + tag->is_end, end - tag->is_end};
    tag->attributes = (struct bytes){inside.data + end, inside.size - end};
    return !xml->failed;
}

static struct bytes attribute(const struct tag *tag, const char *wanted)
{
    for (struct cursor rest = cursor_over(tag->attributes); cursor_left(&rest);) {
        struct bytes name = take_until(&rest, '=');
        struct bytes value = take_until(&rest, cursor_u8(&rest));
        while (name.size && isspace(name.data[0]))
            name = (struct bytes){name.data + 1, name.size - 1};
        if (slice_is(name, wanted))
            return value;
    }
    return (struct bytes){(const uint8_t *)"", 0};
}

static string_id text_attribute(const struct manifest *manifest, const struct tag *tag, const char *name)
{
    struct bytes value = attribute(tag, name);
    return profile_add_string(manifest->profile, (const char *)value.data,
                              strnlen((const char *)value.data, MIN(value.size, KIB)));
}

static uint32_t number_in(struct bytes text)
{
    uint32_t number = 0;
    for (size_t at = 0; at < text.size && isdigit(text.data[at]); at++)
        number = 10 * number + (uint32_t)(text.data[at] - '0');
    return number;
}

// Returns 0 if it is none of them. Standard names start with "win:".
static uint8_t standard_number(struct bytes text, const char *const *names, size_t count)
{
    for (uint8_t number = 1; text.size > 4 && memcmp(text.data, "win:", 4) == 0 && number < count; number++)
        if (names[number] && slice_is((struct bytes){text.data + 4, text.size - 4}, names[number]))
            return number;
    return 0;
}

static struct extent extent_attribute(const struct manifest *manifest, const struct tag *tag,
                                      const char *name)
{
    struct bytes value = attribute(tag, name);
    if (!value.size)
        return (struct extent){0};
    if (isdigit(value.data[0]))
        return (struct extent){EXTENT_FIXED, (uint16_t)number_in(value)};
    return schema_extent_of_field(&VECTOR_LAST(&manifest->templates), text_attribute(manifest, tag, name));
}

static void add_field(struct manifest *manifest, const struct tag *tag)
{
    static const char *const types[] = {NULL,
                                        "UnicodeString",
                                        "AnsiString",
                                        "Int8",
                                        "UInt8",
                                        "Int16",
                                        "UInt16",
                                        "Int32",
                                        "UInt32",
                                        "Int64",
                                        "UInt64",
                                        "Float",
                                        "Double",
                                        "Boolean",
                                        "Binary",
                                        "GUID",
                                        "Pointer",
                                        "FILETIME",
                                        "SYSTEMTIME",
                                        "SID",
                                        "HexInt32",
                                        "HexInt64",
                                        "CountedUnicodeString",
                                        "CountedAnsiString",
                                        NULL,
                                        "CountedBinary"};
    typeof(manifest->templates.items->fields) *fields = &VECTOR_LAST(&manifest->templates).fields;
    if (fields->count == EVENT_MAX_FIELDS)
        return;
    bool is_structure = slice_is(tag->name, "struct");
    VECTOR_PUSH(fields, {text_attribute(manifest, tag, "name"),
                         is_structure ? TYPE_STRUCTURE
                                      : standard_number(attribute(tag, "inType"), types, COUNT_OF(types)),
                         .count = extent_attribute(manifest, tag, "count"),
                         .length = extent_attribute(manifest, tag, "length")});
    if (is_structure)
        manifest->structure = fields->count;
    else if (manifest->structure)
        fields->items[manifest->structure - 1].members++;
}

static void read_tag(struct manifest *manifest, const struct tag *tag)
{
    if (tag->is_end) {
        manifest->structure = slice_is(tag->name, "data") ? manifest->structure : 0;
    } else if (slice_is(tag->name, "provider")) {
        manifest->provider = text_attribute(manifest, tag, "name");
    } else if (slice_is(tag->name, "event")) {
        VECTOR_PUSH(&manifest->events, *tag);
    } else if (slice_is(tag->name, "template")) {
        // A second of one name gets a number that nothing refers to.
        uint64_t name = text_attribute(manifest, tag, "tid");
        numbering_add(&manifest->names,
                      numbering_find(&manifest->names, name) ? ~(uint64_t)manifest->templates.count : name);
        VECTOR_PUSH(&manifest->templates, {0});
        manifest->structure = 0;
    } else if ((slice_is(tag->name, "data") || slice_is(tag->name, "struct")) && manifest->templates.count) {
        add_field(manifest, tag);
    }
}

static void deliver(const struct manifest *manifest, const struct tag *event, schema_receiver *receive,
                    void *context)
{
    static const char *const opcodes[] = {NULL,    "Start",  "Stop",    "DC_Start", "DC_Stop", "Extension",
                                          "Reply", "Resume", "Suspend", "Send",     "Receive"};
    struct event_schema schema = {manifest->provider, .task = text_attribute(manifest, event, "task")};
    struct bytes opcode = attribute(event, "opcode");
    uint8_t standard = standard_number(opcode, opcodes, COUNT_OF(opcodes));
    schema_set_opcode(manifest->profile, &schema, standard);
    if (!schema.step && !slice_is(opcode, "win:Info"))
        schema.step = standard ? profile_add_text(manifest->profile, opcodes[standard])
                               : text_attribute(manifest, event, "opcode");
    if (!schema.task || !schema.step) {
        string_id symbol = text_attribute(manifest, event, "symbol");
        schema.task = symbol ? symbol : schema.task ? schema.task : text_attribute(manifest, event, "value");
    }
    string_id name = text_attribute(manifest, event, "template");
    uint32_t template = name ? numbering_find(&manifest->names, name) : 0;
    if (name && !template)
        return;
    if (template)
        VECTOR_EACH (field, &manifest->templates.items[template - 1].fields)
            VECTOR_PUSH(&schema.fields, *field);
    receive(context, (uint16_t)number_in(attribute(event, "value")),
            (uint8_t)number_in(attribute(event, "version")), schema);
}

void schemas_from_manifest(struct profile *profile, struct bytes xml, schema_receiver *receive, void *context)
{
    struct manifest manifest = {.profile = profile};
    struct cursor rest = cursor_over(xml);
    for (struct tag tag; xml.size && next_tag(&rest, &tag);)
        read_tag(&manifest, &tag);
    VECTOR_EACH (event, &manifest.events)
        deliver(&manifest, event, receive, context);
    VECTOR_EACH (template, &manifest.templates)
        event_schema_free(template);
    VECTOR_FREE(&manifest.templates);
    VECTOR_FREE(&manifest.events);
    numbering_free(&manifest.names);
}

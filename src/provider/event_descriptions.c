// All but manifests, which are in event_manifest.c.
#include "provider/event_descriptions.h"

#include "profile/builder.h"
#include "provider/windows_values.h"

void schema_set_opcode(struct profile *profile, struct event_schema *schema, uint32_t opcode)
{
    static const char *const steps[] = {NULL,        "Start", "Stop",   "DCStart", "DCStop",
                                        "Extension", "Reply", "Resume", "Suspend", "Send"};
    enum { RECEIVE = 240 };
    schema->step = profile_add_text(profile, opcode < COUNT_OF(steps) ? steps[opcode]
                                             : opcode == RECEIVE      ? "Receive"
                                                                      : NULL);
    schema->edge = opcode <= EDGE_STOP ? (uint8_t)opcode : EDGE_NONE;
}

static struct schema_field field_of_type(const char *name, size_t length)
{
    static const struct {
        const char *name;
        struct schema_field field;
    } types[] = {
        {"u8", {.type = TYPE_U8}},
        {"u16", {.type = TYPE_U16}},
        {"u32", {.type = TYPE_U32}},
        {"u64", {.type = TYPE_U64}},
        {"i32", {.type = TYPE_I32}},
        {"x32", {.type = TYPE_HEX32}},
        {"x64", {.type = TYPE_HEX64}},
        {"ptr", {.type = TYPE_POINTER}},
        {"size", {.type = TYPE_POINTER, .style = SHOW_DECIMAL}},
        {"double", {.type = TYPE_DOUBLE}},
        {"wide", {.type = TYPE_UTF16}},
        {"narrow", {.type = TYPE_NARROW}},
        {"guid", {.type = TYPE_GUID}},
        {"user", {.type = TYPE_USER}},
        {"rest", {.type = TYPE_REST}},
        {"port", {.type = TYPE_U16, .style = SHOW_PORT}},
        {"ipv4", {.type = TYPE_U32, .style = SHOW_ADDRESS}},
        {"ipv6", {.type = TYPE_BYTES, .style = SHOW_ADDRESS, .length = {EXTENT_FIXED, 16}}},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strlen(types[i].name) == length && memcmp(types[i].name, name, length) == 0)
            return types[i].field;
    return (struct schema_field){0};
}

struct extent schema_extent_of_field(const struct event_schema *schema, string_id name)
{
    size_t at = schema->fields.count;
    while (at && schema->fields.items[at - 1].name != name)
        at--;
    return (struct extent){EXTENT_OF_FIELD, (uint16_t)(at - 1)};
}

bool schema_from_layouts(struct profile *profile, const struct event_layout *layout, uint32_t id,
                         uint32_t version, struct event_schema *out)
{
    while (layout->name && (layout->id != id || version < layout->oldest || version > layout->newest))
        layout++;
    if (!layout->name)
        return false;
    const char *step = layout->name + strcspn(layout->name, "/");
    out->task = profile_add_string(profile, layout->name, (size_t)(step - layout->name));
    out->step = *step ? profile_add_text(profile, step + 1) : 0;
    for (const char *word = layout->fields; *word; word += strcspn(word, " "), word += *word == ' ') {
        if (*word == '|' && (uint32_t)(word[1] - '0') > version)
            break;
        if (*word == '|')
            continue;
        const char *type = word + strcspn(word, ":") + 1, *end = type + strcspn(type, "[ ");
        struct schema_field field = field_of_type(type, (size_t)(end - type));
        field.name = profile_add_string(profile, word, (size_t)(type - 1 - word));
        if (*end == '[')
            field.count =
                schema_extent_of_field(out, profile_add_string(profile, end + 1, strcspn(end + 1, "]")));
        VECTOR_PUSH(&out->fields, field);
    }
    return true;
}

enum { MORE = 0x80 };

static void skip_tags(struct cursor *metadata)
{
    while (cursor_u8(metadata) & MORE) {
    }
}

static uint8_t tracelogging_style(uint8_t format)
{
    static const uint8_t styles[] = {
        [2] = SHOW_CHARACTER, [3] = SHOW_BOOLEAN, [4] = SHOW_HEXADECIMAL,  [7] = SHOW_PORT,
        [8] = SHOW_ADDRESS,   [9] = SHOW_ADDRESS, [14] = SHOW_HEXADECIMAL, [15] = SHOW_HEXADECIMAL};
    return format < COUNT_OF(styles) ? styles[format] : SHOW_USUAL;
}

// A structure's `members` are here only those right inside it.
static struct schema_field take_tracelogging_field(struct profile *profile, struct cursor *metadata)
{
    enum { TYPE_BITS = 0x1f, FIXED_ARRAY = 0x20, COUNTED_ARRAY = 0x40, CUSTOM = FIXED_ARRAY | COUNTED_ARRAY };
    const char *name = cursor_text(metadata);
    uint8_t type = cursor_u8(metadata), format = type & MORE ? cursor_u8(metadata) : 0;
    if (format & MORE)
        skip_tags(metadata);
    format &= (uint8_t)~MORE;
    struct schema_field field = {profile_add_text(profile, *name ? name : "value"), .type = type & TYPE_BITS};
    if ((type & CUSTOM) == CUSTOM) {
        cursor_take(metadata, cursor_u16(metadata));
        field.type = TYPE_COUNTED_BYTES;
        return field;
    }
    if (type & CUSTOM)
        field.count = type & FIXED_ARRAY ? (struct extent){EXTENT_FIXED, cursor_u16(metadata)}
                                         : (struct extent){EXTENT_IN_PAYLOAD, 0};
    if (field.type == TYPE_STRUCTURE)
        field.members = format;
    else
        field.style = tracelogging_style(format);
    field.type = field.type == TYPE_BYTES          ? TYPE_COUNTED_BYTES
                 : field.type > TYPE_COUNTED_BYTES ? 0
                                                   : field.type;
    return field;
}

bool schema_from_tracelogging(struct profile *profile, struct bytes bytes, struct event_schema *out)
{
    struct cursor metadata = cursor_over(bytes);
    size_t size = cursor_u16(&metadata);
    metadata.size = MAX(MIN(size, metadata.size), metadata.position);
    skip_tags(&metadata);
    out->task = profile_add_text(profile, cursor_text(&metadata));
    while (cursor_left(&metadata) && out->fields.count < EVENT_MAX_FIELDS)
        VECTOR_PUSH(&out->fields, take_tracelogging_field(profile, &metadata));
    struct schema_field *fields = out->fields.items;
    for (size_t at = out->fields.count; at--;) {
        size_t end = at + 1;
        for (size_t member = 0; member < fields[at].members; member++) {
            if (end >= out->fields.count)
                return false;
            end += 1U + fields[end].members;
        }
        fields[at].members = (uint16_t)(end - at - 1);
    }
    return !metadata.failed;
}

// Names there may end in a blank.
static string_id info_text(struct profile *profile, struct bytes info, size_t offset_at)
{
    struct cursor cursor = cursor_over(info);
    cursor_seek(&cursor, offset_at);
    uint32_t offset = cursor_u32(&cursor);
    cursor_seek(&cursor, offset);
    struct bytes text = offset ? cursor_utf16(&cursor) : (struct bytes){0};
    text.size = MIN(text.size, 2 * KIB);
    while (text.size && text.data[text.size - 2] == ' ' && !text.data[text.size - 1])
        text.size -= 2;
    return add_utf16(profile, text);
}

static void set_info_type(struct schema_field *field, uint16_t in_type, uint16_t out_type)
{
    enum { FIRST_CLASSIC_TYPE = 300, WIDE_CHARACTER = 306, CHARACTER = 307 };
    static const uint8_t classic[] = {TYPE_COUNTED_UTF16,
                                      TYPE_COUNTED_NARROW,
                                      0,
                                      0,
                                      TYPE_UTF16,
                                      TYPE_NARROW,
                                      TYPE_U16,
                                      TYPE_U8,
                                      TYPE_POINTER,
                                      0,
                                      TYPE_USER};
    static const uint8_t styles[] = {
        [13] = SHOW_BOOLEAN,     [16] = SHOW_HEXADECIMAL, [17] = SHOW_HEXADECIMAL, [18] = SHOW_HEXADECIMAL,
        [19] = SHOW_HEXADECIMAL, [22] = SHOW_PORT,        [23] = SHOW_ADDRESS,     [24] = SHOW_ADDRESS,
        [31] = SHOW_HEXADECIMAL, [32] = SHOW_HEXADECIMAL};
    size_t place = (size_t)in_type - FIRST_CLASSIC_TYPE;
    field->type = in_type <= TYPE_COUNTED_BYTES ? (uint8_t)in_type
                  : place < COUNT_OF(classic)   ? classic[place]
                                                : 0;
    field->style = in_type == WIDE_CHARACTER || in_type == CHARACTER ? SHOW_CHARACTER
                   : out_type < COUNT_OF(styles)                     ? styles[out_type]
                                                                     : SHOW_USUAL;
    if (field->type == TYPE_BYTES && field->style == SHOW_ADDRESS && !field->length.kind)
        field->length = (struct extent){EXTENT_FIXED, 16};
}

struct info_reader {
    struct profile *profile;
    struct bytes info;
    struct event_schema *schema;
    uint16_t positions[EVENT_MAX_FIELDS]; // by property: its field's, plus one
};

static struct extent info_extent(const struct info_reader *reader, uint16_t number, bool is_property,
                                 bool is_fixed)
{
    if (is_property)
        return (struct extent){EXTENT_OF_FIELD,
                               (uint16_t)((number < EVENT_MAX_FIELDS ? reader->positions[number] : 0) - 1)};
    return (struct extent){is_fixed ? EXTENT_FIXED : EXTENT_NONE, is_fixed ? number : 0};
}

static bool add_properties(struct info_reader *reader, size_t first, size_t count)
{
    enum { PROPERTIES_AT = 112, PROPERTY_SIZE = 24 };
    enum { IS_STRUCTURE = 1, LENGTH_IS_PROPERTY = 2, COUNT_IS_PROPERTY = 4, FIXED_COUNT = 0x20 };
    typeof(reader->schema->fields) *fields = &reader->schema->fields;
    for (size_t number = first; number < first + count; number++) {
        struct cursor property = cursor_over(reader->info);
        cursor_seek(&property, PROPERTIES_AT + number * PROPERTY_SIZE);
        uint32_t flags = cursor_u32(&property);
        struct schema_field field = {info_text(reader->profile, reader->info, property.position),
                                     .type = TYPE_STRUCTURE};
        cursor_u32(&property);
        uint16_t in_type = cursor_u16(&property), out_type = cursor_u16(&property);
        cursor_u32(&property);
        uint16_t elements = cursor_u16(&property), length = cursor_u16(&property);
        if (property.failed || number >= EVENT_MAX_FIELDS || reader->positions[number])
            return false;
        field.count =
            info_extent(reader, elements, flags & COUNT_IS_PROPERTY, elements > 1 || flags & FIXED_COUNT);
        field.length = info_extent(reader, length, flags & LENGTH_IS_PROPERTY, length);
        if (!(flags & IS_STRUCTURE))
            set_info_type(&field, in_type, out_type);
        VECTOR_PUSH(fields, field);
        size_t after = reader->positions[number] = (uint16_t)fields->count;
        // In place of its types, a structure has its first member and their number.
        if (flags & IS_STRUCTURE && !add_properties(reader, in_type, out_type))
            return false;
        fields->items[after - 1].members = (uint16_t)(fields->count - after);
    }
    return true;
}

bool schema_from_event_info(struct profile *profile, struct bytes info, struct event_identity *identity,
                            struct event_schema *out)
{
    enum {
        PROVIDER_NAME_AT = 52,
        TASK_NAME_AT = 68,
        OPCODE_NAME_AT = 72,
        TOP_COUNT_AT = 104,
        CLASSIC_SOURCE = 1,
        FIRST_OWN_OPCODE = 10
    };
    struct cursor header = cursor_over(info);
    const uint8_t *provider = cursor_take(&header, GUID_SIZE), *class = cursor_take(&header, GUID_SIZE);
    uint16_t id = cursor_u16(&header);
    uint8_t version = cursor_u8(&header);
    cursor_u16(&header);
    uint8_t opcode = cursor_u8(&header);
    cursor_seek(&header, 48);
    bool is_classic = cursor_u32(&header) == CLASSIC_SOURCE;
    cursor_seek(&header, TOP_COUNT_AT);
    uint32_t count = cursor_u32(&header);
    if (header.failed)
        return false;
    *identity =
        (struct event_identity){is_classic ? class : provider, is_classic ? opcode : id, version, is_classic};
    out->provider = info_text(profile, info, PROVIDER_NAME_AT);
    out->task = info_text(profile, info, TASK_NAME_AT);
    schema_set_opcode(profile, out, opcode);
    if (!out->step && opcode >= FIRST_OWN_OPCODE)
        out->step = info_text(profile, info, OPCODE_NAME_AT);
    if (!out->task) {
        AUTO_FREE char *number = text_format("%u", identity->id);
        out->task = profile_add_text(profile, number);
        out->edge = EDGE_NONE;
    }
    struct info_reader reader = {profile, info, out, {0}};
    return add_properties(&reader, 0, count);
}

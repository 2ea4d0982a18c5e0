#include "provider/event_schema.h"

#include "profile/builder.h"
#include "provider/windows_values.h"

#include <inttypes.h>

enum { MOST_ELEMENTS_SHOWN = 64, MOST_NESTING = 16, MOST_NAME_SIZE = 1024 };
// The rest is for a field that the caller appends.
enum { MOST_VALUES_SIZE = EVENT_MAX_FIELDS_SIZE - 8192 };

static const struct {
    uint8_t size, kind;
} integers[TYPE_COUNT] = {
    [TYPE_I8] = {1, FIELD_SIGNED},
    [TYPE_U8] = {1, FIELD_UNSIGNED},
    [TYPE_I16] = {2, FIELD_SIGNED},
    [TYPE_U16] = {2, FIELD_UNSIGNED},
    [TYPE_I32] = {4, FIELD_SIGNED},
    [TYPE_U32] = {4, FIELD_UNSIGNED},
    [TYPE_I64] = {8, FIELD_SIGNED},
    [TYPE_U64] = {8, FIELD_UNSIGNED},
    [TYPE_BOOLEAN] = {4, FIELD_TEXT},
    [TYPE_HEX32] = {4, FIELD_HEXADECIMAL},
    [TYPE_HEX64] = {8, FIELD_HEXADECIMAL},
    [TYPE_POINTER] = {8, FIELD_HEXADECIMAL},
    [TYPE_VARIABLE_SIGNED] = {8, FIELD_SIGNED},
    [TYPE_VARIABLE_UNSIGNED] = {8, FIELD_UNSIGNED},
};

// Of one element.
static enum field_kind kind_of(const struct schema_field *field)
{
    if (!integers[field->type].size)
        return FIELD_TEXT;
    return field->style == SHOW_USUAL                                  ? integers[field->type].kind
           : field->style == SHOW_HEXADECIMAL                          ? FIELD_HEXADECIMAL
           : field->style == SHOW_PORT || field->style == SHOW_DECIMAL ? FIELD_UNSIGNED
                                                                       : FIELD_TEXT;
}

static bool is_flattened(const struct schema_field *field)
{
    return field->type == TYPE_STRUCTURE && !field->count.kind;
}

static string_id join_names(struct profile *profile, const string_id *parts, size_t count,
                            const char *between)
{
    CLEANUP(buffer_free) byte_buffer name = {0};
    for (size_t i = 0; i < count; i++)
        if (parts[i])
            buffer_format(&name, "%s%.*s", name.count ? between : "", MOST_NAME_SIZE,
                          profile_text(profile, parts[i]));
    return add_buffer(profile, &name);
}

// "Provider/Task/Step", without the parts that it lacks.
static string_id event_schema_name(struct profile *profile, const struct event_schema *schema)
{
    return join_names(profile, (string_id[]){schema->provider, schema->task, schema->step}, 3, "/");
}

// Some providers call the two tasks "LoadStart" and "LoadStop".
string_id event_schema_zone_name(struct profile *profile, const struct event_schema *schema)
{
    static const char *const endings[][2] = {
        [EDGE_START] = {"Start", "Begin"}, [EDGE_STOP] = {"Stop", "End"}};
    struct string task = profile->strings.items[schema->task];
    for (size_t i = 0; schema->edge && i < 2; i++) {
        const char *ending = endings[schema->edge][i];
        if (task.length > strlen(ending) && strcmp(task.text + task.length - strlen(ending), ending) == 0)
            task.length -= (uint32_t)strlen(ending);
    }
    return join_names(profile,
                      (string_id[]){schema->provider, profile_add_string(profile, task.text, task.length)}, 2,
                      "/");
}

static bool is_sound(const struct event_schema *schema)
{
    size_t ends[MOST_NESTING] = {schema->fields.count}, depth = 0;
    for (size_t at = 0; at < schema->fields.count; at++) {
        const struct schema_field *field = &schema->fields.items[at];
        while (ends[depth] == at)
            depth--;
        if (!field->type || field->type >= TYPE_COUNT || at + field->members >= ends[depth] ||
            (field->members && (field->type != TYPE_STRUCTURE || depth + 1 == MOST_NESTING)) ||
            (field->count.kind == EXTENT_OF_FIELD && field->count.number >= at) ||
            (field->length.kind == EXTENT_OF_FIELD && field->length.number >= at))
            return false;
        if (field->members)
            ends[++depth] = at + 1 + field->members;
    }
    return schema->fields.count < EVENT_MAX_FIELDS;
}

event_type_id event_schema_type(struct profile *profile, const struct event_schema *schema,
                                const char *appended)
{
    if (!is_sound(schema))
        return 0;
    struct event_field columns[EVENT_MAX_FIELDS];
    string_id path[MOST_NESTING + 1];
    size_t ends[MOST_NESTING + 1], depth = 0, count = 0;
    for (size_t at = 0; at < schema->fields.count; at++) {
        const struct schema_field *field = &schema->fields.items[at];
        while (depth && ends[depth - 1] <= at)
            depth--;
        path[depth] = field->name;
        if (is_flattened(field)) {
            ends[depth++] = at + 1 + field->members;
            continue;
        }
        if (field->name)
            columns[count++] = (struct event_field){join_names(profile, path, depth + 1, "."),
                                                    field->count.kind ? FIELD_TEXT : kind_of(field)};
        at += field->members;
    }
    if (appended)
        columns[count++] = (struct event_field){profile_add_text(profile, appended), FIELD_TEXT};
    return profile_add_event_type(profile, event_schema_name(profile, schema), EVENT_TRACEPOINT, columns,
                                  count);
}

struct decoder {
    const struct profile *profile;
    const struct schema_field *fields;
    struct cursor payload;
    size_t pointer_size;
    byte_buffer *out;
    size_t limit;                       // for the size of that
    uint64_t numbers[EVENT_MAX_FIELDS]; // by field; set for all that were passed
};

static uint64_t take_extent(struct decoder *decoder, struct extent extent)
{
    return extent.kind == EXTENT_OF_FIELD     ? decoder->numbers[extent.number]
           : extent.kind == EXTENT_IN_PAYLOAD ? cursor_u16(&decoder->payload)
                                              : extent.number;
}

static struct bytes take_bytes(struct decoder *decoder, uint64_t size)
{
    const uint8_t *start = cursor_take(&decoder->payload, size);
    return (struct bytes){start, start ? size : 0};
}

static inline uint64_t take_integer(struct decoder *decoder, const struct schema_field *field)
{
    if (UNLIKELY(field->type >= TYPE_VARIABLE_SIGNED)) {
        uint64_t code = cursor_uleb(&decoder->payload);
        return field->type == TYPE_VARIABLE_SIGNED ? unzigzag(code) : code;
    }
    size_t size = field->type == TYPE_POINTER ? decoder->pointer_size : integers[field->type].size;
    uint64_t number = cursor_sized(&decoder->payload, size);
    if (size && kind_of(field) == FIELD_SIGNED)
        number = (uint64_t)((int64_t)(number << (64 - 8 * size)) >> (64 - 8 * size));
    if (field->style == SHOW_PORT)
        number = __builtin_bswap16((uint16_t)number);
    return decoder->numbers[field - decoder->fields] = number;
}

static void put_number(byte_buffer *out, enum field_kind kind, uint64_t number)
{
    if (kind == FIELD_HEXADECIMAL) {
        buffer_format(out, "0x%" PRIx64, number);
        return;
    }
    bool is_negative = kind == FIELD_SIGNED && (int64_t)number < 0;
    number = is_negative ? -number : number;
    size_t length = 1U + is_negative;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    uint8_t *first = VECTOR_EXTEND(out, length);
    for (; length; number /= 10)
        first[--length] = (uint8_t)('0' + number % 10);
    if (is_negative)
        *first = '-';
}

static void put_integer(byte_buffer *out, const struct schema_field *field, uint64_t number)
{
    if (kind_of(field) != FIELD_TEXT)
        put_number(out, kind_of(field), number);
    else if (field->style == SHOW_CHARACTER)
        put_utf16(out, (struct bytes){(const uint8_t *)&number, 2});
    else if (field->style == SHOW_ADDRESS)
        buffer_format(out, "%u.%u.%u.%u", (uint8_t)number, (uint8_t)(number >> 8), (uint8_t)(number >> 16),
                      (uint8_t)(number >> 24));
    else
        buffer_text(out, number ? "true" : "false");
}

static void put_bytes(byte_buffer *out, const struct schema_field *field, struct bytes bytes)
{
    enum { IPV6_SIZE = 16 };
    if (field->style == SHOW_ADDRESS && bytes.size == IPV6_SIZE) {
        for (size_t at = 0; at < IPV6_SIZE; at += 2)
            buffer_format(out, "%s%x", at ? ":" : "", (unsigned)bytes.data[at] << 8 | bytes.data[at + 1]);
        return;
    }
    put_shown_bytes(out, bytes);
}

static void put_real(struct decoder *decoder, enum value_type type)
{
    uint64_t bits = cursor_uint(&decoder->payload, type == TYPE_FLOAT ? sizeof(float) : sizeof(double));
    float narrow;
    double wide;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    buffer_format(decoder->out, "%.*g", type == TYPE_FLOAT ? 7 : 15,
                  type == TYPE_FLOAT ? (double)narrow : wide);
}

static void put_system_time(struct decoder *decoder)
{
    unsigned parts[8];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = cursor_u16(&decoder->payload);
    buffer_format(decoder->out, "%04u-%02u-%02uT%02u:%02u:%02u.%03u", parts[0], parts[1], parts[3], parts[4],
                  parts[5], parts[6], parts[7]);
}

static void put_text(struct decoder *decoder, const struct schema_field *field)
{
    struct cursor *payload = &decoder->payload;
    bool is_wide = field->type == TYPE_UTF16 || field->type == TYPE_COUNTED_UTF16;
    struct bytes text;
    if (field->type >= TYPE_COUNTED_UTF16)
        text = take_bytes(decoder, cursor_u16(payload));
    else if (field->length.kind)
        text = take_bytes(decoder, take_extent(decoder, field->length) << is_wide);
    else
        text = is_wide ? cursor_utf16(payload) : cursor_narrow(payload);
    if (is_wide)
        put_utf16(decoder->out, text);
    else if (text.size)
        buffer_append(decoder->out, text.data, strnlen((const char *)text.data, text.size));
}

static void put_placed(struct decoder *decoder, const struct schema_field *field)
{
    size_t place = cursor_u16(&decoder->payload), size = cursor_u16(&decoder->payload);
    struct cursor there = decoder->payload;
    cursor_seek(&there, place + (field->type == TYPE_PLACED_AFTER ? there.position : 0));
    const uint8_t *start = cursor_take(&there, size);
    if (!start)
        decoder->payload.failed = true;
    else if (field->style == SHOW_CHARACTER)
        buffer_append(decoder->out, start, strnlen((const char *)start, size));
    else
        put_shown_bytes(decoder->out, (struct bytes){start, size});
}

static void put_field(struct decoder *decoder, const struct schema_field *field);

static void put_structure(struct decoder *decoder, const struct schema_field *structure)
{
    VECTOR_PUSH(decoder->out, '{');
    for (const struct schema_field *member = structure + 1;
         member <= structure + structure->members && !decoder->payload.failed;
         member += 1 + member->members) {
        buffer_text(decoder->out, member > structure + 1 ? ", " : "");
        buffer_text(decoder->out, profile_text(decoder->profile, member->name));
        VECTOR_PUSH(decoder->out, '=');
        put_field(decoder, member);
        decoder->payload.failed |= decoder->out->count > decoder->limit;
    }
    VECTOR_PUSH(decoder->out, '}');
}

static void put_element(struct decoder *decoder, const struct schema_field *field)
{
    struct cursor *payload = &decoder->payload;
    byte_buffer *out = decoder->out;
    switch (field->type) {
    case TYPE_UTF16:
    case TYPE_NARROW:
    case TYPE_COUNTED_UTF16:
    case TYPE_COUNTED_NARROW:
        return put_text(decoder, field);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return put_real(decoder, field->type);
    case TYPE_BYTES:
        return put_bytes(out, field, take_bytes(decoder, take_extent(decoder, field->length)));
    case TYPE_COUNTED_BYTES:
        return put_bytes(out, field, take_bytes(decoder, cursor_u16(payload)));
    case TYPE_REST:
        return put_bytes(out, field, take_bytes(decoder, cursor_left(payload)));
    case TYPE_GUID: {
        const uint8_t *guid = cursor_take(payload, GUID_SIZE);
        return guid ? put_guid(out, guid) : (void)0;
    }
    case TYPE_FILE_TIME:
        return put_file_time(out, cursor_u64(payload));
    case TYPE_SYSTEM_TIME:
        return put_system_time(decoder);
    case TYPE_SID:
        return put_sid(out, cursor_sid(payload));
    case TYPE_USER:
        return put_sid(out, cursor_user(payload, decoder->pointer_size));
    case TYPE_PLACED:
    case TYPE_PLACED_AFTER:
        return put_placed(decoder, field);
    case TYPE_STRUCTURE:
        return put_structure(decoder, field);
    default:
        return put_integer(out, field, take_integer(decoder, field));
    }
}

// Two units may be one character. Zeros are left out.
static void put_wide_characters(byte_buffer *out, struct bytes units)
{
    for (size_t start = 0, end; start < units.size; start = end + 2) {
        for (end = start; end < units.size && (units.data[end] || units.data[end + 1]);)
            end += 2;
        put_utf16(out, (struct bytes){units.data + start, end - start});
    }
}

static void put_field(struct decoder *decoder, const struct schema_field *field)
{
    if (!field->count.kind) {
        put_element(decoder, field);
        return;
    }
    byte_buffer *out = decoder->out;
    uint64_t count = take_extent(decoder, field->count), size = integers[field->type].size;
    bool is_text = field->style == SHOW_CHARACTER && size;
    uint64_t shown = is_text ? count : MIN(count, MOST_ELEMENTS_SHOWN);
    // Each element takes a byte at least, so a damaged count ends here.
    decoder->payload.failed |= count > cursor_left(&decoder->payload);
    if (is_text && size == 2)
        return put_wide_characters(out, take_bytes(decoder, count * size));
    buffer_text(out, is_text ? "" : "[");
    for (uint64_t i = 0; i < count && !decoder->payload.failed; i++) {
        size_t before = decoder->payload.position, kept = out->count;
        if (i == shown && size && field->type != TYPE_POINTER && field->type < TYPE_VARIABLE_SIGNED) {
            cursor_take(&decoder->payload, (count - shown) * size);
            break;
        }
        if (i && !is_text)
            buffer_append(out, ", ", 2);
        put_element(decoder, field);
        if (i >= shown)
            out->count = kept;
        decoder->payload.failed |= decoder->payload.position == before;
    }
    buffer_text(out, is_text ? "" : shown < count ? ", …]" : "]");
}

bool event_schema_decode(const struct profile *profile, const struct event_schema *schema,
                         struct bytes payload, size_t pointer_size, byte_buffer *values)
{
    size_t start = values->count;
    struct decoder decoder;
    decoder.profile = profile;
    decoder.fields = schema->fields.items;
    decoder.payload = cursor_over(payload);
    decoder.pointer_size = pointer_size;
    decoder.out = values;
    decoder.limit = start + MOST_VALUES_SIZE;
    memset(decoder.numbers, 0, schema->fields.count * sizeof *decoder.numbers);
    for (size_t at = 0; at < schema->fields.count && !decoder.payload.failed; at++) {
        const struct schema_field *field = &decoder.fields[at];
        size_t before = values->count;
        if (is_flattened(field))
            continue;
        if (!field->count.kind && kind_of(field) != FIELD_TEXT) {
            field_put_number(values, kind_of(field), take_integer(&decoder, field));
        } else {
            put_field(&decoder, field);
            VECTOR_PUSH(values, 0);
        }
        values->count = field->name ? values->count : before;
        decoder.payload.failed |= values->count > decoder.limit;
        at += field->members;
    }
    values->count = decoder.payload.failed ? start : values->count;
    return !decoder.payload.failed;
}

event_type_id event_schema_raw_type(struct profile *profile, const struct event_schema *schema)
{
    struct event_field fields[] = {{profile_add_text(profile, "version"), FIELD_UNSIGNED},
                                   {profile_add_text(profile, "opcode"), FIELD_UNSIGNED},
                                   {profile_add_text(profile, "size"), FIELD_UNSIGNED},
                                   {profile_add_text(profile, "data"), FIELD_TEXT}};
    return profile_add_event_type(profile, event_schema_name(profile, schema), EVENT_TRACEPOINT, fields,
                                  COUNT_OF(fields));
}

void event_put_raw_values(uint32_t version, uint32_t opcode, struct bytes payload, byte_buffer *values)
{
    field_put_number(values, FIELD_UNSIGNED, version);
    field_put_number(values, FIELD_UNSIGNED, opcode);
    field_put_number(values, FIELD_UNSIGNED, payload.size);
    put_shown_bytes(values, payload);
    VECTOR_PUSH(values, 0);
}

void event_note_misfits(struct profile *profile, uint64_t count)
{
    if (count)
        profile_add_note(profile,
                         "Events that do not fit their provider's description: %" PRIu64
                         ". They are kept as bytes.",
                         count);
}

struct field_value event_value_named(const struct profile *profile, event_type_id id, struct bytes values,
                                     const char *name)
{
    const struct event_type *type = &profile->event_types.items[id];
    struct cursor rest = cursor_over(values);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct event_field *field = &profile->event_fields.items[type->first_field + i];
        struct field_value value = field_next(&rest, field->kind);
        if (strcmp(profile_text(profile, field->name), name) == 0)
            return value;
    }
    return (struct field_value){0};
}

void event_values_describe(const struct profile *profile, event_type_id id, struct bytes values,
                           byte_buffer *text)
{
    enum { MOST_FIELDS = 16, MOST_TEXT_SIZE = 512 };
    const struct event_type *type = &profile->event_types.items[id];
    struct cursor rest = cursor_over(values);
    for (size_t i = 0; i < MIN(type->field_count, MOST_FIELDS); i++) {
        const struct event_field *field = &profile->event_fields.items[type->first_field + i];
        struct field_value value = field_next(&rest, field->kind);
        buffer_text(text, i ? "\n" : "");
        buffer_append(text, profile_text(profile, field->name),
                      MIN(profile->strings.items[field->name].length, MOST_TEXT_SIZE / 2));
        buffer_text(text, ": ");
        if (!value.text) {
            put_number(text, field->kind, value.number);
            continue;
        }
        size_t line = strcspn(value.text, "\r\n"), kept = MIN(line, MOST_TEXT_SIZE);
        buffer_append(text, value.text, kept);
        buffer_text(text, value.text[kept] ? "…" : "");
    }
    buffer_text(text, type->field_count > MOST_FIELDS ? "\n…" : "");
}

// The fields of the events that Windows and .NET log, and how their bytes become a profile's values. Nothing
// here knows the file that the events came in. event_descriptions.h makes schemas.
#pragma once

#include "profile/profile.h"

// Up to TYPE_COUNTED_BYTES these are Windows' own numbers.
enum value_type {
    TYPE_UTF16 = 1,
    TYPE_NARROW,
    TYPE_I8,
    TYPE_U8,
    TYPE_I16,
    TYPE_U16,
    TYPE_I32,
    TYPE_U32,
    TYPE_I64,
    TYPE_U64,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_BOOLEAN,
    TYPE_BYTES,
    TYPE_GUID,
    TYPE_POINTER,
    TYPE_FILE_TIME,
    TYPE_SYSTEM_TIME,
    TYPE_SID,
    TYPE_HEX32,
    TYPE_HEX64,
    TYPE_COUNTED_UTF16,
    TYPE_COUNTED_NARROW,
    TYPE_STRUCTURE,
    TYPE_COUNTED_BYTES,
    TYPE_USER,            // the kernel's form of a SID
    TYPE_REST,            // all further bytes
    TYPE_VARIABLE_SIGNED, // seven bits a byte, in zigzag
    TYPE_VARIABLE_UNSIGNED,
    TYPE_PLACED,       // a size and a place in the payload; text with SHOW_CHARACTER, else bytes
    TYPE_PLACED_AFTER, // the same, with the place counted from the field's end
    TYPE_COUNT
};

enum value_style {
    SHOW_USUAL,
    SHOW_DECIMAL,
    SHOW_HEXADECIMAL,
    SHOW_BOOLEAN,
    SHOW_CHARACTER,
    SHOW_PORT,
    SHOW_ADDRESS
};

// How many elements an array has, or how many characters or bytes a value has.
struct extent {
    enum { EXTENT_NONE, EXTENT_FIXED, EXTENT_OF_FIELD, EXTENT_IN_PAYLOAD } kind;
    uint16_t number; // itself, or the position of the field that holds it
};

struct schema_field {
    string_id name; // 0 for padding
    uint8_t type, style;
    uint16_t members; // of a structure: how many of the following fields lie inside it, at any depth
    struct extent count, length;
};

enum event_edge { EDGE_NONE, EDGE_START, EDGE_STOP };

struct event_schema {
    string_id provider, task;
    string_id step; // the name of its opcode, or 0
    uint8_t edge;
    VECTOR(struct schema_field) fields;
};

static inline void event_schema_free(struct event_schema *schema)
{
    VECTOR_FREE(&schema->fields);
}

// "Provider/Task", for the zone that it starts or stops.
string_id event_schema_zone_name(struct profile *profile, const struct event_schema *schema);
// Returns 0 if the schema is not a sound one. A member of a structure is the field "outer.inner", and an
// array is one text. `appended`, unless NULL, names one more text, which the caller packs.
event_type_id event_schema_type(struct profile *profile, const struct event_schema *schema,
                                const char *appended);
// Appends the values for that type, packed as activity.h says. Returns false, and appends nothing, if the
// payload does not fit the schema.
bool event_schema_decode(const struct profile *profile, const struct event_schema *schema,
                         struct bytes payload, size_t pointer_size, byte_buffer *values);

// The type for events that have to be kept as bytes, and their values.
event_type_id event_schema_raw_type(struct profile *profile, const struct event_schema *schema);
void event_put_raw_values(uint32_t version, uint32_t opcode, struct bytes payload, byte_buffer *values);
void event_note_misfits(struct profile *profile, uint64_t count);

// Gives all zero if the event has no such field.
struct field_value event_value_named(const struct profile *profile, event_type_id id, struct bytes values,
                                     const char *name);
// Appends lines of "name: value", as a zone's text has them. An ellipsis stands for what is left out.
void event_values_describe(const struct profile *profile, event_type_id id, struct bytes values,
                           byte_buffer *text);

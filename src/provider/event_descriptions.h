// The ways in which an event's schema is written down. Each fills a zeroed schema, which the caller frees.
// What comes from a trace may be unsound, which event_schema_type then finds.
#pragma once

#include "provider/event_schema.h"

// A schema that wick knows. Fields are "Name:type" with blanks between, and padding has no name. "|3" comes
// before those that version 3 added. "Name:type[Other]" is an array with as many elements as that field says.
struct event_layout {
    uint16_t id;
    uint8_t oldest, newest; // versions
    const char *name;       // "Task" or "Task/Step"
    const char *fields;
};

// `layouts` end with one that has no name. Returns false if none is for this id and version.
bool schema_from_layouts(struct profile *profile, const struct event_layout *layouts, uint32_t id,
                         uint32_t version, struct event_schema *out);
// TraceLogging's metadata, which each of its events carries. It does not name the provider.
bool schema_from_tracelogging(struct profile *profile, struct bytes metadata, struct event_schema *out);

// What a schema is for.
struct event_identity {
    const uint8_t *provider; // a GUID; that of the class for a classic event
    uint16_t id;             // the opcode for a classic event
    uint8_t version;
    bool is_classic;
};

// A TRACE_EVENT_INFO, as merging a trace stores it for each event of a registered provider.
bool schema_from_event_info(struct profile *profile, struct bytes info, struct event_identity *identity,
                            struct event_schema *out);

// An EventSource's manifest, in XML. The receiver takes each schema.
typedef void schema_receiver(void *context, uint16_t id, uint8_t version, struct event_schema schema);
void schemas_from_manifest(struct profile *profile, struct bytes xml, schema_receiver *receive,
                           void *context);

// Gives the schema the step and the edge of one of the opcodes that all providers share.
void schema_set_opcode(struct profile *profile, struct event_schema *schema, uint32_t opcode);
// Refers to the latest field of that name. If there is none, it makes the schema unsound.
struct extent schema_extent_of_field(const struct event_schema *schema, string_id name);

// Finds the schema of each event of an ETW trace: in the event itself, in the manifests and descriptions that
// the trace holds, or among those that wick knows.
#pragma once

#include "import/etl_record.h"
#include "provider/dotnet_events.h"

// The field of the kernel's events that stands for a file, and the one that is added for its name.
#define ETL_FILE_KEY "FileKey"
#define ETL_FILE_NAME_FIELD "FileName"

// What is the same for all events of one kind.
struct etl_event_kind {
    struct event_schema schema; // with no task if none was found
    event_type_id type;         // 0 unless the schema is sound
    event_type_id raw_type;     // once it is needed
    string_id zone;             // the name of the one that it starts or stops
    uint8_t dotnet;             // enum dotnet_provider
    bool has_file_key;
};

// An EventSource's manifest whose chunks are still coming.
struct etl_manifest_parts {
    byte_buffer xml;
    uint32_t chunks;
};

// Zero, but for the profile, is empty.
struct etl_schemas {
    struct profile *profile;
    struct numbering described; // keys of `schemas`
    VECTOR(struct event_schema) schemas;
    struct numbering sources; // a provider in one process, or in any
    VECTOR(struct etl_manifest_parts) parts;
    u64_vector manifests; // by source: the hash of its text
    struct numbering parsed, providers;
    u32_vector provider_names;
    struct numbering kind_keys;
    VECTOR(struct etl_event_kind) kinds;
};

// For the roles ETL_MANIFEST and ETL_EVENT_INFO. All come before any kind is asked for.
void etl_schemas_learn(struct etl_schemas *schemas, const struct etl_record *record);
// The pointer lasts until the next call.
struct etl_event_kind *etl_kind_of(struct etl_schemas *schemas, const struct etl_record *record);
// The type for an event of that kind that is kept as bytes.
event_type_id etl_raw_type(struct etl_schemas *schemas, struct etl_event_kind *kind,
                           const struct etl_record *record);
void etl_schemas_free(struct etl_schemas *schemas);

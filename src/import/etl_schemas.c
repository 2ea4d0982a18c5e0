#include "import/etl_schemas.h"

#include "import/etl_layouts.h"
#include "profile/builder.h"
#include "provider/windows_values.h"

static uint64_t provider_key(const uint8_t *guid)
{
    uint64_t halves[2] = {0};
    if (guid)
        memcpy(halves, guid, sizeof halves);
    return numbering_key(halves[0], halves[1]);
}

// `owner` is a provider's key or a manifest's hash.
static uint64_t event_key(uint64_t owner, enum etl_header header, uint16_t id, uint16_t version)
{
    return numbering_key(owner, (uint64_t)header << 32 | (uint64_t)version << 16 | id);
}

// Takes the schema. Of two with one key, the first counts.
static void add_schema(struct etl_schemas *schemas, uint64_t key, uint64_t provider,
                       struct event_schema schema)
{
    if (schema.provider && numbering_add(&schemas->providers, provider) > schemas->provider_names.count)
        VECTOR_PUSH(&schemas->provider_names, schema.provider);
    if (numbering_add(&schemas->described, key) > schemas->schemas.count)
        VECTOR_PUSH(&schemas->schemas, schema);
    else
        event_schema_free(&schema);
}

struct manifest_reading {
    struct etl_schemas *schemas;
    uint64_t hash, provider;
};

static void receive_schema(void *context, uint16_t id, uint8_t version, struct event_schema schema)
{
    const struct manifest_reading *reading = context;
    add_schema(reading->schemas, event_key(reading->hash, ETL_MODERN, id, version), reading->provider,
               schema);
}

static uint32_t add_source(struct etl_schemas *schemas, uint64_t provider, uint32_t pid)
{
    uint32_t source = numbering_add(&schemas->sources, numbering_key(provider, pid));
    VECTOR_COVER(&schemas->parts, (size_t)source + 1);
    VECTOR_COVER(&schemas->manifests, (size_t)source + 1);
    return source;
}

// Two processes may run different builds of one provider, so each goes by its own manifest if it wrote one.
static void learn_manifest(struct etl_schemas *schemas, const struct etl_record *record)
{
    uint64_t provider = provider_key(record->provider);
    uint32_t any = add_source(schemas, provider, ETL_NO_ID), own = add_source(schemas, provider, record->pid);
    struct etl_manifest_parts *parts = &schemas->parts.items[own];
    struct cursor fields = cursor_over(record->payload);
    cursor_u32(&fields);
    uint16_t count = cursor_u16(&fields), position = cursor_u16(&fields);
    if (!position)
        parts->xml.count = parts->chunks = 0;
    if (position != parts->chunks)
        return;
    buffer_append(&parts->xml, fields.data + fields.position, cursor_left(&fields));
    if (++parts->chunks != count || !parts->xml.count)
        return;
    struct manifest_reading reading = {schemas, hash_bytes_64(parts->xml.items, parts->xml.count, provider),
                                       provider};
    if (!numbering_find(&schemas->parsed, reading.hash))
        schemas_from_manifest(schemas->profile, (struct bytes){parts->xml.items, parts->xml.count},
                              receive_schema, &reading);
    numbering_add(&schemas->parsed, reading.hash);
    schemas->manifests.items[own] = schemas->manifests.items[any] = reading.hash;
    buffer_free(&parts->xml);
}

void etl_schemas_learn(struct etl_schemas *schemas, const struct etl_record *record)
{
    if (record->role != ETL_EVENT_INFO) {
        learn_manifest(schemas, record);
        return;
    }
    struct event_identity identity;
    struct event_schema schema = {0};
    if (!schema_from_event_info(schemas->profile, record->payload, &identity, &schema)) {
        event_schema_free(&schema);
        return;
    }
    uint64_t provider = provider_key(identity.provider);
    add_schema(
        schemas,
        event_key(provider, identity.is_classic ? ETL_CLASSIC : ETL_MODERN, identity.id, identity.version),
        provider, schema);
}

static uint64_t manifest_of(const struct etl_schemas *schemas, uint64_t provider, uint32_t pid)
{
    uint32_t source = numbering_find(&schemas->sources, numbering_key(provider, pid));
    return source ? schemas->manifests.items[source] : 0;
}

static string_id provider_name(struct etl_schemas *schemas, const struct etl_record *record)
{
    struct profile *profile = schemas->profile;
    if (!record->provider)
        return profile_add_text(profile, ETL_KERNEL_PROVIDER);
    struct cursor traits = cursor_over(etl_record_extra(record, ETL_EXTRA_TRAITS));
    cursor_u16(&traits);
    const char *name = cursor_text(&traits);
    name = *name ? name : dotnet_provider_name(dotnet_provider_of(record->provider));
    uint32_t number = numbering_find(&schemas->providers, provider_key(record->provider));
    if (name || number)
        return name ? profile_add_text(profile, name) : schemas->provider_names.items[number - 1];
    CLEANUP(buffer_free) byte_buffer guid = {0};
    put_guid(&guid, record->provider);
    return add_buffer(profile, &guid);
}

static bool copy_described(const struct etl_schemas *schemas, uint64_t owner, const struct etl_record *record,
                           struct event_schema *out)
{
    uint32_t number =
        numbering_find(&schemas->described, event_key(owner, record->header, record->id, record->version));
    if (!number)
        return false;
    const struct event_schema *schema = &schemas->schemas.items[number - 1];
    *out = (struct event_schema){schema->provider, schema->task, schema->step, .edge = schema->edge};
    VECTOR_EACH (field, &schema->fields)
        VECTOR_PUSH(&out->fields, *field);
    return true;
}

static bool find_schema(struct etl_schemas *schemas, const struct etl_record *record,
                        struct etl_event_kind *kind)
{
    static const struct event_layout text[] = {{0, 0, 0, "Message", "text:wide"}, {0}};
    struct profile *profile = schemas->profile;
    struct event_schema *schema = &kind->schema;
    struct bytes metadata = etl_record_extra(record, ETL_EXTRA_SCHEMA);
    if (metadata.size) {
        schema_set_opcode(profile, schema, record->opcode);
        return schema_from_tracelogging(profile, metadata, schema);
    }
    if (record->is_text)
        return schema_from_layouts(profile, text, 0, 0, schema);
    uint64_t provider = provider_key(record->provider), own = manifest_of(schemas, provider, record->pid);
    return copy_described(schemas, own ? own : manifest_of(schemas, provider, ETL_NO_ID), record, schema) ||
           dotnet_schema(profile, kind->dotnet, record->id, record->version, schema) ||
           copy_described(schemas, provider, record, schema) || etl_known_schema(profile, record, schema);
}

static struct etl_event_kind make_kind(struct etl_schemas *schemas, const struct etl_record *record)
{
    struct profile *profile = schemas->profile;
    struct etl_event_kind kind = {0};
    if (record->header == ETL_MODERN)
        kind.dotnet = (uint8_t)dotnet_provider_of(record->provider);
    bool is_found = find_schema(schemas, record, &kind);
    if (!kind.schema.provider)
        kind.schema.provider = provider_name(schemas, record);
    if (!is_found)
        return kind;
    VECTOR_EACH (field, &kind.schema.fields)
        kind.has_file_key |=
            record->header == ETL_KERNEL && strcmp(profile_text(profile, field->name), ETL_FILE_KEY) == 0;
    kind.type = event_schema_type(profile, &kind.schema, kind.has_file_key ? ETL_FILE_NAME_FIELD : NULL);
    // Providers such as UIforETW's have opcodes of their own for this.
    const char *step = profile_text(profile, kind.schema.step);
    if (strcmp(step, "Begin") == 0 || strcmp(step, "End") == 0)
        kind.schema.edge = *step == 'B' ? EDGE_START : EDGE_STOP;
    kind.zone = kind.schema.edge ? event_schema_zone_name(profile, &kind.schema) : 0;
    return kind;
}

struct etl_event_kind *etl_kind_of(struct etl_schemas *schemas, const struct etl_record *record)
{
    uint64_t provider = provider_key(record->provider);
    struct bytes metadata = record->extras.size ? etl_record_extra(record, ETL_EXTRA_SCHEMA) : record->extras;
    uint64_t owner = metadata.size ? hash_bytes_64(metadata.data, metadata.size, provider + record->opcode)
                                   : provider + manifest_of(schemas, provider, record->pid) + record->is_text;
    uint32_t number =
        numbering_add(&schemas->kind_keys,
                      event_key(owner, record->header, metadata.size ? 0 : record->id, record->version));
    if (number > schemas->kinds.count)
        VECTOR_PUSH(&schemas->kinds, make_kind(schemas, record));
    return &schemas->kinds.items[number - 1];
}

event_type_id etl_raw_type(struct etl_schemas *schemas, struct etl_event_kind *kind,
                           const struct etl_record *record)
{
    if (kind->raw_type)
        return kind->raw_type;
    struct profile *profile = schemas->profile;
    struct event_schema named = kind->schema;
    AUTO_FREE char *number = record->header == ETL_KERNEL
                                 ? text_format("0x%02x/%u", record->id >> 8, record->opcode)
                                 : text_format("%u", record->id);
    named.task = named.task ? named.task : profile_add_text(profile, number);
    return kind->raw_type = event_schema_raw_type(profile, &named);
}

void etl_schemas_free(struct etl_schemas *schemas)
{
    VECTOR_EACH (schema, &schemas->schemas)
        event_schema_free(schema);
    VECTOR_EACH (kind, &schemas->kinds)
        event_schema_free(&kind->schema);
    VECTOR_EACH (parts, &schemas->parts)
        buffer_free(&parts->xml);
    struct numbering *numberings[] = {&schemas->described, &schemas->sources, &schemas->parsed,
                                      &schemas->providers, &schemas->kind_keys};
    for (size_t i = 0; i < COUNT_OF(numberings); i++)
        numbering_free(numberings[i]);
    VECTOR_FREE(&schemas->schemas);
    VECTOR_FREE(&schemas->parts);
    VECTOR_FREE(&schemas->manifests);
    VECTOR_FREE(&schemas->provider_names);
    VECTOR_FREE(&schemas->kinds);
}

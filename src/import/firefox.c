// The outline of a file of the Firefox Profiler: its parts, their threads and counters, and what "meta" says.
#include "import/firefox.h"

#include "import/json_dialect.h"
#include "profile/event_measure.h"

static struct firefox_part *add_part(struct firefox *file)
{
    struct firefox_part *part = NEW(struct firefox_part);
    part->start = part->interval = part->recording_start = NAN;
    VECTOR_PUSH(&file->parts, part);
    return part;
}

static void *create(void)
{
    struct firefox *file = NEW(struct firefox);
    timed_run_start(&file->run, "firefox");
    file->run.ends_need_names = file->run.overlaps_are_usual = true;
    add_part(file);
    return file;
}

static void tables_vector_free(tables_vector *list)
{
    VECTOR_EACH (tables, list) {
        firefox_data_free(*tables);
        free(*tables);
    }
    VECTOR_FREE(list);
}

static void destroy(void *state)
{
    struct firefox *file = state;
    timed_run_free(&file->run);
    VECTOR_EACH (part, &file->parts) {
        VECTOR_FREE(&(*part)->category_kinds);
        firefox_data_free(&(*part)->shared);
        tables_vector_free(&(*part)->threads);
        tables_vector_free(&(*part)->counters);
        free(*part);
    }
    VECTOR_FREE(&file->parts);
    numbering_free(&file->string_fields);
    attachment_free(&file->payload);
    samply_symbols_free(&file->symbols);
    free(file);
}

static void read_categories(struct firefox_part *part, struct json_reader *json)
{
    JSON_ITEMS (json) {
        enum code_kind kind = CODE_UNKNOWN;
        JSON_MEMBERS (key, json)
            if (json_is(key, "name"))
                kind = code_kind_named(json_take(json));
            else
                json_skip(json);
        VECTOR_PUSH(&part->category_kinds, kind);
    }
}

// Lists the fields whose values are positions among the strings.
static void read_marker_fields(struct profile *texts, struct json_reader *json, u32_vector *names)
{
    JSON_ITEMS (json) {
        string_id name = 0;
        bool is_string = false;
        JSON_MEMBERS (key, json) {
            bool is_name = json_is(key, "key"), is_format = json_is(key, "format");
            struct json_token value = json_take(json);
            name = is_name ? add_token_text(texts, value) : name;
            is_string |= is_format && (json_is(value, "unique-string") || json_is(value, "flow-id") ||
                                       json_is(value, "terminating-flow-id"));
        }
        if (is_string)
            VECTOR_PUSH(names, name);
    }
}

static void read_marker_schema(struct firefox *file, struct json_reader *json)
{
    uint64_t type = 0;
    u32_vector names = {0};
    JSON_MEMBERS (key, json)
        if (json_is(key, "name"))
            type = id_key(json_take(json));
        else if (json_is(key, "fields") || json_is(key, "data"))
            read_marker_fields(file->run.texts, json, &names);
        else
            json_skip(json);
    VECTOR_EACH (name, &names)
        numbering_add(&file->string_fields, string_field_key(type, token_of_text(file->run.texts, *name)));
    VECTOR_FREE(&names);
}

static void read_units(struct firefox *file, struct firefox_part *part, struct json_reader *json)
{
    JSON_MEMBERS (key, json)
        if (json_is(key, "threadCPUDelta"))
            part->cpu_unit = take_text(file->run.profile, json);
        else if (json_is(key, "time"))
            file->stated.is_timeless |= json_is(json_take(json), "bytes");
        else
            json_skip(json);
}

static void read_extra_entry(struct profile *texts, struct json_reader *json, struct stated_gaps *gaps)
{
    string_id label = 0, value = 0;
    JSON_MEMBERS (key, json)
        if (json_is(key, "label"))
            label = take_text(texts, json);
        else if (json_is(key, "value"))
            value = take_text(texts, json);
        else
            json_skip(json);
    if (json_is(token_of_text(texts, label), "note"))
        stated_gaps_add_note(gaps, token_of_text(texts, value));
    else if (json_is(token_of_text(texts, label), "lost samples"))
        stated_gaps_set_lost(gaps, token_of_text(texts, value));
}

// A section of "Profile Info". Only wick's own counts.
static void read_extra_section(struct firefox *file, struct json_reader *json)
{
    CLEANUP(stated_gaps_free) struct stated_gaps gaps = {0};
    bool is_own = false;
    JSON_MEMBERS (key, json)
        if (json_is(key, "label"))
            is_own = json_is(json_take(json), "wick");
        else if (json_is(key, "entries"))
            JSON_ITEMS (json)
                read_extra_entry(file->run.texts, json, &gaps);
        else
            json_skip(json);
    if (is_own)
        stated_gaps_apply(&gaps, file->run.profile);
}

static void read_meta(struct firefox *file, struct firefox_part *part, struct json_reader *json)
{
    JSON_MEMBERS (key, json) {
        notice_stated_measure(&file->stated, file->run.profile, json, key);
        file->has_version |= json_is(key, "preprocessedProfileVersion") || json_is(key, "stackwalk");
        if (json_is(key, "startTime"))
            part->start = json_take_number(json);
        else if (json_is(key, "interval"))
            part->interval = json_take_number(json);
        else if (json_is(key, "profilingStartTime"))
            part->recording_start = json_take_number(json);
        else if (json_is(key, "product"))
            part->product = take_text(file->run.profile, json);
        else if (json_is(key, "sampleUnits"))
            read_units(file, part, json);
        else if (json_is(key, "categories"))
            read_categories(part, json);
        else if (json_is(key, "markerSchema"))
            JSON_ITEMS (json)
                read_marker_schema(file, json);
        else if (json_is(key, "extra"))
            JSON_ITEMS (json)
                read_extra_section(file, json);
        else
            json_skip(json);
    }
}

static string_id *text_field(struct firefox_data *tables, struct json_token key)
{
    return json_is(key, "name")          ? &tables->name
           : json_is(key, "processName") ? &tables->process_name
           : json_is(key, "processType") ? &tables->process_type
           : json_is(key, "pid")         ? &tables->pid
           : json_is(key, "tid")         ? &tables->tid
           : json_is(key, "category")    ? &tables->category
                                         : NULL;
}

// A thread or a counter. Old counters have their samples in a group, or in a list of one.
static void read_owner(struct firefox *file, struct firefox_data *tables, struct json_reader *json)
{
    JSON_MEMBERS (key, json) {
        string_id *text = text_field(tables, key);
        bool is_group = json_is(key, "sampleGroups") || json_is(key, "sample_groups");
        if (text)
            *text = take_text(file->run.profile, json);
        else if (is_group && json_peek(json) == JSON_ARRAY)
            JSON_ITEMS (json)
                read_owner(file, tables, json);
        else if (is_group)
            read_owner(file, tables, json);
        else if (!firefox_take_table(file, tables, json, key))
            json_skip(json);
    }
}

static void add_owner(struct firefox *file, tables_vector *list, struct json_reader *json)
{
    if (json_peek(json) != JSON_OBJECT) {
        json_skip(json);
        return;
    }
    struct firefox_data *tables = NEW(struct firefox_data);
    VECTOR_PUSH(list, tables);
    check_thread_count(json, ++file->owner_count + file->parts.count);
    read_owner(file, tables, json);
    file->is_cut_in_thread = json_has_stopped(json);
}

static void read_part(struct firefox *file, struct json_reader *json);

// Up to version 4, another process's part is JSON in a string among the threads.
static void read_quoted_part(struct firefox *file, struct json_reader *json)
{
    struct json_token text = json_take(json);
    AUTO_JSON_READER struct json_reader *inner =
        json_reader_create_for((struct bytes){(const uint8_t *)text.text, text.size});
    read_part(file, inner);
    struct error *error = json_reader_error(inner);
    if (error)
        json_fail(json, error_wrap(error, "in a process's part"));
}

static bool take_part_member(struct firefox *file, struct firefox_part *part, struct json_reader *json,
                             struct json_token key)
{
    if (json_is(key, "meta"))
        read_meta(file, part, json);
    else if (json_is(key, "libs"))
        firefox_take_table(file, &part->shared, json, key);
    else if (json_is(key, "counters"))
        JSON_ITEMS (json)
            add_owner(file, &part->counters, json);
    else if (json_is(key, "processes"))
        JSON_ITEMS (json)
            read_part(file, json);
    else if (json_is(key, "threads"))
        JSON_ITEMS (json)
            if (json_peek(json) == JSON_TEXT && part == file->parts.items[0])
                read_quoted_part(file, json);
            else
                add_owner(file, &part->threads, json);
    else
        return false;
    return true;
}

static void read_part(struct firefox *file, struct json_reader *json)
{
    struct firefox_part *part = NULL;
    JSON_MEMBERS (key, json) {
        part = part ? part : add_part(file);
        if (!take_part_member(file, part, json, key))
            json_skip(json);
    }
    check_thread_count(json, file->owner_count + file->parts.count);
}

static bool take_member(void *state, struct json_reader *json, struct json_token key, bool is_shared)
{
    struct firefox *file = state;
    struct firefox_part *outermost = file->parts.items[0];
    file->is_from_developer_tools |= json_is(key, "allocations") || json_is(key, "fileType");
    return is_shared ? firefox_take_table(file, &outermost->shared, json, key)
                     : take_part_member(file, outermost, json, key);
}

static bool is_recognised(const void *state)
{
    const struct firefox *file = state;
    return file->has_version || file->has_tables;
}

static struct error *finish(void *state, const struct import_options *options, struct profile **out)
{
    struct firefox *file = state;
    struct profile *profile = file->run.profile;
    string_id product = file->parts.items[0]->product;
    if (product)
        profile_set_fact(profile, "product", profile_text(profile, product));
    profile->has_times = !file->stated.is_timeless;
    if (options->path)
        samply_symbols_load(file, options->path);
    TRY(firefox_add_rows(file));
    if (file->has_addresses)
        profile_set_fact(profile, RELATIVE_ADDRESSES_FACT, "saved as offsets from the start of each module");
    return timed_run_finish(&file->run, out);
}

const struct json_dialect firefox_dialect = {
    "Firefox and samply profiles", create, take_member, is_recognised, finish, destroy};

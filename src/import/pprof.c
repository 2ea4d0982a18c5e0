// profile.proto. Its fields come in any order, so a first pass only finds them.
#include "import/pprof.h"

#include "base/protobuf.h"
#include "import/folded_syntax.h"
#include "import/pprof_code.h"
#include "import/pprof_fields.h"
#include "import/printed_frames.h"
#include "import/sample_labels.h"
#include "import/slices.h"
#include "import/sum_columns.h"
#include "import/unpack.h"
#include "profile/builder.h"
#include "query/pattern.h"
#include "symbol/demangle.h"

#include <time.h>

enum { MOST_COMMENTS = 100, MOST_INLINED = 4096 };

// The messages of one field, which others refer to by an id.
struct messages {
    VECTOR(struct bytes) list;
    u64_vector ids;
    struct index index; // of those whose id is not their place plus one
};

struct named_function {
    string_id name, file;
    bool is_dropped;
};

struct location_frame {
    frame_id frame; // 0 until a sample needs it
    // A function that the file wants dropped takes all that it calls with it.
    bool ends_stack, is_dropped;
    uint8_t quality; // of a stack that starts with it
};

struct reader {
    struct profile *profile;
    struct bytes file;
    uint64_t numbers[PPROF_FIELDS];
    struct messages types, mappings, locations, functions;
    uint64_t period_type[PPROF_TYPE_FIELDS];
    u64_vector comments;
    u32_vector strings;
    VECTOR(struct named_function) named;
    VECTOR(struct location_frame) frames;
    struct pprof_code code;
    struct sample_labels labels;
    struct sum_columns columns;
    size_t first_type; // the one that becomes the first column
    u64_vector stack, values;
    VECTOR(struct bytes) lines;
    size_t dangling; // references to what the file does not have
    bool is_cut, is_inlined_too_deep;
};

static void reader_free(struct reader *reader)
{
    struct messages *all[] = {&reader->types, &reader->mappings, &reader->locations, &reader->functions};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        VECTOR_FREE(&all[i]->list);
        VECTOR_FREE(&all[i]->ids);
        index_free(&all[i]->index);
    }
    VECTOR_FREE(&reader->comments);
    VECTOR_FREE(&reader->strings);
    VECTOR_FREE(&reader->named);
    VECTOR_FREE(&reader->frames);
    VECTOR_FREE(&reader->stack);
    VECTOR_FREE(&reader->values);
    VECTOR_FREE(&reader->lines);
    pprof_code_free(&reader->code);
    sample_labels_free(&reader->labels);
    sum_columns_free(&reader->columns);
    profile_destroy(reader->profile);
}

static bool holds_message(uint64_t id)
{
    return id < PPROF_STRING || id == PPROF_PERIOD_TYPE;
}

static bool is_plausible(const struct wire_field *field)
{
    if (field->id >= PPROF_FIELDS || field->id == PPROF_COMMENT)
        return field->id < 2 * (uint64_t)PPROF_FIELDS;
    if ((field->type == WIRE_BYTES) != (holds_message(field->id) || field->id == PPROF_STRING))
        return false;
    struct cursor message = cursor_over(holds_message(field->id) ? field->bytes : (struct bytes){0});
    for (struct wire_field inner; wire_next(&message, &inner);)
        if (inner.id >= PPROF_FIELDS || (field->id == PPROF_SAMPLE_TYPE && inner.type != WIRE_NUMBER))
            return false;
    return !message.failed;
}

// The format has no signature, but its messages start with bytes that text seldom has.
bool pprof_recognise(struct bytes start)
{
    enum { ENOUGH_FIELDS = 16 };
    struct cursor file = cursor_over(start);
    size_t count = 0, strings = 0;
    bool is_telling = false;
    for (struct wire_field field; count < ENOUGH_FIELDS && wire_next(&file, &field); count++) {
        if (!is_plausible(&field) || (field.id == PPROF_STRING && !strings++ && field.bytes.size))
            return false;
        is_telling |= holds_message(field.id) ? field.bytes.size > 1 && *field.bytes.data < ' ' : strings > 1;
    }
    return is_telling;
}

static struct error *damaged(const struct reader *reader, const uint8_t *at, const char *what)
{
    return error_hint(error_new(ERROR_CORRUPT, "offset %zu: %s", (size_t)(at - reader->file.data), what),
                      "the pprof file is damaged; fetch or copy it again, as binary data");
}

// The place plus one of the message with that id, or 0.
static size_t find_message(const struct messages *messages, uint64_t id)
{
    if (id - 1 < messages->ids.count && messages->ids.items[id - 1] == id)
        return id;
    INDEX_PROBE (slot, &messages->index, hash_u64(id))
        if (messages->ids.items[slot->id - 1] == id)
            return slot->id;
    return 0;
}

static struct error *keep_message(struct reader *reader, struct messages *messages, struct bytes message)
{
    uint64_t numbers[2];
    if (!wire_read_numbers(message, numbers, COUNT_OF(numbers)))
        return damaged(reader, message.data, "a table's row cannot be read");
    uint64_t id = numbers[1];
    if (id != messages->list.count + 1 && !find_message(messages, id))
        index_add(&messages->index, hash_u64(id), (uint32_t)messages->list.count + 1);
    VECTOR_PUSH(&messages->list, message);
    VECTOR_PUSH(&messages->ids, id);
    return NULL;
}

static struct error *find_fields(struct reader *reader, const struct input *input)
{
    uint64_t counts[PPROF_FIELDS] = {0};
    struct messages *const tables[PPROF_FIELDS] = {[PPROF_SAMPLE_TYPE] = &reader->types,
                                                   [PPROF_MAPPING] = &reader->mappings,
                                                   [PPROF_LOCATION] = &reader->locations,
                                                   [PPROF_FUNCTION] = &reader->functions};
    struct cursor file = cursor_over(reader->file);
    struct wire_field field = {0};
    size_t end = 0;
    for (; wire_next(&file, &field); end = file.position) {
        const char *text = (const char *)field.bytes.data;
        if (field.id >= PPROF_FIELDS)
            continue;
        if (field.type != WIRE_BYTES && (holds_message(field.id) || field.id == PPROF_STRING))
            return damaged(reader, file.data + end, "a field has the wrong type");
        if (++counts[field.id] > UNPACK_FREE_ENTRIES)
            TRY(unpack_check_entries(input, counts[field.id]));
        if (tables[field.id])
            TRY(keep_message(reader, tables[field.id], field.bytes));
        else if (field.id == PPROF_STRING)
            VECTOR_PUSH(&reader->strings,
                        profile_add_string(reader->profile, text,
                                           strnlen(text, MIN(field.bytes.size, PROFILE_MAX_NAME_SIZE))));
        else if (field.id == PPROF_PERIOD_TYPE)
            wire_read_numbers(field.bytes, reader->period_type, PPROF_TYPE_FIELDS);
        else if (field.id == PPROF_COMMENT)
            wire_append_numbers(&field, &reader->comments);
        reader->numbers[field.id] = field.number;
    }
    if (file.failed && !field.id && file.position < file.size)
        return damaged(reader, file.data + end, "no field starts here");
    reader->is_cut = file.failed;
    return NULL;
}

static string_id string_at(struct reader *reader, uint64_t place)
{
    reader->dangling += place && place >= reader->strings.count;
    return place < reader->strings.count ? reader->strings.items[place] : 0;
}

static const char *text_at(struct reader *reader, uint64_t place)
{
    return profile_text(reader->profile, string_at(reader, place));
}

static size_t column_of_type(const struct reader *reader, size_t type)
{
    return type == reader->first_type ? 0 : type + (type < reader->first_type);
}

static void add_column(struct reader *reader, size_t type)
{
    uint64_t fields[PPROF_TYPE_FIELDS];
    wire_read_numbers(reader->types.list.items[type], fields, COUNT_OF(fields));
    sum_columns_add(&reader->columns, text_at(reader, fields[PPROF_TYPE_NAME]),
                    text_at(reader, fields[PPROF_TYPE_UNIT]));
}

// A type's first field, which stands where other messages have their id, is its name.
static size_t find_type(struct reader *reader, uint64_t name, size_t fallback)
{
    for (size_t type = 0; name && type < reader->types.ids.count; type++)
        if (string_at(reader, reader->types.ids.items[type]) == string_at(reader, name))
            return type;
    return fallback;
}

static struct error *read_types(struct reader *reader)
{
    size_t count = reader->types.list.count;
    if (count > SUM_MAX_COLUMNS)
        return error_new(ERROR_LIMIT, "it has %zu sample types, and the limit is %d", count, SUM_MAX_COLUMNS);
    if (!count)
        return error_hint(error_new(ERROR_CORRUPT, "it has no sample types"),
                          "the pprof file is empty or cut short; fetch or copy it again");
    // A count of samples is seldom what the file is about, so there the type that it prefers goes first.
    // So it does in Go's heap profiles, where to name none is to prefer the last.
    const char *first = text_at(reader, reader->types.ids.items[0]);
    bool is_heap = strcmp(first, "alloc_objects") == 0;
    if (is_heap || strcmp(first, "samples") == 0)
        reader->first_type = find_type(reader, reader->numbers[PPROF_DEFAULT_TYPE], is_heap ? count - 1 : 0);
    size_t sampled = find_type(reader, reader->period_type[PPROF_TYPE_NAME], count);
    reader->columns.sampled = sampled < count ? column_of_type(reader, sampled) + 1 : 0;
    add_column(reader, reader->first_type);
    for (size_t type = 0; type < count; type++)
        if (type != reader->first_type)
            add_column(reader, type);
    return NULL;
}

static void read_mappings(struct reader *reader)
{
    VECTOR_EACH (message, &reader->mappings.list) {
        uint64_t fields[PPROF_MAPPING_FIELDS];
        wire_read_numbers(*message, fields, COUNT_OF(fields));
        struct pprof_mapping mapping = {.start = fields[PPROF_MAPPING_START],
                                        .limit = fields[PPROF_MAPPING_LIMIT],
                                        .offset = fields[PPROF_MAPPING_OFFSET]};
        pprof_code_add_mapping(&reader->code, mapping, text_at(reader, fields[PPROF_MAPPING_FILE]),
                               text_at(reader, fields[PPROF_MAPPING_BUILD_ID]));
    }
}

// Go's "main.cold" would pass for a part of a C function.
static bool is_of_cpp_or_rust(const char *symbol)
{
    return symbol_is_mangled(symbol) || strstr(symbol, "::");
}

// A name that differs from the linker's has been made for people already.
static void read_functions(struct reader *reader)
{
    AUTO_FREE string_id *plain = NEW_ARRAY(string_id, reader->profile->strings.count);
    VECTOR_EACH (message, &reader->functions.list) {
        uint64_t fields[PPROF_FUNCTION_FIELDS];
        wire_read_numbers(*message, fields, COUNT_OF(fields));
        string_id name = string_at(reader, fields[PPROF_FUNCTION_NAME]);
        string_id system = string_at(reader, fields[PPROF_FUNCTION_SYSTEM_NAME]);
        if (system && (!name || name == system)) {
            struct string symbol = reader->profile->strings.items[system];
            struct bytes text = {(const uint8_t *)symbol.text, symbol.length};
            if (!plain[system])
                plain[system] =
                    is_of_cpp_or_rust(symbol.text) ? printed_name_add(reader->profile, text) : system;
            name = plain[system];
        }
        VECTOR_PUSH(&reader->named, {name, string_at(reader, fields[PPROF_FUNCTION_FILE]), false});
    }
}

static struct error *match_functions(struct reader *reader, const char *expression, bool *matches)
{
    struct shape names = {0};
    VECTOR_COVER(&names.labels, LABEL_HIDDEN);
    VECTOR_EACH (function, &reader->named) {
        struct string name = reader->profile->strings.items[function->name];
        struct call_label label = {.name = name.text, .module_name = "", .name_length = name.length};
        VECTOR_PUSH(&names.labels, label);
        VECTOR_PUSH(&names.labels, label);
    }
    AUTO_FREE char *whole = text_format("^(%s)$", expression);
    struct error *error =
        *expression ? pattern_match(&names, (struct pattern){.text = whole}, matches) : NULL;
    VECTOR_FREE(&names.labels);
    return error;
}

static void find_dropped_functions(struct reader *reader)
{
    const char *drop = text_at(reader, reader->numbers[PPROF_DROP_FRAMES]);
    if (!*drop)
        return;
    size_t label_count = LABEL_HIDDEN + 2 * reader->named.count;
    AUTO_FREE bool *dropped = NEW_ARRAY(bool, label_count);
    AUTO_FREE bool *kept = NEW_ARRAY(bool, label_count);
    struct error *error = match_functions(reader, drop, dropped);
    if (!error)
        error = match_functions(reader, text_at(reader, reader->numbers[PPROF_KEEP_FRAMES]), kept);
    if (error)
        profile_add_note(reader->profile, "The frames that the file wants dropped are kept: %s.",
                         error->message);
    for (size_t i = 0; !error && i < reader->named.count; i++)
        reader->named.items[i].is_dropped = dropped[LABEL_HIDDEN + 2 * i] && !kept[LABEL_HIDDEN + 2 * i];
    error_free(error);
}

static size_t follow(struct reader *reader, const struct messages *messages, uint64_t id)
{
    size_t place = id ? find_message(messages, id) : 0;
    reader->dangling += id && !place;
    return place;
}

// A location's lines are innermost first.
static site_id read_lines(struct reader *reader, const struct pprof_mapping *mapping,
                          struct location_frame *out)
{
    site_id site = 0;
    for (size_t i = reader->lines.count; i--;) {
        uint64_t line[PPROF_LINE_FIELDS];
        wire_read_numbers(reader->lines.items[i], line, COUNT_OF(line));
        size_t place = follow(reader, &reader->functions, line[PPROF_LINE_FUNCTION]);
        struct named_function function = place ? reader->named.items[place - 1] : (struct named_function){0};
        if (!function.name)
            continue;
        if (function.is_dropped && !out->ends_stack) {
            out->ends_stack = true;
            out->is_dropped = !site;
            if (site)
                break;
        }
        site = pprof_code_site(&reader->code, mapping, function.name, function.file, line[PPROF_LINE_NUMBER],
                               site);
    }
    return site;
}

static void read_location(struct reader *reader, struct bytes bytes, struct location_frame *out)
{
    struct profile *profile = reader->profile;
    uint64_t fields[PPROF_LOCATION_FIELDS] = {0};
    struct cursor message = cursor_over(bytes);
    reader->lines.count = 0;
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.id == PPROF_LOCATION_LINE)
            VECTOR_PUSH(&reader->lines, field.bytes);
        else if (field.id < COUNT_OF(fields))
            fields[field.id] = field.number;
    reader->is_inlined_too_deep |= reader->lines.count > MOST_INLINED;
    size_t place = follow(reader, &reader->mappings, fields[PPROF_LOCATION_MAPPING]);
    struct pprof_mapping *mapping = place ? &reader->code.mappings.items[place - 1] : NULL;
    site_id site = read_lines(reader, mapping, out);
    if (!site && fields[PPROF_LOCATION_ADDRESS]) {
        out->frame = pprof_code_frame_at(&reader->code, mapping, fields[PPROF_LOCATION_ADDRESS]);
        return;
    }
    if (!site)
        site = pprof_code_site(&reader->code, mapping, profile_add_text(profile, UNKNOWN_NAME), 0, 0, 0);
    out->frame = profile_add_frame(profile, (struct frame){.site = site});
    struct function function = profile->functions.items[profile->sites.items[site].function];
    struct string name = profile->strings.items[function.name];
    if (function.kind == CODE_MARKER)
        out->quality =
            (uint8_t)folded_marker_quality((struct bytes){(const uint8_t *)name.text, name.length});
}

static void make_stack(struct reader *reader, struct sample *sample)
{
    bool has_kept = false; // until then nothing is dropped, or nothing would be left
    for (size_t i = reader->stack.count; i--;) {
        size_t place = follow(reader, &reader->locations, reader->stack.items[i]);
        struct location_frame *location = &reader->frames.items[place];
        if (UNLIKELY(!location->frame))
            read_location(reader, place ? reader->locations.list.items[place - 1] : (struct bytes){0},
                          location);
        if (has_kept && location->is_dropped)
            break;
        if (!sample->stack)
            sample->quality = location->quality;
        sample->stack = profile_add_stack(reader->profile, sample->stack, location->frame);
        if (has_kept && location->ends_stack)
            break;
        has_kept |= !location->ends_stack;
    }
}

static bool read_label(struct reader *reader, struct bytes message)
{
    uint64_t fields[PPROF_LABEL_FIELDS];
    bool is_whole = wire_read_numbers(message, fields, COUNT_OF(fields));
    struct sample_label label = {text_at(reader, fields[PPROF_LABEL_KEY]),
                                 fields[PPROF_LABEL_TEXT] ? text_at(reader, fields[PPROF_LABEL_TEXT]) : NULL,
                                 (int64_t)fields[PPROF_LABEL_NUMBER]};
    if (*label.key)
        VECTOR_PUSH(&reader->labels.list, label);
    return is_whole;
}

static struct error *read_sample(struct reader *reader, struct bytes bytes)
{
    struct cursor message = cursor_over(bytes);
    reader->stack.count = reader->values.count = 0;
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.id == PPROF_SAMPLE_LOCATION || field.id == PPROF_SAMPLE_VALUE)
            message.failed = !wire_append_numbers(&field, field.id == PPROF_SAMPLE_VALUE ? &reader->values
                                                                                         : &reader->stack);
        else if (field.id == PPROF_SAMPLE_LABEL)
            message.failed = !read_label(reader, field.bytes);
    if (message.failed)
        return damaged(reader, bytes.data, "a sample cannot be read");
    if (reader->values.count != reader->types.list.count)
        return damaged(reader, bytes.data, "a sample does not have one value for each sample type");
    if (reader->stack.count > PROFILE_MAX_DEPTH)
        return error_new(ERROR_LIMIT, "offset %zu: a stack is deeper than %d frames",
                         (size_t)(bytes.data - reader->file.data), PROFILE_MAX_DEPTH);
    struct sample sample = {.cpu = NO_CPU};
    if (reader->labels.list.count)
        sample_labels_apply(&reader->labels, &sample);
    make_stack(reader, &sample);
    if (reader->is_inlined_too_deep)
        return error_new(ERROR_LIMIT, "a location has more than %d inlined calls", MOST_INLINED);
    for (size_t type = 0; type < reader->values.count; type++)
        sum_columns_put(&reader->columns, column_of_type(reader, type), sample,
                        (double)(int64_t)reader->values.items[type]);
    return NULL;
}

static void describe(struct reader *reader)
{
    struct profile *profile = reader->profile;
    profile->duration = MAX((int64_t)reader->numbers[PPROF_DURATION], 0);
    time_t start = (int64_t)reader->numbers[PPROF_TIME] / SECOND;
    char date[40];
    struct tm parts;
    if (start > 0 && strftime(date, sizeof date, "%F %T UTC", gmtime_r(&start, &parts)))
        profile_set_fact(profile, "started", date);
    CLEANUP(buffer_free) byte_buffer comments = {0};
    for (size_t i = 0; i < MIN(reader->comments.count, MOST_COMMENTS); i++) {
        const char *comment = text_at(reader, reader->comments.items[i]);
        uint64_t lost;
        if (strncmp(comment, PPROF_NOTE_PREFIX, strlen(PPROF_NOTE_PREFIX)) == 0)
            profile_add_note(profile, "%s", comment + strlen(PPROF_NOTE_PREFIX));
        else if (strncmp(comment, PPROF_LOST_PREFIX, strlen(PPROF_LOST_PREFIX)) == 0 &&
                 slice_number(slice_of(comment + strlen(PPROF_LOST_PREFIX)), 10, &lost))
            profile->lost += lost; // pprof joins the comments of the files that it merges
        else
            buffer_format(&comments, "%s%.1000s", comments.count ? "; " : "", comment);
    }
    VECTOR_PUSH(&comments, 0);
    if (*comments.items)
        profile_set_fact(profile, "comments", (const char *)comments.items);
    if (reader->is_cut || reader->dangling)
        profile_add_note(profile, "The pprof file is cut short%s.%s", reader->is_cut ? "" : " or damaged",
                         reader->dangling
                             ? " Some of the names and places that its samples refer to are missing."
                             : " Samples may be missing.");
}

struct error *pprof_read(struct input *input, const struct import_options *options, struct profile **out)
{
    struct profile *profile = profile_create("pprof");
    CLEANUP(reader_free)
    struct reader reader = {.profile = profile,
                            .file = input_all(input),
                            .code = {.profile = profile, .symbol_paths = &options->symbols},
                            .labels.profile = profile,
                            .columns.profile = profile};
    TRY(find_fields(&reader, input));
    TRY(read_types(&reader));
    read_mappings(&reader);
    read_functions(&reader);
    find_dropped_functions(&reader);
    VECTOR_COVER(&reader.frames, reader.locations.list.count + 1);
    struct cursor file = cursor_over(reader.file);
    for (struct wire_field field; wire_next(&file, &field);)
        if (field.id == PPROF_SAMPLE)
            TRY(read_sample(&reader, field.bytes));
    describe(&reader);
    pprof_code_finish(&reader.code);
    sum_columns_finish(&reader.columns);
    profile_finish(profile);
    *out = profile;
    reader.profile = NULL;
    return NULL;
}

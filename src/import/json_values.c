#include "import/json_values.h"

#include "import/folded_syntax.h"
#include "import/printed_frames.h"
#include "import/slices.h"
#include "json/answer.h"

#include <math.h>
#include <strings.h>

string_id add_token_text(struct profile *profile, struct json_token token)
{
    return profile_add_string(profile, token.text,
                              strnlen(token.text, MIN(token.size, PROFILE_MAX_NAME_SIZE)));
}

struct json_token token_of_text(const struct profile *profile, string_id text)
{
    struct string string = profile->strings.items[text];
    return (struct json_token){string.text, string.length, JSON_TEXT};
}

void note_unweighed(struct profile *profile, size_t count)
{
    if (count)
        profile_add_note(
            profile,
            "Samples left out because their weight or time is missing, or the weight is negative: %zu.",
            count);
}

void note_untimed(struct profile *profile, size_t count)
{
    if (count)
        profile_add_note(
            profile, "Samples whose times are missing: %zu. They are taken to follow at the usual interval.",
            count);
}

bool time_from(double nanoseconds, int64_t *out)
{
    if (!(fabs(nanoseconds) < 0x1p61))
        return false;
    *out = (int64_t)(nanoseconds + (nanoseconds < 0 ? -0.5 : 0.5));
    return true;
}

uint64_t id_key(struct json_token token)
{
    bool has_fraction = token.size > 2 && memcmp(token.text + token.size - 2, ".0", 2) == 0;
    return hash_bytes_64(token.text, token.size - (has_fraction && !isnan(json_to_number(token)) ? 2 : 0), 0);
}

frame_id add_named_frame(struct profile *profile, struct named_frame frame)
{
    struct string text = profile->strings.items[frame.name];
    if (text.text[0] == '[' && !frame.kind && !frame.module &&
        folded_marker_quality((struct bytes){(const uint8_t *)text.text, text.length}))
        frame.kind = CODE_MARKER;
    string_id name = frame.name ? frame.name : profile_add_text(profile, "(anonymous)");
    function_id function = profile_add_function(profile, (struct function){name, frame.module, frame.kind});
    struct site site = {function, frame.file, frame.line, .inlined = frame.is_inlined};
    return profile_add_frame(profile, (struct frame){.site = profile_add_site(profile, site)});
}

module_id add_module_at(struct profile *profile, string_id path)
{
    return path ? profile_add_module(profile, (struct module){module_name_of(profile, path), .path = path})
                : 0;
}

string_id add_native_name(struct profile *profile, const char *symbol)
{
    return printed_name_add(profile, (struct bytes){(const uint8_t *)symbol, strlen(symbol)});
}

enum code_kind code_kind_named(struct json_token name)
{
    static const char *const names[] = {
        [CODE_PROGRAM] = "program", [CODE_LIBRARY] = "library", [CODE_KERNEL] = "kernel",
        [CODE_JIT] = "jit",         [CODE_MARKER] = "marker",
    };
    for (enum code_kind kind = CODE_PROGRAM; kind < COUNT_OF(names); kind++)
        if (name.size == strlen(names[kind]) && strncasecmp(name.text, names[kind], name.size) == 0)
            return kind;
    return CODE_UNKNOWN;
}

enum unit unit_named(struct json_token name)
{
    return json_is(name, unit_name(UNIT_NANOSECONDS)) ? UNIT_NANOSECONDS
           : json_is(name, unit_name(UNIT_BYTES))     ? UNIT_BYTES
                                                      : UNIT_COUNT;
}

bool take_frame_origin(struct named_frame *frame, struct profile *profile, struct json_reader *json,
                       struct json_token key)
{
    if (json_is(key, "module")) {
        string_id name = take_text(profile, json);
        frame->module = name ? profile_add_module(profile, (struct module){.name = name}) : 0;
        frame->has_origin = true;
    } else if (json_is(key, "kind")) {
        frame->kind = code_kind_named(json_take(json));
    } else if (json_is(key, "inlined")) {
        frame->is_inlined = json_is(json_take(json), "true");
    } else {
        return false;
    }
    return true;
}

frame_id add_script_frame(struct profile *profile, struct named_frame frame, uint32_t first_line)
{
    const char *url = profile_text(profile, frame.file);
    if (!frame.has_origin && strncmp(url, "file:///", 8) == 0) // as a path, so that its source can be shown
        frame.file = profile_add_text(profile, url + (url[8] && url[9] == ':' ? 8 : 7));
    if (!frame.has_origin)
        frame.module = add_module_at(profile, frame.file);
    if (!frame.name && frame.module) {
        const char *script = profile_text(profile, profile->modules.items[frame.module].name);
        AUTO_FREE char *name = text_format("(anonymous %.255s:%u)", script, first_line);
        frame.name = profile_add_text(profile, name);
    }
    return add_named_frame(profile, frame);
}

uint16_t add_measure_named(struct profile *profile, string_id name)
{
    static const struct {
        const char *name;
        enum unit unit;
    } own[] = {
        {"cpu", UNIT_NANOSECONDS},  {"wall", UNIT_NANOSECONDS}, {"wait", UNIT_NANOSECONDS},
        {"lock", UNIT_NANOSECONDS}, {"alloc", UNIT_BYTES},      {"peak", UNIT_BYTES},
        {"live", UNIT_BYTES},       {"bytes", UNIT_BYTES},
    };
    const char *text = profile_text(profile, name);
    struct measure measure = {name, UNIT_COUNT, .period = strcmp(text, "samples") == 0};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strcmp(text, own[i].name) == 0)
            measure.unit = own[i].unit;
    return profile_add_measure(profile, measure);
}

struct error *check_measure_count(const struct profile *profile)
{
    enum { MOST = 1024 };
    if (profile->measures.count < MOST)
        return NULL;
    return error_hint(error_new(ERROR_LIMIT, "it has %d measures or more", MOST),
                      "check that the names of its samples say what was counted, and not where");
}

void notice_stated_measure(struct stated_measure *stated, struct profile *profile, struct json_reader *json,
                           struct json_token key)
{
    json_peek(json);
    struct json_token value = *json->next;
    if (json_is(key, "measure"))
        stated->name = add_token_text(profile, value);
    else if (json_is(key, "measureUnit"))
        stated->unit = unit_named(value);
    else if (json_is(key, "period"))
        stated->period = json_to_number(value);
    else if (json_is(key, "timeless"))
        stated->is_timeless = json_is(value, "true");
}

uint16_t add_stated_measure(struct profile *profile, const struct stated_measure *stated)
{
    double period = is_weight(stated->period) && stated->period > 0x1p-30 ? stated->period : 0;
    uint16_t id = profile_add_measure(profile, (struct measure){stated->name, stated->unit, period});
    if (profile->measures.items[id].period != period)
        profile->measures.items[id].period = 0;
    return id;
}

enum { MOST_NOTES = 1000, LONGEST_NOTE = 16 * KIB };

void stated_gaps_add_note(struct stated_gaps *gaps, struct json_token note)
{
    if (note.kind != JSON_TEXT || !note.size)
        return;
    if (gaps->notes.count == MOST_NOTES)
        gaps->has_more_notes = true;
    else
        VECTOR_PUSH(&gaps->notes, text_format("%.*s%s", (int)MIN(note.size, LONGEST_NOTE), note.text,
                                              note.size > LONGEST_NOTE ? "…" : ""));
}

void stated_gaps_set_lost(struct stated_gaps *gaps, struct json_token count)
{
    uint64_t lost;
    if (slice_number((struct bytes){(const uint8_t *)count.text, count.size}, 10, &lost))
        gaps->lost = lost;
}

void stated_gaps_apply(const struct stated_gaps *gaps, struct profile *profile)
{
    size_t added = 0;
    for (; added < gaps->notes.count && profile->notes.count < MOST_NOTES; added++)
        profile_add_note(profile, "%s", gaps->notes.items[added]);
    if (gaps->has_more_notes || added < gaps->notes.count)
        profile_add_note(profile, "The file has more notes than these.");
    profile->lost = MAX(profile->lost, gaps->lost);
}

void stated_gaps_free(struct stated_gaps *gaps)
{
    VECTOR_FREE_ALL(&gaps->notes);
}

// The JSON of wick bench and of <wick/bench.h>: a profile with readings and no samples.
#include "import/json_dialect.h"
#include "import/json_values.h"
#include "query/benchmarks.h"

struct results {
    struct profile *profile;
};

static void *create(void)
{
    struct results *results = NEW(struct results);
    results->profile = profile_create("benchmark");
    return results;
}

static void destroy(void *state)
{
    struct results *results = state;
    profile_destroy(results->profile);
    free(results);
}

static string_id take_string(struct profile *profile, struct json_reader *json)
{
    struct json_token token = json_take(json);
    return token.kind == JSON_TEXT ? add_token_text(profile, token) : 0;
}

static void take_number(struct profile *profile, struct json_reader *json, struct iteration_reading like)
{
    like.number = json_take_number(json);
    if (is_weight(like.number))
        VECTOR_PUSH(&profile->readings, like);
}

static void take_numbers(struct profile *profile, struct json_reader *json, struct iteration_reading like)
{
    JSON_ITEMS (json)
        take_number(profile, json, like);
}

static void take_series(struct profile *profile, struct json_reader *json)
{
    size_t first = profile->readings.count;
    struct iteration_reading like = {0};
    JSON_MEMBERS (key, json)
        if (json_is(key, "name")) {
            like.quantity = take_string(profile, json);
        } else if (json_is(key, "unit")) {
            like.unit = (uint8_t)unit_named(json_take(json));
        } else if (json_is(key, "values")) {
            take_numbers(profile, json, like);
        } else {
            json_skip(json);
        }
    for (size_t i = first; i < profile->readings.count; i++) {
        profile->readings.items[i].quantity = like.quantity;
        profile->readings.items[i].unit = like.unit;
    }
}

static struct iteration_reading time_in(struct profile *profile, enum phase phase)
{
    return (struct iteration_reading){0, profile_add_text(profile, READING_TIME), (uint8_t)phase,
                                      UNIT_NANOSECONDS, 0};
}

static void take_result(struct profile *profile, struct json_reader *json, size_t number)
{
    size_t first = profile->readings.count;
    string_id name = 0, command = 0;
    JSON_MEMBERS (key, json)
        if (json_is(key, "name"))
            name = take_string(profile, json);
        else if (json_is(key, "command"))
            command = take_string(profile, json);
        else if (json_is(key, "first_ns"))
            take_number(profile, json, time_in(profile, PHASE_FIRST));
        else if (json_is(key, "pilot_ns"))
            take_numbers(profile, json, time_in(profile, PHASE_PILOT));
        else if (json_is(key, "warmup_ns"))
            take_numbers(profile, json, time_in(profile, PHASE_WARMUP));
        else if (json_is(key, "times_ns"))
            take_numbers(profile, json, time_in(profile, PHASE_ACTUAL));
        else if (json_is(key, "readings"))
            JSON_ITEMS (json)
                take_series(profile, json);
        else
            json_skip(json);
    AUTO_FREE char *numbered = text_format("benchmark %zu", number);
    name = name ? name : command ? command : profile_add_text(profile, numbered);
    for (size_t i = first; i < profile->readings.count; i++)
        profile->readings.items[i].benchmark = name;
}

static bool take_member(void *state, struct json_reader *json, struct json_token key, bool is_shared)
{
    struct profile *profile = ((struct results *)state)->profile;
    const char *fact = json_is(key, TIMINGS_FACT)    ? TIMINGS_FACT
                       : json_is(key, STOPPING_FACT) ? STOPPING_FACT
                                                     : NULL;
    if (is_shared)
        return false;
    if (fact) {
        string_id value = take_string(profile, json);
        if (value)
            profile_set_fact(profile, fact, profile_text(profile, value));
    } else if (json_is(key, "complete")) {
        if (json_is(json_take(json), "false"))
            profile_add_note(profile, "The benchmark did not finish.");
    } else if (json_is(key, "results")) {
        size_t number = 0;
        JSON_ITEMS (json)
            take_result(profile, json, ++number);
    } else {
        return false;
    }
    return true;
}

static bool is_recognised(const void *state)
{
    return ((const struct results *)state)->profile->readings.count;
}

static struct error *finish(void *state, const struct import_options *options, struct profile **out)
{
    struct results *results = state;
    (void)options;
    *out = results->profile;
    results->profile = NULL;
    return NULL;
}

const struct json_dialect benchmark_dialect = {.name = "wick bench's results",
                                               .create = create,
                                               .take_member = take_member,
                                               .is_recognised = is_recognised,
                                               .finish = finish,
                                               .destroy = destroy};

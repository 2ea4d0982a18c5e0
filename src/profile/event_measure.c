#include "profile/event_measure.h"

#include "profile/builder.h"

#define SAMPLE_COUNT_FACT "counts"

static bool is_kind_of_core(const char *pmu)
{
    static const char *const prefixes[] = {"cpu_core/", "cpu_atom/", "cpu_lowpower/",
                                           "armv8_",    "armv9_",    "apple_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(pmu, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool is_modifiers(const char *text)
{
    return !text[strspn(text, "ukhIGHpPSDWeb")];
}

// Whether the terms up to the next slash only say how to sample, as in "cycles/period=1000,call-graph=no/".
static bool is_about_sampling(const char *terms)
{
    static const char *const known[] = {"period=", "freq=", "call-graph=", "stack-size=", "max-stack="};
    for (;; terms++) {
        size_t i = 0;
        while (i < COUNT_OF(known) && strncmp(terms, known[i], strlen(known[i])) != 0)
            i++;
        terms += strcspn(terms, ",/");
        if (i == COUNT_OF(known) || *terms != ',')
            return i < COUNT_OF(known);
    }
}

char *event_measure_name(const char *event)
{
    const char *open = strchr(event, '/'), *close = open ? strchr(open + 1, '/') : NULL;
    const char *start = event, *colon = strrchr(event, ':');
    const char *end = colon && is_modifiers(colon + 1) ? colon : event + strlen(event);
    const char *modifiers = end + (*end == ':');
    // The same raw code may mean another thing on another kind of core.
    if (close && is_kind_of_core(event) && !memchr(open, '=', (size_t)(close - open))) {
        start = open + 1;
        end = start + strcspn(start, ":/");
        modifiers = end + 1;
    } else if (close && is_about_sampling(open + 1)) {
        end = open;
        modifiers = close + 1;
    } else if (close) {
        return text_copy(event);
    }
    byte_buffer name = {0};
    buffer_append(&name, start, (size_t)(end - start));
    for (size_t bare = name.count; *modifiers; modifiers++)
        if (!strchr("pP/:", *modifiers))
            buffer_format(&name, "%s%c", name.count == bare ? ":" : "", *modifiers);
    VECTOR_PUSH(&name, 0);
    return (char *)name.items;
}

static bool is_clock(const char *name)
{
    size_t length = strcspn(name, ":/");
    return (length == strlen("cpu-clock") && strncmp(name, "cpu-clock", length) == 0) ||
           (length == strlen("task-clock") && strncmp(name, "task-clock", length) == 0);
}

uint16_t profile_add_event_measure(struct profile *profile, const char *event, double period)
{
    AUTO_FREE char *name = event_measure_name(event);
    enum unit unit = is_clock(name) || strcmp(name, "offcpu-time") == 0 ? UNIT_NANOSECONDS : UNIT_COUNT;
    uint16_t id =
        profile_add_measure(profile, (struct measure){profile_add_text(profile, name), unit, period});
    if (profile->measures.items[id].period != period)
        profile->measures.items[id].period = 0;
    return id;
}

void profile_mark_as_sums(struct profile *profile)
{
    profile_set_fact(profile, SAMPLE_COUNT_FACT, "each row of the source is a sum, and counts as one sample");
}

bool profile_is_of_sums(const struct profile *profile)
{
    return profile_fact(profile, SAMPLE_COUNT_FACT);
}

bool profile_is_from_perf(const struct profile *profile)
{
    const char *recorder = profile_fact(profile, "recorder");
    return recorder && strcmp(recorder, PERF_RECORDER) == 0;
}

bool profile_is_from_etw(const struct profile *profile)
{
    const char *recorder = profile_fact(profile, "recorder");
    return recorder && strcmp(recorder, ETW_RECORDER) == 0;
}

bool profile_is_from_providers(const struct profile *profile)
{
    const char *recorder = profile_fact(profile, "recorder");
    return profile_is_from_etw(profile) || (recorder && strcmp(recorder, EVENTPIPE_RECORDER) == 0);
}

uint64_t profile_lost_samples(const struct profile *profile)
{
    return profile_is_from_providers(profile) ? 0 : profile->lost;
}

void profile_set_count(struct profile *profile, const char *key, uint64_t count)
{
    AUTO_FREE char *number = text_format("%llu", (unsigned long long)count);
    if (count)
        profile_set_fact(profile, key, number);
}

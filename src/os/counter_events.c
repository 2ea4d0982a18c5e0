#include "os/counter_events.h"

#include "os/event_catalog.h"
#include "os/event_syntax.h"
#include "os/generic_events.h"
#include "os/tracepoints.h"
#include "os/vendor_events.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>

enum { ARM_OWN_CODES = 0xc0 }; // from here on, each model of core gives codes its own meaning

static struct counter_event *new_event(struct counter_events *events, const struct event_word *word,
                                       const char *key)
{
    VECTOR_PUSH(&events->list, {.name = text_copy(word->name),
                                .key = text_copy(key),
                                .unit = text_copy(""),
                                .scale = 1,
                                .period = word->period,
                                .frequency = word->frequency,
                                .group = word->group,
                                .has_mode = strpbrk(word->modifiers, "ukh"),
                                .has_precision = strchr(word->modifiers, 'p')});
    return &VECTOR_LAST(&events->list);
}

static void replace_text(char **text, char *with)
{
    free(*text);
    *text = with;
}

static void add_part(struct counter_event *event, const struct event_word *word, const struct pmu *pmu,
                     struct perf_event_attr attributes)
{
    const char *letters = word->modifiers;
    attributes.size = sizeof attributes;
    if (strpbrk(letters, "ukh")) {
        attributes.exclude_user = !strchr(letters, 'u');
        attributes.exclude_kernel = !strchr(letters, 'k');
        attributes.exclude_hv = !strchr(letters, 'h');
    }
    event->has_mode |=
        attributes.exclude_user || attributes.exclude_kernel; // libpfm4 has its own, as in :k=0
    attributes.exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
    attributes.exclude_guest = strchr(letters, 'H') && !strchr(letters, 'G');
    attributes.exclude_idle = !!strchr(letters, 'I');
    attributes.pinned = !!strchr(letters, 'D');
    for (; *letters; letters++)
        if (*letters == 'p' && attributes.precise_ip < MOST_PRECISE)
            attributes.precise_ip++;
    VECTOR_PUSH(&event->parts, {attributes, pmu});
}

static struct error *add_encoded(struct counter_event *event, const struct event_word *word,
                                 const struct pmu *pmu, const char *terms)
{
    struct perf_event_attr attributes = {0};
    struct pmu_reading reading = {0};
    struct error *error = pmu_encode(pmu, terms, &attributes, &reading);
    if (reading.unit)
        replace_text(&event->unit, reading.unit);
    event->scale = reading.scale;
    add_part(event, word, pmu, attributes);
    return error;
}

// Linux takes a PMU's type in the upper half of a generic event's config, but on Arm only since 6.6.
static struct error *add_generic_part(struct counter_event *event, const struct event_word *word,
                                      const struct generic_event *generic, const struct pmu *core,
                                      bool is_hybrid)
{
    if (is_hybrid && generic->arm_name && pmu_has_event(core, generic->arm_name))
        return add_encoded(event, word, core, generic->arm_name);
    uint64_t kind = is_hybrid ? (uint64_t)core->type << PERF_PMU_TYPE_SHIFT : 0;
    add_part(event, word, core,
             (struct perf_event_attr){.type = generic->type, .config = generic->config | kind});
    return NULL;
}

static struct error *add_generic(struct counter_events *events, const struct event_word *word,
                                 const struct generic_event *generic)
{
    struct counter_event *event = new_event(events, word, generic->name);
    event->nature = generic->nature;
    if (generic->nature == COUNTER_CLOCK)
        replace_text(&event->unit, text_copy("ns"));
    if (generic->type != PERF_TYPE_SOFTWARE) {
        pmus_load(&events->pmus);
        VECTOR_EACH (pmu, &events->pmus.list)
            if (pmu->kind == PMU_CORE)
                TRY(add_generic_part(event, word, generic, pmu, events->pmus.core_count > 1));
    }
    if (!event->parts.count)
        add_part(event, word, NULL,
                 (struct perf_event_attr){.type = generic->type, .config = generic->config});
    return NULL;
}

static void add_raw(struct counter_events *events, struct counter_event *event, const struct event_word *word,
                    struct perf_event_attr attributes)
{
    VECTOR_EACH (pmu, &events->pmus.list) {
        attributes.type = pmu->type;
        if (pmu->kind == PMU_CORE)
            add_part(event, word, pmu, attributes);
    }
    attributes.type = PERF_TYPE_RAW;
    if (!events->pmus.core_count)
        add_part(event, word, NULL, attributes);
}

// mem:ADDRESS[/LENGTH][:ACCESS]
static struct error *add_breakpoint(struct counter_events *events, const struct event_word *word)
{
    char *rest = word->base + strlen(BREAKPOINT_PREFIX);
    bool has_address = isdigit((unsigned char)*rest);
    errno = 0;
    struct perf_event_attr attributes = {.type = PERF_TYPE_BREAKPOINT, .bp_addr = strtoull(rest, &rest, 0)};
    bool has_length = *rest == '/';
    if (has_length)
        attributes.bp_len = strtoull(rest + 1, &rest, 10);
    const char *access = *rest == ':' ? rest + 1 : *rest ? "" : "rw";
    attributes.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                         (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
                         (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
    if (!has_address || errno || !*access || access[strspn(access, "rwx")] ||
        (has_length && (!attributes.bp_len || attributes.bp_len > HW_BREAKPOINT_LEN_8)))
        return error_hint(
            error_new(ERROR_USAGE, "'%s' is no breakpoint", word->base),
            "Write mem:ADDRESS[/BYTES][:ACCESS], with 1 to 8 bytes and r, w or x: mem:0x404028/8:w");
    if (!has_length)
        attributes.bp_len = attributes.bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    add_part(new_event(events, word, word->base), word, NULL, attributes);
    return NULL;
}

// Instances of one unit add up, and so do kinds of core. Different units do not.
static bool add_up(const struct pmu *a, const struct pmu *b)
{
    return (a->kind == PMU_CORE && b->kind == PMU_CORE) || strcmp(a->family, b->family) == 0;
}

// Adds a part for `pmu` to the event from `first` on that it belongs with, or to a new one.
static struct error *add_to_family(struct counter_events *events, size_t first, const struct event_word *word,
                                   const struct pmu *pmu, const char *terms)
{
    const struct generic_event *generic = pmu->kind == PMU_CORE ? generic_event_find(terms) : NULL;
    struct counter_event *event = NULL;
    for (size_t i = first; i < events->list.count; i++)
        if (add_up(events->list.items[i].parts.items->pmu, pmu))
            event = &events->list.items[i];
    if (!event) {
        AUTO_FREE char *key = text_format("%s/%s/", pmu->family, terms);
        event = new_event(events, word, generic ? generic->name : pmu->kind == PMU_CORE ? terms : key);
    }
    if (generic && generic->type != PERF_TYPE_SOFTWARE && !pmu_has_event(pmu, terms))
        return add_generic_part(event, word, generic, pmu, events->pmus.core_count > 1);
    return add_encoded(event, word, pmu, terms);
}

static void name_by_family(struct counter_events *events, size_t first, const struct event_word *word)
{
    for (size_t i = first; events->list.count > first + 1 && i < events->list.count; i++)
        replace_text(&events->list.items[i].name,
                     text_format("%s%s", events->list.items[i].key, word->modifiers));
}

static struct error *add_pmu_terms(struct counter_events *events, const struct event_word *word)
{
    size_t first = events->list.count;
    VECTOR_EACH (pmu, &events->pmus.list)
        if (pmu_is_named(pmu, word->base))
            TRY(error_wrap(add_to_family(events, first, word, pmu, word->terms), "%s", word->name));
    name_by_family(events, first, word);
    if (events->list.count > first)
        return NULL;
    AUTO_FREE char *key = text_format("%s/%s/", word->base, word->terms);
    // A unit that other machines have is no slip of the pen.
    if (fnmatch("@(cpu|cpu_core|cpu_atom|msr|power|imc*|cstate_*|uncore_*|amd_*|arm_*|armv[89]_*)",
                word->base, FNM_EXTMATCH) != 0)
        return event_catalog_unknown(&events->pmus, key);
    new_event(events, word, key);
    return NULL;
}

// The core's event is meant if a unit has one of the same name.
static struct error *add_alias(struct counter_events *events, const struct event_word *word)
{
    size_t first = events->list.count;
    for (int wants_core = 1; wants_core >= 0 && events->list.count == first; wants_core--)
        VECTOR_EACH (pmu, &events->pmus.list)
            if ((pmu->kind == PMU_CORE) == wants_core && pmu_has_event(pmu, word->base))
                TRY(add_to_family(events, first, word, pmu, word->base));
    name_by_family(events, first, word);
    return NULL;
}

static const struct pmu *pmu_of_type(const struct pmus *pmus, uint32_t type)
{
    VECTOR_EACH (pmu, &pmus->list)
        if (pmu->type == type)
            return pmu;
    return NULL;
}

static const struct pmu *core_of_first_cpu(const struct pmus *pmus)
{
    VECTOR_EACH (pmu, &pmus->list)
        if (pmu->kind == PMU_CORE && u32_vector_has(&pmu->cpus, 0))
            return pmu;
    return NULL;
}

static bool add_vendor_event(struct counter_events *events, const struct event_word *word)
{
    vendor_encodings encodings = {0};
    vendor_events_encode(word->base, &encodings);
    if (!encodings.count)
        return false;
    struct counter_event *event = new_event(events, word, word->base);
    VECTOR_EACH (encoding, &encodings) {
        const struct pmu *pmu = pmu_of_type(&events->pmus, encoding->type);
        bool is_raw = !pmu && encoding->type == PERF_TYPE_RAW;
        if (is_raw && encoding->config >= ARM_OWN_CODES) // the library knows only the first CPU's model
            pmu = core_of_first_cpu(&events->pmus);
        if (is_raw && !pmu)
            add_raw(events, event, word, *encoding);
        else if (pmu)
            add_part(event, word, pmu, *encoding);
    }
    VECTOR_FREE(&encodings);
    return true;
}

static struct error *add_tracepoint(struct counter_events *events, const struct event_word *word,
                                    const char *name)
{
    uint32_t id = 0;
    TRY(tracepoint_id(name, &id));
    struct counter_event *event = new_event(events, word, name);
    replace_text(&event->name, text_format("%s%s%s", name, *word->modifiers ? ":" : "", word->modifiers));
    // Those of system calls and uprobes fire with the program's registers.
    bool is_in_user_mode = fnmatch("@(syscalls|uprobes|probe_*|sdt_*):*", name, FNM_EXTMATCH) == 0;
    event->nature = is_in_user_mode ? COUNTER_PLAIN : COUNTER_KERNEL_ONLY;
    add_part(event, word, NULL, (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id});
    return NULL;
}

static void note_name(void *names, const char *name)
{
    VECTOR_PUSH((text_vector *)names, text_copy(name));
}

static struct error *choose_tracepoints(struct counter_events *events, const struct event_word *word)
{
    AUTO_FREE char *choice = text_format("%s/%" PRIu64, word->base, MAX(word->period, 1));
    if (*word->modifiers)
        return error_new(ERROR_USAGE, "%s: a recorded tracepoint takes no modifiers", word->name);
    return tracepoints_choose(events->tracepoints, choice);
}

static struct error *add_tracepoints(struct counter_events *events, const struct event_word *word,
                                     const text_vector *names)
{
    if (events->tracepoints)
        return choose_tracepoints(events, word);
    VECTOR_EACH (name, names)
        TRY(add_tracepoint(events, word, *name));
    return NULL;
}

// Tracepoints and libpfm4's names look alike, and the library takes longer to ask.
static struct error *add_listed(struct counter_events *events, const struct event_word *word)
{
    text_vector names = {0};
    uint32_t id = 0;
    struct error *absence = tracepoint_id(word->base, &id);
    if (absence) {
        error_free(absence);
        absence = tracepoints_visit(word->base, true, note_name, &names);
    } else {
        note_name(&names, word->base);
    }
    struct error *error = absence ? NULL : add_tracepoints(events, word, &names);
    VECTOR_FREE_ALL(&names);
    if (!absence || add_vendor_event(events, word)) {
        error_free(absence);
        return error;
    }
    if (!isupper((unsigned char)*word->base) && strpbrk(word->base, ":*?["))
        return absence;
    error_free(absence);
    return event_catalog_unknown(&events->pmus, word->base);
}

static struct error *add_word(struct counter_events *events, const struct event_word *word)
{
    const struct generic_event *generic = generic_event_find(word->base);
    bool has_terms = word->terms && *word->terms;
    AUTO_FREE char *before_colon = text_format("%.*s", (int)strcspn(word->base, ":"), word->base);
    if (!generic && generic_event_find(before_colon))
        return error_wrap(event_bad_modifier(word->base + strlen(before_colon) + 1), "%s", word->name);
    if (generic && !has_terms)
        return add_generic(events, word, generic);
    if (event_is_breakpoint(word->base))
        return add_breakpoint(events, word);
    pmus_load(&events->pmus);
    if (has_terms)
        return add_pmu_terms(events, word);
    if (fnmatch("r?(0x)+([0-9a-fA-F])", word->base, FNM_EXTMATCH) == 0) {
        errno = 0;
        struct perf_event_attr attributes = {.config = strtoull(word->base + 1, NULL, 16)};
        if (errno)
            return error_new(ERROR_USAGE, "the raw code %s has more than 64 bits", word->base);
        add_raw(events, new_event(events, word, word->base), word, attributes);
        return NULL;
    }
    size_t count = events->list.count;
    TRY(add_alias(events, word));
    return events->list.count > count ? NULL : add_listed(events, word);
}

struct error *counter_events_add(struct counter_events *events, const char *text)
{
    event_words words = {0};
    struct error *error = event_words_parse(text, &events->group_count, &words);
    for (size_t i = 0; !error && i < words.count; i++)
        error = add_word(events, &words.items[i]);
    event_words_free(&words);
    return error;
}

void counter_events_free(struct counter_events *events)
{
    VECTOR_EACH (event, &events->list) {
        free(event->name);
        free(event->key);
        free(event->unit);
        VECTOR_FREE(&event->parts);
    }
    VECTOR_FREE(&events->list);
    pmus_free(&events->pmus);
}

#include "os/tracepoints.h"

#include "base/integer.h"
#include "base/spelling.h"
#include "os/call_carriers.h"
#include "query/choices.h"

#include <errno.h>
#include <fnmatch.h>
#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_PERIOD = 1000000000 };

static struct error *add_choice(struct tracepoints *tracepoints, const char *word)
{
    size_t length = strcspn(word, "/");
    int64_t period = 1;
    if (!length)
        return error_new(ERROR_USAGE, "an event's name is missing");
    if (word[length])
        TRY(error_hint(error_wrap(parse_integer(word + length + 1, 1, LONGEST_PERIOD, &period), "%s", word),
                       "after the slash comes a period: /100 records one occurrence in a hundred"));
    VECTOR_PUSH(&tracepoints->choices, {text_format("%.*s", (int)length, word), (uint32_t)period});
    return NULL;
}

struct error *tracepoints_choose(struct tracepoints *tracepoints, const char *text)
{
    AUTO_FREE char *copy = text_copy(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        TRY(add_choice(tracepoints, word));
    return NULL;
}

static struct error *find_tracefs(char **out)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return error_os(errno, "reading /proc/self/mounts");
    for (const struct mntent *mount; !*out && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "tracefs") == 0)
            *out = text_copy(mount->mnt_dir);
    endmntent(mounts);
    if (*out)
        return NULL;
    return error_hint(error_new(ERROR_NOT_FOUND, "tracefs, which lists the kernel's events, is not mounted"),
                      "Mount it, and run wick with sudo: sudo mount -t tracefs nodev /sys/kernel/tracing\n"
                      "From a container, record on its host, with --container.");
}

static struct error *read_file(const char *path, char **out)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        int failure = errno;
        struct error *error = error_os(failure, "reading %s", path);
        if (failure != EACCES && failure != EPERM)
            return error;
        return error_hint(error, geteuid() ? "Tracepoints need root. Run wick with sudo."
                                           : "A security module or the kernel's lockdown forbids it, or this "
                                             "is only a user namespace's root.");
    }
    size_t size = 0;
    bool is_empty = getdelim(out, &size, '\0', file) < 0;
    fclose(file);
    return is_empty ? error_new(ERROR_NOT_FOUND, "%s is empty", path) : NULL;
}

// A name without a system is looked for in every one.
static bool matches(const char *pattern, const char *name)
{
    const char *own = strchr(name, ':');
    // Each record's wake-up would fire this one again, so the kernel refuses it.
    if (!own || (strcmp(own, ":irq_work_exit") == 0 && strpbrk(pattern, "*?[")))
        return false;
    return fnmatch(pattern, strchr(pattern, ':') ? name : own + 1, 0) == 0;
}

static struct error *no_such_event(const char *pattern, const text_vector *names, const char *tracefs)
{
    size_t system = strcspn(pattern, ":");
    const char *own = pattern[system] ? pattern + system + 1 : pattern;
    AUTO_FREE char *alike = text_format("*:*%s*", *own && strcmp(own, "*") != 0 ? own : pattern);
    AUTO_FREE char *near = text_format("%.*s:*%s*", (int)system, pattern, own);
    AUTO_FREE char *beside = text_format("%.*s:*", (int)system, pattern);
    struct choices choices = {0};
    const char *const searches[] = {near, alike, beside};
    for (size_t i = 0; i < COUNT_OF(searches) && !choices.text.count; i++)
        VECTOR_EACH (name, names)
            if (matches(searches[i], *name))
                choices_add(&choices, "%s", *name);
    AUTO_FREE char *listing = text_format("%s/available_events lists them all.", tracefs);
    struct spelling spelling = {.typed = pattern};
    VECTOR_EACH (name, names)
        spelling_offer(&spelling, *name);
    AUTO_FREE char *guess =
        spelling.best ? text_format("did you mean '%s'?\n", spelling.best) : text_copy("");
    AUTO_FREE char *introduction = text_format("%s%s There are:", guess, listing);
    struct error *error = error_new(ERROR_NOT_FOUND, "this kernel has no event '%s'", pattern);
    return choices_hint(&choices, introduction, error_hint(error, "%s%s", guess, listing));
}

static struct error *add_tracepoint(struct tracepoints *tracepoints, const char *tracefs, const char *name,
                                    uint32_t choice)
{
    AUTO_FREE char *system = text_format("%.*s", (int)strcspn(name, ":"), name);
    AUTO_FREE char *path = text_format("%s/events/%s/%s/format", tracefs, system, name + strlen(system) + 1);
    AUTO_FREE char *format = NULL;
    TRY(read_file(path, &format));
    struct tracepoint tracepoint = {.period = tracepoints->choices.items[choice].period,
                                    .choice = choice,
                                    .is_system_call = strcmp(system, "syscalls") == 0 ||
                                                      strcmp(system, "raw_syscalls") == 0};
    TRY(error_wrap(tracepoint_layout_parse(system, format, &tracepoint.id, &tracepoint.layout), "%s", name));
    tracepoint.name = text_copy(name);
    VECTOR_PUSH(&tracepoints->list, tracepoint);
    return NULL;
}

static struct error *add_matches(struct tracepoints *tracepoints, const char *tracefs,
                                 const text_vector *names)
{
    AUTO_FREE uint32_t *choosers = NEW_ARRAY(uint32_t, names->count); // the choice's place plus one
    for (uint32_t choice = 0; choice < tracepoints->choices.count; choice++) {
        const char *pattern = tracepoints->choices.items[choice].pattern;
        size_t found = 0;
        for (size_t i = 0; i < names->count; i++)
            if (matches(pattern, names->items[i]) && ++found)
                choosers[i] = choice + 1;
        if (!found)
            return no_such_event(pattern, names, tracefs);
    }
    for (size_t i = 0; i < names->count; i++)
        if (choosers[i])
            TRY(add_tracepoint(tracepoints, tracefs, names->items[i], choosers[i] - 1));
    return NULL;
}

// `end` is "enter" or "exit".
static struct error *add_carrier(struct tracepoints *tracepoints, const char *tracefs, const char *end)
{
    AUTO_FREE char *path = text_format("%s/events/raw_syscalls/sys_%s/format", tracefs, end);
    AUTO_FREE char *format = NULL;
    TRY(read_file(path, &format));
    uint32_t id;
    struct tracepoint_layout layout = {0};
    TRY(tracepoint_layout_parse("raw_syscalls", format, &id, &layout));
    AUTO_FREE char *prefix = text_format("syscalls:sys_%s_", end);
    call_carriers_add(tracepoints, prefix, id, &layout);
    tracepoint_layout_free(&layout);
    return NULL;
}

static void choose_opened(struct tracepoints *tracepoints, const char *tracefs)
{
    // Without a carrier, each call's own tracepoint is opened.
    error_free(add_carrier(tracepoints, tracefs, "enter"));
    error_free(add_carrier(tracepoints, tracefs, "exit"));
    for (uint32_t place = 0; place < tracepoints->list.count; place++)
        if (!tracepoints->list.items[place].is_carried)
            VECTOR_PUSH(&tracepoints->opened, place);
}

// The names point into `*listing`.
static struct error *read_names(const char *tracefs, char **listing, text_vector *names)
{
    AUTO_FREE char *path = text_format("%s/available_events", tracefs);
    TRY(read_file(path, listing));
    for (char *rest = *listing, *name; (name = strsep(&rest, "\n"));)
        VECTOR_PUSH(names, name);
    return NULL;
}

struct error *tracepoints_load(struct tracepoints *tracepoints)
{
    AUTO_FREE char *tracefs = NULL;
    TRY(find_tracefs(&tracefs));
    AUTO_FREE char *listing = NULL;
    text_vector names = {0};
    TRY(read_names(tracefs, &listing, &names));
    struct error *error = add_matches(tracepoints, tracefs, &names);
    VECTOR_FREE(&names);
    choose_opened(tracepoints, tracefs);
    return error;
}

struct error *tracepoints_visit(const char *pattern, bool must_match,
                                void (*visit)(void *context, const char *name), void *context)
{
    AUTO_FREE char *tracefs = NULL;
    TRY(find_tracefs(&tracefs));
    AUTO_FREE char *listing = NULL;
    text_vector names = {0};
    TRY(read_names(tracefs, &listing, &names));
    size_t found = 0;
    VECTOR_EACH (name, &names)
        if (matches(pattern, *name) && ++found)
            visit(context, *name);
    struct error *error = found || !must_match ? NULL : no_such_event(pattern, &names, tracefs);
    VECTOR_FREE(&names);
    return error;
}

struct error *tracepoint_id(const char *name, uint32_t *id)
{
    AUTO_FREE char *tracefs = NULL;
    TRY(find_tracefs(&tracefs));
    size_t system = strcspn(name, ":");
    AUTO_FREE char *path =
        text_format("%s/events/%.*s/%s/id", tracefs, (int)system, name, name + system + !!name[system]);
    AUTO_FREE char *text = NULL;
    TRY(read_file(path, &text));
    *id = text ? (uint32_t)strtoul(text, NULL, 10) : 0;
    return NULL;
}

char *tracepoints_describe(const struct tracepoints *tracepoints)
{
    byte_buffer text = {0};
    VECTOR_EACH (choice, &tracepoints->choices) {
        buffer_format(&text, "%s%s", text.count ? "," : "", choice->pattern);
        if (choice->period > 1)
            buffer_format(&text, "/%u", choice->period);
    }
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

#include "query/selection.h"

#include "base/buffer.h"
#include "profile/profile.h"
#include "query/pattern.h"

#include <math.h>

// Leaves `*time` as it is for an empty text.
static bool parse_time(const char *text, int64_t *time)
{
    static const struct {
        const char *name;
        int64_t size;
    } units[] = {{"", SECOND},  {"ns", 1},          {"us", MICROSECOND}, {"ms", MILLISECOND},
                 {"s", SECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND}};
    if (!*text)
        return true;
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text || !(number >= 0))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].name) == 0) {
            double nanoseconds = number * (double)units[i].size;
            *time = nanoseconds < 0x1p63 ? llround(nanoseconds) : INT64_MAX;
            return true;
        }
    return false;
}

struct error *selection_set_time(struct selection *selection, const char *text)
{
    struct time_range range = {0, INT64_MAX};
    const char *dots = strstr(text, "..");
    AUTO_FREE char *start = text_format("%.*s", dots ? (int)(dots - text) : 0, text);
    if (!dots || dots[2] == '.' || !parse_time(start, &range.start) || !parse_time(dots + 2, &range.end))
        return error_hint(error_new(ERROR_USAGE, "--time '%s' is not a stretch of time", text),
                          "Write it as 1.5s..2s, 300ms.. or ..1m. The units are ns, us, ms, s, m and h.");
    if (range.end <= range.start)
        return error_new(ERROR_USAGE, "--time %s does not end after it starts", text);
    selection->time_text = text;
    selection->time = range;
    return NULL;
}

struct error *selection_add_cpu(struct selection *selection, const char *text)
{
    char *end;
    unsigned long cpu = strtoul(text, &end, 10);
    if (end == text || *end || cpu >= NO_CPU)
        return error_hint(error_new(ERROR_USAGE, "--cpu '%s' is not the number of a CPU", text),
                          "For several, repeat the option: --cpu 0 --cpu 1.");
    VECTOR_PUSH(&selection->cpus, (uint32_t)cpu);
    return NULL;
}

struct error *selection_add_transform(struct selection *selection, enum transform_kind kind,
                                      const char *pattern)
{
    if (pattern)
        TRY(error_wrap(pattern_check(pattern), "%s", transform_option(kind)));
    struct transform transform = {kind, pattern};
    VECTOR_PUSH(&selection->transforms, transform);
    if (kind == TRANSFORM_NO_INLINE) {
        // It goes first: after a collapse, an inlined frame can stand for real ones too.
        struct transform *list = selection->transforms.items;
        memmove(list + 1, list, (selection->transforms.count - 1) * sizeof *list);
        list[0] = transform;
    }
    return NULL;
}

const char *transform_option(enum transform_kind kind)
{
    static const char *const options[] = {
        [TRANSFORM_FOCUS] = "--focus",
        [TRANSFORM_IGNORE] = "--ignore",
        [TRANSFORM_HIDE] = "--hide",
        [TRANSFORM_COLLAPSE_MODULE] = "--collapse-module",
        [TRANSFORM_COLLAPSE_RECURSION] = "--collapse-recursion",
        [TRANSFORM_NO_INLINE] = "--no-inline",
    };
    return options[kind];
}

// Quotes the value where a shell would need it.
static void describe_option(byte_buffer *out, const char *option, const char *value)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
    buffer_text(out, out->count ? " " : "");
    buffer_text(out, option);
    if (!value)
        return;
    bool quoted = !*value || value[strspn(value, plain)];
    buffer_text(out, quoted ? " '" : " ");
    for (; *value; value++)
        if (*value == '\'')
            buffer_text(out, "'\\''");
        else
            buffer_append(out, value, 1);
    buffer_text(out, quoted ? "'" : "");
}

char *selection_describe(const struct selection *selection)
{
    byte_buffer out = {0};
    VECTOR_EACH (process, &selection->processes)
        describe_option(&out, "--process", *process);
    VECTOR_EACH (thread, &selection->threads)
        describe_option(&out, "--thread", *thread);
    VECTOR_EACH (cpu, &selection->cpus) {
        AUTO_FREE char *number = text_format("%u", *cpu);
        describe_option(&out, "--cpu", number);
    }
    if (selection->time_text)
        describe_option(&out, "--time", selection->time_text);
    VECTOR_EACH (transform, &selection->transforms)
        describe_option(&out, transform_option(transform->kind), transform->pattern);
    VECTOR_PUSH(&out, 0);
    return (char *)out.items;
}

void selection_free(struct selection *selection)
{
    VECTOR_FREE(&selection->processes);
    VECTOR_FREE(&selection->threads);
    VECTOR_FREE(&selection->cpus);
    VECTOR_FREE(&selection->transforms);
}

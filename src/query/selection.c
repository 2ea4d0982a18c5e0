#include "query/selection.h"

#include "base/buffer.h"
#include "base/shell.h"
#include "query/pattern.h"

struct error *selection_add_transform(struct selection *selection, enum transform_kind kind,
                                      const char *pattern)
{
    if (pattern)
        TRY(pattern_check(pattern));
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

static void describe_option(byte_buffer *out, const char *option, const char *value)
{
    buffer_text(out, out->count ? " " : "");
    buffer_text(out, option);
    if (!value)
        return;
    AUTO_FREE char *word = shell_word(value);
    buffer_text(out, " ");
    buffer_text(out, word);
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

#include "record/description.h"

#include "profile/builder.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <time.h>

// As a shell would read it back.
static void append_word(byte_buffer *line, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (word[0] && !word[strspn(word, plain)]) {
        buffer_text(line, word);
        return;
    }
    buffer_text(line, "'");
    for (; *word; word++)
        buffer_append(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_text(line, "'");
}

static void describe_command(struct profile *profile, char *const *command)
{
    CLEANUP(buffer_free) byte_buffer line = {0};
    for (; *command; command++) {
        append_word(&line, *command);
        VECTOR_PUSH(&line, command[1] ? ' ' : '\0');
    }
    profile_set_fact(profile, "command", (const char *)line.items);
}

void describe_recording(struct profile *profile, const struct recording_request *request,
                        const struct perf_events *events)
{
    describe_command(profile, request->command);
    profile_set_fact(profile, "recorder", "perf");
    profile_set_fact(profile, "event", events->has_kernel ? "cpu-clock, user and kernel" : "cpu-clock, user only");
    AUTO_FREE char *rate = text_format("%" PRId64 " Hz", request->rate);
    profile_set_fact(profile, "rate", rate);
    AUTO_FREE char *buffers = text_format("%zu KB on each of %zu CPUs, %zu KB of stack a sample",
                                          events->buffer_size / KIB, events->cpus.count, (events->stack_size + 8) / KIB);
    profile_set_fact(profile, "buffers", buffers);

    char started[32];
    struct tm parts;
    strftime(started, sizeof started, "%F %T UTC", gmtime_r(&(time_t){time(NULL)}, &parts));
    profile_set_fact(profile, "started", started);
    struct utsname system;
    uname(&system);
    profile_set_fact(profile, "host", system.nodename);
    AUTO_FREE char *kernel = text_format("%s %s %s", system.sysname, system.release, system.machine);
    profile_set_fact(profile, "kernel", kernel);
    profile_set_fact(profile, "wick", WICK_VERSION);

    if (request->buffer_size && events->buffer_size < events->wanted_buffer_size)
        profile_add_note(profile, "The buffers are %zu KB, less than --buffer asks, for want of locked memory (ulimit -l).",
                         events->buffer_size / KIB);
}

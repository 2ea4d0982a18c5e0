// Writes to standard output a small .wick file that uses every table and column. The files in tests/data are
// what it wrote for version 1, before and since it had activity, and tests/cli/test_wick_format.py knows the
// contents.
#include "profile/builder.h"
#include "profile/file.h"

#include <stdio.h>

enum { PERIOD = 1001001 };

static site_id add_site(struct profile *profile, module_id module, const char *name, uint32_t line,
                        site_id caller)
{
    struct function function = {profile_add_text(profile, name), module, CODE_PROGRAM};
    return profile_add_site(profile,
                            (struct site){profile_add_function(profile, function),
                                          profile_add_text(profile, "app.c"), line, caller, caller != 0});
}

static void add_events(struct profile *profile, struct activity *activity, thread_id thread, stack_id stack)
{
    const struct event_field fields[] = {{profile_add_text(profile, "path"), FIELD_TEXT},
                                         {profile_add_text(profile, "result"), FIELD_SIGNED},
                                         {profile_add_text(profile, "flags"), FIELD_HEXADECIMAL}};
    event_type_id type =
        profile_add_event_type(profile, profile_add_text(profile, "open"), EVENT_TRACEPOINT, fields, 3);
    CLEANUP(buffer_free) byte_buffer values = {0};
    field_put_text(&values, "/etc/app", sizeof "/etc/app");
    field_put_number(&values, FIELD_SIGNED, (uint64_t)-2);
    field_put_number(&values, FIELD_HEXADECIMAL, 0);
    struct event event = {1200001, .count = 1, type, thread, stack, 1, QUALITY_EXACT, false};
    activity_add_event(activity, event, (struct bytes){values.items, values.count});
    struct event lost = {1100002, .count = 7,   type, thread, profile_add_root(profile, QUALITY_LOST),
                         NO_CPU,  QUALITY_LOST, false};
    activity_add_event(activity, lost, (struct bytes){0});
}

// The second thread's wait is written while it is open, and the first thread's last one never ends.
static void write_activity(struct profile *profile, struct file_writer *writer, stack_id waiting,
                           stack_id waking, byte_buffer *file)
{
    CLEANUP(activity_free) struct activity activity = {0};
    frame_id lock =
        profile_add_frame(profile, (struct frame){0x4040, 1, add_site(profile, 1, "mutex", 0, 0)});
    struct wait wait = {waiting,      .lock = lock, .holder = 1,
                        .earlier = 9, REASON_LOCK,  .quality = QUALITY_EXACT};
    struct span blocked = {0, 1000001, 2, profile_add_wait(profile, wait), NO_CPU, STATE_BLOCKED, SPAN_OPEN};
    VECTOR_PUSH(&activity.spans, blocked);
    VECTOR_PUSH(&activity.spans, {17, 3000003, 1, 0, 3, STATE_RUNNING, SPAN_ESTIMATED});
    add_events(profile, &activity, 1, waking);
    track_id track = profile_add_track(
        profile, (struct value_track){profile_add_text(profile, "resident"), 1, UNIT_BYTES});
    VECTOR_PUSH(&activity.values, {2000002, 4096, track});
    VECTOR_PUSH(&activity.values, {1000001, -0.5, track});
    file_writer_add_activity(writer, &activity, file);

    activity_clear(&activity);
    wait.waker = 1;
    wait.waker_stack = waking;
    wait.waker_kind = WAKER_THREAD;
    wait.waker_quality = QUALITY_EXACT;
    VECTOR_PUSH(&activity.spans, {0, 1400004, 2, profile_add_wait(profile, wait), NO_CPU, STATE_BLOCKED, 0});
    wait = (struct wait){waiting, .reason = REASON_SLEEP, .quality = QUALITY_EXACT};
    VECTOR_PUSH(&activity.spans,
                {3000003, 3500000, 1, profile_add_wait(profile, wait), NO_CPU, STATE_BLOCKED, SPAN_OPEN});
    file_writer_add_activity(writer, &activity, file);
}

int main(void)
{
    AUTO_PROFILE struct profile *profile = profile_create("wick");
    struct file_writer *writer = file_writer_create(profile);
    byte_buffer file = {0};
    profile->has_times = true;
    profile_add_measure(profile,
                        (struct measure){profile_add_text(profile, "cpu"), UNIT_NANOSECONDS, PERIOD});
    profile_set_fact(profile, "recorder", "perf");
    string_id app = profile_add_text(profile, "app");
    process_id process = profile_add_process(profile, (struct process){41, app, 0});
    thread_id first = profile_add_thread(profile, (struct thread){41, process, app});
    thread_id second = profile_add_thread(profile, (struct thread){42, process, app});
    module_id module =
        profile_add_module(profile, (struct module){app, profile_add_text(profile, "/usr/bin/app"),
                                                    profile_add_text(profile, "c0ffee"), CODE_PROGRAM, 0});
    frame_id outer =
        profile_add_frame(profile, (struct frame){0x1100, module, add_site(profile, module, "main", 30, 0)});
    frame_id parse = profile_add_frame(profile, (struct frame){0x1080, module, 0});
    frame_id print = profile_add_frame(profile, (struct frame){0x1200, module, 0});
    frame_id nameless = profile_add_frame(profile, (struct frame){0x1300, module, 0});
    stack_id in_main = profile_add_stack(profile, 0, outer),
             in_parse = profile_add_stack(profile, in_main, parse);
    stack_id in_print = profile_add_stack(profile, in_main, print);
    stack_id cut = profile_add_stack(profile, profile_add_root(profile, QUALITY_CUT_UNSTEADY), nameless);
    const struct sample samples[] = {
        {1000999, PERIOD, in_parse, first, 0, 0, QUALITY_EXACT},
        {1500000, PERIOD, in_print, second, 1, 0, QUALITY_JOINED},
        {1499000, PERIOD, in_parse, first, 3, 0, QUALITY_EXACT},
        {3002000, PERIOD, in_parse, first, 3, 0, QUALITY_EXACT},
        {3500000, PERIOD, cut, second, 1, 0, QUALITY_CUT_UNSTEADY},
        {4000000, 0.25, in_main, first, NO_CPU, 0, QUALITY_EXACT},
    };

    profile->duration = 2000000;
    file_writer_add(writer, samples, 3, &file);
    profile->frames.items[parse].site =
        add_site(profile, module, "peek", 7, add_site(profile, module, "parse", 12, 0));
    file_writer_add(writer, NULL, 0, &file);
    file_writer_end_segment(writer);
    profile->duration = 4000123;
    profile->lost = 2;
    file_writer_add(writer, samples + 3, 3, &file);
    write_activity(profile, writer, in_main, in_parse, &file);
    profile->frames.items[print].site = add_site(profile, module, "print", 21, 0);
    profile->threads.items[second].name = profile_add_text(profile, "worker");
    profile_add_note(profile, "This run is made up.");
    file_writer_end(writer, &file);
    file_writer_destroy(writer);

    bool written = fwrite(file.items, 1, file.count, stdout) == file.count;
    buffer_free(&file);
    return written ? 0 : 1;
}

// Writes to standard output a small .wick file that uses every table and column. tests/data/version1.wick is
// what it wrote for version 1, and tests/cli/test_wick_format.py knows the contents.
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
    process_id process = profile_add_process(profile, (struct process){41, app});
    thread_id first = profile_add_thread(profile, (struct thread){41, process, app});
    thread_id second = profile_add_thread(profile, (struct thread){42, process, app});
    module_id module =
        profile_add_module(profile, (struct module){app, profile_add_text(profile, "/usr/bin/app"),
                                                    profile_add_text(profile, "c0ffee"), CODE_PROGRAM});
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
    profile->frames.items[print].site = add_site(profile, module, "print", 21, 0);
    profile->threads.items[second].name = profile_add_text(profile, "worker");
    profile_add_note(profile, "This run is made up.");
    file_writer_end(writer, &file);
    file_writer_destroy(writer);

    bool written = fwrite(file.items, 1, file.count, stdout) == file.count;
    buffer_free(&file);
    return written ? 0 : 1;
}

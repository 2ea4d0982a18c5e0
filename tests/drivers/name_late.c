// Usage: name_late first|rest
// Writes one of the two parts of an unfinished .wick stream. Each has a sample in app+0x10 and one in
// app+0x20, and the second also names the first of those "named".
#include "profile/builder.h"
#include "profile/file.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    AUTO_PROFILE struct profile *profile = profile_create("wick");
    profile_add_measure(profile, (struct measure){profile_add_text(profile, "samples"), UNIT_COUNT, 1});
    module_id module = profile_add_module(profile, (struct module){.name = profile_add_text(profile, "app")});
    for (uint64_t offset = 0x10; offset <= 0x20; offset += 0x10) {
        frame_id frame = profile_add_frame(profile, (struct frame){offset, module, 0});
        VECTOR_PUSH(&profile->samples, {.weight = 1, .stack = profile_add_stack(profile, 0, frame)});
    }
    CLEANUP(buffer_free) byte_buffer part = {0};
    struct file_writer *writer = file_writer_create(profile);
    file_writer_add(writer, profile->samples.items, profile->samples.count, &part);
    if (argc == 2 && strcmp(argv[1], "rest") == 0) {
        struct function function = {.name = profile_add_text(profile, "named"), .module = module};
        site_id site =
            profile_add_site(profile, (struct site){.function = profile_add_function(profile, function)});
        profile->frames.items[1].site = site;
        part.count = 0;
        file_writer_add(writer, profile->samples.items, profile->samples.count, &part);
    }
    file_writer_destroy(writer);
    return fwrite(part.items, 1, part.count, stdout) != part.count;
}

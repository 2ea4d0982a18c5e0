#include "record/sources.h"

#include "os/source_file.h"
#include "profile/builder.h"

#define MAX_TOTAL_SIZE (256 * MIB)

void sources_embed(struct profile *profile, const bool *is_foreign, int64_t start_date)
{
    bool has_foreign = false;
    AUTO_FREE bool *is_named = NEW_ARRAY(bool, profile->strings.count);
    VECTOR_EACH (site, &profile->sites) {
        if (!is_foreign[profile->functions.items[site->function].module])
            is_named[site->file] = true;
        else if (site->file)
            has_foreign = true;
    }
    size_t named = 0, changed = 0, room = MAX_TOTAL_SIZE;
    for (string_id path = 1; path < profile->strings.count; path++) {
        if (!is_named[path])
            continue;
        named++;
        struct source_file file = {0};
        struct error *error =
            source_file_read(profile_text(profile, path), MIN(room, PROFILE_MAX_SOURCE_SIZE), &file);
        if (!error && file.changed > start_date) {
            changed++;
        } else if (!error) {
            profile_add_source(profile, path, (struct bytes){file.text.items, file.text.count});
            room -= file.text.count;
        }
        error_free(error);
        buffer_free(&file.text);
    }
    AUTO_FREE char *count = text_format("%zu of %zu files embedded", profile->sources.count, named);
    profile_set_fact(profile, "sources", count);
    if (has_foreign)
        profile_add_note(profile, "The sources of programs in a container or chroot were not embedded.");
    if (changed)
        profile_add_note(profile, "Source files that changed during the recording were not embedded: %zu.",
                         changed);
    else if (!profile->sources.count && !has_foreign)
        profile_add_note(
            profile, "No source file could be embedded. Build with -g, and record where the sources are.");
}

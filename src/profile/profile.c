#include "profile/profile.h"

#include "profile/heap.h"

#include "profile/zones.h"

_Static_assert(sizeof(struct sample) == 32, "ten million of these are loaded for one report");

const struct quality_meaning quality_meanings[QUALITY_COUNT] = {
    [QUALITY_UNGRADED] = {GRADE_UNGRADED, NULL, NULL},
    [QUALITY_EXACT] = {GRADE_EXACT, NULL, NULL},
    [QUALITY_JOINED] = {GRADE_JOINED, NULL, NULL},
    [QUALITY_CUT] = {GRADE_CUT, "[cut]", "their outer frames are missing from the file"},
    [QUALITY_CUT_UNCONFIRMED] =
        {GRADE_CUT, "[cut]", "the kernel's copy ended early, and the outer frames could not be confirmed"},
    [QUALITY_CUT_UNSTEADY] = {GRADE_CUT, "[cut]",
                              "the kernel's copy ended early, and the outer frames change too fast to read"},
    [QUALITY_CUT_TOO_DEEP] = {GRADE_CUT, "[cut]", "they are deeper than a million frames"},
    [QUALITY_BROKEN_NO_RULE] = {GRADE_BROKEN, "[cut]", "they pass through code without unwind tables"},
    [QUALITY_BROKEN_UNKNOWN_CODE] = {GRADE_BROKEN, "[cut]",
                                     "they pass through generated code or a file that could not be read"},
    [QUALITY_BROKEN_BAD_FRAME] = {GRADE_BROKEN, "[cut]", "the unwind tables led to an impossible caller"},
    [QUALITY_BROKEN_FOREIGN] = {GRADE_BROKEN, "[cut]", "they are in a 32-bit program"},
    [QUALITY_KERNEL_NOT_SAMPLED] = {GRADE_NOT_SAMPLED, "[kernel, not sampled]", NULL},
    [QUALITY_TOO_SHORT] = {GRADE_NOT_SAMPLED, "[too short to sample]", NULL},
    [QUALITY_LOST] = {GRADE_NOT_SAMPLED, "[lost]", NULL},
    [QUALITY_NOT_STOPPED] = {GRADE_NOT_SAMPLED, "[not safe to stop]", NULL},
    [QUALITY_CUT_OVER_BUDGET] = {GRADE_CUT, "[cut]",
                                 "reading all of them would have held the program too long"},
    [QUALITY_WAIT_TOO_SHORT] = {GRADE_NOT_SAMPLED, "[too short to catch]", NULL},
    [QUALITY_WAIT_NOT_READ] = {GRADE_NOT_SAMPLED, "[stack not read]", NULL},
    [QUALITY_CUT_NO_FRAME_POINTER] = {GRADE_CUT, "[cut]",
                                      "the link register or frame pointer that leads on could not be found"},
    [QUALITY_CUT_UNINTERPRETED] = {GRADE_CUT, "[cut]",
                                   "their Python functions could not be read before the thread went on"},
};

struct profile *profile_create(const char *format)
{
    struct profile *profile = NEW(struct profile);
    profile->format = format;
    VECTOR_PUSH(&profile->strings, {.text = ""});
    VECTOR_COVER(&profile->modules, 1);
    VECTOR_COVER(&profile->functions, 1);
    VECTOR_COVER(&profile->sites, 1);
    VECTOR_COVER(&profile->frames, 1);
    VECTOR_COVER(&profile->stacks, 1);
    VECTOR_COVER(&profile->processes, 1);
    VECTOR_COVER(&profile->threads, 1);
    VECTOR_COVER(&profile->waits, 1);
    VECTOR_COVER(&profile->event_types, 1);
    VECTOR_COVER(&profile->tracks, 1);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    VECTOR_FREE(&profile->strings);
    VECTOR_FREE(&profile->modules);
    VECTOR_FREE(&profile->functions);
    VECTOR_FREE(&profile->sites);
    VECTOR_FREE(&profile->frames);
    VECTOR_FREE(&profile->stacks);
    VECTOR_FREE(&profile->processes);
    VECTOR_FREE(&profile->threads);
    VECTOR_FREE(&profile->measures);
    VECTOR_FREE(&profile->samples);
    activity_free(&profile->activity);
    VECTOR_FREE(&profile->waits);
    VECTOR_FREE(&profile->event_types);
    VECTOR_FREE(&profile->event_fields);
    VECTOR_FREE(&profile->tracks);
    VECTOR_FREE(&profile->open_spans);
    zone_store_destroy(profile->zones);
    heap_store_destroy(profile->heap);
    VECTOR_FREE(&profile->facts);
    VECTOR_FREE(&profile->readings);
    VECTOR_FREE(&profile->sources);
    VECTOR_FREE(&profile->stamps);
    VECTOR_FREE(&profile->code);
    VECTOR_FREE(&profile->notes);
    arena_free(&profile->text);
    index_free(&profile->indexes.strings);
    index_free(&profile->indexes.modules);
    index_free(&profile->indexes.functions);
    index_free(&profile->indexes.sites);
    index_free(&profile->indexes.frames);
    index_free(&profile->indexes.stacks);
    index_free(&profile->indexes.waits);
    index_free(&profile->indexes.event_types);
    index_free(&profile->indexes.tracks);
    free(profile);
}

const char *profile_fact(const struct profile *profile, const char *key)
{
    VECTOR_EACH (fact, &profile->facts)
        if (strcmp(profile_text(profile, fact->key), key) == 0)
            return profile_text(profile, fact->value);
    return NULL;
}

function_id frame_compiled_function(const struct profile *profile, frame_id frame)
{
    const struct site *site = &profile->sites.items[profile->frames.items[frame].site];
    while (site->caller)
        site = &profile->sites.items[site->caller];
    return site->function;
}

bool profile_frame_is_nameless(const struct profile *profile, frame_id id)
{
    const struct frame *frame = &profile->frames.items[id];
    const char *name =
        profile_text(profile, profile->functions.items[frame_compiled_function(profile, id)].name);
    struct string module = profile->strings.items[profile->modules.items[frame->module].name];
    size_t length = MIN(module.length, 255);
    // "module+0xSTART", or "[module]" where not even the bounds of functions are known.
    if (name[0] == '[' && strncmp(name + 1, module.text, length) == 0)
        return strcmp(name + 1 + length, "]") == 0;
    return !frame->site || (strncmp(name, module.text, length) == 0 && strncmp(name + length, "+0x", 3) == 0);
}

uint32_t *profile_count_nameless(const struct profile *profile)
{
    uint32_t *counts = NEW_ARRAY(uint32_t, profile->modules.count);
    for (frame_id id = 1; id < profile->frames.count; id++) {
        module_id module = profile->frames.items[id].module;
        if (module && profile_text(profile, profile->modules.items[module].name)[0] != '[')
            counts[module] += profile_frame_is_nameless(profile, id);
    }
    return counts;
}

#include "code/embedding.h"

#include "code/binaries.h"
#include "code/source_finder.h"
#include "profile/builder.h"
#include "profile/code.h"

#define MAX_TOTAL_SIZE (256 * MIB) // of each kind
enum { MOST_NOTES_ON_MODULES = 5 };

// Returns false if it is not the file that was compiled.
static bool embed_source(const struct embedding *embedding, struct profile *profile, const struct site *site,
                         size_t *room)
{
    CLEANUP(source_text_free) struct source_text source = {0};
    struct error *error = source_finder_read(embedding->source_maps, profile, site, &source);
    bool has_changed = error ? error->kind == ERROR_CORRUPT : source.age == SOURCE_AFTER_START;
    if (!error && !has_changed && source.text.count <= *room) {
        struct bytes text = {source.text.items, source.text.count - 1};
        profile_add_source(profile, site->file, text);
        if (!source_text_stamp(profile, site->file))
            VECTOR_PUSH(&profile->stamps, {site->file, (uint8_t)source.age, source_text_hash(text)});
        *room -= text.size;
    }
    error_free(error);
    return !has_changed;
}

static bool names_foreign_sources(const struct profile *profile, const bool *is_foreign)
{
    VECTOR_EACH (site, &profile->sites)
        if (site->file && is_foreign && is_foreign[profile->functions.items[site->function].module])
            return true;
    return false;
}

static void embed_sources(const struct embedding *embedding, struct profile *profile)
{
    u32_vector sites = source_finder_list(profile, embedding->is_foreign);
    size_t changed = 0, room = MAX_TOTAL_SIZE;
    VECTOR_EACH (id, &sites)
        if (!source_text_embedded(profile, profile->sites.items[*id].file))
            changed += !embed_source(embedding, profile, &profile->sites.items[*id], &room);
    AUTO_FREE char *count = text_format("%zu of %zu files embedded", profile->sources.count, sites.count);
    VECTOR_FREE(&sites);
    profile_set_fact(profile, "sources", count);
    bool has_foreign = names_foreign_sources(profile, embedding->is_foreign);
    if (has_foreign)
        profile_add_note(profile, "The sources of programs in a container or chroot were not embedded.");
    if (changed)
        profile_add_note(profile,
                         "Source files that changed during the recording or since were not embedded: %zu.",
                         changed);
    else if (!profile->sources.count && !has_foreign)
        profile_add_note(
            profile, "No source file could be embedded. Build with -g, and record where the sources are.");
}

struct code_job {
    const struct embedding *embedding;
    struct profile *profile;
    struct binaries binaries;
    struct code_index held;
    size_t room, failed_modules;
    module_id last_failed;
};

// Leaves the routine's pieces in `listing`, if they are known.
static struct error *embed_routine(struct code_job *job, const struct code_address *at,
                                   struct listing *listing)
{
    struct profile *profile = job->profile;
    if (code_index_read(&job->held, profile, at->module, at->address, false, listing))
        return NULL;
    if (!job->room)
        return error_new(ERROR_LIMIT, "there is more than %zu MiB of it", MAX_TOTAL_SIZE / MIB);
    const bool *is_foreign = job->embedding->is_foreign;
    TRY(binaries_read(&job->binaries, profile, at->number, is_foreign && is_foreign[at->module], true,
                      listing));
    if (!profile_add_code(profile, at->module, listing))
        return error_new(ERROR_LIMIT, "the function at 0x%llx is too large", (unsigned long long)at->address);
    job->room -= MIN(job->room, VECTOR_LAST(&profile->code).packed.size);
    return NULL;
}

static void note_failure(struct code_job *job, module_id module, const struct error *error)
{
    struct profile *profile = job->profile;
    const char *name = profile_text(profile, profile->modules.items[module].name);
    bool has_no_file = (name[0] == '[' || profile->modules.items[module].kind == CODE_JIT) &&
                       error->kind == ERROR_UNSUPPORTED;
    if (has_no_file || module == job->last_failed)
        return;
    job->last_failed = module;
    if (++job->failed_modules <= MOST_NOTES_ON_MODULES)
        profile_add_note(profile, "Code of %s was not embedded: %s.", name, error->message);
    else
        profile_add_note(profile, "Code of more modules was not embedded.");
}

// Frames also stand for locks, which are in no stack.
static address_vector list_frames(const struct profile *profile)
{
    AUTO_FREE bool *is_listed = NEW_ARRAY(bool, profile->frames.count);
    address_vector frames = {0};
    VECTOR_EACH (stack, &profile->stacks) {
        struct frame frame = profile->frames.items[stack->frame];
        if (frame.module && frame.offset && !is_listed[stack->frame])
            VECTOR_PUSH(&frames, {frame.offset, frame.module, stack->frame});
        is_listed[stack->frame] = true;
    }
    addresses_sort(&frames);
    return frames;
}

static void embed_code(const struct embedding *embedding, struct profile *profile)
{
    struct code_job job = {embedding,
                           profile,
                           {.paths = embedding->symbol_paths},
                           code_index_make(profile),
                           .room = MAX_TOTAL_SIZE};
    address_vector frames = list_frames(profile);
    AUTO_FREE bool *is_done = NEW_ARRAY(bool, frames.count);
    VECTOR_EACH (frame, &frames) {
        if (is_done[frame - frames.items])
            continue;
        AUTO_LISTING struct listing listing = {0};
        struct error *error = embed_routine(&job, frame, &listing);
        if (error)
            note_failure(&job, frame->module, error);
        error_free(error);
        VECTOR_EACH (piece, &listing.pieces)
            EACH_ADDRESS_IN (at, &frames, frame->module, piece)
                is_done[at] = true;
    }
    AUTO_FREE char *count = text_format("%zu functions embedded", profile->code.count);
    profile_set_fact(profile, "code", count);
    VECTOR_FREE(&frames);
    code_index_free(&job.held);
    binaries_free(&job.binaries);
}

void embedding_add(const struct embedding *embedding, struct profile *profile)
{
    if (embedding->wants_sources)
        embed_sources(embedding, profile);
    if (embedding->wants_code)
        embed_code(embedding, profile);
}

#include "import/folded_stacks.h"

#include "import/folded_syntax.h"
#include "profile/builder.h"

// A run of the input that was understood before.
struct seen_text {
    const uint8_t *data;
    uint32_t size, id;
};

struct seen_texts {
    VECTOR(struct seen_text) rows;
    struct index index;
};

// A frame of the previous line.
struct step {
    size_t end; // of its text
    stack_id stack;
};

struct folded_stacks {
    struct profile *profile;
    struct seen_texts frames, lines;
    VECTOR(struct bytes) spellings; // by frame
    // The new frames of a line get consecutive stacks, so most stacks come right after their parent and
    // need no index. This has the others, one for each line at most.
    struct index branches;
    struct bytes previous;
    VECTOR(struct step) steps;
    byte_buffer name;
};

static uint32_t seen_find(const struct seen_texts *seen, struct bytes text, uint32_t hash)
{
    INDEX_PROBE (slot, &seen->index, hash) {
        const struct seen_text *row = &seen->rows.items[slot->id - 1];
        if (row->size == text.size && memcmp(row->data, text.data, text.size) == 0)
            return row->id;
    }
    return 0;
}

static void seen_add(struct seen_texts *seen, struct bytes text, uint32_t hash, uint32_t id)
{
    VECTOR_PUSH(&seen->rows, {text.data, (uint32_t)text.size, id});
    index_add(&seen->index, hash, (uint32_t)seen->rows.count);
}

static void seen_free(struct seen_texts *seen)
{
    VECTOR_FREE(&seen->rows);
    index_free(&seen->index);
}

struct folded_stacks *folded_stacks_create(struct profile *profile)
{
    struct folded_stacks *stacks = NEW(struct folded_stacks);
    stacks->profile = profile;
    return stacks;
}

void folded_stacks_destroy(struct folded_stacks *stacks)
{
    seen_free(&stacks->frames);
    seen_free(&stacks->lines);
    VECTOR_FREE(&stacks->spellings);
    index_free(&stacks->branches);
    VECTOR_FREE(&stacks->steps);
    buffer_free(&stacks->name);
    free(stacks);
}

// Returns 0 if the name is too long.
static frame_id find_frame(struct folded_stacks *stacks, struct bytes text)
{
    uint32_t hash = hash_bytes(text.data, text.size);
    frame_id frame = seen_find(&stacks->frames, text, hash);
    if (LIKELY(frame))
        return frame;

    struct profile *profile = stacks->profile;
    stacks->name.count = 0;
    struct folded_traits traits = folded_decode_frame(text, &stacks->name);
    if (stacks->name.count > PROFILE_MAX_NAME_SIZE)
        return 0;
    struct function function = {
        .name = profile_add_string(profile, (const char *)stacks->name.items, stacks->name.count),
        .kind = traits.kind,
    };
    struct site site = {.function = profile_add_function(profile, function), .inlined = traits.inlined};
    frame = profile_add_frame(profile, (struct frame){.site = profile_add_site(profile, site)});
    seen_add(&stacks->frames, text, hash, frame);
    VECTOR_COVER(&stacks->spellings, (size_t)frame + 1);
    stacks->spellings.items[frame] = text;
    return frame;
}

// The frame of the stack right after `parent`, if that is its child; or else 0.
static frame_id next_frame(const struct profile *profile, stack_id parent)
{
    const struct stack *next = profile->stacks.items + parent + 1;
    return parent + 1 < profile->stacks.count && next->parent == parent ? next->frame : 0;
}

static stack_id find_child(struct folded_stacks *stacks, stack_id parent, frame_id frame)
{
    struct profile *profile = stacks->profile;
    if (parent == profile->stacks.count - 1)
        return profile_append_stack(profile, parent, frame);
    if (next_frame(profile, parent) == frame)
        return parent + 1;
    uint32_t hash = hash_pair(parent, frame);
    INDEX_PROBE (slot, &stacks->branches, hash)
        if (profile->stacks.items[slot->id].parent == parent &&
            profile->stacks.items[slot->id].frame == frame)
            return slot->id;
    stack_id child = profile_append_stack(profile, parent, frame);
    index_add(&stacks->branches, hash, child);
    return child;
}

// If `text` goes on from `at` as the line that made `parent` did, returns where that frame ends, or else 0.
// This spares finding the semicolon and hashing the name.
static size_t end_of_expected(const struct folded_stacks *stacks, stack_id parent, struct bytes text,
                              size_t at)
{
    frame_id frame = next_frame(stacks->profile, parent);
    if (!frame)
        return 0;
    struct bytes expected = stacks->spellings.items[frame];
    size_t end = at + expected.size;
    bool ends_there = end == text.size || (end < text.size && text.data[end] == ';');
    return ends_there && memcmp(text.data + at, expected.data, expected.size) == 0 ? end : 0;
}

static size_t common_prefix(struct bytes a, struct bytes b)
{
    size_t limit = MIN(a.size, b.size), at = 0;
    while (at + 32 <= limit && memcmp(a.data + at, b.data + at, 32) == 0)
        at += 32;
    while (at < limit && a.data[at] == b.data[at])
        at++;
    return at;
}

// Neighbouring lines tend to share their outer frames, so only the rest is looked up.
static struct error *add_frames(struct folded_stacks *stacks, struct bytes text, stack_id *out)
{
    size_t shared = common_prefix(stacks->previous, text);
    while (stacks->steps.count && VECTOR_LAST(&stacks->steps).end >= shared)
        stacks->steps.count--;
    stacks->previous = text;
    stack_id stack = stacks->steps.count ? VECTOR_LAST(&stacks->steps).stack : 0;

    for (size_t at = stacks->steps.count ? VECTOR_LAST(&stacks->steps).end + 1 : 0, end; at < text.size;
         at = end + 1) {
        end = end_of_expected(stacks, stack, text, at);
        if (end) {
            VECTOR_PUSH(&stacks->steps, {end, ++stack});
            continue;
        }
        const uint8_t *semicolon = memchr(text.data + at, ';', text.size - at);
        end = semicolon ? (size_t)(semicolon - text.data) : text.size;
        if (end == at)
            continue;
        frame_id frame = find_frame(stacks, (struct bytes){text.data + at, end - at});
        if (UNLIKELY(!frame))
            return error_hint(error_new(ERROR_LIMIT, "a name is longer than %d bytes", PROFILE_MAX_NAME_SIZE),
                              "shorten it; frames are separated by semicolons");
        if (UNLIKELY(stacks->steps.count == PROFILE_MAX_DEPTH))
            return error_hint(error_new(ERROR_LIMIT, "the stack has more than %d frames", PROFILE_MAX_DEPTH),
                              "shorten it; each stack goes on a line of its own");
        stack = find_child(stacks, stack, frame);
        VECTOR_PUSH(&stacks->steps, {end, stack});
    }
    *out = stack;
    return NULL;
}

struct error *folded_stacks_add(struct folded_stacks *stacks, struct bytes text, stack_id *out)
{
    uint32_t hash = hash_bytes(text.data, text.size);
    *out = seen_find(&stacks->lines, text, hash);
    if (*out)
        return NULL;
    // A line is remembered when it comes again, so that a file without repeats pays for no table.
    size_t known_stacks = stacks->profile->stacks.count;
    TRY(add_frames(stacks, text, out));
    if (*out && *out < known_stacks && text.size <= UINT32_MAX)
        seen_add(&stacks->lines, text, hash, *out);
    return NULL;
}

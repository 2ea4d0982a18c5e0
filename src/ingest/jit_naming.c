// Addresses are reused, within a process and between processes, so a frame's offset is not its address. Each
// piece of code that is seen gets a stretch of offsets to itself, as if all were laid out in one file.
#include "ingest/jit_naming.h"

#include "ingest/jit_sites.h"
#include "ingest/jit_state.h"
#include "os/clock.h"
#include "profile/builder.h"

#define REVIEW_INTERVAL SECOND
#define LAST_NEWS_DELAY (2 * SECOND) // after a process has ended
#define LARGEST_ROUTINE (2 * MIB)
#define MOST_ROUTINE_BYTES (256 * MIB)
// Addresses that have no name yet are laid out in regions, with a margin for the code that they lie in.
#define REGION_SIZE (16 * MIB)
enum { ALIGNMENT = 256, MOST_NOTES = 12 };

struct placement {
    const struct jit_code *code; // NULL for a region
    uint64_t start, offset;
};

// An address or a label that has been seen, and its latest frame.
struct spot {
    uint64_t address;
    size_t version;
    int64_t from, until;
    uint32_t use, renumberings;
    frame_id frame;
};

// A frame, and the times that it stands for.
struct use {
    uint64_t address, offset;
    int64_t first, last;
    const struct jit_code *placed, *named; // its module is that of the first
    bool is_in_doubt;
};

// Each vector is from 1.
struct jit_frames {
    VECTOR(struct placement) placements;
    VECTOR(struct spot) spots;
    VECTOR(struct use) uses;
    VECTOR(struct reading {
        size_t routine;
        int64_t time;
    }) readings; // from 0: instructions that were read from memory
    struct index placement_index, spot_index, use_index;
    size_t reviewed_version, named_labels;
    const char *reviewed_rest;
    int64_t end_time;
};

static struct jit_frames *frames_of(struct jit_naming *naming, struct jit_process *process)
{
    if (!process->frames) {
        struct jit_frames *frames = process->frames = NEW(struct jit_frames);
        VECTOR_COVER(&frames->placements, 1);
        VECTOR_COVER(&frames->spots, 1);
        VECTOR_COVER(&frames->uses, 1);
        VECTOR_PUSH(&naming->processes, jit_process_share(process));
    }
    return process->frames;
}

static void take_label(struct jit_process *process, struct jit_news *news)
{
    VECTOR_COVER(&process->labels, news->number + 1);
    if (process->labels.items[news->number])
        return;
    process->labels.items[news->number] = news->entry.code;
    news->entry.code = NULL;
    if (process->frames)
        process->frames->named_labels++;
}

static void read_news(struct jit_naming *naming, struct profile *profile)
{
    // First, since all that was told before a promise ended must be in hand when it is dropped.
    for (size_t i = naming->promises.count; i--;) {
        struct held_promise *held = &naming->promises.items[i];
        held->told_until = held->promise->told_until;
        if (held->promise->holders > 1)
            continue;
        jit_promise_end(held->promise);
        jit_process_release(held->process);
        *held = naming->promises.items[--naming->promises.count];
    }
    for (struct jit_news *news = jit_take_news(&naming->hub->for_naming); news; news = jit_news_free(news)) {
        if (news->kind == NEWS_LABEL) {
            take_label(news->process, news);
        } else if (news->kind == NEWS_PROMISE) {
            VECTOR_PUSH(&naming->promises, {news->promise, jit_process_share(news->process), 0});
            news->promise = NULL;
        } else if (news->kind != NEWS_NOTE) {
            jit_news_apply(news, &news->process->history);
        } else if (++naming->note_count <= MOST_NOTES) {
            profile_add_note(profile, "%s", news->text);
        } else {
            profile_add_note(profile, "There were problems with the map files of more processes.");
        }
    }
}

void jit_naming_listen(struct jit_naming *naming, struct profile *profile, const struct batch *batch)
{
    if (!naming->hub && batch->jit) {
        naming->hub = batch->jit;
        naming->hub->holders++;
    }
    if (naming->hub)
        read_news(naming, profile);
}

bool jit_naming_knows(const struct jit_naming *naming, int64_t time)
{
    VECTOR_EACH (held, &naming->promises)
        if (held->told_until < time)
            return false;
    return true;
}

static void keep_routine(struct jit_naming *naming, const struct jit_process *process,
                         const struct jit_entry *entry, uint64_t offset)
{
    if (!naming->keeps_routines || entry->size > LARGEST_ROUTINE ||
        naming->routine_bytes > MOST_ROUTINE_BYTES)
        return;
    struct bytes given = entry->code->instructions;
    uint8_t *copy = memory_resize(NULL, entry->size, 1);
    if (given.size == entry->size) {
        memcpy(copy, given.data, given.size);
    } else if (process->hub->is_replay || process->has_ended ||
               process_read(process->pid, entry->start, copy, entry->size) != entry->size) {
        free(copy);
        return;
    }
    jit_code_share(entry->code);
    naming->routine_bytes += entry->size;
    int64_t read_time = given.size == entry->size ? 0 : clock_now();
    VECTOR_PUSH(&naming->routines, {entry->code, offset, entry->start, {copy, entry->size}});
    if (read_time)
        VECTOR_PUSH(&process->frames->readings, {naming->routines.count - 1, read_time});
}

// Drops instructions that were read from memory after other code had come there.
static void check_readings(struct jit_naming *naming, const struct jit_process *process)
{
    VECTOR_EACH (reading, &process->frames->readings) {
        struct jit_routine *routine = &naming->routines.items[reading->routine];
        uint64_t ends[] = {routine->address, routine->address + routine->instructions.size - 1};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            struct jit_answer now =
                jit_history_find(&process->history, ends[i], reading->time, reading->time);
            if (!now.entry || now.rival || now.entry->code != routine->code)
                routine->instructions.size = 0;
        }
    }
}

static struct placement *find_placement(struct jit_frames *frames, const struct jit_code *code,
                                        uint64_t start, bool *is_new)
{
    uint32_t hash = hash_u64((uintptr_t)code ^ start << 8);
    *is_new = false;
    INDEX_PROBE (slot, &frames->placement_index, hash) {
        struct placement *known = &frames->placements.items[slot->id];
        if (known->code == code && known->start == start)
            return known;
    }
    *is_new = true;
    index_add(&frames->placement_index, hash, (uint32_t)frames->placements.count);
    VECTOR_PUSH(&frames->placements, {code, start, 0});
    return &VECTOR_LAST(&frames->placements);
}

static uint64_t lay_out(struct jit_naming *naming, uint64_t start, uint64_t size, uint64_t margin)
{
    uint64_t offset = (naming->next_offset + margin) / ALIGNMENT * ALIGNMENT + ALIGNMENT + start % ALIGNMENT;
    naming->next_offset = offset + size + margin;
    return offset;
}

static uint64_t offset_of(struct jit_naming *naming, struct jit_process *process,
                          const struct jit_entry *entry, uint64_t address)
{
    uint64_t start = entry ? entry->start : address / REGION_SIZE * REGION_SIZE;
    bool is_new;
    struct placement *placement = find_placement(process->frames, entry ? entry->code : NULL, start, &is_new);
    if (is_new && entry) {
        placement->offset = lay_out(naming, start, entry->size, 0);
        keep_routine(naming, process, entry, placement->offset);
    } else if (is_new) {
        placement->offset = lay_out(naming, start, REGION_SIZE, LARGEST_ROUTINE);
    }
    return placement->offset + (address - start);
}

// A label is taken for code of its own, which has always been there. `room` holds that.
static struct jit_answer ask(const struct jit_process *process, uint64_t address, int64_t first, int64_t last,
                             struct jit_entry *room)
{
    if (!(address & JIT_LABEL_BIT))
        return jit_history_find(&process->history, address, first, last);
    uint32_t label = (uint32_t)address;
    *room = (struct jit_entry){address, 1,
                               .code = label < process->labels.count ? process->labels.items[label] : NULL};
    return (struct jit_answer){room->code ? room : NULL, .from = INT64_MIN, .until = INT64_MAX};
}

static uint32_t find_use(struct jit_frames *frames, struct use wanted)
{
    INDEX_PROBE (slot, &frames->use_index, hash_u64(wanted.offset))
        if (frames->uses.items[slot->id].offset == wanted.offset)
            return slot->id;
    index_add(&frames->use_index, hash_u64(wanted.offset), (uint32_t)frames->uses.count);
    VECTOR_PUSH(&frames->uses, wanted);
    return (uint32_t)frames->uses.count - 1;
}

static void name_spot(struct jit_naming *naming, struct profile *profile, struct jit_process *process,
                      struct spot *spot, int64_t time)
{
    struct jit_entry room;
    struct jit_answer answer = ask(process, spot->address, time, time, &room);
    spot->from = answer.from;
    spot->until = answer.until;
    spot->renumberings = naming->renumberings;
    struct frame frame = {.site = jit_add_site(&naming->reader, profile, process, answer, spot->address)};
    spot->use = 0;
    // Later news changes neither a label nor a doubt, so they need no place.
    if (!answer.rival && answer.entry != &room) {
        const struct jit_code *code = answer.entry ? answer.entry->code : NULL;
        frame.module = jit_module_row(profile, code);
        frame.offset = offset_of(naming, process, answer.entry, spot->address);
        spot->use = find_use(process->frames,
                             (struct use){spot->address, frame.offset, time, time, code, code, false});
    }
    spot->frame = profile_add_frame(profile, frame);
}

static struct spot *find_spot(struct jit_frames *frames, uint64_t address)
{
    INDEX_PROBE (slot, &frames->spot_index, hash_u64(address))
        if (frames->spots.items[slot->id].address == address)
            return &frames->spots.items[slot->id];
    index_add(&frames->spot_index, hash_u64(address), (uint32_t)frames->spots.count);
    VECTOR_PUSH(&frames->spots, {.address = address});
    return &VECTOR_LAST(&frames->spots);
}

// Whether the news since the spot was named leaves its frame as it is, which saves making its site again.
static bool renew_spot(const struct jit_process *process, struct spot *spot, int64_t time)
{
    if (!spot->use)
        return spot->address & JIT_LABEL_BIT;
    const struct use *use = &process->frames->uses.items[spot->use];
    struct jit_entry room;
    struct jit_answer answer = ask(process, spot->address, time, time, &room);
    bool is_same = answer.entry
                       ? answer.entry->code == use->placed && answer.entry->start == use->placed->start
                       : !use->placed;
    spot->from = answer.from;
    spot->until = answer.until;
    return is_same && !answer.rival;
}

frame_id jit_naming_frame(struct jit_naming *naming, struct profile *profile, struct location location,
                          int64_t time)
{
    struct jit_process *process = location.module->jit;
    struct jit_frames *frames = frames_of(naming, process);
    naming->has_foreign |= process->is_foreign;
    struct spot *spot = find_spot(frames, location.offset);
    size_t version = jit_history_version(&process->history) + frames->named_labels;
    bool is_current = spot->version == version && time >= spot->from && time <= spot->until;
    if (!spot->frame || spot->renumberings != naming->renumberings ||
        !(is_current || renew_spot(process, spot, time)))
        name_spot(naming, profile, process, spot, time);
    spot->version = version;
    struct use *use = &frames->uses.items[spot->use];
    use->first = MIN(use->first, time);
    use->last = MAX(use->last, time);
    return spot->frame;
}

// Code whose name came late lies in a region, where another's may lie already.
static void place_late(struct jit_naming *naming, struct jit_process *process, const struct jit_entry *entry,
                       const struct use *use)
{
    bool is_new = false;
    uint64_t offset = use->offset - (use->address - entry->start);
    if (naming->keeps_routines && !use->placed && !entry->code->module && !(use->address & JIT_LABEL_BIT))
        find_placement(process->frames, entry->code, ~offset, &is_new);
    if (is_new)
        keep_routine(naming, process, entry, offset);
}

static void review(struct jit_naming *naming, struct profile *profile, struct jit_process *process)
{
    struct jit_frames *frames = process->frames;
    size_t version = jit_history_version(&process->history) + frames->named_labels;
    const char *rest = process->rest_name;
    bool has_new_rest = rest != frames->reviewed_rest;
    if (version == frames->reviewed_version && !has_new_rest)
        return;
    frames->reviewed_version = version;
    frames->reviewed_rest = rest;
    for (struct use *use = frames->uses.items + 1; use < frames->uses.items + frames->uses.count; use++) {
        struct jit_entry room;
        struct jit_answer answer = ask(process, use->address, use->first, use->last, &room);
        const struct jit_code *code = answer.entry ? answer.entry->code : NULL;
        if (code == use->named && use->is_in_doubt == !!answer.rival && (code || !has_new_rest))
            continue;
        use->named = code;
        use->is_in_doubt = answer.rival;
        struct frame frame = {use->offset, jit_module_row(profile, use->placed), 0};
        frame_id id = profile_add_frame(profile, frame);
        frame.site = jit_add_site(&naming->reader, profile, process, answer, use->address);
        if (profile->frames.items[id].site != frame.site)
            VECTOR_PUSH(&naming->renamed, id);
        profile->frames.items[id].site = frame.site;
        if (code && !answer.rival)
            place_late(naming, process, answer.entry, use);
    }
    check_readings(naming, process);
}

static void let_go(struct jit_process *process)
{
    struct jit_frames *frames = process->frames;
    VECTOR_FREE(&frames->placements);
    VECTOR_FREE(&frames->spots);
    VECTOR_FREE(&frames->uses);
    VECTOR_FREE(&frames->readings);
    index_free(&frames->placement_index);
    index_free(&frames->spot_index);
    index_free(&frames->use_index);
    free(frames);
    process->frames = NULL;
    jit_process_release(process);
}

static bool awaits_news(const struct jit_naming *naming, const struct jit_process *process, int64_t now)
{
    if (!process->frames->end_time || now < process->frames->end_time + LAST_NEWS_DELAY)
        return true;
    VECTOR_EACH (held, &naming->promises)
        if (held->process == process)
            return true;
    return false;
}

void jit_naming_review(struct jit_naming *naming, struct profile *profile)
{
    if (naming->hub)
        read_news(naming, profile);
    VECTOR_EACH (process, &naming->processes)
        review(naming, profile, *process);
}

void jit_naming_attend(struct jit_naming *naming, struct profile *profile, const struct batch *batch)
{
    VECTOR_EACH (process, &batch->ended_jits)
        frames_of(naming, *process)->end_time = batch->end_time;
    if (!naming->hub || naming->hub->is_replay || batch->end_time < naming->review_time)
        return;
    naming->review_time = batch->end_time + REVIEW_INTERVAL;
    jit_naming_review(naming, profile);
    for (size_t i = naming->processes.count; i--;)
        if (!awaits_news(naming, naming->processes.items[i], batch->end_time)) {
            let_go(naming->processes.items[i]);
            naming->processes.items[i] = naming->processes.items[--naming->processes.count];
        }
}

void jit_naming_free(struct jit_naming *naming)
{
    VECTOR_EACH (process, &naming->processes)
        let_go(*process);
    VECTOR_EACH (held, &naming->promises) {
        jit_promise_end(held->promise);
        jit_process_release(held->process);
    }
    VECTOR_EACH (routine, &naming->routines) {
        jit_code_release(routine->code);
        free((void *)routine->instructions.data);
    }
    if (naming->hub)
        jit_hub_release(naming->hub);
    jit_reader_free(&naming->reader);
    VECTOR_FREE(&naming->processes);
    VECTOR_FREE(&naming->promises);
    VECTOR_FREE(&naming->routines);
    VECTOR_FREE(&naming->renamed);
}

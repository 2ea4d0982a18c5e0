// A timeline's posts, in the profile's terms.
#include "ingest/assembler.h"
#include "ingest/timeline_post.h"
#include "profile/builder.h"
#include "profile/zone_copier.h"

#include <inttypes.h>

enum { MOST_SITES = 1 << 14, MOST_EVENT_TYPES = 1 << 14, MOST_PLOTS = 1 << 15 };

// The system's id is its own hash, but for mixing that loses nothing.
static uint32_t hash_of_id(uint32_t id)
{
    return id * 0x9e3779b1;
}

static uint32_t find_row(const struct latest_rows *rows, uint32_t id)
{
    const struct index_slot *slot = index_scan(&rows->index, hash_of_id(id), hash_of_id(id));
    return slot ? slot->id : 0;
}

// Returns the row that had the id before, or 0.
static uint32_t see_row(struct latest_rows *rows, uint32_t id)
{
    uint32_t row = (uint32_t)rows->seen++, hash = hash_of_id(id), earlier = find_row(rows, id);
    if (earlier)
        index_scan(&rows->index, hash, hash)->id = row;
    else if (row)
        index_add(&rows->index, hash, row);
    return earlier;
}

void timeline_pass_over(struct timeline *timeline, process_id process)
{
    VECTOR_COVER(&timeline->is_passed_over, (size_t)process + 1);
    timeline->is_passed_over.items[process] = true;
}

// A row that is new ends what an earlier one with its id left open.
static void see_rows(struct timeline *timeline, const struct profile *profile, bool are_new)
{
    VECTOR_COVER(&timeline->is_passed_over, profile->processes.count);
    while (timeline->processes.seen < profile->processes.count) {
        uint32_t pid = profile->processes.items[timeline->processes.seen].pid;
        if (timeline->is_passed_over.items[timeline->processes.seen])
            timeline->processes.seen++;
        else if (see_row(&timeline->processes, pid) && are_new)
            zone_nester_end_process(timeline->nester, pid, 0);
    }
    VECTOR_COVER(&timeline->some_threads, profile->processes.count);
    while (timeline->threads.seen < profile->threads.count) {
        struct thread thread = profile->threads.items[timeline->threads.seen];
        if (timeline->is_passed_over.items[thread.process]) {
            timeline->threads.seen++;
            continue;
        }
        if (!timeline->some_threads.items[thread.process])
            timeline->some_threads.items[thread.process] = (uint32_t)timeline->threads.seen;
        uint32_t earlier = see_row(&timeline->threads, thread.tid);
        if (earlier && are_new)
            zone_nester_end_thread(timeline->nester,
                                   profile->processes.items[profile->threads.items[earlier].process].pid,
                                   thread.tid, 0);
    }
}

// A thread that has had no sample may have no row. Any thread of the process stands in for it.
static thread_id find_thread(const struct timeline *timeline, const struct profile *profile, uint32_t pid,
                             uint32_t tid, bool *is_own)
{
    process_id process = find_row(&timeline->processes, pid);
    thread_id thread = tid ? find_row(&timeline->threads, tid) : 0;
    *is_own = thread && profile->threads.items[thread].process == process;
    return *is_own ? thread : process ? timeline->some_threads.items[process] : 0;
}

// Returns 0 if there are too many.
static uint32_t site_number(struct timeline *timeline, const char *name)
{
    uint32_t hash = hash_bytes(name, strlen(name));
    INDEX_PROBE (slot, &timeline->site_index, hash)
        if (strcmp(timeline->sites.items[slot->id - 1], name) == 0)
            return slot->id;
    if (timeline->sites.count == MOST_SITES)
        return 0;
    VECTOR_PUSH(&timeline->sites, text_copy(name));
    index_add(&timeline->site_index, hash, (uint32_t)timeline->sites.count);
    return (uint32_t)timeline->sites.count;
}

// A process's lane has its pid for a thread, and so does not hold the tid of its zones.
static bool put_zone(struct timeline *timeline, const struct timeline_post *post, int64_t time,
                     bool has_own_thread)
{
    const char *texts = (const char *)timeline->resting.texts.items, *text = texts + post->text;
    uint32_t site = site_number(timeline, texts + post->name), pid = post->origin.pid;
    if (!site)
        return false;
    struct zone_details details = {.text = {(const uint8_t *)text, strlen(text)}};
    if (!post->is_of_thread || !has_own_thread) {
        uint64_t key = post->is_of_thread ? post->origin.tid : post->key;
        struct zone_mark mark = {post->kind == POST_BEGIN ? ZONE_MARK_BEGIN : ZONE_MARK_END, time,
                                 key ^ (uint64_t)site << 48, .kind.site = site,
                                 .details = *text ? &details : NULL};
        zone_mark(zone_nester_lane(timeline->nester, pid, (struct zone_place){ZONE_TRACK_PROCESS, pid, 0}),
                  &mark);
        return true;
    }
    struct zone_lane *lane =
        zone_nester_lane(timeline->nester, pid, (struct zone_place){ZONE_TRACK_THREAD, post->origin.tid, 0});
    if (post->kind == POST_BEGIN)
        zone_begin(lane, time, site);
    if (*text)
        zone_describe(lane, &details);
    if (post->kind == POST_END)
        zone_end(lane, time, site);
    return true;
}

static bool put_event(struct assembler *assembler, const byte_buffer *texts, const struct timeline_post *post,
                      struct event event)
{
    struct profile *profile = assembler->profile;
    if (profile->event_types.count >= MOST_EVENT_TYPES)
        return false;
    struct event_field fields[EVENT_MAX_FIELDS];
    struct cursor described = {texts->items, texts->count, post->fields, false};
    for (uint32_t i = 0; i < post->field_count; i++) {
        fields[i].kind = cursor_u8(&described);
        fields[i].name = profile_add_text(profile, cursor_text(&described));
    }
    event.type =
        profile_add_event_type(profile, profile_add_text(profile, (const char *)texts->items + post->name),
                               EVENT_TRACEPOINT, fields, post->field_count);
    activity_add_event(&assembler->activity, event, (struct bytes){texts->items + post->text, post->size});
    return true;
}

// Returns false if there was no room for it.
static bool deliver_post(struct timeline *timeline, struct assembler *assembler,
                         const struct timeline_post *post)
{
    struct profile *profile = assembler->profile;
    const char *texts = (const char *)timeline->resting.texts.items;
    if (post->kind == POST_FACT)
        profile_set_fact(profile, texts + post->name, texts + post->text);
    if (post->kind == POST_NOTE)
        profile_add_note(profile, "%s", texts + post->text);
    bool is_own;
    thread_id thread = find_thread(timeline, profile, post->origin.pid, post->origin.tid, &is_own);
    if (post->kind == POST_FACT || post->kind == POST_NOTE || !thread)
        return true;
    bool is_early = post->origin.time < assembler->start;
    int64_t time = is_early ? 0 : post->origin.time - assembler->start;
    if (post->kind == POST_BEGIN || post->kind == POST_END)
        return put_zone(timeline, post, time, is_own);
    if (post->kind == POST_LOSS) {
        struct event event = {time, .count = (uint32_t)post->key,
                              .stack = profile_add_root(profile, QUALITY_LOST), .cpu = NO_CPU,
                              .quality = QUALITY_LOST};
        return put_event(assembler, &timeline->resting.texts, post, event);
    }
    if (post->kind == POST_EVENT) {
        struct event event = {time, .count = 1, .thread = is_own ? thread : 0, .cpu = NO_CPU,
                              .has_fields = true};
        return is_early || put_event(assembler, &timeline->resting.texts, post, event);
    }
    if (profile->tracks.count >= MOST_PLOTS)
        return false;
    struct value_track track = {profile_add_text(profile, texts + post->name),
                                profile->threads.items[thread].process, post->unit};
    VECTOR_PUSH(&assembler->activity.values, {time, post->number, profile_add_track(profile, track)});
    return true;
}

static void pass_zones(struct timeline *timeline, struct assembler *assembler)
{
    struct profile *profile = assembler->profile;
    CLEANUP(zone_parcel_free) struct zone_parcel parcel = {0};
    zone_nester_take(timeline->nester, &parcel);
    VECTOR_EACH (track, &parcel.tracks) {
        struct zone_place place = track->place;
        place.thread = place.kind == ZONE_TRACK_THREAD
                           ? find_row(&timeline->threads, place.thread)
                           : timeline->some_threads.items[find_row(&timeline->processes, place.thread)];
        VECTOR_COVER(&timeline->track_ids, (size_t)track->number + 1);
        timeline->track_ids.items[track->number] = profile_add_zone_track(profile, place);
    }
    VECTOR_EACH (entry, &parcel.blocks) {
        struct zone_block *block = *entry;
        block->track = timeline->track_ids.items[block->track];
        for (struct zone_tally *tally = block->tallies; tally < block->tallies + block->tally_count;
             tally++) {
            string_id name = profile_add_text(profile, timeline->sites.items[tally->kind.site - 1]);
            tally->kind.site = profile_add_zone_site(profile, (struct zone_site){.name = name});
        }
        VECTOR_PUSH(&assembler->zones.blocks, block);
    }
    parcel.blocks.count = 0;
}

static void deliver_resting(struct timeline *timeline, struct assembler *assembler)
{
    struct timeline_posts *resting = &timeline->resting;
    if (resting->posts.count && !timeline->nester)
        timeline->nester = zone_nester_create();
    if (resting->posts.count)
        see_rows(timeline, assembler->profile, true);
    VECTOR_EACH (post, &resting->posts)
        timeline->dropped += !deliver_post(timeline, assembler, post);
    timeline->dropped += resting->dropped;
    struct timeline_posts emptied = *resting;
    emptied.posts.count = emptied.texts.count = emptied.dropped = 0;
    pthread_mutex_lock(&timeline->lock);
    *resting = timeline->incoming;
    timeline->incoming = emptied;
    pthread_mutex_unlock(&timeline->lock);
}

void timeline_deliver(struct timeline *timeline, struct assembler *assembler, bool is_last)
{
    deliver_resting(timeline, assembler);
    if (is_last)
        deliver_resting(timeline, assembler);
    if (!timeline->nester)
        return;
    zone_nester_settle(timeline->nester, INT64_MAX);
    if (is_last)
        zone_nester_finish(timeline->nester, assembler->profile->duration);
    else
        zone_nester_flush(timeline->nester);
    pass_zones(timeline, assembler);
    if (is_last && timeline->dropped)
        profile_add_note(assembler->profile,
                         "%" PRIu64 " of a language runtime's events are left out: they came too fast, or "
                         "had too many different names.",
                         timeline->dropped);
}

void timeline_move(struct timeline *timeline, struct copier *copier)
{
    VECTOR_EACH (id, &timeline->track_ids)
        *id = copier_zone_track(copier, *id);
    typeof(timeline->is_passed_over) before = timeline->is_passed_over;
    memset(&timeline->is_passed_over, 0, sizeof before);
    for (process_id id = 1; id < before.count; id++)
        if (before.items[id] && copier->processes[id])
            timeline_pass_over(timeline, copier->processes[id]);
    VECTOR_FREE(&before);
    index_free(&timeline->processes.index);
    index_free(&timeline->threads.index);
    timeline->processes.seen = timeline->threads.seen = timeline->some_threads.count = 0;
    see_rows(timeline, copier->to, false);
}

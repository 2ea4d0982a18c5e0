#include "query/timeline.h"

// What a sample's node says of it: a series of code and whether it matches, or that it is dropped.
enum { TONE_MATCH = 1, TONE_SERIES_SHIFT = 1, TONE_DROPPED = 6, TONE_COUNT = 7 };
enum { BLOCKS_BETWEEN_CHECKS = 2048 };

// A class of samples that some track wants. Samples that lie within one bucket are only counted here, and
// are added to the tracks when the bucket changes.
struct lane {
    size_t bucket;
    uint32_t counts[TONE_COUNT];
    uint16_t tracks[TRACK_KIND_COUNT], track_count;
    enum series series;  // SERIES_COUNT if the code decides
    process_id occupant; // if set, the last track is a CPU's
    double weight;
    int64_t span;
};

struct painter {
    const struct query *query;
    const struct timeline_plan *plan;
    int64_t end;
    struct bucket *buckets;
    struct occupancy *occupancy;
    uint32_t *lane_of_class;
    VECTOR(struct lane) lanes; // lane 0 has no tracks
    uint8_t *tones;            // by node
};

static uint8_t *list_tones(const struct timeline_plan *plan)
{
    const struct shape *shape = plan->lens->shape;
    AUTO_FREE uint8_t *by_label = NEW_ARRAY(uint8_t, shape->labels.count);
    for (label_id id = 0; id < shape->labels.count; id++) {
        enum code_kind kind = shape->labels.items[id].kind;
        enum series series = kind == CODE_LIBRARY  ? SERIES_LIBRARY
                             : kind == CODE_KERNEL ? SERIES_KERNEL
                                                   : SERIES_PROGRAM;
        by_label[id] = (uint8_t)(series << TONE_SERIES_SHIFT);
    }
    uint8_t *tones = NEW_ARRAY(uint8_t, shape->count);
    const uint8_t *marks = plan->lens->marks, *found = plan->found ? plan->found : tones;
    const label_id *labels = shape->label;
    for (node_id id = 0, count = shape->count; id < count; id++) {
        uint8_t tone = by_label[labels[id]] | (found[id] & FOUND_STACK ? TONE_MATCH : 0);
        tones[id] = marks[id] & MARK_DROPPED ? TONE_DROPPED : tone;
    }
    return tones;
}

static bool join_track(const struct timeline_plan *plan, const struct index *known, struct track track,
                       struct lane *lane)
{
    INDEX_PROBE (slot, known, hash_pair(track.kind, track.id))
        if (plan->tracks[slot->id - 1].kind == track.kind && plan->tracks[slot->id - 1].id == track.id) {
            lane->tracks[lane->track_count++] = (uint16_t)(slot->id - 1);
            return true;
        }
    return false;
}

static void list_lanes(struct painter *painter)
{
    const struct profile *profile = painter->query->profile;
    const struct timeline_plan *plan = painter->plan;
    struct index known = {0};
    for (uint32_t i = 0; i < plan->track_count; i++)
        index_add(&known, hash_pair(plan->tracks[i].kind, plan->tracks[i].id), i + 1);
    VECTOR_PUSH(&painter->lanes, {0});
    for (size_t id = 0; id < painter->query->census.classes.count; id++) {
        const struct sample_class *class = &painter->query->census.classes.items[id];
        const struct sample *like = &class->like;
        if (!filter_passes_measure(plan->filter, like))
            continue;
        struct lane lane = {.weight = filter_weight(plan->filter, profile, like), .span = class->span};
        lane.series = like->quality == QUALITY_LOST                                ? SERIES_LOST
                      : quality_meanings[like->quality].grade == GRADE_NOT_SAMPLED ? SERIES_NOT_SAMPLED
                                                                                   : SERIES_COUNT;
        const struct thread *thread = &profile->threads.items[like->thread];
        if (filter_passes_class(plan->filter, like))
            join_track(plan, &known, (struct track){TRACK_ALL, 0}, &lane);
        join_track(plan, &known, (struct track){TRACK_PROCESS, profile->processes.items[thread->process].pid},
                   &lane);
        join_track(plan, &known, (struct track){TRACK_THREAD, thread->tid}, &lane);
        if (join_track(plan, &known, (struct track){TRACK_CPU, like->cpu}, &lane) &&
            lane.series != SERIES_LOST)
            lane.occupant = thread->process;
        if (lane.track_count) {
            painter->lane_of_class[id] = (uint32_t)painter->lanes.count;
            VECTOR_PUSH(&painter->lanes, lane);
        }
    }
    index_free(&known);
}

static void paint(struct painter *painter, const struct lane *lane, size_t bucket, unsigned tone,
                  double weight)
{
    enum series series = lane->series == SERIES_COUNT ? tone >> TONE_SERIES_SHIFT : lane->series;
    for (size_t i = 0; i < lane->track_count; i++) {
        double *weights = painter->buckets[lane->tracks[i] * painter->plan->bucket_count + bucket].weights;
        weights[series] += weight;
        weights[SERIES_MATCH] += tone & TONE_MATCH ? weight : 0;
    }
    if (lane->occupant && weight > 0)
        occupancy_add(painter->occupancy, (struct occupant){lane->tracks[lane->track_count - 1],
                                                            (uint32_t)bucket, lane->occupant, weight});
}

static void flush(struct painter *painter, struct lane *lane)
{
    for (unsigned tone = 0; tone < TONE_DROPPED; tone++)
        if (lane->counts[tone])
            paint(painter, lane, lane->bucket, tone, lane->weight * lane->counts[tone]);
    memset(lane->counts, 0, sizeof lane->counts);
}

static inline void count_in(struct painter *painter, struct lane *lane, size_t bucket, unsigned tone)
{
    if (UNLIKELY(lane->bucket != bucket)) {
        flush(painter, lane);
        lane->bucket = bucket;
    }
    lane->counts[tone]++;
}

// Whether all of `cover` lies in one bucket, which is then `*bucket`.
static inline bool fits_bucket(const struct painter *painter, struct time_range cover, size_t *bucket)
{
    if (cover.start < painter->plan->start || cover.end > painter->end)
        return false;
    *bucket = (size_t)(cover.start - painter->plan->start) >> painter->plan->level;
    return *bucket == (size_t)(cover.end - 1 - painter->plan->start) >> painter->plan->level;
}

static void spread(struct painter *painter, const struct lane *lane, struct time_range cover, unsigned tone)
{
    const struct timeline_plan *plan = painter->plan;
    double density = lane->weight / (double)(cover.end - cover.start);
    int64_t end = MIN(cover.end, painter->end) - plan->start;
    for (int64_t at = MAX(cover.start, plan->start) - plan->start; at < end && tone != TONE_DROPPED;) {
        int64_t bucket = at >> plan->level, until = MIN((bucket + 1) << plan->level, end);
        paint(painter, lane, (size_t)bucket, tone, density * (double)(until - at));
        at = until;
    }
}

static void paint_block(struct painter *painter, size_t block)
{
    const struct query *query = painter->query;
    const uint32_t *classes = query->census.class_of_sample, *lane_of_class = painter->lane_of_class;
    const node_id *nodes = query->shape.node_of_sample;
    const uint8_t *tones = painter->tones;
    struct lane *lanes = painter->lanes.items;
    size_t bucket, i = block * CENSUS_BLOCK_SIZE, end = block_end(query->profile, block);
    if (fits_bucket(painter, query->census.blocks.items[block].cover, &bucket)) {
        for (; i < end; i++) {
            __builtin_prefetch(&tones[nodes[i + SAMPLES_AHEAD]]);
            count_in(painter, &lanes[lane_of_class[classes[i]]], bucket, tones[nodes[i]]);
        }
    }
    for (; i < end; i++) {
        __builtin_prefetch(&tones[nodes[i + SAMPLES_AHEAD]]);
        struct lane *lane = &lanes[lane_of_class[classes[i]]];
        if (!lane->track_count)
            continue;
        struct time_range cover = sample_cover(query->profile->samples.items[i].time, lane->span);
        if (fits_bucket(painter, cover, &bucket))
            count_in(painter, lane, bucket, tones[nodes[i]]);
        else
            spread(painter, lane, cover, tones[nodes[i]]);
    }
}

struct bucket *timeline_make(const struct query *query, const struct timeline_plan *plan,
                             struct occupancy *occupancy)
{
    struct painter painter = {
        .query = query,
        .plan = plan,
        .end = plan->start + ((int64_t)plan->bucket_count << plan->level),
        .buckets = NEW_ARRAY(struct bucket, plan->track_count * plan->bucket_count),
        .occupancy = occupancy,
        .lane_of_class = NEW_ARRAY(uint32_t, query->census.classes.count),
        .tones = list_tones(plan),
    };
    list_lanes(&painter);
    for (size_t block = 0, painted = 0; block < query->census.blocks.count; block++) {
        struct time_range cover = query->census.blocks.items[block].cover;
        if (cover.start >= painter.end || cover.end <= plan->start)
            continue;
        if (++painted % BLOCKS_BETWEEN_CHECKS == 0 && interrupted(&plan->interruption))
            break;
        paint_block(&painter, block);
    }
    VECTOR_EACH (lane, &painter.lanes)
        flush(&painter, lane);
    occupancy_finish(occupancy);
    free(painter.lane_of_class);
    VECTOR_FREE(&painter.lanes);
    free(painter.tones);
    return painter.buckets;
}

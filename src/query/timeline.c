#include "query/timeline.h"

// What a sample's node says of it: a series of code and whether it matches, or that it is dropped.
enum { TONE_MATCH = 1, TONE_SERIES_SHIFT = 1, TONE_DROPPED = SERIES_NOT_SAMPLED << 1, TONE_COUNT };
enum { BLOCKS_BETWEEN_CHECKS = 2048 };

// A class of samples that some track wants. Samples that lie within one bucket are only counted here, and
// are added to the tracks when the bucket changes.
struct lane {
    size_t bucket;
    uint32_t counts[TONE_COUNT];
    uint16_t tracks[TRACK_KIND_COUNT + 1], track_count; // a thread has two keys
    enum series series;                                 // SERIES_COUNT if the code decides
    process_id occupant;                                // if set, the last track is a CPU's
    double weight;
    int64_t span;
    // For rows that are not points.
    uint8_t tone;
    double amount;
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
        const struct call_label *label = &shape->labels.items[id];
        enum code_kind kind = label->kind;
        enum series series = kind == CODE_LIBRARY  ? SERIES_LIBRARY
                             : kind == CODE_KERNEL ? SERIES_KERNEL
                             : kind == CODE_JIT    ? SERIES_JIT
                                                   : SERIES_PROGRAM;
        // V8 samples by the clock, and says so when the thread had nothing to do.
        bool is_idle = label->name_length == strlen("(idle)") && strcmp(label->name, "(idle)") == 0;
        by_label[id] = is_idle ? TONE_DROPPED : (uint8_t)(series << TONE_SERIES_SHIFT);
    }
    uint8_t *tones = NEW_ARRAY(uint8_t, shape->count);
    const uint8_t *marks = plan->lens->marks, *found = plan->found ? plan->found : tones;
    const label_id *labels = shape->label;
    for (node_id id = 0, count = shape->count; id < count; id++) {
        uint8_t tone = by_label[labels[id]] | (found[id] & FOUND_STACK ? TONE_MATCH : 0);
        tones[id] = marks[id] & MARK_DROPPED ? TONE_DROPPED : MIN(tone, TONE_DROPPED);
    }
    return tones;
}

int track_compare(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    return a->kind != b->kind         ? ORDER(a->kind, b->kind)
           : a->id != b->id           ? ORDER(a->id, b->id)
           : a->has_pid != b->has_pid ? ORDER(a->has_pid, b->has_pid)
                                      : ORDER(a->pid, b->pid);
}

bool track_has_thread(struct track track, const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    return thread->tid == track.id &&
           (!track.has_pid || profile->processes.items[thread->process].pid == track.pid);
}

static bool join_track(const struct timeline_plan *plan, const struct index *known, struct track track,
                       struct lane *lane)
{
    INDEX_PROBE (slot, known, hash_pair(track.kind, track.id))
        if (!track_compare(&plan->tracks[slot->id - 1], &track)) {
            lane->tracks[lane->track_count++] = (uint16_t)(slot->id - 1);
            return true;
        }
    return false;
}

static enum series series_of(const struct row_class *class)
{
    if (class->is_span)
        return class->state == STATE_BLOCKED    ? SERIES_BLOCKED
               : class->state == STATE_RUNNABLE ? SERIES_RUNNABLE
                                                : SERIES_UNKNOWN_STATE;
    if (class->like.quality == QUALITY_LOST)
        return SERIES_LOST;
    return quality_meanings[class->like.quality].grade == GRADE_NOT_SAMPLED ? SERIES_NOT_SAMPLED
                                                                            : SERIES_COUNT;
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
        const struct row_class *class = &painter->query->census.classes.items[id];
        const struct sample *like = &class->like;
        // The samples stand for the time that a thread ran.
        if (!filter_passes_measure(plan->filter, class) || (class->is_span && class->state == STATE_RUNNING))
            continue;
        struct lane lane = {.weight = filter_weight(plan->filter, class),
                            .span = class->span,
                            .series = series_of(class),
                            .tone = painter->tones[painter->query->shape.node_of_class[id]]};
        const struct thread *thread = &profile->threads.items[like->thread];
        if (filter_passes_class(plan->filter, class))
            join_track(plan, &known, (struct track){TRACK_ALL, .id = 0}, &lane);
        uint32_t pid = profile->processes.items[thread->process].pid;
        join_track(plan, &known, (struct track){TRACK_PROCESS, .id = pid}, &lane);
        join_track(plan, &known, (struct track){TRACK_THREAD, .id = thread->tid}, &lane);
        join_track(plan, &known, (struct track){TRACK_THREAD, .id = thread->tid, .has_pid = true, .pid = pid},
                   &lane);
        if (!class->is_span && join_track(plan, &known, (struct track){TRACK_CPU, .id = like->cpu}, &lane) &&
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
    if (lane->amount > 0 && lane->tone != TONE_DROPPED)
        paint(painter, lane, lane->bucket, lane->tone, lane->weight * lane->amount);
    lane->amount = 0;
    memset(lane->counts, 0, sizeof lane->counts);
}

static inline struct lane *move_to(struct painter *painter, struct lane *lane, size_t bucket)
{
    if (UNLIKELY(lane->bucket != bucket)) {
        flush(painter, lane);
        lane->bucket = bucket;
    }
    return lane;
}

static inline void count_in(struct painter *painter, struct lane *lane, size_t bucket, unsigned tone)
{
    move_to(painter, lane, bucket)->counts[tone]++;
}

// Whether all of `cover` lies in one bucket, which is then `*bucket`.
static inline bool fits_bucket(const struct painter *painter, struct time_range cover, size_t *bucket)
{
    if (cover.start < painter->plan->start || cover.end > painter->end)
        return false;
    uint64_t first = (uint64_t)(cover.start - painter->plan->start) >> painter->plan->level;
    *bucket = (size_t)first;
    return first == (uint64_t)(cover.end - 1 - painter->plan->start) >> painter->plan->level;
}

static void spread(struct painter *painter, const struct lane *lane, struct time_range cover, unsigned tone,
                   double weight)
{
    const struct timeline_plan *plan = painter->plan;
    double density = weight / (double)(cover.end - cover.start);
    int64_t end = MIN(cover.end, painter->end) - plan->start;
    for (int64_t at = MAX(cover.start, plan->start) - plan->start; at < end && tone != TONE_DROPPED;) {
        int64_t bucket = at >> plan->level, until = MIN((bucket + 1) << plan->level, end);
        paint(painter, lane, (size_t)bucket, tone, density * (double)(until - at));
        at = until;
    }
}

static void paint_points(struct painter *painter, size_t block)
{
    const struct query *query = painter->query;
    const uint32_t *classes = query->census.class_of_point, *lane_of_class = painter->lane_of_class;
    const node_id *nodes = query->shape.node_of_point;
    const uint8_t *tones = painter->tones;
    struct lane *lanes = painter->lanes.items;
    size_t bucket, i = block * CENSUS_BLOCK_SIZE, end = block_end(query->census.point_count, block);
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
        struct time_range cover = sample_cover(query->census.points[i].time, lane->span);
        if (fits_bucket(painter, cover, &bucket))
            count_in(painter, lane, bucket, tones[nodes[i]]);
        else
            spread(painter, lane, cover, tones[nodes[i]], lane->weight);
    }
}

static void paint_spans(struct painter *painter, size_t block)
{
    const struct census *census = &painter->query->census;
    for (size_t i = block * CENSUS_BLOCK_SIZE, end = block_end(census->span_count, block), bucket; i < end;
         i++) {
        struct lane *lane = &painter->lanes.items[painter->lane_of_class[census->class_of_span[i]]];
        if (!lane->track_count)
            continue;
        struct time_range cover = span_time(&census->spans[i]);
        double length = (double)range_length(cover);
        if (length > 0 && fits_bucket(painter, cover, &bucket))
            move_to(painter, lane, bucket)->amount += length;
        else if (length > 0)
            spread(painter, lane, cover, lane->tone, length);
    }
}

static void paint_blocks(struct painter *painter, const block_vector *blocks,
                         void (*paint_block)(struct painter *painter, size_t block))
{
    for (size_t block = 0, painted = 0; block < blocks->count; block++) {
        struct time_range cover = blocks->items[block].cover;
        if (cover.start >= painter->end || cover.end <= painter->plan->start)
            continue;
        if (++painted % BLOCKS_BETWEEN_CHECKS == 0 && interrupted(&painter->plan->interruption))
            break;
        paint_block(painter, block);
    }
}

static void paint_computed(const struct weighing *weighing, uint32_t row, int64_t time, double weight,
                           double count)
{
    (void)count;
    struct painter *painter = weighing->context;
    size_t bucket;
    if (fits_bucket(painter, sample_cover(time, 0), &bucket))
        move_to(painter, &painter->lanes.items[painter->lane_of_class[row]], bucket)->amount += weight;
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
    paint_blocks(&painter, &query->census.blocks, paint_points);
    paint_blocks(&painter, &query->census.span_blocks, paint_spans);
    amounts_over_time(query->profile, plan->filter,
                      (struct weighing){.window = {plan->start, painter.end},
                                        .grain = INT64_C(1) << plan->level,
                                        .add = paint_computed,
                                        .context = &painter});
    VECTOR_EACH (lane, &painter.lanes)
        flush(&painter, lane);
    occupancy_finish(occupancy);
    free(painter.lane_of_class);
    VECTOR_FREE(&painter.lanes);
    free(painter.tones);
    return painter.buckets;
}

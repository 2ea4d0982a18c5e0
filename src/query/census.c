#include "query/census.h"

static uint32_t add_class(struct census *census, const struct profile *profile, struct sample like)
{
    like.time = like.stack = 0;
    bool is_time = profile->measures.items[like.measure].unit == UNIT_NANOSECONDS && like.weight > 0;
    VECTOR_PUSH(&census->classes, {.like = like, .span = is_time ? (int64_t)MIN(like.weight, 0x1p62) : 0});
    return (uint32_t)census->classes.count - 1;
}

static inline uint32_t find_class(struct census *census, struct index *index, const struct profile *profile,
                                  const struct sample *sample)
{
    uint64_t weight;
    memcpy(&weight, &sample->weight, sizeof weight);
    uint32_t hash = hash_u64(weight + sample->thread * UINT64_C(0x9e3779b97f4a7c15) +
                             ((uint64_t)sample->cpu << 24 | sample->measure << 8 | sample->quality));
    INDEX_PROBE (slot, index, hash) {
        const struct sample *like = &census->classes.items[slot->id - 1].like;
        if (like->weight == sample->weight && like->thread == sample->thread && like->cpu == sample->cpu &&
            like->measure == sample->measure && like->quality == sample->quality)
            return slot->id - 1;
    }
    uint32_t id = add_class(census, profile, *sample);
    index_add(index, hash, id + 1);
    return id;
}

static void classify_samples(struct census *census, const struct profile *profile)
{
    VECTOR_RESERVE(&census->classes, 1);
    struct index index = {0};
    index_reserve(&index, 2048); // sparse, so that a probe's first slot is nearly always the one
    for (size_t block = 0; block * CENSUS_BLOCK_SIZE < profile->samples.count; block++) {
        int64_t earliest = INT64_MAX, latest = 0, longest = 0;
        for (size_t i = block * CENSUS_BLOCK_SIZE, end = block_end(profile, block); i < end; i++) {
            const struct sample *sample = &profile->samples.items[i];
            uint32_t id = census->class_of_sample[i] = find_class(census, &index, profile, sample);
            census->classes.items[id].count++;
            longest = MAX(longest, census->classes.items[id].span);
            earliest = MIN(earliest, sample->time);
            latest = MAX(latest, sample->time);
        }
        latest += latest < INT64_MAX;
        VECTOR_PUSH(&census->blocks,
                    {{earliest, latest}, {sample_cover(earliest, longest).start, MAX(latest, longest)}});
    }
    index_free(&index);
}

struct census census_take(const struct profile *profile)
{
    struct census census = {
        .measure_totals = NEW_ARRAY(double, profile->measures.count),
        .thread_sampled = NEW_ARRAY(bool, profile->threads.count),
        .cpu_sampled = NEW_ARRAY(bool, NO_CPU + 1),
        .class_of_sample = NEW_ARRAY(uint32_t, profile->samples.count),
    };
    classify_samples(&census, profile);
    VECTOR_EACH (class, &census.classes) {
        census.measure_totals[class->like.measure] += class->like.weight * (double)class->count;
        census.samples += sample_count(profile, &class->like) * (double)class->count;
        census.thread_sampled[class->like.thread] = true;
        census.cpu_sampled[class->like.cpu] = true;
    }
    return census;
}

void census_free(struct census *census)
{
    free(census->measure_totals);
    free(census->thread_sampled);
    free(census->cpu_sampled);
    free(census->class_of_sample);
    VECTOR_FREE(&census->classes);
    VECTOR_FREE(&census->blocks);
}

double qualities_sum(const double by_quality[QUALITY_COUNT])
{
    double sum = 0;
    for (size_t quality = 0; quality < QUALITY_COUNT; quality++)
        sum += by_quality[quality];
    return sum;
}

void grades_sum(const double by_quality[QUALITY_COUNT], double by_grade[GRADE_COUNT])
{
    memset(by_grade, 0, GRADE_COUNT * sizeof *by_grade);
    for (size_t quality = 0; quality < QUALITY_COUNT; quality++)
        by_grade[quality_meanings[quality].grade] += by_quality[quality];
}

double grades_whole_share(const double by_grade[GRADE_COUNT])
{
    double whole = by_grade[GRADE_EXACT] + by_grade[GRADE_JOINED];
    double graded = whole + by_grade[GRADE_CUT] + by_grade[GRADE_BROKEN];
    return whole > 0 || (graded > 0 && by_grade[GRADE_UNGRADED] <= 0) ? whole / graded : -1;
}

#include "query/census.h"

struct census census_take(const struct profile *profile)
{
    struct census census = {
        .measure_totals = NEW_ARRAY(double, profile->measures.count),
        .thread_sampled = NEW_ARRAY(bool, profile->threads.count),
        .cpu_sampled = NEW_ARRAY(bool, NO_CPU + 1),
    };
    for (size_t start = 0; start < profile->samples.count; start += CENSUS_BLOCK_SIZE) {
        int64_t earliest = INT64_MAX, latest = 0;
        size_t end = MIN(start + CENSUS_BLOCK_SIZE, profile->samples.count);
        for (size_t i = start; i < end; i++) {
            const struct sample *sample = &profile->samples.items[i];
            census.measure_totals[sample->measure] += sample->weight;
            census.quality_counts[sample->quality] += sample_count(profile, sample);
            census.thread_sampled[sample->thread] = true;
            census.cpu_sampled[sample->cpu] = true;
            earliest = MIN(earliest, sample->time);
            latest = MAX(latest, sample->time);
        }
        VECTOR_PUSH(&census.blocks, {earliest, latest + (latest < INT64_MAX)});
    }
    census.samples = qualities_sum(census.quality_counts);
    return census;
}

void census_free(struct census *census)
{
    free(census->measure_totals);
    free(census->thread_sampled);
    free(census->cpu_sampled);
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

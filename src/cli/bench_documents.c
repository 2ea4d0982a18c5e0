// A benchmark's results for programs: JSON, which import/benchmark_json.c reads again, and CSV.
#include "base/csv.h"
#include "cli/bench_report.h"
#include "cli/diff_report.h"
#include "json/answer.h"

#include <math.h>

enum { FIGURE_COUNT = 18 };

struct figures {
    struct {
        const char *key;
        double number;
    } list[FIGURE_COUNT];
};

static struct figures figures_of(const struct bench_result *result)
{
    const struct benchmark *benchmark = result->benchmark;
    const struct spread *time = &result->time;
    const double_vector *first = &benchmark->earlier[PHASE_FIRST];
    return (struct figures){{
        {"median_ns", time->median},
        {"low_ns", time->interval.low},
        {"high_ns", time->interval.high},
        {"iterations", (double)time->count},
        {"mean_ns", time->mean},
        {"deviation_ns", time->deviation},
        {"min_ns", time->least},
        {"max_ns", time->most},
        {"outliers", (double)time->outliers},
        {"first_ns", first->count ? first->items[0] : NAN},
        {"user_ns", bench_cpu_part(benchmark, READING_USER_TIME)},
        {"system_ns", bench_cpu_part(benchmark, READING_SYSTEM_TIME)},
        {"peak_memory_bytes", bench_median(benchmark, READING_PEAK_MEMORY)},
        {"calls", bench_median(benchmark, READING_CALLS)},
        {"loop_ns", bench_median(benchmark, READING_LOOP_TIME)},
        {"ratio", result->has_ratio ? result->ratio.ratio : NAN},
        {"ratio_low", result->has_ratio ? result->ratio.interval.low : NAN},
        {"ratio_high", result->has_ratio ? result->ratio.interval.high : NAN},
    }};
}

static const char *command_of(const struct bench_report *report, const struct bench_result *result)
{
    const struct bench_subject *subject = result->subject ? result->subject : report->plan->subjects.items;
    return report->plan->lines.items[subject->jobs[STEP_COMMAND]];
}

static const char *verdict_of(const struct bench_report *report, const struct bench_result *result)
{
    return report->plan->has_limit && result->has_ratio ? bench_verdict_names[result->verdict] : NULL;
}

static void json_numbers(struct json *json, const char *key, const double_vector *numbers)
{
    json_open_array(json, key);
    VECTOR_EACH (number, numbers)
        json_number(json, NULL, *number);
    json_close_array(json);
}

static void json_readings(struct json *json, const struct benchmark *benchmark)
{
    json_open_object(json, "counters");
    VECTOR_EACH (series, &benchmark->series)
        if (bench_is_counter(series))
            json_number(json, series->name, bench_median(benchmark, series->name));
    json_close_object(json);
    json_numbers(json, "pilot_ns", &benchmark->earlier[PHASE_PILOT]);
    json_numbers(json, "warmup_ns", &benchmark->earlier[PHASE_WARMUP]);
    json_numbers(json, "times_ns", benchmark_times(benchmark));
    json_open_array(json, "readings");
    for (size_t i = 1; i < benchmark->series.count; i++) {
        const struct benchmark_series *series = &benchmark->series.items[i];
        json_open_object(json, NULL);
        json_text(json, "name", series->name);
        json_text(json, "unit", unit_name(series->unit));
        json_numbers(json, "values", &series->values);
        json_close_object(json);
    }
    json_close_array(json);
}

static void json_result(struct json *json, const struct bench_report *report,
                        const struct bench_result *result)
{
    json_open_object(json, NULL);
    json_text(json, "name", result->benchmark->name);
    json_text(json, "command", command_of(report, result));
    json_open_object(json, "parameters");
    for (size_t i = 0; result->subject && i < result->subject->values.count; i++)
        json_text(json, report->plan->parameters.items[i].name, result->subject->values.items[i]);
    json_close_object(json);
    struct figures figures = figures_of(result);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        json_number(json, figures.list[i].key, figures.list[i].number);
    json_bool(json, "significant",
              result->has_ratio && (result->ratio.interval.low > 1 || result->ratio.interval.high < 1));
    json_text(json, "verdict", verdict_of(report, result));
    json_culprits(json, result->comparison);
    json_readings(json, result->benchmark);
    json_close_object(json);
}

void bench_write_json(const struct bench_report *report, byte_buffer *out)
{
    struct json *json = json_start_buffer(out);
    json_open_array(json, "results");
    VECTOR_EACH (result, &report->results)
        json_result(json, report, result);
    json_close_array(json);
    json_bool(json, "complete", report->is_complete);
    json_number(json, "fail_over", report->plan->has_limit ? report->plan->engine.limit : NAN);
    json_bool(json, "regressed", report->has_regressed);
    json_number(json, "memory_floor_bytes", (double)report->memory_floor);
    json_text(json, TIMINGS_FACT, profile_fact(report->profile, TIMINGS_FACT));
    json_text(json, STOPPING_FACT, profile_fact(report->profile, STOPPING_FACT));
    json_open_array(json, "notes");
    VECTOR_EACH (remark, &report->remarks)
        json_text(json, NULL, *remark);
    VECTOR_EACH (note, &report->profile->notes)
        json_text(json, NULL, profile_text(report->profile, *note));
    json_close_array(json);
    json_finish(json);
    buffer_text(out, "\n");
}

// The headings, if `is_heading`, or else the row.
static void csv_result(struct csv *csv, const struct bench_report *report, const struct bench_result *result,
                       bool is_heading)
{
    csv_text(csv, is_heading ? "name" : result->benchmark->name);
    csv_text(csv, is_heading ? "command" : command_of(report, result));
    for (size_t i = 0; result->subject && i < result->subject->values.count; i++)
        csv_text(csv, is_heading ? report->plan->parameters.items[i].name : result->subject->values.items[i]);
    struct figures figures = figures_of(result);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (is_heading)
            csv_text(csv, figures.list[i].key);
        else
            csv_number(csv, figures.list[i].number);
    csv_text(csv, is_heading ? "verdict" : verdict_of(report, result));
    VECTOR_EACH (series, &report->results.items->benchmark->series)
        if (bench_is_counter(series) && is_heading)
            csv_text(csv, series->name);
        else if (bench_is_counter(series))
            csv_number(csv, bench_median(result->benchmark, series->name));
    csv_end_row(csv);
}

void bench_write_csv(const struct bench_report *report, byte_buffer *out)
{
    struct csv csv = {.out = out};
    if (report->results.count)
        csv_result(&csv, report, report->results.items, true);
    VECTOR_EACH (result, &report->results)
        csv_result(&csv, report, result, false);
}

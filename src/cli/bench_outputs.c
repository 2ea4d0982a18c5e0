#include "cli/bench_outputs.h"

#include "base/path.h"
#include "base/shell.h"
#include "cli/messages.h"

#include <strings.h>

// A longer extension, such as .speedscope.json, is a profile's.
static struct error *choose_form(const char *path, struct bench_output *output)
{
    static const struct {
        const char *extension;
        bench_writer *write;
    } forms[] = {{".json", bench_write_json}, {".csv", bench_write_csv}, {".md", bench_write_markdown}};
    const char *extension = strrchr(path_name(path), '.');
    output->format = extension ? export_format_of_path(path) : export_format_named("wick");
    for (size_t i = 0; extension && i < COUNT_OF(forms); i++)
        if (strcasecmp(extension, forms[i].extension) == 0 &&
            !(output->format && strlen(output->format->extension) > strlen(extension))) {
            output->write_results = forms[i].write;
            output->format = NULL;
        }
    if (output->format || output->write_results)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "the name %s does not say what to write", path),
                      "end it in .json, .csv or .md for the results, or in .wick or .svg for the profile");
}

static struct error *add_output(struct bench_outputs *outputs, struct bench_output output)
{
    TRY(output_file_create(output.path, &output.file));
    VECTOR_PUSH(&outputs->list, output);
    bool is_standard = output_file_is_standard(output.file);
    if (is_standard && outputs->uses_standard_output)
        return error_new(ERROR_USAGE, "only one of --json and -o can write to standard output");
    outputs->uses_standard_output |= is_standard;
    if (output.format == export_format_named("wick") && !is_standard)
        outputs->saved_profile = output.path;
    if (output.format && output.format->is_binary && output_file_is_terminal(output.file))
        return error_hint(error_new(ERROR_USAGE, "a profile is binary, and is not for a terminal"),
                          "name a file with -o, or use --json");
    return NULL;
}

struct error *bench_outputs_open(struct bench_outputs *outputs, const struct bench_plan *plan)
{
    const struct arguments *arguments = plan->arguments;
    const struct export_format *wick = export_format_named("wick");
    if (arguments_has(arguments, OPTION_BENCH_JSON))
        TRY(add_output(outputs, (struct bench_output){.path = "-", .write_results = bench_write_json}));
    VECTOR_EACH (path, &arguments->values[OPTION_BENCH_OUTPUT]) {
        struct bench_output output = {.path = *path};
        TRY(choose_form(*path, &output));
        if (output.format && output.format != wick && plan->profiling == PROFILE_NONE)
            return error_new(ERROR_USAGE, "%s would show the profile, and there will be none", *path);
        outputs->needs_profile |= output.format != NULL;
        TRY(add_output(outputs, output));
    }
    bool wants_usual =
        arguments_has(arguments, OPTION_VIEW) ? !outputs->saved_profile : !outputs->needs_profile;
    if (wants_usual && plan->profiling != PROFILE_NONE)
        TRY(add_output(outputs,
                       (struct bench_output){.path = DEFAULT_PROFILE, .format = wick, .is_unasked = true}));
    return NULL;
}

static struct error *write_output(const struct bench_output *output, const struct bench_report *report)
{
    if (output->write_results) {
        CLEANUP(buffer_free) byte_buffer bytes = {0};
        output->write_results(report, &bytes);
        TRY(output_file_write(output->file, bytes.items, bytes.count));
        return output_file_finish(output->file);
    }
    struct selection selection = {0};
    if (output->format == export_format_named("wick"))
        output_file_keep_previous(output->file);
    else
        selection_choose_usual_phase(&selection, report->profile);
    return error_wrap(
        export_file_write(output->file, output->format,
                          &(struct export_request){.profile = report->profile, .selection = &selection}),
        "writing %s", output->path);
}

static bool has_measured_runs(const struct bench_report *report)
{
    VECTOR_EACH (result, &report->results)
        if (result->time.count)
            return true;
    return false;
}

bool bench_outputs_write(struct bench_outputs *outputs, const struct bench_report *report)
{
    bool are_written = true;
    VECTOR_EACH (output, &outputs->list) {
        // Where nothing at all was measured, an earlier file is worth more.
        bool is_pointless = output->write_results
                                ? !report->results.count && !output_file_is_standard(output->file)
                            : output->is_unasked ? !has_measured_runs(report)
                                                 : !report->results.count;
        struct error *error = is_pointless ? NULL : write_output(output, report);
        are_written &= !error;
        if (error || is_pointless) {
            outputs->saved_profile = output->path == outputs->saved_profile ? NULL : outputs->saved_profile;
            output_file_destroy(output->file);
            output->file = NULL;
        }
        print_failure(error);
    }
    return are_written;
}

void bench_outputs_print(const struct bench_outputs *outputs, const struct bench_report *report,
                         const struct sheet *sheet)
{
    const char *label = "Wrote";
    VECTOR_EACH (output, &outputs->list)
        if (output->file && !output_file_is_standard(output->file)) {
            sheet_line(sheet, label, STYLE_PLAIN, "%s", output->path);
            label = "";
        }
    if (!outputs->saved_profile || !profile_has_phases(report->profile))
        return;
    AUTO_FREE char *word = shell_word(outputs->saved_profile);
    const char *operand = strcmp(word, DEFAULT_PROFILE) == 0 ? "" : word, *gap = *operand ? " " : "";
    if (report->results.count > 1)
        sheet_line(sheet, "Next", STYLE_BOLD,
                   "wick diff %s  or  wick report%s%s --benchmark 2  or  wick view%s%s", word, gap, operand,
                   gap, operand);
    else
        sheet_line(sheet, "Next", STYLE_BOLD, "wick report%s%s  or  wick view%s%s", gap, operand, gap,
                   operand);
}

void bench_outputs_free(struct bench_outputs *outputs)
{
    VECTOR_EACH (output, &outputs->list)
        output_file_destroy(output->file);
    VECTOR_FREE(&outputs->list);
}

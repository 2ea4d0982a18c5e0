// wick export, and wick flame, which is an export with other defaults.
#include "cli/code_options.h"
#include "cli/commands.h"
#include "cli/export_file.h"
#include "cli/input_file.h"
#include "cli/messages.h"
#include "cli/selection_options.h"
#include "cli/symbols_option.h"
#include "import/perf_data.h"
#include "query/choices.h"

#include <unistd.h>

#define DEFAULT_PICTURE "flame.svg"

static struct error *convert(const struct arguments *arguments, const struct export_format *format,
                             const char *output)
{
    AUTO_SELECTION struct selection selection = {0};
    TRY(selection_from_arguments(arguments, &selection));
    struct embedding embedding;
    TRY(embedding_from_arguments(arguments, &embedding));
    if (arguments_has(arguments, OPTION_EMBED) && strcmp(format->name, "wick") != 0 &&
        strcmp(format->name, "html") != 0)
        return error_hint(error_new(ERROR_USAGE, "the %s format cannot hold what --embed adds", format->name),
                          "write a .wick file");
    const char *input = arguments_file(arguments);
    TRY(export_file_spare_input(input, output));

    AUTO_OUTPUT_FILE struct output_file *file = NULL;
    TRY(output_file_create(output, &file));
    if (format->is_binary && output_file_is_terminal(file))
        return error_hint(
            error_new(ERROR_USAGE, "the %s format is binary, and is not for a terminal", format->name),
            "name a file with -o, or use a pipe");

    AUTO_PROFILE struct profile *profile = NULL;
    TRY(symbols_load_profile(arguments, arguments->operands[0], &profile));
    // Its generated code was read from a jitdump, and is not passed on unasked.
    if (!embedding.wants_code && strcmp(profile->format, PERF_DATA_FORMAT) == 0)
        profile->code.count = 0;
    embedding_add(&embedding, profile);
    VECTOR_EACH (note, &profile->notes)
        print_note("%s", profile_text(profile, *note));
    if (format !=
        export_format_named("wick")) { // which keeps the phases, for whoever reads it to choose from
        AUTO_QUERY struct query *query = query_create(profile, selection.roots);
        selection_settle_phase(&selection, query);
    }
    struct export_request request = {
        .profile = profile,
        .selection = &selection,
        .title = arguments_text(arguments, OPTION_TITLE, NULL),
        .source = strcmp(input, "-") == 0 ? NULL : input,
    };
    return export_file_write(file, format, &request);
}

static struct error *choose_format(const char *name, const char *output, const struct export_format **out)
{
    *out = name ? export_format_named(name) : export_format_of_path(output);
    if (*out)
        return NULL;
    struct choices choices = {0};
    for (const struct export_format *format = export_formats; format->name; format++)
        choices_add(&choices, "%s", format->name);
    return choices_hint(&choices, "--format takes one of:",
                        name ? error_new(ERROR_USAGE, "wick does not write the format '%s'", name)
                             : error_new(ERROR_USAGE, "say which format to write"));
}

int command_export(const struct arguments *arguments)
{
    const char *output = arguments_text(arguments, OPTION_EXPORT_OUTPUT, "-");
    const struct export_format *format;
    struct error *error = choose_format(arguments_text(arguments, OPTION_FORMAT, NULL), output, &format);
    return finish(arguments->command, error ? error : convert(arguments, format, output));
}

static struct error *draw(const struct arguments *arguments)
{
    const char *output =
        arguments_text(arguments, OPTION_FLAME_OUTPUT, isatty(STDOUT_FILENO) ? DEFAULT_PICTURE : "-");
    const struct export_format *svg = export_format_named("svg"), *implied = export_format_of_path(output);
    if (implied && implied != svg)
        return error_hint(
            error_new(ERROR_USAGE, "a flame graph is an SVG, but %s is named like a profile", output),
            "end the name in .svg, or write that format with: wick export -o %s", output);
    TRY(convert(arguments, svg, output));
    if (strcmp(output, "-") != 0 && isatty(STDERR_FILENO))
        print_note("wrote %s; open it in a browser", output);
    return NULL;
}

int command_flame(const struct arguments *arguments)
{
    return finish(arguments->command, draw(arguments));
}

#include "base/path.h"
#include "export/writers.h"

#include <strings.h>

const struct export_format export_formats[] = {
    {.name = "folded", .extension = ".folded", .write = export_folded, .is_of_sums = true},
    {.name = "svg", .extension = ".svg", .write = export_flame_graph, .is_of_sums = true},
    {.name = "wick", .extension = ".wick", .write = export_wick, .is_binary = true},
    {.name = "speedscope", .extension = ".speedscope.json", .write = export_speedscope},
    {.name = "firefox", .extension = ".firefox.json", .write = export_firefox},
    {.name = "chrome", .extension = ".json", .write = export_chrome}, // which most viewers open
    {.name = "pprof",
     .extension = ".pprof",
     .other_extension = ".pb.gz",
     .write = export_pprof,
     .is_binary = true},
    {.name = "csv", .extension = ".csv", .write = export_csv},
    {.name = "html", .extension = ".html", .write = export_page},
    {0},
};

const struct export_format *export_format_named(const char *name)
{
    for (const struct export_format *format = export_formats; format->name; format++)
        if (strcmp(format->name, name) == 0)
            return format;
    return NULL;
}

static bool ends_in(const char *path, const char *extension)
{
    size_t length = strlen(path);
    return extension && length >= strlen(extension) &&
           strcasecmp(extension, path + length - strlen(extension)) == 0;
}

const struct export_format *export_format_of_path(const char *path)
{
    for (const struct export_format *format = export_formats; format->name; format++)
        if (ends_in(path, format->extension) || ends_in(path, format->other_extension))
            return format;
    return NULL;
}

struct error *export_select(const struct query *query, const struct selection *selection,
                            const struct export_sink *sink, struct answer *out)
{
    TRY(query_select(query, selection, out));
    if (out->why_empty)
        return error_new(ERROR_NOT_FOUND, "%s", out->why_empty);
    VECTOR_EACH (remark, &out->remarks)
        sink->remark(sink->context, *remark);
    AUTO_FREE char *idle = wait_tally_describe_idle(&out->waits);
    AUTO_FREE char *set_aside = idle ? text_format("set aside %s; '--idle show' includes it", idle) : NULL;
    if (set_aside)
        sink->remark(sink->context, set_aside);
    return NULL;
}

struct error *export_run_query(const struct query *query, const struct selection *selection,
                               const struct export_sink *sink, struct answer *out)
{
    TRY(export_select(query, selection, sink, out));
    out->tree = answer_tree(out);
    return NULL;
}

// A filter goes by threads, and in a trace a process may have plots alone.
bool *export_plotted_processes(const struct profile *profile, const struct selection *selection,
                               const struct filter *filter)
{
    bool *processes = filter_processes(filter, profile);
    if (!selection->processes.count && !selection->threads.count)
        memset(processes, true, profile->processes.count * sizeof *processes);
    return processes;
}

const char *export_title(const struct export_request *request)
{
    const char *command = profile_fact(request->profile, "command");
    command = command ? command : profile_fact(request->profile, "target");
    if (request->title || command)
        return request->title ? request->title : command;
    // Folders say nothing about the profile, and pictures get passed around.
    return request->source ? path_name(request->source) : "Flame graph";
}

struct error *export_flush(const struct export_sink *sink, byte_buffer *pending)
{
    size_t size = pending->count;
    pending->count = 0;
    return sink->write(sink->context, pending->items, size);
}

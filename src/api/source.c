// The source files that the viewer is given: only those that a profile's sites name.
#include "api/session.h"
#include "base/safe_text.h"
#include "profile/zones.h"
#include "query/source_text.h"

// The page has the path as JSON spelled it.
static bool is_spelled(const struct profile *profile, string_id file, const char *path, bool *is_tried)
{
    if (!file || is_tried[file])
        return false;
    is_tried[file] = true;
    AUTO_FREE char *repaired = text_repair(profile_text(profile, file));
    return strcmp(repaired ? repaired : profile_text(profile, file), path) == 0;
}

// A zone has its file's path as the compiler was given it. Debug information may say where that was.
static struct site locate(const struct profile *profile, string_id file)
{
    const char *path = profile_text(profile, file);
    while (strncmp(path, "./", 2) == 0 || strncmp(path, "../", 3) == 0)
        path = strchr(path, '/') + 1;
    size_t length = strlen(path);
    struct site found = {0};
    VECTOR_EACH (site, &profile->sites) {
        struct string whole = profile->strings.items[site->file];
        if (whole.length <= length || whole.text[whole.length - length - 1] != '/' ||
            strcmp(whole.text + whole.length - length, path) != 0)
            continue;
        if (found.file && found.file != site->file)
            return (struct site){.file = file};
        found = *site;
    }
    return found.file && *path != '/' ? found : (struct site){.file = file};
}

// Its file is 0 if the profile names none such.
static struct site find_site(const struct profile *profile, const char *path)
{
    AUTO_FREE bool *is_tried = NEW_ARRAY(bool, profile->strings.count);
    VECTOR_EACH (site, &profile->sites)
        if (is_spelled(profile, site->file, path, is_tried))
            return *site;
    for (size_t id = 0; profile->zones && id < profile->zones->sites.count; id++)
        if (is_spelled(profile, profile->zones->sites.items[id].file, path, is_tried))
            return locate(profile, profile->zones->sites.items[id].file);
    return (struct site){0};
}

void answer_source(struct request *request)
{
    const struct profile *profile = request->session->profile;
    const char *path = NULL; // it may be longer than other texts
    for (size_t i = 0; i < request->raw->parameter_count; i++)
        if (strcmp(request->raw->parameters[i].name, "path") == 0)
            path = request->raw->parameters[i].value;
    int64_t last_line = request_integer(request, "line", 0, UINT32_MAX, 0);
    struct site site = path ? find_site(profile, path) : (struct site){0};
    if (!site.file) {
        request->is_unknown = true;
        request_check(request, "path", error_new(ERROR_NOT_FOUND, "the profile names no such source file"));
        return;
    }
    struct source_text source = source_text_read(profile, request->raw->files, &site, (uint64_t)last_line);
    json_text(request->json, "text", (const char *)source.text.items);
    json_text(request->json, "read_from", source.read_from);
    json_open_array(request->json, "problems");
    VECTOR_EACH (problem, &source.problems)
        json_problem(request->json, NULL, *problem);
    json_close_array(request->json);
    source_text_free(&source);
}

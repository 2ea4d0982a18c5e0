// The viewer's requests. The first byte picks one of the profiles in the folder "profiles", and each further
// line is a request as in an address. Keys cannot be guessed, so @NAME in a value stands for the last text
// that the answer before gave under that name.
#include "api/api.h"
#include "cli/input_file.h"
#include "fuzz.h"
#include "serve/http_system.h"

#include <glob.h>
#include <yajl/yajl_parse.h>

enum { MOST_REQUESTS = 4 };

static VECTOR(struct profile *) profiles;

static void load_profiles(void)
{
    glob_t found;
    REQUIRE(glob("profiles/*", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        REQUIRE(!input_file_load(found.gl_pathv[i], NULL, VECTOR_EXTEND(&profiles, 1)));
    globfree(&found);
}

static char *with_key(const char *value, const char *earlier)
{
    const char *mark = strchr(value, '@');
    AUTO_FREE char *member = text_format("\"%s\":", mark ? mark + 1 : "");
    const char *start = mark ? strstr(earlier, member) : NULL;
    if (!start)
        return text_copy(value);
    start += strlen(member);
    if (*start == '[')
        start = memrchr(start, ',', strcspn(start, "]")) ?: start;
    start += strspn(start, "[,\"");
    return text_format("%.*s%.*s", (int)(mark - value), value, (int)strcspn(start, "\",]}"), start);
}

static void require_json(const byte_buffer *body)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    REQUIRE(yajl_parse(parser, body->items, body->count) == yajl_status_ok);
    REQUIRE(yajl_complete_parse(parser) == yajl_status_ok);
    yajl_free(parser);
}

static byte_buffer answer(struct api_session *session, struct api_session *other, char *line,
                          const char *earlier)
{
    const char *name = strsep(&line, "?");
    CLEANUP(http_request_free) struct http_request form = {0};
    if (line)
        http_add_form(&form, line);
    VECTOR_EACH (parameter, &form.parameters)
        parameter->value = with_key(parameter->value, earlier);
    struct api_request request = {name, form.parameters.items, form.parameters.count, .other = other};
    struct api_response response = api_answer(session, &request);
    VECTOR_EACH (parameter, &form.parameters)
        free((char *)parameter->value);
    if (strstr(response.content_type, "json"))
        require_json(&response.body);
    VECTOR_PUSH(&response.body, 0);
    return response.body;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!profiles.count)
        load_profiles();
    if (!size || !profiles.count)
        return 0;
    struct api_session *session = api_session_create(profiles.items[data[0] % profiles.count], "a");
    struct api_session *other = api_session_create(profiles.items[data[0] / 16 % profiles.count], "b");
    AUTO_FREE char *text = strndup((const char *)data + 1, size - 1);
    CLEANUP(buffer_free) byte_buffer earlier = {0};
    VECTOR_PUSH(&earlier, 0);
    char *rest = text;
    for (int i = 0; rest && i < MOST_REQUESTS; i++) {
        byte_buffer body = answer(session, other, strsep(&rest, "\n"), (const char *)earlier.items);
        buffer_free(&earlier);
        earlier = body;
    }
    api_session_destroy(session);
    api_session_destroy(other);
    return 0;
}

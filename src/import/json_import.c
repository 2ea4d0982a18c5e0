#include "import/json_import.h"

#include "import/json_dialect.h"
#include "import/json_values.h"
#include "import/marked_stacks.h"
#include "import/unpack.h"
#include "profile/builder.h"

#include <inttypes.h>

static const struct json_dialect *const dialects[] = {
    &chrome_dialect, &speedscope_dialect, &firefox_dialect, &windowsperf_dialect, &benchmark_dialect,
};

struct document {
    struct input *input;
    size_t banner_size;
    struct json_reader *json;
    struct error *refusal; // which ended the text early
    void *states[COUNT_OF(dialects)];
    struct stated_gaps gaps;
};

// The banner is blanked and not skipped, so that errors give the file's own lines and offsets.
static struct bytes next_block(void *context)
{
    struct document *document = context;
    struct bytes block;
    document->refusal = unpack_check_entries(document->input, json_longest_open(document->json));
    if (document->refusal || !input_block(document->input, &block))
        return (struct bytes){0};
    size_t size = MIN(block.size, document->banner_size);
    document->banner_size -= size;
    for (uint8_t *byte = (uint8_t *)block.data; size; size--, byte++)
        *byte = *byte == '\n' ? '\n' : ' ';
    return block;
}

static bool offer(struct document *document, struct json_token key, bool is_shared)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (dialects[i]->take_member(document->states[i], document->json, key, is_shared))
            return true;
    return false;
}

// As wick writes it in Chrome's and speedscope's files.
static void read_metadata(struct json_reader *json, struct stated_gaps *gaps)
{
    JSON_MEMBERS (key, json)
        if (json_is(key, "notes"))
            JSON_ITEMS (json)
                stated_gaps_add_note(gaps, json_take(json));
        else if (json_is(key, "lostSamples"))
            stated_gaps_set_lost(gaps, json_take(json));
        else
            json_skip(json);
}

// Firefox's and Chrome's developer tools, and Node's inspector, wrap a profile in "profile" and "result".
static void read_members(struct document *document, bool is_shared)
{
    JSON_MEMBERS (key, document->json)
        if (json_is(key, "shared") || json_is(key, "profile") || json_is(key, "result"))
            read_members(document, json_is(key, "shared"));
        else if (json_is(key, "metadata"))
            read_metadata(document->json, &document->gaps);
        else if (!offer(document, key, is_shared))
            json_skip(document->json);
}

static struct error *unknown_dialect(bool is_cut)
{
    if (is_cut)
        return error_hint(error_new(ERROR_CORRUPT, "the JSON stops before anything that makes it a profile"),
                          "copy or save the file again");
    CLEANUP(buffer_free) byte_buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        buffer_format(&names, "%s%s", i ? ", " : "", dialects[i]->name);
    return error_hint(error_new(ERROR_UNSUPPORTED, "it is JSON of a kind that wick does not know"),
                      "as JSON, wick reads %.*s", (int)names.count, names.items);
}

static void document_free(struct document *document)
{
    json_reader_destroy(document->json);
    error_free(document->refusal);
    stated_gaps_free(&document->gaps);
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        dialects[i]->destroy(document->states[i]);
}

struct error *json_import_read(struct input *input, const struct import_options *options,
                               struct profile **out)
{
    CLEANUP(document_free)
    struct document document = {input,
                                .banner_size = json_find_document(input_peek(input, IMPORT_START_SIZE))};
    struct json_reader *json = document.json = json_reader_create(next_block, &document);
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        document.states[i] = dialects[i]->create();

    // A trace may be just its list of events, and that list need not be closed.
    bool is_list = json_peek(json) == JSON_ARRAY;
    if (is_list)
        offer(&document, (struct json_token){"traceEvents", strlen("traceEvents"), JSON_TEXT}, false);
    else
        read_members(&document, false);
    TRY(document.refusal ? error_copy(document.refusal) : json_reader_error(json));

    size_t found = 0;
    while (found < COUNT_OF(dialects) && !dialects[found]->is_recognised(document.states[found]))
        found++;
    if (found == COUNT_OF(dialects))
        return unknown_dialect(json_has_stopped(json));
    TRY(dialects[found]->finish(document.states[found], options, out));
    stated_gaps_apply(&document.gaps, *out);
    if (json_has_stopped(json) && !input->is_cut)
        profile_add_note(
            *out,
            is_list ? "The list of events is not closed at offset %" PRIu64
                      ". A trace may end so, but if this one was cut short, it holds only what came before."
                    : "The file is cut short at offset %" PRIu64
                      ", so the profile holds only what came before the cut.",
            json_reader_size(json));
    if (json_has_trailer(json))
        profile_add_note(*out, "More text follows the JSON document, and was not read.");
    profile_finish(*out);
    grade_marked_samples(*out);
    return NULL;
}

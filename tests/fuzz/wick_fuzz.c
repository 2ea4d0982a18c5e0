// The .wick reader. Mutated bytes would never get past the checksums and zstd, so the input is also read as a
// list of plain bodies, which are packed into sound chunks.
#include "api/api.h"
#include "export/export.h"
#include "fuzz.h"
#include "profile/file_zones.h"
#include "profile/heap_cut.h"
#include "profile/heap_page.h"
#include "query/key.h"
#include "query/measures.h"
#include "query/zone_scope.h"

// Blocks of zones are checked only as they are unpacked, so the requests that do that belong to the reader.
static void ask_about_zones(const struct profile *profile)
{
    static const char *const names[] = {
        "zones", "zone_boxes", "zone", "zone_histogram", "zone_occurrences", "zone_comparison", "iterations"};
    const char *zone = zone_site_name(profile, (zone_site_id)profile->zones->sites.count - 1);
    AUTO_FREE char *first = text_format("%.100s#1", zone);
    struct key_text key = key_text(zone_key_of_text(zone));
    const struct api_parameter parameters[] = {{"name", key.text}, {"track", "z1"}, {"first", "0"},
                                               {"rows", "4"},      {"level", "1"},  {"tile", "0"},
                                               {"row", "0"},       {"at", "10"}};
    struct api_session *session = api_session_create(profile, "-");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool has_rows = i < 3; // `first` is also a parameter of the occurrences, with other values
        struct api_request request = {names[i], parameters, has_rows ? COUNT_OF(parameters) : 1,
                                      .files = NULL};
        struct api_response response = api_answer(session, &request);
        buffer_free(&response.body);
    }
    struct api_response response = api_answer(
        session, &(struct api_request){"zones", &(struct api_parameter){"zone", first}, 1, .files = NULL});
    buffer_free(&response.body);
    api_session_destroy(session);
}

// A page may hold any figures at all, and these are what add them up.
static void ask_about_heap(const struct profile *profile)
{
    static const char *const names[] = {"memory", "sizes", "holders"};
    const struct heap_pool *pool = &VECTOR_LAST(&profile->heap->pools);
    struct api_session *session = api_session_create(profile, "-");
    for (size_t kind = 0; kind < HEAP_MEASURES; kind++) {
        const char *measure = pool->kind == POOL_MALLOC ? heap_measure_names[kind]
                                                        : profile_text(profile, pool->measure_names[kind]);
        const struct api_parameter parameters[] = {
            {"measure", measure}, {"to", "100000000"}, {"width", "50"}};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            struct api_request request = {names[i], parameters, i ? 1 : COUNT_OF(parameters), .files = NULL};
            struct api_response response = api_answer(session, &request);
            buffer_free(&response.body);
        }
    }
    api_session_destroy(session);
    heap_page_vector part = {0};
    int64_t from = profile->heap->pages.count ? VECTOR_LAST(&profile->heap->pages)->end / 2 : 0;
    heap_cut(profile->heap, &(struct heap_cut){from, INT64_MAX, from, NULL, NULL}, &part);
    heap_pages_free(&part);
}

// Spans, events and values may hold any times and ids that the reader lets through.
static void ask_about_the_rest(const struct profile *profile)
{
    static const char *const names[] = {"overview", "tracks", "summary", "flame", "functions", "chart",
                                        "timeline", "states", "waits",   "path",  "events",    "comparison"};
    measure_vector measures = measures_list(profile);
    const char *measure = measures.count ? measures.items[profile->stacks.count % measures.count].name : "";
    AUTO_FREE char *tid = text_format("%u", VECTOR_LAST(&profile->threads).tid);
    const struct api_parameter parameters[] = {{"measure", measure}, {"width", "50"},  {"from", "0"},
                                               {"to", "100000000"},  {"level", "20"},  {"tile", "0"},
                                               {"thread", tid},      {"track", "all"}, {"tid", tid}};
    struct api_session *session = api_session_create(profile, "-");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct api_request request = {names[i], parameters, COUNT_OF(parameters), .other = session};
        struct api_response response = api_answer(session, &request);
        buffer_free(&response.body);
    }
    api_session_destroy(session);
    VECTOR_FREE(&measures);
}

static struct error *discard(void *context, const void *data, size_t size)
{
    return NULL;
}

static void ignore(void *context, const char *text)
{
}

static void export_in_one_format(const struct profile *profile)
{
    static const char *const names[] = {"folded", "svg", "speedscope", "firefox", "chrome", "pprof", "csv"};
    const struct export_format *format = export_format_named(names[profile->strings.count % COUNT_OF(names)]);
    error_free(format->write(&(struct export_request){profile, &(struct selection){0}, .source = "-"},
                             &(struct export_sink){discard, ignore, NULL}));
}

static uint64_t count_slices(const struct profile *profile)
{
    uint64_t count = 0;
    for (size_t i = 0; profile->heap && i < profile->heap->pages.count; i++)
        count += profile->heap->pages.items[i]->tables[PAGE_SLICES].rows;
    return count;
}

static void read_and_rewrite(struct bytes file)
{
    AUTO_PROFILE struct profile *profile = NULL;
    error_free(file_read(file, &profile));
    if (!profile)
        return;
    require_sound_profile(profile);
    if (profile->zones)
        ask_about_zones(profile);
    if (profile->heap)
        ask_about_heap(profile);
    if (profile->threads.count)
        ask_about_the_rest(profile);
    export_in_one_format(profile);
    byte_buffer rewritten = {0};
    struct file_writer *writer = file_writer_create(profile);
    file_writer_add(writer, profile->samples.items, profile->samples.count, &rewritten);
    file_writer_add_activity(writer, &profile->activity, &rewritten);
    file_writer_add_all_zones(writer, &rewritten);
    if (profile->heap)
        file_writer_add_heap(writer, &profile->heap->pages, &rewritten);
    file_writer_end(writer, &rewritten);
    file_writer_destroy(writer);
    AUTO_PROFILE struct profile *copy = NULL;
    REQUIRE(!file_read((struct bytes){rewritten.items, rewritten.count}, &copy));
    REQUIRE(copy->samples.count == profile->samples.count && copy->notes.count == profile->notes.count);
    REQUIRE(zones_total(copy).count == zones_total(profile).count);
    REQUIRE(count_slices(copy) == count_slices(profile));
    buffer_free(&rewritten);
}

static uint32_t count_rows(struct bytes plain)
{
    uint64_t rows = 0;
    struct table_reader table;
    for (struct cursor body = cursor_over(plain); table_unpack(&body, &table);)
        rows += table.rows;
    return (uint32_t)MIN(rows, 4096); // more would only be slow
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_rewrite((struct bytes){data, size});

    // Each body has a byte of choices and two for its size before it.
    static struct chunk_packer packer;
    struct chunk_header header = {.last_time = 1 << 20};
    byte_buffer file = {0};
    for (struct cursor input = {.data = data, .size = size}; cursor_left(&input); header.number++) {
        uint8_t choices = cursor_u8(&input);
        size_t wanted = cursor_u16(&input);
        struct bytes plain = {.size = MIN(wanted, cursor_left(&input))};
        plain.data = cursor_take(&input, plain.size);
        header.type = choices & 15;
        header.segment += choices >> 4 & 1;
        header.number += choices >> 5 & 1;
        buffer_append(&packer.plain, plain.data, plain.size);
        packer.rows = count_rows(plain);
        chunk_pack(&packer, header, &file);
    }
    read_and_rewrite((struct bytes){file.items, file.count});
    buffer_free(&file);
    return 0;
}

// The library pushes tokens and the importers pull them, so each stretch of text becomes a batch of tokens.
#include "json/reader.h"

#include "base/arena.h"
#include "base/buffer.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

enum { BATCH_SIZE = 16 << 10 }; // of text; its tokens then stay in the CPU's cache

struct batch {
    byte_buffer text;
    struct arena copies;   // of strings that had escapes, or began in an earlier batch
    uint64_t offset, line; // of the text's start, both from 0
};

struct stream {
    struct json_reader reader;
    json_source *source;
    void *context;
    struct bytes unread;
    yajl_handle parser;
    VECTOR(struct json_token) tokens;
    struct batch batch, previous;
    uint64_t size, lines;
    uint32_t depth;
    uint8_t open[JSON_MAX_DEPTH];         // enum json_kind
    uint64_t lengths[JSON_MAX_DEPTH + 1]; // in tokens, of the document and of each that is open
    bool is_muted, is_whole, has_trailer, has_stopped;
    struct error *error;
};

static inline int add_token(struct stream *stream, enum json_kind kind, const char *text, size_t size)
{
    if (LIKELY(!stream->is_muted))
        VECTOR_PUSH(&stream->tokens, {text, (uint32_t)size, kind});
    stream->lengths[stream->depth]++;
    stream->is_whole = !stream->depth;
    return !stream->is_whole;
}

static inline int add_spelled(struct stream *stream, enum json_kind kind, const char *text, size_t size)
{
    if (UNLIKELY((uintptr_t)text - (uintptr_t)stream->batch.text.items >= stream->batch.text.count))
        text = arena_text(&stream->batch.copies, text, size);
    return add_token(stream, kind, text, size);
}

static int on_null(void *stream)
{
    return add_token(stream, JSON_NULL, "", 0);
}

static int on_bool(void *stream, int value)
{
    return add_token(stream, JSON_BOOL, value ? "true" : "false", value ? 4 : 5);
}

static int on_number(void *stream, const char *text, size_t size)
{
    return add_spelled(stream, JSON_NUMBER, text, size);
}

static int on_text(void *stream, const unsigned char *text, size_t size)
{
    return add_spelled(stream, JSON_TEXT, (const char *)text, size);
}

static int add_opening(struct stream *stream, enum json_kind kind)
{
    if (stream->is_muted)
        return true;
    if (stream->depth == JSON_MAX_DEPTH)
        return false;
    stream->open[stream->depth++] = (uint8_t)kind;
    stream->lengths[stream->depth] = 0;
    return add_token(stream, kind, "", 0);
}

static int on_object(void *stream)
{
    return add_opening(stream, JSON_OBJECT);
}

static int on_array(void *stream)
{
    return add_opening(stream, JSON_ARRAY);
}

static int on_close(void *context)
{
    struct stream *stream = context;
    stream->depth--;
    return add_token(stream, JSON_CLOSE, "", 0);
}

// A new parser is led silently into the arrays and objects that are open.
static void start_parser(struct stream *stream)
{
    static const yajl_callbacks callbacks = {on_null,   on_bool, NULL,     NULL,     on_number, on_text,
                                             on_object, on_text, on_close, on_array, on_close};
    if (stream->parser)
        yajl_free(stream->parser);
    stream->parser = memory_checked(yajl_alloc(&callbacks, NULL, stream));
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    stream->is_muted = true;
    for (uint32_t level = 0; level < stream->depth; level++) {
        const char *opening = stream->open[level] == JSON_ARRAY ? "[" : "{\"\":";
        yajl_parse(stream->parser, (const unsigned char *)opening, strlen(opening));
    }
    stream->is_muted = false;
}

struct json_reader *json_reader_create(json_source *source, void *context)
{
    struct stream *stream = NEW(struct stream);
    stream->source = source;
    stream->context = context;
    start_parser(stream);
    return &stream->reader;
}

struct json_reader *json_reader_create_for(struct bytes text)
{
    struct json_reader *json = json_reader_create(NULL, NULL);
    ((struct stream *)json)->unread = text;
    return json;
}

static void batch_free(struct batch *batch)
{
    buffer_free(&batch->text);
    arena_free(&batch->copies);
}

void json_reader_destroy(struct json_reader *json)
{
    struct stream *stream = (struct stream *)json;
    if (!stream)
        return;
    yajl_free(stream->parser);
    VECTOR_FREE(&stream->tokens);
    batch_free(&stream->batch);
    batch_free(&stream->previous);
    error_free(stream->error);
    free(stream);
}

static uint64_t count_lines(const uint8_t *text, size_t size)
{
    uint64_t count = 0;
    for (const uint8_t *at = text; size && (at = memchr(at, '\n', size - (size_t)(at - text))); at++)
        count++;
    return count;
}

// `at` is in the batch's text.
static void set_error(struct stream *stream, size_t at, struct error *error)
{
    const struct batch *batch = &stream->batch;
    error_free(stream->error);
    stream->error = error_wrap(error, "line %" PRIu64 ", offset %" PRIu64,
                               batch->line + count_lines(batch->text.items, at) + 1, batch->offset + at);
}

// Returns false at the end of the source.
static bool load_text(struct stream *stream, size_t wanted)
{
    struct batch *batch = &stream->batch;
    arena_free(&batch->copies);
    batch->text.count = 0;
    batch->offset = stream->size;
    batch->line = stream->lines;
    while (batch->text.count < wanted && (stream->unread.size || stream->source)) {
        if (!stream->unread.size)
            stream->unread = stream->source(stream->context);
        if (!stream->unread.size) {
            stream->source = NULL;
            break;
        }
        size_t size = MIN(stream->unread.size, wanted - batch->text.count);
        buffer_append(&batch->text, stream->unread.data, size);
        stream->unread = (struct bytes){stream->unread.data + size, stream->unread.size - size};
    }
    uint8_t *text = batch->text.items;
    size_t size = batch->text.count;
    if (size && memchr(text, '\t', size))
        for (size_t at = 0; at < size; at++)
            text[at] = text[at] == '\t' ? ' ' : text[at];
    stream->size += size;
    stream->lines += count_lines(text, size);
    return size > 0;
}

static bool is_blank(const byte_buffer *text, size_t from)
{
    while (from < text->count && text->items[from] <= ' ')
        from++;
    return from >= text->count;
}

static struct error *syntax_error(yajl_handle parser)
{
    unsigned char *message = memory_checked(yajl_get_error(parser, 0, NULL, 0));
    const char *colon = strchr((char *)message, ':'), *cause = colon ? colon + 2 : (char *)message;
    int length = (int)strcspn(cause, "\n");
    length -= length && cause[length - 1] == '.';
    struct error *error = error_new(ERROR_CORRUPT, "the JSON is damaged: %.*s", length, cause);
    yajl_free_error(parser, message);
    return error_hint(error,
                      "mend that place, or cut the file off before it to see what it holds up to there");
}

// Whether all that is wrong is the end of an array after a comma. Starting again costs what the depth does.
static bool follows_comma(const struct stream *stream, size_t at, const struct error *error)
{
    return stream->batch.text.items[at] == ']' && stream->depth && stream->depth <= 8 &&
           stream->open[stream->depth - 1] == JSON_ARRAY && strstr(error->message, "unallowed token");
}

static void parse_text(struct stream *stream)
{
    const byte_buffer *text = &stream->batch.text;
    for (size_t from = 0;;) {
        yajl_status status = yajl_parse(stream->parser, text->items + from, text->count - from);
        if (status == yajl_status_ok)
            return;
        size_t end = MIN(from + yajl_get_bytes_consumed(stream->parser), text->count);
        size_t last = end - (end > 0);
        if (stream->is_whole) {
            stream->has_trailer = !is_blank(text, end);
        } else if (status == yajl_status_client_canceled) {
            set_error(
                stream, last,
                error_hint(error_new(ERROR_LIMIT, "the JSON is nested more than %d deep", JSON_MAX_DEPTH),
                           "no profiler writes that; check where the file came from"));
        } else {
            struct error *error = syntax_error(stream->parser);
            if (follows_comma(stream, last, error)) {
                error_free(error);
                start_parser(stream);
                from = last;
                continue;
            }
            set_error(stream, last, error);
        }
        return;
    }
}

void json_refill(struct json_reader *json)
{
    static const struct json_token nothing = {"", 0, JSON_NOTHING};
    struct stream *stream = (struct stream *)json;
    stream->tokens.count = 0;
    if (!stream->has_stopped) {
        struct batch older = stream->previous;
        stream->previous = stream->batch;
        stream->batch = older;
    }
    // The library scans an unfinished string from its start each time, so the steps must grow with it.
    for (uint64_t start = stream->size; !stream->tokens.count && !stream->error && !stream->is_whole;) {
        if (stream->size - start > JSON_MAX_STRING_SIZE)
            set_error(stream, 0,
                      error_hint(error_new(ERROR_LIMIT, "a string is longer than %zu MiB",
                                           JSON_MAX_STRING_SIZE / MIB),
                                 "remove it from the file"));
        else if (load_text(stream, MAX(BATCH_SIZE, (size_t)(stream->size - start) / 2)))
            parse_text(stream);
        else
            break;
    }
    stream->has_stopped = !stream->tokens.count;
    json->next = stream->has_stopped ? &nothing : stream->tokens.items;
    json->end = json->next + MAX(stream->tokens.count, 1);
}

void json_skip_rest(struct json_reader *json)
{
    for (size_t depth = 1; depth; json->next++) {
        enum json_kind kind = json_peek(json);
        if (kind == JSON_NOTHING)
            return;
        depth += (size_t)(kind >= JSON_ARRAY) - (kind == JSON_CLOSE);
    }
}

bool json_has_stopped(const struct json_reader *json)
{
    return ((const struct stream *)json)->has_stopped;
}

bool json_has_trailer(struct json_reader *json)
{
    struct stream *stream = (struct stream *)json;
    while (stream->is_whole && !stream->has_trailer && load_text(stream, BATCH_SIZE))
        stream->has_trailer = !is_blank(&stream->batch.text, 0);
    return stream->has_trailer;
}

uint64_t json_reader_size(const struct json_reader *json)
{
    return ((const struct stream *)json)->size;
}

uint64_t json_longest_open(const struct json_reader *json)
{
    const struct stream *stream = (const struct stream *)json;
    uint64_t longest = 0;
    for (uint32_t level = 1; level <= stream->depth; level++)
        longest = MAX(longest, stream->lengths[level]);
    return longest;
}

void json_fail(struct json_reader *json, struct error *error)
{
    struct stream *stream = (struct stream *)json;
    if (stream->has_stopped) {
        error_free(error);
        return;
    }
    const byte_buffer *text = &stream->batch.text;
    size_t at = SIZE_MAX;
    for (const struct json_token *token = json->next; token != stream->tokens.items && at >= text->count;)
        at = (uintptr_t)(--token)->text - (uintptr_t)text->items;
    set_error(stream, at < text->count ? at : 0, error);
    stream->has_stopped = true;
    json->next = json->end;
}

struct error *json_reader_error(const struct json_reader *json)
{
    const struct error *error = ((const struct stream *)json)->error;
    return error ? error_copy(error) : NULL;
}

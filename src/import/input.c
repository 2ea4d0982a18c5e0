#include "import/input.h"

#define READ_SIZE (128 * KIB) // small enough to stay in the CPU's cache while it is parsed

struct input *input_create(struct input_source source, struct bytes whole, struct progress *progress)
{
    struct input *input = NEW(struct input);
    *input = (struct input){.source = source, .whole = whole, .progress = progress};
    return input;
}

struct input *input_create_over(struct input *below, struct input_source decoder)
{
    struct input *input = input_create(decoder, (struct bytes){0}, NULL);
    input->below = below;
    return input;
}

void input_destroy(struct input *input)
{
    while (input) {
        struct input *below = input->below;
        if (input->source.close)
            input->source.close(input->source.context);
        buffer_free(&input->buffer);
        error_free(input->error);
        free(input);
        input = below;
    }
}

struct error *input_take_error(struct input *input)
{
    struct input *lowest = input;
    for (struct input *layer = input->below; layer; layer = layer->below)
        if (layer->error)
            lowest = layer;
    struct error *error = lowest->error;
    lowest->error = NULL;
    return error;
}

void input_restart(struct input *input)
{
    input->offset = input->line = 0;
    input->has_ended = false;
}

static struct bytes at_hand(const struct input *input)
{
    const uint8_t *start = input->buffer.items ? input->buffer.items + input->position : (const uint8_t *)"";
    return (struct bytes){start, input->buffer.count - input->position};
}

static struct error *too_much_to_hold(void)
{
    return error_hint(error_new(ERROR_LIMIT, "more than %zu MiB of it would have to be held in memory",
                                INPUT_MAX_HELD_SIZE / MIB),
                      "save it as a plain file first, in UTF-8 if it is text");
}

// Returns false at the end.
static bool read_more(struct input *input)
{
    if (input->has_ended)
        return false;
    byte_buffer *buffer = &input->buffer;
    struct bytes kept = at_hand(input);
    if (input->position)
        memmove(buffer->items, kept.data, kept.size);
    buffer->count = kept.size;
    input->position = 0;

    VECTOR_RESERVE(buffer, kept.size + READ_SIZE);
    uint8_t *to = buffer->items + kept.size;
    uint64_t done = input->offset + kept.size;
    size_t got = 0;
    if (kept.size >= INPUT_MAX_HELD_SIZE) {
        input->error = too_much_to_hold();
    } else if (input->source.read) {
        input->error = input->source.read(input->source.context, to, READ_SIZE, &got, &input->is_cut);
    } else if (done < input->whole.size) {
        got = MIN(READ_SIZE, input->whole.size - (size_t)done);
        memcpy(to, input->whole.data + done, got);
    }
    input->has_ended = input->error || !got;
    if (input->has_ended)
        input->is_cut |= input->below && input->below->is_cut;
    else
        buffer->count += got;
    progress_set(input->progress, done + got, input->whole.size);
    return !input->has_ended;
}

struct bytes input_peek(struct input *input, size_t wanted)
{
    while (UNLIKELY(input->buffer.count - input->position < wanted) && read_more(input)) {
    }
    return at_hand(input);
}

bool input_block(struct input *input, struct bytes *block)
{
    *block = input_peek(input, 1);
    input_skip(input, block->size);
    return block->size;
}

bool input_line(struct input *input, struct bytes *line)
{
    struct bytes text = at_hand(input);
    const uint8_t *newline = memchr(text.data, '\n', text.size);
    while (UNLIKELY(!newline)) {
        size_t searched = text.size;
        if (searched > INPUT_MAX_LINE_SIZE && !input->has_ended) {
            input->error = error_hint(error_new(ERROR_LIMIT, "line %zu is longer than %zu MiB",
                                                input->line + 1, INPUT_MAX_LINE_SIZE / MIB),
                                      "check that the file has not lost its line ends");
            input->has_ended = true;
        }
        bool has_more = read_more(input);
        text = at_hand(input);
        if (!has_more)
            break;
        newline = memchr(text.data + searched, '\n', text.size - searched);
    }
    if (UNLIKELY(!newline)) {
        if (!text.size || input->is_cut || input->error)
            return false;
        input->lacks_newline = true;
    }
    *line = (struct bytes){text.data, newline ? (size_t)(newline - text.data) : text.size};
    input_skip(input, line->size + !!newline);
    input->line++;
    while (line->size && UNLIKELY(line->data[line->size - 1] == '\r'))
        line->size--;
    // Files that were joined have a byte order mark in the middle too.
    if (line->size >= 3 && UNLIKELY(memcmp(line->data, "\xef\xbb\xbf", 3) == 0))
        *line = (struct bytes){line->data + 3, line->size - 3};
    return true;
}

struct bytes input_all(struct input *input)
{
    struct bytes rest;
    if (input->whole.size && input->offset <= input->whole.size) {
        rest = (struct bytes){input->whole.data + input->offset, input->whole.size - (size_t)input->offset};
        input->has_ended = true;
    } else {
        rest = input_peek(input, SIZE_MAX);
    }
    input->position = input->buffer.count;
    input->offset += rest.size;
    return input->error ? (struct bytes){rest.data, 0} : rest;
}

struct bytes input_all_lines(struct input *input)
{
    struct bytes text = input_all(input);
    while (input->is_cut && text.size && text.data[text.size - 1] != '\n')
        text.size--;
    return text;
}

struct error *input_copy_rest(struct input *input, byte_buffer *out)
{
    byte_buffer content = {0};
    for (struct bytes block; input_block(input, &block);) {
        if (content.count + block.size >= INPUT_MAX_HELD_SIZE) {
            buffer_free(&content);
            return too_much_to_hold();
        }
        buffer_append(&content, block.data, block.size);
    }
    *out = content;
    return NULL;
}

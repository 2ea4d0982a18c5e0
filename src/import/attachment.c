#include "import/attachment.h"

#include "base/character.h"

enum { LONGEST_VALUE = 256, LONGEST_KEY = 64, LONGEST_ATTACHMENT = 1024, LONGEST_PATH = 128 };
#define ELLIPSIS "\xe2\x80\xa6"

// Control characters become spaces, so that a value keeps to its line.
static void append_cut(byte_buffer *to, struct json_token token, size_t most)
{
    size_t size = token.size > most ? character_start(token.text, most) : token.size;
    uint8_t *copy = VECTOR_EXTEND(to, size);
    for (size_t at = 0; at < size; at++)
        copy[at] = MAX((uint8_t)token.text[at], ' ');
    if (size < token.size)
        buffer_text(to, ELLIPSIS);
}

// Returns false if there is no room for the value.
static bool start_line(struct attachment *attachment)
{
    byte_buffer *text = &attachment->text;
    if (attachment->is_full)
        return false;
    if (text->count)
        VECTOR_PUSH(text, '\n');
    attachment->is_full = text->count >= LONGEST_ATTACHMENT;
    if (attachment->is_full) {
        buffer_text(text, ELLIPSIS);
        return false;
    }
    buffer_append(text, attachment->path.items, attachment->path.count);
    buffer_text(text, ": ");
    return true;
}

void attachment_add(struct attachment *attachment, struct json_token key, struct json_token value)
{
    size_t outer = attachment->path.count;
    append_cut(&attachment->path, key, LONGEST_KEY);
    if (value.size && start_line(attachment))
        append_cut(&attachment->text, value, LONGEST_VALUE);
    attachment->path.count = outer;
}

static void take_list(struct attachment *attachment, struct json_reader *json)
{
    byte_buffer *text = &attachment->text;
    size_t start = 0;
    bool is_cut = false;
    JSON_ITEMS (json) {
        struct json_token item = json_take(json);
        if (!item.size || is_cut || (!start && !start_line(attachment)))
            continue;
        if (start)
            buffer_text(text, ", ");
        else
            start = text->count;
        is_cut = text->count - start >= LONGEST_VALUE;
        append_cut(text, item, is_cut ? 0 : LONGEST_VALUE);
    }
}

void attachment_take(struct attachment *attachment, struct json_reader *json, struct json_token key)
{
    enum json_kind kind = json_peek(json);
    size_t outer = attachment->path.count;
    if (kind < JSON_ARRAY || attachment->is_full || outer >= LONGEST_PATH) {
        attachment_add(attachment, key, json_take(json));
        return;
    }
    append_cut(&attachment->path, key, LONGEST_KEY);
    if (kind == JSON_ARRAY) {
        take_list(attachment, json);
    } else {
        VECTOR_PUSH(&attachment->path, '.');
        JSON_MEMBERS (inner, json)
            attachment_take(attachment, json, inner);
    }
    attachment->path.count = outer;
}

void attachment_enter(struct attachment *attachment, const char *key)
{
    attachment->path.count = 0;
    if (!key)
        return;
    buffer_text(&attachment->path, key);
    VECTOR_PUSH(&attachment->path, '.');
}

void attachment_clear(struct attachment *attachment)
{
    attachment->text.count = attachment->path.count = 0;
    attachment->is_full = false;
}

void attachment_free(struct attachment *attachment)
{
    buffer_free(&attachment->text);
    buffer_free(&attachment->path);
}

bool attachment_next(struct bytes *text, struct json_token *key, struct json_token *value)
{
    if (!text->size)
        return false;
    const char *line = (const char *)text->data, *newline = memchr(line, '\n', text->size);
    uint32_t size = (uint32_t)(newline ? (size_t)(newline - line) : text->size), split = size;
    for (uint32_t at = 0; at + 1 < size && split == size; at++)
        split = line[at] == ':' && line[at + 1] == ' ' ? at : size;
    uint32_t start = MIN(split + 2, size);
    *key = (struct json_token){line, split, JSON_TEXT};
    *value = (struct json_token){line + start, size - start, JSON_TEXT};
    *text = (struct bytes){text->data + size + (newline != NULL), text->size - size - (newline != NULL)};
    return true;
}

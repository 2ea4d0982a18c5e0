#include "api/frames.h"

#include "base/character.h"

enum { MOST_NAME_BYTES = 500 };

struct frames frames_start(struct request *request, const bool *matches)
{
    return (struct frames){request, matches,
                           .places = NEW_ARRAY(uint32_t, request->query->shape.labels.count)};
}

uint32_t frames_place(struct frames *frames, label_id label)
{
    if (!frames->places[label]) {
        VECTOR_PUSH(&frames->labels, label);
        frames->places[label] = (uint32_t)frames->labels.count;
    }
    return frames->places[label] - 1;
}

void frames_finish(struct frames *frames)
{
    struct json *json = frames->request->json;
    json_open_array(json, "frames");
    VECTOR_EACH (id, &frames->labels) {
        const struct call_label *label = &frames->request->query->shape.labels.items[*id];
        json_open_object(json, NULL);
        json_short_text(json, "name", label->name);
        json_frame_details(json, label, frames->matches && frames->matches[*id]);
        json_bool(json, "inlined", label->inlined);
        json_close_object(json);
    }
    json_close_array(json);
    free(frames->places);
    VECTOR_FREE(&frames->labels);
}

void json_short_text(struct json *json, const char *key, const char *text)
{
    if (!text || strnlen(text, MOST_NAME_BYTES + 1) <= MOST_NAME_BYTES) {
        json_text(json, key, text);
        return;
    }
    AUTO_FREE char *start = text_format("%.*s…", (int)character_start(text, MOST_NAME_BYTES), text);
    json_text(json, key, start);
}

void json_frame_details(struct json *json, const struct call_label *label, bool is_match)
{
    json_text(json, "function", label->is_process || !label->key ? NULL : key_text(label->key).text);
    json_text(json, "module_key", label->module ? key_text(label->module_key).text : NULL);
    json_label_origin(json, label);
    json_bool(json, "match", is_match);
}

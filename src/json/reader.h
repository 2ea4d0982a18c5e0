// Reads one JSON document as it streams by, in memory that follows its longest string. Only reader.c knows
// which library parses it. One thread at a time may use a reader.
//
//     JSON_MEMBERS (key, json)
//         if (json_is(key, "times"))
//             JSON_ITEMS (json)
//                 VECTOR_PUSH(&times, json_take_number(json));
//         else
//             json_skip(json);
//     TRY(json_reader_error(json));
//
// Each turn of a loop takes or skips exactly one value. A value of another kind than was asked for is
// skipped. Failure sticks, as with a cursor: after an error, or where the text stops early, all loops end.
// Beyond strict JSON, a string may hold raw tabs, which become spaces, and an array may end in a comma.
#pragma once

#include "base/error.h"

#include <string.h>

enum { JSON_MAX_DEPTH = 4096 };
#define JSON_MAX_STRING_SIZE (512 * MIB)

enum json_kind {
    JSON_NOTHING,
    JSON_CLOSE,
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_TEXT,
    JSON_ARRAY,
    JSON_OBJECT
};

// `text` spells a string, number or boolean, with no zero after it, and is empty for the other kinds. It
// lasts until two more tokens have been looked at: a key outlives a look at its value, and no more.
struct json_token {
    const char *text;
    uint32_t size;
    uint32_t kind; // enum json_kind
};

// The start of a larger structure; it is here so that taking a token is inline.
struct json_reader {
    const struct json_token *next, *end;
};

// Gives the next bytes of UTF-8 text, which must last until the next call; none at the end.
typedef struct bytes json_source(void *context);
MUST_USE struct json_reader *json_reader_create(json_source *source, void *context);
// Borrows `text`.
MUST_USE struct json_reader *json_reader_create_for(struct bytes text);
void json_reader_destroy(struct json_reader *json); // accepts NULL

static inline void json_reader_release(struct json_reader **json)
{
    json_reader_destroy(*json);
}
#define AUTO_JSON_READER CLEANUP(json_reader_release)

// Whether more was asked for than the text holds, or it failed. The value that was being read is incomplete.
bool json_has_stopped(const struct json_reader *json);
// Whether the document was whole and something other than white space follows it.
bool json_has_trailer(struct json_reader *json);
// How many bytes the source has given.
uint64_t json_reader_size(const struct json_reader *json);
// About how many tokens the longest array or object that is still open has had. The source may ask.
uint64_t json_longest_open(const struct json_reader *json);
// Stops the reader, for a fault of the value that was last taken. Takes `error`, and adds the place to it.
void json_fail(struct json_reader *json, struct error *error);
// A copy of the first error, which gives the line and offset, or NULL. Text that stops early is no error.
MUST_USE struct error *json_reader_error(const struct json_reader *json);

void json_refill(struct json_reader *json);
void json_skip_rest(struct json_reader *json); // of the innermost array or object

static inline enum json_kind json_peek(struct json_reader *json)
{
    if (UNLIKELY(json->next == json->end))
        json_refill(json);
    return json->next->kind;
}

// Takes a whole value. Of an array or object, only the kind is left.
static inline struct json_token json_take(struct json_reader *json)
{
    json_peek(json);
    struct json_token token = *json->next++;
    if (UNLIKELY(token.kind >= JSON_ARRAY))
        json_skip_rest(json);
    return token;
}

static inline void json_skip(struct json_reader *json)
{
    json_take(json);
}

// Steps into an array or object, or skips a value of another kind and returns false.
static inline bool json_enter(struct json_reader *json, enum json_kind kind)
{
    if (json_peek(json) == kind)
        return json->next++, true;
    json_skip(json);
    return false;
}

// Whether the array or object goes on. If not, steps out of it.
static inline bool json_has_more(struct json_reader *json)
{
    if (json_peek(json) > JSON_CLOSE)
        return true;
    json->next++;
    return false;
}

#define JSON_ITEMS(json)                                                        \
    for (bool inside_ = json_enter(json, JSON_ARRAY); inside_; inside_ = false) \
        while (json_has_more(json))
#define JSON_MEMBERS(key, json)                                           \
    for (struct json_token key = {.kind = json_enter(json, JSON_OBJECT)}; \
         key.kind && json_has_more(json) && (key = *(json)->next++, true);)

static inline bool json_is(struct json_token token, const char *text)
{
    return token.size == strlen(text) && memcmp(token.text, text, strlen(text)) == 0;
}

// The usual number: up to nine digits and nothing else.
static inline bool json_to_small(struct json_token token, uint32_t *out)
{
    if (token.size - 1 >= 9)
        return false;
    uint32_t number = 0, strays = 0;
    for (uint32_t at = 0; at < token.size; at++) {
        uint32_t digit = (uint32_t)token.text[at] - '0';
        strays |= digit > 9;
        number = number * 10 + digit;
    }
    *out = number;
    return !strays;
}

// The number that a token spells, also in a string. NaN if it spells none, or one that is not finite.
double json_to_number(struct json_token token);
// That number times ten to the `power`, rounded, with no digit lost on the way: a double cannot hold the
// nanoseconds since 1970. Returns false if there is none, or it is 2^61 or more from zero.
bool json_to_scaled(struct json_token token, int power, int64_t *out);

static inline double json_take_number(struct json_reader *json)
{
    struct json_token token = json_take(json);
    uint32_t small;
    return json_to_small(token, &small) ? small : json_to_number(token);
}

// From the values of a JSON file to those of a profile.
#pragma once

#include "base/buffer.h"
#include "profile/builder.h"
#include "profile/module_name.h"
#include "json/reader.h"

// Stops at a zero byte, and at the longest name that a profile holds. Null gives the empty string.
string_id add_token_text(struct profile *profile, struct json_token token);
// The token that spells a string of the profile.
struct json_token token_of_text(const struct profile *profile, string_id text);

static inline string_id take_text(struct profile *profile, struct json_reader *json)
{
    return add_token_text(profile, json_take(json));
}

#define NO_INDEX UINT32_MAX

// A position in a table, a line or the like; NO_INDEX for null, -1 and all else that is none.
static inline uint32_t index_from(double number)
{
    return number >= 0 && number < NO_INDEX ? (uint32_t)number : NO_INDEX;
}

static inline uint32_t take_index(struct json_reader *json)
{
    struct json_token token = json_take(json);
    uint32_t small;
    return json_to_small(token, &small) ? small : index_from(json_to_number(token));
}

// The same, with 0 for none.
static inline uint32_t whole_from(double number)
{
    return index_from(number) == NO_INDEX ? 0 : (uint32_t)number;
}

// For a format that lists its threads, each of which takes much memory however little text it has. Fails the
// reader if `count` is too many.
static inline void check_thread_count(struct json_reader *json, size_t count)
{
    enum { MOST_THREADS = 500000 };
    if (count > MOST_THREADS)
        json_fail(json, error_hint(error_new(ERROR_LIMIT, "it lists more than %d threads", MOST_THREADS),
                                   "no viewer of this format would open it; check where the file came from"));
}

// Whether sums of such weights stay finite.
static inline bool is_weight(double number)
{
    return number >= 0 && number < 0x1p100;
}

// Tells of the samples that were left out for not having one.
void note_unweighed(struct profile *profile, size_t count);
// Tells of the samples whose times were guessed.
void note_untimed(struct profile *profile, size_t count);

// Rounds to whole nanoseconds. Returns false for NaN, and from 2^61 on.
bool time_from(double nanoseconds, int64_t *out);

// Tells ids apart, be they numbers or names. 7, 7.0 and "7" are the same.
uint64_t id_key(struct json_token token);

// A frame that a file knows by name.
struct named_frame {
    string_id name, file;
    uint32_t line;
    module_id module;
    enum code_kind kind;
    bool is_inlined;
    bool has_origin; // the file says which module it is in, if only that there is none
};

// Takes the value and returns true if the key is one that wick adds to a frame that it writes.
bool take_frame_origin(struct named_frame *frame, struct profile *profile, struct json_reader *json,
                       struct json_token key);
enum code_kind code_kind_named(struct json_token name);
// As unit_name spells it; any other is a count.
enum unit unit_named(struct json_token name);
// Demangled, and without its parameters.
string_id add_native_name(struct profile *profile, const char *symbol);

// Knows wick's markers by their names.
frame_id add_named_frame(struct profile *profile, struct named_frame frame);
// The same for JavaScript: the script is the module too, and a function without a name gets one from its
// place.
frame_id add_script_frame(struct profile *profile, struct named_frame frame, uint32_t first_line);
// No path gives no module.
module_id add_module_at(struct profile *profile, string_id path);

// The measure of that name, in the unit that wick's own of that name has; else a count.
uint16_t add_measure_named(struct profile *profile, string_id name);
// For a file that names its own measures: says whether there is room for another.
MUST_USE struct error *check_measure_count(const struct profile *profile);

// What wick says of the weights that it writes, where the format has no place for it.
struct stated_measure {
    string_id name; // 0 if nothing is said
    enum unit unit;
    double period;
    bool is_timeless; // the times in the file are made up
};

// Looks at the value, and leaves it to be taken.
void notice_stated_measure(struct stated_measure *stated, struct profile *profile, struct json_reader *json,
                           struct json_token key);
uint16_t add_stated_measure(struct profile *profile, const struct stated_measure *stated);

// What wick says that a profile lacks, in a file that it writes. Zero is nothing.
struct stated_gaps {
    VECTOR(char *) notes;
    bool has_more_notes;
    uint64_t lost;
};

void stated_gaps_add_note(struct stated_gaps *gaps, struct json_token note);
void stated_gaps_set_lost(struct stated_gaps *gaps, struct json_token count);
void stated_gaps_apply(const struct stated_gaps *gaps, struct profile *profile);
void stated_gaps_free(struct stated_gaps *gaps);

#include "import/folded.h"

#include "import/folded_stacks.h"
#include "import/folded_syntax.h"
#include "import/marked_stacks.h"
#include "profile/builder.h"
#include "profile/event_measure.h"

static bool has_byte(struct bytes text, char byte)
{
    return memchr(text.data, byte, text.size);
}

// Pretty JSON has many lines that end in a number.
static bool is_json_member(struct bytes stack)
{
    return stack.size > 2 && stack.data[stack.size - 1] == ':' && stack.data[stack.size - 2] == '"';
}

// Without a semicolon, these are more likely to come from a table or from prose.
static bool is_weak_evidence(struct folded_line line)
{
    return (line.after_comma || line.kind == FOLDED_UNCLEAR_NUMBER) && !has_byte(line.stack, ';');
}

bool folded_recognise(struct bytes start)
{
    enum { LINES_TO_JUDGE = 1000, TITLE_LINES = 20 };
    size_t stacks = 0, nested_stacks = 0, others = 0;
    while (start.size && stacks + others < LINES_TO_JUDGE) {
        struct folded_line line = folded_take_line(&start);
        if (line.kind == FOLDED_BLANK || line.kind == FOLDED_COMMENT)
            continue;
        // One stack can be longer than all that is judged here.
        bool is_endless = !start.size && line.stack.size > MIB && has_byte(line.stack, ';') &&
                          !memmem(line.stack.data, line.stack.size, "\":", 2);
        if ((line.kind == FOLDED_OTHER && !is_endless) || is_json_member(line.stack) ||
            is_weak_evidence(line)) {
            others++;
        } else {
            stacks++;
            nested_stacks += has_byte(line.stack, ';');
        }
    }
    if (nested_stacks)
        return others <= TITLE_LINES || nested_stacks >= others / 4;
    return stacks > 0 && others <= stacks / 2;
}

// A title may end in a number, as "Profile of 3 May 2024" does. It is told from a stack by standing above a
// blank line, before any real stack, in several words and with no semicolon.
static size_t count_title_lines(struct bytes text)
{
    enum { MOST = 8 };
    size_t title_lines = 0;
    for (size_t number = 1; text.size && number <= MOST; number++) {
        struct folded_line line = folded_take_line(&text);
        if (line.kind == FOLDED_BLANK)
            title_lines = number;
        else if (line.kind == FOLDED_STACK && (has_byte(line.stack, ';') || !has_byte(line.stack, ' ')))
            return title_lines;
    }
    return 0;
}

struct reader {
    struct profile *profile;
    struct folded_stacks *stacks;
    bool is_differential;
    size_t skipped, first_skipped;
    u32_vector first_row; // by stack: one more than the number of its first sample, or 0
};

// Lines with the same stack share one row for each measure.
static void add_weights(struct reader *reader, stack_id stack, const double *weights, uint16_t count)
{
    struct profile *profile = reader->profile;
    VECTOR_COVER(&reader->first_row, (size_t)stack + 1);
    uint32_t *first_row = &reader->first_row.items[stack];
    if (!*first_row) {
        *first_row = (uint32_t)profile->samples.count + 1;
        for (uint16_t measure = 0; measure < count; measure++)
            VECTOR_PUSH(&profile->samples, {.stack = stack, .cpu = NO_CPU, .measure = measure});
    }
    for (uint16_t measure = 0; measure < count; measure++)
        profile->samples.items[*first_row - 1 + measure].weight += weights[measure];
}

static struct error *read_stack(struct reader *reader, struct folded_line line)
{
    double weights[2] = {line.weight};
    if (reader->is_differential)
        folded_take_number(&line.stack, &weights[1]);
    stack_id stack;
    TRY(folded_stacks_add(reader->stacks, line.stack, &stack));
    add_weights(reader, stack, weights, reader->is_differential ? 2 : 1);
    return NULL;
}

static struct error *read_lines(struct reader *reader, struct bytes text, struct progress *progress)
{
    size_t title_lines = count_title_lines(text), size = text.size;
    for (size_t number = 1; text.size; number++) {
        progress_set(progress, size - text.size, size);
        struct folded_line line = folded_take_line(&text);
        // "Saved at 10.30.00" is no stack with an unclear weight.
        bool is_prose =
            line.kind == FOLDED_UNCLEAR_NUMBER && is_weak_evidence(line) && !reader->profile->samples.count;
        if (is_prose || (number <= title_lines && line.kind > FOLDED_COMMENT))
            line.kind = FOLDED_OTHER;
        if (line.kind == FOLDED_STACK) {
            struct error *error = read_stack(reader, line);
            if (error)
                return error_wrap(error, "line %zu", number);
        } else if (line.kind == FOLDED_UNCLEAR_NUMBER) {
            const uint8_t *end = line.stack.data + line.stack.size, *field = end;
            while (field[-1] > ' ' && end - field < 40)
                field--;
            return error_hint(error_new(ERROR_CORRUPT, "line %zu: the weight \"%.*s\" is ambiguous", number,
                                        (int)(end - field), field),
                              "write weights without thousands separators, and fractions with a point");
        } else if (line.kind == FOLDED_OTHER && !reader->skipped++) {
            reader->first_skipped = number;
        }
    }
    return NULL;
}

// A last line without a newline was cut if it lacks its weight, or one of the two that the others have.
static bool drop_cut_line(struct bytes *file)
{
    size_t start = file->size;
    while (start && file->data[start - 1] != '\n')
        start--;
    struct bytes rest = {file->data + start, file->size - start}, before = {file->data, start};
    if (!start || !rest.size)
        return false;
    struct folded_line line = folded_take_line(&rest);
    double first;
    bool is_cut =
        line.kind == FOLDED_OTHER || (line.kind == FOLDED_STACK && !folded_take_number(&line.stack, &first) &&
                                      folded_is_differential(before));
    *file = is_cut ? before : *file;
    return is_cut;
}

static void add_count_measure(struct profile *profile, const char *name)
{
    profile_add_measure(profile, (struct measure){profile_add_text(profile, name), UNIT_COUNT, 1});
}

struct error *folded_read(struct input *input, const struct import_options *options, struct profile **out)
{
    struct bytes file = input_all_lines(input);
    AUTO_PROFILE struct profile *profile = profile_create("folded");
    if (drop_cut_line(&file))
        profile_add_note(profile,
                         "The last line is incomplete and is left out, so the file may be cut short.");
    struct reader reader = {.profile = profile, .is_differential = folded_is_differential(file)};
    add_count_measure(profile, "samples");
    if (reader.is_differential) {
        add_count_measure(profile, FIRST_COUNT_MEASURE);
        profile_add_note(profile,
                         "Each line has two counts, so the file is read as a comparison. The measure "
                         "\"samples\" is the last count; --measure before gives the first, and 'wick diff "
                         "FILE' compares the two.");
    }
    reader.stacks = folded_stacks_create(profile);
    struct error *error = read_lines(&reader, file, options->progress);
    folded_stacks_destroy(reader.stacks);
    VECTOR_FREE(&reader.first_row);
    TRY(error);
    if (!profile->samples.count)
        return error_hint(error_new(ERROR_CORRUPT, "no line is a stack with a weight"),
                          "folded stacks are lines such as \"main;parse;read 12\"");

    if (reader.skipped == 1)
        profile_add_note(profile, "Line %zu is not a stack with a weight, and was skipped.",
                         reader.first_skipped);
    else if (reader.skipped)
        profile_add_note(profile,
                         "%zu lines are not stacks with a weight, and were skipped; the first is line %zu.",
                         reader.skipped, reader.first_skipped);
    grade_marked_samples(profile);
    *out = profile;
    profile = NULL;
    return NULL;
}

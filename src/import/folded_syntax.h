// The spelling of folded stacks, for both the reader and the writer: lines, numbers, suffixes and escapes.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum folded_line_kind {
    FOLDED_BLANK,
    FOLDED_COMMENT,
    FOLDED_STACK,
    FOLDED_UNCLEAR_NUMBER, // a stack whose weight could be read in two ways, as "1,234" can
    FOLDED_OTHER,
};

struct folded_line {
    enum folded_line_kind kind;
    struct bytes stack; // without the weight and the blanks around it
    double weight;
    bool after_comma; // the weight follows a comma, as a spreadsheet saves it
};

// Takes the first line off `text`, which is not empty.
struct folded_line folded_take_line(struct bytes *text);
// If `text` is something, blanks and a number, leaves the something in it.
bool folded_take_number(struct bytes *text, double *number);
// Whether `text` clearly has a count before and a count after on each line, as difffolded.pl writes them,
// and not just frames that end in a number.
bool folded_is_differential(struct bytes text);

// What the text says about a frame besides its name.
struct folded_traits {
    enum code_kind kind; // unknown, kernel, JIT or marker
    bool inlined;
};

// Both append a name to `out`. Decoding what was encoded, with or without a suffix, gives the same name.
struct folded_traits folded_decode_frame(struct bytes text, byte_buffer *out);
void folded_encode_name(struct bytes name, bool is_marker, byte_buffer *out);
// The quality of the stacks under a marker of this name, or QUALITY_UNGRADED if it is none.
enum quality folded_marker_quality(struct bytes name);

// From a tracepoint's raw record to the fields of an event. libtraceevent reads the formats, and is loaded
// for the first. One thread at a time may use this; libtraceevent's part of a layout is never freed.
#pragma once

#include "base/error.h"
#include "profile/activity.h"

enum field_form { FORM_NUMBER, FORM_DEVICE, FORM_SYMBOL, FORM_STRING, FORM_ADDRESS, FORM_ARRAY };

struct tracepoint_field {
    char *name;
    enum field_kind kind;
    enum field_form form;
    uint32_t offset, size; // in the record
    struct tep_format_field *format;
    const struct tep_print_flag_sym *symbols; // for FORM_SYMBOL
};

struct tracepoint_layout {
    VECTOR(struct tracepoint_field) fields;
};

// `format` is the text of the tracepoint's file of that name.
MUST_USE struct error *tracepoint_layout_parse(const char *system, const char *format, uint32_t *id,
                                               struct tracepoint_layout *out);
void tracepoint_layout_free(struct tracepoint_layout *layout);
// Appends the record's values, packed as activity.h says. What lies past its end is zero or empty.
void tracepoint_layout_pack(const struct tracepoint_layout *layout, struct bytes record, byte_buffer *values);

// Writing XML that is well-formed whatever the text holds. Markup and numbers go through buffer_format.
#pragma once

#include "base/buffer.h"

// Untrusted text, in an element or an attribute, cut to `most_columns`. It is left without tabs and newlines.
void xml_text(byte_buffer *out, const char *text, size_t most_columns);
// <name>text</name>
void xml_element(byte_buffer *out, const char *name, const char *text);

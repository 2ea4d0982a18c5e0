#include "export/xml.h"

#include "base/safe_text.h"

void xml_text(byte_buffer *out, const char *text, size_t most_columns)
{
    static const char *const entities[] = {['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    AUTO_FREE char *safe = text_safe(text, most_columns, NULL);
    for (const char *rest = safe; *rest;) {
        size_t plain = strcspn(rest, "\"&<>");
        buffer_append(out, rest, plain);
        rest += plain;
        if (*rest)
            buffer_text(out, entities[(unsigned char)*rest++]);
    }
}

void xml_element(byte_buffer *out, const char *name, const char *text)
{
    buffer_format(out, "<%s>", name);
    xml_text(out, text, SIZE_MAX);
    buffer_format(out, "</%s>\n", name);
}

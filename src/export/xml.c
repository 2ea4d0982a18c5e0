#include "export/xml.h"

#include "base/safe_text.h"

void xml_markup(byte_buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    buffer_text(out, text);
}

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
    xml_markup(out, "<%s>", name);
    xml_text(out, text, SIZE_MAX);
    xml_markup(out, "</%s>\n", name);
}

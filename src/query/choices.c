#include "query/choices.h"

enum { MAX_LISTED = 12, MAX_CHOICE_SIZE = 80 };

void choices_add(struct choices *choices, const char *format, ...)
{
    if (choices->count++ >= MAX_LISTED)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *choice = text_vformat(format, arguments);
    va_end(arguments);
    buffer_text(&choices->text, choices->count > 1 ? ", " : "");
    buffer_append(&choices->text, choice, strnlen(choice, MAX_CHOICE_SIZE));
    buffer_text(&choices->text, strlen(choice) > MAX_CHOICE_SIZE ? "..." : "");
}

struct error *choices_hint(struct choices *choices, const char *introduction, struct error *error)
{
    VECTOR_PUSH(&choices->text, 0);
    const char *list = (const char *)choices->text.items;
    if (choices->count > MAX_LISTED)
        error = error_hint(error, "%s %s and %zu more", introduction, list, choices->count - MAX_LISTED);
    else if (choices->count)
        error = error_hint(error, "%s %s", introduction, list);
    buffer_free(&choices->text);
    return error;
}

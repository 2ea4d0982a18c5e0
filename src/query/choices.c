#include "query/choices.h"

#include "base/character.h"

enum { FULL_LIST_SIZE = 140, MAX_CHOICE_SIZE = 60 };

void choices_add(struct choices *choices, const char *format, ...)
{
    if (choices->text.count >= FULL_LIST_SIZE) {
        choices->unlisted++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *choice = text_vformat(format, arguments);
    va_end(arguments);
    buffer_text(&choices->text, choices->text.count ? ", " : "");
    buffer_append(&choices->text, choice, character_start(choice, strnlen(choice, MAX_CHOICE_SIZE)));
    buffer_text(&choices->text, strlen(choice) > MAX_CHOICE_SIZE ? "..." : "");
}

struct error *choices_hint(struct choices *choices, const char *introduction, struct error *error)
{
    VECTOR_PUSH(&choices->text, 0);
    const char *list = (const char *)choices->text.items;
    if (choices->unlisted)
        error = error_hint(error, "%s %s and %zu more", introduction, list, choices->unlisted);
    else if (*list)
        error = error_hint(error, "%s %s", introduction, list);
    buffer_free(&choices->text);
    return error;
}

#include "profile/module_name.h"

#include "profile/builder.h"

string_id module_name_of(struct profile *profile, string_id path)
{
    const char *text = profile_text(profile, path);
    size_t end = strstr(text, "://") ? strcspn(text, "?#") : strlen(text), start;
    while (end && text[end - 1] == '/')
        end--;
    for (start = end; start && text[start - 1] != '/' && text[start - 1] != '\\';)
        start--;
    return start < end ? profile_add_string(profile, text + start, end - start) : path;
}

#include "provider/provider_choice.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { VERBOSE = 5 };

bool provider_take_number(const char **text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, strncasecmp(*text, "0x", 2) == 0 ? 16 : 10);
    bool is_good = isdigit((unsigned char)**text) && !errno && (!*end || (*end == ':' && end[1]));
    *text = end + (*end == ':');
    return is_good;
}

// A star before a name tells ETW that its id is a hash of it, as with EventSource and TraceLogging.
bool provider_choice_read(const char *text, struct provider_choice *out)
{
    const char *name = text + (*text == '{'), *end = name + (*name == '*');
    size_t size = strspn(end, PROVIDER_NAME_CHARACTERS " ");
    end += size;
    const char *rest = end + (*text == '{' && *end == '}');
    uint64_t keywords = 0, level = VERBOSE;
    bool is_good = size && (!*rest || (*rest++ == ':' && provider_take_number(&rest, &keywords))) &&
                   (!*rest || provider_take_number(&rest, &level));
    *out = (struct provider_choice){
        {(const uint8_t *)name, (size_t)(end - name)}, keywords, (uint8_t)level, rest};
    for (const char *setting = rest; is_good && *setting; setting++)
        is_good = isascii(*setting);
    return is_good && level <= UINT8_MAX && (!*rest || strchr(rest, '='));
}

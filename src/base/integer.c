#include "base/integer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct error *parse_integer(const char *text, int64_t least, int64_t most, int64_t *out)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        return error_new(ERROR_USAGE, "'%s' is not a whole number from %" PRId64 " to %" PRId64, text, least,
                         most);
    *out = value;
    return NULL;
}

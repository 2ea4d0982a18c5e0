#include "base/clone_suffix.h"

#include <ctype.h>
#include <string.h>

// The length without `word`, if the first `length` characters end with it after something else.
static size_t without_suffix(const char *symbol, size_t length, const char *word)
{
    size_t size = strlen(word);
    return length > size && memcmp(symbol + length - size, word, size) == 0 ? length - size : length;
}

static size_t without_one_suffix(const char *symbol, size_t length)
{
    static const char *const numbered[] = {".cold.",   ".part.",      ".isra.",   ".constprop.",
                                           ".llvm.",   ".lto_priv.",  ".__uniq.", ".specialized.",
                                           ".__part.", ".localalias."};
    static const char *const plain[] = {".cold", ".localalias"};
    size_t number = length;
    while (number && isdigit((unsigned char)symbol[number - 1]))
        number--;
    const char *const *words = number < length ? numbered : plain;
    // BOLT's ".warm" follows a mangled name; after any other it may be a method of Go or Zig.
    if (symbol[0] == '_' && without_suffix(symbol, length, ".warm") < length)
        return length - strlen(".warm");
    for (size_t i = 0; i < (number < length ? COUNT_OF(numbered) : COUNT_OF(plain)); i++) {
        size_t shorter = without_suffix(symbol, number, words[i]);
        if (shorter < number)
            return shorter;
    }
    // A bare number tells apart local functions of one name. After other dots, as in Go, it is part of the
    // name.
    if (number < length && number > 1 && memchr(symbol, '.', length) == symbol + number - 1)
        return number - 1;
    return length;
}

size_t without_clone_suffixes(const char *symbol, size_t length)
{
    for (size_t shorter; (shorter = without_one_suffix(symbol, length)) < length;)
        length = shorter;
    return length;
}

bool may_be_go_name(const char *symbol, size_t length)
{
    size_t stem = without_suffix(symbol, length, ".cold");
    if (stem == length || symbol[0] == '_' || isdigit((unsigned char)symbol[stem - 1]))
        return false;
    return memchr(symbol, '.', stem) || memchr(symbol, '/', stem) || strncmp(symbol, "main.", 5) == 0;
}

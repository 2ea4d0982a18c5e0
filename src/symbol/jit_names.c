#include "symbol/jit_names.h"

#include "base/digits.h"
#include "symbol/demangle.h"

static char *after_prefix(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// Cuts ":NUMBER" off the end, and returns the number, or else 0.
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon)
        return 0;
    const char *digits = colon + 1;
    uint32_t number = digits_take(&digits);
    if (!number || *digits)
        return 0;
    *colon = '\0';
    return number;
}

static size_t v8_prefix_length(const char *raw)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(raw, kinds[i], strlen(kinds[i])) == 0)
            return strlen(kinds[i]);
    return 0;
}

bool jit_is_v8_name(const char *raw)
{
    return v8_prefix_length(raw);
}

// "JS:*name file:line:column", where the mark is the tier. A name may hold spaces, as in "get size".
static bool split_v8(char *text, struct symbol_place *place)
{
    char *name = text + v8_prefix_length(text);
    if (name == text)
        return false;
    name += *name && strchr("~^+*", *name);
    name += *name == '\'';
    uint32_t column = cut_number(name);
    uint32_t line = column ? cut_number(name) : 0;
    place->line = line ? line : column;
    char *space = strstr(name, " /");
    space = space ? space : strrchr(name, ' ');
    if (space && column) {
        *space = '\0';
        char *path = after_prefix(space + 1, "file://");
        place->file = path ? path : space + 1;
    }
    place->function = name;
    return true;
}

// "py::name:file"
static bool split_python(char *text, struct symbol_place *place)
{
    char *name = after_prefix(text, "py::"), *colon = name ? strchr(name, ':') : NULL;
    if (!colon)
        return false;
    *colon = '\0';
    *place = (struct symbol_place){name, colon + 1, 0};
    return true;
}

// "TRACE_12::file:line". The number is new each time that a loop is compiled.
static bool split_luajit(char *text, struct symbol_place *place)
{
    const char *number = after_prefix(text, "TRACE_");
    char *where = number && digits_take(&number) ? after_prefix((char *)number, "::") : NULL;
    if (!where)
        return false;
    place->line = cut_number(where);
    place->file = where;
    place->function = "";
    return true;
}

// .NET's "void [Assembly] Type::Method(int32)[OptimizedTier1]"
static void cut_dotnet_tier(char *text)
{
    char *tier = strrchr(text, '[');
    if (tier && tier > text && tier[-1] == ')' && strstr(text, "::") && text[strlen(text) - 1] == ']')
        *tier = '\0';
}

struct symbol_place jit_split_name(const char *raw, char **text)
{
    struct arena arena = {0};
    *text = text_copy(symbol_is_mangled(raw) ? demangle(raw, &arena) : raw);
    arena_free(&arena);
    struct symbol_place place = {.function = *text};
    if (!split_v8(*text, &place) && !split_python(*text, &place) && !split_luajit(*text, &place))
        cut_dotnet_tier(*text);
    if (*place.function)
        return place;
    // Functions without names are told apart by their places.
    const char *file = place.file ? place.file : "", *slash = strrchr(file, '/');
    const char *kind = strncmp(raw, "TRACE_", strlen("TRACE_")) == 0 ? "trace" : "(anonymous)";
    char *both =
        text_format(*file ? "%s %s:%u%c%s" : "%s", kind, slash ? slash + 1 : file, place.line, 0, file);
    place = (struct symbol_place){both, *file ? both + strlen(both) + 1 : NULL, place.line};
    free(*text);
    *text = both;
    return place;
}

bool jit_is_same_function(const struct jit_code *a, const struct jit_code *b)
{
    if (strcmp(a->name, b->name) == 0)
        return true;
    if (!a->is_raw || !b->is_raw)
        return false;
    AUTO_FREE char *a_text = NULL, *b_text = NULL;
    struct symbol_place first = jit_split_name(a->name, &a_text), second = jit_split_name(b->name, &b_text);
    return strcmp(first.function, second.function) == 0 && first.line == second.line &&
           strcmp(first.file ? first.file : "", second.file ? second.file : "") == 0;
}

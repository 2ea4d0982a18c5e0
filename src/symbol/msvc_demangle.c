#include "symbol/msvc_demangle.h"

#include "base/buffer.h"
#include "symbol/demangle.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum { REMEMBERED = 10, DEEPEST = 100, MOST_WRITTEN = 1 << 20 };

// A digit stands for a name or a parameter type that came before. Each template starts afresh.
struct memory {
    const char *names[REMEMBERED], *types[REMEMBERED];
    size_t name_count, type_count;
};

// Failure sticks, and leaves nothing to read.
struct parser {
    const char *at;
    bool failed;
    size_t depth, written;
    struct memory memory;
    struct arena arena;
};

static const char *read_type(struct parser *parser);
static const char *read_name(struct parser *parser, bool is_symbol);
static const char *read_whole_symbol(struct parser *parser);

static const char *fail(struct parser *parser)
{
    parser->failed = true;
    return parser->at = "";
}

static PRINTF(2, 3) const char *spell(struct parser *parser, const char *format, ...)
{
    if (parser->failed)
        return "";
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    parser->written += length;
    return parser->written > MOST_WRITTEN ? fail(parser) : arena_text(&parser->arena, text, length);
}

static bool take(struct parser *parser, const char *prefix)
{
    size_t length = strlen(prefix);
    bool is_there = strncmp(parser->at, prefix, length) == 0;
    parser->at += is_there ? length : 0;
    return is_there;
}

// The position of the next character in `choices`.
static size_t take_choice(struct parser *parser, const char *choices)
{
    const char *found = *parser->at ? strchr(choices, *parser->at) : NULL;
    parser->at = found ? parser->at + 1 : fail(parser);
    return found ? (size_t)(found - choices) : 0;
}

static bool is_next(const struct parser *parser, const char *choices)
{
    return *parser->at && strchr(choices, *parser->at);
}

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *read_number(struct parser *parser)
{
    const char *sign = take(parser, "?") ? "-" : "";
    uint64_t number = 0;
    if (is_next(parser, DIGITS))
        number = take_choice(parser, DIGITS) + 1;
    else
        while (!parser->failed && !take(parser, "@"))
            number = number << 4 | take_choice(parser, "ABCDEFGHIJKLMNOP");
    return spell(parser, "%s%" PRIu64, sign, number);
}

static const char *remember(struct parser *parser, const char *name)
{
    struct memory *memory = &parser->memory;
    for (size_t i = 0; i < memory->name_count; i++)
        if (strcmp(memory->names[i], name) == 0)
            return name;
    if (memory->name_count < REMEMBERED)
        memory->names[memory->name_count++] = name;
    return name;
}

static const char *read_word(struct parser *parser)
{
    const char *start = parser->at, *end = strchr(start, '@');
    if (!end || end == start)
        return fail(parser);
    parser->at = end + 1;
    return remember(parser, spell(parser, "%.*s", (int)(end - start), start));
}

// These stand in a name until its class is known.
#define CONSTRUCTOR "\1"
#define DESTRUCTOR "\2"

static const char *read_operator(struct parser *parser)
{
    // By their codes, 0 to Z. A leading space stands for the word "operator".
    static const char *const plain[36] = {
        CONSTRUCTOR, DESTRUCTOR, "  new",  "  delete", " =",  " >>", " <<", " !",  " ==",
        " !=",       " []",      "  cast", " ->",      " *",  " ++", " --", " -",  " +",
        " &",        " ->*",     " /",     " %",       " <",  " <=", " >",  " >=", " ,",
        " ()",       " ~",       " ^",     " |",       " &&", " ||", " *=", " +=", " -="};
    static const char *const after_one[36] = {" /=",
                                              " %=",
                                              " >>=",
                                              " <<=",
                                              " &=",
                                              " |=",
                                              " ^=",
                                              "`vftable'",
                                              "`vbtable'",
                                              "`vcall'",
                                              "`typeof'",
                                              "`local static guard'",
                                              NULL,
                                              "`vbase destructor'",
                                              "`vector deleting destructor'",
                                              "`default constructor closure'",
                                              "`scalar deleting destructor'",
                                              "`vector constructor iterator'",
                                              "`vector destructor iterator'",
                                              "`vector vbase constructor iterator'",
                                              "`virtual displacement map'",
                                              "`eh vector constructor iterator'",
                                              "`eh vector destructor iterator'",
                                              "`eh vector vbase constructor iterator'",
                                              "`copy constructor closure'",
                                              [28] = "`local vftable'",
                                              "`local vftable constructor closure'",
                                              "  new[]",
                                              "  delete[]",
                                              [33] = "`placement delete closure'",
                                              "`placement delete[] closure'"};
    static const char *const after_two[36] = {[16] = "`vector copy constructor iterator'",
                                              "`vector vbase copy constructor iterator'",
                                              [21] = "  co_await",
                                              " <=>"};
    if (take(parser, "__K"))
        return spell(parser, "operator \"\"%s", read_word(parser));
    const char *const *table = take(parser, "__") ? after_two : take(parser, "_") ? after_one : plain;
    const char *name = table[take_choice(parser, DIGITS LETTERS)];
    return !name ? fail(parser) : name[0] == ' ' ? spell(parser, "operator%s", name + 1) : name;
}

static const char *joined(struct parser *parser, const char *list, const char *item)
{
    return !*list ? item : !*item ? list : spell(parser, "%s,%s", list, item);
}

static const char *read_argument(struct parser *parser)
{
    if (take(parser, "$$V") || take(parser, "$$$V") || take(parser, "$$Z") || take(parser, "$S"))
        return ""; // an empty pack
    bool has_type = take(parser, "$M");
    if (has_type)
        read_type(parser);
    if (take(parser, has_type ? "0" : "$0"))
        return read_number(parser);
    if (take(parser, has_type ? "1" : "$1"))
        return spell(parser, "&%s", read_whole_symbol(parser));
    if (take(parser, "$E"))
        return read_whole_symbol(parser);
    return take(parser, "$$Y") ? read_name(parser, false) : read_type(parser);
}

static const char *read_template(struct parser *parser)
{
    struct memory outer = parser->memory;
    parser->memory = (struct memory){0};
    const char *name = take(parser, "?") ? read_operator(parser) : read_word(parser), *arguments = "";
    while (!parser->failed && !take(parser, "@"))
        arguments = joined(parser, arguments, read_argument(parser));
    parser->memory = outer;
    return spell(parser, "%s<%s%s>", name, arguments,
                 *arguments && arguments[strlen(arguments) - 1] == '>' ? " " : "");
}

static const char *read_part(struct parser *parser)
{
    if (is_next(parser, DIGITS)) {
        size_t number = take_choice(parser, DIGITS);
        return number < parser->memory.name_count ? parser->memory.names[number] : fail(parser);
    }
    if (take(parser, "?$"))
        return remember(parser, read_template(parser));
    if (take(parser, "?A0x")) {
        parser->at -= 3;
        return read_word(parser);
    }
    if (!take(parser, "?"))
        return read_word(parser);
    const char *block = read_number(parser); // of a function
    return take(parser, "?") ? spell(parser, "`%s'::`%s'", read_whole_symbol(parser), block) : fail(parser);
}

static const char *read_name(struct parser *parser, bool is_symbol)
{
    if (++parser->depth > DEEPEST)
        return fail(parser);
    const char *name = is_symbol && take(parser, "?$")  ? read_template(parser)
                       : is_symbol && take(parser, "?") ? read_operator(parser)
                                                        : read_part(parser);
    while (!parser->failed && !take(parser, "@")) {
        const char *scope = read_part(parser);
        if (strncmp(scope, "A0x", 3) == 0)
            scope = "`anonymous namespace'";
        if (name[0] == CONSTRUCTOR[0] || name[0] == DESTRUCTOR[0])
            name = spell(parser, "%s%s%s", name[0] == DESTRUCTOR[0] ? "~" : "", scope, name + 1);
        name = spell(parser, "%s::%s", scope, name);
    }
    parser->depth--;
    return name[0] == CONSTRUCTOR[0] || name[0] == DESTRUCTOR[0] ? fail(parser) : name;
}

static const char *read_qualifiers(struct parser *parser)
{
    static const char *const words[] = {"", " const", " volatile", " const volatile"};
    while (is_next(parser, "EFIGH")) // 64 bits, unaligned, restrict, & and &&
        parser->at++;
    return words[take_choice(parser, "ABCD")];
}

// `pointer` goes between the result and the parameters, unless it is NULL.
static const char *read_function_type(struct parser *parser, const char *pointer)
{
    static const char *const conventions[] = {
        "__cdecl", "__pascal", "__thiscall", "__stdcall", "__fastcall", "", "__clrcall", "", "__vectorcall"};
    const char *convention = conventions[take_choice(parser, "ABCDEFGHIJKLMNOPQ") / 2];
    const char *result = take(parser, "@") ? "" : read_type(parser), *list = take(parser, "X") ? "void" : "";
    for (bool goes_on = !*list; goes_on && !parser->failed && !take(parser, "@");) {
        struct memory *memory = &parser->memory;
        const char *start = parser->at, *type;
        if (take(parser, "Z")) {
            type = "...";
            goes_on = false;
        } else if (is_next(parser, DIGITS)) {
            size_t number = take_choice(parser, DIGITS);
            type = number < memory->type_count ? memory->types[number] : fail(parser);
        } else {
            type = read_type(parser);
            if (!parser->failed && parser->at > start + 1 && memory->type_count < REMEMBERED)
                memory->types[memory->type_count++] = type;
        }
        list = joined(parser, list, type);
    }
    if (!take(parser, "Z") && !take(parser, "_E")) // may throw, or not
        return fail(parser);
    return pointer ? spell(parser, "%s (%s%s)(%s)", result, convention, pointer, list)
                   : spell(parser, "%s %s(%s)", result, convention, list);
}

static const char *read_pointer(struct parser *parser, const char *sign)
{
    if (take(parser, "6"))
        return read_function_type(parser, sign);
    if (take(parser, "8")) {
        const char *owner = spell(parser, " %s::%s", read_name(parser, false), sign);
        const char *qualifiers = read_qualifiers(parser);
        return spell(parser, "%s%s", read_function_type(parser, owner), qualifiers);
    }
    while (is_next(parser, "EFI"))
        parser->at++;
    if (is_next(parser, "QRST")) {
        parser->at++;
        const char *owner = read_name(parser, false);
        return spell(parser, "%s %s::%s", read_type(parser), owner, sign);
    }
    const char *qualifiers = read_qualifiers(parser);
    return spell(parser, "%s%s %s", read_type(parser), qualifiers, sign);
}

static const char *read_array(struct parser *parser)
{
    const char *sizes = "";
    for (unsigned long left = strtoul(read_number(parser), NULL, 10); left && !parser->failed; left--)
        sizes = spell(parser, "%s[%s]", sizes, read_number(parser));
    return spell(parser, "%s %s", read_type(parser), sizes);
}

static const char *read_any_type(struct parser *parser)
{
    static const char *const plain[] = {
        "signed char", "char",          "unsigned char", "short",  "unsigned short", "int", "unsigned int",
        "long",        "unsigned long", "float",         "double", "long double",    "void"};
    static const char *const extended[] = {
        "__int64", "unsigned __int64", "__int128",       "unsigned __int128", "bool",   "auto",
        "char8_t", "char16_t",         "decltype(auto)", "char32_t",          "wchar_t"};
    static const char *const pointers[] = {"&", "&", "*", "* const", "* volatile", "* const volatile"};
    if (take(parser, "_"))
        return extended[take_choice(parser, "JKLMNPQSTUW")];
    if (parser->at[0] == '?' && (parser->at[1] == '<' || isdigit((uint8_t)parser->at[1])) &&
        take(parser, "?"))
        return read_name(parser, false); // a result that is deduced
    if (take(parser, "?") || take(parser, "$$C")) {
        const char *qualifiers = read_qualifiers(parser);
        return spell(parser, "%s%s", read_type(parser), qualifiers);
    }
    if (take(parser, "W4"))
        return spell(parser, "enum %s", read_name(parser, false));
    if (take(parser, "T") || take(parser, "U") || take(parser, "V"))
        return read_name(parser, false);
    if (is_next(parser, "ABPQRS"))
        return read_pointer(parser, pointers[take_choice(parser, "ABPQRS")]);
    if (take(parser, "$$Q") || take(parser, "$$R"))
        return read_pointer(parser, "&&");
    if (take(parser, "$$A6"))
        return read_function_type(parser, NULL);
    if (take(parser, "$$B"))
        return read_type(parser);
    if (take(parser, "$$T"))
        return "std::nullptr_t";
    return take(parser, "Y") ? read_array(parser) : plain[take_choice(parser, "CDEFGHIJKMNOX")];
}

static const char *read_type(struct parser *parser)
{
    const char *type = ++parser->depth > DEEPEST ? fail(parser) : read_any_type(parser);
    parser->depth--;
    return type;
}

// Reads up to a function's calling convention. Returns whether it is a function.
static bool read_kind(struct parser *parser)
{
    if (is_next(parser, "01234")) {
        parser->at++;
        read_type(parser);
        read_qualifiers(parser);
        return false;
    }
    if (take(parser, "9")) // a function of C's
        return false;
    size_t kind =
        take_choice(parser, LETTERS); // in three groups of eight by access, and then outside a class
    if (kind < 24 && kind % 8 >= 6)
        read_number(parser); // a thunk's adjustment
    if (kind < 24 && kind % 8 / 2 != 1)
        read_qualifiers(parser);
    return true;
}

// One that is part of another. Only its name is kept.
static const char *read_whole_symbol(struct parser *parser)
{
    const char *name = take(parser, "?") ? read_name(parser, true) : fail(parser);
    if (++parser->depth > DEEPEST)
        return fail(parser);
    if (read_kind(parser))
        read_function_type(parser, NULL);
    parser->depth--;
    return name;
}

static const char *read_outermost(struct parser *parser)
{
    if (take(parser, "??_C@"))
        return "`string'";
    bool starts = take(parser, "??__E");
    if (starts || take(parser, "??__F"))
        return spell(parser, "`dynamic %s for '%s''", starts ? "initializer" : "atexit destructor",
                     *parser->at == '?' && parser->at[1] != '$' ? read_whole_symbol(parser)
                                                                : read_name(parser, true));
    bool converts = strncmp(parser->at, "??B", 3) == 0;
    const char *name = take(parser, "?") ? read_name(parser, true) : fail(parser);
    if (!converts || parser->failed)
        return name;
    read_kind(parser);
    take_choice(parser, LETTERS);
    return spell(parser, "%.*s%s", (int)(strlen(name) - strlen("cast")), name, read_type(parser));
}

const char *msvc_demangle(const char *symbol, struct arena *arena)
{
    struct parser parser = {.at = symbol};
    const char *name = read_outermost(&parser);
    name = parser.failed || !*name ? NULL : arena_text(arena, name, strlen(name));
    arena_free(&parser.arena);
    return name;
}

// The first parenthesis that is not part of a type, as it is in Go's "F[go.shape.func(int)]"; or the end.
static size_t find_parameters(const char *symbol)
{
    size_t at = 0;
    for (size_t depth = 0; symbol[at] && (depth || symbol[at] != '('); at++)
        if (symbol[at] == '[')
            depth++;
        else if (symbol[at] == ']' && depth)
            depth--;
    return at;
}

const char *windows_symbol_name(const char *symbol, bool has_underscore, struct arena *arena)
{
    if (symbol[0] == '?') {
        const char *name = msvc_demangle(symbol, arena);
        return name ? name : arena_text(arena, symbol, strlen(symbol));
    }
    // A fastcall starts with @, and Arm64EC's code with #.
    if (symbol[1] && (symbol[0] == '#' || symbol[0] == '@' || (has_underscore && symbol[0] == '_')))
        symbol++;
    // .NET's names come with their parameters, and mark a method's cold part.
    symbol += strncmp(symbol, "[COLD] ", 7) == 0 && symbol[7] ? 7 : 0;
    size_t length = find_parameters(symbol);
    bool has_parameters = length && symbol[length] && symbol[length - 1] != '.'; // not Go's "main.(*T).Run"
    return has_parameters ? arena_text(arena, symbol, length) : demangle(symbol, arena);
}

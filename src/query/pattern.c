#include "query/pattern.h"

#include <regex.h>

static struct error *compile(const char *pattern, regex_t *expression)
{
    int code = regcomp(expression, pattern, REG_EXTENDED | REG_NOSUB);
    if (!code)
        return NULL;
    char reason[128];
    regerror(code, expression, reason, sizeof reason);
    return error_hint(error_new(ERROR_USAGE, "'%s' is not a regular expression: %s", pattern, reason),
                      "put a backslash before each of ( ) [ { * + ? that stands for itself");
}

struct error *pattern_check(const char *pattern)
{
    regex_t expression;
    TRY(compile(pattern, &expression));
    regfree(&expression);
    return NULL;
}

struct error *pattern_match(const struct call_tree *tree, const char *pattern, enum pattern_subject subject,
                            bool *matches, bool *any)
{
    regex_t expression;
    TRY(compile(pattern, &expression));

    AUTO_FREE bool *used = NEW_ARRAY(bool, tree->label_count);
    VECTOR_EACH (node, &tree->nodes)
        used[node->label] = true;

    enum verdict { UNTRIED, MATCH, NO_MATCH };
    VECTOR(uint8_t) verdicts = {0}; // by function or module
    *any = false;
    for (label_id id = 1; id < tree->label_count; id++) {
        const struct call_label *label = &tree->labels[id];
        size_t key = subject == PATTERN_MODULE ? label->module : label->function;
        if (!used[id] || label->is_process || !key)
            continue;
        VECTOR_COVER(&verdicts, key + 1);
        if (verdicts.items[key] == UNTRIED) {
            const char *name = subject == PATTERN_MODULE ? label->module_name : label->name;
            verdicts.items[key] = regexec(&expression, name, 0, NULL, 0) == 0 ? MATCH : NO_MATCH;
        }
        matches[id] = verdicts.items[key] == MATCH;
        *any |= matches[id];
    }
    VECTOR_FREE(&verdicts);
    regfree(&expression);
    return NULL;
}

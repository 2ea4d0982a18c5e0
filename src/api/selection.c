// Turns a request's parameters into the selection that a command line would make. The viewer then runs that
// very selection, so the command that it shows cannot give other figures.
#include "api/request.h"
#include "api/session.h"
#include "base/safe_text.h"
#include "query/event_search.h"
#include "query/phases.h"

#include <inttypes.h>

enum { MOST_SPELLED_BYTES = 900 };

static const struct spelling {
    const char *word;
    enum transform_kind kind;
    bool is_pattern; // the value is a regular expression, and not a key
} spellings[] = {
    {"focus", TRANSFORM_FOCUS, false},
    {"drop", TRANSFORM_IGNORE, false},
    {"hide", TRANSFORM_HIDE, false},
    {"collapse", TRANSFORM_COLLAPSE, false},
    {"collapse-module", TRANSFORM_COLLAPSE_MODULE, false},
    {"focus-re", TRANSFORM_FOCUS, true},
    {"drop-re", TRANSFORM_IGNORE, true},
    {"hide-re", TRANSFORM_HIDE, true},
    {"collapse-re", TRANSFORM_COLLAPSE, true},
    {"collapse-module-re", TRANSFORM_COLLAPSE_MODULE, true},
    {"focus-node", TRANSFORM_FOCUS_NODE, false},
    {"hide-node", TRANSFORM_HIDE_NODE, false},
    {"collapse-recursion", TRANSFORM_COLLAPSE_RECURSION, false},
    {"no-inline", TRANSFORM_NO_INLINE, false},
};

char *api_transform_text(const struct transform *transform)
{
    enum transform_subject subject = transform_subject(transform->kind);
    bool is_pattern = subject == SUBJECT_FUNCTION || subject == SUBJECT_MODULE;
    const struct spelling *spelling = spellings;
    while (spelling->kind != transform->kind || spelling->is_pattern != is_pattern)
        spelling++;
    if (transform->place)
        return text_format("%s:%s\n%s", spelling->word, transform->pattern, transform->place);
    return transform->pattern ? text_format("%s:%s", spelling->word, transform->pattern)
                              : text_copy(spelling->word);
}

static const struct call_label *find_key(struct request *request, const char *parameter, const char *text,
                                         bool of_module)
{
    uint64_t key;
    if (!key_parse(text, &key)) {
        request_check(
            request, parameter,
            error_new(ERROR_USAGE, "'%s' is not the key of a %s", text, of_module ? "module" : "function"));
        return NULL;
    }
    const struct shape *shape = &request->query->shape;
    for (label_id id = LABEL_HIDDEN; id < shape->labels.count; id += 2) {
        const struct call_label *label = &shape->labels.items[id];
        if (of_module ? label->module && label->module_key == key : !label->is_process && label->key == key)
            return label;
    }
    request->has_unknown_key = true;
    return NULL;
}

const struct call_label *request_function(struct request *request, const char *name, bool is_required)
{
    const char *text = request_text(request, name);
    if (!text && is_required)
        request_check(request, name, error_new(ERROR_USAGE, "it is missing"));
    return text ? find_key(request, name, text, false) : NULL;
}

static bool *start_matches(struct request *request)
{
    size_t count = request->query->shape.labels.count;
    return memset(arena_take(&request->texts, count, 1), 0, count);
}

const bool *request_mark_function(struct request *request, const struct call_label *label)
{
    bool *matches = start_matches(request);
    if (label) {
        size_t id = (size_t)(label - request->query->shape.labels.items);
        matches[id] = matches[id ^ LABEL_INLINED_BIT] = true;
    }
    return matches;
}

struct pattern request_search_pattern(struct request *request)
{
    bool is_literal = !request_flag(request, "regex", false);
    return (struct pattern){request_text(request, "search"), .is_literal = is_literal, .ignores_case = true};
}

const bool *request_search(struct request *request)
{
    struct pattern pattern = request_search_pattern(request);
    if (!pattern.text)
        return NULL;
    bool *matches = start_matches(request);
    request_check(request, "search", pattern_match(&request->query->shape, pattern, matches));
    return matches;
}

// Whether it can be pasted into a terminal as it is.
static bool can_spell(const char *name)
{
    if (!*name || strlen(name) > MOST_SPELLED_BYTES)
        return false;
    AUTO_FREE char *safe = text_safe(name, SIZE_MAX, NULL);
    return strcmp(safe, name) == 0;
}

struct pattern request_pattern_for(struct request *request, const struct call_label *label, bool of_module)
{
    const char *name = of_module ? label->module_name : label->name;
    uint64_t key = of_module ? label->module_key : label->key;
    struct pattern pattern = {"^", request_keep(request, text_copy(key_text(key).text)),
                              .of_modules = of_module};
    if (!can_spell(name))
        return pattern;

    bool has_namesake = false, has_namesake_in_module = false;
    const struct shape *shape = &request->query->shape;
    for (label_id id = LABEL_HIDDEN; id < shape->labels.count; id += 2) {
        const struct call_label *other = &shape->labels.items[id];
        bool in_module = strcmp(other->module_name, label->module_name) == 0;
        if (of_module ? in_module && other->module_key != key
                      : !other->is_process && other->key != key && strcmp(other->name, name) == 0) {
            has_namesake = true;
            has_namesake_in_module |= in_module;
        }
    }
    pattern.text = request_keep(request, pattern_exact(name));
    if (!has_namesake)
        pattern.place = NULL;
    else if (!has_namesake_in_module && can_spell(label->module_name))
        pattern.place = label->module_name;
    return pattern;
}

static void add_transform(struct request *request, const struct spelling *spelling, const char *value,
                          size_t place)
{
    enum transform_subject subject = transform_subject(spelling->kind);
    struct transform_origin origin = {place, spelling->is_pattern ? value : NULL};
    struct pattern pattern = {.text = value};
    const char *gap = spelling->is_pattern && value ? strchr(value, '\n') : NULL;
    if (gap) {
        pattern.text = request_keep(request, text_format("%.*s", (int)(gap - value), value));
        pattern.place = gap + 1;
        origin.name = request_keep(request, text_format("%s in %s", pattern.text, pattern.place));
    }
    if (!spelling->is_pattern && (subject == SUBJECT_FUNCTION || subject == SUBJECT_MODULE)) {
        const struct call_label *label = find_key(request, "transform", value, subject == SUBJECT_MODULE);
        pattern = label ? request_pattern_for(request, label, subject == SUBJECT_MODULE)
                        : (struct pattern){.text = "^", .place = value};
        origin.name = !label ? NULL : subject == SUBJECT_MODULE ? label->module_name : label->name;
    }
    if (!request_check(request, "transform",
                       selection_add_transform(&request->selection, spelling->kind, pattern.text)))
        return;
    size_t at = request->selection.transforms.count - 1;
    if (spelling->kind == TRANSFORM_NO_INLINE) { // it went first
        memmove(request->origins + 1, request->origins, at * sizeof origin);
        at = 0;
    }
    request->origins[at] = origin;
    request->selection.transforms.items[at].place = pattern.place;
}

static void read_transform(struct request *request, const char *text, size_t place)
{
    size_t length = strcspn(text, ":");
    const char *value = text[length] ? text + length + 1 : NULL;
    for (const struct spelling *spelling = spellings; spelling < spellings + COUNT_OF(spellings); spelling++)
        if (strlen(spelling->word) == length && strncmp(spelling->word, text, length) == 0 &&
            !value == (transform_subject(spelling->kind) == SUBJECT_NONE)) {
            add_transform(request, spelling, value, place);
            return;
        }
    request_check(request, "transform", error_new(ERROR_USAGE, "'%s' is not a transform", text));
}

// Exact, without the zeros at its end.
static char *seconds_text(int64_t time)
{
    int64_t fraction = time % SECOND;
    if (!fraction)
        return text_format("%" PRId64 "s", time / SECOND);
    int digits = 9;
    for (; fraction % 10 == 0; fraction /= 10)
        digits--;
    return text_format("%" PRId64 ".%0*" PRId64 "s", time / SECOND, digits, fraction);
}

const char *request_time_text(struct request *request, struct time_range time)
{
    AUTO_FREE char *start = seconds_text(time.start);
    AUTO_FREE char *end = time.end < INT64_MAX ? seconds_text(time.end) : text_copy("");
    return request_keep(request, text_format("%s..%s", start, end));
}

static void read_time(struct request *request)
{
    struct time_range time = {.start = request_integer(request, "start", 0, INT64_MAX - 1, 0)};
    time.end = request_integer(request, "end", time.start + 1, INT64_MAX, INT64_MAX);
    if (!time.start && time.end == INT64_MAX)
        return;
    request->selection.time = time;
    request->selection.time_text = request_time_text(request, time);
}

static void read_ids(struct request *request, const char *name, text_vector *ids)
{
    for (const char **text = request_list(request, name, MOST_IDS); *text; text++) {
        int64_t id = request_parse_integer(request, name, *text, 0, UINT32_MAX);
        VECTOR_PUSH(ids, request_keep(request, text_format("%" PRId64, id)));
    }
}

// The page sends it with every measure.
static void read_event_search(struct request *request)
{
    const char *search = request_text(request, "where");
    if (search && request->everything.measure.origin == ROWS_EVENTS &&
        request_check(request, "where", event_search_check(request->query->profile, search)))
        VECTOR_PUSH(&request->selection.event_searches, search);
}

static void read_texts(struct request *request, const char *name, text_vector *texts)
{
    for (const char **text = request_list(request, name, MOST_IDS); *text; text++)
        VECTOR_PUSH(texts, *text);
}

static void read_wait_filters(struct request *request)
{
    struct selection *selection = &request->selection;
    read_texts(request, "state", &selection->states);
    for (size_t i = 0; i < WAIT_FILTER_COUNT; i++)
        read_texts(request, wait_filter_words[i], &selection->wait_filters[i]);
    if (request_text(request, "idle"))
        selection->idle = (enum idle_choice)(IDLE_SHOW + request_choice(request, "idle", idle_choice_names));
    selection->usually_hides_idle = true;
    selection->shows_wakers = request_flag(request, "wakers", false);
    selection->is_critical_path = request_flag(request, "path", false);
    if (!selection->measure)
        selection->measure = selection_implied_measure(selection);
}

bool request_read_selection(struct request *request)
{
    struct selection *selection = &request->selection;
    if (request->query)
        return request_goes_on(request);
    selection->measure = request_text(request, "measure");
    selection->roots = request_flag(request, "split", false) ? ROOTS_BY_PID : ROOTS_BY_NAME;
    read_wait_filters(request);
    request->query = query_for(session_query(request->session, selection->roots), selection);
    request_check(request, "measure",
                  filter_make(request->query->profile, &request->query->census,
                              &(struct selection){.measure = selection->measure}, &request->everything));
    read_time(request);
    selection->zone = request_text(request, "zone");
    selection->benchmark = request_text(request, "benchmark");
    if (!selection->phase)
        selection->phase = request_text(request, "phase");
    selection_choose_usual_phase(selection, request->query->profile);
    read_event_search(request);
    read_ids(request, "pid", &selection->processes);
    read_ids(request, "tid", &selection->threads);
    read_texts(request, "process_name", &selection->processes);
    read_texts(request, "thread_name", &selection->threads);
    for (const char **text = request_list(request, "cpu", MOST_LIST_ITEMS); *text; text++)
        VECTOR_PUSH(&selection->cpus, (uint32_t)request_parse_integer(request, "cpu", *text, 0, NO_CPU - 1));
    const char **transforms = request_list(request, "transform", MOST_TRANSFORMS);
    for (size_t i = 0; transforms[i]; i++)
        read_transform(request, transforms[i], i);
    if (!request->failure && query_total(request->query, &request->everything.measure) <= 0)
        request_set_empty(request, EMPTY_NO_SAMPLES,
                          query_why_empty(request->query, &request->everything.measure));
    return request_goes_on(request);
}

static bool passes_any(const struct census *census, const struct filter *filter)
{
    VECTOR_EACH (class, &census->classes)
        if (filter_passes_class(filter, class) && filter_weight(filter, class) > 0)
            return true;
    return false;
}

bool request_filter(struct request *request, const struct selection *selection, struct filter *filter)
{
    const struct query *query = request->query;
    struct error *error =
        filter_make(query->profile, selection->is_critical_path ? NULL : &query->census, selection, filter);
    if (!error && selection->is_critical_path) // it may pass through any thread
        memset(filter->threads, true, query->profile->threads.count);
    bool has_weight = !error && passes_any(&query->census, filter);
    if (!error && !has_weight && selection->idle == IDLE_USUAL) { // as query_select does
        filter->idle = IDLE_SHOW;
        has_weight = passes_any(&query->census, filter);
    }
    if (error && error->kind == ERROR_UNSUPPORTED)
        request_set_empty(request, EMPTY_NOT_RECORDED,
                          "This profile does not record the times, processes, threads or CPUs that the "
                          "selection asks for. Clear the selection, or make a profile with 'wick record'.");
    else if (!has_weight && selection_wait_option(selection))
        request_set_empty(request, EMPTY_FILTERED,
                          "No wait passes the filters. Choose others, or clear them.");
    else if (!has_weight)
        request_set_empty(
            request, EMPTY_FILTERED,
            "The chosen processes, threads or CPUs have no samples. Choose others, or clear them.");
    error_free(error);
    return has_weight;
}

#include "api/session.h"

#include "api/zones.h"

// Selections are kept while they have this many nodes in all, within these bounds.
enum { NODES_KEPT = 1000000, FEWEST_KEPT = 2, MOST_KEPT = 4 };

struct api_session *api_session_create(const struct profile *profile, const char *file)
{
    struct api_session *session = NEW(struct api_session);
    session->profile = profile;
    session->file = text_copy(file);
    session->zones = kept_zones_create();
    for (size_t i = 0; i < COUNT_OF(session->indexing); i++)
        mtx_init(&session->indexing[i], mtx_plain);
    mtx_init(&session->lock, mtx_plain);
    mtx_init(&session->listing, mtx_plain);
    mtx_init(&session->events.lock, mtx_plain);
    mtx_init(&session->comparing.lock, mtx_plain);
    return session;
}

static struct selected *selected_create(const char *key)
{
    struct selected *selected = NEW(struct selected);
    selected->key = text_copy(key);
    mtx_init(&selected->making, mtx_plain);
    mtx_init(&selected->tabling, mtx_plain);
    for (size_t i = 0; i < GRAPH_KIND_COUNT; i++)
        mtx_init(&selected->graphs[i].lock, mtx_plain);
    return selected;
}

static void selected_destroy(struct selected *selected)
{
    for (size_t i = 0; i < GRAPH_KIND_COUNT; i++) {
        branches_destroy(selected->graphs[i].branches);
        mtx_destroy(&selected->graphs[i].lock);
    }
    side_by_side_free(&selected->sides);
    table_free(&selected->functions);
    answer_free(&selected->answer);
    mtx_destroy(&selected->making);
    mtx_destroy(&selected->tabling);
    free(selected->key);
    free(selected);
}

void api_session_destroy(struct api_session *session)
{
    if (!session)
        return;
    VECTOR_EACH (selected, &session->recent)
        selected_destroy(*selected);
    VECTOR_FREE(&session->recent);
    roster_free(&session->roster);
    event_desk_free(&session->events);
    comparison_desk_free(&session->comparing);
    for (size_t i = 0; i < COUNT_OF(session->queries); i++) {
        query_destroy(session->queries[i]);
        mtx_destroy(&session->indexing[i]);
    }
    mtx_destroy(&session->lock);
    mtx_destroy(&session->listing);
    kept_zones_destroy(session->zones);
    free(session->file);
    free(session);
}

const struct query *session_query(struct api_session *session, enum roots roots)
{
    mtx_lock(&session->indexing[roots]);
    if (!session->queries[roots])
        session->queries[roots] = query_create(session->profile, roots);
    mtx_unlock(&session->indexing[roots]);
    return session->queries[roots];
}

static struct selected *remove_recent(struct api_session *session, size_t place)
{
    struct selected **items = session->recent.items, *selected = items[place];
    memmove(items + place, items + place + 1, (--session->recent.count - place) * sizeof(struct selected *));
    return selected;
}

// The entry for the selection's first `transform_count` transforms. With `only_if_made`, it may be NULL.
static struct selected *acquire(struct request *request, size_t transform_count, bool only_if_made)
{
    struct selection selection = request->selection;
    selection.transforms.count = transform_count;
    AUTO_FREE char *options = selection_describe(&selection);
    AUTO_FREE char *key = text_format("%s\n%s", request->everything.measure.name, options);

    struct api_session *session = request->session;
    struct selected *selected = NULL;
    mtx_lock(&session->lock);
    for (size_t i = 0; i < session->recent.count && !selected; i++)
        if (strcmp(session->recent.items[i]->key, key) == 0 &&
            (!only_if_made || session->recent.items[i]->is_made))
            selected = remove_recent(session, i);
    if (selected || !only_if_made) {
        selected = selected ? selected : selected_create(key);
        selected->users++;
        VECTOR_PUSH(&session->recent, selected);
    }
    mtx_unlock(&session->lock);
    return selected;
}

// Forgets the oldest selections. One that is being made counts, so that it can take over their memory.
static void trim(struct api_session *session, const struct query *query)
{
    size_t most = MAX(FEWEST_KEPT, MIN(MOST_KEPT, NODES_KEPT / query->shape.count));
    VECTOR(struct selected *) unwanted = {0};
    mtx_lock(&session->lock);
    for (size_t i = session->recent.count, kept = 0; i--;) {
        struct selected *other = session->recent.items[i];
        if (other->users || (other->is_made && kept < most))
            kept++;
        else
            VECTOR_PUSH(&unwanted, remove_recent(session, i));
    }
    mtx_unlock(&session->lock);
    VECTOR_EACH (other, &unwanted)
        selected_destroy(*other);
    VECTOR_FREE(&unwanted);
}

void request_release(struct request *request, struct selected *selected)
{
    if (!selected)
        return;
    mtx_lock(&request->session->lock);
    selected->users--;
    mtx_unlock(&request->session->lock);
    trim(request->session, request->query);
}

static bool names_nothing(const struct request *request, const struct selection *part)
{
    AUTO_FILTER struct filter filter = {0};
    struct error *error = filter_narrow(request->query, part, &filter);
    bool is_missing = error && error->kind == ERROR_NOT_FOUND;
    error_free(error);
    return is_missing;
}

static void explain_missing_zones(struct request *request)
{
    const struct selection *all = &request->selection;
    struct selection zone = {
        .processes = all->processes, .threads = all->threads, .zone = all->zone, .benchmark = all->benchmark};
    if (names_nothing(request, &(struct selection){.benchmark = all->benchmark}))
        request_set_empty(request, EMPTY_FILTERED,
                          "The profile has no such benchmark. Choose another, or clear it.");
    else if (names_nothing(request, &zone))
        request_set_empty(request, EMPTY_FILTERED,
                          "No such zone is among what was chosen. Choose another, or clear it.");
    else if (names_nothing(request, &(struct selection){.phase = all->phase}))
        request_set_empty(request, EMPTY_NOT_RECORDED, "No iteration is in this phase. Choose another.");
}

// Starts from a kept answer that lacks only some last transforms, or else from the samples. Returns how many
// transforms it has.
static size_t start_answer(struct request *request, struct answer *answer)
{
    for (size_t count = request->selection.transforms.count; count--;) {
        struct selected *earlier = acquire(request, count, true);
        if (!earlier)
            continue;
        request->emptiness = earlier->emptiness;
        if (!earlier->emptiness.kind)
            *answer = answer_copy(&earlier->answer);
        request_release(request, earlier);
        return count;
    }
    trim(request->session, request->query);
    struct selection filters = request->selection;
    filters.transforms.count = 0;
    AUTO_FILTER struct filter filter = {0};
    struct error *error =
        request_filter(request, &filters, &filter) ? query_select(request->query, &filters, answer) : NULL;
    if (error && error->kind == ERROR_NOT_FOUND)
        explain_missing_zones(request);
    if (error && error->kind != ERROR_NOT_FOUND)
        request_check(request, "selection", error);
    else
        error_free(error);
    if (answer->why_empty)
        request_set_empty(request, EMPTY_NO_SAMPLES, answer->why_empty);
    if (!answer->source)
        request_set_empty(request, EMPTY_RANGE,
                          request->everything.measure.origin == ROWS_SAMPLES
                              ? "Nothing ran in this stretch of time. Widen it, or clear it."
                              : "This measure has nothing in this stretch of time. Widen it, or clear it.");
    return 0;
}

static bool make_answer(struct request *request, struct selected *selected)
{
    AUTO_ANSWER struct answer answer = {0};
    size_t done = start_answer(request, &answer);
    if (request->failure)
        return false;
    for (; done < request->selection.transforms.count && !request->emptiness.kind; done++) {
        if (!request_goes_on(request))
            return false;
        struct error *error = answer_transform(&answer, &request->selection.transforms.items[done]);
        if (error && error->kind != ERROR_NOT_FOUND)
            return request_check(request, "transform", error);
        if (error)
            request->emptiness = (struct emptiness){
                EMPTY_TRANSFORMED,
                "A transform leaves nothing of the chosen samples. Remove it, or choose more.", done};
        error_free(error);
    }
    selected->emptiness = request->emptiness;
    if (request->emptiness.kind) {
        selected->answer = query_select_nothing(request->query, &request->selection);
    } else {
        selected->answer = answer;
        answer = (struct answer){0};
    }
    return true;
}

bool request_select(struct request *request)
{
    if (!request_read_selection(request))
        return false;
    struct selected *selected = request->selected =
        acquire(request, request->selection.transforms.count, false);
    mtx_lock(&selected->making);
    bool is_made = selected->is_made;
    if (!is_made && request_goes_on(request) && make_answer(request, selected)) {
        mtx_lock(&request->session->lock);
        is_made = selected->is_made = true;
        mtx_unlock(&request->session->lock);
    }
    mtx_unlock(&selected->making);
    if (!is_made)
        return false;
    request->answer = &selected->answer;
    request->total = selected->answer.total;
    request->emptiness = selected->emptiness;
    return request_goes_on(request);
}

const struct table *selected_functions(struct selected *selected)
{
    mtx_lock(&selected->tabling);
    if (!selected->has_functions)
        error_free(
            table_make(&selected->answer, TABLE_FUNCTION, &selected->functions)); // it is never refused
    selected->has_functions = true;
    mtx_unlock(&selected->tabling);
    return &selected->functions;
}

const struct side_by_side *request_sides(const struct request *request)
{
    struct selected *selected = request->selected;
    mtx_lock(&selected->tabling);
    if (!selected->has_sides && !selected->emptiness.kind)
        selected->sides = side_by_side_make(&selected->answer, &request->selection, TABLE_FUNCTION);
    selected->has_sides = true;
    mtx_unlock(&selected->tabling);
    return &selected->sides;
}

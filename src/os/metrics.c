#include "os/metrics.h"

#include "base/buffer.h"
#include "os/generic_events.h"

#include <fnmatch.h>
#include <math.h>

static size_t ingredient_count(const struct recipe *recipe)
{
    size_t count = 0;
    while (count < MOST_INGREDIENTS && recipe->ingredients[count].terms)
        count++;
    return count;
}

static bool is_of_core(const struct ingredient *ingredient)
{
    return !ingredient->unit || strcmp(ingredient->unit, "cpu") == 0;
}

static bool is_cpu(const char *pattern)
{
    AUTO_FREE char *id = pmus_read_system("cpu/cpu0/regs/identification/midr_el1");
    if (!id)
        id = pmus_read_system("cpu/modalias");
    return id && fnmatch(pattern, id, 0) == 0;
}

// 0 if it is unknown, or there are two kinds of core.
static double core_width(const struct pmus *pmus)
{
    VECTOR_EACH (pmu, &pmus->list) {
        AUTO_FREE char *slots =
            pmu->kind == PMU_CORE && pmus->core_count == 1 ? pmu_read(pmu, "caps", "slots") : NULL;
        if (slots)
            return (double)strtoul(slots, NULL, 0);
    }
    return 0;
}

static bool suits_machine(struct metrics *metrics, const struct recipe *recipe)
{
    const struct pmus *pmus = &metrics->events->pmus;
    if (recipe->needs & NEEDS_WHOLE_CORES && !metrics->sums_every_cpu) {
        AUTO_FREE char *shares_cores = pmus_read_system("cpu/smt/active");
        if (!shares_cores || strcmp(shares_cores, "0") != 0)
            return false;
    }
    if (recipe->needs & NEEDS_WIDTH) {
        metrics->width = core_width(pmus);
        if (metrics->width == 0)
            return false;
    }
    return (!(recipe->needs & NEEDS_TASKS) || metrics->follows_tasks) &&
           (!recipe->cpu || is_cpu(recipe->cpu));
}

static bool is_available(const struct pmus *pmus, const struct ingredient *ingredient)
{
    if (!ingredient->unit && generic_event_find(ingredient->terms))
        return true;
    VECTOR_EACH (pmu, &pmus->list)
        if ((ingredient->unit ? strcmp(pmu->family, ingredient->unit) == 0 : pmu->kind == PMU_CORE) &&
            (ingredient->label || pmu_has_event(pmu, ingredient->terms)))
            return true;
    return false;
}

// One instance of a unit would pass for the whole machine.
static bool is_ingredient(const struct pmus *pmus, const struct counter_event *event,
                          const struct ingredient *ingredient)
{
    if (is_of_core(ingredient))
        return strcasecmp(event->key, ingredient->terms) == 0;
    if (!counter_event_is_uncore(event))
        return false;
    AUTO_FREE char *key = text_format("%s/%s/", ingredient->unit, ingredient->terms);
    size_t instances = 0;
    VECTOR_EACH (pmu, &pmus->list)
        instances += strcmp(pmu->family, ingredient->unit) == 0;
    return strcasecmp(event->key, key) == 0 && event->parts.count == instances;
}

static char *qualifier_of(const struct pmus *pmus, const struct counter_event *event)
{
    byte_buffer text = {0};
    VECTOR_EACH (part, &event->parts)
        if (part->pmu && part->pmu->kind == PMU_CORE && event->parts.count < pmus->core_count)
            buffer_format(&text, "@%s", part->pmu->name);
    struct perf_event_attr set =
        event->parts.count ? event->parts.items->attributes : (struct perf_event_attr){0};
    if (event->nature != COUNTER_CLOCK &&
        (event->has_mode || set.exclude_host || set.exclude_guest || set.exclude_idle))
        buffer_format(&text, ":%s%s%s%s%s", event->has_mode && !set.exclude_user ? "u" : "",
                      event->has_mode && !set.exclude_kernel ? "k" : "", set.exclude_host ? "G" : "",
                      set.exclude_guest ? "H" : "", set.exclude_idle ? "I" : "");
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

// One in the same group is best, since both then counted at the same moments. SIZE_MAX if there is none.
static size_t find_partner(const struct counter_events *events, const struct ingredient *ingredient,
                           const char *qualifier, uint32_t group)
{
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < events->list.count; i++) {
        const struct counter_event *event = &events->list.items[i];
        if (!is_ingredient(&events->pmus, event, ingredient))
            continue;
        AUTO_FREE char *own = qualifier_of(&events->pmus, event);
        if (strcmp(own, qualifier) == 0 && (best == SIZE_MAX || (group && event->group == group)))
            best = i;
    }
    return best;
}

static bool has_metric(const struct metrics *metrics, const struct recipe *recipe, const char *qualifier)
{
    VECTOR_EACH (metric, &metrics->list)
        if (strcmp(metric->formula->key, recipe->formulas->key) == 0 &&
            strcmp(metric->qualifier, qualifier) == 0)
            return true;
    return false;
}

static void add_formulas(struct metrics *metrics, const struct recipe *recipe, struct metric metric,
                         const char *qualifier)
{
    for (size_t i = 0; i < MOST_FORMULAS && recipe->formulas[i].key; i++) {
        metric.formula = &recipe->formulas[i];
        metric.qualifier = text_copy(qualifier);
        VECTOR_PUSH(&metrics->list, metric);
    }
}

static void find_recipe(struct metrics *metrics, const struct recipe *recipe)
{
    const struct counter_events *events = metrics->events;
    for (size_t first = 0; first < events->list.count; first++) {
        const struct counter_event *event = &events->list.items[first];
        if (!is_ingredient(&events->pmus, event, recipe->ingredients))
            continue;
        AUTO_FREE char *qualifier = qualifier_of(&events->pmus, event);
        struct metric metric = {.events = {first}, .event_count = ingredient_count(recipe)};
        bool is_whole = !has_metric(metrics, recipe, qualifier);
        for (size_t i = 1; i < metric.event_count && is_whole; i++) {
            metric.events[i] = find_partner(events, &recipe->ingredients[i], qualifier, event->group);
            is_whole = metric.events[i] != SIZE_MAX;
        }
        if (is_whole && suits_machine(metrics, recipe))
            add_formulas(metrics, recipe, metric, qualifier);
    }
}

void metrics_find(struct metrics *metrics)
{
    for (const struct recipe *recipe = recipes; recipe->ingredients->terms; recipe++)
        find_recipe(metrics, recipe);
}

// A core's events go in a group, so that their ratios are exact even while counters are shared.
static struct error *add_recipe(struct metrics *metrics, const struct recipe *recipe)
{
    struct metric metric = {.event_count = ingredient_count(recipe)};
    bool is_group = is_of_core(recipe->ingredients) && !(recipe->needs & NEEDS_EVERY_COUNTER);
    byte_buffer text = {0};
    for (size_t i = 0; i < metric.event_count; i++) {
        const struct ingredient *ingredient = &recipe->ingredients[i];
        metric.events[i] = metrics->events->list.count + i;
        buffer_text(&text, i ? "," : is_group ? "{" : "");
        if (ingredient->unit)
            buffer_format(&text, "%s/%s%s%s/", ingredient->unit, ingredient->terms,
                          ingredient->label ? ",name=" : "", ingredient->label ? ingredient->label : "");
        else
            buffer_text(&text, ingredient->terms);
    }
    buffer_text(&text, is_group ? "}" : "");
    VECTOR_PUSH(&text, 0);
    struct error *error = counter_events_add(metrics->events, (const char *)text.items);
    buffer_free(&text);
    if (!error)
        add_formulas(metrics, recipe, metric, "");
    return error;
}

struct error *metrics_request(struct metrics *metrics, const char *set)
{
    pmus_load(&metrics->events->pmus);
    bool is_served = false, lacks_cores = false;
    for (const struct recipe *recipe = recipes; recipe->ingredients->terms; recipe++) {
        bool is_usable = recipe->set && strcmp(recipe->set, set) == 0;
        for (size_t i = 0; is_usable && i < ingredient_count(recipe); i++)
            is_usable = is_available(&metrics->events->pmus, &recipe->ingredients[i]);
        lacks_cores |= is_usable && recipe->needs & NEEDS_WHOLE_CORES;
        if (!is_usable || !suits_machine(metrics, recipe))
            continue;
        is_served = true;
        if (!has_metric(metrics, recipe, ""))
            TRY(add_recipe(metrics, recipe));
    }
    if (is_served)
        return NULL;
    return error_new(ERROR_UNSUPPORTED,
                     lacks_cores ? "this CPU counts it by whole cores, so it needs -a without --per-cpu"
                                 : "this machine has no counters for it that wick knows");
}

struct calculation {
    const char *rest;
    double variables['z' - 'a' + 1];
};

static double calculate_sum(struct calculation *calculation);

static char peek(struct calculation *calculation)
{
    calculation->rest += strspn(calculation->rest, " ");
    return *calculation->rest;
}

static double calculate_operand(struct calculation *calculation)
{
    char first = peek(calculation);
    if (first >= 'a' && first <= 'z')
        return calculation->variables[*calculation->rest++ - 'a'];
    if (first != '(')
        return strtod(calculation->rest, (char **)&calculation->rest);
    calculation->rest++;
    double value = calculate_sum(calculation);
    calculation->rest++;
    return value;
}

static double calculate_product(struct calculation *calculation)
{
    double value = calculate_operand(calculation);
    for (char sign; (sign = peek(calculation)) == '*' || sign == '/';) {
        calculation->rest++;
        double operand = calculate_operand(calculation);
        value = sign == '*' ? value * operand : operand != 0 ? value / operand : NAN;
    }
    return value;
}

static double calculate_sum(struct calculation *calculation)
{
    double value = calculate_product(calculation);
    for (char sign; (sign = peek(calculation)) == '+' || sign == '-';) {
        calculation->rest++;
        value += (sign == '+' ? 1 : -1) * calculate_product(calculation);
    }
    return value;
}

struct metric_value metric_evaluate(const struct metrics *metrics, const struct metric *metric,
                                    const struct count *counts, int64_t elapsed)
{
    struct calculation calculation = {metric->formula->text,
                                      {['t' - 'a'] = (double)elapsed / SECOND, ['w' - 'a'] = metrics->width}};
    struct metric_value result = {.running = 1, .modes = counts[metric->events[0]].modes};
    bool is_sound = true;
    for (size_t i = 0; i < metric->event_count; i++) {
        const struct count *count = &counts[metric->events[i]];
        calculation.variables[i] = count->value;
        result.running = MIN(result.running, count->running);
        is_sound &= count->modes == result.modes && !count->lacks_cores;
    }
    double value = is_sound ? calculate_sum(&calculation) : NAN;
    result.value = value < 0 ? 0 : value; // a difference of counters that start a moment apart
    return result;
}

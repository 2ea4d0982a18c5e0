// Runs the engine's turns on the functions of <wick/bench.h>.
#include "bench.h"

#include "bench/variables.h"
#include "os/clock.h"
#include "os/stopwatch.h"
#include "query/benchmarks.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#define PUBLIC __attribute__((visibility("default")))
// Long beside a reading of the clock, and enough for a few samples.
#define ITERATION_TIME (10.0 * MILLISECOND)
// The empty loop needs no more to be timed well.
enum { MOST_EMPTY_CALLS = 1 << 20, STATUS_FAILED = 1, STATUS_USAGE = 2 };

static timed_function_vector functions;
static int marks = -1;

struct usage {
    int64_t thread_time, process_time; // on a CPU
    long sleeps;
};

// The loop that runs now.
static struct {
    uint64_t calls;
    int64_t start, end;
    struct usage before, after;
    unsigned begins, ends;
    const char *name, *phase; // NULL for an empty one
} loop;

PUBLIC void wick_bench_add_(const char *name, wick_bench_body_ *body, wick_bench_body_ *empty,
                            const int64_t *arguments, size_t count)
{
    if (!count)
        VECTOR_PUSH(&functions, {.name = text_copy(name), .body = body, .empty = empty});
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&functions, {.name = text_format("%s/%" PRId64, name, arguments[i]),
                                 .body = body,
                                 .empty = empty,
                                 .argument = arguments[i]});
}

static struct usage usage_now(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (struct usage){clock_read(CLOCK_THREAD_CPUTIME_ID), clock_read(CLOCK_PROCESS_CPUTIME_ID),
                          usage.ru_nvcsw};
}

// Unlike dprintf it allocates nothing, which the heap's profile would charge to the iteration.
static __attribute__((format(printf, 1, 2))) void write_marks(const char *format, ...)
{
    char text[PIPE_BUF];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (size > 0 && (size_t)size < sizeof text)
        (void)!write(marks, text, (size_t)size);
}

// The marks are written as they happen, since the heap is cut at each.
PUBLIC uint64_t wick_bench_begin_(void)
{
    loop.begins++;
    if (marks >= 0 && loop.name) {
        int64_t now = clock_now();
        write_marks("%" PRId64 " value " CALLS_PLOT " %" PRIu64 "\n%" PRId64 " begin " BENCHMARK_PREFIX
                    "%s\n%" PRId64 " begin %s\n",
                    now, loop.calls, now, loop.name, now, loop.phase);
    }
    loop.before = usage_now();
    loop.start = clock_now();
    return loop.calls;
}

PUBLIC void wick_bench_end_(void)
{
    loop.end = clock_now();
    loop.after = usage_now();
    loop.ends++;
    if (marks >= 0 && loop.name)
        write_marks("%" PRId64 " end %s\n%" PRId64 " end " BENCHMARK_PREFIX "%s\n", loop.end, loop.phase,
                    loop.end, loop.name);
}

static double time_loop(wick_bench_body_ *body, int64_t argument, uint64_t calls)
{
    loop.calls = calls;
    loop.begins = loop.ends = 0;
    body(argument);
    int64_t elapsed = loop.end - loop.start, own = loop.after.thread_time - loop.before.thread_time;
    int64_t others = loop.after.process_time - loop.before.process_time - own;
    // A loop that worked alone and never slept was off its CPU only because other programs had it.
    bool was_alone = loop.after.sleeps == loop.before.sleeps && others < own / ALONE_PARTS;
    return (double)(was_alone ? MIN(elapsed, own) : elapsed);
}

static bool run_turn(struct turn *turn)
{
    struct timed_function *function = &functions.items[turn->subject];
    int64_t start = clock_now();
    loop.name = function->name;
    loop.phase = phase_name(turn->phase);
    turn->time = time_loop(function->body, function->argument, turn->calls);
    if (loop.begins != 1 || loop.ends != 1) {
        fprintf(stderr, "wick: %s must go through WICK_BENCH_LOOP exactly once, and to its end\n",
                function->name);
        return false;
    }
    loop.name = NULL;
    if (turn->phase == PHASE_ACTUAL) {
        uint64_t calls = MIN(turn->calls, MOST_EMPTY_CALLS);
        VECTOR_PUSH(&function->loop_times, time_loop(function->empty, 0, calls) / (double)calls);
    }
    turn->cost = (double)(clock_now() - start);
    return true;
}

static bool run_turns(void *context, struct turn *turns, size_t count)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        if (!run_turn(&turns[i]))
            return false;
    return true;
}

static void conclude(struct timed_function *function, struct engine_subject *subject)
{
    function->subject = subject;
    function->loop_time = median_of(function->loop_times.items, function->loop_times.count);
    VECTOR_EACH (time, &subject->times[PHASE_ACTUAL])
        *time = MAX(*time - function->loop_time, 0);
    function->time = spread_of(subject->times[PHASE_ACTUAL].items, subject->times[PHASE_ACTUAL].count);
}

struct options {
    struct engine_plan plan;
    text_vector patterns;
    bool is_json, is_listing, wants_help;
};

static bool read_count(const char *text, size_t least, size_t *out)
{
    char *end;
    *out = strtoul(text, &end, 10);
    return end != text && !*end && *out >= least && *out <= ENGINE_MOST_RUNS;
}

// Gives the value of `--name=VALUE` or `--name VALUE`, and then moves past it; or else NULL.
static const char *value_of(const char *name, char ***words)
{
    const char *word = **words;
    size_t length = strlen(name);
    if (strncmp(word, name, length) != 0)
        return NULL;
    return word[length] == '=' ? word + length + 1 : !word[length] && (*words)[1] ? *++*words : NULL;
}

static bool read_option(char ***words, struct options *options)
{
    const char *word = **words, *value;
    if ((value = value_of("--runs", words)))
        return read_count(value, 1, &options->plan.runs);
    if ((value = value_of("--warmup", words)))
        return read_count(value, 0, &options->plan.warmups);
    if ((value = value_of("--budget", words))) {
        char *end;
        double amount = strtod(value, &end);
        options->plan.budget = amount * (strcmp(end, "ms") == 0 ? MILLISECOND : SECOND);
        return options->plan.budget > 0 && (!*end || strcmp(end, "s") == 0 || strcmp(end, "ms") == 0);
    }
    bool *flag = strcmp(word, "--json") == 0   ? &options->is_json
                 : strcmp(word, "--list") == 0 ? &options->is_listing
                 : strcmp(word, "--help") == 0 ? &options->wants_help
                                               : NULL;
    if (flag)
        *flag = true;
    else
        VECTOR_PUSH(&options->patterns, word);
    return flag || *word != '-';
}

static bool read_options(char **words, struct options *options)
{
    for (; *words; words++)
        if (!read_option(&words, options)) {
            fprintf(stderr,
                    "wick: '%s' is not an option or a value that a benchmark takes; --help lists them\n",
                    *words);
            return false;
        }
    return true;
}

static bool read_options_of_wick(struct options *options)
{
    static char *text; // the options may borrow it
    text = text_copy(getenv(OPTIONS_VARIABLE) ? getenv(OPTIONS_VARIABLE) : "");
    for (char *rest = text, *word; (word = strsep(&rest, " "));)
        if (*word && !read_options((char *[]){word, NULL}, options))
            return false;
    return true;
}

static void choose_functions(const text_vector *patterns)
{
    size_t kept = 0;
    VECTOR_EACH (function, &functions) {
        bool is_chosen = !patterns->count;
        VECTOR_EACH (pattern, patterns)
            is_chosen |= strstr(function->name, *pattern) || fnmatch(*pattern, function->name, 0) == 0;
        if (is_chosen)
            functions.items[kept++] = *function;
        else
            free(function->name);
    }
    functions.count = kept;
}

static int give_results(const struct options *options)
{
    const char *path = getenv(RESULTS_VARIABLE);
    FILE *stream = path ? fopen(path, "ae") : stdout;
    if (stream)
        (path || options->is_json ? results_write : results_print)(&functions, marks >= 0, stream);
    if (stream && (path ? fclose(stream) : fflush(stream)) == 0)
        return 0;
    fprintf(stderr, "wick: writing the results: %s\n", strerror(errno));
    return STATUS_FAILED;
}

static int run(struct options *options)
{
    options->plan.subject_count = functions.count;
    options->plan.call_time = ITERATION_TIME;
    options->plan.seed = (uint64_t)clock_now();
    // Where `wick bench` times the whole program, the phases are its own.
    bool is_timed_whole = getenv(OPTIONS_VARIABLE) && !getenv(RESULTS_VARIABLE);
    const char *path = is_timed_whole ? NULL : getenv("WICK_MARKS");
    marks = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    CLEANUP(engine_free) struct engine engine = {.plan = options->plan, .run = run_turns};
    if (!engine_run(&engine))
        return STATUS_FAILED;
    for (size_t i = 0; i < functions.count; i++)
        conclude(&functions.items[i], &engine.subjects[i]);
    return give_results(options);
}

PUBLIC int wick_bench_main(int argc, char **argv)
{
    static struct options options = {.plan.warmups = ENGINE_UNTIL_STEADY};
    if ((argc > 0 && !read_options(argv + 1, &options)) || !read_options_of_wick(&options))
        return STATUS_USAGE;
    if (options.wants_help) {
        printf("Usage: %s [OPTIONS] [NAME...]\n\n"
               "Times the benchmarks whose names contain or match a NAME, or all of them.\n\n"
               "  --runs N       measure N iterations of each (default: chosen by a pilot)\n"
               "  --warmup N     warm up for N iterations (default: until the times are steady)\n"
               "  --budget TIME  measure for about this long in all, such as 5s (default: 1s for each)\n"
               "  --json         print JSON, which 'wick diff' compares\n"
               "  --list         list the benchmarks\n",
               argv[0]);
        return 0;
    }
    choose_functions(&options.patterns);
    if (!functions.count) {
        fprintf(stderr, "wick: %s\n",
                options.patterns.count ? "no benchmark has such a name; --list shows them"
                                       : "the program has no benchmark; define one with WICK_BENCH");
        return STATUS_FAILED;
    }
    for (size_t i = 0; options.is_listing && i < functions.count; i++)
        puts(functions.items[i].name);
    return options.is_listing ? 0 : run(&options);
}

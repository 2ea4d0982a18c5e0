#include "symbol/demangle.h"

#include "base/clone_suffix.h"
#include "base/memory.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <time.h>

enum {
    MAX_SYMBOL = 256 * 1024,
    MAX_OUTPUT = 1024 * 1024,
    SHORT_OUTPUT = 16 * 1024,
    // libiberty keeps its tables on the stack and recurses, both in proportion to a symbol's length.
    SHORT_SYMBOL = 1000,
    STACK_PER_CHARACTER = 1024,
    // Below this length there are too few back references for a search through them to take long.
    HARMLESS_SYMBOL = 160,
};
#define CPU_TIME_LIMIT (100 * MILLISECOND)

struct job {
    const char *symbol;
    char *output;
    size_t length, capacity;
    bool succeeded, overflowed;
    jmp_buf on_overflow;
};

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t symbol_stem_length(const char *symbol)
{
    size_t length = strcspn(symbol, "@");
    return length ? without_clone_suffixes(symbol, length) : strlen(symbol);
}

bool symbol_is_mangled(const char *symbol)
{
    return has_prefix(symbol, "_Z") || has_prefix(symbol, "_R");
}

static void emit(const char *text, size_t length, void *context)
{
    struct job *job = context;
    if (length > job->capacity - job->length)
        longjmp(job->on_overflow, 1);
    memcpy(job->output + job->length, text, length);
    job->length += length;
}

// libiberty keeps the parameters of the function behind a thunk, so that one is demangled by itself.
static const char *skip_thunk(const char *symbol, const char **description)
{
    static const struct {
        const char *prefix, *description;
    } kinds[] = {{"_ZTh", "non-virtual thunk to "},
                 {"_ZTv", "virtual thunk to "},
                 {"_ZTc", "covariant return thunk to "},
                 {"_ZGTt", "transaction clone for "}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!has_prefix(symbol, kinds[i].prefix))
            continue;
        *description = kinds[i].description;
        const char *rest = symbol + strlen(kinds[i].prefix);
        for (size_t offset; (offset = strspn(rest, "hvn0123456789")) && rest[offset] == '_';)
            rest += offset + 1;
        return rest;
    }
    return NULL;
}

static bool demangle_cpp(struct job *job)
{
    job->length = 0;
    if (!cplus_demangle_v3_callback(job->symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, emit, job))
        return false;
    // What is left of the suffixes names other code than the function's own, such as "._omp_fn.0".
    const char *suffix = strchr(job->symbol, '.');
    if (suffix && !memchr(job->output, '.', job->length))
        emit(suffix, strlen(suffix), job);
    return true;
}

// These calls allocate nothing that matters, so they can be abandoned at any point.
static void run(struct job *job)
{
    job->length = 0;
    if (setjmp(job->on_overflow))
        job->overflowed = true;
    else
        job->succeeded = rust_demangle_callback(job->symbol, 0, emit, job) || demangle_cpp(job);
}

static void *run_cancellable(void *job)
{
    // NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous): libiberty has no other way out
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    run(job);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
    return NULL;
}

static bool has_time_left(pthread_t thread)
{
    clockid_t clock;
    struct timespec used;
    return pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &used) != 0 ||
           used.tv_sec * SECOND + used.tv_nsec < CPU_TIME_LIMIT;
}

// On a thread of its own, a job gets a stack that fits it and can be stopped.
static void run_supervised(struct job *job, size_t symbol_length)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * MIB + symbol_length * STACK_PER_CHARACTER);
    int failure = pthread_create(&thread, &attributes, run_cancellable, job);
    pthread_attr_destroy(&attributes);
    if (failure)
        return;
    while (has_time_left(thread)) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        int64_t later = now.tv_nsec + CPU_TIME_LIMIT / 4;
        if (pthread_timedjoin_np(
                thread, NULL, &(struct timespec){now.tv_sec + later / SECOND, (long)(later % SECOND)}) == 0)
            return;
    }
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

// The limit on output ends most explosions. But some constructs can take exponential time and print nothing:
// in C++ the search for a parameter pack and the backtracking in conversions, in Rust a count of lifetimes.
static bool can_stall(const char *symbol, size_t length)
{
    if (has_prefix(symbol, "_R"))
        return strstr(symbol, "FG") || strstr(symbol, "DG");
    const char *conversion = strstr(symbol, "cvT");
    return (conversion && strstr(conversion + 1, "I")) ||
           (length > HARMLESS_SYMBOL &&
            (strstr(symbol, "Dp") || strstr(symbol, "Tsp") || strstr(symbol, "Xsp") || strstr(symbol, "sZ")));
}

static const char *demangle_stem(const char *stem, const char *description, struct arena *arena)
{
    size_t length = strlen(stem);
    char short_output[SHORT_OUTPUT];
    AUTO_FREE char *long_output = NULL;
    struct job job = {.symbol = stem, .output = short_output, .capacity = sizeof short_output};
    bool is_simple = length <= SHORT_SYMBOL && !can_stall(stem, length);
    if (is_simple)
        run(&job);
    if (!is_simple || job.overflowed) {
        long_output = memory_resize(NULL, MAX_OUTPUT, 1);
        job.output = long_output;
        job.capacity = MAX_OUTPUT;
        run_supervised(&job, length);
    }
    if (!job.succeeded || !job.length)
        return NULL;
    char *name = arena_take(arena, strlen(description) + job.length + 1, 1);
    *(char *)mempcpy(stpcpy(name, description), job.output, job.length) = '\0';
    return name;
}

// Zig numbers each instance of a generic function and each type without a name, anew in every build.
static char *drop_zig_numbers(char *name)
{
    static const char *const marks[] = {"__anon_", "__struct_", "__enum_", "__union_", "__opaque_"};
    char *to = strchr(name, '.');
    if (!to)
        return name;
    for (const char *from = to; (*to = *from);) {
        size_t skipped = 0;
        for (size_t i = 0; i < COUNT_OF(marks) && *from == '_'; i++) {
            size_t digits = has_prefix(from, marks[i]) ? strspn(from + strlen(marks[i]), "0123456789") : 0;
            skipped = digits ? strlen(marks[i]) + digits : skipped;
        }
        from += skipped ? skipped : 1;
        to += !skipped;
    }
    return name;
}

const char *demangle(const char *symbol, struct arena *arena)
{
    size_t length = symbol_stem_length(symbol);
    const char *name = NULL;
    if (symbol_is_mangled(symbol) && length <= MAX_SYMBOL) {
        const char *description = "", *target = skip_thunk(symbol, &description);
        AUTO_FREE char *stem = target ? text_format("_Z%.*s", (int)(symbol + length - target), target)
                                      : text_format("%.*s", (int)length, symbol);
        name = demangle_stem(stem, description, arena);
    }
    return name ? name : drop_zig_numbers(arena_text(arena, symbol, length));
}

// .NET tells of its compiled methods and its events in an EventPipe session. wick asks for one as soon as the
// runtime listens, and never has it wait for that, since it would then wait for ever if wick were killed.
#include "binary/linking.h"

#include "ingest/modules.h"
#include "os/clock.h"
#include "runtimes/dotnet_listener.h"
#include "runtimes/dotnet_session.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define LIBRARY "libcoreclr.so"
#define STUB "[.NET stub]"
// Activities pair an EventSource's starts and stops across awaits, but only while this provider is on.
#define TASKS "System.Threading.Tasks.TplEventSource"
#define ROUND (100 * MILLISECOND)
#define USUAL_LAG (250 * MILLISECOND)
#define SHORTEST_PAUSE (MILLISECOND / 2)
#define TIME_TO_LISTEN (500 * MILLISECOND)
#define RUNDOWN_INTERVAL (5 * SECOND)
enum { GC = 0x1, LOADER = 0x8, JIT = 0x10, CONTENTION = 0x4000, EXCEPTIONS = 0x8000, ACTIVITIES = 0x80 };
enum { INFORMATIONAL = 4, VERBOSE = 5, MOST_HOST_SYMBOLS = 2048 };

// Methods have names only at the verbose level, which also brings a flood of the collector's details.
static const uint32_t usual_ids[] = {1, 2, 3, 4, 9, 80, 81, 91, 143, 144, 145, 152, 153, 0};

struct follower {
    struct runtime_process *process;
    struct jit_process *code;
    struct jit_promise *promise;
    char version[32];
    bool is_single_file;

    struct dotnet_port port;
    struct dotnet_link link;
    struct dotnet_listener *listener;
    VECTOR(struct dotnet_subscription) subscriptions; // the runtime's own is the first
    int64_t latest;                                   // the time of the last event
    uint64_t lost;
    bool has_gaps;
};

static bool has_name(const struct provider_choice *choice, const char *name)
{
    return strlen(name) == choice->name.size &&
           strncasecmp((const char *)choice->name.data, name, choice->name.size) == 0;
}

static struct dotnet_subscription usual(const char *name, uint64_t keywords, uint8_t level,
                                        const uint32_t *ids)
{
    return (struct dotnet_subscription){{{(const uint8_t *)name, strlen(name)}, keywords, level, ""}, ids};
}

// A session takes each provider once.
static void subscribe(struct follower *follower, struct dotnet_subscription added)
{
    AUTO_FREE char *name = text_format("%.*s", (int)added.provider.name.size, added.provider.name.data);
    VECTOR_EACH (known, &follower->subscriptions) {
        struct provider_choice *provider = &known->provider;
        if (!has_name(provider, name))
            continue;
        bool takes_all = !provider->keywords || !added.provider.keywords;
        provider->keywords = takes_all ? 0 : provider->keywords | added.provider.keywords;
        provider->level = MAX(provider->level, added.provider.level);
        provider->settings = *added.provider.settings ? added.provider.settings : provider->settings;
        known->ids = NULL;
        return;
    }
    VECTOR_PUSH(&follower->subscriptions, added);
}

static void choose_providers(struct follower *follower)
{
    const struct runtime_request *request = follower->process->request;
    subscribe(follower, usual(dotnet_provider_name(DOTNET_RUNTIME),
                              GC | LOADER | JIT | CONTENTION | EXCEPTIONS, VERBOSE, usual_ids));
    subscribe(follower, usual(dotnet_provider_name(DOTNET_BENCHMARK), 0, VERBOSE, NULL));
    VECTOR_EACH (wanted, &request->providers)
        subscribe(follower, (struct dotnet_subscription){wanted->choice, NULL});
    if (request->providers.count)
        subscribe(follower, usual(TASKS, ACTIVITIES, INFORMATIONAL, NULL));
}

static bool is_shown(const struct follower *follower, const struct nettrace_kind *kind)
{
    VECTOR_EACH (wanted, &follower->process->request->providers)
        if (has_name(&wanted->choice, kind->provider)) {
            wanted->was_heard = true;
            return true;
        }
    for (const uint32_t *id = usual_ids; kind->dotnet == DOTNET_RUNTIME && *id; id++)
        if (*id == kind->id)
            return true;
    return kind->dotnet == DOTNET_BENCHMARK;
}

static void receive(void *context, const struct nettrace_event *event)
{
    struct follower *follower = context;
    follower->latest = event->time - follower->port.clock_offset;
    dotnet_listener_take(follower->listener, event, is_shown(follower, event->kind));
}

static void receive_rundown(void *context, const struct nettrace_event *event)
{
    if (event->kind->dotnet == DOTNET_RUNDOWN)
        dotnet_listener_take(((struct follower *)context)->listener, event, false);
}

// From now on, code without a name may be a method.
static void admit_gap(struct follower *follower)
{
    follower->has_gaps = true;
    jit_name_the_rest(follower->code, NULL);
}

// Has the runtime list the methods that it has compiled, which it does as a session ends.
static void run_down(struct follower *follower)
{
    struct dotnet_session session = {&follower->link, .reader = nettrace_create(receive_rundown, follower)};
    struct dotnet_subscription quiet = usual("wick", 0, VERBOSE, NULL);
    struct error *error = dotnet_session_start(&session, true, &quiet, 1);
    if (!error)
        dotnet_session_stop(&session);
    while (!error && !session.is_over)
        dotnet_session_read(&session, INT64_MAX);
    dotnet_listener_flush(follower->listener);
    struct nettrace_totals totals = nettrace_totals(session.reader);
    if (!totals.has_ended || totals.lost) {
        admit_gap(follower);
        timeline_note(
            follower->process->timeline,
            "A .NET process did not list all the methods that it had compiled before wick reached it, "
            "so some may lack names. Record for longer.");
    }
    error_free(error);
    dotnet_session_close(&session);
}

enum { SEES_RUNTIME = 1, SEES_COMPILER = 2 };

static void spot_compiler(void *context, const struct process_mapping *mapping)
{
    *(int *)context |= strstr(mapping->path, "/" LIBRARY)    ? SEES_RUNTIME
                       : strstr(mapping->path, "/libclrjit") ? SEES_COMPILER
                                                             : 0;
}

// A rundown holds up a program's start for 100 ms, and is needless until the compiler is loaded.
static bool may_have_compiled(const struct follower *follower)
{
    int seen = 0;
    process_visit_mappings(follower->port.pid, spot_compiler, &seen);
    return seen != SEES_RUNTIME;
}

static void read_events(struct follower *follower, struct dotnet_session *session)
{
    uint64_t lost = 0;
    int64_t next_rundown = 0;
    for (bool lacks_methods = false; !session->is_over;) {
        if (follower->link.stop_time)
            dotnet_session_stop(session);
        int64_t now = clock_now();
        bool has_news = dotnet_session_read(session, now + ROUND);
        dotnet_listener_flush(follower->listener);
        jit_promise_keep(follower->promise, has_news ? MIN(follower->latest, now) : now + ROUND - USUAL_LAG);
        uint32_t newly_lost = (uint32_t)MIN(nettrace_totals(session->reader).lost - lost, UINT32_MAX);
        if (newly_lost) {
            struct event_origin origin = {.time = follower->latest, .pid = follower->port.pid};
            timeline_lose(follower->process->timeline, origin, ".NET event", newly_lost);
            lost += newly_lost;
            lacks_methods = true;
            admit_gap(follower);
        }
        if (lacks_methods && now >= next_rundown && !session->is_over && !follower->link.stop_time) {
            run_down(follower);
            lacks_methods = false;
            next_rundown = clock_now() + RUNDOWN_INTERVAL;
        }
    }
    follower->lost += lost;
}

static bool is_absence(const struct error *error)
{
    return error->kind == ERROR_OS && (error->os_code == ENOENT || error->os_code == ECONNREFUSED);
}

// The socket appears a few milliseconds after the runtime's library is mapped.
static struct error *start_session(struct follower *follower, struct dotnet_session *session)
{
    for (int64_t start = clock_now();;) {
        struct error *error = dotnet_session_start(session, false, follower->subscriptions.items,
                                                   follower->subscriptions.count);
        int64_t now = clock_now(), pause = MIN(MAX(SHORTEST_PAUSE, (now - start) / 32), SECOND);
        if (!error || !is_absence(error) ||
            runtime_wait(follower->process, -1, 0, now + pause) == RUNTIME_STOP)
            return error;
        error_free(error);
    }
}

static void explain_failure(const struct follower *follower, const char *cause, const char *advice)
{
    runtime_describe(follower->process, "%snative and precompiled code only", follower->version);
    timeline_note(follower->process->timeline,
                  "A .NET process has no events, and no names for the methods that it compiles: %s.%s", cause,
                  advice);
}

static bool is_running(const struct follower *follower)
{
    return runtime_wait(follower->process, -1, 0, clock_now() + ROUND) != RUNTIME_STOP;
}

// Takes `error`.
static void explain_error(const struct follower *follower, struct error *error)
{
    if (error->os_code == EACCES)
        explain_failure(follower, error->message, " Run wick as that process's user, or with sudo.");
    else if (is_absence(error) && clock_now() - follower->process->time > TIME_TO_LISTEN)
        explain_failure(follower, error->message,
                        " It needs diagnostics left on, and a TMPDIR that it can write to.");
    else
        explain_failure(
            follower, is_running(follower) ? error->message : "it or the recording ended before it answered",
            "");
    error_free(error);
}

// Returns whether another session should follow.
static bool judge_end(struct follower *follower, const struct dotnet_session *session)
{
    struct timeline *timeline = follower->process->timeline;
    if (nettrace_totals(session->reader).has_ended)
        return false;
    admit_gap(follower);
    if (session->damage) {
        timeline_note(timeline, "The events of a .NET process end early: %s.", session->damage->message);
        return false;
    }
    if (!is_running(follower)) {
        timeline_note(timeline,
                      "A .NET process was killed, or was slow to send its last events, so those and "
                      "the names of the methods that it compiled last are missing.");
        return false;
    }
    timeline_note(timeline, "wick fell too far behind a .NET process, so a stretch of its events is missing. "
                            "Ask for fewer with --provider NAME:KEYWORDS:LEVEL.");
    dotnet_listener_doubt(follower->listener, follower->latest);
    return true;
}

static bool hold_session(struct follower *follower)
{
    struct dotnet_session session = {&follower->link, .reader = nettrace_create(receive, follower)};
    struct error *error = start_session(follower, &session);
    bool goes_on = false;
    if (error) {
        explain_error(follower, error);
    } else {
        runtime_describe(follower->process, "%smethods and events through EventPipe", follower->version);
        jit_ignore_files(follower->code);
        if (may_have_compiled(follower))
            run_down(follower);
        if (!follower->has_gaps && !follower->is_single_file)
            jit_name_the_rest(follower->code, STUB);
        read_events(follower, &session);
        goes_on = judge_end(follower, &session);
    }
    dotnet_session_close(&session);
    return goes_on;
}

static void follow(struct runtime_process *process)
{
    struct follower *follower = process->state;
    dotnet_port_find(process->pid, process->root, &follower->port);
    follower->link = (struct dotnet_link){process, .port = &follower->port};
    follower->listener = dotnet_listener_create(&follower->port, follower->code, process->timeline);
    choose_providers(follower);
    if (follower->port.is_turned_off)
        explain_failure(follower, "it runs with DOTNET_EnableDiagnostics=0", "");
    while (!follower->port.is_turned_off && hold_session(follower))
        continue;
    if (follower->lost)
        timeline_note(process->timeline,
                      ".NET process %" PRIu32 " lost %" PRIu64
                      " events, since it made them faster than it could "
                      "send them. Ask for fewer with --provider NAME:KEYWORDS:LEVEL.",
                      process->pid, follower->lost);
    jit_promise_end(follower->promise);
    follower->promise = NULL;
    dotnet_listener_destroy(follower->listener);
    dotnet_port_free(&follower->port);
    VECTOR_FREE(&follower->subscriptions);
}

// A single-file program has the runtime inside it, and exports only a few symbols for debuggers.
static bool recognizes(const char *file_name, const struct image *image)
{
    if (is_library_name(file_name))
        return strcmp(file_name, LIBRARY) == 0;
    struct elf_symbols symbols = elf_symbols_dynamic(image);
    return symbols.count < MOST_HOST_SYMBOLS && elf_symbol_named(&symbols, "DotNetRuntimeInfo").section;
}

static bool begin(struct runtime_process *process, const struct image *image)
{
    static const char shared_folder[] = "/Microsoft.NETCore.App/";
    struct follower *follower = process->state = NEW(struct follower);
    follower->process = process;
    follower->code = ingest_jit_process(process->ingest, process->task);
    jit_use_dotnet_conventions(follower->code);
    follower->promise = jit_promise_make(follower->code);
    follower->is_single_file = !strstr(image_path(image), LIBRARY);
    const char *version = strstr(image_path(image), shared_folder);
    if (version && isdigit((unsigned char)*(version += strlen(shared_folder))))
        snprintf(follower->version, sizeof follower->version, "%.*s, ", (int)MIN(strcspn(version, "/"), 24),
                 version);
    return true;
}

static void close_process(struct runtime_process *process)
{
    struct follower *follower = process->state;
    jit_promise_end(follower->promise);
    jit_process_release(follower->code);
    free(follower);
}

const struct runtime_kind dotnet_runtime = {".NET", recognizes, begin, .follow = follow,
                                            .close = close_process};

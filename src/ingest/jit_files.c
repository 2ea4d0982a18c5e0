// Finds each process's perf map and jitdump, and reads them as they grow. It has a thread of its own, since
// the files are the process's, and may be huge or on a file system that hangs.
#include "ingest/jit_follower.h"
#include "os/clock.h"
#include "os/machine.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

// A map's lines have no times, so this is how long a reused address is in doubt.
#define READING_INTERVAL (4 * MILLISECOND)
// A look costs about a microsecond.
#define INTERVAL_PER_FILE (200 * MICROSECOND)
#define LONGEST_STOP (3 * SECOND)

struct jit_files {
    struct jit_hub *hub;
    pthread_t thread;
    atomic_bool is_stopping;
    atomic_int holders;
    VECTOR(struct jit_follower *) followers;
};

void jit_files_request(struct jit_process *process, struct jit_news request)
{
    jit_post(&process->hub->for_files, process, request);
    eventfd_write(process->hub->wake_fd, 1);
}

static void take_requests(struct jit_files *files)
{
    eventfd_t signals;
    eventfd_read(files->hub->wake_fd, &signals);
    for (struct jit_news *news = jit_take_news(&files->hub->for_files); news; news = jit_news_free(news)) {
        if (!news->process->follower)
            VECTOR_PUSH(&files->followers, jit_follower_create(news->process));
        jit_follower_take(news->process->follower, news);
    }
}

// Returns when to look again.
static int64_t look(struct jit_files *files, bool is_last)
{
    int64_t interval = MAX(READING_INTERVAL, (int64_t)files->followers.count * INTERVAL_PER_FILE);
    int64_t next = INT64_MAX;
    for (size_t i = files->followers.count; i--;) {
        struct jit_follower *follower = files->followers.items[i];
        int64_t wanted = jit_follower_look(follower, interval, is_last);
        next = MIN(next, wanted);
        if (wanted != JIT_NEVER)
            continue;
        jit_follower_destroy(follower);
        files->followers.items[i] = files->followers.items[--files->followers.count];
    }
    return next;
}

static void release(struct jit_files *files)
{
    if (--files->holders)
        return;
    jit_hub_release(files->hub);
    VECTOR_FREE(&files->followers);
    free(files);
}

static void *run(void *context)
{
    struct jit_files *files = context;
    machine_make_thread_prompt();
    for (bool is_last = false; !is_last || files->followers.count;) {
        is_last = files->is_stopping;
        struct pollfd wake = {.fd = files->hub->wake_fd, .events = POLLIN};
        take_requests(files);
        struct timespec timeout = clock_until(look(files, is_last));
        if (!files->is_stopping)
            ppoll(&wake, 1, &timeout, NULL);
    }
    release(files);
    return NULL;
}

struct jit_files *jit_files_start(struct jit_hub *hub)
{
    struct jit_files *files = NEW(struct jit_files);
    files->hub = hub;
    files->holders = 2;
    hub->holders++;
    if (hub->wake_fd >= 0 && pthread_create(&files->thread, NULL, run, files) == 0)
        return files;
    files->holders = 1;
    release(files);
    return NULL;
}

void jit_files_stop(struct jit_files *files)
{
    if (!files)
        return;
    files->is_stopping = true;
    eventfd_write(files->hub->wake_fd, 1);
    int64_t deadline = clock_read(CLOCK_REALTIME) + LONGEST_STOP;
    if (pthread_timedjoin_np(files->thread, NULL, &(struct timespec){deadline / SECOND, deadline % SECOND})) {
        pthread_detach(files->thread);
        char *note = text_copy("A perf map or jitdump took too long to read, so some generated code has no "
                               "name, or that of earlier code at its address.");
        jit_post(&files->hub->for_naming, NULL, (struct jit_news){.kind = NEWS_NOTE, .text = note});
    }
    release(files);
}

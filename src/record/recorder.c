#include "record/recorder.h"

#include "os/clock.h"
#include "os/machine.h"
#include "record/perf_reader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

// The reader sets its own pace, since being woken by the kernel would cost the program an interrupt. A stack
// that turns deep is cut until the reader has looked, and a file may be deleted soon after it is mapped, so a
// young program is looked at often: the pause is this share of its age.
enum { AGE_PER_PAUSE = 64 };
#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_BUSY_PAUSE (12 * MILLISECOND)
#define IDLE_PAUSE (50 * MILLISECOND)
// Batches start early, so that names are being read while even a short program runs.
#define FIRST_BATCH_INTERVAL (4 * MILLISECOND)
#define BATCH_INTERVAL (100 * MILLISECOND)

struct recorder {
    int64_t period;
    struct perf_events events;
    struct ingest *ingest;
    struct perf_reader *reader;
    pthread_t thread;
    bool is_running, has_last_batch;
    int stop_fd, batch_fd;

    struct batch mailbox; // the thread's while `has_mail` is false, and otherwise the owner's
    atomic_bool has_mail;
};

static struct error *open_events(uint32_t pid, int64_t period, size_t buffer_size, struct perf_events *events)
{
    machine_raise_limits();
    return perf_events_open(
        &(struct perf_request){pid, period, buffer_size, perf_register_mask(UNWIND_HOST_CPU)}, events);
}

struct error *recorder_probe(uint32_t pid, int64_t period, struct perf_events *events)
{
    return open_events(pid, period, 0, events);
}

static int64_t choose_pause(const struct recorder *recorder, struct perf_activity activity, int64_t now)
{
    int64_t samples_in_ring = (int64_t)(recorder->events.buffer_size / recorder->events.stack_size);
    int64_t longest = now - activity.last_sample > IDLE_PAUSE
                          ? IDLE_PAUSE
                          : MIN(recorder->period * samples_in_ring / 5, LONGEST_BUSY_PAUSE);
    int64_t pause = MAX((now - activity.last_birth) / AGE_PER_PAUSE, SHORTEST_PAUSE);
    return MIN(pause, longest);
}

static void post_batch(struct recorder *recorder)
{
    if (atomic_load(&recorder->has_mail))
        return;
    ingest_swap_batch(recorder->ingest, &recorder->mailbox);
    atomic_store(&recorder->has_mail, true);
    eventfd_write(recorder->batch_fd, 1);
}

static struct pollfd *list_descriptors(const struct recorder *recorder, size_t *count)
{
    *count = 1 + 2 * recorder->events.cpus.count;
    struct pollfd *list = NEW_ARRAY(struct pollfd, *count), *next = list;
    *next++ = (struct pollfd){.fd = recorder->stop_fd, .events = POLLIN};
    VECTOR_EACH (cpu, &recorder->events.cpus) {
        *next++ = (struct pollfd){.fd = cpu->samples.fd, .events = POLLIN};
        *next++ = (struct pollfd){.fd = cpu->changes.fd, .events = POLLIN};
    }
    return list;
}

static void *run(void *context)
{
    struct recorder *recorder = context;
    machine_make_thread_prompt();
    size_t count;
    AUTO_FREE struct pollfd *descriptors = list_descriptors(recorder, &count);
    int64_t started = clock_now(), batch_time = started + FIRST_BATCH_INTERVAL;
    while (!descriptors[0].revents) {
        int64_t now = clock_now();
        struct perf_activity activity = perf_reader_read(recorder->reader, now);
        activity.last_birth = MAX(activity.last_birth, started);
        ingest_attend(recorder->ingest, now);
        if (now >= batch_time) {
            post_batch(recorder);
            batch_time = now + MIN((now - started) / 2, BATCH_INTERVAL);
        }
        now = clock_now();
        int64_t wake = ingest_next_attention(recorder->ingest, now),
                paused = now + choose_pause(recorder, activity, now);
        // A reading that is due soon after the pause is better kept than preceded by another.
        struct timespec timeout = clock_until(wake - SHORTEST_PAUSE / 4 < paused ? wake : paused);
        ppoll(descriptors, count, &timeout, NULL);
        for (size_t i = 1; i < count; i++)
            if (descriptors[i].revents & (POLLHUP | POLLERR))
                descriptors[i].fd = -1; // its threads have all ended
    }
    return NULL;
}

static struct error *start(struct recorder *recorder, uint32_t pid, size_t buffer_size)
{
    if (recorder->stop_fd < 0 || recorder->batch_fd < 0)
        return error_os(errno, "starting the recorder");
    TRY(open_events(pid, recorder->period, buffer_size, &recorder->events));
    recorder->ingest = ingest_create(UNWIND_HOST_CPU, recorder->period);
    recorder->reader =
        perf_reader_create(&recorder->events, UNWIND_HOST_CPU, recorder->period, recorder->ingest);
    int failure = pthread_create(&recorder->thread, NULL, run, recorder);
    recorder->is_running = !failure;
    return failure ? error_os(failure, "starting a thread") : NULL;
}

struct error *recorder_create(uint32_t pid, int64_t period, size_t buffer_size, struct recorder **out)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->period = period;
    recorder->stop_fd = eventfd(0, EFD_CLOEXEC);
    recorder->batch_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct error *error = start(recorder, pid, buffer_size);
    if (error)
        recorder_destroy(recorder);
    else
        *out = recorder;
    return error;
}

const struct perf_events *recorder_events(const struct recorder *recorder)
{
    return &recorder->events;
}

int recorder_fd(const struct recorder *recorder)
{
    return recorder->batch_fd;
}

bool recorder_take(struct recorder *recorder, struct batch *batch)
{
    eventfd_t signals;
    eventfd_read(recorder->batch_fd, &signals);
    if (atomic_load(&recorder->has_mail)) {
        struct batch empty = *batch;
        *batch = recorder->mailbox;
        recorder->mailbox = empty;
        atomic_store(&recorder->has_mail, false);
        return true;
    }
    if (!recorder->has_last_batch)
        return false;
    ingest_swap_batch(recorder->ingest, batch);
    recorder->has_last_batch = false;
    return true;
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder->is_running)
        return;
    perf_events_stop(&recorder->events);
    int64_t stopped = clock_now();
    eventfd_write(recorder->stop_fd, 1);
    pthread_join(recorder->thread, NULL);
    recorder->is_running = false;

    perf_reader_read(recorder->reader, stopped);
    ingest_attend(recorder->ingest, stopped);
    perf_reader_finish(recorder->reader, stopped);
    ingest_finish(recorder->ingest);
    recorder->has_last_batch = true;
}

size_t recorder_survivors(const struct recorder *recorder)
{
    return ingest_process_count(recorder->ingest);
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_stop(recorder);
    perf_reader_destroy(recorder->reader);
    perf_events_close(&recorder->events);
    ingest_destroy(recorder->ingest);
    batch_free(&recorder->mailbox);
    if (recorder->stop_fd >= 0)
        close(recorder->stop_fd);
    if (recorder->batch_fd >= 0)
        close(recorder->batch_fd);
    free(recorder);
}

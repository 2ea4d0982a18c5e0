#include "record/catcher.h"

#include "os/clock.h"
#include "os/machine.h"
#include "record/standstill.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define WAIT_STEP (30 * MICROSECOND)
#define MOST_WAITING_SIZE (16 * MIB)

struct reading_label {
    int64_t time;
    size_t size;
};

// What one CPU's thread has.
struct post {
    struct catcher *catcher;
    const struct perf_cpu *cpu;
    struct perf_ring ring; // with a tail of its own, of which the kernel is not told
    pthread_t thread;
    atomic_int tid;             // 0 until it is ready
    atomic_int_least64_t dealt; // it is done with the samples up to this time
    struct standstill standstill;

    pthread_mutex_t lock;
    byte_buffer made; // labels, each with its reading

    // The recorder's.
    byte_buffer taken;
    size_t taken_at;
    uint64_t last_armed; // the id of a watch
};

struct followed {
    uint32_t pid;
    struct python_layout layout;
};

struct catcher {
    const struct perf_events *events;
    struct standstill standstill; // the recorder's
    struct post **posts;          // in the order of the events' CPUs; any may be NULL, and so may this
    atomic_bool must_end;
    pthread_rwlock_t lock; // of `followed`
    VECTOR(struct followed) followed;
};

struct catcher *catcher_create(const struct perf_events *events, const struct unwind_cpu *cpu)
{
    struct catcher *catcher = NEW(struct catcher);
    catcher->events = events;
    standstill_init(&catcher->standstill, events, cpu);
    pthread_rwlock_init(&catcher->lock, NULL);
    return catcher;
}

static struct followed *find_followed(const struct catcher *catcher, uint32_t pid)
{
    VECTOR_EACH (followed, &catcher->followed)
        if (followed->pid == pid)
            return followed;
    return NULL;
}

// A process that the recorder has yet to hear of may be the child of the latest. A reading names its layout,
// so a wrong guess is found out.
static bool find_layout(struct catcher *catcher, uint32_t pid, struct python_layout *layout)
{
    pthread_rwlock_rdlock(&catcher->lock);
    const struct followed *followed = find_followed(catcher, pid);
    if (!followed && catcher->followed.count && pid > VECTOR_LAST(&catcher->followed).pid)
        followed = &VECTOR_LAST(&catcher->followed);
    if (followed)
        *layout = followed->layout;
    pthread_rwlock_unlock(&catcher->lock);
    return followed;
}

// Gives the ring with its tail at the latest sample, and passes over all records.
static bool find_last_sample(struct perf_ring *ring, struct perf_ring *last)
{
    bool has_one = false;
    struct record_head record;
    for (perf_ring_refresh(ring); record_head_read(ring, &record); ring->tail += record.size)
        if (record.type == PERF_RECORD_SAMPLE) {
            *last = *ring;
            has_one = true;
        }
    ring->tail = ring->head;
    return has_one;
}

static void pass_on(struct post *post, int64_t time, struct bytes reading)
{
    struct reading_label label = {time, reading.size};
    pthread_mutex_lock(&post->lock);
    if (post->made.count < MOST_WAITING_SIZE) {
        buffer_append(&post->made, &label, sizeof label);
        buffer_append(&post->made, reading.data, reading.size);
    }
    pthread_mutex_unlock(&post->lock);
}

static void *keep_post(void *context)
{
    struct post *post = context;
    struct catcher *catcher = post->catcher;
    sigset_t bell;
    sigemptyset(&bell);
    sigaddset(&bell, SIGIO);
    pthread_sigmask(SIG_BLOCK, &bell, NULL);
    machine_make_thread_sudden();
    atomic_store(&post->tid, gettid());
    while (!atomic_load(&catcher->must_end)) {
        sigwaitinfo(&bell, NULL);
        struct perf_ring at;
        struct record_head sample;
        struct python_layout layout;
        if (!find_last_sample(&post->ring, &at) || !record_head_read(&at, &sample))
            continue;
        struct bytes reading = {0};
        if (find_layout(catcher, sample.pid, &layout))
            reading = standstill_read(&post->standstill, post->cpu, at, &layout);
        if (reading.size)
            pass_on(post, sample.time, reading);
        atomic_store(&post->dealt, sample.time);
    }
    return NULL;
}

static struct post *start_post(struct catcher *catcher, const struct perf_cpu *cpu)
{
    struct post *post = NEW(struct post);
    post->catcher = catcher;
    post->cpu = cpu;
    post->ring = cpu->samples;
    standstill_init(&post->standstill, catcher->events, catcher->standstill.cpu);
    pthread_mutex_init(&post->lock, NULL);
    cpu_set_t *cpus = memory_checked(CPU_ALLOC(cpu->number + 1));
    size_t size = CPU_ALLOC_SIZE(cpu->number + 1);
    CPU_ZERO_S(size, cpus);
    CPU_SET_S(cpu->number, size, cpus);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, size, cpus);
    int failure = pthread_create(&post->thread, &attributes, keep_post, post);
    pthread_attr_destroy(&attributes);
    CPU_FREE(cpus);
    if (!failure)
        return post;
    free(post);
    return NULL;
}

// Each overflow of an event, or of one that was inherited from it, then sends the post a signal.
static void arm(struct post *post)
{
    struct f_owner_ex owner = {F_OWNER_TID, atomic_load(&post->tid)};
    const struct perf_cpu *cpu = post->cpu;
    if (!owner.pid || !cpu->watches.count || VECTOR_LAST(&cpu->watches).id <= post->last_armed)
        return;
    VECTOR_EACH (watch, &cpu->watches)
        if (watch->id > post->last_armed && watch->samples >= 0 &&
            fcntl(watch->samples, F_SETOWN_EX, &owner) == 0)
            fcntl(watch->samples, F_SETFL, O_ASYNC);
    post->last_armed = VECTOR_LAST(&cpu->watches).id;
}

static void disarm(struct post *post)
{
    VECTOR_EACH (watch, &post->cpu->watches)
        if (watch->samples >= 0)
            fcntl(watch->samples, F_SETFL, 0);
    post->last_armed = 0;
}

static void visit_posts(const struct catcher *catcher, void (*visit)(struct post *post))
{
    for (size_t i = 0; catcher->posts && i < catcher->events->cpus.count; i++)
        if (catcher->posts[i])
            visit(catcher->posts[i]);
}

void catcher_attend(struct catcher *catcher)
{
    if (catcher->followed.count)
        visit_posts(catcher, arm);
}

void catcher_follow(struct catcher *catcher, uint32_t pid, const struct python_layout *layout)
{
    pthread_rwlock_wrlock(&catcher->lock);
    VECTOR_PUSH(&catcher->followed, {pid, *layout});
    pthread_rwlock_unlock(&catcher->lock);
    if (catcher->posts)
        return;
    const struct perf_events *events = catcher->events;
    catcher->posts = NEW_ARRAY(struct post *, events->cpus.count);
    for (size_t i = 0; i < events->cpus.count; i++)
        if (events->cpus.items[i].is_sampled)
            catcher->posts[i] = start_post(catcher, &events->cpus.items[i]);
}

void catcher_forget(struct catcher *catcher, uint32_t pid)
{
    struct followed *followed = find_followed(catcher, pid);
    if (!followed)
        return;
    pthread_rwlock_wrlock(&catcher->lock);
    memmove(followed, followed + 1, (size_t)(&VECTOR_LAST(&catcher->followed) - followed) * sizeof *followed);
    catcher->followed.count--;
    pthread_rwlock_unlock(&catcher->lock);
    if (!catcher->followed.count)
        visit_posts(catcher, disarm);
}

static bool refill(struct post *post)
{
    byte_buffer empty = post->taken;
    empty.count = post->taken_at = 0;
    pthread_mutex_lock(&post->lock);
    post->taken = post->made;
    post->made = empty;
    pthread_mutex_unlock(&post->lock);
    return post->taken.count;
}

static struct bytes take_made(struct post *post, int64_t time)
{
    while (post->taken_at < post->taken.count || refill(post)) {
        struct reading_label label;
        const uint8_t *start = post->taken.items + post->taken_at;
        memcpy(&label, start, sizeof label);
        if (label.time > time)
            break;
        post->taken_at += sizeof label + label.size;
        if (label.time == time)
            return (struct bytes){start + sizeof label, label.size};
    }
    return (struct bytes){0};
}

struct bytes catcher_take(struct catcher *catcher, const struct perf_cpu *cpu, uint32_t pid, int64_t time)
{
    struct post *post = catcher->posts ? catcher->posts[cpu - catcher->events->cpus.items] : NULL;
    if (!post)
        return (struct bytes){0};
    const struct followed *followed = atomic_load(&post->dealt) < time ? find_followed(catcher, pid) : NULL;
    while (followed && atomic_load(&post->dealt) < time &&
           clock_now() < time + catcher->events->clock_offset + LONGEST_INTERRUPT)
        nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP}, NULL);
    // On a busy CPU both the thread and the post may still be waiting for their turns.
    struct bytes own = {0};
    if (followed && atomic_load(&post->dealt) < time)
        own = standstill_read(&catcher->standstill, cpu, cpu->samples, &followed->layout);
    struct bytes made = take_made(post, time);
    return made.size ? made : own;
}

static void end_post(struct post *post)
{
    disarm(post);
    if (atomic_load(&post->tid)) // otherwise it has yet to look at `must_end`, and to block the signal
        pthread_kill(post->thread, SIGIO);
    pthread_join(post->thread, NULL);
    standstill_free(&post->standstill);
    buffer_free(&post->made);
    buffer_free(&post->taken);
    free(post);
}

void catcher_destroy(struct catcher *catcher)
{
    if (!catcher)
        return;
    atomic_store(&catcher->must_end, true);
    visit_posts(catcher, end_post);
    free((void *)catcher->posts);
    VECTOR_FREE(&catcher->followed);
    standstill_free(&catcher->standstill);
    free(catcher);
}

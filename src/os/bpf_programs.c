#include "os/bpf_programs.h"

#include "os/bpf/news.h"
#include "os/machine.h"

#include <errno.h>

// They use errno without including it.
#include <cgroup_tracer.skeleton.h>
#include <copier.skeleton.h>
#include <tracer.skeleton.h>

enum { STASHES_PER_CPU = 16, FEWEST_STASHES = 64, MOST_STASHES = 1024 };

struct loading {
    struct bpf_programs *programs;
    uint32_t cpu_count, ring_slots, stash_count;
    int failure;
};

static void share(struct loading *loading, enum bpf_shared_name name, struct bpf_map_desc map, size_t offset,
                  size_t size, int protection)
{
    void *data = mmap(NULL, size, PROT_READ | protection, MAP_SHARED, map.map_fd, (off_t)offset);
    if (data == MAP_FAILED)
        loading->failure = errno;
    else
        loading->programs->shared[name] = (struct bpf_shared){data, size};
}

// A skeleton closes what it still has. Its maps live on in the programs.
static int take(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

// Each skeleton has a type of its own, with the same names in it.
#define LOAD_COPIER(name, skeleton, loading)                                                                 \
    do {                                                                                                     \
        size_t cpus = (loading)->cpu_count, slots = cpus * (loading)->ring_slots,                            \
               page = (size_t)getpagesize();                                                                 \
        (skeleton)->maps.rings.max_entries = (uint32_t)cpus;                                                 \
        (skeleton)->maps.bell.max_entries = (uint32_t)page;                                                  \
        (skeleton)->maps.labels.max_entries = (skeleton)->maps.slots.max_entries =                           \
            (uint32_t)slots + (loading)->stash_count * STASH_SLOTS;                                          \
        (loading)->failure = -name##__load(skeleton);                                                        \
        if ((loading)->failure)                                                                              \
            break;                                                                                           \
        share(loading, SHARED_COPY_RINGS, (skeleton)->maps.rings, 0, cpus * sizeof(struct copy_ring),        \
              PROT_WRITE);                                                                                   \
        share(loading, SHARED_LABELS, (skeleton)->maps.labels, 0, slots * sizeof(struct copy_label), 0);     \
        share(loading, SHARED_SLOTS, (skeleton)->maps.slots, 0, slots *COPY_PAGE, 0);                        \
        share(loading, SHARED_BELL_HEARD, (skeleton)->maps.bell, 0, page, PROT_WRITE);                       \
        share(loading, SHARED_BELL_RUNG, (skeleton)->maps.bell, page, page, 0);                              \
        (loading)->programs->bell = take(&(skeleton)->maps.bell.map_fd);                                     \
        (loading)->programs->pythons = take(&(skeleton)->maps.pythons.map_fd);                               \
        (loading)->programs->programs[PROGRAM_COPY_AT_TICK] = take(&(skeleton)->progs.copy_at_tick.prog_fd); \
    } while (false)

static void load_copier(struct loading *loading)
{
    struct copier *skeleton = copier__open();
    if (skeleton)
        LOAD_COPIER(copier, skeleton, loading);
    copier__destroy(skeleton);
}

static uint32_t count_member_words(void)
{
    return (uint32_t)(machine_setting("pid_max", MOST_PROCESS_IDS) / 64 + 1);
}

#define DEFINE_TRACER_LOADER(name)                                                                       \
    static void load_##name(struct loading *loading)                                                     \
    {                                                                                                    \
        struct name *skeleton = name##__open();                                                          \
        if (!skeleton)                                                                                   \
            return;                                                                                      \
        uint32_t count = loading->cpu_count;                                                             \
        loading->stash_count = MIN(MAX(count * STASHES_PER_CPU, FEWEST_STASHES), MOST_STASHES);          \
        skeleton->maps.stashes.max_entries = loading->stash_count;                                       \
        skeleton->maps.news_rings.max_entries = count;                                                   \
        skeleton->maps.members.max_entries = count_member_words();                                       \
        skeleton->maps.news.max_entries = count * NEWS_RING_ENTRIES;                                     \
        LOAD_COPIER(name, skeleton, loading);                                                            \
        if (!loading->failure) {                                                                         \
            share(loading, SHARED_SETTINGS, skeleton->maps.settings, 0, sizeof(struct tracing_settings), \
                  PROT_WRITE);                                                                           \
            share(loading, SHARED_MEMBERS, skeleton->maps.members, 0,                                    \
                  skeleton->maps.members.max_entries * sizeof(uint64_t), PROT_WRITE);                    \
            share(loading, SHARED_NEWS_RINGS, skeleton->maps.news_rings, 0,                              \
                  count * sizeof(struct news_ring), PROT_WRITE);                                         \
            share(loading, SHARED_NEWS, skeleton->maps.news, 0,                                          \
                  count * sizeof(struct news[NEWS_RING_ENTRIES]), 0);                                    \
            int *programs = loading->programs->programs;                                                 \
            programs[PROGRAM_NOTE_LEAVE_OR_WAKE] = take(&skeleton->progs.note_leave_or_wake.prog_fd);    \
            programs[PROGRAM_NOTE_ARRIVAL] = take(&skeleton->progs.note_arrival.prog_fd);                \
            programs[PROGRAM_ENTER_HANDLER] = take(&skeleton->progs.enter_handler.prog_fd);              \
            programs[PROGRAM_ENTER_VECTOR] = take(&skeleton->progs.enter_vector.prog_fd);                \
            programs[PROGRAM_LEAVE_HANDLER] = take(&skeleton->progs.leave_handler.prog_fd);              \
            programs[PROGRAM_ENTER_SOFTIRQ] = take(&skeleton->progs.enter_softirq.prog_fd);              \
            programs[PROGRAM_LEAVE_SOFTIRQ] = take(&skeleton->progs.leave_softirq.prog_fd);              \
        }                                                                                                \
        name##__destroy(skeleton);                                                                       \
    }

DEFINE_TRACER_LOADER(tracer)
DEFINE_TRACER_LOADER(cgroup_tracer)

int bpf_programs_load(enum bpf_suite suite, size_t cpu_count, size_t ring_slots,
                      struct bpf_programs *programs)
{
    static void (*const loaders[])(struct loading *) = {[SUITE_COPIER] = load_copier,
                                                        [SUITE_TRACER] = load_tracer,
                                                        [SUITE_CGROUP_TRACER] = load_cgroup_tracer};
    *programs = (struct bpf_programs){.cpu_count = cpu_count};
    if (cpu_count * ring_slots > INT32_MAX)
        return ENOMEM;
    struct loading loading = {programs, (uint32_t)cpu_count, (uint32_t)ring_slots, .failure = ENOMEM};
    loaders[suite](&loading);
    struct tracing_settings *settings = programs->shared[SHARED_SETTINGS].data;
    if (settings)
        *settings = (struct tracing_settings){.first_stash_slot = loading.cpu_count * loading.ring_slots,
                                              .stash_count = loading.stash_count};
    return loading.failure;
}

void bpf_programs_unload(struct bpf_programs *programs)
{
    for (size_t i = 0; i < SHARED_COUNT; i++)
        if (programs->shared[i].data)
            munmap(programs->shared[i].data, programs->shared[i].size);
    for (size_t i = 0; i < PROGRAM_COUNT; i++)
        skel_closenz(programs->programs[i]);
    skel_closenz(programs->bell);
    skel_closenz(programs->pythons);
    *programs = (struct bpf_programs){0};
}

int bpf_map_set(int map, const void *key, const void *value)
{
    return skel_map_update_elem(map, key, value, BPF_ANY) < 0 ? errno : 0;
}

int bpf_program_attach(int program, const char *tracepoint)
{
    int link = skel_raw_tracepoint_open(tracepoint, program);
    return link < 0 ? -errno : link;
}

int bpf_program_run(int program, uint64_t argument)
{
    union bpf_attr run;
    memset(&run, 0, sizeof run); // the kernel checks the padding too
    run.test.prog_fd = (uint32_t)program;
    run.test.ctx_in = (uintptr_t)&argument;
    run.test.ctx_size_in = sizeof argument;
    return skel_sys_bpf(BPF_PROG_TEST_RUN, &run, sizeof run) < 0 ? errno : 0;
}

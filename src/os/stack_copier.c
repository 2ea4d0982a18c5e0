#include "os/stack_copier.h"

#include "os/bpf/layout.h"
#include "os/bpf_hazards.h"
#include "os/machine.h"
#include "os/process_list.h"
#include "os/task_state.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

// A ring holds this long a run of near copies, and in any case a few large ones. Making it is the
// dearest part of starting.
#define WANTED_SLACK (60 * MILLISECOND)
#define SMALLEST_RING (256 * KIB)
#define SMALLEST_CHOSEN_RING (4 * MIB)
#define LARGEST_CHOSEN_RING (64 * MIB)
#define LARGEST_CHOSEN_TOTAL (512 * MIB)
#define PAGE_COPY_TIME 400 // nanoseconds, on a slow day

struct stack_copier {
    struct bpf_programs programs;
    struct copy_ring *rings;
    const struct copy_label *labels;
    const uint8_t *slots;
    uint32_t ring_slots;
    VECTOR(struct unwind_memory) pieces;
    struct copier_figures figures;
};

static bool has_privilege(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return held >> CAP_SYS_ADMIN & 1 || (held >> CAP_BPF & held >> CAP_PERFMON & 1);
}

static struct error *explain_refusal(int code)
{
    struct error *error = error_os(code, "the kernel refuses the bpf recorder's program");
    const char *cause =
        "It needs Linux 5.17 or later, built with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF.";
    if (code == ENOMEM) // E2BIG is an old kernel's answer to a request with fields that it does not know
        cause = "There is no memory for its buffers; a smaller --buffer may fit.";
    else if ((code == EPERM || code == ENOSYS) && machine_has_seccomp_filter())
        cause = "A seccomp filter, such as a container's, forbids the bpf call.";
    else if (code == EPERM)
        cause = "It needs Linux 5.17 or later, and the machine's own root rather than a user namespace's. "
                "A security module may forbid it.";
    return error_hint(error, "%s\nWithout --recorder, wick takes the best recorder that works.", cause);
}

static size_t choose_ring_size(int64_t period, size_t asked, size_t cpu_count)
{
    size_t wanted = (size_t)(WANTED_SLACK / period) * COPY_NEAR_SIZE, size = SMALLEST_RING;
    wanted = asked ? asked : MIN(MAX(wanted, SMALLEST_CHOSEN_RING), LARGEST_CHOSEN_RING);
    while (size < wanted)
        size *= 2;
    while (!asked && size > MIB && size * cpu_count > LARGEST_CHOSEN_TOTAL)
        size /= 2;
    return size;
}

// A copy that outlasted the period would swallow the next tick.
static size_t choose_largest_copy(int64_t period, size_t ring_size)
{
    size_t in_time = (size_t)(period / PAGE_COPY_TIME) * COPY_PAGE;
    return MAX(MIN(in_time, MIN(ring_size / 2, COPY_LARGEST_SPAN)), COPY_NEAR_SIZE);
}

static struct copy_ring *ring_of(const struct stack_copier *copier, uint32_t cpu)
{
    return &copier->rings[cpu];
}

// Returns errno.
static int load(struct stack_copier *copier, enum bpf_suite suite, int64_t period, size_t cpu_count)
{
    struct bpf_programs *programs = &copier->programs;
    int failure = bpf_programs_load(suite, cpu_count, copier->ring_slots, programs);
    if (failure)
        return failure;
    copier->rings = programs->shared[SHARED_COPY_RINGS].data;
    copier->labels = programs->shared[SHARED_LABELS].data;
    copier->slots = programs->shared[SHARED_SLOTS].data;
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++)
        *ring_of(copier, cpu) = (struct copy_ring){.slot_count = copier->ring_slots,
                                                   .most_slots = copier->figures.largest_size / COPY_PAGE,
                                                   .allowance = (uint64_t)period * COPY_BUDGET_PERCENT / 100};
    return 0;
}

struct error *stack_copier_create(enum bpf_suite suite, int64_t period, size_t ring_size,
                                  struct stack_copier **out)
{
    if (!has_privilege())
        return error_hint(error_os(EPERM, "the bpf recorder needs root"),
                          "Run wick with sudo. Without --recorder, it takes the best recorder that works.");
    TRY(bpf_hazard(kernel_release_running()));
    u32_vector cpus = {0};
    machine_online_cpus(&cpus);
    size_t cpu_count = VECTOR_LAST(&cpus) + 1;
    VECTOR_FREE(&cpus);

    struct stack_copier *copier = NEW(struct stack_copier);
    copier->figures.ring_size = choose_ring_size(period, ring_size, cpu_count);
    copier->figures.largest_size = choose_largest_copy(period, copier->figures.ring_size);
    copier->figures.usual_size = COPY_NEAR_SIZE;
    copier->ring_slots = (uint32_t)(copier->figures.ring_size / COPY_PAGE);
    int failure = load(copier, suite, period, cpu_count);
    if (failure) {
        stack_copier_destroy(copier);
        return explain_refusal(failure);
    }
    *out = copier;
    return NULL;
}

void stack_copier_destroy(struct stack_copier *copier)
{
    if (!copier)
        return;
    bpf_programs_unload(&copier->programs);
    VECTOR_FREE(&copier->pieces);
    free(copier);
}

void stack_copier_take_everyone(struct stack_copier *copier)
{
    for (size_t cpu = 0; cpu < copier->programs.cpu_count; cpu++)
        copier->rings[cpu].takes_everyone = true;
}

bool stack_copier_follow_python(struct stack_copier *copier, uint32_t pid, const struct python_layout *layout)
{
    struct task_identity identity;
    if (!task_read_identity(process_live_thread(pid), &(struct task_files){0}, &identity))
        return true;
    if (identity.code_start) // exec sets it along with the stack's start, after mapping the program
        bpf_map_set(copier->programs.pythons, &identity.stack_start, layout);
    return identity.code_start;
}

const struct bpf_programs *stack_copier_suite(const struct stack_copier *copier)
{
    return &copier->programs;
}

int stack_copier_program(const struct stack_copier *copier)
{
    return copier->programs.programs[PROGRAM_COPY_AT_TICK];
}

int stack_copier_bell(const struct stack_copier *copier)
{
    return copier->programs.bell;
}

void stack_copier_silence(struct stack_copier *copier)
{
    uint64_t rung =
        __atomic_load_n((uint64_t *)copier->programs.shared[SHARED_BELL_RUNG].data, __ATOMIC_ACQUIRE);
    __atomic_store_n((uint64_t *)copier->programs.shared[SHARED_BELL_HEARD].data, rung, __ATOMIC_RELEASE);
}

static size_t slot_at(const struct stack_copier *copier, uint32_t cpu, uint64_t position)
{
    return (size_t)cpu * copier->ring_slots + (position & (copier->ring_slots - 1));
}

static const struct copy_label *label_at(const struct stack_copier *copier, uint32_t cpu, uint64_t position)
{
    return &copier->labels[slot_at(copier, cpu, position)];
}

// Pages that follow each other, in the stack and in the ring, make one piece.
static const struct unwind_memory *gather_pieces(struct stack_copier *copier, uint32_t cpu, uint64_t position,
                                                 uint32_t count)
{
    copier->pieces.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct copy_label *label = label_at(copier, cpu, position + i);
        const uint8_t *slot = copier->slots + slot_at(copier, cpu, position + i) * COPY_PAGE;
        struct bytes bytes = {slot + label->start % COPY_PAGE, label->end - label->start};
        struct unwind_memory *last = i ? &VECTOR_LAST(&copier->pieces) : NULL;
        if (last && last->address + last->bytes.size == label->start &&
            last->bytes.data + last->bytes.size == bytes.data)
            last->bytes.size += bytes.size;
        else
            VECTOR_PUSH(&copier->pieces, {.address = label->start, .bytes = bytes});
    }
    for (size_t i = 0; i < copier->pieces.count; i++)
        copier->pieces.items[i].next = &copier->pieces.items[(i + 1) % copier->pieces.count];
    return count ? copier->pieces.items : NULL;
}

// The first label of the last copy that was made by `time`, and its position. NULL if there is none.
static const struct copy_label *find_last(const struct stack_copier *copier, uint32_t cpu, int64_t time,
                                          uint64_t *position)
{
    const struct copy_ring *ring = ring_of(copier, cpu);
    const struct copy_label *last = NULL;
    for (uint64_t next = ring->tail, head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
         next != head && (int64_t)label_at(copier, cpu, next)->time <= time; next += last->slot_count) {
        last = label_at(copier, cpu, next);
        *position = next;
    }
    return last;
}

bool stack_copier_find(struct stack_copier *copier, uint32_t cpu, int64_t time, struct unwind_state state,
                       const struct unwind_memory **out)
{
    uint64_t position = 0;
    const struct copy_label *first = find_last(copier, cpu, time, &position);
    if (!first || first->sp != state.sp || first->pc != state.pc) {
        // The other causes are a thread that has no memory left, or that inherited its event a moment before
        // the program was put on it.
        struct copy_ring *ring = ring_of(copier, cpu);
        bool was_refused = ring->refusals_told < __atomic_load_n(&ring->refused, __ATOMIC_RELAXED);
        ring->refusals_told += was_refused;
        *out = NULL;
        return !was_refused;
    }

    struct copier_figures *figures = &copier->figures;
    figures->over_budget += first->is_over_budget;
    figures->usual_size = MAX((size_t)first->slot_count * COPY_PAGE, figures->usual_size * 255 / 256);
    *out = gather_pieces(copier, cpu, position, first->slot_count);
    return true;
}

void stack_copier_release(struct stack_copier *copier, uint32_t cpu, int64_t time)
{
    uint64_t position = 0;
    const struct copy_label *last = find_last(copier, cpu, time, &position);
    if (last)
        __atomic_store_n(&ring_of(copier, cpu)->tail, position + last->slot_count, __ATOMIC_RELEASE);
}

const struct scene *stack_copier_scene(struct stack_copier *copier, uint32_t cpu, uint32_t position,
                                       const struct unwind_memory **out)
{
    *out =
        gather_pieces(copier, cpu, position + UINT64_C(1), label_at(copier, cpu, position)->slot_count - 1);
    return (const void *)(copier->slots + slot_at(copier, cpu, position) * COPY_PAGE);
}

void stack_copier_release_scene(struct stack_copier *copier, uint32_t cpu, uint32_t position)
{
    struct copy_ring *ring = ring_of(copier, cpu);
    uint32_t ahead = position + label_at(copier, cpu, position)->slot_count - (uint32_t)ring->tail;
    if (ahead <= copier->ring_slots)
        __atomic_store_n(&ring->tail, ring->tail + ahead, __ATOMIC_RELEASE);
}

struct copier_figures stack_copier_figures(const struct stack_copier *copier)
{
    return copier->figures;
}

// An event is in its ring before anything that it causes can happen: a mapping before the first sample in it,
// a fork before the child runs. So what is stamped before a moment, and in the rings after it, can be merged
// and used at once, with no waiting for stragglers.
#include "record/perf_reader.h"

#include "base/cursor.h"
#include "record/tick_ledger.h"

#include <limits.h>
#include <sys/sysmacros.h>

#define SETTLE_INTERVAL (100 * MILLISECOND)
#define AUDIT_INTERVAL (20 * MILLISECOND)
// A CPU that a hypervisor has paused for this long is taken to have been in the kernel.
#define SETTLE_DELAY (100 * MILLISECOND)

enum { HEADER_SIZE = 8, TRAILER_SIZE = 24, BUILD_ID_ROOM = 20, SAMPLE_OVERHEAD = 2048 };

struct source {
    int64_t time; // of its first record
    struct perf_ring *ring;
    struct perf_cpu *cpu;
    bool was_full; // a ring that runs out of room says so only with its next record
};

struct perf_reader {
    struct perf_events *events;
    const struct unwind_cpu *cpu;
    struct ingest *ingest;
    struct tick_ledger ledger;
    VECTOR(struct source) heap; // the earliest first
    struct perf_activity activity;
    int64_t settle_time, audit_time;
    _Alignas(8) uint8_t scratch[PERF_MAX_RECORD_SIZE];
};

uint64_t perf_register_mask(const struct unwind_cpu *cpu)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < cpu->perf_register_count; i++)
        mask |= UINT64_C(1) << cpu->perf_registers[i].bit;
    return mask;
}

static void add_unsampled(void *ingest, struct sample sample)
{
    ingest_unsampled(ingest, sample);
}

static bool is_alive(void *ingest, uint32_t tid, uint32_t thread)
{
    return ingest_thread_is_alive(ingest, tid, thread);
}

struct perf_reader *perf_reader_create(struct perf_events *events, const struct unwind_cpu *cpu,
                                       int64_t period, struct ingest *ingest)
{
    struct perf_reader *reader = NEW(struct perf_reader);
    reader->events = events;
    reader->cpu = cpu;
    reader->ingest = ingest;
    reader->ledger = (struct tick_ledger){.period = period,
                                          .samples_kernel = events->has_kernel,
                                          .sink = {add_unsampled, is_alive, process_thread_cpu_time, ingest}};
    return reader;
}

void perf_reader_destroy(struct perf_reader *reader)
{
    if (!reader)
        return;
    ledger_free(&reader->ledger);
    VECTOR_FREE(&reader->heap);
    free(reader);
}

// What every record says of itself.
struct stamp {
    struct event_origin origin;
    uint64_t timer;
};

static struct stamp read_stamp(struct cursor *cursor, const struct source *source)
{
    struct stamp stamp = {.origin.cpu = (uint16_t)source->cpu->number};
    stamp.origin.pid = cursor_u32(cursor);
    stamp.origin.tid = cursor_u32(cursor);
    stamp.origin.time = (int64_t)cursor_u64(cursor);
    stamp.timer = cursor_u64(cursor);
    return stamp;
}

static struct ledger_runner runner_of(const struct perf_reader *reader, struct stamp stamp)
{
    return (struct ledger_runner){stamp.timer, stamp.origin.tid,
                                  ingest_thread_number(reader->ingest, stamp.origin)};
}

static void read_kernel_chain(struct cursor *cursor, struct raw_sample *raw)
{
    uint64_t count = cursor_u64(cursor);
    raw->kernel = (const uint64_t *)(const void *)cursor_take(cursor, count * sizeof *raw->kernel);
    raw->kernel_count = raw->kernel ? count : 0;
    if (raw->kernel_count && raw->kernel[0] >= (uint64_t)PERF_CONTEXT_MAX) {
        raw->kernel++;
        raw->kernel_count--;
    }
}

static void read_sample(struct perf_reader *reader, struct cursor *cursor, const struct source *source)
{
    struct stamp stamp = read_stamp(cursor, source);
    struct raw_sample raw = {.origin = stamp.origin};
    if (reader->events->has_kernel)
        read_kernel_chain(cursor, &raw);
    uint64_t registers[CFI_REGISTER_COUNT] = {0}, abi = cursor_u64(cursor);
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        for (size_t i = 0; i < reader->cpu->perf_register_count; i++)
            registers[reader->cpu->perf_registers[i].number] = cursor_u64(cursor);
        raw.registers = registers;
        raw.is_foreign = abi == PERF_SAMPLE_REGS_ABI_32;
    }
    uint64_t reserved = cursor_u64(cursor);
    if (reserved) {
        raw.stack.data = cursor_take(cursor, reserved);
        uint64_t copied = cursor_u64(cursor);
        raw.stack.size = MIN(copied, reserved);
    }
    if (cursor->failed)
        return;
    ingest_sample(reader->ingest, &raw);
    ledger_sample(&reader->ledger, raw.origin.cpu, raw.origin.time, runner_of(reader, stamp));
    reader->activity.last_sample = raw.origin.time;
}

static void read_mapping(struct perf_reader *reader, struct cursor *cursor, struct event_origin origin,
                         bool has_build_id)
{
    struct process_mapping mapping = {0};
    cursor_u64(cursor); // pid and tid, which the stamp has too
    mapping.start = cursor_u64(cursor);
    mapping.end = mapping.start + cursor_u64(cursor);
    mapping.offset = cursor_u64(cursor);
    if (has_build_id) {
        size_t size = cursor_u32(cursor) & 0xff;
        mapping.build_id = (struct bytes){cursor_take(cursor, BUILD_ID_ROOM), MIN(size, BUILD_ID_ROOM)};
    } else {
        uint32_t major = cursor_u32(cursor), minor = cursor_u32(cursor);
        mapping.device = makedev(major, minor);
        mapping.inode = cursor_u64(cursor);
        mapping.generation = cursor_u64(cursor);
    }
    cursor_u64(cursor); // protection and flags
    mapping.path = cursor_text(cursor);
    if (!cursor->failed)
        ingest_map(reader->ingest, origin, &mapping);
    reader->activity.last_birth = origin.time;
}

static void read_name(struct perf_reader *reader, struct cursor *cursor, struct stamp stamp, bool is_exec,
                      const struct source *source)
{
    // A thread can be renamed by another, so the record's own ids count.
    stamp.origin.pid = cursor_u32(cursor);
    stamp.origin.tid = cursor_u32(cursor);
    const char *name = cursor_text(cursor);
    if (!is_exec) {
        ingest_rename(reader->ingest, stamp.origin, name);
        return;
    }
    ingest_exec(reader->ingest, stamp.origin, name);
    stamp.timer = source->cpu->first_timer;
    ledger_exec(&reader->ledger, stamp.origin.cpu, stamp.origin.time, runner_of(reader, stamp));
}

static void read_fork_or_exit(struct perf_reader *reader, struct cursor *cursor, struct event_origin origin,
                              bool is_fork)
{
    // The record's parent is the real one, which with CLONE_PARENT is not the thread that made the call.
    struct event_origin task = origin;
    task.pid = cursor_u32(cursor);
    cursor_u32(cursor);
    task.tid = cursor_u32(cursor);
    if (is_fork) {
        ingest_fork(reader->ingest, task, origin.pid, origin.tid);
    } else {
        ledger_switch_out(&reader->ledger, task.cpu, task.time, task.tid);
        ingest_exit(reader->ingest, task);
    }
}

static void read_record(struct perf_reader *reader, struct bytes record, const struct source *source)
{
    const struct perf_event_header *header = (const void *)record.data;
    struct cursor cursor = cursor_over(record), trailer = cursor;
    cursor_take(&cursor, HEADER_SIZE);
    if (header->type == PERF_RECORD_SAMPLE) {
        read_sample(reader, &cursor, source);
        return;
    }
    cursor_seek(&trailer, record.size - TRAILER_SIZE);
    struct stamp stamp = read_stamp(&trailer, source);
    struct event_origin origin = stamp.origin;
    switch (header->type) {
    case PERF_RECORD_SWITCH:
        ingest_switch(reader->ingest, origin, header->misc & PERF_RECORD_MISC_SWITCH_OUT);
        if (header->misc & PERF_RECORD_MISC_SWITCH_OUT)
            ledger_switch_out(&reader->ledger, origin.cpu, origin.time, origin.tid);
        else
            ledger_switch_in(&reader->ledger, origin.cpu, origin.time, runner_of(reader, stamp));
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(reader, &cursor, origin, header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
        break;
    case PERF_RECORD_COMM:
        read_name(reader, &cursor, stamp, header->misc & PERF_RECORD_MISC_COMM_EXEC, source);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_fork_or_exit(reader, &cursor, origin, header->type == PERF_RECORD_FORK);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&cursor);
        if (source->ring == &source->cpu->changes)
            ingest_lose_changes(reader->ingest);
        else
            ledger_lose(&reader->ledger, origin.cpu, origin.time, runner_of(reader, stamp),
                        cursor_u64(&cursor));
        break;
    case PERF_RECORD_THROTTLE:
        ledger_throttle(&reader->ledger, origin.cpu);
        break;
    default:
        break;
    }
}

// Returns false if the ring has nothing more up to `now`.
static bool peek_time(struct source *source, int64_t now)
{
    if (perf_ring_is_empty(source->ring))
        return false;
    const struct perf_event_header *header = perf_ring_peek(source->ring, 0);
    size_t stamp_at = header->type == PERF_RECORD_SAMPLE ? HEADER_SIZE : (size_t)header->size - TRAILER_SIZE;
    memcpy(&source->time, perf_ring_peek(source->ring, stamp_at + 8), sizeof source->time);
    return source->time <= now;
}

static void watch_for_overflow(struct perf_reader *reader, const struct source *source)
{
    const struct perf_event_header *next = perf_ring_peek(source->ring, 0);
    bool is_blind = perf_ring_is_empty(source->ring) ? source->was_full : next->type == PERF_RECORD_LOST;
    if (source->ring == &source->cpu->samples)
        ledger_set_blind(&reader->ledger, (uint16_t)source->cpu->number, is_blind);
    else if (is_blind)
        ingest_lose_changes(reader->ingest);
}

static void sift_down(struct source *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (heap[at].time <= heap[child].time)
            break;
        struct source earlier = heap[child];
        heap[child] = heap[at];
        heap[at] = earlier;
    }
}

static void add_source(struct perf_reader *reader, struct perf_cpu *cpu, struct perf_ring *ring, int64_t now)
{
    perf_ring_refresh(ring);
    if (perf_ring_is_empty(ring))
        return;
    size_t largest =
        ring == &cpu->samples ? reader->events->stack_size + SAMPLE_OVERHEAD : PATH_MAX + SAMPLE_OVERHEAD;
    struct source source = {
        .ring = ring, .cpu = cpu, .was_full = ring->size - (ring->head - ring->tail) < largest};
    watch_for_overflow(reader, &source);
    if (peek_time(&source, now))
        VECTOR_PUSH(&reader->heap, source);
}

struct perf_activity perf_reader_read(struct perf_reader *reader, int64_t now)
{
    VECTOR_EACH (cpu, &reader->events->cpus) {
        add_source(reader, cpu, &cpu->samples, now);
        add_source(reader, cpu, &cpu->changes, now);
    }
    struct source *heap = reader->heap.items;
    for (size_t i = reader->heap.count / 2; i--;)
        sift_down(heap, reader->heap.count, i);
    while (reader->heap.count) {
        struct bytes record = perf_ring_first(heap->ring, reader->scratch);
        read_record(reader, record, heap);
        perf_ring_drop(heap->ring, record.size);
        watch_for_overflow(reader, heap);
        if (!peek_time(heap, now))
            *heap = heap[--reader->heap.count];
        sift_down(heap, reader->heap.count, 0);
    }
    if (now >= reader->settle_time) {
        ledger_settle(&reader->ledger, now - SETTLE_DELAY);
        reader->settle_time = now + SETTLE_INTERVAL;
    }
    if (now >= reader->audit_time) {
        ledger_audit(&reader->ledger, now);
        reader->audit_time = now + AUDIT_INTERVAL;
    }
    return reader->activity;
}

void perf_reader_finish(struct perf_reader *reader, int64_t now)
{
    VECTOR_EACH (cpu, &reader->events->cpus)
        ledger_lose_rest(&reader->ledger, (uint16_t)cpu->number, now, perf_cpu_time(cpu));
    ledger_close(&reader->ledger, now);
}

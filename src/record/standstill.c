#include "record/standstill.h"

#include "os/clock.h"
#include "os/stat_line.h"
#include "os/task_state.h"
#include "record/perf_fields.h"
#include "record/perf_records.h"

bool record_head_read(const struct perf_ring *ring, struct record_head *head)
{
    for (size_t at = 0; at < sizeof *head; at += sizeof(uint64_t))
        memcpy((uint8_t *)head + at, perf_ring_peek(ring, at), sizeof(uint64_t));
    return ring->head - ring->tail - 1 < ring->size && head->size && head->size % sizeof(uint64_t) == 0;
}

void standstill_init(struct standstill *standstill, const struct perf_events *events,
                     const struct unwind_cpu *cpu)
{
    *standstill = (struct standstill){.events = events, .cpu = cpu};
}

void standstill_free(struct standstill *standstill)
{
    free(standstill->reader);
    free(standstill->scratch);
    buffer_free(&standstill->reading);
}

// Whether the thread left the CPU with the sample's interrupt, and has not been back. Where switches are not
// told, `began` stands for its leaving.
static bool has_stayed_off(struct perf_ring ring, const struct record_head *sample, int64_t began)
{
    int64_t left = began;
    struct record_head record;
    for (perf_ring_refresh(&ring); record_head_read(&ring, &record); ring.tail += record.size) {
        if (record.type == PERF_RECORD_LOST)
            return false;
        if (record.type != PERF_RECORD_SWITCH || record.tid != sample->tid)
            continue;
        if (!(record.misc & PERF_RECORD_MISC_SWITCH_OUT))
            return false;
        left = record.time;
    }
    return perf_ring_is_empty(&ring) && left - sample->time <= LONGEST_INTERRUPT;
}

static bool is_still_on(uint32_t tid, const struct perf_cpu *cpu)
{
    char text[1024];
    struct stat_line line;
    task_read_file(tid, "stat", text, sizeof text);
    return stat_line_parse(text, &line) && line.fields[STAT_CPU] == cpu->number;
}

static struct bytes read_stack(struct standstill *standstill, const struct perf_ring *ring, uint64_t *sp)
{
    const struct perf_events *events = standstill->events;
    struct cursor cursor = cursor_over(perf_ring_first(ring, standstill->scratch));
    cursor_take(&cursor, HEADER_SIZE + TRAILER_SIZE);
    cursor_take(&cursor, cursor_u64(&cursor) * sizeof(uint64_t)); // the call chain
    uint64_t registers[CFI_REGISTER_COUNT] = {0};
    perf_read_registers(&cursor, standstill->cpu, events->request.register_mask, registers,
                        &(struct raw_sample){0});
    *sp = registers[standstill->cpu->stack_pointer];
    struct bytes stack = perf_read_stack_copy(&cursor);
    return cursor.failed ? (struct bytes){0} : stack;
}

struct bytes standstill_read(struct standstill *standstill, const struct perf_cpu *cpu, struct perf_ring ring,
                             const struct python_layout *layout)
{
    const struct bytes nothing = {0};
    int64_t began = clock_now() - standstill->events->clock_offset;
    struct record_head sample;
    if (!record_head_read(&ring, &sample) || !has_stayed_off(ring, &sample, began))
        return nothing;
    if (!standstill->reader) {
        standstill->reader = NEW(struct python_reader);
        standstill->scratch = NEW_ARRAY(uint8_t, PERF_MAX_RECORD_SIZE);
    }
    uint64_t sp;
    struct bytes stack = read_stack(standstill, &ring, &sp);
    if (!stack.size)
        return nothing;
    python_reader_read(standstill->reader, sample.tid, layout, sp, stack, &standstill->reading);
    // A thread that has waited this long may have been given another CPU.
    bool is_late = began - sample.time > LONGEST_INTERRUPT;
    if (!has_stayed_off(ring, &sample, began) || (is_late && !is_still_on(sample.tid, cpu)))
        return nothing;
    return (struct bytes){standstill->reading.items, standstill->reading.count};
}

#include "record/perf_records.h"

#include "record/perf_fields.h"

static struct stamp read_stamp(struct cursor *cursor, const struct source *source)
{
    struct stamp stamp = {.origin.cpu = (uint16_t)source->cpu->number};
    stamp.origin.pid = cursor_u32(cursor);
    stamp.origin.tid = cursor_u32(cursor);
    stamp.origin.time = (int64_t)cursor_u64(cursor) + source->clock_offset;
    stamp.watch = cursor_u64(cursor);
    stamp.timer = cursor_u64(cursor);
    return stamp;
}

static struct ledger_runner runner_of(const struct perf_reader *reader, struct stamp stamp)
{
    return (struct ledger_runner){stamp.timer, stamp.origin.tid,
                                  ingest_thread_number(reader->ingest, stamp.origin)};
}

void perf_records_meet_runner(struct perf_reader *reader, const struct perf_cpu *cpu, struct stamp stamp,
                              bool was_running)
{
    struct cpu_state *state = state_of(reader, cpu);
    if (state->has_runner || !reader->attachment || !cpu->is_sampled)
        return;
    state->has_runner = true;
    int64_t since = MAX(reader->start, attachment_watched_since(reader->attachment, stamp.origin.tid));
    if (was_running)
        ledger_switch_in(&reader->ledger, stamp.origin.cpu, since, runner_of(reader, stamp));
}

// A thread that was born during the attach may have inherited a watch and been given one as well. Each switch
// then shows twice. Whoever has the later watch has the earlier one too, so the later one can go.
static bool is_double(struct perf_reader *reader, struct perf_cpu *cpu, struct stamp stamp)
{
    struct cpu_state *state = state_of(reader, cpu);
    if (state->last_tid == stamp.origin.tid && state->last_watch != stamp.watch) {
        perf_cpu_unwatch(cpu, MAX(state->last_watch, stamp.watch));
        if (stamp.watch > state->last_watch)
            return true;
    }
    state->last_tid = stamp.origin.tid;
    state->last_watch = stamp.watch;
    return false;
}

// Each part starts with a mark, and the user's then with the thread's own address.
static void read_chain(struct cursor *cursor, struct raw_sample *raw)
{
    uint64_t count = cursor_u64(cursor);
    const uint64_t *chain = (const uint64_t *)(const void *)cursor_take(cursor, count * sizeof *chain);
    if (!chain || !count)
        return;
    size_t user = 0;
    while (user < count && chain[user] != (uint64_t)PERF_CONTEXT_USER)
        user++;
    size_t first = user && chain[0] >= (uint64_t)PERF_CONTEXT_MAX;
    raw->kernel = chain + first;
    raw->kernel_count = user - first;
    raw->return_count = count - MIN(user + 2, count);
    raw->returns = chain + count - raw->return_count;
}

static void read_user_side(const struct perf_reader *reader, struct cursor *cursor, uint64_t *registers,
                           struct raw_sample *raw)
{
    perf_read_registers(cursor, reader->cpu, reader->events->request.register_mask, registers, raw);
    raw->stack = perf_read_stack_copy(cursor);
}

static void read_trace(struct perf_reader *reader, uint32_t type, struct cursor *cursor, struct stamp stamp,
                       const struct source *source)
{
    if (stamp.origin.time < reader->traces_start)
        return;
    cursor_u64(cursor); // a sample's period or CPU, or the id of the event that tells of a loss
    if (type == PERF_RECORD_LOST)
        trace_reader_lose(reader->traces, source->cpu, stamp.origin.time, cursor_u64(cursor));
    if (type == PERF_RECORD_THROTTLE)
        trace_reader_throttle(reader->traces);
    if (type != PERF_RECORD_SAMPLE)
        return;
    struct trace_record record = {
        .sample.origin = stamp.origin, .event = stamp.watch, .own_event = stamp.timer};
    uint64_t registers[CFI_REGISTER_COUNT] = {0};
    read_chain(cursor, &record.sample);
    record.fields.size = cursor_u32(cursor);
    record.fields.data = cursor_take(cursor, record.fields.size);
    read_user_side(reader, cursor, registers, &record.sample);
    if (!cursor->failed)
        trace_reader_add(reader->traces, source->cpu, &record);
}

static void read_counter(struct perf_reader *reader, const struct perf_event_header *header,
                         struct cursor *cursor, struct stamp stamp, const struct source *source)
{
    uint32_t type = header->type;
    struct counter_place place = {source->cpu, (size_t)(source->counter - reader->events->counters.items)};
    if (type == PERF_RECORD_LOST) {
        cursor_u64(cursor);
        counter_reader_lose(reader->counters, place, stamp.origin, cursor_u64(cursor));
    }
    if (type == PERF_RECORD_THROTTLE)
        counter_reader_throttle(reader->counters, place);
    if (type != PERF_RECORD_SAMPLE)
        return;
    struct raw_sample raw = {.origin = stamp.origin};
    uint64_t period = source->counter->tells_period ? cursor_u64(cursor) : 0;
    if (source->counter->has_kernel)
        read_chain(cursor, &raw);
    raw.is_precise = header->misc & PERF_RECORD_MISC_EXACT_IP &&
                     (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    if (raw.is_precise) // the chain is that of the interrupt, which came later
        raw.kernel_count = 0;
    uint64_t registers[CFI_REGISTER_COUNT] = {0};
    read_user_side(reader, cursor, registers, &raw);
    reader->activity.last_sample = raw.origin.time;
    if (!cursor->failed)
        counter_reader_add(reader->counters, place, &raw, stamp.watch, period);
}

static void read_sample(struct perf_reader *reader, struct cursor *cursor, struct stamp stamp,
                        const struct source *source)
{
    struct raw_sample raw = {.origin = stamp.origin};
    read_chain(cursor, &raw);
    uint64_t registers[CFI_REGISTER_COUNT] = {0};
    read_user_side(reader, cursor, registers, &raw);
    if (cursor->failed)
        return;
    struct stack_copier *copier = reader->events->request.copier;
    if (copier && raw.registers)
        raw.is_lost = !stack_copier_find(copier, raw.origin.cpu, raw.origin.time - source->clock_offset,
                                         unwind_state_of(reader->cpu, registers), &raw.pieces);
    if (reader->catcher)
        raw.python = catcher_take(reader->catcher, source->cpu, raw.origin.pid,
                                  raw.origin.time - source->clock_offset);
    reader->activity.last_sample = raw.origin.time;
    if (reader->wide) {
        wide_ledger_sample(reader->wide, &raw);
        return;
    }
    ingest_sample(reader->ingest, &raw);
    perf_records_meet_runner(reader, source->cpu, stamp, true);
    ledger_sample(&reader->ledger, raw.origin.cpu, raw.origin.time, runner_of(reader, stamp));
}

static void read_switch(struct perf_reader *reader, struct stamp stamp, bool is_leaving,
                        const struct source *source)
{
    struct event_origin origin = stamp.origin;
    perf_records_meet_runner(reader, source->cpu, stamp, is_leaving);
    ingest_switch(reader->ingest, origin, is_leaving);
    if (is_leaving)
        ledger_switch_out(&reader->ledger, origin.cpu, origin.time, origin.tid);
    else
        ledger_switch_in(&reader->ledger, origin.cpu, origin.time, runner_of(reader, stamp));
}

static void read_mapping(struct perf_reader *reader, struct cursor *cursor, struct event_origin origin,
                         const struct perf_event_header *header)
{
    struct process_mapping mapping = perf_read_mapping(cursor, header);
    if (!cursor->failed)
        ingest_map(reader->ingest, origin, &mapping);
    // A compiler's memory grows all the time, and has no file to hurry for.
    if (mapping.inode || mapping.build_id.size)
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
    perf_records_meet_runner(reader, source->cpu, stamp, true);
    ingest_exec(reader->ingest, stamp.origin, name);
    perf_switches_note_exec(reader->switches, source->cpu, stamp.origin);
    if (reader->wide || !source->cpu->is_sampled)
        return;
    stamp.timer = source->cpu->watches.items[0].id;
    ledger_exec(&reader->ledger, stamp.origin.cpu, stamp.origin.time, runner_of(reader, stamp));
}

// The record's parent is the real one, which with CLONE_PARENT is not the thread that made the call.
static struct event_origin read_task(struct cursor *cursor, struct event_origin origin)
{
    origin.pid = cursor_u32(cursor);
    cursor_u32(cursor);
    origin.tid = cursor_u32(cursor);
    return origin;
}

static void read_fork(struct perf_reader *reader, struct cursor *cursor, struct event_origin origin,
                      const struct source *source)
{
    struct event_origin child = read_task(cursor, origin);
    struct cpu_state *state = state_of(reader, source->cpu);
    if (reader->attachment) {
        if (child.tid == state->last_fork) // told by two watches
            return;
        state->last_fork = child.tid;
        attachment_note_birth(reader->attachment, child, origin.tid);
        if (reader->news) // its parent may have been too young to be traced
            wait_tracer_add_process(reader->events->request.tracer, child.pid);
    }
    if (!reader->wide && !reader->events->keeps_timers)
        timer_keeper_note_birth(&reader->keeper, origin.tid, child.tid, origin.time);
    if (child.tid == child.pid)
        reader->activity.last_fork = origin.time;
    if (origin.time >= reader->start && child.tid)
        ingest_fork(reader->ingest, child, origin.pid, origin.tid);
}

static void read_exit(struct perf_reader *reader, struct cursor *cursor, struct stamp stamp,
                      const struct source *source)
{
    struct event_origin task = stamp.origin = read_task(cursor, stamp.origin);
    if (reader->wide) {
        if (reader->news)
            news_reader_note_exit(reader->news, task);
        else
            ingest_end_states(reader->ingest, task);
        wide_ledger_exit(reader->wide, task);
        return;
    }
    timer_keeper_note_end(&reader->keeper, task.tid);
    // Its id may go to another thread at once, as when that one calls exec.
    for (size_t i = 0; reader->attachment && i < reader->events->cpus.count; i++)
        if (reader->states[i].last_tid == task.tid)
            reader->states[i].last_tid = 0;
    if (task.time < reader->start)
        return;
    perf_records_meet_runner(reader, source->cpu, stamp, true);
    ledger_switch_out(&reader->ledger, task.cpu, task.time, task.tid);
    if (reader->news)
        news_reader_note_exit(reader->news, task);
    else
        ingest_exit(reader->ingest, task);
}

// A loss is told with the next record, which from the CPU's own timer may be another thread's.
static struct ledger_runner runner_after_loss(struct perf_reader *reader, struct stamp stamp,
                                              const struct source *source)
{
    bool is_running, is_other = stamp.watch == source->cpu->timer_id &&
                                !ingest_find_thread(reader->ingest, stamp.origin.tid);
    return is_other ? ledger_runner_on(&reader->ledger, stamp.origin.cpu, &is_running)
                    : runner_of(reader, stamp);
}

static void read_loss(struct perf_reader *reader, struct cursor *cursor, struct stamp stamp,
                      const struct source *source)
{
    cursor_u64(cursor);
    uint64_t count = cursor_u64(cursor);
    struct event_origin origin = stamp.origin;
    if (source->ring == &source->cpu->changes)
        ingest_lose_changes(reader->ingest);
    else if (reader->wide)
        wide_ledger_lose(reader->wide, origin.cpu, origin.time, (int64_t)count);
    else // asking the kernel interrupts that CPU, which a single record is not worth
        ledger_lose(&reader->ledger, origin.cpu, origin.time, runner_after_loss(reader, stamp, source), count,
                    count > 1 ? perf_cpu_time(source->cpu) : 0);
}

// For a record of the CPU's own timer, or of a thread's while that one does not count.
static bool is_wanted_in_rush(struct perf_reader *reader, uint32_t type, struct stamp stamp, bool is_of_cpu,
                              bool is_shared)
{
    bool is_running;
    struct ledger_runner runner = ledger_runner_on(&reader->ledger, stamp.origin.cpu, &is_running);
    return type != PERF_RECORD_SAMPLE ||
           (is_of_cpu && is_shared && is_running && runner.tid == stamp.origin.tid);
}

static bool is_wanted(struct perf_reader *reader, const struct perf_event_header *header, struct stamp stamp,
                      const struct source *source)
{
    uint32_t type = header->type;
    if (reader->wide) // a task outside wick's PID namespace has no id
        return stamp.origin.tid || type == PERF_RECORD_LOST;
    if (source->ring == &source->cpu->samples && perf_events_can_share_timers(reader->events)) {
        struct rush *rush = &state_of(reader, source->cpu)->rush;
        bool is_shared = rush_covers(rush, stamp.origin.time),
             is_of_cpu = stamp.watch == source->cpu->timer_id;
        ledger_set_shared(&reader->ledger, stamp.origin.cpu, is_shared);
        if (type == PERF_RECORD_SWITCH && !rush_count_switch(rush, stamp.origin.time, stamp.origin.tid,
                                                             header->misc & PERF_RECORD_MISC_SWITCH_OUT))
            return false;
        if (is_shared || is_of_cpu)
            return is_wanted_in_rush(reader, type, stamp, is_of_cpu, is_shared);
    }
    if (reader->attachment && (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH) &&
        is_double(reader, source->cpu, stamp))
        return false;
    return stamp.origin.time >= reader->start || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

void perf_records_read(struct perf_reader *reader, struct bytes record, const struct source *source)
{
    const struct perf_event_header *header = (const void *)record.data;
    struct cursor cursor = cursor_over(record), trailer = cursor;
    cursor_take(&cursor, HEADER_SIZE);
    cursor_seek(&trailer, record.size - TRAILER_SIZE);
    struct stamp stamp = read_stamp(header->type == PERF_RECORD_SAMPLE ? &cursor : &trailer, source);
    struct event_origin origin = stamp.origin;
    if (source->counter) {
        read_counter(reader, header, &cursor, stamp, source);
        return;
    }
    if (source->ring == &source->cpu->traces) {
        read_trace(reader, header->type, &cursor, stamp, source);
        return;
    }
    if (source->ring == &source->cpu->switches) {
        if (header->type != PERF_RECORD_LOST && origin.time >= reader->start)
            perf_switches_read(reader->switches, source->cpu, origin, header->misc);
        return;
    }
    if (!is_wanted(reader, header, stamp, source))
        return;
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        read_sample(reader, &cursor, stamp, source);
        break;
    case PERF_RECORD_SWITCH:
        read_switch(reader, stamp, header->misc & PERF_RECORD_MISC_SWITCH_OUT, source);
        perf_switches_read(reader->switches, source->cpu, origin, header->misc);
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(reader, &cursor, origin, header);
        break;
    case PERF_RECORD_COMM:
        read_name(reader, &cursor, stamp, header->misc & PERF_RECORD_MISC_COMM_EXEC, source);
        break;
    case PERF_RECORD_FORK:
        read_fork(reader, &cursor, origin, source);
        break;
    case PERF_RECORD_EXIT:
        read_exit(reader, &cursor, stamp, source);
        break;
    case PERF_RECORD_LOST:
        read_loss(reader, &cursor, stamp, source);
        break;
    case PERF_RECORD_THROTTLE:
        if (reader->wide)
            wide_ledger_throttle(reader->wide, origin.cpu);
        else
            ledger_throttle(&reader->ledger, origin.cpu);
        break;
    default:
        break;
    }
}

// What /proc adds to the news of a thread: where it is blocked, and how long it has waited for a CPU.
#include "ingest/ingest_state.h"
#include "ingest/locks.h"
#include "os/clock.h"
#include "unwind/frame_search.h"
#include "unwind/link_search.h"

// Where there is no time to ask the scheduler after each wait, the delays that were measured stand for the
// next.
enum { FEWEST_FOR_A_FORECAST = 8 };

static void walk_from(struct ingest *ingest, struct task_thread *thread, const uint64_t *registers,
                      int64_t now)
{
    struct event_origin origin = {now, thread->process->pid, thread->tid, NO_CPU};
    if (ingest->waits.source == STATES_ESTIMATED) {
        ingest_walk_held(ingest, origin, registers);
        return;
    }
    held_stack_walk(&ingest->held, &ingest->walker, address_space_view(&thread->process->space), thread->tid,
                    registers, &thread->reach);
    ingest_read_interpreter(ingest, thread);
}

static uint64_t find_frame_pointer(struct ingest *ingest, struct task_thread *thread, bool *is_a_guess)
{
    const struct unwind_cpu *cpu = ingest->walker.cpu;
    struct frame_search search;
    if (!frame_search_plan(cpu, &VECTOR_LAST(&ingest->held.frames), &search))
        return 0;
    byte_buffer *bytes = &ingest->held.bytes;
    VECTOR_RESERVE(bytes, search.size);
    size_t size = process_read(thread->tid, search.address, bytes->items, search.size);
    *is_a_guess = search.varies;
    return frame_search_run(cpu, address_space_view(&thread->process->space), &search,
                            (struct bytes){bytes->items, size});
}

static struct link_found find_link(struct ingest *ingest, struct task_thread *thread, uint64_t start)
{
    uint8_t stack[LINK_SEARCH_SIZE];
    return link_search_run(
        &(struct link_search){.cache = ingest->walker.cache,
                              .space = address_space_view(&thread->process->space),
                              .frame = ingest->held.frames.items[0],
                              .stack = {stack, process_read(thread->tid, start, stack, sizeof stack)},
                              .read_word = process_read_word,
                              .tid = thread->tid});
}

// Tells the user, once, if that is why.
static bool is_memory_refused(struct ingest *ingest, uint32_t tid)
{
    AUTO_FREE char *refusal = process_memory_refusal(tid);
    if (refusal && !ingest->waits.has_told_of_refusal)
        ingest_note(ingest, "Some waits have no stacks, since wick may not read the program's memory: %s",
                    refusal);
    ingest->waits.has_told_of_refusal |= refusal != NULL;
    return refusal;
}

// The walk starts with a frame pointer of 0, and learns the true one from the first frame that has saved it.
// If a frame needs it sooner, the register still holds that frame's.
static struct kept_stack *read_stack(struct ingest *ingest, struct task_thread *thread,
                                     const struct task_wait *wait, int64_t now)
{
    const struct unwind_cpu *cpu = ingest->walker.cpu;
    const struct held_stack *held = &ingest->held;
    uint64_t registers[CFI_REGISTER_COUNT] = {0};
    for (size_t i = 0; i < COUNT_OF(wait->arguments); i++)
        registers[cpu->system_call_arguments[i]] = wait->arguments[i];
    registers[cpu->system_call_result] = UINT64_MAX; // not 0, which would make it the child of a clone
    registers[cpu->stack_pointer] = wait->sp;
    registers[cpu->program_counter] = wait->pc;
    walk_from(ingest, thread, registers, now);
    if (held->frames.count <= 1 && held->end != UNWIND_WHOLE && is_memory_refused(ingest, thread->tid))
        return NULL;
    struct link_found link = {0};
    uint64_t start =
        held->frames.count == 1 ? link_search_start(cpu, ingest->walker.cache, held->frames.items) : 0;
    if (start) {
        link = find_link(ingest, thread, start);
        if (!link.link) {
            ingest_take_held_stack(ingest);
            return kept_stack_create(&ingest->stack, QUALITY_CUT_NO_FRAME_POINTER);
        }
        registers[cpu->link_register] = link.link;
        walk_from(ingest, thread, registers, now);
    }
    bool lacks_pointer = held->frames.count && !held->last.fp && !held->is_over_budget &&
                         (held->end == UNWIND_BAD_FRAME || held->end == UNWIND_NEEDS_MEMORY);
    size_t sure_count = held->frames.count;
    bool is_a_guess = false;
    if (lacks_pointer)
        registers[cpu->frame_pointer] = find_frame_pointer(ingest, thread, &is_a_guess);
    if (registers[cpu->frame_pointer]) {
        walk_from(ingest, thread, registers, now);
        lacks_pointer = held->end == UNWIND_BAD_FRAME || (is_a_guess && held->end != UNWIND_WHOLE);
    }
    if (lacks_pointer)
        ingest->held.frames.count = MIN(sure_count, held->frames.count);
    if (link.is_vague && held->frames.count > 1) // so that no line or inlined call is claimed
        ingest->held.frames.items[1].offset = link.start;
    enum quality quality = ingest_take_held_stack(ingest);
    return kept_stack_create(&ingest->stack, lacks_pointer ? QUALITY_CUT_NO_FRAME_POINTER : quality);
}

static bool maps_musl(const address_space *space)
{
    VECTOR_EACH (mapping, space) {
        const char *path = code_module_of(mapping->module)->path;
        if (strstr(path, "/ld-musl-") || strstr(path, "-musl/libc.so"))
            return true;
    }
    return false;
}

void states_explain(struct thread_states *states, struct wait_cause cause, struct wait_story *story)
{
    const address_space *space = &states->thread->process->space;
    if (states->mappings_seen != space->count)
        states->uses_musl = maps_musl(space);
    states->mappings_seen = space->count;
    cause.uses_musl = states->uses_musl;
    story->reason = (uint8_t)wait_reason_of(&cause, states->thread->tid);
    story->lock = wait_futex_of(&cause);
}

static uint32_t read_holder(struct ingest *ingest, struct task_thread *thread, const struct wait_story *story)
{
    const struct task_thread *holder =
        story->reason == REASON_LOCK ? lock_holder(&ingest->tasks, thread, story->lock) : NULL;
    return holder ? holder->number : 0;
}

// For a thread whose system call is not to be had, or that is in none.
static enum task_sighting read_status(uint32_t tid, struct wait_cause *cause)
{
    struct task_status status;
    if (!task_read_status(tid, NULL, &status) || status.state == 'Z' || status.state == 'X')
        return TASK_GONE;
    cause->is_stopped = status.state == 'T' || status.state == 't';
    return status.state == 'R' ? TASK_RUNNING : TASK_BLOCKED;
}

static enum task_sighting read_story(struct ingest *ingest, struct task_thread *thread,
                                     struct wait_story *story, int64_t now)
{
    struct task_wait wait = {0};
    enum task_sighting sighting = task_read_wait(thread->tid, &wait);
    if (sighting == TASK_RUNNING || sighting == TASK_GONE)
        return sighting;
    bool is_refused = sighting == TASK_REFUSED;
    struct wait_cause cause = {.call = is_refused ? UNKNOWN_CALL : wait.call,
                               .is_kernel_thread = !is_refused && !wait.pc};
    if (!wait.pc || wait.call < 0)
        sighting = read_status(thread->tid, &cause);
    if (sighting != TASK_BLOCKED)
        return sighting;
    if (is_refused && !ingest->waits.has_told_of_refusal)
        is_memory_refused(ingest, thread->tid);
    // No 64-bit program has its stack and its code so low.
    cause.is_foreign = wait.pc && (wait.pc | wait.sp) <= UINT32_MAX && wait.pc > INT32_MAX;
    memcpy(cause.arguments, wait.arguments, sizeof cause.arguments);
    char function[KERNEL_FUNCTION_SIZE];
    if (!cause.is_kernel_thread && wait_needs_kernel_function(&cause)) {
        task_read_kernel_function(thread->tid, function);
        cause.kernel_function = function;
    }
    *story = (struct wait_story){.excuse = QUALITY_WAIT_NOT_READ};
    states_explain(thread->states, cause, story);
    story->holder = read_holder(ingest, thread, story);
    if (wait.pc && !cause.is_foreign)
        story->stack = read_stack(ingest, thread, &wait, now);
    return TASK_BLOCKED;
}

// Only a thread that has not been seen to run can have been blocked since before its spell.
static uint32_t read_earlier(struct ingest *ingest, const struct thread_states *states, int64_t now)
{
    if (!states->spell.is_in_sight && states->has_left_a_spell)
        return 0;
    int64_t asleep = task_time_asleep(states->thread->tid, &ingest->waits.scheduler_clocks);
    return (uint32_t)MIN(MAX((asleep - (now - states->spell.start)) / MILLISECOND, 1), UINT32_MAX);
}

void states_read_wait(struct ingest *ingest, struct thread_states *states)
{
    struct wait_reading *reading = &states->reading;
    wait_story_clear(&reading->story);
    *reading = (struct wait_reading){.began = clock_now(), .spell_start = states->spell.start};
    reading->sighting = read_story(ingest, states->thread, &reading->story, reading->began);
    if (reading->sighting == TASK_BLOCKED)
        reading->story.earlier = read_earlier(ingest, states, reading->began);
    reading->ended = clock_now();
    states_activate(&ingest->waits, states);
}

// A thread that is stopped in the middle of a call still shows that call. All of a process stops together.
static bool is_stopped(struct waits *waits, const struct thread_states *states, int64_t now)
{
    uint32_t pid = states->thread->process->pid;
    if (waits->unstopped.pid == pid && waits->unstopped.time > states->spell.start)
        return false;
    char function[KERNEL_FUNCTION_SIZE];
    task_read_kernel_function(states->thread->tid, function);
    if (wait_reason_of(&(struct wait_cause){.call = UNKNOWN_CALL, .kernel_function = function}, 0) ==
        REASON_STOPPED)
        return true;
    waits->unstopped.pid = pid;
    waits->unstopped.time = now;
    return false;
}

void states_check_wait(struct ingest *ingest, struct thread_states *states)
{
    struct wait_reading *reading = &states->reading;
    const struct spell *spell = &states->spell;
    wait_story_clear(&reading->story);
    *reading = (struct wait_reading){.began = clock_now(), .is_check = true};
    reading->story.holder = read_holder(ingest, states->thread, &spell->story);
    if (!spell->check_time && ingest->waits.source != STATES_FROM_WAKEUPS &&
        is_stopped(&ingest->waits, states, reading->began))
        reading->story.reason = REASON_STOPPED;
    reading->ended = clock_now();
}

static void use_check(struct spell *spell, const struct wait_reading *reading)
{
    struct wait_story *story = &spell->story;
    if (reading->story.reason == REASON_STOPPED) {
        story->reason = REASON_STOPPED;
        story->lock = story->holder = 0;
        spell->is_passed_on = false;
    } else if (reading->story.holder) {
        spell->is_passed_on &= story->holder == reading->story.holder;
        story->holder = reading->story.holder;
        spell->holder_time = reading->ended;
    }
}

static void use_story(struct waits *waits, struct thread_states *states, struct wait_reading *reading)
{
    struct spell *spell = &states->spell;
    if (spell->is_described)
        return;
    states_leave_line(waits, states);
    struct wait_story story = reading->story;
    reading->story = (struct wait_story){0};
    story.waker = spell->story.waker;
    story.waker_kind = spell->story.waker_kind;
    story.waker_stack = spell->story.waker_stack;
    kept_stack_release(spell->story.stack);
    spell->story = story;
    spell->state = STATE_BLOCKED;
    spell->holder_time = reading->ended;
    spell->is_described = true;
    spell->is_in_sight = spell->is_passed_on = false;
}

static void use_reading(struct ingest *ingest, struct thread_states *states)
{
    struct wait_reading *reading = &states->reading;
    struct spell *spell = &states->spell;
    if (spell->start > reading->began || (spell->state != STATE_BLOCKED && !spell->is_in_sight))
        return;
    // A later wait may be in code whose mapping had not been heard of.
    const struct kept_stack *stack = reading->story.stack;
    if (spell->start != reading->spell_start && stack && stack->quality != QUALITY_EXACT)
        return;
    if (reading->is_check) {
        use_check(spell, reading);
    } else if (reading->sighting == TASK_BLOCKED) {
        use_story(&ingest->waits, states, reading);
    } else if (reading->sighting == TASK_GONE) { // out of sight, or just before it was watched
        states_lose(ingest, states, spell->start);
        states_end(ingest, states, spell->start + 1);
    } else if (spell->is_in_sight) {
        spell->was_seen_runnable = true;
    } else if (ingest->waits.source == STATES_FROM_SWITCHES && !ingest->expects_absences) {
        spell->woken = reading->ended;
        spell->is_wakeup_late = true;
        spell->is_passed_on = false;
    }
}

void states_read_delays(struct thread_states *states)
{
    struct delay_account *account = &states->delays;
    account->began = clock_now();
    account->is_gone = !task_read_times(states->thread->tid, NULL, &account->read);
    account->ended = clock_now();
    account->is_blurred = false;
}

// The scheduler counts a turn a moment before the switch in is told, which is what `is_news` allows for.
static bool has_run_unseen(struct thread_states *states, bool is_news)
{
    struct delay_account *account = &states->delays;
    if (account->has_turns && (account->is_gone ? !is_news : account->read.turns > account->turns + is_news))
        return true;
    if (!account->has_turns && !account->is_blurred && !account->is_gone) {
        account->has_turns = true;
        account->turns = account->read.turns;
    }
    account->sound_until = account->began;
    account->has_long_wait = false;
    return false;
}

static void use_delays(struct ingest *ingest, struct thread_states *states, bool is_news)
{
    struct delay_account *account = &states->delays;
    if (ingest->expects_absences && has_run_unseen(states, is_news)) {
        bool is_gone = account->is_gone;
        span_queue_doubt(&states->queue, account->sound_until);
        states_lose(ingest, states,
                    states->spell.state == STATE_RUNNING ? states->last_run : account->sound_until);
        if (is_gone)
            states_end(ingest, states, states->spell.start + 1);
        return;
    }
    uint32_t measured = account->wakeups;
    if (!account->is_gone) {
        int64_t delay = account->has_start ? account->read.queued - account->explained : 0;
        if (account->wakeups)
            account->usual_delay = MAX(delay, 0) / account->wakeups;
        // A preemption that ended during the reading is in the next one.
        account->is_in_debt = delay < 0 && !account->is_in_debt;
        account->explained = account->read.queued - (account->is_in_debt ? delay : 0);
        account->has_start = true;
        account->wakeups = account->preemptions = 0;
    }
    states_flush(ingest, states);
    if (measured < FEWEST_FOR_A_FORECAST)
        account->usual_delay = 0;
}

void states_settle(struct ingest *ingest, struct thread_states *states, int64_t time, bool is_news)
{
    struct delay_account *account = &states->delays;
    if (account->ended && time > account->ended) {
        account->ended = 0;
        use_delays(ingest, states, is_news);
    }
    account->is_blurred |= is_news && time >= account->began;

    struct wait_reading *reading = &states->reading;
    bool is_over = time > reading->ended;
    if (!reading->ended || !(is_over || (is_news && time >= reading->began)))
        return;
    if (is_over && !states->has_ended)
        use_reading(ingest, states);
    wait_story_clear(&reading->story);
    reading->ended = 0;
}

bool ingest_look_at_wait(struct ingest *ingest, struct event_origin origin)
{
    struct task_thread *thread = tasks_find_thread(&ingest->tasks, origin.tid);
    struct thread_states *states = thread ? thread->states : NULL;
    struct task_times before, after;
    if (!states || states->has_ended || states->spell.state != STATE_BLOCKED ||
        !task_read_times(origin.tid, NULL, &before))
        return false;
    states_read_wait(ingest, states);
    struct wait_reading *reading = &states->reading;
    bool is_sound = reading->sighting == TASK_BLOCKED && task_read_times(origin.tid, NULL, &after) &&
                    after.turns == before.turns && after.cpu == before.cpu;
    if (is_sound) {
        states->spell.is_described = false;
        use_story(&ingest->waits, states, reading);
    }
    wait_story_clear(&reading->story);
    reading->ended = 0;
    return is_sound;
}

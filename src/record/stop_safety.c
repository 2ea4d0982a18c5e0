#include "record/stop_safety.h"

#include "os/call_repair.h"
#include "os/clock.h"
#include "os/process_list.h"
#include "os/short_call.h"
#include "record/debuggers.h"

#include <signal.h>

#define PARENTHOOD SECOND // a thread that has had children may fork again at any moment

// The event loops of these runtimes wait again after EINTR, and their programs never see it.
static bool hides_interruptions(const char *name)
{
    static const char *const beginnings[] = {"node", "python", "java", "tokio-"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

// What is known of a process's program is forgotten when it runs another.
static struct program_facts *facts_of(const struct member *member)
{
    struct member_process *process = member->process;
    if (process->program.stack_start != member->program)
        process->program = (struct program_facts){.stack_start = member->program};
    return &process->program;
}

void stop_safety_note_harm(struct member *member)
{
    member->unsafe_program = member->program;
}

void stop_safety_note_sleep(struct member *member)
{
    struct member_process *process = member->process;
    struct task_wait wait;
    enum task_sighting sighting = task_read_wait(member->tid, &wait);
    member->has_run |= sighting == TASK_RUNNING; // so that it is looked at again
    if (sighting != TASK_BLOCKED)
        return;
    if (short_call_is_beyond_reach(member->tid, &wait))
        stop_safety_note_harm(member);
    if (!call_is_fragile(wait.call) || member->fragile_program == member->program)
        return;
    // Some of these calls let more signals in while they wait.
    struct task_status status;
    if (!task_read_status(member->tid, &member->files, &status))
        return;
    member->fragile_program = member->program;
    AUTO_FREE char *program = process_executable_name(member->tid, false);
    bool is_like_go =
        status.caught & signal_bit(SIGSTKFLT); // whose runtime takes every signal, on any thread
    if (!is_like_go && !hides_interruptions(member->name) && !(program && hides_interruptions(program)))
        facts_of(member)->waking_signals[member->tid == process->pid] |= ~status.blocked;
}

// A signal for the process is dropped if it would be ignored, but not if the thread that it is addressed to
// has a tracer. While that thread stands, the kernel wakes another for it, whose call then fails out of
// wick's reach. SIGCHLD is addressed to the thread that forked, and other signals to the first.
static bool may_wake_another(struct member *member, const struct task_status *status, int64_t now)
{
    struct member_process *process = member->process;
    bool is_first = member->tid == process->pid;
    const uint64_t *waking = facts_of(member)->waking_signals;
    uint64_t risky = (waking[false] | (is_first ? 0 : waking[true])) & ~status->caught & ~status->blocked;
    if (process->threads.count == 1 || !risky)
        return false;
    // The kernel sends the first two to the thread that causes them, and an ignored SIGCHLD not at all.
    uint64_t never_shared = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ) | signal_bit(SIGCHLD);
    if (is_first && risky & (signal_bit(SIGWINCH) | signal_bit(SIGURG) | (status->ignored & ~never_shared)))
        return true;
    if (!(risky & ~status->ignored & signal_bit(SIGCHLD)))
        return false;
    if (now >= member->parent_until && task_has_children(member->tid))
        member->parent_until = now + PARENTHOOD;
    return now < member->parent_until;
}

// The thread that exits cannot begin the check while it is being stopped, but any other thread can be caught
// out by it, and its memory then counts as leaked. Nearly always it is the first thread that exits.
static bool may_spoil_leak_check(const struct member *member)
{
    if (member->tid == member->process->pid) // which may not have set up the runtime yet
        return false;
    struct program_facts *facts = facts_of(member);
    if (!facts->is_examined)
        facts->checks_for_leaks = checks_for_leaks(member->tid);
    facts->is_examined = true;
    return facts->checks_for_leaks;
}

bool stop_is_unsafe(struct member *member, const struct task_status *status, int64_t now)
{
    const struct member_process *process = member->process;
    bool is_32_bit_or_privileged = member->program <= UINT32_MAX;
    return status->tracer || process->debugger || process->hidden_children || process->counts_as_hidden ||
           is_32_bit_or_privileged || member->is_kernel_worker || member->unsafe_program == member->program ||
           may_spoil_leak_check(member) || may_wake_another(member, status, now);
}

static bool has_unknown_hidden_child(const struct family *family, const struct member *member)
{
    u32_vector children = {0};
    process_list_thread_children(member->tid, &children);
    bool has_one = false;
    struct task_identity identity;
    VECTOR_EACH (child, &children)
        has_one |=
            !family_find(family, *child) && task_read_identity(*child, NULL, &identity) && identity.is_hidden;
    VECTOR_FREE(&children);
    return has_one;
}

// Such a child may be newer than the family's last look, or may have had its id and nothing else by then.
bool stop_meets_new_tracer(struct family *family, const struct member *member)
{
    if (task_newest_id(&family->newest_id_file) == family->newest_id)
        return family->newcomers.count && has_unknown_hidden_child(family, member);
    return member->process->program.checks_for_leaks || has_unknown_hidden_child(family, member);
}

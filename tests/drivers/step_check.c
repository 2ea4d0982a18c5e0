// Single-steps a program, and at every instruction compares the walker's stack with the true one, which it
// keeps by watching calls and returns. Stepping starts when the program raises SIGSTOP, or with --all at
// once. Usage: step_check [--all] PROGRAM [ARGUMENT...] Prints a line for each stack that is wrong or not
// whole, and then the counts.
#include "ingest/address_space.h"
#include "ingest/modules.h"
#include "ingest/stack_walker.h"
#include "os/clock.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_INSTRUCTION = 15, COPY_SIZE = 16384, MOST_LINES = 40 };

struct call {
    uint64_t pc, sp; // where the caller goes on
    bool is_interrupted;
};

struct stepped {
    pid_t tid;
    VECTOR(struct call) calls; // outermost first
    struct user_regs_struct last;
    bool has_last, enters_handler;
};

static struct modules modules;
static address_space space;
static struct file_root *root;
static struct stack_walker walker;
static VECTOR(struct stepped) threads;
static VECTOR(struct unwind_frame) walked;
static uint64_t steps, wrong, partial;

static void add_mapping(void *pid, const struct process_mapping *mapping)
{
    address_space_add(&space, modules_map(&modules, (uint32_t) * (pid_t *)pid, &root, clock_now(), mapping));
}

static uint64_t word_at(pid_t tid, uint64_t address)
{
    uint64_t word = 0;
    process_read((uint32_t)tid, address, &word, sizeof word);
    return word;
}

// The thread stands still, so a stack that goes past one copy can simply be read on.
static enum unwind_end walk_thread(pid_t tid, const struct user_regs_struct *r)
{
    static uint8_t copy[COPY_SIZE];
    const uint64_t registers[CFI_REGISTER_COUNT] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                                    r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                                    r->r12, r->r13, r->r14, r->r15, r->rip};
    struct unwind_state state = unwind_state_of(walker.cpu, registers);
    for (walked.count = 0;; walked.count--) {
        struct unwind_memory memory = {
            state.sp, {copy, process_read((uint32_t)tid, state.sp, copy, sizeof copy)}, NULL};
        struct stack_walk walk = stack_walker_walk(&walker, address_space_view(&space), memory, state,
                                                   state.pc == r->rip ? registers : NULL);
        for (size_t i = 0; i < walk.frames.count; i++)
            VECTOR_PUSH(&walked, walk.frames.items[i]);
        if (walk.end != UNWIND_NEEDS_MEMORY || walk.frames.count < 2)
            return walk.end;
        state = walk.last;
    }
}

static void follow_calls(struct stepped *thread, const struct user_regs_struct *now)
{
    uint64_t top = word_at(thread->tid, now->rsp);
    if (thread->enters_handler) {
        VECTOR_PUSH(&thread->calls, {thread->last.rip, thread->last.rsp, true});
        VECTOR_PUSH(&thread->calls, {top, now->rsp + 8, false});
    } else if (now->rsp == thread->last.rsp - 8 && top - thread->last.rip - 1 < LONGEST_INSTRUCTION &&
               top != now->rip) {
        VECTOR_PUSH(&thread->calls, {top, now->rsp + 8, false});
    } else if (thread->calls.count && VECTOR_LAST(&thread->calls).pc == now->rip &&
               VECTOR_LAST(&thread->calls).sp == now->rsp) {
        thread->calls.count--;
    }
}

static void check(const struct stepped *thread, enum unwind_end end)
{
    size_t true_count = thread->calls.count + 1;
    bool is_right = end == UNWIND_WHOLE ? walked.count == true_count : walked.count <= true_count;
    for (size_t i = 1; is_right && i < walked.count; i++)
        is_right = walked.items[i].pc == thread->calls.items[thread->calls.count - i].pc;
    steps++;
    wrong += !is_right;
    partial += is_right && end != UNWIND_WHOLE;
    if ((!is_right || end != UNWIND_WHOLE) && walked.count && wrong + partial <= MOST_LINES)
        printf("%s at %s+0x%" PRIx64 ": %zu frames of %zu, end %d\n", is_right ? "partial" : "wrong",
               code_module_of(walked.items->module)->name, walked.items->offset, walked.count, true_count,
               end);
}

static void inspect(struct stepped *thread)
{
    struct user_regs_struct now;
    if (ptrace(PTRACE_GETREGS, thread->tid, NULL, &now) != 0)
        return;
    if (!thread->has_last || (int64_t)now.orig_rax >= 0)
        process_visit_mappings((uint32_t)thread->tid, add_mapping, &thread->tid);
    enum unwind_end end = walk_thread(thread->tid, &now);
    if (thread->has_last)
        follow_calls(thread, &now);
    else if (thread == threads.items) // the calls made before stepping began are proved by their returns
        for (size_t i = walked.count; i-- > 1;)
            VECTOR_PUSH(&thread->calls, {walked.items[i].pc, walked.items[i].sp, false});
    check(thread, end);
    thread->last = now;
    thread->has_last = true;
    thread->enters_handler = false;
}

static struct stepped *thread_of(pid_t tid)
{
    VECTOR_EACH (thread, &threads)
        if (thread->tid == tid)
            return thread;
    VECTOR_PUSH(&threads, {.tid = tid});
    return &VECTOR_LAST(&threads);
}

int main(int argc, char **argv)
{
    bool from_the_start = argc > 1 && strcmp(argv[1], "--all") == 0;
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[1 + from_the_start], argv + 1 + from_the_start);
        _exit(127);
    }
    int status;
    waitpid(pid, &status, 0);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    if (!from_the_start) {
        ptrace(PTRACE_CONT, pid, NULL, NULL);
        waitpid(pid, &status, 0);
    }
    modules_init(&modules);
    stack_walker_init(&walker, UNWIND_HOST_CPU);

    for (pid_t tid = pid; tid > 0 && (tid != pid || WIFSTOPPED(status)); tid = waitpid(-1, &status, __WALL)) {
        if (!WIFSTOPPED(status))
            continue;
        struct stepped *thread = thread_of(tid);
        long signal = WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
        if (signal)
            thread->enters_handler = true;
        else
            inspect(thread);
        ptrace(PTRACE_SINGLESTEP, tid, NULL, signal);
    }
    printf("steps %" PRIu64 " wrong %" PRIu64 " partial %" PRIu64 " threads %zu\n", steps, wrong, partial,
           threads.count);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

#include "os/call_repair.h"

#include "base/memory.h"
#include "os/detour.h"
#include "os/task_state.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/major.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

// Results that only the kernel sees: it starts the call again, in the second case unless a handler runs.
enum { RESTART_ALWAYS = 513, RESTART_WITHOUT_HANDLER = 514 };
enum { LARGEST_TRANSFER = 0x7ffff000, NONE = -1 };

enum shape { PLAIN, VECTOR, MESSAGE }; // a buffer and a size; an array of those and a count; a msghdr
enum flow { TAKES, GIVES, RECEIVES, COPIES, DRAWS };

// The calls that a signal cuts short. The numbers are positions among the arguments.
static const struct transfer {
    uint64_t call;
    enum shape shape;
    enum flow flow;
    int file, buffer, size, flags;
} transfers[] = {
    {SYS_read, PLAIN, TAKES, 0, 1, 2, NONE},         {SYS_pread64, PLAIN, TAKES, 0, 1, 2, NONE},
    {SYS_readv, VECTOR, TAKES, 0, 1, 2, NONE},       {SYS_preadv, VECTOR, TAKES, 0, 1, 2, NONE},
    {SYS_write, PLAIN, GIVES, 0, 1, 2, NONE},        {SYS_writev, VECTOR, GIVES, 0, 1, 2, NONE},
    {SYS_sendto, PLAIN, GIVES, 0, 1, 2, 3},          {SYS_sendmsg, MESSAGE, GIVES, 0, 1, NONE, 2},
    {SYS_recvfrom, PLAIN, RECEIVES, 0, 1, 2, 3},     {SYS_recvmsg, MESSAGE, RECEIVES, 0, 1, NONE, 2},
    {SYS_sendfile, PLAIN, COPIES, 0, NONE, 3, NONE}, {SYS_copy_file_range, PLAIN, COPIES, 2, NONE, 4, NONE},
    {SYS_getrandom, PLAIN, DRAWS, NONE, 0, 1, NONE},
};

static bool is_among(long number, const long *calls)
{
    while (*calls != NONE && *calls != number)
        calls++;
    return *calls != NONE;
}

bool call_is_fragile(long number)
{
    static const long waits[] = {SYS_epoll_wait,      SYS_epoll_pwait,    SYS_epoll_pwait2,
                                 SYS_semop,           SYS_semtimedop,     SYS_io_getevents,
                                 SYS_rt_sigtimedwait, SYS_io_uring_enter, NONE};
    return is_among(number, waits);
}

bool call_has_timed_out(const struct tracee_stop *stop)
{
    static const long waits[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_poll, SYS_ppoll, SYS_select,
                                 SYS_pselect6,  SYS_restart_syscall, NONE};
    long number = (long)stop->registers.orig_rax, result = (long)stop->registers.rax;
    return result == -ETIMEDOUT ||
           ((!result || result == -EAGAIN) && (is_among(number, waits) || call_is_fragile(number)));
}

static bool is_blocking(uint32_t tid, int fd)
{
    char name[32], text[128];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    task_read_file(tid, name, text, sizeof text);
    const char *flags = strstr(text, "flags:");
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

// /dev/zero, /dev/full, /dev/random and /dev/urandom.
static bool is_endless(const struct stat *file)
{
    unsigned number = minor(file->st_rdev);
    return S_ISCHR(file->st_mode) && major(file->st_rdev) == MEM_MAJOR &&
           (number == 5 || (number >= 7 && number <= 9));
}

static bool is_terminal(const struct stat *file)
{
    unsigned kind = major(file->st_rdev);
    return S_ISCHR(file->st_mode) && (kind == TTY_MAJOR || kind == TTYAUX_MAJOR ||
                                      kind - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT);
}

// Whether the call, left alone, goes on until it has moved everything. Others are short by nature, and to go
// on with one might wait for ever.
static bool moves_everything(uint32_t tid, const struct transfer *transfer, const uint64_t *arguments)
{
    if (transfer->flow == DRAWS)
        return true;
    uint64_t flags = transfer->flags == NONE ? 0 : arguments[transfer->flags];
    if (flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN | MSG_ZEROCOPY) ||
        (transfer->flow == RECEIVES && !(flags & MSG_WAITALL)))
        return false;
    int fd = (int)arguments[transfer->file];
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/fd/%d", tid, fd);
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    switch (transfer->flow) {
    case TAKES:
        return is_endless(&file);
    case GIVES:
        return is_endless(&file) ||
               ((S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || is_terminal(&file)) &&
                is_blocking(tid, fd));
    case RECEIVES:
        return is_stream_socket(path) && is_blocking(tid, fd);
    default:
        return S_ISREG(file.st_mode) || (S_ISSOCK(file.st_mode) && is_blocking(tid, fd));
    }
}

static void *as_pointer(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): it is the other process's
}

// The first call finishes the piece that was cut, and the second takes the later ones from the program's own
// array. Returns false if nothing is left.
static bool plan_pieces(uint32_t tid, enum shape shape, uint64_t done, uint64_t data, struct detour *detour)
{
    uint64_t *arguments = detour->arguments;
    struct msghdr whole = {.msg_iov = as_pointer(arguments[1]), .msg_iovlen = arguments[2]};
    struct iovec pieces[IOV_MAX];
    if (shape == MESSAGE && process_read(tid, arguments[1], &whole, sizeof whole) != sizeof whole)
        return false;
    uint64_t array = (uintptr_t)whole.msg_iov;
    size_t count =
        process_read(tid, array, pieces, MIN(whole.msg_iovlen, IOV_MAX) * sizeof *pieces) / sizeof *pieces;
    size_t cut = 0;
    for (; cut < count && done >= pieces[cut].iov_len; cut++)
        done -= pieces[cut].iov_len;
    if (cut == count)
        return false;
    detour->first_result = pieces[cut].iov_len - done;
    detour->data.piece =
        (struct iovec){as_pointer((uintptr_t)pieces[cut].iov_base + done), detour->first_result};
    uint64_t piece = data + offsetof(struct detour_data, piece), later = array + (cut + 1) * sizeof *pieces;
    size_t later_count = count - cut - 1;
    detour->has_second = later_count;
    if (shape == VECTOR) {
        arguments[1] = piece;
        arguments[2] = 1;
        detour->second_arguments[0] = later;
        detour->second_arguments[1] = later_count;
        return true;
    }
    // The address and the control data went with the first bytes.
    detour->data.messages[0] = (struct msghdr){.msg_iov = as_pointer(piece), .msg_iovlen = 1};
    detour->data.messages[1] = (struct msghdr){.msg_iov = as_pointer(later), .msg_iovlen = later_count};
    arguments[1] = data + offsetof(struct detour_data, messages);
    detour->second_arguments[0] = arguments[1] + sizeof whole;
    detour->second_arguments[1] = arguments[2];
    // Descriptors that come with later bytes would be thrown away.
    return detour->number != SYS_recvmsg || !whole.msg_control;
}

static bool plan_rest(const struct transfer *transfer, uint64_t done, struct detour *detour)
{
    uint64_t wanted = MIN(detour->arguments[transfer->size], LARGEST_TRANSFER);
    detour->arguments[transfer->size] = wanted - done;
    if (transfer->buffer != NONE)
        detour->arguments[transfer->buffer] += done;
    return done < wanted;
}

// A handler would have cut the call short without wick too, and the program may count on that.
static bool handler_will_run(const struct tracee_stop *stop)
{
    struct task_status status;
    return task_read_status(stop->tid, NULL, &status) &&
           (status.pending | signal_bit(stop->signal)) & ~status.blocked & status.caught;
}

// `int $0x80` numbers the calls otherwise.
static bool follows_syscall(uint32_t tid, uint64_t address)
{
    char code[2];
    return process_read(tid, address - sizeof code, code, sizeof code) == sizeof code &&
           memcmp(code, "\x0f\x05", sizeof code) == 0;
}

static enum repair continue_transfer(const struct tracee_stop *stop, const struct user_regs_struct *now)
{
    const struct user_regs_struct *own = &stop->registers;
    const struct transfer *transfer = transfers;
    while (transfer->call != own->orig_rax)
        if (++transfer == transfers + COUNT_OF(transfers))
            return REPAIR_NOT_NEEDED;
    const uint64_t arguments[] = {own->rdi, own->rsi, own->rdx, own->r10, own->r8};
    struct detour detour = {.number = transfer->call};
    memcpy(detour.arguments, arguments, sizeof arguments);
    bool is_short = own->rax < LARGEST_TRANSFER &&
                    (transfer->shape == PLAIN ? plan_rest(transfer, own->rax, &detour)
                                              : plan_pieces(stop->tid, transfer->shape, own->rax,
                                                            detour_data_address(now, own), &detour));
    if (!is_short || !moves_everything(stop->tid, transfer, arguments) ||
        !follows_syscall(stop->tid, own->rip) || handler_will_run(stop))
        return REPAIR_NOT_NEEDED;
    return detour_begin(stop->tid, now, own, &detour) ? REPAIR_CONTINUED : REPAIR_FAILED;
}

static bool grants_privileges(const char *path, const struct stat *file)
{
    return file->st_mode & (S_ISUID | S_ISGID) || getxattr(path, "security.capability", NULL, 0) > 0;
}

// The new program has not run yet, and its arguments and environment lie at its stack pointer.
static enum repair exec_again(const struct tracee_stop *stop)
{
    static const char itself[] = "/proc/self/exe";
    const struct user_regs_struct *own = &stop->registers;
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/exe", stop->tid);
    struct stat file, named;
    if (stat(path, &file) != 0) // it may be run but not read, which shuts wick out
        return errno == EACCES ? REPAIR_FAILED : REPAIR_NOT_NEEDED;
    uint64_t count;
    if (!grants_privileges(path, &file) ||
        process_read(stop->tid, own->rsp, &count, sizeof count) != sizeof count)
        return REPAIR_NOT_NEEDED;
    uint64_t arguments = own->rsp + sizeof count, environment = arguments + (count + 1) * sizeof count;
    struct detour detour = {
        .number = SYS_execve,
        .arguments = {task_auxiliary_value(stop->tid, AT_EXECFN), arguments, environment}};

    // The name that it was run by does not serve if it was a script's, or a descriptor's.
    char name[PATH_MAX] = "";
    process_read(stop->tid, detour.arguments[0], name, sizeof name - 1);
    AUTO_FREE char *route =
        text_format("/proc/%" PRIu32 "/%s/%s", stop->tid, *name == '/' ? "root" : "cwd", name);
    if (stat(route, &named) != 0 || named.st_ino != file.st_ino || named.st_dev != file.st_dev) {
        memcpy(&detour.data, itself, sizeof itself);
        detour.arguments[0] = detour_data_address(own, own);
    }
    struct user_regs_struct fresh = *own;
    fresh.rax = 0;
    return detour_begin(stop->tid, own, &fresh, &detour) ? REPAIR_EXECED : REPAIR_FAILED;
}

static enum repair restart(uint32_t tid, long how)
{
    ptrace(PTRACE_POKEUSER, (pid_t)tid, offsetof(struct user_regs_struct, rax), -how);
    return REPAIR_RESTARTED;
}

enum repair call_repair(struct tracee_stop *stop)
{
    if (stop->kind != TRACEE_STOPPED)
        return stop->kind == TRACEE_EXECED ? exec_again(stop) : REPAIR_NOT_NEEDED;
    const struct user_regs_struct now = stop->registers;
    int64_t result = (int64_t)now.rax;
    bool is_in_call = stop_is_in_call(stop);
    if (detour_see_through(stop->tid, &stop->registers) == DETOUR_BETWEEN_CALLS)
        stop->registers = (struct user_regs_struct){0};
    else if (is_in_call && result > 0)
        return continue_transfer(stop, &now);
    else if (is_in_call && result == -EINTR && now.orig_rax != SYS_close) // which has closed all the same
        return restart(stop->tid, RESTART_WITHOUT_HANDLER);
    else if (now.orig_rax == SYS_ptrace && now.rdi == PTRACE_TRACEME && result == -EPERM)
        return restart(stop->tid, RESTART_ALWAYS);
    return REPAIR_NOT_NEEDED;
}

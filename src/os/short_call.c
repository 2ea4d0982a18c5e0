#include "os/short_call.h"

#include "base/memory.h"
#include "os/old_calls.h"
#include "os/task_state.h"
#include "os/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/major.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

enum { LARGEST_TRANSFER = 0x7ffff000, NONE = -1 };
enum { RING_WAITS = 1, RING_IS_REGISTERED = 16 }; // flags of io_uring_enter

// A buffer and a size; an array of those and a count; a msghdr; an array of mmsghdr and a count.
enum shape { PLAIN, VECTOR, MESSAGE, MESSAGES };
enum flow { TAKES, GIVES, RECEIVES, COPIES, SPLICES, FILLS };

// The numbers are positions among the arguments.
static const struct transfer {
    uint64_t call;
    enum shape shape;
    enum flow flow;
    int file, buffer, size, flags;
} transfers[] = {
    {SYS_read, PLAIN, TAKES, 0, 1, 2, NONE},         {SYS_pread64, PLAIN, TAKES, 0, 1, 2, NONE},
    {SYS_readv, VECTOR, TAKES, 0, 1, 2, NONE},       {SYS_preadv, VECTOR, TAKES, 0, 1, 2, NONE},
    {SYS_preadv2, VECTOR, TAKES, 0, 1, 2, NONE},     {SYS_write, PLAIN, GIVES, 0, 1, 2, NONE},
    {SYS_pwrite64, PLAIN, GIVES, 0, 1, 2, NONE},     {SYS_writev, VECTOR, GIVES, 0, 1, 2, NONE},
    {SYS_pwritev, VECTOR, GIVES, 0, 1, 2, NONE},     {SYS_pwritev2, VECTOR, GIVES, 0, 1, 2, NONE},
    {SYS_sendto, PLAIN, GIVES, 0, 1, 2, 3},          {SYS_sendmsg, MESSAGE, GIVES, 0, 1, NONE, 2},
    {SYS_sendmmsg, MESSAGES, GIVES, 0, 1, 2, 3},     {SYS_recvfrom, PLAIN, RECEIVES, 0, 1, 2, 3},
    {SYS_recvmsg, MESSAGE, RECEIVES, 0, 1, NONE, 2}, {SYS_recvmmsg, MESSAGES, RECEIVES, 0, 1, 2, 3},
    {SYS_sendfile, PLAIN, COPIES, 0, NONE, 3, NONE}, {SYS_copy_file_range, PLAIN, COPIES, 2, NONE, 4, NONE},
    {SYS_splice, PLAIN, SPLICES, 2, NONE, 4, NONE},  {SYS_getrandom, PLAIN, FILLS, NONE, 0, 1, NONE},
    {SYS_getdents, PLAIN, FILLS, NONE, 1, 2, NONE},  {SYS_getdents64, PLAIN, FILLS, NONE, 1, 2, NONE},
};

static const struct transfer *find_transfer(uint64_t call)
{
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (transfers[i].call == call)
            return &transfers[i];
    return NULL;
}

static void read_file_facts(uint32_t tid, int fd, char *text, size_t room)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    task_read_file(tid, name, text, room);
}

static bool is_blocking(uint32_t tid, int fd)
{
    char text[128];
    read_file_facts(tid, fd, text, sizeof text);
    const char *flags = strstr(text, "flags:");
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

enum file_kind { OTHER, REGULAR, PIPE, SOCKET, ENDLESS, TERMINAL, TERMINAL_MASTER };

static enum file_kind kind_of_device(unsigned family, unsigned number)
{
    if (family == MEM_MAJOR) // /dev/zero, /dev/full, /dev/random and /dev/urandom
        return number == 5 || (number >= 7 && number <= 9) ? ENDLESS : OTHER;
    if (family == TTYAUX_MAJOR && number == 2)
        return TERMINAL_MASTER;
    enum { ACM_MAJOR = 166, USB_SERIAL_MAJOR = 188 };
    return family == TTY_MAJOR || family == TTYAUX_MAJOR || family == ACM_MAJOR ||
                   family == USB_SERIAL_MAJOR || family - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT
               ? TERMINAL
               : OTHER;
}

static enum file_kind kind_of_file(uint32_t tid, int fd)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/fd/%d", tid, fd);
    struct statx file; // without asking a file server, which the stopped thread itself may be
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
        return OTHER;
    if (S_ISCHR(file.stx_mode))
        return kind_of_device(file.stx_rdev_major, file.stx_rdev_minor);
    return S_ISREG(file.stx_mode) || S_ISBLK(file.stx_mode) ? REGULAR
           : S_ISFIFO(file.stx_mode)                        ? PIPE
           : S_ISSOCK(file.stx_mode)                        ? SOCKET
                                                            : OTHER;
}

static bool is_listed_as_unix_stream(uint32_t tid, const char *socket_path)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/net/unix", tid);
    AUTO_FREE char *line = NULL;
    struct stat socket;
    FILE *list = stat(socket_path, &socket) == 0 ? fopen(path, "re") : NULL;
    unsigned long type = 0, inode = 0;
    for (size_t size = 0; list && inode != socket.st_ino && getline(&line, &size, list) > 0;)
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
        sscanf(line, "%*s %*s %*s %*s %lx %*s %lu", &type, &inode);
    if (list)
        fclose(list);
    return inode && inode == socket.st_ino && type == SOCK_STREAM;
}

static bool is_stream_socket(uint32_t tid, int fd)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/fd/%d", tid, fd);
    char protocol[32] = "";
    if (kind_of_file(tid, fd) == SOCKET)
        getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    // Before Linux 5.15, Unix sockets of every type have one name.
    return strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0 ||
           (strcmp(protocol, "UNIX") == 0 && is_listed_as_unix_stream(tid, path));
}

// To open a terminal anew could change its control lines, so the process's own descriptor is borrowed.
static bool read_terminal_modes(uint32_t tid, int fd, struct termios *modes)
{
    struct task_status status;
    int process = task_read_status(tid, NULL, &status) ? (int)syscall(SYS_pidfd_open, status.pid, 0) : -1;
    if (process < 0)
        return false;
    int terminal = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    close(process);
    if (terminal < 0)
        return false;
    bool is_read = tcgetattr(terminal, modes) == 0;
    close(terminal);
    return is_read;
}

// A raw terminal can be set to wait for several bytes. A timer between them cannot be picked up half-way.
static enum rest judge_terminal_read(uint32_t tid, int fd, enum shape shape, uint64_t *most)
{
    struct termios modes;
    if (!read_terminal_modes(tid, fd, &modes) || modes.c_lflag & ICANON || modes.c_cc[VMIN] <= 1 ||
        !is_blocking(tid, fd))
        return REST_NONE;
    *most = modes.c_cc[VMIN];
    return shape == PLAIN && !modes.c_cc[VTIME] ? REST_PLANNED : REST_BEYOND_REACH;
}

static enum rest judge_receiving(uint32_t tid, const struct transfer *transfer, const uint64_t *arguments)
{
    int fd = (int)arguments[transfer->file];
    uint64_t flags = arguments[transfer->flags];
    bool is_one_of_several = transfer->shape == MESSAGES;
    if (!(flags & MSG_WAITALL) && (!is_one_of_several || flags & MSG_WAITFORONE))
        return REST_NONE;
    if (!is_blocking(tid, fd))
        return REST_NONE;
    if (!(flags & MSG_WAITALL) || !is_stream_socket(tid, fd))
        return is_one_of_several && !(flags & MSG_WAITFORONE) ? REST_PLANNED : REST_NONE;
    // The kernel has overwritten the size of the room for control data, and more of it could come.
    struct msghdr message = {0};
    if (transfer->shape == MESSAGE)
        process_read(tid, arguments[transfer->buffer], &message, sizeof message);
    return is_one_of_several || message.msg_control || flags & MSG_PEEK ? REST_BEYOND_REACH : REST_PLANNED;
}

// Whether the call, left alone, goes on until it has moved everything or `*most`. Others are short by nature,
// and to go on with one might wait for ever.
static enum rest judge(uint32_t tid, const struct transfer *transfer, const uint64_t *arguments,
                       uint64_t *most)
{
    *most = transfer->shape == MESSAGES ? IOV_MAX : LARGEST_TRANSFER;
    if (transfer->flow == FILLS)
        return REST_PLANNED;
    uint64_t flags = transfer->flags == NONE ? 0 : arguments[transfer->flags];
    if (flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE))
        return REST_NONE;
    if (transfer->flow == RECEIVES)
        return judge_receiving(tid, transfer, arguments);
    int fd = (int)arguments[transfer->file];
    enum file_kind kind = kind_of_file(tid, fd);
    if (transfer->flow == TAKES && kind == TERMINAL)
        return judge_terminal_read(tid, fd, transfer->shape, most);
    if (kind == ENDLESS)
        return REST_PLANNED;
    if (transfer->flow == TAKES || kind == OTHER)
        return REST_NONE;
    // These look for signals between pieces even if they do not block.
    if (transfer->flow != GIVES || kind == TERMINAL || kind == TERMINAL_MASTER)
        return kind == PIPE || (kind == REGULAR && transfer->flow == SPLICES) ? REST_NONE : REST_PLANNED;
    if (kind == REGULAR || !is_blocking(tid, fd))
        return REST_NONE;
    // A second call would connect again, be acknowledged apart, or have to end a message of the first.
    return (flags & (MSG_FASTOPEN | MSG_ZEROCOPY) || transfer->shape == MESSAGES) && is_stream_socket(tid, fd)
               ? REST_BEYOND_REACH
               : REST_PLANNED;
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
    detour->data.piece =
        (struct iovec){as_pointer((uintptr_t)pieces[cut].iov_base + done), pieces[cut].iov_len - done};
    for (size_t i = 0; i < COUNT_OF(detour->cues); i++)
        detour->cues[i] = (int32_t)MIN(detour->data.piece.iov_len, INT32_MAX);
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
    return true;
}

static bool is_short_message(uint32_t tid, uint64_t address)
{
    struct mmsghdr message;
    return process_read(tid, address, &message, sizeof message) == sizeof message &&
           plan_pieces(tid, MESSAGE, message.msg_len, 0, &(struct detour){.arguments[1] = address});
}

// On most kernels a recvmmsg that was cut short leaves the cause in the socket, as the error of the next
// call. A first call for no messages takes that out.
static enum rest plan_clearing(uint32_t tid, struct detour *detour)
{
    struct timespec left; // which the kernel keeps up to date
    if (process_read(tid, detour->arguments[4], &left, sizeof left) == sizeof left && !left.tv_sec &&
        !left.tv_nsec)
        return REST_NONE;
    detour->has_second = true;
    detour->cues[0] = 0;
    detour->cues[1] = -RESTART_IF_ASKED;
    detour->cues[2] = -EINTR;
    detour->second_arguments[0] = detour->arguments[1];
    detour->second_arguments[1] = detour->arguments[2];
    detour->arguments[2] = 0;
    return REST_PLANNED;
}

static enum rest plan_transfer(uint32_t tid, const struct transfer *transfer, const struct registers *now,
                               const struct registers *own, struct detour *detour)
{
    uint64_t *arguments = detour->arguments, asked[COUNT_OF(detour->arguments)], done = own->result, most;
    memcpy(asked, arguments, sizeof asked);
    bool is_in_pieces = transfer->shape == VECTOR || transfer->shape == MESSAGE;
    if (is_in_pieces)
        detour->data_size = transfer->shape == VECTOR ? sizeof detour->data.piece : sizeof detour->data;
    bool may_be_short =
        is_in_pieces ? plan_pieces(tid, transfer->shape, done, detour_data_address(now, own, detour), detour)
                     : done < asked[transfer->size] || transfer->shape == MESSAGES;
    bool refuses_to_wait =
        (transfer->call == SYS_preadv2 || transfer->call == SYS_pwritev2) && asked[5] & RWF_NOWAIT;
    if (!done || !may_be_short || refuses_to_wait)
        return REST_NONE;
    enum rest rest = judge(tid, transfer, asked, &most);
    bool fills_each = transfer->flow == GIVES || rest == REST_BEYOND_REACH;
    if (rest != REST_NONE && transfer->shape == MESSAGES && fills_each &&
        is_short_message(tid, asked[transfer->buffer] + (done - 1) * sizeof(struct mmsghdr)))
        return REST_BEYOND_REACH;
    uint64_t wanted = is_in_pieces ? most : MIN(asked[transfer->size], most);
    if (done >= wanted)
        return REST_NONE;
    if (rest != REST_PLANNED || is_in_pieces)
        return rest;
    arguments[transfer->size] = wanted - done;
    if (transfer->buffer != NONE)
        arguments[transfer->buffer] += done * (transfer->shape == MESSAGES ? sizeof(struct mmsghdr) : 1);
    if (transfer->flow == SPLICES) // which, once it has moved something, does not wait for its pipe to refill
        arguments[5] |= SPLICE_F_NONBLOCK;
    return transfer->call == SYS_recvmmsg ? plan_clearing(tid, detour) : rest;
}

static enum rest plan_events(uint64_t done, uint64_t *arguments)
{
    enum { LEAST = 1, MOST, EVENTS };
    if (!done || done >= arguments[LEAST])
        return REST_NONE;
    arguments[LEAST] -= done;
    arguments[MOST] -= done;
    arguments[EVENTS] += done * sizeof(struct io_event);
    return REST_PLANNED;
}

// io_uring_enter returns how many requests it took, however its wait ended. The end of a timeout request ends
// the wait too, and must not be waited past. Its result is 0 or an error.
static enum rest plan_ring(uint32_t tid, uint64_t done, uint64_t *arguments)
{
    enum { RING, SUBMITTED, AWAITED, FLAGS };
    uint32_t submitted = (uint32_t)arguments[SUBMITTED], awaited = (uint32_t)arguments[AWAITED];
    if (!(arguments[FLAGS] & RING_WAITS) || done != submitted || awaited <= (submitted ? 0 : 1))
        return REST_NONE;
    char text[32 * KIB] = "";
    if (!(arguments[FLAGS] & RING_IS_REGISTERED))
        read_file_facts(tid, (int)arguments[RING], text, sizeof text);
    const char *list = strstr(text, "CQEs:");
    if (list && strtoul(list + strlen("CQEs:"), NULL, 10) >= awaited)
        return REST_NONE;
    if (awaited > 1 &&
        (!list || !strstr(list, "SqThread:") || strstr(list, "res:0,") || strstr(list, "res:-")))
        return REST_BEYOND_REACH;
    arguments[SUBMITTED] = 0;
    return REST_PLANNED;
}

bool short_call_is_known(int64_t call)
{
    return call == SYS_io_getevents || call == SYS_io_pgetevents || call == SYS_io_uring_enter ||
           find_transfer((uint64_t)call);
}

enum rest short_call_plan(uint32_t tid, const struct registers *now, const struct registers *own,
                          struct detour *detour)
{
    *detour = (struct detour){.number = own->call};
    memcpy(detour->arguments, own->arguments, sizeof own->arguments);
    if (detour->number == SYS_io_getevents || detour->number == SYS_io_pgetevents)
        return plan_events(own->result, detour->arguments);
    if (detour->number == SYS_io_uring_enter)
        return plan_ring(tid, own->result, detour->arguments);
    const struct transfer *transfer = find_transfer(detour->number);
    return transfer ? plan_transfer(tid, transfer, now, own, detour) : REST_NONE;
}

bool short_call_is_beyond_reach(uint32_t tid, const struct task_wait *wait)
{
    const struct transfer *transfer = find_transfer((uint64_t)wait->call);
    uint64_t most;
    return transfer && judge(tid, transfer, wait->arguments, &most) == REST_BEYOND_REACH;
}

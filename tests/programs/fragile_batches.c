// Calls that deal with several things at once, and return what they have so far if a signal comes.
#include "fragile.h"
#include "raw_call.h"

#include <dirent.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pty.h>
#include <stdint.h>
#include <sys/sendfile.h>
#include <sys/timerfd.h>

enum { BATCH = 64, PIPE_SIZE = 1 << 20, NO_SUCH_FEATURE = 77 };

static void messages(void)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    static struct mmsghdr batch[BATCH];
    static struct iovec pieces[BATCH];
    for (int i = 0; i < BATCH; i++) {
        pieces[i] = (struct iovec){sent + i * 30000, 30000};
        batch[i].msg_hdr = (struct msghdr){.msg_iov = &pieces[i], .msg_iovlen = 1};
        sent[i * 30000] = (unsigned char)i;
    }
    pid_t reader = start_child();
    while (!reader) {
        EXPECT(recvmmsg(ends[0], batch, BATCH, 0, NULL) == BATCH);
        for (int i = 0; i < BATCH; i++)
            EXPECT(sent[i * 30000] == i);
    }
    while (goes_on())
        EXPECT(sendmmsg(ends[1], batch, BATCH, 0) == BATCH);
    EXPECT(waitpid(reader, NULL, WNOHANG) == 0);
}

static void splices(void)
{
    int through[2], ends[2];
    EXPECT(pipe(through) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    EXPECT(fcntl(through[1], F_SETPIPE_SZ, PIPE_SIZE) == PIPE_SIZE);
    if (!start_child())
        while (read(ends[0], received, SIZE) > 0)
            continue;
    struct iovec piece = {sent, PIPE_SIZE / 2};
    while (goes_on()) {
        EXPECT(vmsplice(through[1], &piece, 1, 0) == PIPE_SIZE / 2);
        EXPECT(vmsplice(through[0], &(struct iovec){received, SIZE}, 1, 0) == PIPE_SIZE / 2);
        EXPECT(vmsplice(through[1], &piece, 1, 0) == PIPE_SIZE / 2);
        EXPECT(splice(through[0], NULL, ends[1], NULL, SIZE, 0) == PIPE_SIZE / 2);
    }
}

// Servers take a short count to mean that the socket is full, and wait to hear that it no longer is.
static void full_sockets(void)
{
    int ends[2], file = memfd_create("sent", 0);
    EXPECT(write(file, sent, SIZE) == SIZE && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    while (goes_on()) {
        ssize_t count = sendfile(ends[1], file, &(off_t){0}, SIZE);
        EXPECT(count > 0 && write(ends[1], sent, 1) < 0 && read(ends[0], received, SIZE) == count);
    }
}

static void listings(void)
{
    int folder = open("/usr/bin", O_RDONLY);
    ssize_t size = 0;
    while (goes_on()) {
        EXPECT(lseek(folder, 0, SEEK_SET) == 0);
        ssize_t count = getdents64(folder, size ? received : sent, SIZE);
        EXPECT(!size || (count == size && memcmp(sent, received, (size_t)size) == 0));
        size = count;
    }
}

static void terminals(void)
{
    int master, slave;
    struct termios modes = {0};
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 60;
    EXPECT(openpty(&master, &slave, NULL, &modes, NULL) == 0);
    if (!start_child())
        while (write(master, sent, 5) == 5)
            churn(3000);
    while (goes_on()) {
        churn(rand() % 20000);
        EXPECT(read(slave, received, 1000) >= 60);
    }
}

static void ring_after(int timer, long nanoseconds)
{
    EXPECT(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL) == 0);
}

static void completions(void)
{
    aio_context_t context = 0;
    EXPECT(syscall(SYS_io_setup, 2, &context) == 0);
    struct iocb polls[2], *list[] = {&polls[0], &polls[1]};
    for (unsigned i = 0; i < 2; i++)
        polls[i] = (struct iocb){.aio_data = i,
                                 .aio_lio_opcode = IOCB_CMD_POLL,
                                 .aio_fildes = timerfd_create(CLOCK_MONOTONIC, 0),
                                 .aio_buf = POLLIN};
    while (goes_on()) {
        ring_after(polls[0].aio_fildes, 1);
        churn(rand() % 20000);
        ring_after(polls[1].aio_fildes, 50000);
        struct io_event events[2] = {0};
        EXPECT(syscall(SYS_io_submit, context, 2, list) == 2);
        EXPECT(syscall(SYS_io_getevents, context, 2, 2, events, NULL) == 2);
        EXPECT(events[0].data + events[1].data == 1);
    }
}

static struct {
    int fd;
    struct io_uring_params layout;
    char *queues;
    struct io_uring_sqe *requests;
} ring;
#define RING(offset) (*(_Atomic unsigned *)(ring.queues + ring.layout.offset))
enum { RING_SIZE = 4 };

static void open_ring(void)
{
    ring.fd = (int)syscall(SYS_io_uring_setup, RING_SIZE, &ring.layout);
    if (ring.fd < 0)
        _exit(NO_SUCH_FEATURE);
    ring.queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, IORING_OFF_SQ_RING);
    ring.requests = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, IORING_OFF_SQES);
    for (unsigned i = 0; i < RING_SIZE; i++)
        (&RING(sq_off.array))[i] = i;
}

static void queue(struct io_uring_sqe request)
{
    ring.requests[RING(sq_off.tail) % RING_SIZE] = request;
    RING(sq_off.tail)++;
}

// Returns how many completions were there afterwards, and takes them.
static unsigned enter(unsigned submitted, unsigned awaited)
{
    EXPECT(syscall(SYS_io_uring_enter, ring.fd, submitted, awaited, IORING_ENTER_GETEVENTS, 0, 0) ==
           submitted);
    unsigned count = RING(cq_off.tail) - RING(cq_off.head);
    RING(cq_off.head) += count;
    return count;
}

static void rings(void)
{
    open_ring();
    int timers[] = {timerfd_create(CLOCK_MONOTONIC, 0), timerfd_create(CLOCK_MONOTONIC, 0)};
    for (unsigned i = 0; goes_on(); i++) {
        unsigned count = 1 + i % 2;
        churn(rand() % 20000);
        for (unsigned k = 0; k < count; k++) {
            ring_after(timers[k], k || count == 1 ? 50000 : 1);
            queue(
                (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = timers[k], .poll_events = POLLIN});
        }
        EXPECT(enter(count, count) == count);
    }
}

// The end of a timeout request ends any wait on the ring, so to wait for the rest would be for ever.
static void ring_timeouts(void)
{
    open_ring();
    struct timespec brief = {.tv_nsec = 20000};
    while (goes_on()) {
        churn(rand() % 20000);
        queue((struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&brief, .len = 1});
        queue((struct io_uring_sqe){
            .opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t) & (struct timespec){0, 2000000}, .len = 1});
        for (unsigned count = enter(2, 2); count < 2;)
            count += enter(0, 1);
    }
}

// The kernel does this work in a thread of the process, which has no code of its own to be mended in.
static void ring_workers(void)
{
    open_ring();
    int zero = open("/dev/zero", O_RDONLY);
    const struct io_uring_cqe *results = (void *)&RING(cq_off.cqes);
    for (unsigned i = 0; goes_on(); i++) {
        queue((struct io_uring_sqe){.opcode = IORING_OP_READ,
                                    .flags = IOSQE_ASYNC,
                                    .fd = zero,
                                    .addr = (uintptr_t)received,
                                    .len = SIZE});
        for (unsigned count = enter(1, 1); !count;)
            count = enter(0, 1);
        EXPECT(results[i % ring.layout.cq_entries].res == SIZE);
    }
}

// The stack has no room to spare, so the call may come back short. It must not crash.
static void tight_stack(void)
{
    char *pages = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(mprotect(pages, getpagesize(), PROT_NONE) == 0);
    long zero = open("/dev/zero", O_RDONLY);
    while (goes_on())
        raw_call(SYS_read, zero, (long)received, SIZE, pages + getpagesize() + 128);
}

// Nothing could finish this call, so the thread is left alone once it has been seen waiting in it.
static void with_control_data(void)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (!start_child())
        for (usleep(200000); write(ends[1], sent, SIZE) == SIZE;)
            continue;
    while (goes_on()) {
        char control[64];
        struct msghdr message = {.msg_iov = &(struct iovec){received, SIZE},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        EXPECT(recvmsg(ends[0], &message, MSG_WAITALL) == SIZE);
    }
}

static void killed_readers(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    while (goes_on()) {
        pid_t child = start_child();
        while (!child)
            EXPECT(read(zero, received, SIZE) == SIZE);
        usleep(15000);
        EXPECT(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    }
}

int main(int argc, char **argv)
{
    const struct scene scenes[] = {SCENE(messages),
                                   SCENE(splices),
                                   SCENE(full_sockets),
                                   SCENE(listings),
                                   SCENE(terminals),
                                   SCENE(completions),
                                   SCENE(rings),
                                   SCENE(ring_timeouts),
                                   SCENE(ring_workers),
                                   SCENE(tight_stack),
                                   SCENE(with_control_data),
                                   SCENE(killed_readers),
                                   {0}};
    return play(argc, argv, scenes);
}

#include "os/sponge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOURCE = STDIN_FILENO, SINK = STDOUT_FILENO };

static void soak(uint8_t *ring)
{
    for (size_t start = 0, count = 0, is_open = true; is_open || count; start = count ? start : 0) {
        struct pollfd ends[] = {{is_open ? SOURCE : -1, POLLIN, 0}, {SINK, count ? POLLOUT : 0, 0}};
        if (poll(ends, COUNT_OF(ends), -1) < 0 || ends[1].revents & ~POLLOUT)
            return;
        if (ends[0].revents) {
            size_t end = (start + count) % SPONGE_SIZE;
            ssize_t got = recv(SOURCE, ring + end, SPONGE_SIZE - MAX(end, count), MSG_DONTWAIT);
            count += (size_t)MAX(got, 0);
            is_open = (got > 0 || (got < 0 && errno == EAGAIN)) && count < SPONGE_SIZE;
            if (!is_open)
                shutdown(SOURCE, SHUT_RDWR);
        }
        ssize_t sent = count ? send(SINK, ring + start, MIN(count, SPONGE_SIZE - start), MSG_DONTWAIT) : 0;
        start = (start + (size_t)MAX(sent, 0)) % SPONGE_SIZE;
        count -= (size_t)MAX(sent, 0);
    }
}

// In a session of its own, so that what stops wick's group does not stop it.
static _Noreturn void become_sponge(int source, int sink)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "wick-sponge");
    sink = fcntl(sink, F_DUPFD, SINK + 1);
    dup2(source, SOURCE);
    dup2(sink, SINK);
    closefrom(SINK + 1);
    void *ring =
        mmap(NULL, SPONGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ring != MAP_FAILED)
        soak(ring);
    _exit(0);
}

struct error *sponge_open(int socket, struct sponge *out)
{
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return error_os(errno, "making a socket");
    pid_t pid = fork();
    if (pid == 0)
        become_sponge(socket, line[1]);
    int failure = errno;
    close(line[1]);
    if (pid < 0) {
        close(line[0]);
        return error_os(failure, "starting a process");
    }
    *out = (struct sponge){pid, line[0]};
    return NULL;
}

void sponge_close(struct sponge *sponge)
{
    if (!sponge->pid)
        return;
    // If SIGCHLD is ignored, one that has ended is gone, and its id may be another's.
    if (waitpid(sponge->pid, NULL, WNOHANG) == 0) {
        kill(sponge->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(sponge->pid, NULL, 0));
    }
    close(sponge->fd);
    *sponge = (struct sponge){0};
}

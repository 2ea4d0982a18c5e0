#include "os/meeting_place.h"

#include "os/abandoned_places.h"
#include "os/marks_room.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { SECRET_SIZE = 12, MOST_CALLERS = 256, LONGEST_PARENT = 56, PARENT_CHOICES = 3 };

static char *secret_name(const char *suffix)
{
    uint8_t secret[SECRET_SIZE];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return NULL;
    AUTO_FREE char *digits = hexadecimal((struct bytes){secret, sizeof secret});
    return text_format("%s.%s", digits, suffix);
}

// Everyone can read the names that sockets were bound to, so it gets its secret one afterwards.
static bool listen_in(struct meeting_place *place, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_FREE char *first_path = text_format("%s/socket", place->folder);
    memcpy(address.sun_path, first_path, strlen(first_path));
    place->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_bound =
        place->socket >= 0 && bind(place->socket, (struct sockaddr *)&address, sizeof address) == 0;
    place->socket_path = text_format("%s/%s", place->folder, name);
    bool is_ready = is_bound && listen(place->socket, SOMAXCONN) == 0 && chmod(first_path, 0666) == 0 &&
                    rename(first_path, place->socket_path) == 0;
    if (is_bound && !is_ready)
        unlink(first_path);
    return is_ready;
}

static int open_in(struct meeting_place *place, const char *parent)
{
    *place = (struct meeting_place){.folder = text_format("%s/" PLACE_TEMPLATE, parent),
                                    .socket = -1,
                                    .marks = -1,
                                    .watched_folder = -1,
                                    .watch = -1};
    AUTO_FREE char *marks_name = secret_name("marks");
    AUTO_FREE char *socket_name = secret_name("socket");
    if (!marks_name || !socket_name || !mkdtemp(place->folder)) {
        int failure = errno;
        free(place->folder);
        *place = (struct meeting_place){0};
        return failure;
    }
    place->hold = abandoned_places_enrol(place->folder);
    place->marks_path = text_format("%s/%s", place->folder, marks_name);
    place->dead_end_path = text_format("%s/dead-end", place->folder);
    place->marks = symlink("/dev/null", place->dead_end_path) != 0
                       ? -1
                       : open(place->marks_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    // Without a socket, as under some seccomp filters, programs are still found through /proc.
    if (place->marks >= 0 && !listen_in(place, socket_name) && place->socket >= 0) {
        close(place->socket);
        place->socket = -1;
    }
    if (place->marks >= 0 && marks_room_reserve(place->marks, 0) && fchmod(place->marks, 0622) == 0 &&
        chmod(place->folder, 0711) == 0)
        return 0;
    int failure = errno;
    meeting_place_close(place, false);
    return failure;
}

// Returns NULL for a choice that is of no use.
static const char *parent_of_choice(size_t choice)
{
    // $TMPDIR comes last, since it may be closed to a user that the command changes to.
    const char *parent = (const char *[PARENT_CHOICES]){"/tmp", "/dev/shm", getenv("TMPDIR")}[choice];
    return parent && parent[0] == '/' && strlen(parent) <= LONGEST_PARENT && !strchr(parent, '\n') ? parent
                                                                                                   : NULL;
}

void meeting_place_tidy(void)
{
    for (size_t i = 0; i < PARENT_CHOICES; i++)
        if (parent_of_choice(i))
            abandoned_places_remove(parent_of_choice(i));
}

struct error *meeting_place_open(struct meeting_place *place)
{
    int first_failure = 0;
    for (size_t i = 0; i < PARENT_CHOICES; i++) {
        const char *parent = parent_of_choice(i);
        if (!parent)
            continue;
        int failure = open_in(place, parent);
        if (!failure)
            return NULL;
        first_failure = first_failure ? first_failure : failure;
    }
    return error_os(first_failure, "cannot make a folder in /tmp, /dev/shm or $TMPDIR");
}

static void close_all(struct meeting_place *place)
{
    int *const own[] = {&place->socket, &place->marks, &place->watched_folder, &place->watch};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (*own[i] >= 0)
            close(*own[i]);
        *own[i] = -1;
    }
    VECTOR_EACH (caller, &place->callers)
        close(*caller);
    VECTOR_FREE(&place->callers);
}

void meeting_place_retire(struct meeting_place *place)
{
    if (!place->folder)
        return;
    close_all(place);
    rename(place->dead_end_path, place->marks_path);
}

void meeting_place_close(struct meeting_place *place, bool has_survivors)
{
    if (!place->folder)
        return;
    close_all(place);
    if (!has_survivors) {
        unlink(place->dead_end_path);
        unlink(place->marks_path);
        if (place->socket_path)
            unlink(place->socket_path);
        abandoned_places_release(place->hold);
        rmdir(place->folder);
    }
    if (place->hold >= 0)
        close(place->hold);
    free(place->folder);
    free(place->socket_path);
    free(place->marks_path);
    free(place->dead_end_path);
    *place = (struct meeting_place){0};
}

// Returns false if the caller has not spoken yet.
static bool hear(int caller, int *fd, uint32_t *pid)
{
    // With room for just one descriptor, the kernel closes any more.
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    *fd = -1;
    if (recvmsg(caller, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0)
        return errno != EAGAIN;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    struct ucred peer = {0};
    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    *pid = (uint32_t)peer.pid;
    return true;
}

int meeting_place_take(struct meeting_place *place, uint32_t *pid)
{
    if (!place->folder || place->socket < 0)
        return -1;
    // Asking first is much quicker than a failed accept.
    while (place->callers.count < MOST_CALLERS &&
           poll(&(struct pollfd){place->socket, POLLIN, 0}, 1, 0) > 0) {
        int caller = accept4(place->socket, NULL, NULL, SOCK_CLOEXEC);
        if (caller < 0)
            break;
        VECTOR_PUSH(&place->callers, caller);
    }
    int *callers = place->callers.items, fd = -1;
    for (size_t i = 0; fd < 0 && i < place->callers.count;) {
        // One that keeps silent must not keep the others out.
        if (hear(callers[i], &fd, pid) || place->callers.count == MOST_CALLERS) {
            close(callers[i]);
            memmove(callers + i, callers + i + 1, (--place->callers.count - i) * sizeof *callers);
        } else {
            i++;
        }
    }
    return fd;
}

// Closing an inotify descriptor takes 15 ms, which every recording would pay. dnotify's takes none.
int meeting_place_watch_marks(struct meeting_place *place)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    int folder = place->watched_folder = open(place->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_watched = folder >= 0 &&
                      fcntl(folder, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}) == 0 &&
                      fcntl(folder, F_NOTIFY, DN_MODIFY | DN_MULTISHOT) == 0;
    return place->watch = is_watched ? signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK) : -1;
}

void meeting_place_acknowledge(const struct meeting_place *place)
{
    struct signalfd_siginfo signal;
    while (read(place->watch, &signal, sizeof signal) < 0 && errno == EINTR)
        continue;
}

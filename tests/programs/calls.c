// Makes a known number of system calls, from known places.
// Usage: calls NAME COUNT. Those that say "ready" go on at a line of input.
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noipa))

static long count;
static int sink;

// The call at turn i has a size of i % 7 and a position of i.
static FRAME void *write_all(void *unused)
{
    for (long i = 0; i < count; i++)
        if (pwrite(sink, "secret", (size_t)(i % 7), i) < 0)
            exit(1);
    return unused;
}

static FRAME int look(long number)
{
    char path[40];
    snprintf(path, sizeof path, "/absent/%ld", number);
    return faccessat(AT_FDCWD, path, R_OK, 0) + 1;
}

static FRAME void wait_for_line(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static FRAME void family(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, write_all, NULL);
    if (fork() == 0)
        _exit(write_all(NULL) != NULL);
    write_all(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
    look(1);
    syscall(SYS_timer_delete, -1L);
}

static FRAME void connect_to_self(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (void *)&address, sizeof address) || listen(server, 1) ||
        getsockname(server, (void *)&address, &(socklen_t){sizeof address}) ||
        connect(client, (void *)&address, sizeof address))
        exit(1);
    printf("%d\n", ntohs(address.sin_port));
}

// The parent wakes its child `count` times at most.
static FRAME void wake(void)
{
    int pipe_ends[2];
    char byte = 0;
    if (pipe(pipe_ends))
        exit(1);
    if (fork() == 0) {
        close(pipe_ends[1]);
        while (read(pipe_ends[0], &byte, 1) == 1)
            continue;
        _exit(0);
    }
    for (long i = 0; i < count && !usleep(2000) && write(pipe_ends[1], &byte, 1) == 1; i++)
        continue;
    wait_for_line();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    count = strtol(argv[2], NULL, 10);
    sink = open("/dev/null", O_WRONLY);
    if (strcmp(argv[1], "family") == 0) {
        family();
        connect_to_self();
    } else if (strcmp(argv[1], "later") == 0) {
        wait_for_line();
        family();
        wait_for_line();
    } else if (strcmp(argv[1], "wake") == 0) {
        wake();
    } else {
        for (long i = 0; i < count / 2; i++)
            if (look(i * 7919 % 100003) || pwrite(sink, "", 0, i * 2654435761 % 1000000007) < 0)
                return 1;
    }
    return 0;
}

#include "cli/record_exhaustion.h"

#include "base/memory.h"
#include "cli/messages.h"
#include "os/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define OWN_NAME "wick (out of memory)"
enum { LOOK_INTERVAL_MS = 100 };

static const struct child *command;
static char *command_id;
static struct sigaction earlier_action;

static void give_up(void)
{
    static atomic_flag has_given_up = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&has_given_up))
        pause();
    fputs("wick: out of memory, so the recording ends here\n"
          "hint: What was written so far can be opened. Raise the limit (ulimit -v and -d), or lower -F.\n",
          stderr);
    if (!command->has_ended)
        execl("/proc/self/exe", OWN_NAME, "record", command_id, NULL);
    _exit(STATUS_WICK_FAILED);
}

// libdw uses some of the memory that it asks for without a check.
static void on_bad_access(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (errno == ENOMEM)
        give_up();
    sigaction(number, &earlier_action, NULL);
    if (info->si_code <= 0) // a fault recurs by itself
        (void)raise(number);
}

void record_exhaustion_prepare(const struct child *child)
{
    command = child;
    command_id = text_format("%d", child->pid);
    memory_on_exhaustion(give_up);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_bad_access, .sa_flags = SA_SIGINFO},
              &earlier_action);
}

bool record_exhaustion_has_happened(void)
{
    return strcmp(program_invocation_name, OWN_NAME) == 0;
}

void record_exhaustion_wait(const char *pid)
{
    prctl(PR_SET_NAME, "wick");
    struct child child = {.pid = (pid_t)strtol(pid, NULL, 10)};
    struct signals signals = {.fd = -1};
    error_free(signals_open((struct last_will){0}, &signals));
    for (int stop_signal = 0; child_poll(&child), !child.has_ended;) {
        if (stop_signal && child.is_stopped) {
            signals_suspend(stop_signal);
            stop_signal = 0;
        }
        poll(&(struct pollfd){.fd = signals.fd, .events = POLLIN}, 1, LOOK_INTERVAL_MS);
        for (int number; (number = signals_take(&signals, child.pid));)
            stop_signal = signals_stop_wanted(stop_signal, number);
    }
    signals_close(&signals);
}

#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/messages.h"

#include <errno.h>
#include <unistd.h>

static const struct command_spec *chosen_command;

static void exit_for_want_of_memory(void)
{
    fputs("wick: out of memory\n", stderr);
    _exit(failure_status(chosen_command, ERROR_OS));
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int run(int argc, char **argv)
{
    if (argc < 1) {
        help_overview(stderr);
        return STATUS_USAGE;
    }
    if (is_either(argv[0], "--version", "-V")) {
        puts("wick " WICK_VERSION);
        return STATUS_OK;
    }
    struct error *error =
        command_find(is_either(argv[0], "--help", "-h") ? "help" : argv[0], &chosen_command);
    if (error)
        return finish(NULL, error);

    CLEANUP(arguments_free) struct arguments arguments;
    error = arguments_parse(chosen_command, argc, argv, &arguments);
    if (error)
        return finish(chosen_command, error);
    if (arguments_has(&arguments, OPTION_HELP)) {
        help_command(stdout, chosen_command);
        return STATUS_OK;
    }
    return chosen_command->run(&arguments);
}

int main(int argc, char **argv)
{
    memory_on_exhaustion(exit_for_want_of_memory);
    int status = run(argc - 1, argv + 1);
    // Output that was lost, to a full disk say, must not pass for success.
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        return finish(chosen_command, error_os(errno, "writing to standard output"));
    return status;
}

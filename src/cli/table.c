#include "cli/table.h"

#include "cli/commands.h"

const struct command_spec command_table[] = {
    // Recording.

    // Reports.

    // Pictures and exports.

    // About wick.
    {
        .id = COMMAND_HELP,
        .name = "help",
        .run = command_help,
        .operands = OPERANDS_COMMAND,
        .summary = "list the commands, or explain one",
        .description = "Lists wick's commands. With a COMMAND, shows its options and examples.",
        .examples = EXAMPLES({"wick help record", "Show how to record a program."}),
    },
    {0},
};

const struct option_spec option_table[OPTION_COUNT] = {
    // Recording.

    // Reports.

    // Pictures and exports.

    // Choosing what to see.

    // Every command.
    [OPTION_HELP] = {.name = "help",
                     .letter = 'h',
                     .help = "show this help",
                     .commands = IN_EVERY_COMMAND,
                     .heading = "Other options"},
};

// Help for the terminal, made from the table.
#pragma once

#include "cli/table.h"

#include <stdio.h>

#define WICK_SUMMARY "record a program, and show where its time goes"

void help_overview(FILE *stream);
void help_command(FILE *stream, const struct command_spec *command);

// What follows the command's name in a usage line.
const char *help_operands(const struct command_spec *command);
// The option's help with its choices and whether it repeats. The caller frees it.
MUST_USE char *help_option_text(const struct option_spec *option);

// Writes wick's man page and shell completions from the table of commands. The build runs it.
#pragma once

#include "base/memory.h"
#include "cli/help.h"
#include "cli/values.h"

#include <string.h>

// Each writes one file to standard output.
void describe_man(void);
void describe_bash(void);
void describe_zsh(void);
void describe_fish(void);

// Prints `text` with each character of `special` replaced by the matching entry of `replacements`.
void print_escaped(const char *text, const char *special, const char *const *replacements);
void print_command_names(void);
void print_choices(const struct option_spec *option);

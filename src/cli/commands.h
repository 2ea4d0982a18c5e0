// The commands, one file each. They return the exit status.
#pragma once

#include "cli/arguments.h"

// Recording.

// Reports.

// Pictures and exports.

// About wick.
int command_help(const struct arguments *arguments);

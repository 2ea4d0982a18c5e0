// The FILE of a command line, read as a profile.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

// `path` is a file or a pipe in any format that wick imports; "-" is standard input, and NULL the default.
// The caller owns `*out`, which is set only on success.
MUST_USE struct error *input_file_load(const char *path, struct profile **out);
// What to call `path` in a message.
const char *input_file_name(const char *path);

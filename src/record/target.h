// What is to be recorded. Plain data, which owns its vectors.
#pragma once

#include "base/vector.h"

enum target_kind {
    TARGET_COMMAND, // one process that is held before its exec, and all its descendants
};

struct record_target {
    enum target_kind kind;
    u32_vector pids;
};

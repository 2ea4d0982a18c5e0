// What is to be recorded. Plain data, which lasts as long as wick runs.
#pragma once

#include "base/vector.h"

enum target_kind {
    TARGET_COMMAND,   // one process that is held before its exec, and all its descendants
    TARGET_PROCESSES, // running ones, with all their threads and the descendants born from now on
    TARGET_SYSTEM,    // every task in wick's PID namespace
    TARGET_CGROUP,    // every task in a cgroup or below it, for as long as it is there
};

struct record_target {
    enum target_kind kind;
    u32_vector pids;        // for the first two kinds; processes, never other threads
    char *cgroup;           // its folder, in cgroup v2 or under v1's perf_event controller
    u32_vector cpus;        // the only ones to sample on, ascending and online; empty for all
    char *name;             // for people, as in "nginx (812)"; NULL for a command
    const char *cpu_list;   // borrowed: `cpus` as they were typed
    VECTOR(char *) remarks; // on the choice, for whoever made it
};

// Whether it is sampled CPU by CPU, and not thread by thread.
static inline bool target_is_wide(const struct record_target *target)
{
    return target->kind == TARGET_SYSTEM || target->kind == TARGET_CGROUP;
}

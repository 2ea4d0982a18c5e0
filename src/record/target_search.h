// From the words that a user types to a target. Errors say what there is to choose from.
#pragma once

#include "base/error.h"
#include "record/target.h"

// Each word is a pid or a name, or several with commas between them. A thread's id stands for its process.
MUST_USE struct error *target_find_processes(const text_vector *words, struct record_target *target);
MUST_USE struct error *target_find_system(struct record_target *target);
// `path` is a folder, or is relative to the hierarchy as in /proc/PID/cgroup.
MUST_USE struct error *target_find_cgroup(const char *path, struct record_target *target);
// `id` may be the start of one.
MUST_USE struct error *target_find_container(const char *id, struct record_target *target);
// `list` is like "0,4-7".
MUST_USE struct error *target_choose_cpus(const char *list, struct record_target *target);

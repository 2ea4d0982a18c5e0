// The distinct roots that processes have. Each is kept while anything else holds it, so that a process that
// is gone before wick hears of it can still have its files opened. Zero is an empty set, which one thread at
// a time may use.
#pragma once

#include "base/vector.h"
#include "binary/file_root.h"

struct root_identity {
    uint64_t mount, device, inode;
};

struct process_roots {
    VECTOR(struct known_root {
        struct root_identity identity;
        struct file_root *root;
    }) known; // the newest last
    struct root_identity own;
};

// Makes `*root`, which the caller holds, the root that `pid` has now. Leaves it if the process is gone.
void process_roots_update(struct process_roots *roots, uint32_t pid, struct file_root **root);
// Lets go of those that nothing else holds, since they keep their mounts busy.
void process_roots_prune(struct process_roots *roots);
void process_roots_free(struct process_roots *roots);

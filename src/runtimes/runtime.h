// What wick does for one language runtime: a row of the table in runtimes.c, and a file that fills it. A
// runtime is known by a file that a process maps, whether wick started that process or not. Nothing is added
// to a command's environment, so a program without a runtime pays nothing, and one that outlives wick loses
// nothing.
//
// All that a process shows is untrusted. Hooks run on the recorder's thread and must never wait, but for
// `follow`. Notes, pauses and events go to ingest/timeline.h.
#pragma once

#include "ingest/ingest_state.h"
#include "ingest/timeline.h"
#include "runtimes/runtimes.h"

// One runtime in one process, from the mapping of its file to the process's end or exec.
struct runtime_process {
    // These never change, so any thread may read them.
    const struct runtime_kind *kind;
    const struct runtime_request *request;
    struct timeline *timeline;
    uint32_t pid;
    int64_t time;           // of the mapping, or of the fork
    uint64_t bias;          // add it to an address in the runtime's file to get the process's
    struct file_root *root; // the process's; NULL if that is wick's own

    struct ingest *ingest;     // for the recorder's thread
    struct task_process *task; // the same; NULL once `leave` has returned
    void *state;               // the row's own
    void **shared;             // the row's own, the same for all its processes
};

// All but the first three may be NULL.
struct runtime_kind {
    const char *name; // as people write it; its line in `wick info`
    // Whether this file is the runtime. Every file of every program is asked about once, so it must be quick.
    // `file_name` is without its folder.
    bool (*recognizes)(const char *file_name, const struct image *image);
    // The runtime may not have run yet. The image may be gone after this returns. Returns false to leave the
    // process with its native stacks, after a note that says why; no other hook is then called.
    bool (*begin)(struct runtime_process *process, const struct image *image);
    // Takes the place of `begin` for the child of a fork. Without it, such a child is left alone.
    bool (*fork)(struct runtime_process *child, const struct runtime_process *parent);
    // On a thread of its own, which starts after `begin`. It may wait, with runtime_wait, and must return
    // within seconds of being told to stop.
    void (*follow)(struct runtime_process *process);
    // At each turn of the recorder, which is every few milliseconds, until `leave`.
    void (*attend)(struct runtime_process *process, int64_t now);
    // The process has ended or replaced its program, or the recording is over.
    void (*leave)(struct runtime_process *process);
    // After `leave`, once `follow` has returned: frees `state`.
    void (*close)(struct runtime_process *process);
    // After the last `close`: frees what `shared` points to, unless that is NULL.
    void (*free_shared)(void *shared);
};

enum runtime_waking {
    RUNTIME_READY, // `fd` has one of the events, or an error
    RUNTIME_LATE,  // the deadline has come
    RUNTIME_STOP,  // `leave` has been called, or is about to be; every later wait says so at once
};

// For `follow`. `fd` may be -1, `events` are as for poll, and `deadline` may be INT64_MAX.
enum runtime_waking runtime_wait(const struct runtime_process *process, int fd, short events,
                                 int64_t deadline);

// Says in `wick info` what wick does for the runtime, as in "3.13.1, frames read from its memory". Of several
// processes, the first eight distinct texts are kept. Any thread may call.
PRINTF(2, 3) void runtime_describe(const struct runtime_process *process, const char *format, ...);
// Notes that the process gets native stacks alone. `version` may be NULL if even that is unknown, and `known`
// lists those that would do. Returns false, for `begin` to pass on. Any thread may call.
bool runtime_refuse_version(const struct runtime_process *process, const char *version, const char *known);

extern const struct runtime_kind java_runtime;
extern const struct runtime_kind dotnet_runtime;
extern const struct runtime_kind node_runtime;
extern const struct runtime_kind python_runtime;
extern const struct runtime_kind go_runtime;

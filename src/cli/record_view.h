// The viewer of `wick record --view`: a process of its own that is sent the file's bytes, so that nothing it
// does can delay or harm the recording. Zero is no viewer, with which all of these do nothing.
#pragma once

#include "base/buffer.h"
#include "cli/arguments.h"

#include <sys/types.h>

struct record_view {
    pid_t pid;
    int line; // a socket to the viewer
    char url[512];
    byte_buffer backlog; // what the viewer has not taken yet, from `sent` on
    size_t sent;
    bool is_complete; // no more will be added
};

// Starts one if --view is given, and prints its address. Call it before starting a thread. `path` names the
// profile in commands.
MUST_USE struct error *record_view_start(struct record_view *view, const struct arguments *arguments,
                                         const char *path);
void record_view_stop(struct record_view *view);
bool record_view_is_running(struct record_view *view);

// None of these waits.
void record_view_add(struct record_view *view, const byte_buffer *bytes);
void record_view_end(struct record_view *view);
// Call record_view_flush when this is writable. It is -1 if nothing waits.
int record_view_waiting_fd(const struct record_view *view);
void record_view_flush(struct record_view *view);

// Passes a .NET process's events on to the recording: its methods as names of generated code, and the rest to
// the timeline. One thread at a time may use a listener.
#pragma once

#include "ingest/jit.h"
#include "ingest/timeline.h"
#include "provider/nettrace.h"
#include "runtimes/dotnet_port.h"

struct dotnet_listener;

// Borrows all three.
MUST_USE struct dotnet_listener *dotnet_listener_create(const struct dotnet_port *port,
                                                        struct jit_process *code, struct timeline *timeline);
void dotnet_listener_destroy(struct dotnet_listener *listener);

// `is_shown` puts the event on the timeline, with the zone or plot that it stands for.
void dotnet_listener_take(struct dotnet_listener *listener, const struct nettrace_event *event,
                          bool is_shown);
// After each lot of events, and after a whole rundown.
void dotnet_listener_flush(struct dotnet_listener *listener);
// Says that all events since `time` were missed, before a new session and its rundown.
void dotnet_listener_doubt(struct dotnet_listener *listener, int64_t time);

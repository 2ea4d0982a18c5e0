// One EventPipe session of a .NET process, for the thread that follows it.
#pragma once

#include "os/sponge.h"
#include "provider/nettrace.h"
#include "runtimes/dotnet_port.h"
#include "runtimes/runtime.h"

// What a process's sessions share. Set the first two and leave the rest zero.
struct dotnet_link {
    const struct runtime_process *process;
    const struct dotnet_port *port;
    enum dotnet_dialect dialect; // the newest that it has not refused
    int64_t stop_time;           // when the thread was told to stop, or 0
    int64_t news_time;           // of the last bytes
};

struct dotnet_session {
    struct dotnet_link *link;
    struct sponge sponge;
    uint64_t id;
    int stop_line; // -1 until it is asked to stop
    struct nettrace *reader;
    bool is_over;
    struct error *damage; // why its stream could not be read on, or NULL
};

// Waits for the process's answer. Set `link` and `reader` first, and close the session whatever this returns.
MUST_USE struct error *dotnet_session_start(struct dotnet_session *session, bool has_rundown,
                                            const struct dotnet_subscription *subscriptions, size_t count);
// Asks for its last events. Read on until it is over.
void dotnet_session_stop(struct dotnet_session *session);
// Gives the reader what arrives by `deadline`. Returns false if nothing did.
bool dotnet_session_read(struct dotnet_session *session, int64_t deadline);
void dotnet_session_close(struct dotnet_session *session);

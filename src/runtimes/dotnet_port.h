// The diagnostic port of a .NET process: the socket that it listens on, and the requests that wick sends
// there.
#pragma once

#include "base/buffer.h"
#include "binary/file_root.h"
#include "provider/provider_choice.h"

struct dotnet_port {
    uint32_t pid, inner_pid;
    const struct file_root *root; // borrowed
    char *folder, *name;
    bool is_turned_off;   // by the process's environment
    int64_t clock_offset; // how far the process's clock is ahead of wick's
};

// Works out where the socket is, or will be.
void dotnet_port_find(uint32_t pid, const struct file_root *root, struct dotnet_port *out);
void dotnet_port_free(struct dotnet_port *port);
// Never waits. Returns -1 and sets errno unless it is that very process which listens.
int dotnet_port_connect(const struct dotnet_port *port);

struct dotnet_subscription {
    struct provider_choice provider;
    const uint32_t *ids; // the only events that are wanted, ended by 0; or NULL. Older runtimes send more
};

// The forms of the request to start a session, by the version of .NET that brought them.
enum dotnet_dialect { DIALECT_10, DIALECT_8, DIALECT_3, DIALECT_COUNT };

// With `has_rundown`, stopping the session makes it list the methods and modules that exist.
void dotnet_ask_to_start(byte_buffer *request, enum dotnet_dialect dialect, bool has_rundown,
                         const struct dotnet_subscription *subscriptions, size_t count);
void dotnet_ask_to_stop(byte_buffer *request, uint64_t session);

enum { DOTNET_ANSWER_SIZE = 28 }; // of one that grants a request; a session's stream follows it
#define DOTNET_NO_ANSWER UINT32_MAX
#define DOTNET_UNKNOWN_REQUEST UINT32_C(0x80131385)

// Returns 0 and sets `*session`, or else the runtime's code for its refusal.
uint32_t dotnet_read_answer(struct bytes answer, uint64_t *session);

// The protocol is in documentation/design-docs/ipc-protocol.md of dotnet/diagnostics.
#include "runtimes/dotnet_port.h"

#include "base/cursor.h"
#include "os/machine.h"
#include "os/process_list.h"
#include "os/task_state.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MAGIC "DOTNET_IPC_V1"
#define LARGEST_ENVIRONMENT (2 * MIB)
enum { EVENT_PIPE = 2, STOP = 1, GRANTED = 0x00ff, REFUSED = 0xffff };
enum { BUFFER_MB = 64, NETTRACE = 1, LISTS_METHODS_AND_MODULES = 0x118 };

static const char *variable(const char *environment, size_t size, const char *name)
{
    size_t length = strlen(name);
    for (const char *entry = environment; entry < environment + size; entry += strlen(entry) + 1)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return "";
}

void dotnet_port_find(uint32_t pid, const struct file_root *root, struct dotnet_port *out)
{
    static const char *const switches[] = {"DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC",
                                           "COMPlus_EnableDiagnostics"};
    *out = (struct dotnet_port){pid, process_inner_id(pid), root,
                                .clock_offset = machine_clock_offset_of(pid) - machine_clock_offset()};
    AUTO_FREE char *environment = memory_resize(NULL, LARGEST_ENVIRONMENT, 1);
    size_t size = task_read_file(pid, "environ", environment, LARGEST_ENVIRONMENT);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        out->is_turned_off |= strcmp(variable(environment, size, switches[i]), "0") == 0;
    const char *folder = variable(environment, size, "TMPDIR");
    out->folder = text_copy(*folder ? folder : "/tmp");
    struct stat_line status = {0};
    process_read_stat(pid, &status);
    int64_t birth =
        (int64_t)status.fields[STAT_BIRTH] +
        (machine_boot_offset_of(pid) - machine_boot_offset_of(0)) / (SECOND / sysconf(_SC_CLK_TCK));
    out->name = text_format("dotnet-diagnostic-%" PRIu32 "-%" PRId64 "-socket", out->inner_pid, birth);
}

void dotnet_port_free(struct dotnet_port *port)
{
    free(port->folder);
    free(port->name);
}

// A link could lead to any service's socket, and merely connecting to one can have effects.
static int locate(const struct dotnet_port *port)
{
    int folder = file_root_locate(port->root, port->folder);
    if (folder < 0)
        return -1;
    int handle = openat(folder, port->name, O_PATH | O_NOFOLLOW | O_CLOEXEC), failure = errno;
    close(folder);
    errno = failure;
    return handle;
}

// Returns an error's number, or 0.
static int connect_through(int line, int handle, uint32_t pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", handle);
    struct ucred peer;
    if (line < 0 || connect(line, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return errno;
    return (uint32_t)peer.pid == pid ? 0 : EADDRINUSE;
}

int dotnet_port_connect(const struct dotnet_port *port)
{
    int handle = locate(port);
    if (handle < 0)
        return -1;
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int failure = connect_through(line, handle, port->pid);
    close(handle);
    if (failure && line >= 0)
        close(line);
    errno = failure;
    return failure ? -1 : line;
}

static void put(byte_buffer *request, uint64_t number, size_t size)
{
    buffer_append(request, &number, size);
}

// ASCII as UTF-16, after the count of its units.
static void put_text(byte_buffer *request, const char *text, size_t size)
{
    put(request, size ? size + 1 : 0, 4);
    for (size_t i = 0; size && i <= size; i++)
        put(request, i < size ? (uint8_t)text[i] : 0, 2);
}

static void put_header(byte_buffer *request, uint8_t command)
{
    buffer_append(request, MAGIC, sizeof MAGIC);
    put(request, 0, 2); // the size
    put(request, EVENT_PIPE | (unsigned)command << 8, 4);
}

static void put_size(byte_buffer *request)
{
    memcpy(request->items + sizeof MAGIC, &request->count, 2);
}

static void put_filter(byte_buffer *request, const uint32_t *ids)
{
    size_t count = 0;
    while (ids && ids[count])
        count++;
    put(request, count > 0, 1); // whether it lists what is wanted, or what is not
    put(request, count, 4);
    buffer_append(request, ids, count * sizeof *ids);
}

void dotnet_ask_to_start(byte_buffer *request, enum dotnet_dialect dialect, bool has_rundown,
                         const struct dotnet_subscription *subscriptions, size_t count)
{
    static const uint8_t commands[DIALECT_COUNT] = {[DIALECT_10] = 6, [DIALECT_8] = 4, [DIALECT_3] = 3};
    put_header(request, commands[dialect]);
    if (dialect == DIALECT_10)
        put(request, 0, 4); // a stream, and not the kernel's user events
    put(request, BUFFER_MB, 4);
    put(request, NETTRACE, 4);
    if (dialect == DIALECT_10)
        put(request, has_rundown ? LISTS_METHODS_AND_MODULES : 0, 8);
    else
        put(request, has_rundown, 1);
    if (dialect != DIALECT_3)
        put(request, false, 1); // a stack for each event would cost the program more than the event
    put(request, count, 4);
    for (const struct dotnet_subscription *wanted = subscriptions; wanted < subscriptions + count; wanted++) {
        const struct provider_choice *provider = &wanted->provider;
        put(request, provider->keywords ? provider->keywords : UINT64_MAX, 8);
        put(request, MIN(provider->level, 5), 4);
        put_text(request, (const char *)provider->name.data, provider->name.size);
        put_text(request, provider->settings, strlen(provider->settings));
        if (dialect == DIALECT_10)
            put_filter(request, wanted->ids);
    }
    put_size(request);
}

void dotnet_ask_to_stop(byte_buffer *request, uint64_t session)
{
    put_header(request, STOP);
    put(request, session, 8);
    put_size(request);
}

uint32_t dotnet_read_answer(struct bytes answer, uint64_t *session)
{
    struct cursor fields = cursor_over(answer);
    const uint8_t *magic = cursor_take(&fields, sizeof MAGIC + 2);
    uint16_t verdict = (uint16_t)cursor_u32(&fields);
    uint64_t value = cursor_uint(&fields, verdict == GRANTED ? 8 : 4);
    if (fields.failed || memcmp(magic, MAGIC, sizeof MAGIC) != 0)
        return DOTNET_NO_ANSWER;
    *session = value;
    return verdict == GRANTED ? 0 : verdict == REFUSED && value ? (uint32_t)value : DOTNET_NO_ANSWER;
}

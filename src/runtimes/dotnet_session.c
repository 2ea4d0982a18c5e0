#include "runtimes/dotnet_session.h"

#include "os/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

// A session's thread in the runtime sleeps 100 ms between its rounds, and must then find a CPU.
#define LONGEST_SILENCE (2 * SECOND)
#define TIME_FOR_LAST_EVENTS (5 * SECOND)
enum { LOT_SIZE = 256 * KIB };

static int64_t last_moment(const struct dotnet_link *link)
{
    return MIN(MAX(link->stop_time, link->news_time) + LONGEST_SILENCE,
               link->stop_time + TIME_FOR_LAST_EVENTS);
}

static bool has_run_out(const struct dotnet_link *link)
{
    return link->stop_time && clock_now() >= last_moment(link);
}

// Also returns false as it first hears that the thread must stop.
static bool await(struct dotnet_link *link, int fd, int64_t deadline)
{
    if (link->stop_time) {
        struct timespec timeout = clock_until(MIN(deadline, last_moment(link)));
        return ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, &timeout, NULL) > 0;
    }
    enum runtime_waking waking = runtime_wait(link->process, fd, POLLIN, deadline);
    if (waking == RUNTIME_STOP)
        link->stop_time = clock_now();
    return waking == RUNTIME_READY;
}

// The runtime hangs up after a refusal, which is shorter than this.
static uint32_t take_answer(struct dotnet_session *session)
{
    uint8_t answer[DOTNET_ANSWER_SIZE];
    size_t size = 0;
    while (size < sizeof answer && !has_run_out(session->link)) {
        if (!await(session->link, session->sponge.fd, INT64_MAX))
            continue;
        ssize_t got = read(session->sponge.fd, answer + size, sizeof answer - size);
        if (got <= 0)
            break;
        size += (size_t)got;
    }
    return dotnet_read_answer((struct bytes){answer, size}, &session->id);
}

static struct error *send_request(struct dotnet_session *session, const byte_buffer *request)
{
    const struct dotnet_port *port = session->link->port;
    int line = dotnet_port_connect(port);
    if (line < 0)
        return error_os(errno, "its diagnostic socket in %.200s", port->folder);
    struct error *error = sponge_open(line, &session->sponge);
    if (!error && send(line, request->items, request->count, MSG_NOSIGNAL) < 0)
        error = error_os(errno, "writing to its diagnostic socket");
    close(line);
    return error;
}

struct error *dotnet_session_start(struct dotnet_session *session, bool has_rundown,
                                   const struct dotnet_subscription *subscriptions, size_t count)
{
    session->stop_line = -1;
    for (struct dotnet_link *link = session->link;; link->dialect++) {
        CLEANUP(buffer_free) byte_buffer request = {0};
        dotnet_ask_to_start(&request, link->dialect, has_rundown, subscriptions, count);
        TRY(send_request(session, &request));
        uint32_t refusal = take_answer(session);
        if (!refusal)
            return NULL;
        sponge_close(&session->sponge);
        if (refusal == DOTNET_NO_ANSWER)
            return error_new(ERROR_UNSUPPORTED, "it did not answer on its diagnostic socket");
        if (refusal != DOTNET_UNKNOWN_REQUEST || link->dialect + 1 == DIALECT_COUNT)
            return error_new(ERROR_UNSUPPORTED, "it refused an EventPipe session (0x%" PRIx32 ")", refusal);
    }
}

// The line stays open, for the answer that follows the session's last event.
void dotnet_session_stop(struct dotnet_session *session)
{
    if (session->stop_line >= 0 || (session->stop_line = dotnet_port_connect(session->link->port)) < 0)
        return;
    CLEANUP(buffer_free) byte_buffer request = {0};
    dotnet_ask_to_stop(&request, session->id);
    send(session->stop_line, request.items, request.count, MSG_NOSIGNAL);
}

bool dotnet_session_read(struct dotnet_session *session, int64_t deadline)
{
    uint8_t lot[LOT_SIZE];
    bool is_ready = await(session->link, session->sponge.fd, deadline);
    ssize_t got = is_ready ? read(session->sponge.fd, lot, sizeof lot) : 0;
    if (got > 0) {
        session->damage = nettrace_feed(session->reader, (struct bytes){lot, (size_t)got});
        session->link->news_time = clock_now();
    }
    session->is_over = (is_ready && got <= 0) || session->damage ||
                       nettrace_totals(session->reader).has_ended || has_run_out(session->link);
    if (!is_ready || session->is_over)
        nettrace_flush(session->reader);
    return got > 0;
}

void dotnet_session_close(struct dotnet_session *session)
{
    sponge_close(&session->sponge);
    if (session->stop_line >= 0)
        close(session->stop_line);
    nettrace_destroy(session->reader);
    error_free(session->damage);
}

// HTTP through libmicrohttpd.
#include "os/shared_library.h"
#include "serve/http_system.h"

#include <microhttpd.h>
#include <unistd.h>

// Linking libmicrohttpd would make every run of wick load GnuTLS.
#define LIBMICROHTTPD "libmicrohttpd.so.12"
#define LIBMICROHTTPD_FUNCTIONS(X)       \
    X(MHD_, start_daemon)                \
    X(MHD_, lookup_connection_value)     \
    X(MHD_, get_connection_values)       \
    X(MHD_, get_connection_info)         \
    X(MHD_, set_connection_option)       \
    X(MHD_, create_response_from_buffer) \
    X(MHD_, add_response_header)         \
    X(MHD_, queue_response)              \
    X(MHD_, destroy_response)

static struct {
    LIBMICROHTTPD_FUNCTIONS(SHARED_FUNCTION)
} library;

const char *http_header(const struct http_request *request, const char *name)
{
    return library.lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, struct http_response *response)
{
    struct MHD_Response *queued = memory_checked(library.create_response_from_buffer(
        response->body.count, response->body.items, MHD_RESPMEM_MUST_FREE));
    for (size_t i = 0; http_fixed_headers[i][0]; i++)
        library.add_response_header(queued, http_fixed_headers[i][0], http_fixed_headers[i][1]);
    if (response->type)
        library.add_response_header(queued, "Content-Type", response->type);
    if (response->location)
        library.add_response_header(queued, "Location", response->location);
    enum MHD_Result result = library.queue_response(
        connection, response->location ? MHD_HTTP_SEE_OTHER : response->status, queued);
    library.destroy_response(queued);
    free(response->location);
    return result;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    struct http_request *request = context;
    VECTOR_PUSH(&request->parameters, {name, value ? value : ""});
    return MHD_YES;
}

// The library calls this with a request's head, then with each piece of its body, and then with no piece.
static enum MHD_Result take_request(void *context, struct MHD_Connection *connection, const char *path,
                                    const char *method, const char *version, const char *piece,
                                    size_t *piece_size, void **state)
{
    (void)version;
    const struct http_handler *handler = context;
    CLEANUP(http_request_free)
    struct http_request request = {
        .method = method,
        .path = path,
        .socket = library.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .connection = connection,
    };
    library.get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request);
    struct http_response response = {.status = HTTP_OK};
    byte_buffer *body = *state;
    if (!body) {
        if (!handler->admit(handler->context, &request, &response))
            return send_response(connection, &response);
        library.set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)ADMITTED_PATIENCE);
        *state = NEW(byte_buffer);
        return MHD_YES;
    }
    if (*piece_size) {
        buffer_append(body, piece, *piece_size);
        *piece_size = 0;
        return body->count <= HTTP_MAX_BODY_SIZE ? MHD_YES : MHD_NO;
    }
    VECTOR_PUSH(body, 0);
    http_add_form(&request, (char *)body->items);
    handler->answer(handler->context, &request, &response);
    return send_response(connection, &response);
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    if (*state)
        buffer_free(*state);
    free(*state);
    *state = NULL;
}

struct error *http_start(int listener, struct http_handler handler)
{
    if (!SHARED_LIBRARY_LOAD(&library, LIBMICROHTTPD, LIBMICROHTTPD_FUNCTIONS)) {
        close(listener);
        return error_hint(
            error_new(ERROR_UNSUPPORTED, "the viewer needs " LIBMICROHTTPD ", which is missing"),
            "install libmicrohttpd; on Debian and Ubuntu: sudo apt install libmicrohttpd12");
    }
    struct http_handler *kept = NEW(struct http_handler);
    *kept = handler;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEAD_SIZE, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, STRANGER_PATIENCE, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    if (library.start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL,
                             take_request, kept, MHD_OPTION_ARRAY, options, MHD_OPTION_END))
        return NULL;
    free(kept);
    return error_hint(error_new(ERROR_OS, "cannot start the viewer's server"),
                      "check the limits on threads and open files (ulimit -a)");
}

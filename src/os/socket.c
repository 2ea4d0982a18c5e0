#include "os/socket.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool is_loopback_address(const union address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

static uint16_t port_of(const union address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

static bool find_end(int socket, bool is_peer, union address *out)
{
    socklen_t size = sizeof *out;
    *out = (union address){.v6 = {0}};
    return (is_peer ? getpeername(socket, &out->any, &size) : getsockname(socket, &out->any, &size)) == 0;
}

char *address_split(char *text, char **port)
{
    bool has_brackets = *text == '[';
    char *name = text + has_brackets, *end = name + strcspn(name, has_brackets ? "]" : ":");
    if (has_brackets && !*end)
        return NULL;
    char *rest = end + has_brackets;
    *port = *rest ? rest + 1 : NULL;
    if (*port && (*rest != ':' || !**port || (*port)[strspn(*port, "0123456789")]))
        return NULL;
    *end = '\0';
    return name;
}

bool address_is_numeric(const char *name, bool *is_loopback)
{
    union address address = {.v6 = {.sin6_family = strchr(name, ':') ? AF_INET6 : AF_INET}};
    void *number = address.any.sa_family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr;
    bool is_numeric = inet_pton(address.any.sa_family, name, number) == 1;
    *is_loopback = is_numeric && is_loopback_address(&address);
    return is_numeric;
}

// Returns errno, or 0.
static int listen_on(const struct addrinfo *place, struct listener *out)
{
    int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return errno;
    union address own;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, place->ai_addr, place->ai_addrlen) != 0 || listen(descriptor, SOMAXCONN) != 0 ||
        !find_end(descriptor, false, &own)) {
        int code = errno;
        close(descriptor);
        return code;
    }
    bool is_ipv6 = own.any.sa_family == AF_INET6;
    *out = (struct listener){
        .socket = descriptor,
        .port = port_of(&own),
        .is_loopback = is_loopback_address(&own),
        .is_everywhere = is_ipv6 ? IN6_IS_ADDR_UNSPECIFIED(&own.v6.sin6_addr) : !own.v4.sin_addr.s_addr,
        .is_ipv6 = is_ipv6,
    };
    return 0;
}

struct error *socket_listen(const char *address, struct listener *out)
{
    AUTO_FREE char *parts = text_copy(address);
    char *port;
    const char *name = address_split(parts, &port);
    if (!name || !port || strtoul(port, NULL, 10) > UINT16_MAX)
        return error_hint(error_new(ERROR_USAGE, "'%s' is not an address with a port", address),
                          "write it as 127.0.0.1:8080, [::1]:8080 or :8080; port 0 takes a free one");
    name = *name ? name : "127.0.0.1";
    struct addrinfo *places;
    int code = getaddrinfo(name, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (code)
        return error_hint(error_new(ERROR_NOT_FOUND, "cannot listen on %s: %s", address, gai_strerror(code)),
                          "give one of this machine's addresses");
    code = listen_on(places, out);
    for (const struct addrinfo *place = places->ai_next; place && code && code != EADDRINUSE;
         place = place->ai_next)
        code = listen_on(place, out);
    freeaddrinfo(places);
    if (code)
        return error_hint(error_os(code, "cannot listen on %s", address), "%s",
                          code == EADDRINUSE || code == EACCES ? "choose another port, or 0 for a free one"
                                                               : "give one of this machine's addresses");
    out->name = text_copy(name);
    return NULL;
}

bool socket_peer_is_loopback(int socket)
{
    union address peer;
    return find_end(socket, true, &peer) && is_loopback_address(&peer);
}

// As the kernel's tables of sockets spell it.
static char *table_spelling(const union address *address)
{
    const uint32_t *words = address->v6.sin6_addr.s6_addr32;
    if (address->any.sa_family == AF_INET)
        return text_format("%08X:%04X", address->v4.sin_addr.s_addr, port_of(address));
    return text_format("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3], port_of(address));
}

bool socket_peer_belongs_to(int socket, uid_t user)
{
    union address own, peer;
    if (!find_end(socket, false, &own) || !find_end(socket, true, &peer))
        return false;
    AUTO_FREE char *from = table_spelling(&peer), *to = table_spelling(&own);
    AUTO_FREE char *established = text_format(": %s %s 01 ", from, to);
    FILE *table = fopen(peer.any.sa_family == AF_INET ? "/proc/net/tcp" : "/proc/net/tcp6", "re");
    bool belongs = false;
    for (char line[256], owner[16]; table && fgets(line, sizeof line, table);) {
        const char *row = strstr(line, established);
        if (row && sscanf(row + strlen(established), "%*s %*s %*s %15s", owner) == 1)
            belongs = strtoul(owner, NULL, 10) == user;
    }
    if (table)
        fclose(table);
    return belongs;
}

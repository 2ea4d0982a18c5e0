// Who may use the server. Any thread may call these.
//
// Data needs the token. A browser that wick starts gets a ticket instead, since every user of the machine can
// read a command line: the ticket is exchanged for the token once, and only for a socket of wick's own user.
#pragma once

#include "serve/http.h"

#include <limits.h>
#include <stdatomic.h>

enum { SECRET_LENGTH = 32 };

struct access {
    char token[SECRET_LENGTH + 1], ticket[SECRET_LENGTH + 1];
    atomic_bool is_ticket_spent;
    const struct listener *listener;
    char machine[HOST_NAME_MAX + 1];
};

// Borrows `listener`.
MUST_USE struct error *access_create(const struct listener *listener, struct access *out);

// `host` is the value of a Host header.
bool access_is_own_host(const struct access *access, const char *host);
// Refuses a request that was made for another site, or by one.
MUST_USE struct error *access_check_site(const struct access *access, const struct http_request *request);
MUST_USE struct error *access_check_token(const struct access *access, const struct http_request *request);
MUST_USE struct error *access_spend_ticket(struct access *access, const struct http_request *request);

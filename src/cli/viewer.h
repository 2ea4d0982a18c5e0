// What `wick view` and `wick record --view` share: starting the server as the options say, and leading the
// user to it.
#pragma once

#include "cli/arguments.h"
#include "serve/server.h"

// The server's shelf is already filled.
MUST_USE struct error *viewer_start(struct server *server, const struct arguments *arguments);
// Starts a browser, or says on standard error how to get to the page.
void viewer_invite(const struct server *server, const struct arguments *arguments);
